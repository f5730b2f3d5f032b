//! Statements.

use smallvec::SmallVec;

use super::expression::Mode;
use super::{Parsed, Parser};
use crate::Operator;
use crate::text::lexer::{Token, Word};
use crate::text::problem::Problem;
use crate::text::syntax::{Action, Callee, Kind, Notation, Side, Statement};
use crate::text::words::NO_REGISTERS;

impl Parser<'_> {
    /// Reads statements up to and with the closing brace, and gives its offset.
    pub(super) fn body(&mut self) -> Parsed<u32> {
        let open = self.last_end - 1;
        loop {
            match self.skip_separators() {
                Token::CloseBrace if !self.is_nested() => {
                    self.check_all_closed();
                    return Ok(self.bump().start);
                }
                Token::End => break,
                Token::Word(Word::Func | Word::Export | Word::Extern) if self.at_declaration() => break,
                _ => self.statement(),
            }
        }
        self.check_all_closed();
        if self.is_lost() {
            return Ok(open);
        }
        Err(Problem::at(open, "this `{` is never closed").hint("end the function with `}`"))
    }

    /// Reads one statement, label or line number.
    #[inline]
    pub(super) fn statement(&mut self) {
        if self.has_notations() { self.statement_of_any_notation() } else { self.plain_statement() }
    }

    #[inline(never)]
    fn statement_of_any_notation(&mut self) {
        let (start, first_node, count) = (self.offset(), self.tree.nodes.len(), self.tree.statements.len());
        let (was_nested, errors) = (self.is_nested(), self.problems.count());
        let outcome = self.apart(Parser::notation).and_then(|is_read| {
            if is_read {
                return Ok(());
            }
            self.plain_statement();
            self.note_assignments();
            let last = self.tree.statements.last().filter(|last| last.span.end > start);
            if last.is_some_and(|last| !last.kind.is_prefix()) && !self.is_word(0, "catch") {
                self.apart(Parser::complete)
            } else {
                Ok(())
            }
        });
        match outcome {
            Err(problem) if was_nested || self.is_nested() || self.tree.statements.len() != count => {
                self.problems.add(problem);
                self.lose_structure();
            }
            Err(problem) => self.recover(problem, start, first_node),
            Ok(()) if was_nested && self.problems.count() > errors => self.lose_structure(),
            Ok(()) => {}
        }
    }

    fn plain_statement(&mut self) {
        let (mut start, mut first_node) = (self.offset(), self.tree.nodes.len());
        self.absorbed = 0;
        let outcome = self.action().and_then(|action| {
            action.map(|action| self.finish(action, first_node).map(|()| action)).transpose()
        });
        match outcome {
            Ok(Some(kind)) => {
                let kept = self.tree.statements.len() - self.absorbed;
                if let Some(first_param) = self.tree.statements.get(kept) {
                    (start, first_node) = (first_param.span.start, first_param.nodes.start as usize);
                    self.tree.statements.truncate(kept);
                }
                let nodes = first_node as u32..self.tree.nodes.len() as u32;
                self.tree.statements.push(Statement { kind, span: start..self.last_end, nodes });
            }
            Ok(None) => {}
            Err(problem) => self.recover(problem, start, first_node),
        }
    }

    #[cold]
    fn recover(&mut self, problem: Problem, start: u32, first_node: usize) {
        self.drop_nodes_from(first_node);
        let Some(problem) = self.retry_as_table(problem, start) else { return };
        self.problems.add(problem);
        self.tree.lacks_statements = true;
        let mut depth = 0;
        while !matches!(self.peek(), Token::Newline | Token::End)
            && (depth > 0 || !self.ends_statement(0) || self.offset() == start)
        {
            match self.bump().token {
                Token::OpenBrace => depth += 1,
                Token::CloseBrace => depth -= 1,
                _ => {}
            }
        }
    }

    pub(super) fn drop_nodes_from(&mut self, first: usize) {
        self.tree.nodes.truncate(first);
        while self.literal_names.pop_if(|&mut (node, _)| node >= first).is_some() {}
    }

    #[inline]
    fn finish(&mut self, action: Action, first_node: usize) -> Parsed {
        if action.is_prefix() {
            return Ok(());
        }
        if !self.ends_statement(0) && !self.ends_inner_statement(0) && !self.is_word(0, "catch") {
            return Err(self.unfinished());
        }
        self.check_comment(action, first_node)
    }

    /// How many tokens spell an assignment `distance` ahead: 0 if there is none.
    #[inline]
    pub(super) fn assignment_length(&self, distance: usize) -> usize {
        match self.nth(distance) {
            Token::Equals | Token::Becomes => 1,
            Token::Lt if self.is_joined(distance, Token::Minus) => 2,
            _ => 0,
        }
    }

    /// How many tokens spell `goto`, `distance` ahead: 0 if it is not there.
    pub(super) fn goto_length(&self, distance: usize) -> usize {
        match self.nth(distance) {
            Token::Word(Word::Goto) => 1,
            Token::Name if self.is_word(distance, "go") && self.is_word(distance + 1, "to") => 2,
            _ => 0,
        }
    }

    pub(super) fn eat_goto(&mut self) -> bool {
        let length = self.goto_length(0);
        self.skip(length);
        length > 0
    }

    /// Gives `None` for a line that says nothing, such as one that is drawn in a table.
    #[inline]
    fn action(&mut self) -> Parsed<Option<Action>> {
        if self.is_name(0) {
            if self.assignment_length(1) > 0 && !(self.in_table && self.at_row()) {
                return self.assignment().map(Some);
            }
            if self.nth(1) == Token::Colon {
                let is_typed = self.is_type(2) || self.ends_statement(3) && self.may_be_type(2);
                return if is_typed { self.assignment() } else { self.label() }.map(Some);
            }
        }
        if let Some(number) = self.line_number()? {
            return Ok(Some(Action::Line(number)));
        }
        if self.skip_table_furniture() {
            return Ok(None);
        }
        if self.at_row() { self.row() } else { self.keyword_statement() }.map(Some)
    }

    #[inline(never)]
    pub(super) fn keyword_statement(&mut self) -> Parsed<Action> {
        let next = self.nth(1);
        match self.peek() {
            _ if self.is_name(0) && next == Token::Comma => self.assignment(),
            _ if self.is_name(0) && next == Token::OpenBracket => self.store(),
            _ if self.is_name(0) && next == Token::Dot && !self.tree.types.is_empty() => self.store(),
            _ if self.at_throw() => self.throw(),
            _ if self.at_caught() => self.caught().map(|()| Action::Assign),
            Token::Word(_) if next == Token::Colon || matches!(next, Token::Equals | Token::Becomes) => {
                Err(self.reserved("a name"))
            }
            _ if self.eat_goto() => self.jump_target().map(|()| Action::Goto),
            Token::Word(Word::If | Word::IfFalse) => self.branch(),
            Token::Word(Word::Switch) => self.switch(),
            Token::Word(Word::Return) => self.values().map(|_| Action::Return),
            Token::Word(Word::Print) => self.values().map(|_| Action::Print),
            Token::Word(Word::Param) => {
                self.bump();
                self.expression().map(|()| Action::Param)
            }
            Token::Word(Word::Trap) => {
                self.bump();
                Ok(Action::Trap)
            }
            Token::Word(Word::Call) => self.effect(),
            Token::Star | Token::OpenParen | Token::At => self.store(),
            _ if next == Token::Word(Word::Call) && self.eat_word("tail") => self.tail_call(),
            _ if self.eat_word("catch") => self.labels().map(|has_else| Action::Catch { has_else }),
            _ if self.is_name(0) && next == Token::OpenParen && !self.is_word(0, "while") => self.effect(),
            _ if self.is_word(0, "intrinsic") || self.is_word(0, "free") => self.effect(),
            _ if self.is_word(0, "live") && self.is_word(1, "in") => self.live(Side::In),
            _ if self.is_word(0, "live") && self.is_word(1, "out") => self.live(Side::Out),
            _ => Err(self.not_a_statement()),
        }
    }

    fn live(&mut self, side: Side) -> Parsed<Action> {
        self.skip(2);
        self.expect(Token::Colon, "`:`")?;
        let mut has_more = !(self.text(0) == NO_REGISTERS && self.ends_statement(1) && self.eat(Token::Name));
        while has_more {
            let offset = self.offset();
            let name = self.name("a register, or `none`")?;
            self.push(Kind::Target(name, None), offset, 0);
            has_more = self.eat(Token::Comma);
        }
        Ok(Action::Live(side))
    }

    fn label(&mut self) -> Parsed<Action> {
        let digits = self.text(0).strip_prefix(['d', 'D']).unwrap_or_default();
        let is_numbered = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        self.check_foreign_type()?;
        let name = self.name("a label")?;
        self.bump();
        let mut rest = (0..).take_while(|&distance| !self.ends_statement(distance));
        let is_definition = is_numbered
            && !matches!(self.peek(), Token::Word(Word::If | Word::IfFalse) if !self.is_name(0) || self.assignment_length(1) == 0)
            && (self.nth(1) != Token::Colon || self.is_type(2))
            && rest.any(|distance| self.assignment_length(distance) > 0);
        Ok(if is_definition { Action::Definition(name) } else { Action::Label(name) })
    }

    /// Reads `1.`, `1)`, `(1)`, `100:` or a bare row number.
    fn line_number(&mut self) -> Parsed<Option<u32>> {
        let (before, after) = match (self.peek(), self.nth(1), self.nth(2)) {
            (Token::Number, Token::Equals | Token::Becomes, _)
                if self.ends_statement(3)
                    || !self.in_table
                        && self.nth(2) != Token::OpenBracket
                        && self.nth(3) != Token::Name
                        && !self.is_blank_cell(3) =>
            {
                return Err(self
                    .problem("a number cannot be assigned")
                    .hint("the target goes on the left: `x = 5`"));
            }
            (Token::Number, ..) => (0, 0),
            (Token::OpenParen, Token::Number, Token::CloseParen) => (1, 1),
            (Token::OpenBracket, Token::Number, Token::CloseBracket) => (1, 1),
            (Token::Pipe, Token::Number, Token::Pipe) => (1, 0),
            _ => return Ok(None),
        };
        self.skip(before);
        let number = self.unsigned("a line number")?;
        self.skip(after);
        if matches!(self.peek(), Token::Dot | Token::CloseParen | Token::Colon | Token::Comma) {
            self.bump();
        }
        Ok(Some(number))
    }

    pub(super) fn assignment(&mut self) -> Parsed<Action> {
        let mut targets = SmallVec::<[(Kind, u32); 2]>::new();
        loop {
            let offset = self.offset();
            let name = self.name("a register")?;
            let ty = self.eat(Token::Colon).then(|| self.ty()).transpose()?;
            targets.push((Kind::Target(name, ty), offset));
            if !self.eat(Token::Comma) {
                break;
            }
        }
        let is_declaration = self.ends_statement(0)
            && targets.iter().all(|(kind, _)| matches!(kind, Kind::Target(_, Some(_))));
        if !is_declaration {
            self.assigned_value(true)?;
        }
        targets.iter().for_each(|&(kind, offset)| self.push(kind, offset, 0));
        Ok(if is_declaration { Action::Declare } else { Action::Assign })
    }

    #[inline]
    fn assigned_value(&mut self, is_to_registers: bool) -> Parsed {
        match self.assignment_length(0) {
            0 => return Err(self.not_an_assignment()),
            length => self.skip(length),
        }
        if is_to_registers && self.at_caught() {
            return self.caught();
        }
        if is_to_registers && self.at_phi() {
            return self.phi();
        }
        self.expression()?;
        if self.peek() == Token::Word(Word::Else) && self.tree.has_objects {
            self.failure_mark();
        }
        Ok(())
    }

    fn store(&mut self) -> Parsed<Action> {
        let start = self.offset();
        self.expression_in(Mode::Place)?;
        let action = match self.tree.nodes.pop().map(|place| place.kind) {
            Some(Kind::Index) => Action::Store,
            Some(Kind::Field { name, signed: false }) => Action::SetField(name),
            Some(Kind::Deref) => Action::StoreThrough,
            Some(Kind::Symbol(name)) => Action::SetGlobal(name),
            _ => return Err(Problem::at(start, "only a register, a cell or a global can be assigned")),
        };
        self.assigned_value(false).map(|()| action)
    }

    /// Reads an operation whose results, if it has any, are dropped.
    fn effect(&mut self) -> Parsed<Action> {
        let start = self.offset();
        if self.peek() == Token::Word(Word::Call) && self.ends_statement(1) {
            self.bump();
            return Err(self.expected("the name of a function"));
        }
        self.expression()?;
        match self.tree.nodes.last().map(|root| root.kind) {
            _ if self.assignment_length(0) > 0 => Err(self
                .problem("only a register, a cell or a global can be assigned")
                .hint("a cell is written with square brackets: `a[i] = x`")),
            Some(Kind::Call(_) | Kind::Free) => Ok(Action::Assign),
            Some(Kind::Linear(index)) if self.tree.accesses[index as usize].form.is_store => {
                Ok(Action::Assign)
            }
            _ => {
                Err(Problem::at(start, "the value of this expression is not used").hint("assign it: `x = …`"))
            }
        }
    }

    fn tail_call(&mut self) -> Parsed<Action> {
        let start = self.offset();
        self.expression()?;
        match self.tree.nodes.last().map(|root| root.kind) {
            Some(Kind::Call(index))
                if !matches!(self.tree.calls[index as usize].callee, Callee::Intrinsic { .. }) =>
            {
                Ok(Action::TailCall)
            }
            _ => Err(Problem::at(start, "a tail call cannot be part of an expression")),
        }
    }

    /// Reads a keyword and the values after it, which may be in one pair of parentheses.
    pub(super) fn values(&mut self) -> Parsed {
        let is_return = self.bump().token == Token::Word(Word::Return);
        let value = if is_return { Parser::expression } else { Parser::printed_value };
        let mut depth = 0;
        let closing = (0..).take_while(|&distance| !self.ends_statement(distance)).find(|&distance| {
            depth += i32::from(self.nth(distance) == Token::OpenParen);
            depth -= i32::from(self.nth(distance) == Token::CloseParen);
            depth <= 0 || depth == 1 && self.nth(distance) == Token::Colon
        });
        if closing.is_some_and(|last| {
            last > 0 && self.nth(last) == Token::CloseParen && self.ends_inner_statement(last + 1)
        }) {
            self.bump();
            return self.list(Token::CloseParen, value).map(drop);
        }
        let mut has_more = !self.ends_statement(0) && (self.is_name(0) || !self.ends_inner_statement(0));
        while has_more {
            value(self)?;
            has_more = self.eat(Token::Comma);
        }
        Ok(())
    }

    pub(super) fn jump_target(&mut self) -> Parsed {
        let is_wrapped = self.eat(Token::OpenParen);
        let offset = self.offset();
        let kind = match self.peek() {
            Token::Number => Kind::Line(self.unsigned("a line number")?),
            _ if self.has_notations()
                && let Some((name, _)) = self.statement_name()? =>
            {
                Kind::Label(name)
            }
            _ => Kind::Label(self.name("a label")?),
        };
        self.push(kind, offset, 0);
        if is_wrapped { self.expect(Token::CloseParen, "`)`") } else { Ok(()) }
    }

    fn branch(&mut self) -> Parsed<Action> {
        let keyword = self.bump();
        let is_split =
            self.peek() == Token::Word(Word::False) && self.starts_operand(1) && self.eat(self.peek());
        self.expression_in(Mode::Condition)?;
        if (keyword.token == Token::Word(Word::IfFalse)) != is_split {
            self.push(Kind::operator(Operator::Not), keyword.start, 1);
        }
        self.mark_short_circuits();
        self.eat(Token::Word(Word::Then));
        if !self.eat_goto() {
            return Err(self.missing_goto());
        }
        self.jump_target()?;
        self.else_target().map(|_| Action::If)
    }

    pub(super) fn else_target(&mut self) -> Parsed<bool> {
        let has_else = self.eat(Token::Word(Word::Else)) || self.eat_word("default");
        if has_else {
            if !self.ends_statement(1) {
                self.eat_goto();
            }
            self.jump_target()?;
        }
        Ok(has_else)
    }

    /// Turns the logical operators at the top of the last tree into the kinds that steer a branch.
    pub(super) fn mark_short_circuits(&mut self) {
        let mut pending = SmallVec::<[usize; 8]>::from_slice(&[self.tree.nodes.len() - 1]);
        while let Some(node) = pending.pop() {
            let Kind::Operator { operator, notation, .. } = self.tree.nodes[node].kind else { continue };
            self.tree.nodes[node].kind = match (operator, notation) {
                (Operator::Not, _) => Kind::Unless,
                (_, Notation::Plain) => continue,
                (Operator::And, _) => Kind::AndThen,
                _ => Kind::OrElse,
            };
            pending.extend(self.tree.children(node));
        }
    }

    fn switch(&mut self) -> Parsed<Action> {
        self.bump();
        self.expression()?;
        let has_else = if self.eat_goto() { self.labels()? } else { self.else_target()? };
        if !has_else
            && !matches!(self.tree.nodes.last().map(|last| last.kind), Some(Kind::Label(_) | Kind::Line(_)))
        {
            return Err(self.expected("`goto`").hint("write `switch x goto L0, L1 else D`"));
        }
        Ok(Action::Switch { has_else })
    }

    /// Reads a list of labels, and says whether an `else` followed.
    fn labels(&mut self) -> Parsed<bool> {
        self.label_list()?;
        self.else_target()
    }

    pub(super) fn label_list(&mut self) -> Parsed {
        if self.eat(Token::OpenBracket) {
            self.list(Token::CloseBracket, Parser::jump_target)?;
        } else {
            self.jump_target()?;
            while self.eat(Token::Comma) {
                self.skip_newlines();
                self.jump_target()?;
            }
        }
        Ok(())
    }
}
