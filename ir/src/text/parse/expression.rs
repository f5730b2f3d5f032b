//! Expressions, by operator precedence with an explicit stack.

use super::{Parsed, Parser};
use crate::text::lexer::{Token, Word};
use crate::text::problem::{Problem, counted};
use crate::text::syntax::{Action, Arguments, Call, Callee, Kind, LinearAccess, Notation, Selector};
use crate::text::words::{AND, AS, IS, NOT, OR, Operation, PREFIX, operation_named, precedence};
use crate::{Effects, Operator, TypeId};

/// Something that is open, and waits for an operand.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    open: Open,
    offset: u32,
}

#[derive(Clone, Copy, Debug)]
enum Open {
    Operator {
        kind: Kind,
        binding: u8,
        arity: u8,
    },
    Paren,
    Index,
    /// In the brackets of `new T[…]`.
    ArrayLength(TypeId),
    /// After the `&` of `&a[i]`.
    Address,
    /// Between `call *` and the arguments.
    CallTarget,
    /// In the brackets of `call table[…]`.
    TableIndex(Selector),
    /// In an argument list, with this many trees before the current one.
    Arguments(Kind, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Value,
    /// `=` compares.
    Condition,
    /// A condition that ends with its parentheses.
    Parenthesised,
    /// The target of a store, which ends before any infix operator.
    Place,
}

/// What the parser needs next.
#[derive(PartialEq)]
enum Next {
    Operand,
    Operator,
    Nothing,
}

#[inline]
pub(super) fn infix(token: Token) -> Option<(Operator, Notation)> {
    let operator = match token {
        Token::Plus => Operator::Add,
        Token::Minus => Operator::Sub,
        Token::Star => Operator::Mul,
        Token::Slash => Operator::Div,
        Token::Percent | Token::Word(Word::Mod) => Operator::Rem,
        Token::Ampersand => Operator::And,
        Token::Pipe => Operator::Or,
        Token::Caret => Operator::Xor,
        Token::Shl => Operator::Shl,
        Token::Shr => Operator::Shr,
        Token::Ushr => Operator::Ushr,
        Token::Eq => Operator::Eq,
        Token::Ne => Operator::Ne,
        Token::Lt => Operator::Lt,
        Token::Le => Operator::Le,
        Token::Gt => Operator::Gt,
        Token::Ge => Operator::Ge,
        Token::Word(Word::And) => return Some((Operator::And, Notation::Word)),
        Token::Word(Word::Or) => return Some((Operator::Or, Notation::Word)),
        Token::AndAnd => return Some((Operator::And, Notation::Doubled)),
        Token::OrOr => return Some((Operator::Or, Notation::Doubled)),
        _ => return None,
    };
    Some((operator, Notation::Plain))
}

impl Parser<'_> {
    #[inline]
    pub(super) fn expression(&mut self) -> Parsed {
        self.expression_in(Mode::Value)
    }

    pub(super) fn expression_in(&mut self, mode: Mode) -> Parsed {
        self.frames.clear();
        let mut next = Next::Operand;
        while next != Next::Nothing {
            next = if next == Next::Operand { self.operand()? } else { self.after_operand(mode)? };
        }
        Ok(())
    }

    #[inline(always)]
    fn open(&mut self, open: Open, tokens: usize) -> Parsed<Next> {
        self.frames.push(Frame { open, offset: self.offset() });
        self.skip(tokens);
        Ok(Next::Operand)
    }

    fn prefix(&mut self, kind: Kind, binding: u8) -> Parsed<Next> {
        self.open(Open::Operator { kind, binding, arity: 1 }, 1)
    }

    #[inline]
    fn operand(&mut self) -> Parsed<Next> {
        match (self.peek(), self.nth(1)) {
            (
                Token::Name,
                Token::OpenParen | Token::Name | Token::QuotedName | Token::Number | Token::Word(_),
            ) => self.compound_operand(),
            (Token::Name | Token::Number, _) => self.atom().map(|()| Next::Operator),
            _ => self.compound_operand(),
        }
    }

