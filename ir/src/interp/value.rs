//! Values as the interpreter's caller sees them, and as `print` writes them.

use std::fmt;

use crate::{Const, Declarations, Failure, Heap, Managed, TagId, Type, TypeId};

/// An argument, a result, or the contents of a register, a global or a cell. It displays as `print`
/// writes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A number, a `bool`, a `char`, `null` or `undef`.
    Const(Const),
    /// A reference to a cell.
    Ref {
        /// An index into [`State::objects`](super::State::objects).
        object: u32,
        /// The cell, which may be outside the object.
        offset: i64,
    },
    /// A reference to a record, an array or an exception.
    Object {
        /// An index into [`State::objects`](super::State::objects). In an argument, it counts only the
        /// [caller's objects](super::Interpreter::object).
        object: u32,
        /// What it is.
        kind: Kind,
    },
    /// A reference to the function with this name. Passes may renumber functions, but keep their names.
    Func(String),
    /// A `v128`.
    Vector(u128),
}

/// What a [`Value::Object`] is, in the terms of the module that ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A record or an array, which may have been thrown.
    Instance(TypeId),
    /// An exception with this tag.
    Tagged(TagId),
    /// The exception of a failure for which the module declares no type.
    Failure(Failure),
    /// An exception of the host.
    Foreign,
}

impl Kind {
    /// The name of its type or its tag, or else a description.
    pub fn name(self, decls: &Declarations) -> &str {
        match self {
            Kind::Instance(id) => &decls.types[id].name,
            Kind::Tagged(id) => &decls.tags[id].name,
            Kind::Failure(failure) => super::outcome::cause(failure),
            Kind::Foreign => "an exception of the host",
        }
    }
}

/// A managed null gets its family's bottom type, so that all such nulls are equal.
impl From<Const> for Value {
    fn from(value: Const) -> Value {
        let null = |managed| Const::zero(Managed { heap: Heap::Bottom, is_nullable: true, ..managed }.into());
        Value::Const(value.ty().as_managed().filter(|_| !value.is_undef()).map_or(value, null))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Value::Const(value) if value.is_undef() => f.write_str("undef"),
            Value::Const(value) => match (value.as_floating(), value.as_char(), value.ty()) {
                (Some(number), ..) => Bril(number).fmt(f),
                (_, Some(character), _) => character.fmt(f),
                (.., Type::BOOL) => (value.bits() != 0).fmt(f),
                (.., ty) if ty.is_nullable() => f.write_str("null"),
                _ => (value.bits() as i64).fmt(f),
            },
            // Passes add and remove objects, so an address could not be kept.
            Value::Ref { .. } => f.write_str("ref"),
            // They also merge types, and `print` reads no fields.
            Value::Object { kind: Kind::Instance(_), .. } => f.write_str("object"),
            Value::Object { .. } => f.write_str("exception"),
            Value::Func(_) => f.write_str("func"),
            Value::Vector(bits) => write!(f, "{bits:#034x}"),
        }
    }
}

/// Displays a number as Bril prints it: 17 decimals, with an exponent if it is very large or very small.
#[derive(Clone, Copy, Debug)]
pub struct Bril(pub f64);

impl fmt::Display for Bril {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Bril(number) = *self;
        if number.is_nan() {
            return f.write_str("NaN");
        }
        if number.is_infinite() {
            return f.write_str(if number < 0.0 { "-Infinity" } else { "Infinity" });
        }
        if number == 0.0 || number.abs().log10().abs() < 10.0 {
            return f.write_str(&round_ties_away(format!("{number:.17}"), number, 17));
        }
        let text = format!("{number:.17e}");
        let (digits, exponent) = text.split_once('e').ok_or(fmt::Error)?;
        let exponent: i32 = exponent.parse().map_err(|_| fmt::Error)?;
        write!(f, "{}e{exponent:+}", round_ties_away(digits.to_owned(), number, 17 - exponent))
    }
}

/// Corrects `digits`, which is `number` rounded to `decimals` places with ties to even.
///
/// A tie is an odd multiple of 2^-(decimals + 1). Its exact digits end in 25 or 75, and only 25 was
/// rounded toward zero.
fn round_ties_away(mut digits: String, number: f64, decimals: i32) -> String {
    let is_tie = (1..=17).contains(&decimals) && (number.abs() * f64::from(2 << decimals)) % 2.0 == 1.0;
    if is_tie && digits.ends_with('2') {
        digits.pop();
        digits.push('3');
    }
    digits
}

#[test]
fn floats_print_as_javascript_rounds_them() {
    let cases = [
        (-0.0, "-0.00000000000000000"),
        (0.1, "0.10000000000000001"),
        (1.0 / 262144.0, "0.00000381469726563"),
        (-3.0 / 262144.0, "-0.00001144409179688"),
        (1e10, "1.00000000000000000e+10"),
        (1e10 + 1.0 / 256.0, "1.00000000000039063e+10"),
        (1e-10, "1.00000000000000004e-10"),
        (f64::NEG_INFINITY, "-Infinity"),
        (f64::NAN, "NaN"),
    ];
    for (number, text) in cases {
        assert_eq!(Bril(number).to_string(), text);
    }
}
