//! Errors at byte offsets, which become lines and columns once reading is over.

use super::lexer;
use crate::{Diagnostic, Position};

/// Reading stops reporting after this many errors.
const LIMIT: usize = 100;

/// Boxed, so that the results of the parser's hot paths stay small.
#[derive(Debug)]
pub(super) struct Problem(Box<(Option<u32>, Diagnostic)>);

impl Problem {
    #[cold]
    pub fn at(offset: impl Into<Option<u32>>, message: impl Into<String>) -> Problem {
        Problem(Box::new((offset.into(), Diagnostic::error(message))))
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Problem {
        self.0.1.hint = Some(hint.into());
        self
    }

    /// Replaces the hint, if `word` may be a misspelling of a candidate.
    pub fn suggesting<'a>(mut self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Problem {
        self.0.1 = self.0.1.suggesting(word, candidates);
        self
    }
}

#[derive(Debug, Default)]
pub(super) struct Problems(Vec<Problem>);

impl Problems {
    pub fn add(&mut self, problem: Problem) {
        if !self.is_full() {
            self.0.push(problem);
        }
    }

    /// Whether more would be dropped, so that searching for hints is wasted.
    pub fn is_full(&self) -> bool {
        self.0.len() >= LIMIT
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_any_in(&self, offsets: std::ops::RangeInclusive<u32>) -> bool {
        self.0.iter().any(|problem| problem.0.0.is_some_and(|offset| offsets.contains(&offset)))
    }

    /// Gives the problems in text order, if there are any.
    pub fn check(mut self, source: &str) -> Result<(), Vec<Diagnostic>> {
        if self.is_empty() {
            return Ok(());
        }
        let cut = self.is_full().then(|| Diagnostic::error(format!("stopped after {LIMIT} errors")));
        self.0.sort_by_key(|problem| problem.0.0);
        self.0.dedup_by_key(|problem| problem.0.0.ok_or_else(|| problem.0.1.message.clone()));
        let mut locator = Locator::new(source);
        let locate = |Problem(problem)| match *problem {
            (Some(offset), diagnostic) => {
                let width = lexer::first_token_width(&source[offset as usize..]);
                diagnostic.at(locator.position(offset)).spanning(width)
            }
            (None, diagnostic) => diagnostic,
        };
        Err(self.0.into_iter().map(locate).chain(cut).collect())
    }
}

/// Turns rising offsets into positions, in one pass over the text.
#[derive(Debug)]
pub(super) struct Locator<'s> {
    source: &'s [u8],
    offset: usize,
    line: u32,
    column: u32,
    /// The next `\n` or `\r` from the offset on, or the end.
    line_end: usize,
    is_ascii: bool,
    line_starts: Option<Vec<usize>>,
}

impl<'s> Locator<'s> {
    pub fn new(source: &'s str) -> Locator<'s> {
        let offset = source.len() - source.strip_prefix('\u{feff}').unwrap_or(source).len();
        let source = source.as_bytes();
        Locator {
            source,
            offset,
            line: 1,
            column: 1,
            line_end: line_end(source, offset),
            is_ascii: source.is_ascii(),
            line_starts: None,
        }
    }

    #[inline]
    pub fn position(&mut self, offset: u32) -> Position {
        if (offset as usize) < self.offset {
            return self.earlier_position(offset as usize);
        }
        let end = offset as usize;
        while self.line_end < end {
            if !self.source[self.line_end..].starts_with(b"\r\n") {
                (self.offset, self.line, self.column) = (self.line_end + 1, self.line + 1, 1);
            }
            self.line_end = line_end(self.source, self.line_end + 1);
        }
        self.column += self.characters(&self.source[self.offset..end]);
        self.offset = end;
        Position::new(self.line, self.column)
    }

    /// The step of a `for` loop is lowered after the body, so it is met out of order.
    #[cold]
    fn earlier_position(&mut self, offset: usize) -> Position {
        let source = self.source;
        let starts = self.line_starts.get_or_insert_with(|| {
            let ends =
                memchr::memchr2_iter(b'\n', b'\r', source).filter(|&at| !source[at..].starts_with(b"\r\n"));
            [0].into_iter().chain(ends.map(|end| end + 1)).collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        let before = &source[starts[line - 1]..offset];
        let before = before.strip_prefix("\u{feff}".as_bytes()).unwrap_or(before);
        Position::new(line as u32, 1 + self.characters(before))
    }

    #[inline]
    fn characters(&self, bytes: &[u8]) -> u32 {
        let starts_character = |&&byte: &&u8| byte & 0xc0 != 0x80;
        (if self.is_ascii { bytes.len() } else { bytes.iter().filter(starts_character).count() }) as u32
    }
}

#[inline]
fn line_end(source: &[u8], from: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &source[from..]).map_or(source.len(), |distance| from + distance)
}

/// `1 result`, `2 results`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