    #[inline(never)]
    fn compound_operand(&mut self) -> Parsed<Next> {
        let is_operator = |parser: &Self| !parser.is_name(0) || parser.starts_operand(1);
        let is_callee = matches!(self.frames.last(), Some(Frame { open: Open::CallTarget, .. }));
        if self.has_notations() && self.notation_operand()? {
            return Ok(Next::Operator);
        }
        match self.peek() {
            Token::Ampersand
                if self.has_notations() && self.is_name(1) && self.nth(2) == Token::OpenBracket =>
            {
                self.note_notation();
                self.open(Open::Address, 1)
            }
            Token::OpenParen => self.open(Open::Paren, 1),
            sign @ (Token::Minus | Token::Plus) if self.is_joined(0, sign) => Err(self.no_increment()),
            Token::Minus if !self.at_signed_literal() => self.prefix(Kind::operator(Operator::Neg), PREFIX),
            Token::Bang => self.prefix(Kind::operator(Operator::Not), PREFIX),
            Token::Tilde => self.prefix(Kind::operator(Operator::BitNot), PREFIX),
            Token::Star => self.prefix(Kind::Deref, PREFIX),
            _ if is_callee => self.atom().map(|()| Next::Operator),
            Token::Word(Word::Minus) if is_operator(self) && self.nth(1) == Token::Number => {
                self.line[self.cursor].token = Token::Minus;
                Ok(Next::Operand)
            }
            Token::Word(Word::Minus) if is_operator(self) => {
                self.prefix(Kind::operator(Operator::Neg), PREFIX)
            }
            Token::Word(Word::Not) if is_operator(self) => self.prefix(Kind::operator(Operator::Not), NOT),
            Token::Word(Word::Call)
                if is_operator(self) || self.nth(1) == Token::Star && self.nth(3) == Token::OpenParen =>
            {
                self.call()
            }
            _ if self.nth(1) == Token::OpenParen && (self.is_name(0) || self.is_type(0)) => {
                self.application()
            }
            Token::Name if self.text(0) == "new" && self.at_new() => self.new_object(),
            Token::Name if self.starts_operand(1) && self.is_word(0, "intrinsic") => self.intrinsic(),
            Token::Name if self.starts_operand(1) && self.is_word(0, "alloc") => {
                self.prefix(Kind::Alloc, NOT)
            }
            Token::Name if self.starts_operand(1) && self.is_word(0, "free") => self.prefix(Kind::Free, NOT),
            _ => self.atom().map(|()| Next::Operator),
        }
    }

    fn at_new(&self) -> bool {
        (self.nth(1) == Token::Name || self.managed_type(1).is_some())
            && matches!(self.nth(2), Token::OpenParen | Token::OpenBracket)
    }

    fn new_object(&mut self) -> Parsed<Next> {
        let (offset, id) = (self.bump().start, self.type_id()?);
        if !self.eat(Token::OpenBracket) {
            return self.arguments(Kind::New(id), 0, offset);
        }
        self.frames.push(Frame { open: Open::ArrayLength(id), offset });
        Ok(Next::Operand)
    }

    pub(super) fn no_increment(&self) -> Problem {
        let sign = if self.peek() == Token::Plus { '+' } else { '-' };
        self.problem(format!("there is no `{sign}{sign}` operator")).hint(format!("write `x = x {sign} 1`"))
    }

    /// Reads `name(`, for a named operation or a call with no `call`.
    fn application(&mut self) -> Parsed<Next> {
        let offset = self.offset();
        let kind = match operation_named(self.text(0)) {
            Some(operation) => {
                self.bump();
                self.operation(operation)
            }
            None if self.tree.has_objects && self.text(0) == "length" && self.eat(Token::Name) => {
                Kind::Length
            }
            None => {
                let name = self.name("an operation")?;
                self.add_call(Callee::Bare(name), Arguments::Listed, 0)
            }
        };
        self.arguments(kind, 0, offset)
    }

    fn operation(&mut self, operation: Operation) -> Kind {
        match operation {
            Operation::Operator(operator) => Kind::operator(operator),
            Operation::Alloc => Kind::Alloc,
            Operation::Free => Kind::Free,
            Operation::Linear(form) => {
                self.tree.accesses.push(LinearAccess {
                    form,
                    memory: None,
                    align: form.width as u8,
                    offset: 0,
                });
                Kind::Linear(self.tree.accesses.len() as u32 - 1)
            }
        }
    }

    pub(super) fn add_call(&mut self, callee: Callee, arguments: Arguments, children: usize) -> Kind {
        self.tree.calls.push(Call { callee, children, arguments, results: None, declared: None });
        Kind::Call(self.tree.calls.len() as u32 - 1)
    }

