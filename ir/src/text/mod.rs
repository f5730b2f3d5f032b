//! The `.quad` language: reading, printing and formatting. `docs/language.md` is its manual, with `objects.md`
//! and `notations.md`.
//!
//! Reading has three steps. `lexer` splits the text into tokens, `parse` builds a `syntax` tree in which
//! all spellings of a thing look alike, and `lower` infers types and makes quads. `format` prints the tree,
//! so it keeps comments and nesting; `print` prints quads.
//!
//! ```
//! use quad_ir::text;
//!
//! let module = text::parse("x := (a + b) × c").unwrap();
//! assert_eq!(text::print(&module), "    t1 = a + b\n    x = t1 * c\n");
//! ```

mod classes;
mod format;
mod lexer;
mod literal;
mod lower;
mod parse;
mod print;
mod problem;
mod syntax;
mod words;

pub use print::{Printer, pin, pin_function, print, print_code, print_function};

use crate::{Const, Diagnostic, Module, Type};

/// Choices that the text does not make.
#[derive(Clone, Debug, Default)]
pub struct ParseOptions {
    /// The registers that are live at a fragment's end, whatever its text says.
    pub live_out: Option<Vec<String>>,
}

/// Reads a program or a fragment. The result passes [`verify`](crate::verify).
pub fn parse(source: &str) -> Result<Module, Vec<Diagnostic>> {
    parse_with(source, &ParseOptions::default())
}

/// Reads a program or a fragment, as `options` say.
pub fn parse_with(source: &str, options: &ParseOptions) -> Result<Module, Vec<Diagnostic>> {
    let (mut tree, mut problems) = parse::parse(source);
    // A declaration that could not be read would make every use of it look wrong.
    let module = (!tree.lacks_declarations).then(|| lower::lower(&mut tree, options, &mut problems));
    problems.check(source)?;
    let module = module.expect("a missing declaration is a problem");
    // Inference leaves the rules of subtypes and handlers to the verifier.
    if tree.has_objects {
        crate::verify(&module)?;
    }
    Ok(module)
}

/// Rewrites a text in canonical spelling and layout. Comments and nested expressions stay.
pub fn format(source: &str) -> Result<String, Vec<Diagnostic>> {
    let (tree, problems) = parse::parse(source);
    problems.check(source).map(|()| format::format(&tree))
}

/// Reads one literal as a value of type `ty`. A character needs no quotes.
pub fn parse_literal(source: &str, ty: Type) -> Option<Const> {
    match (ty, source.parse()) {
        (Type::CHAR, Ok(bare)) => Some(Const::char(bare)),
        _ => parse::literal(source)?.to_const(ty),
    }
}
