//! Finds out whether a text ends its `then` and `do` with words such as `fi` and `od`.
//!
//! If it does, they hold every statement up to that word. If not, they hold one.

use crate::text::lexer::{Lexer, Token, Word};

#[derive(Clone, Copy, Default)]
pub(super) struct Closers {
    pub ends_ifs: bool,
    pub ends_loops: bool,
    /// With `fi`, the `if` in `else if` has its own.
    pub has_fi: bool,
}

/// What a word ends.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ended {
    If,
    Loop,
    /// Whatever is open.
    Any,
}

/// What `word` ends, and how many words that takes, if `next` follows it.
pub(super) fn closer(word: &str, next: &str) -> Option<(Ended, usize)> {
    let is = |word: &str, words: &[&str]| words.iter().any(|it| it.eq_ignore_ascii_case(word));
    Some(match word {
        _ if is(word, &["fi", "endif", "end_if"]) => (Ended::If, 1),
        _ if is(word, &["od", "done", "endwhile", "end_while", "endfor", "end_for", "wend"]) => {
            (Ended::Loop, 1)
        }
        _ if !is(word, &["end"]) => return None,
        _ if is(next, &["if"]) => (Ended::If, 2),
        _ if is(next, &["while", "for", "do"]) => (Ended::Loop, 2),
        _ => (Ended::Any, 1),
    })
}

impl Closers {
    pub fn of(source: &str) -> Closers {
        let (mut closers, mut unmatched_ends) = (Closers::default(), 0isize);
        let mut lexer = Lexer::new(source);
        let mut next = || std::iter::repeat_with(|| lexer.next()).find(|it| !is_comment(it.token));
        let (mut wants_name, mut ahead) = (false, next());
        while let Some(lexeme) = ahead.filter(|it| it.token != Token::End) {
            ahead = next();
            let (word, (following, next_word)) =
                (lexeme.text(source), ahead.map_or((Token::End, ""), |it| (it.token, it.text(source))));
            let is_keyword = !wants_name && may_follow_keyword(following);
            match closer(word, next_word).filter(|_| is_keyword) {
                Some((Ended::If, _)) => closers.ends_ifs = true,
                Some((Ended::Loop, _)) => closers.ends_loops = true,
                Some((Ended::Any, _)) => unmatched_ends += 1,
                None if !wants_name && word.eq_ignore_ascii_case("begin") => {
                    unmatched_ends -= isize::from(is_keyword || following == Token::OpenBracket)
                }
                None => {}
            }
            closers.has_fi |= is_keyword && word.eq_ignore_ascii_case("fi");
            wants_name = precedes_name(lexeme.token, word);
        }
        closers.ends_ifs |= unmatched_ends > 0;
        closers.ends_loops |= unmatched_ends > 0;
        closers
    }
}

fn is_comment(token: Token) -> bool {
    matches!(token, Token::LineComment | Token::BlockComment)
}

fn may_follow_keyword(token: Token) -> bool {
    use Token::*;
    matches!(token, Newline | End | Semicolon | Dot | CloseParen | CloseBrace | Name | Word(_))
}

/// Whether an operand or a label comes after this token, rather than a statement or its end.
fn precedes_name(token: Token, word: &str) -> bool {
    use Token::{Char, CloseBrace, CloseBracket, CloseParen, Colon, Newline, Number, QuotedName, Semicolon};
    match token {
        Token::Name => {
            ["to", "read", "write", "while", "until", "catch"].iter().any(|it| it.eq_ignore_ascii_case(word))
        }
        Token::Word(word) => !matches!(word, Word::Then | Word::Else | Word::True | Word::False | Word::Null),
        Newline | Semicolon | Colon | Number | Char | QuotedName | Token::String | Token::Unknown => false,
        _ => !matches!(token, CloseParen | CloseBracket | CloseBrace),
    }
}
