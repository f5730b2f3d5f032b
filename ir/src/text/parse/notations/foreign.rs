//! Names the notations that are not read.

use crate::text::problem::Problem;

/// Lines after these say no more about what a text is.
const LINES_LOOKED_AT: usize = 200;

const DECAF: [&str; 7] = ["BeginFunc", "EndFunc", "PushParam", "PopParams", "LCall", "ACall", "VTable"];
const LISP: [&str; 14] = [
    "define", "defun", "defn", "lambda", "let", "let*", "letrec", "set!", "setq", "setf", "begin", "progn",
    "cond", "seq",
];

/// The one error for a text that could not be read, if a line with an error shows what it is written in.
pub(in crate::text::parse) fn name_foreign_notation(
    source: &str,
    has_error: impl Fn(u32, u32) -> bool,
) -> Option<Problem> {
    let mut start = 0;
    source.split_inclusive(['\n', '\r']).take(LINES_LOOKED_AT).find_map(|line| {
        let (offset, code) = (start, line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}'));
        start += line.len() as u32;
        let (name, hint) = notation_of(code.trim_end()).filter(|_| has_error(offset, start - 1))?;
        let message = format!("this looks like {name}, which is not read");
        Some(Problem::at(start - code.len() as u32, message).hint(hint))
    })
}

/// A notation's name, and how to rewrite it.
fn notation_of(line: &str) -> Option<(&'static str, &'static str)> {
    let code = line.split(['#', '"']).next()?.split("//").next()?;
    let unlabelled = code.split_once(':').map_or(code, |(_, rest)| rest.trim_start());
    let mut words = code.split(|c: char| !c.is_alphanumeric());
    let is_iloc_register =
        |word: &str| word.strip_prefix('r').is_some_and(|it| it.parse::<u32>().is_ok() || it == "arp");
    let has_iloc_arrow =
        unlabelled.split_once("=>").or_else(|| unlabelled.split_once('⇒')).is_some_and(|(before, _)| {
            before.split_whitespace().count() > 1
                && !before.contains('=')
                && !before.starts_with("if")
                && !before.starts_with("while")
        });
    let form = code.strip_prefix('(').and_then(|rest| rest.split_once([' ', '\t']).or(Some((rest, ""))));
    let is_lisp = form.is_some_and(|(head, rest)| {
        LISP.contains(&head) && !rest.starts_with([':', '='])
            || ["(+ ", "(- ", "(* ", "(< ", "(> ", "(= "].iter().any(|it| rest.contains(it))
    });
    Some(match code {
        _ if words.clone().any(|word| DECAF.contains(&word)) => (
            "a Decaf listing",
            "write `func f(a) { … }` for `BeginFunc`, and `x = call f(a)` for `PushParam` and `LCall`",
        ),
        _ if has_iloc_arrow
            || unlabelled.starts_with("cbr ") && words.any(is_iloc_register)
            || unlabelled.starts_with("jumpI") =>
        {
            ("ILOC", "write `add r1, r2 => r3` as `r3 = r1 + r2`")
        }
        _ if is_lisp => ("Lisp", "write `(set! x (+ a b))` as `x = a + b`"),
        _ if code.starts_with("define ") && code.contains('@')
            || code.starts_with('%') && code.contains(" = ") =>
        {
            ("LLVM IR", "write `%x = add i32 %a, %b` as `x = a + b`")
        }
        _ if code.starts_with('@') && code.ends_with('{') => {
            ("Bril in a `.quad` file", "name the file `.bril`, or pass `--from bril`")
        }
        _ => return None,
    })
}
