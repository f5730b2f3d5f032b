//! What statements say about objects and exceptions. None of the words here is reserved.

use super::{Parsed, Parser};
use crate::text::lexer::{Token, Word};
use crate::text::syntax::{Action, Handled, Kind, Name};
use crate::text::words::FAILURES;

impl Parser<'_> {
    /// Any word may name a field.
    pub(super) fn field_name(&mut self) -> Parsed<Name> {
        if !matches!(self.peek(), Token::Word(_)) {
            return self.name("the name of a field");
        }
        let text = self.bump().text(self.source);
        Ok(self.intern(text))
    }

    /// Reads `.x`.
    pub(super) fn field_access(&mut self) -> Parsed {
        self.bump();
        let (offset, name) = (self.offset(), self.field_name()?);
        let signed = self.eat_signed();
        self.push(Kind::Field { name, signed }, offset, 1);
        Ok(())
    }

    #[inline]
    pub(super) fn eat_signed(&mut self) -> bool {
        self.peek() == Token::Name && self.text(0) == "signed" && self.eat(Token::Name)
    }

    /// Whether `is T` or `as T` starts `distance` ahead.
    pub(super) fn at_type_operator(&self, distance: usize) -> bool {
        matches!(self.text(distance), "is" | "as") && self.may_be_type(distance + 1)
    }

    /// Reads `is T` or `as T`.
    pub(super) fn type_operator(&mut self) -> Parsed {
        let word = self.bump();
        let (problem, ty) = (self.expected("the type of an object or a function"), self.ty()?);
        ty.as_managed().ok_or_else(|| problem.hint("a conversion is written as a call: `long(x)`"))?;
        self.tree.has_objects = true;
        let kind = if word.text(self.source) == "is" { Kind::Test(ty) } else { Kind::Cast(ty) };
        self.push(kind, word.start, 1);
        Ok(())
    }

    /// Reads the `else throw` that may end an assignment.
    #[cold]
    pub(super) fn failure_mark(&mut self) {
        if let Some(&(_, on_failure)) = FAILURES.iter().find(|it| it.0 == self.text(1)) {
            self.skip(2);
            self.tree.failure_marks.insert(self.last_end, on_failure);
        }
    }

    #[inline]
    pub(super) fn at_caught(&self) -> bool {
        self.peek() == Token::Name
            && matches!(self.nth(1), Token::Name | Token::QuotedName | Token::Word(_))
            && self.text(0) == "caught"
            && (self.ends_statement(2) || self.text(1) == "type")
    }

    pub(super) fn caught(&mut self) -> Parsed {
        let offset = self.bump().start;
        let handled = match self.text(0) {
            "any" if self.eat(Token::Name) => Handled::Any,
            "type" if !self.ends_statement(1) && self.eat(Token::Name) => Handled::Type(self.type_id()?),
            _ => Handled::Named(self.name("a tag, a type or `any`")?),
        };
        self.tree.has_objects = true;
        self.push(Kind::Caught(handled), offset, 0);
        Ok(())
    }

    pub(super) fn at_throw(&self) -> bool {
        self.text(0) == "throw"
            && match self.nth(1) {
                Token::OpenParen => self.tree.has_objects || self.nth(3) == Token::Colon,
                next => matches!(next, Token::Name | Token::QuotedName | Token::Word(_) | Token::At),
            }
    }

    pub(super) fn throw(&mut self) -> Parsed<Action> {
        self.bump();
        let has_tag = self.is_name(0) && self.nth(1) == Token::OpenParen;
        let tag = has_tag.then(|| self.name("a tag")).transpose()?;
        if has_tag {
            self.bump();
            self.list(Token::CloseParen, Parser::expression)?;
        } else {
            self.expression()?;
        }
        if self.eat_word("catch") {
            self.label_list()?;
        }
        if self.peek() == Token::Word(Word::Else) {
            return Err(self.problem("nothing follows a `throw`, so its `catch` has no `else`"));
        }
        // A line such as `throw away` may yet be the title of a table.
        self.tree.has_objects |= self.ends_statement(0);
        Ok(Action::Throw(tag))
    }
}
