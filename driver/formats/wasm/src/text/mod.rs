//! The text format.
//!
//! The `wast` crate assembles it. `labels` and `signatures` first do what would take that crate quadratic time.

mod labels;
mod signatures;

use quad_ir::{Diagnostic, Position};
use wast::Wat;
use wast::core::{Module, ModuleKind};
use wast::lexer::Lexer;
use wast::parser::{self, ParseBuffer};

/// Turns `.wat` text into a binary, which is not yet validated.
pub fn assemble(source: &str) -> Result<Vec<u8>, Diagnostic> {
    let mut lexer = Lexer::new(source);
    // The format allows any character in a name, even one that changes the direction of text.
    lexer.allow_confusing_unicode(true);
    let binary = ParseBuffer::new_with_lexer(lexer).and_then(|buffer| {
        let mut wat = parser::parse::<Wat>(&buffer)?;
        if let Wat::Module(Module { kind: ModuleKind::Text(fields), .. }) = &mut wat {
            labels::resolve(fields);
            signatures::spell_out(fields);
        }
        wat.encode()
    });
    binary.map_err(|error| {
        let before = source.get(..error.span().offset()).unwrap_or(source);
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&it| it != '\n').count() + 1;
        Diagnostic::error(error.message()).at(Position::new(line as u32, column as u32))
    })
}
