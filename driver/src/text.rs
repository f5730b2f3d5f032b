//! The `.quad` reader's entry points, which refuse every input until `quad_ir::text` has a parser.

pub(crate) use quad_ir::text::print;
use quad_ir::{Const, Diagnostic, Module, Type};

/// How to read a fragment.
#[derive(Default)]
pub struct ParseOptions {
    /// What is live at its end.
    pub live_out: Option<Vec<String>>,
}

pub(crate) fn parse_with(text: &str, _: &ParseOptions) -> Result<Module, Vec<Diagnostic>> {
    format(text).map(|_| Module::default())
}

pub(crate) fn format(_: &str) -> Result<String, Vec<Diagnostic>> {
    Err(vec![Diagnostic::error("quad text cannot be read")])
}

pub(crate) fn parse_literal(_: &str, _: Type) -> Option<Const> {
    None
}