    fn call(&mut self) -> Parsed<Next> {
        self.bump();
        if self.peek() == Token::Star {
            return self.open(Open::CallTarget, 1);
        }
        if self.nth(1) == Token::OpenBracket {
            let table = self.selector("a table")?;
            return self.open(Open::TableIndex(table), 1);
        }
        if self.peek() == Token::Word(Word::Print) && !self.is_name(0) {
            let problem = self.problem("`print` is a statement, not a function");
            return Err(problem.hint("write `print a, b`, with no `call` or `param`"));
        }
        let offset = self.offset();
        let callee = Callee::Direct(self.symbol("the name of a function")?);
        if self.peek() == Token::OpenParen {
            let kind = self.add_call(callee, Arguments::Listed, 0);
            return self.arguments(kind, 0, offset);
        }
        if !self.frames.is_empty() {
            return Err(self.expected("`(`"));
        }
        let has_count = self.eat(Token::Comma) || self.peek() == Token::Number;
        let count = has_count.then(|| self.unsigned("the number of `param` statements")).transpose()?;
        self.stacked_call(callee, count, offset);
        Ok(Next::Nothing)
    }

    /// Adds a call whose arguments are `param` statements. If those come just before it, they
    /// become an ordinary argument list.
    pub(super) fn stacked_call(&mut self, callee: Callee, count: Option<u32>, offset: u32) {
        let statements = self.tree.statements.get(self.floor..).unwrap_or_default();
        let wanted = count.map_or(usize::MAX, |count| count as usize);
        let adjacent = statements.iter().rev().take(wanted).take_while(|it| it.kind == Action::Param).count();
        let is_first_tree =
            statements.last().is_some_and(|last| last.nodes.end as usize == self.tree.nodes.len());
        let (arguments, children) = match adjacent == wanted && (is_first_tree || wanted == 0) {
            true => (Arguments::Listed, adjacent),
            false => (Arguments::Stacked(count), 0),
        };
        self.absorbed = children;
        let kind = self.add_call(callee, arguments, children);
        self.push(kind, offset, children);
    }

    fn intrinsic(&mut self) -> Parsed<Next> {
        let offset = self.bump().start;
        let name = self.name("the name of an intrinsic")?;
        let immediates = if self.peek() == Token::String { self.string()? } else { "".into() };
        let callee =
            Callee::Intrinsic { name, immediates: self.intern(&immediates), effects: Effects::all() };
        let kind = self.add_call(callee, Arguments::Listed, 0);
        self.arguments(kind, 0, offset)
    }

    /// Reads the `(` of an argument list that follows `count` trees of the same node.
    fn arguments(&mut self, kind: Kind, count: usize, offset: u32) -> Parsed<Next> {
        self.expect(Token::OpenParen, "`(`")?;
        if self.eat(Token::CloseParen) {
            return self.close_arguments(kind, count, offset);
        }
        self.frames.push(Frame { open: Open::Arguments(kind, count), offset });
        Ok(Next::Operand)
    }

    fn close_arguments(&mut self, kind: Kind, count: usize, offset: u32) -> Parsed<Next> {
        let (name, wanted) = match kind {
            Kind::Operator { operator, .. } => (operator.text(), operator.info().arity),
            Kind::Linear(index) => {
                let form = self.tree.accesses[index as usize].form;
                (form.name, 1 + usize::from(form.is_store))
            }
            Kind::Call(index) => {
                self.tree.calls[index as usize].children = count;
                self.call_suffix(index as usize)?;
                ("call", count)
            }
            Kind::New(_) => ("new", count),
            Kind::Length => ("length", 1),
            _ => (if kind == Kind::Alloc { "alloc" } else { "free" }, 1),
        };
        if count != wanted {
            return Err(Problem::at(
                offset,
                format!("`{name}` takes {}, not {count}", counted(wanted, "operand")),
            ));
        }
        self.push(kind, offset, count);
        Ok(Next::Operator)
    }

    /// Makes nodes of the open operators that bind at least as tightly as `least`.
    #[inline]
    fn reduce(&mut self, least: u8) {
        while let Some(&Frame { open: Open::Operator { kind, binding, arity }, offset }) = self.frames.last()
            && binding >= least
        {
            self.frames.pop();
            self.push(kind, offset, arity.into());
        }
    }

