//! The text format.
//!
//! The `wast` crate assembles it. `labels` and `signatures` first do what would take that crate quadratic time.
//! Text that it refuses may be in the `legacy` notation of older tools. `causes` names what else it may be.

mod causes;
mod labels;
mod legacy;
mod signatures;

use quad_ir::{Diagnostic, Position};
use wast::Wat;
use wast::core::{Module, ModuleKind};
use wast::lexer::{Lexer, Token, TokenKind};
use wast::parser::{self, ParseBuffer};

/// Turns the text of one module into a binary, which is not yet validated.
pub fn assemble(source: &str) -> Result<Vec<u8>, Diagnostic> {
    let located =
        |error: &wast::Error, offset| Diagnostic::error(error.message()).at(position(source, offset));
    assemble_standard(source).or_else(|error| {
        if let Some(refusal) = causes::refusal(source) {
            return Err(refusal);
        }
        let modern = legacy::Modernised::new(source).ok_or_else(|| located(&error, error.span().offset()))?;
        assemble_standard(&modern.text)
            .map_err(|error| located(&error, modern.original_offset(error.span().offset())))
    })
}

fn assemble_standard(source: &str) -> Result<Vec<u8>, wast::Error> {
    let buffer = ParseBuffer::new_with_lexer(lexer(source))?;
    let mut wat = parser::parse::<Wat>(&buffer)?;
    if let Wat::Module(Module { kind: ModuleKind::Text(fields), .. }) = &mut wat {
        labels::resolve(fields);
        signatures::spell_out(fields);
    }
    wat.encode()
}

fn lexer(source: &str) -> Lexer<'_> {
    let mut lexer = Lexer::new(source);
    // The format allows any character in a name, even one that changes the direction of text.
    lexer.allow_confusing_unicode(true);
    lexer
}

/// The tokens up to the first that is malformed, without spaces and comments.
fn tokens(source: &str) -> impl Iterator<Item = Token> {
    use TokenKind::{BlockComment, LineComment, Whitespace};
    let (lexer, mut offset) = (lexer(source), 0);
    std::iter::from_fn(move || lexer.parse(&mut offset).ok()?)
        .filter(|token| !matches!(token.kind, Whitespace | LineComment | BlockComment))
}

fn position(source: &str, offset: usize) -> Position {
    Position::after(source.get(..offset).unwrap_or(source))
}
