//! Looking at tokens, taking them, and adding nodes.

use std::borrow::Cow;

use super::{Parsed, Parser};
use crate::text::lexer::{Lexeme, Token, Word};
use crate::text::literal::{Literal, unquote_text};
use crate::text::problem::Problem;
use crate::text::syntax::{Kind, Name, Node, Selector};
use crate::text::words::is_reserved;

impl<'s> Parser<'s> {
    #[inline(never)]
    pub(super) fn read_line(&mut self) {
        self.read_tokens();
        if self.header.is_some() {
            self.arrange_row();
        }
    }

    #[inline(always)]
    fn read_tokens(&mut self) {
        self.line.clear();
        (self.cursor, self.line_start) = (0, self.lexer.offset());
        loop {
            let lexeme = self.lexer.next();
            match lexeme.token {
                Token::LineComment | Token::BlockComment => {
                    self.tree.comments.push(lexeme.start..lexeme.end);
                    let text = lexeme.text(self.source);
                    if text.starts_with('#') {
                        self.check_for_cells(text);
                    } else if text.contains(['\n', '\r']) {
                        return self.line.push(Lexeme { token: Token::Newline, ..lexeme });
                    }
                }
                Token::Newline | Token::End => return self.line.push(lexeme),
                _ => self.line.push(lexeme),
            }
        }
    }

    /// The token `distance` ahead on this line, or the one that ends the line.
    #[inline]
    pub(super) fn ahead(&self, distance: usize) -> Lexeme {
        self.line[(self.cursor + distance).min(self.line.len() - 1)]
    }

    #[inline]
    pub(super) fn peek(&self) -> Token {
        self.line[self.cursor].token
    }

    #[inline]
    pub(super) fn nth(&self, distance: usize) -> Token {
        self.ahead(distance).token
    }

    #[inline]
    pub(super) fn offset(&self) -> u32 {
        self.line[self.cursor].start
    }

