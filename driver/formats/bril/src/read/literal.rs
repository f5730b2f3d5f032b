//! What the literal of a `const` means.

use quad_ir::{Const, Diagnostic, Type};

use super::syntax::{Instr, Literal};
use crate::opcodes::{Spelled, rounded};

/// The value that is written after a `const` of type `ty`.
pub fn parse(instr: &Instr<'_>, ty: Type) -> Result<Const, Diagnostic> {
    let (text, is_quoted) =
        match instr.value.as_ref().ok_or_else(|| Diagnostic::error("`const` needs a value"))? {
            Literal::Word(text) => (*text, false),
            Literal::Quoted(text) => (&**text, true),
        };
    let value = match ty {
        Type::LONG => text.strip_suffix(".0").unwrap_or(text).parse().ok().map(Const::long),
        Type::DOUBLE => text.parse().ok().map(Const::double),
        Type::BOOL => text.parse().ok().map(Const::bool),
        Type::CHAR => text.parse().ok().map(Const::char),
        _ => None,
    };
    // JSON has no numbers that are not finite, so some tools write those as strings.
    let may_be_quoted = |value: Const| value.as_floating().is_some_and(|number| !number.is_finite());
    value.filter(|&value| is_quoted == (ty == Type::CHAR) || may_be_quoted(value)).ok_or_else(|| {
        let error =
            Diagnostic::error(format!("`{}` is not a literal of type {}", text.escape_debug(), Spelled(ty)));
        if ty == Type::LONG {
            error.with_hint("an int is a whole number that fits in 64 bits, with a sign")
        } else {
            error
        }
    })
}

/// An integer that `brili` reads as another, since a double cannot hold it.
pub struct Inexact {
    /// What `brili` reads, if that can stand in for it. If not, the literal must be kept as it is written.
    pub rounded: Option<Const>,
    pub warning: Diagnostic,
}

/// What becomes of `value`, if it is inexact. `brili` has no bitcasts, so a program that `has_bitcasts` is
/// meant for an interpreter that does not round.
pub fn inexact(value: Const, has_bitcasts: bool) -> Option<Inexact> {
    let written = value.as_integer().filter(|&written| rounded(written) != Some(written))?;
    let rounded = rounded(written).filter(|_| !has_bitcasts).map(Const::long);
    let (read, hint) = (written as f64 as i128, "to get this value everywhere, compute it from smaller ones");
    let consequence = match rounded {
        Some(_) => "and so does `quad`",
        None => "but `quad run` does not; `quad opt` leaves the literal as it is",
    };
    let warning = Diagnostic::warning(format!("`brili` rounds {written} to {read}, {consequence}"));
    Some(Inexact { rounded, warning: warning.with_hint(hint) })
}
