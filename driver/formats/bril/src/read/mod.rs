//! Reading. `text` and `json` parse into the tree of `syntax`, and `lower` checks that and makes quads.

mod json;
mod literal;
mod lower;
mod phi;
mod syntax;
mod text;

use quad_ir::{Diagnostic, Module};

/// A program with its warnings, or else its errors.
type Read = Result<(Module, Vec<Diagnostic>), Vec<Diagnostic>>;

/// Reads Bril text, and gives its warnings too.
pub fn read_text(source: &str) -> Read {
    lower::module(&text::parse(without_mark(source))?)
}

/// Reads Bril JSON. Positions are those in the JSON, not in the text that it may have come from.
pub fn read_json(source: &str) -> Read {
    lower::module(&json::parse(&json::standardise(without_mark(source)))?)
}

fn without_mark(source: &str) -> &str {
    source.strip_prefix('\u{feff}').unwrap_or(source)
}
