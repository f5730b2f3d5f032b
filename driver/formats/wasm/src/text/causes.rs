//! Says why a file is not the text of one module, where a syntax error would not.

use quad_ir::Diagnostic;
use wast::lexer::TokenKind;

use super::{lexer, position, tokens};

/// The commands of a script, besides modules and assertions.
const COMMANDS: [&str; 8] = ["invoke", "get", "register", "thread", "wait", "script", "input", "output"];

/// The cause, if it is one of the usual ones. The assembler has refused `source`.
pub fn refusal(source: &str) -> Option<Diagnostic> {
    if source.starts_with("\0asm") {
        return Some(
            Diagnostic::error("this is a binary WebAssembly module, not text")
                .with_hint("name it `.wasm`, or pass `--from wasm`"),
        );
    }
    let lexer = lexer(source);
    match lexer.iter(0).find_map(Result::err).map(|error| error.span().offset()) {
        Some(offset) if source.get(offset..).is_some_and(|rest| rest.starts_with("\x1b[")) => Some(
            Diagnostic::error("the text has a terminal's colour codes")
                .at(position(source, offset))
                .with_hint("save it again with colours turned off"),
        ),
        None if tokens(source).next().is_none() => {
            Some(Diagnostic::error("there is no module: the file is empty, or has only comments"))
        }
        _ => script(source),
    }
}

/// An error at the first command of a test script. Scripts share the extension `.wast` with single modules.
fn script(source: &str) -> Option<Diagnostic> {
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
