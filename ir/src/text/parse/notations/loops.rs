//! `while`, `for`, `do`, `repeat`, `break` and `continue`.
//!
//! ```text
//! for (A; c; B) C                A;  1: if not c goto 3;  C;  2: B;  goto 1;  3:
//! do C while (c)                 1: C;  2: if c goto 1;  3:
//! ```

use super::structure::{Part, Test, Until};
use crate::text::lexer::Token;
use crate::text::literal::Literal;
use crate::text::parse::{Parsed, Parser};
use crate::text::problem::Problem;
use crate::text::syntax::{Action, Kind, Name, Node, Point, Statement};
use crate::{Const, Operator};

/// Where `continue` and `break` go.
#[derive(Clone, Copy)]
pub(super) struct Exits {
    next: Point,
    end: Point,
}

pub(super) struct Loop {
    top: Point,
    /// For a loop that tests last, whether it goes round again when its condition holds.
    repeats_on: Option<bool>,
    /// The statements of its step, which wait with their nodes until the body has been read.
    step: Vec<(Statement, Vec<Node>)>,
    /// What the body must not assign, and where that starts.
    fixed: Vec<(Name, u32)>,
    body_offset: u32,
}

impl Parser<'_> {
    /// Reads a loop up to its body, if one is here.
    pub(super) fn loop_statement(&mut self) -> Parsed<bool> {
        if self.peek() != Token::Name || !self.is_any(0, &["while", "for", "do", "repeat"]) {
            return Ok(false);
        }
        let (place, word) = (self.here(), self.text(0).to_ascii_lowercase());
        let mut own = Loop {
            top: self.new_point(),
            repeats_on: None,
            step: Vec::new(),
            fixed: Vec::new(),
            body_offset: 0,
        };
        let exits = Exits { next: self.new_point(), end: self.new_point() };
        // The head is open too: it may hold semicolons, and declare a name.
        self.begin(Part::Block, Until::Condition, place);
        self.bump();
        let until = match word.as_str() {
            "while" => {
                self.place(own.top);
                let is_parenthesised = self.loop_test(exits.end, place.0)?;
                self.body_start("do", is_parenthesised)?
            }
            "for" if self.eat(Token::OpenParen) => self.c_head(&mut own, exits)?,
            "for" => self.counting_head(&mut own, exits)?,
            _ => {
                self.place(own.top);
                own.repeats_on = Some(word == "do");
                if word == "do" { Until::OneStatement } else { Until::Condition }
            }
        };
        own.body_offset = self.last_end;
        self.notations().open.pop();
        self.notations().loops.push(exits);
        self.begin(Part::Loop(Box::new(own)), until, place);
        self.empty_body().map(|_| true)
    }

    /// Reads the condition at the top of a loop. Says whether it is in parentheses.
    fn loop_test(&mut self, end: Point, start: u32) -> Parsed<bool> {
        let (test, is_parenthesised) = self.condition()?;
        let last = self.tree.nodes.len() - 1;
        let is_true = [Literal::small(1), Literal::Exact(Const::bool(true))]
            .map(Some)
            .contains(&self.tree.literal(last));
        if is_true && test == Test::Plain {
            self.drop_nodes_from(last);
        } else {
            self.branch_to(end, false, test, start);
        }
        Ok(is_parenthesised)
    }

    /// Reads the rest of `for (i = 0; i < n; i++)`.
    fn c_head(&mut self, own: &mut Loop, exits: Exits) -> Parsed<Until> {
        self.clauses(Token::Semicolon, "`;`")?;
        self.place(own.top);
        if self.peek() != Token::Semicolon {
            self.loop_test(exits.end, self.offset())?;
        }
        self.expect(Token::Semicolon, "`;`")?;
        let first = self.tree.statements.len();
        self.clauses(Token::CloseParen, "`)`")?;
        own.step = self.set_aside(first);
        self.body_start("do", true)
    }

    fn clauses(&mut self, close: Token, what: &str) -> Parsed {
        self.skip_newlines();
        let mut has_more = self.peek() != close;
        while has_more {
            self.clause()?;
            has_more = self.eat(Token::Comma);
        }
        self.expect(close, what)?;
        if close == Token::Semicolon {
            self.skip_newlines();
        }
        Ok(())
    }

    /// Reads the rest of `for i := 1 to n do`.
    fn counting_head(&mut self, own: &mut Loop, exits: Exits) -> Parsed<Until> {
        let (start, first_node) = (self.offset(), self.tree.nodes.len());
        let counter = self.name("`(` or a counter")?;
        if !self.eat_assignment() {
            return Err(self
                .expected("`=`")
                .hint("write `for i = 1 to n do`, or `for (i = 1; i <= n; i++)`"));
        }
        self.expression()?;
        self.push(Kind::Target(counter, None), start, 0);
        self.add(Action::Assign, start, first_node);

        let is_down = self.eat_word("downto");
        if !is_down && !self.eat_word("to") {
            return Err(self.expected("`to` or `downto`"));
        }
        self.place(own.top);
        self.push(Kind::Reg(counter), start, 0);
        self.expression()?;
        own.fixed = self.bound_registers()?;
        if let Some(&(_, offset)) = own.fixed.iter().find(|it| it.0 == counter) {
            return Err(ambiguous_bound(offset));
        }
        own.fixed.push((counter, start));
        let stride = self.stride(is_down)?;
        self.push(Kind::operator(if stride < 0 { Operator::Ge } else { Operator::Le }), start, 2);
        self.branch_to(exits.end, false, Test::Plain, start);

        let (first, first_node) = (self.tree.statements.len(), self.tree.nodes.len());
        self.push(Kind::Reg(counter), start, 0);
        self.push(Kind::Small(stride.abs()), start, 0);
        self.push(Kind::operator(if stride < 0 { Operator::Sub } else { Operator::Add }), start, 2);
        self.push(Kind::Target(counter, None), start, 0);
        self.add(Action::Assign, start, first_node);
        own.step = self.set_aside(first);
        self.body_start("do", false)
    }

    /// Languages differ on whether the bound is worked out once or each time, so it must not matter.
    fn bound_registers(&self) -> Parsed<Vec<(Name, u32)>> {
        let register = |node: &Node| match node.kind {
            Kind::Reg(name) => Some(Ok((name, node.offset))),
            Kind::Small(_) | Kind::Literal(_) | Kind::Operator { .. } | Kind::Length => None,
            _ => Some(Err(ambiguous_bound(node.offset))),
        };
        self.tree.nodes[self.tree.subtree(self.tree.nodes.len() - 1)].iter().filter_map(register).collect()
    }

    fn stride(&mut self, is_down: bool) -> Parsed<i32> {
        if !self.eat_word("step") && !self.eat_word("by") {
            return Ok(if is_down { -1 } else { 1 });
        }
        let is_negative = self.eat(Token::Minus);
        let size = self.unsigned::<i32>("a whole number to step by")?;
        if size == 0 {
            return Err(Problem::at(self.last_end - 1, "a loop cannot step by 0"));
        }
        Ok(if is_down || is_negative { -size } else { size })
    }

    /// Takes back the statements from `first` on.
    fn set_aside(&mut self, first: usize) -> Vec<(Statement, Vec<Node>)> {
        let statements = self.tree.statements.split_off(first);
        let first_node = statements.first().map_or(self.tree.nodes.len(), |it| it.nodes.start as usize);
        let with_nodes = |statement: Statement| {
            let nodes =
                self.tree.nodes[statement.nodes.start as usize..statement.nodes.end as usize].to_vec();
            (statement, nodes)
        };
        let taken = statements.into_iter().map(with_nodes).collect();
        self.drop_nodes_from(first_node);
        taken
    }

    pub(super) fn finish_loop(&mut self, own: Loop) -> Parsed {
        let exits = self.notations().loops.pop().expect("the loop is open");
        let assigned_at = &self.notations().assigned_at;
        let is_assigned = |name| assigned_at.get(name).is_some_and(|&at| at >= own.body_offset);
        if let Some(&(name, offset)) = own.fixed.iter().find(|it| is_assigned(&it.0)) {
            let message = format!(
                "the loop assigns `{}`, and languages differ on what that does",
                self.tree.name(name)
            );
            return Err(Problem::at(offset, message).hint("write it as a `while` loop"));
        }
        self.place(exits.next);
        for (statement, nodes) in own.step {
            let first = self.tree.nodes.len() as u32;
            self.tree.nodes.extend(nodes);
            self.tree.statements.push(Statement { nodes: first..self.tree.nodes.len() as u32, ..statement });
        }
        match own.repeats_on {
            Some(sense) => self.last_test(own.top, sense)?,
            None => self.leave_for(own.top),
        }
        self.place(exits.end);
        Ok(())
    }

    /// Reads the `while (c)` after `do`, or the `until c` after `repeat`.
    fn last_test(&mut self, top: Point, is_do: bool) -> Parsed {
        let (start, is_until) = (self.offset(), self.is_word(0, "until"));
        if !(is_until || is_do && self.is_word(0, "while")) {
            return Err(self.expected("`while`").hint("a body of several statements goes in `{` and `}`"));
        }
        self.bump();
        let (test, _) = self.condition()?;
        self.branch_to(top, !is_until, test, start);
        if self.ends_inner_statement(0) { Ok(()) } else { Err(self.unfinished()) }
    }

    pub(in crate::text::parse) fn note_assignments(&mut self) {
        if let (Some(own), Some(last)) = (self.notations.as_deref_mut(), self.tree.statements.last()) {
            own.assigned_at.extend(self.tree.targets(last).map(|name| (name, last.span.start)));
        }
    }

    /// Reads `break` or `continue`.
    pub(super) fn loop_exit(&mut self) -> Parsed {
        let Some(&Exits { next, end }) = self.notations().loops.last() else {
            return Err(self.problem(format!("`{}` is not in a loop", self.text(0))));
        };
        let (target, start) = (if self.is_word(0, "break") { end } else { next }, self.bump().start);
        self.jump(target, start);
        Ok(())
    }
}

fn ambiguous_bound(offset: u32) -> Problem {
    Problem::at(offset, "this bound could be worked out once, or each time round")
        .hint("assign it to a register before the loop")
}
