//! Recognises a test script. Scripts share the extension `.wast` with files that hold one module.

use quad_ir::Diagnostic;
use wast::lexer::TokenKind;

use super::{position, tokens};

/// The commands of a script, besides modules and assertions.
const COMMANDS: [&str; 8] = ["invoke", "get", "register", "thread", "wait", "script", "input", "output"];

/// An error at the first thing that makes `source` something other than one core module.
pub fn refusal(source: &str) -> Option<Diagnostic> {
    let (mut depth, mut modules, mut previous) = (0usize, 0, "");
    for token in tokens(source) {
        let word = token.src(source);
        let script = |has: &str| {
            Diagnostic::error(format!("this is a test script, not one module: it has {has}"))
                .with_hint("put the `(module ...)` to optimise in a file of its own")
        };
        let error = match (token.kind, depth, previous, word) {
            (TokenKind::LParen, ..) => {
                depth += 1;
                None
            }
            (TokenKind::RParen, ..) => {
                depth = depth.checked_sub(1)?;
                None
            }
            (_, 1, "(", "module") => {
                modules += 1;
                (modules > 1).then(|| script("a second module"))
            }
            (_, 1, "(", "component") => Some(crate::read::component_refusal()),
            (_, 1, "(", _) if word.starts_with("assert_") || COMMANDS.contains(&word) => {
                Some(script(&format!("the command `{word}`")))
            }
            (_, 1, "module", "quote" | "definition" | "instance") => {
                Some(script(&format!("the command `module {word}`")))
            }
            _ => None,
        };
        if let Some(error) = error {
            return Some(error.at(position(source, token.offset)));
        }
        if token.kind != TokenKind::Id {
            previous = word;
        }
    }
    None
}