    #[inline]
    fn after_operand(&mut self, mode: Mode) -> Parsed<Next> {
        let token = match self.peek() {
            _ if mode == Mode::Parenthesised && self.frames.is_empty() => return Ok(Next::Nothing),
            Token::OpenBracket => return self.open(Open::Index, 1),
            Token::Dot if !self.tree.types.is_empty() => return self.field_access().map(|()| Next::Operator),
            Token::Name if matches!(self.text(0), "is" | "as") && !self.ends_statement(1) => {
                self.reduce(if self.text(0) == "is" { IS } else { AS });
                return self.type_operator().map(|()| Next::Operator);
            }
            Token::Equals if matches!(mode, Mode::Condition | Mode::Parenthesised) => Token::Eq,
            token => token,
        };
        let Some((operator, notation)) = infix(token) else {
            self.reduce(OR);
            return self.frames.pop().map_or(Ok(Next::Nothing), |frame| self.close(frame));
        };
        let binding = match (notation, operator) {
            (Notation::Plain, _) => precedence(operator),
            (_, Operator::And) => AND,
            _ => OR,
        };
        self.reduce(binding);
        if mode == Mode::Place && self.frames.is_empty() {
            return Ok(Next::Nothing);
        }
        if self.nth(1) == token {
            self.check_doubled(token)?;
        }
        let kind = Kind::Operator { operator, notation, parenthesised: false };
        self.open(Open::Operator { kind, binding, arity: 2 }, 1)
    }

    fn check_doubled(&self, token: Token) -> Parsed {
        match token {
            Token::Star if self.is_joined(0, token) => Err(self.problem("there is no `**` operator").hint(
                "for a power, multiply (`a * a`) or write a loop; to multiply by a cell, write `a * *p`",
            )),
            Token::Plus | Token::Minus if self.is_joined(0, token) && self.ends_statement(2) => {
                Err(self.no_increment())
            }
            _ => Ok(()),
        }
    }

    /// Goes on with a bracket whose current operand has ended.
    #[inline(never)]
    fn close(&mut self, Frame { open, offset }: Frame) -> Parsed<Next> {
        match open {
            Open::Paren => {
                if self.eat(Token::Colon) {
                    let ty = self.ty()?;
                    self.push(Kind::Typed(ty), offset, 1);
                }
                self.expect(Token::CloseParen, "`)`")?;
                if let Some(Kind::Operator { parenthesised, .. }) =
                    self.tree.nodes.last_mut().map(|node| &mut node.kind)
                {
                    *parenthesised = true;
                }
            }
            Open::Index => {
                self.expect(Token::CloseBracket, "`]`").map_err(|problem| match self.peek() {
                    Token::Comma => problem.hint("an array has one index: write `a[i * n + j]` or `a[i][j]`"),
                    _ => problem,
                })?;
                let is_last = self.peek() != Token::OpenBracket;
                let kind = match self.frames.pop_if(|frame| is_last && matches!(frame.open, Open::Address)) {
                    Some(_) => Kind::operator(Operator::Add),
                    None if self.eat_signed() => Kind::SignedIndex,
                    None => Kind::Index,
                };
                self.push(kind, offset, 2);
            }
            Open::ArrayLength(id) => {
                self.expect(Token::CloseBracket, "`]`")?;
                if self.eat_word("of") {
                    let open = Open::Operator { kind: Kind::NewArray(id), binding: PREFIX, arity: 2 };
                    self.frames.push(Frame { open, offset });
                    return Ok(Next::Operand);
                }
                self.push(Kind::NewArray(id), offset, 1);
            }
            Open::Address => return Err(Problem::at(offset, "only a register or a cell has an address")),
            Open::CallTarget => {
                let kind = self.add_call(Callee::Ref, Arguments::Listed, 0);
                return self.arguments(kind, 1, offset);
            }
            Open::TableIndex(table) => {
                self.expect(Token::CloseBracket, "`]`")?;
                let kind = self.add_call(Callee::Table(table), Arguments::Listed, 0);
                return self.arguments(kind, 1, offset);
            }
            Open::Arguments(kind, count) => {
                if let Kind::Linear(index) = kind {
                    self.access_options(index as usize)?;
                }
                if self.eat(Token::Comma) {
                    self.skip_newlines();
                    self.frames.push(Frame { open: Open::Arguments(kind, count + 1), offset });
                    return Ok(Next::Operand);
                }
                self.expect(Token::CloseParen, "`,` or `)`")?;
                return self.close_arguments(kind, count + 1, offset);
            }
            Open::Operator { .. } => unreachable!("operators are reduced before a bracket closes"),
        }
        Ok(Next::Operator)
    }
}
