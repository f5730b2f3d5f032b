//! What older tools wrote, and the standard no longer has.
//!
//! ```text
//! (if (get_local 0) (call $f))   becomes   (if (local.get 0) (then (call $f)))
//! ```
//!
//! The instructions were renamed in 2018, and Binaryen left out `then` and `else` until 2024. Neither old form
//! means anything else today.

use std::ops::Range;

use wast::lexer::TokenKind;

use super::tokens;

/// A text in today's notation.
pub struct Modernised {
    pub text: String,
    /// Where each edit ends, in this text and in the original.
    ends: Vec<(usize, usize)>,
}

impl Modernised {
    /// Gives `None` if `source` has nothing old.
    pub fn new(source: &str) -> Option<Modernised> {
        let mut edits = edits(source);
        edits.sort_by_key(|(range, _)| range.start);
        let (mut text, mut ends, mut copied) = (String::new(), Vec::new(), 0);
        for (range, replacement) in edits {
            text.extend([&source[copied..range.start], &replacement]);
            copied = range.end;
            ends.push((text.len(), copied));
        }
        (!ends.is_empty()).then(|| Modernised { text: text + &source[copied..], ends })
    }

    /// Where a place in this text is in the original.
    pub fn original_offset(&self, offset: usize) -> usize {
        let last_edit = self.ends.iter().rfind(|&&(end, _)| end <= offset);
        last_edit.map_or(offset, |&(end, original)| original + offset - end)
    }
}

/// A parenthesis that is open.
struct Form<'a> {
    start: usize,
    /// The keyword that follows the parenthesis.
    head: Option<&'a str>,
    /// The operands of an `if`, until one turns out to be a `then`.
    operands: Option<Vec<Range<usize>>>,
}

fn edits(source: &str) -> Vec<(Range<usize>, String)> {
    let (mut edits, mut open) = (Vec::new(), Vec::<Form<'_>>::new());
    for token in tokens(source) {
        let (start, word) = (token.offset, token.src(source));
        match token.kind {
            TokenKind::LParen => open.push(Form { start, head: None, operands: None }),
            TokenKind::Keyword => {
                edits.extend(renamed(word).map(|name| (start..start + word.len(), name)));
                if let Some(form) = open.last_mut().filter(|form| form.head.is_none()) {
                    (form.head, form.operands) = (Some(word), (word == "if").then(Vec::new));
                }
            }
            TokenKind::RParen => {
                let Some(form) = open.pop() else { break };
                if let Some([_condition, arms @ ..]) = form.operands.as_deref()
                    && arms.len() <= 2
                {
                    for (arm, opening) in arms.iter().zip(["(then ", "(else "]) {
                        edits.push((arm.start..arm.start, opening.to_owned()));
                        edits.push((arm.end..arm.end, ")".to_owned()));
                    }
                }
                let Some(Form { operands, .. }) = open.last_mut() else { continue };
                match form.head {
                    Some("then") => *operands = None,
                    Some("type" | "param" | "result") => {}
                    _ => operands.iter_mut().for_each(|operands| operands.push(form.start..start + 1)),
                }
            }
            _ => {}
        }
    }
    edits
}

/// Today's name for a keyword that has had another.
fn renamed(word: &str) -> Option<String> {
    let name = match word {
        "get_local" => "local.get",
        "set_local" => "local.set",
        "tee_local" => "local.tee",
        "get_global" => "global.get",
        "set_global" => "global.set",
        "current_memory" => "memory.size",
        "grow_memory" => "memory.grow",
        "anyfunc" => "funcref",
        _ => {
            // `i32.trunc_s:sat/f32` is `i32.trunc_sat_f32_s`.
            let (conversion, from) = word.split_once('/')?;
            let (conversion, saturates) =
                conversion.strip_suffix(":sat").map_or((conversion, ""), |rest| (rest, "_sat"));
            let (conversion, sign) = conversion.split_at(conversion.find('_').unwrap_or(conversion.len()));
            return Some(format!("{conversion}{saturates}_{from}{sign}"));
        }
    };
    Some(name.to_owned())
}