    #[inline]
    pub(super) fn text(&self, distance: usize) -> &'s str {
        self.ahead(distance).text(self.source)
    }

    /// Whether the token `distance` ahead is followed by `next` with no space between.
    pub(super) fn is_joined(&self, distance: usize, next: Token) -> bool {
        self.nth(distance + 1) == next && self.ahead(distance).end == self.ahead(distance + 1).start
    }

    #[inline(always)]
    pub(super) fn bump(&mut self) -> Lexeme {
        let lexeme = self.line[self.cursor];
        match lexeme.token {
            Token::Newline => self.read_line(),
            Token::End => {}
            _ => (self.cursor, self.last_end) = (self.cursor + 1, lexeme.end),
        }
        lexeme
    }

    #[inline]
    pub(super) fn skip(&mut self, count: usize) {
        (0..count).for_each(|_| _ = self.bump());
    }

    pub(super) fn skip_newlines(&mut self) {
        while self.eat(Token::Newline) {}
    }

    #[inline]
    pub(super) fn eat(&mut self, token: Token) -> bool {
        let is_there = self.peek() == token;
        if is_there {
            self.bump();
        }
        is_there
    }

    /// Whether the token `distance` ahead is `word`, which is a keyword only in this place.
    #[inline]
    pub(super) fn is_word(&self, distance: usize, word: &str) -> bool {
        self.text(distance).eq_ignore_ascii_case(word)
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.is_word(0, word) && self.eat(self.peek())
    }

    pub(super) fn expect(&mut self, token: Token, what: &str) -> Parsed {
        if self.eat(token) { Ok(()) } else { Err(self.expected(what)) }
    }

    #[inline]
    pub(super) fn ends_statement(&self, distance: usize) -> bool {
        matches!(self.nth(distance), Token::Newline | Token::End | Token::Semicolon | Token::CloseBrace)
    }

    pub(super) fn problem(&self, message: impl Into<String>) -> Problem {
        Problem::at(self.offset(), message)
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Problem {
        let text = self.text(0);
        match self.peek() {
            Token::Newline | Token::End => self.expected_at_line_end(what),
            Token::Unclosed if text.starts_with("/*") => {
                self.problem("this comment is never closed").hint("end it with `*/`")
            }
            Token::Unclosed => self.problem("this quotation is not closed on its line"),
            Token::Unknown | Token::Question => {
                self.problem(format!("unexpected character `{}`", text.escape_debug()))
            }
            _ => self
                .problem(format!("expected {what}, found `{}`", text.chars().take(40).collect::<String>())),
        }
    }

    /// Whether the token `distance` ahead can be a name. Two reserved words pass: `data` is a common name, and
    /// front ends that number their registers reach `v128`.
    #[inline(always)]
    pub(super) fn is_name(&self, distance: usize) -> bool {
        match self.nth(distance) {
            Token::Name | Token::QuotedName | Token::Word(Word::Data) => true,
            Token::Word(_) => self.is_free_word(distance),
            _ => false,
        }
    }

    fn is_free_word(&self, distance: usize) -> bool {
        !is_reserved(self.text(distance)) || self.text(distance) == "v128"
    }

    #[inline(always)]
    pub(super) fn name(&mut self, what: &str) -> Parsed<Name> {
        if self.peek() != Token::Name {
            return self.unusual_name(what);
        }
        let text = self.bump().text(self.source);
        Ok(self.intern(text))
    }

    fn unusual_name(&mut self, what: &str) -> Parsed<Name> {
        let text = match self.peek() {
            Token::QuotedName => self.quoted_text()?,
            _ if self.is_name(0) => self.bump().text(self.source).into(),
            Token::Word(_) => return Err(self.reserved(what)),
            _ => return Err(self.expected(what)),
        };
        Ok(self.intern(&text))
    }

    pub(super) fn reserved(&self, what: &str) -> Problem {
        let word = self.text(0);
        self.problem(format!("expected {what}, found the reserved word `{word}`"))
            .hint(format!("to use it as a name, put it in backquotes: `{word}`"))
    }

    /// The name of a function, global or data, where an `@` is optional.
    pub(super) fn symbol(&mut self, what: &str) -> Parsed<Name> {
        self.eat(Token::At);
        self.name(what)
    }

    pub(super) fn intern(&mut self, text: &str) -> Name {
        Name(self.tree.names.insert(text).0)
    }

    pub(super) fn quoted_text(&mut self) -> Parsed<Cow<'s, str>> {
        let text = unquote_text(self.text(0)).map_err(|cause| self.problem(cause))?;
        self.bump();
        Ok(text)
    }

    pub(super) fn string(&mut self) -> Parsed<Cow<'s, str>> {
        if self.peek() == Token::String { self.quoted_text() } else { Err(self.expected("a string")) }
    }

    pub(super) fn unsigned<T: TryFrom<u64>>(&mut self, what: &str) -> Parsed<T> {
        if self.peek() != Token::Number {
            return Err(self.expected(what));
        }
        let value = self.text(0).parse().ok().or_else(|| match Literal::number(self.text(0), false) {
            Ok(Literal::Integer { magnitude, .. }) => Some(magnitude),
            _ => None,
        });
        let value = value.and_then(|value| T::try_from(value).ok());
        let value = value.ok_or_else(|| self.problem(format!("`{}` cannot be {what}", self.text(0))))?;
        self.bump();
        Ok(value)
    }

    pub(super) fn selector(&mut self, what: &str) -> Parsed<Selector> {
        match self.peek() {
            Token::Number => self.unsigned(what).map(Selector::Numbered),
            _ => self.symbol(what).map(Selector::Named),
        }
    }

    /// Reads items with commas between them, over any number of lines, and then `close`.
    pub(super) fn list<T>(
        &mut self,
        close: Token,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        self.skip_newlines();
        while !self.eat(close) {
            items.push(item(self)?);
            self.skip_newlines();
            if self.peek() != close {
                let what = match close {
                    Token::CloseParen => "`,` or `)`",
                    Token::CloseBrace => "`,` or `}`",
                    _ => "`,` or `]`",
                };
                self.expect(Token::Comma, what)?;
                self.skip_newlines();
            }
        }
        Ok(items)
    }

    /// Adds a node over the last `children` trees.
    #[inline]
    pub(super) fn push(&mut self, kind: Kind, offset: u32, children: usize) {
        let nodes = &mut self.tree.nodes;
        let size = (0..children).fold(1, |size, _| size + nodes[nodes.len() - size as usize].size);
        nodes.push(Node { kind, offset, size });
    }

    pub(super) fn add_literal(&mut self, literal: Literal, text: &'s str) -> Kind {
        self.tree.literals.push((literal, text));
        Kind::Literal(self.tree.literals.len() as u32 - 1)
    }
}
