//! Reading. `text` and `json` parse into the tree of `syntax`, and `lower` checks that and makes quads.

mod json;
mod lower;
mod phi;
mod syntax;
mod text;

use quad_ir::{Diagnostic, Module};

/// Reads Bril text.
pub fn read_text(source: &str) -> Result<Module, Vec<Diagnostic>> {
    lower::module(&text::parse(without_mark(source))?)
}

/// Reads Bril JSON. Positions are those in the JSON, not in the text that it may have come from.
pub fn read_json(source: &str) -> Result<Module, Vec<Diagnostic>> {
    lower::module(&json::parse(&json::standardise(without_mark(source)))?)
}

fn without_mark(source: &str) -> &str {
    source.strip_prefix('\u{feff}').unwrap_or(source)
}
