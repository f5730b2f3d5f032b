//! The notations of courses and textbooks, which become plain statements as they are read.
//!
//! A text is read with them only if it cannot be read without. So none of their words is reserved, and plain
//! three-address code pays nothing for them.

mod closers;
mod foreign;
mod labelled;
mod loops;
mod phi;
mod simple;
mod structure;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Parsed, Parser};
use crate::text::lexer::{Token, Word};
use crate::text::syntax::{Action, Callee, Declared, Name, Statement, Tree};
pub(super) use foreign::name_foreign_notation;
pub(super) use structure::shorten_chains;

/// What is written like a call, and is one if the text declares such a function.
const CALL_LIKE: [&str; 11] =
    ["read", "readln", "input", "write", "writeln", "println", "output", "phi", "φ", "ϕ", "Φ"];

#[derive(Default)]
pub(super) struct Notations {
    /// Those of [`CALL_LIKE`] that the text declares.
    functions: Vec<String>,
    /// The structured statements that have begun and not ended, from the outermost in.
    open: Vec<structure::Open>,
    /// Where `break` and `continue` go in each open loop.
    loops: Vec<loops::Exits>,
    closers: Option<closers::Closers>,
    /// For each register that is assigned, the offset of the last statement that does.
    assigned_at: FxHashMap<Name, u32>,
    /// The names that C's declarations have given types, each with how many statements were open.
    declared: Vec<(Name, usize)>,
    in_scope: FxHashSet<Name>,
    /// Whether an error left it unknown what is open, so that more would only mislead.
    is_lost: bool,
}

impl Notations {
    /// What to read the text with again, unless it is whole as `plain` has it.
    pub fn after(plain: &Tree<'_>, has_errors: bool) -> Option<Notations> {
        let is_call_like = |word: &&str| CALL_LIKE.iter().any(|it| it.eq_ignore_ascii_case(word));
        let functions = plain.declarations.iter().filter_map(|declaration| match &declaration.kind {
            Declared::Function(func) => Some(plain.name(func.name)),
            _ => None,
        });
        let functions: Vec<String> = functions.filter(is_call_like).map(str::to_owned).collect();
        let mut bare = plain.calls.iter().filter_map(|call| match call.callee {
            Callee::Bare(name) => Some(plain.name(name)),
            _ => None,
        });
        (has_errors || bare.any(|word| is_call_like(&word) && !functions.iter().any(|it| it == word)))
            .then(|| Notations { functions, ..Notations::default() })
    }
}

impl Parser<'_> {
    #[inline]
    pub(super) fn has_notations(&self) -> bool {
        self.notations.is_some()
    }

    #[inline]
    pub(super) fn is_lost(&self) -> bool {
        self.notations.as_ref().is_some_and(|it| it.is_lost)
    }

    fn notations(&mut self) -> &mut Notations {
        self.notations.get_or_insert_default()
    }

    /// Notes that the code here is not plain statements.
    pub(super) fn note_notation(&mut self) {
        self.tree.notations.push(self.offset());
    }

    /// Whether `word(` is here, and is no call.
    fn at_call_like(&self, words: &[&str]) -> bool {
        let is_declared = |it: &Notations| it.functions.iter().any(|name| name == self.text(0));
        self.nth(1) == Token::OpenParen
            && words.iter().any(|word| self.is_word(0, word))
            && !self.notations.as_deref().is_some_and(is_declared)
    }

    /// Adds a statement of the nodes from `first_node` on.
    fn add(&mut self, kind: Action, start: u32, first_node: usize) {
        let nodes = first_node as u32..self.tree.nodes.len() as u32;
        self.tree.statements.push(Statement { kind, span: start..self.last_end.max(start), nodes });
        self.note_assignments();
    }

    fn add_mark(&mut self, kind: Action, start: u32) {
        self.add(kind, start, self.tree.nodes.len());
    }

    /// Reads a statement, or the start or the end of a structured one. Says whether one of a notation was here.
    pub(super) fn notation(&mut self) -> Parsed<bool> {
        let (start, is_name) = (self.offset(), self.is_name(0));
        let names_itself =
            matches!(self.nth(1), Token::Colon | Token::Comma) || self.assignment_length(1) > 0;
        if is_name && names_itself || (self.in_table || self.header.is_some()) && self.at_row() {
            return Ok(false);
        }
        if self.statement_label()? {
            return Ok(true);
        }
        if self.labelled_statement()? || self.simple_statement()? {
            self.tree.notations.push(start);
            return self.end_simple_statement().map(|()| true);
        }
        if self.peek() == Token::Word(Word::If) && self.is_word(0, "if") && !self.is_word(1, "false") {
            return self.if_statement().map(|()| true);
        }
        let is_there = self.opening()? || self.closing()?;
        self.tree.notations.extend(is_there.then_some(start));
        Ok(is_there)
    }

    /// Reads a notation. Only a plain statement takes the `param` statements before it as its arguments.
    pub(super) fn apart<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let floor = std::mem::replace(&mut self.floor, usize::MAX);
        let outcome = read(self);
        self.floor = floor;
        outcome
    }

    fn end_simple_statement(&mut self) -> Parsed {
        if !self.ends_inner_statement(0) {
            return Err(self.unfinished());
        }
        self.complete()
    }
}
