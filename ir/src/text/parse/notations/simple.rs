//! Statements and operands that hold no statement: `read`, `write`, `skip`, `halt`, `x += 1`, `int x`, `goto A, B`,
//! `?` and `&x`.

use crate::text::lexer::{Token, Word};
use crate::text::parse::expression::{Mode, infix};
use crate::text::parse::{Parsed, Parser};
use crate::text::problem::Problem;
use crate::text::syntax::{Action, Arguments, Callee, Kind, Node, Notation};
use crate::text::words::{CHOICE, builtin_name};
use crate::{Builtin, Effects, Operator};

const READS: [&str; 3] = ["read", "readln", "input"];
const WRITES: [&str; 4] = ["write", "writeln", "println", "output"];
const NOTHINGS: [&str; 4] = ["skip", "nop", "noop", "pass"];
const HALTS: [&str; 2] = ["halt", "stop"];

impl Parser<'_> {
    /// Whether a word that is a whole statement is here.
    pub(super) fn at_simple_word(&self) -> bool {
        (self.is_any(0, &NOTHINGS) || self.is_any(0, &HALTS) || self.is_any(0, &["break", "continue"]))
            && (self.ends_inner_statement(1) || self.nth(1) == Token::CloseBracket)
    }

    /// Reads a simple statement of a notation, if one is here.
    pub(super) fn simple_statement(&mut self) -> Parsed<bool> {
        let (start, first_node) = (self.offset(), self.tree.nodes.len());
        let takes_operands = |words| {
            self.at_call_like(words)
                || self.is_any(0, words)
                    && ((self.is_name(1) || self.starts_operand(1)) && self.nth(1) != Token::OpenParen
                        || matches!(self.nth(1), Token::String | Token::Star | Token::Minus)
                            && self.compound_length(1) == 0)
        };
        let action = match self.peek() {
            _ if self.at_simple_word() && self.is_any(0, &["break", "continue"]) => {
                return self.loop_exit().map(|()| true);
            }
            _ if self.at_simple_word() && self.is_any(0, &HALTS) => self.halt(),
            _ if self.at_simple_word() => {
                self.bump();
                Action::Nothing
            }
            _ if takes_operands(&READS) => return self.read().map(|()| true),
            _ if takes_operands(&WRITES) => self.values().map(|()| Action::Print)?,
            Token::Word(Word::Type) if self.is_reserved_type(0) && self.is_name(1) => {
                return self.c_declaration().map(|()| true);
            }
            _ if self.goto_length(0) > 0
                && self.nth(self.goto_length(0) + 1) == Token::Comma
                && !self.ends_statement(3) =>
            {
                self.eat_goto();
                self.push_choice(start);
                self.label_list().map(|()| Action::Switch { has_else: true })?
            }
            _ if self.at_update() => self.update()?,
            _ => return Ok(false),
        };
        self.check_comment(action, first_node)?;
        self.add(action, start, self.own_first_node(first_node));
        Ok(true)
    }

    /// Where the nodes of the current statement start, if it has added others.
    fn own_first_node(&self, first: usize) -> usize {
        self.tree.statements.last().map_or(first, |last| first.max(last.nodes.end as usize))
    }

    /// Reads a statement that stands in brackets, or in the head of a `for`.
    pub(super) fn clause(&mut self) -> Parsed {
        let (start, first_node) = (self.offset(), self.tree.nodes.len());
        let action = match self.peek() {
            sign @ (Token::Plus | Token::Minus) if self.is_joined(0, sign) => {
                self.skip(2);
                self.expression_in(Mode::Place)?;
                self.updated(infix(sign).map_or(Operator::Add, |it| it.0), start, false)?
            }
            _ if self.is_name(0) && self.assignment_length(1) > 0 => self.assignment()?,
            _ if self.simple_statement()? => return Ok(()),
            _ => self.keyword_statement()?,
        };
        self.add(action, start, first_node);
        Ok(())
    }

    /// A fragment or `main` simply returns.
    fn halt(&mut self) -> Action {
        let start = self.bump().start;
        if self.may_return_to_halt {
            return Action::Return;
        }
        self.push(Kind::Small(0), start, 0);
        self.push_builtin(Builtin::Exit, start, 1);
        self.add(Action::Assign, start, self.tree.nodes.len() - 2);
        Action::Trap
    }

    fn push_builtin(&mut self, builtin: Builtin, offset: u32, children: usize) {
        let callee = Callee::Direct(self.intern(builtin_name(builtin)));
        let kind = self.add_call(callee, Arguments::Listed, children);
        self.push(kind, offset, children);
    }

    /// Reads `read x, a[i]` or `read(x)`.
    fn read(&mut self) -> Parsed {
        let start = self.bump().start;
        let is_wrapped = self.eat(Token::OpenParen);
        loop {
            let first_node = self.tree.nodes.len();
            self.expression_in(Mode::Place)?;
            let place = self.take_place()?;
            self.push_builtin(Builtin::Read, start, 0);
            let action = self.assign_to(place);
            self.add(action, start, first_node);
            if !self.eat(Token::Comma) {
                return if is_wrapped { self.expect(Token::CloseParen, "`,` or `)`") } else { Ok(()) };
            }
        }
    }

    /// Takes the root off the tree that was read last, which leaves the operands of a store.
    fn take_place(&mut self) -> Parsed<Node> {
        let root = self.tree.nodes[self.tree.nodes.len() - 1];
        self.drop_nodes_from(self.tree.nodes.len() - 1);
        match root.kind {
            Kind::Reg(_)
            | Kind::Index
            | Kind::Deref
            | Kind::Symbol(_)
            | Kind::Field { signed: false, .. } => Ok(root),
            _ => Err(Problem::at(root.offset, "only a register, a cell or a global can be assigned")),
        }
    }

    fn assign_to(&mut self, place: Node) -> Action {
        match place.kind {
            Kind::Reg(name) => {
                self.push(Kind::Target(name, None), place.offset, 0);
                Action::Assign
            }
            Kind::Symbol(name) => Action::SetGlobal(name),
            Kind::Field { name, .. } => Action::SetField(name),
            Kind::Deref => Action::StoreThrough,
            _ => Action::Store,
        }
    }

    /// How many tokens spell `+=` or `++`, `distance` ahead: 0 if neither is there.
    fn compound_length(&self, distance: usize) -> usize {
        let token = self.nth(distance);
        let is_arithmetic =
            matches!(infix(token), Some((operator, Notation::Plain)) if !operator.is_comparison());
        let is_step = matches!(token, Token::Plus | Token::Minus)
            && self.is_joined(distance, token)
            && (self.ends_inner_statement(distance + 2)
                || matches!(self.nth(distance + 2), Token::Comma | Token::CloseBracket));
        if is_arithmetic && self.is_joined(distance, Token::Equals) || is_step { 2 } else { 0 }
    }

    fn at_update(&self) -> bool {
        let is_part_of_place = |&at: &usize| {
            !self.ends_statement(at)
                && self.assignment_length(at) == 0
                && !self.is_any(at, &["if", "while", "for", "{", "do", "begin", "repeat"])
        };
        let starts_place = matches!(self.peek(), Token::Star | Token::At)
            || self.peek() == Token::OpenParen && self.nth(1) == Token::Star
            || self.is_name(0)
                && (matches!(self.nth(1), Token::OpenBracket | Token::Dot) || self.compound_length(1) > 0);
        starts_place && (1..).take_while(is_part_of_place).any(|at| self.compound_length(at) > 0)
    }

    /// Reads `x += a` or `x++`.
    fn update(&mut self) -> Parsed<Action> {
        let is_through = self.peek() == Token::Star;
        self.expression_in(Mode::Place)?;
        let (offset, has_value) = (self.offset(), self.nth(1) == Token::Equals);
        let operator =
            infix(self.peek()).filter(|_| self.compound_length(0) > 0).ok_or_else(|| self.expected("`=`"))?.0;
        if is_through && !has_value {
            return Err(self
                .problem("this could change the ref or its cell")
                .hint("write `*p += 1` or `p += 1`"));
        }
        self.skip(2);
        self.updated(operator, offset, has_value)
    }

    /// Assigns the place that was read last the result of `operator` on it, and on the value that follows or 1.
    fn updated(&mut self, operator: Operator, offset: u32, has_value: bool) -> Parsed<Action> {
        let tree = self.tree.nodes[self.tree.subtree(self.tree.nodes.len() - 1)].to_vec();
        if let Some(call) = tree
            .iter()
            .find(|it| matches!(it.kind, Kind::Call(_) | Kind::Alloc | Kind::New(_) | Kind::NewArray(_)))
        {
            return Err(Problem::at(call.offset, "this would be worked out twice")
                .hint("assign it to a register first"));
        }
        let place = self.take_place()?;
        self.tree.nodes.extend(tree);
        if has_value {
            self.expression()?;
        } else {
            self.push(Kind::Small(1), offset, 0);
        }
        self.push(Kind::operator(operator), offset, 2);
        Ok(self.assign_to(place))
    }

    /// Reads `int a, b = 1`.
    fn c_declaration(&mut self) -> Parsed {
        let ty = self.ty()?;
        loop {
            let (start, first_node) = (self.offset(), self.tree.nodes.len());
            let name = self.name("a register")?;
            let own = self.notations();
            if !own.in_scope.insert(name) {
                let problem = Problem::at(start, format!("`{}` is declared already", self.tree.name(name)));
                return Err(problem.hint("a name is one register throughout: use another name"));
            }
            own.declared.push((name, own.open.len()));
            if self.peek() == Token::OpenBracket {
                return Err(self.problem("an array has no declaration").hint("allocate it: `a = alloc(10)`"));
            }
            if self.peek() == Token::OpenParen {
                return Err(Problem::at(start, "a function starts with `func`")
                    .hint("write `func f(a: int) -> int {`"));
            }
            let has_value = self.eat_assignment();
            if has_value {
                self.expression()?;
            }
            self.push(Kind::Target(name, Some(ty)), start, 0);
            self.add(if has_value { Action::Assign } else { Action::Declare }, start, first_node);
            if !self.eat(Token::Comma) {
                return Ok(());
            }
        }
    }

    /// Reads the `?` that stands for a value that nothing can know.
    pub(super) fn choice(&mut self) {
        self.note_notation();
        let offset = self.bump().start;
        self.push_choice(offset);
    }

    fn push_choice(&mut self, offset: u32) {
        let callee = Callee::Intrinsic {
            name: self.intern(CHOICE),
            immediates: self.intern(""),
            effects: Effects::IO,
        };
        let kind = self.add_call(callee, Arguments::Listed, 0);
        self.push(kind, offset, 0);
    }

    /// Reads `?`, `&x`, `read()` or a string that is printed. Says whether one is here.
    pub(in crate::text::parse) fn notation_operand(&mut self) -> Parsed<bool> {
        let offset = self.offset();
        match self.peek() {
            Token::Question => self.choice(),
            Token::Ampersand
                if self.is_name(1)
                    && !matches!(self.nth(2), Token::OpenBracket | Token::Dot | Token::OpenParen) =>
            {
                self.bump();
                let name = self.name("a register")?;
                self.push(Kind::Address(name), offset, 0);
            }
            Token::Name if self.at_call_like(&READS) && self.nth(2) == Token::CloseParen => {
                self.skip(3);
                self.push_builtin(Builtin::Read, offset, 0);
            }
            Token::Name if self.at_phi() => return Err(self.problem("a φ is the whole of what is assigned")),
            _ => return Ok(false),
        }
        self.tree.notations.push(offset);
        Ok(true)
    }

    /// Reads a value of `print`, which may be a string.
    pub(in crate::text::parse) fn printed_value(&mut self) -> Parsed {
        let is_text = self.peek() == Token::String
            || self.peek() == Token::Char && self.text(0).chars().count() > 3 && !self.text(0).contains('\\');
        if !is_text || !self.has_notations() {
            return self.expression();
        }
        self.note_notation();
        let (offset, text) = (self.offset(), self.quoted_text()?);
        let kind = Kind::Text(self.intern(&text));
        self.push(kind, offset, 0);
        Ok(())
    }
}
