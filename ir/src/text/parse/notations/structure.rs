//! Blocks, `if` and `else`, and the stack of the structured statements that are open.
//!
//! ```text
//! if (c) A else B                if not c goto 1;  A;  goto 2;  1: B;  2:
//! ```
//!
//! The places that these jumps go to are *points*, which have no name.

use super::closers::{Closers, Ended, closer};
use super::loops::Loop;
use crate::Operator;
use crate::text::lexer::{Token, Word};
use crate::text::parse::expression::Mode;
use crate::text::parse::{Parsed, Parser};
use crate::text::problem::Problem;
use crate::text::syntax::{Action, Kind, Point};

pub(super) struct Open {
    pub part: Part,
    pub until: Until,
    /// Where its keyword is, and where the line of that starts.
    offset: u32,
    line_start: usize,
}

pub(super) enum Part {
    Block,
    /// Where control goes if the condition fails, and where the chain of `else if` that this is in ends.
    Then {
        otherwise: Point,
        end: Option<Point>,
    },
    Else {
        end: Point,
    },
    Loop(Box<Loop>),
}

/// What ends a part.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Until {
    OneStatement,
    Token(Token),
    Word(Ended),
    /// The `until` of a `repeat`.
    Condition,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Test {
    Plain,
    /// `[a < b]3`, which is a block of its own and keeps its sense.
    Labelled,
}

impl Parser<'_> {
    pub(in crate::text::parse) fn is_nested(&self) -> bool {
        self.notations.as_ref().is_some_and(|it| !it.open.is_empty())
    }

    /// Whether a statement ends `distance` ahead, which it also does where what holds it goes on.
    pub(in crate::text::parse) fn ends_inner_statement(&self, distance: usize) -> bool {
        self.ends_statement(distance)
            || self.is_nested()
                && (matches!(self.nth(distance), Token::CloseParen | Token::Word(Word::Else))
                    || closer(self.text(distance), "").is_some()
                    || self.is_any(distance, &["until", "elif", "elsif", "elseif", "while"]))
    }

    pub(super) fn is_any(&self, distance: usize, words: &[&str]) -> bool {
        words.iter().any(|word| self.is_word(distance, word))
    }

    pub(super) fn new_point(&mut self) -> Point {
        let point = Point(self.tree.points.len() as u32);
        self.tree.points.push(point);
        point
    }

    pub(super) fn place(&mut self, point: Point) {
        self.add_mark(Action::Point(point), self.last_character());
    }

    pub(super) fn jump(&mut self, point: Point, offset: u32) {
        self.push(Kind::Point(point), offset, 0);
        self.add(Action::Goto, offset, self.tree.nodes.len() - 1);
    }

    /// Ends a part with a jump. What would only reach that jump goes straight to its target.
    pub(super) fn leave_for(&mut self, target: Point) {
        while let Some(Action::Point(point)) = self.last_action().filter(|&it| it != Action::Point(target)) {
            self.tree.points[point.0 as usize] = target;
            self.tree.statements.pop();
        }
        if !self.last_action().is_some_and(Action::never_goes_on) {
            self.jump(target, self.last_character());
        }
    }

    /// The offset of the last character that was taken.
    fn last_character(&self) -> u32 {
        self.source.floor_char_boundary((self.last_end as usize).saturating_sub(1)) as u32
    }

    fn last_action(&self) -> Option<Action> {
        self.tree.statements.last().map(|last| last.kind)
    }

    pub(super) fn begin(&mut self, part: Part, until: Until, (offset, line_start): (u32, usize)) {
        self.notations().open.push(Open { part, until, offset, line_start });
    }

    pub(super) fn here(&self) -> (u32, usize) {
        (self.offset(), self.line_start)
    }

    fn closers(&mut self) -> Closers {
        let source = self.source;
        *self.notations().closers.get_or_insert_with(|| Closers::of(source))
    }

    /// Reads the `then` or the `do` before a body, and says how the body ends.
    pub(super) fn body_start(&mut self, word: &str, is_parenthesised: bool) -> Parsed<Until> {
        let problem = (!is_parenthesised).then(|| self.expected(&format!("`{word}` or `{{`")));
        let is_pythons = self.peek() == Token::Colon;
        self.skip_newlines();
        // After `while (c)`, a `do {` starts a loop of its own.
        let is_inner_loop =
            is_parenthesised && word == "do" && self.nth(1) == Token::OpenBrace && self.cursor == 0;
        if is_inner_loop || !self.eat_word(word) {
            return match problem.filter(|_| self.peek() != Token::OpenBrace) {
                Some(problem) if is_pythons => {
                    Err(problem.hint("indentation makes no block: use `{` and `}`"))
                }
                Some(problem) => Err(problem),
                None => Ok(Until::OneStatement),
            };
        }
        self.skip_newlines();
        let closers = self.closers();
        Ok(match word {
            _ if self.peek() == Token::OpenBrace => Until::OneStatement,
            "then" if closers.ends_ifs => Until::Word(Ended::If),
            "do" if closers.ends_loops => Until::Word(Ended::Loop),
            _ => Until::OneStatement,
        })
    }

    /// Reads a condition. Says what kind of test it is, and whether it is in parentheses.
    pub(super) fn condition(&mut self) -> Parsed<(Test, bool)> {
        if self.peek() == Token::OpenBracket {
            return self.labelled_test().map(|()| (Test::Labelled, false));
        }
        let (is_open, start) = (self.peek() == Token::OpenParen, self.cursor);
        let is_any = |token| matches!(token, Token::Star | Token::Question);
        if is_open && is_any(self.nth(1)) && self.nth(2) == Token::CloseParen {
            self.bump();
            self.choice();
            return self.expect(Token::CloseParen, "`)`").map(|()| (Test::Plain, true));
        }
        if self.peek() == Token::Star && (self.goto_length(1) > 0 || self.is_any(1, &["then", "do", "{"])) {
            self.choice();
            return Ok((Test::Plain, false));
        }
        let closing = is_open.then(|| self.closing_parenthesis()).flatten();
        // In `if (c) *p = 1`, the star starts the body.
        let may_start_body = |&at: &usize| {
            let is_head = |at| self.goto_length(at) > 0 || self.is_any(at, &["then", "do", "{"]);
            matches!(self.nth(at + 1), Token::Star | Token::OpenBracket)
                && !(at..).take_while(|&at| !self.ends_statement(at)).any(is_head)
        };
        let mode =
            if closing.filter(may_start_body).is_some() { Mode::Parenthesised } else { Mode::Condition };
        self.expression_in(mode)?;
        Ok((Test::Plain, closing.is_some_and(|at| self.cursor == start + at + 1)))
    }

    fn closing_parenthesis(&self) -> Option<usize> {
        let mut depth = 0;
        (0..).take_while(|&at| !self.ends_statement(at)).find(|&at| {
            depth +=
                i32::from(self.nth(at) == Token::OpenParen) - i32::from(self.nth(at) == Token::CloseParen);
            depth == 0
        })
    }

    /// Makes a branch of the condition that was read last. It goes to `target` if that has the value `sense`.
    pub(super) fn branch_to(&mut self, target: Point, sense: bool, test: Test, start: u32) {
        let condition = self.tree.subtree(self.tree.nodes.len() - 1);
        let next = (test == Test::Labelled && !sense).then(|| self.new_point());
        if !sense && next.is_none() {
            self.push(Kind::operator(Operator::Not), start, 1);
        }
        if test == Test::Plain || self.needs_short_circuit(condition.clone()) {
            self.mark_short_circuits();
        }
        next.into_iter().chain([target]).for_each(|point| self.push(Kind::Point(point), start, 0));
        self.add(Action::If, start, condition.start);
        next.into_iter().for_each(|next| self.place(next));
    }

    pub(super) fn if_statement(&mut self) -> Parsed {
        self.conditional(None, None)
    }

    /// Reads an `if` up to its body. An `else if` has the `end` of its chain, and may have to end as that does.
    fn conditional(&mut self, end: Option<Point>, until: Option<Until>) -> Parsed {
        let (place, first_node) = (self.here(), self.tree.nodes.len());
        self.bump();
        let (test, is_parenthesised) = self.condition()?;
        let has_then = self.peek() == Token::Word(Word::Then);
        let is_jump = end.is_none()
            && self.goto_length(usize::from(has_then)) > 0
            && !(has_then && self.closers().ends_ifs && self.is_closed_on_line());
        if is_jump && test == Test::Plain {
            return self.plain_branch(place, first_node);
        }
        let is_lone_name = self.is_name(0) && self.ends_statement(1) && !self.at_simple_word();
        let has_body = has_then || is_parenthesised || test == Test::Labelled || self.ends_statement(0);
        if !has_then && is_lone_name || !has_body && !self.is_any(0, &["{", ":"]) {
            return Err(self.missing_goto());
        }
        let otherwise = self.new_point();
        self.branch_to(otherwise, false, test, place.0);
        let own = self.body_start("then", is_parenthesised)?;
        self.tree.notations.push(place.0);
        self.begin(Part::Then { otherwise, end }, until.unwrap_or(own), place);
        self.empty_body()
    }

    fn is_closed_on_line(&self) -> bool {
        let rest = 3..self.line.len() - self.cursor;
        rest.into_iter().any(|at| closer(self.text(at), "").is_some() && self.goto_length(at - 1) == 0)
    }

    /// Reads the rest of `if c goto L`. What an `else` after it holds is simply the next statement.
    fn plain_branch(&mut self, place: (u32, usize), first_node: usize) -> Parsed {
        self.mark_short_circuits();
        self.eat(Token::Word(Word::Then));
        self.eat_goto();
        self.jump_target()?;
        let length = self.goto_length(1);
        if self.ends_statement(2) && !self.is_word(1, "{")
            || length > 0
            || self.nth(1) == Token::OpenParen && self.nth(2) == Token::Number
        {
            self.else_target()?;
        }
        self.add(Action::If, place.0, first_node);
        if !self.ends_inner_statement(0) && !self.is_word(0, "else") {
            return Err(self.unfinished());
        }
        if !self.eat_else() {
            return self.complete();
        }
        self.tree.notations.push(place.0);
        self.begin(Part::Block, Until::OneStatement, place);
        Ok(())
    }

    fn eat_else(&mut self) -> bool {
        self.skip_separators() == Token::Word(Word::Else)
            && !(self.is_name(0) && (self.nth(1) == Token::Colon || self.assignment_length(1) > 0))
            && self.eat(self.peek())
    }

    /// Reads the start of a block or a loop, if one is here.
    pub(super) fn opening(&mut self) -> Parsed<bool> {
        let (count, until) = match self.peek() {
            Token::OpenBrace => (1, Until::Token(Token::CloseBrace)),
            Token::OpenParen => (self.opening_parentheses(), Until::Token(Token::CloseParen)),
            Token::Name if self.is_word(0, "begin") && !self.is_joined(0, Token::OpenBracket) => {
                (1, Until::Word(Ended::Any))
            }
            _ => return self.loop_statement(),
        };
        for _ in 0..count {
            self.begin(Part::Block, until, self.here());
            self.bump();
        }
        Ok(count > 0)
    }

    /// How many parentheses here hold statements, rather than a value, a line number or a row of a table.
    fn opening_parentheses(&self) -> usize {
        let count = (0..).take_while(|&at| self.nth(at) == Token::OpenParen).count();
        let decides = |&at: &usize| {
            matches!(self.nth(at), Token::CloseParen | Token::Comma)
                || self.ends_statement(at)
                || self.assignment_length(at) > 0
        };
        let holds_statements = self
            .is_any(count, &["[", "skip", "if", "while", "for", "repeat", "read", "write", "print"])
            && self.nth(count + 1) != Token::Comma
            || (count..)
                .find(decides)
                .is_some_and(|at| !matches!(self.nth(at), Token::CloseParen | Token::Comma));
        if holds_statements && (self.is_nested() || !self.at_row()) { count } else { 0 }
    }

    /// Reads what ends a part, if that is here.
    pub(super) fn closing(&mut self) -> Parsed<bool> {
        let is_else = self.is_any(0, &["else", "elif", "elsif", "elseif"]);
        let (found, length) = match (self.peek(), closer(self.text(0), self.text(1))) {
            (token @ (Token::CloseBrace | Token::CloseParen), _) => (Until::Token(token), 1),
            _ if is_else => (Until::Word(Ended::If), 0),
            (Token::Name, _) if self.is_word(0, "until") => (Until::Condition, 0),
            (Token::Name, Some((ended, length))) if self.nth(1) != Token::OpenBracket => {
                (Until::Word(ended), length)
            }
            _ => return Ok(false),
        };
        let is_empty = |open: &Open| open.until == Until::OneStatement;
        if self.notations().open.last().is_some_and(is_empty) {
            return Err(self.expected("a statement"));
        }
        let Some(open) = self.notations().open.pop() else { return Ok(false) };
        let fits =
            open.until == found || matches!((open.until, found), (Until::Word(_), Until::Word(Ended::Any)));
        if !fits || is_else && !matches!(open.part, Part::Then { .. }) {
            let problem = self.expected(open.until.words());
            self.notations().open.push(open);
            return Err(problem);
        }
        self.skip(length);
        if let (true, Part::Then { otherwise, end }) = (is_else, &open.part) {
            return self.else_part(*otherwise, *end, open.until).map(|()| true);
        }
        if !self.is_nested() && found == Until::Word(Ended::Any) {
            self.eat(Token::Dot);
        }
        self.finish_part(open)?;
        self.complete_after(true).map(|()| true)
    }

    /// Reads `else`, `else if` or `elif`, up to the body.
    fn else_part(&mut self, otherwise: Point, end: Option<Point>, until: Until) -> Parsed {
        let (end, place) = (end.unwrap_or_else(|| self.new_point()), self.here());
        self.leave_for(end);
        self.place(otherwise);
        let is_chained = self.peek() != Token::Word(Word::Else) || {
            self.bump();
            self.is_word(0, "if") && until != Until::OneStatement && !self.closers().has_fi
        };
        if is_chained {
            return self.conditional(Some(end), Some(until));
        }
        self.begin(Part::Else { end }, until, place);
        self.empty_body()
    }

    fn finish_part(&mut self, open: Open) -> Parsed {
        match open.part {
            Part::Block => {}
            Part::Then { otherwise, end } => [otherwise].into_iter().chain(end).for_each(|it| self.place(it)),
            Part::Else { end } => self.place(end),
            Part::Loop(body) => self.finish_loop(*body)?,
        }
        let own = self.notations();
        while let Some((name, _)) = own.declared.pop_if(|it| it.1 > own.open.len()) {
            own.in_scope.remove(&name);
        }
        Ok(())
    }

    /// After a whole statement, ends each part whose body that was.
    pub(in crate::text::parse) fn complete(&mut self) -> Parsed {
        self.complete_after(false)
    }

    fn complete_after(&mut self, is_block: bool) -> Parsed {
        while let Some(open) = self.notations().open.pop_if(|open| open.until == Until::OneStatement) {
            self.skip_separators();
            if let Part::Then { otherwise, end } = open.part
                && self.is_any(0, &["else", "elif", "elsif", "elseif"])
                && !(self.is_name(0) && (self.nth(1) == Token::Colon || self.assignment_length(1) > 0))
            {
                return self.else_part(otherwise, end, Until::OneStatement);
            }
            if !is_block {
                self.check_indentation(&open)?;
            }
            self.finish_part(open)?;
        }
        Ok(())
    }

    /// Refuses a statement that is indented as if it were in a body that has ended.
    fn check_indentation(&self, open: &Open) -> Parsed {
        let indent = |start: usize| {
            self.source[start..].chars().take_while(|&c| c.is_whitespace() && c != '\n').count()
        };
        let starts_line = self.cursor == 0 && !self.ends_inner_statement(0) && !self.is_word(0, "else");
        if !starts_line || self.line_start == open.line_start {
            return Ok(());
        }
        let column = || {
            self.source[open.line_start..open.offset as usize].chars().take(indent(self.line_start)).count()
        };
        if indent(self.line_start) <= indent(open.line_start).max(column()) {
            return Ok(());
        }
        Err(self
            .problem("this is indented as part of the body above, but that body is one statement")
            .hint("put the whole body in `{` and `}`, or move this line to the left"))
    }

    /// Reports a structured statement that is still open where its code ends.
    pub(in crate::text::parse) fn check_all_closed(&mut self) {
        let Some(own) = self.notations.as_deref_mut() else { return };
        (own.declared, own.in_scope) = Default::default();
        if let Some(Open { until, offset, .. }) = own.open.pop().filter(|_| !own.is_lost) {
            let problem = match until {
                Until::OneStatement => Problem::at(offset, "this has no body"),
                _ => {
                    Problem::at(offset, "this is never closed").hint(format!("end it with {}", until.words()))
                }
            };
            self.problems.add(problem);
            self.lose_structure();
        }
    }

    pub(in crate::text::parse) fn lose_structure(&mut self) {
        self.notations().is_lost = true;
        self.tree.lacks_declarations = true;
    }

    /// Takes the `;` of `while (c);` for its body.
    pub(super) fn empty_body(&mut self) -> Parsed {
        let is_awaited = self.notations().open.last().is_some_and(|open| open.until == Until::OneStatement);
        if is_awaited && self.eat(Token::Semicolon) { self.complete_after(true) } else { Ok(()) }
    }
}

impl Until {
    fn words(self) -> &'static str {
        match self {
            Until::OneStatement => "a statement",
            Until::Token(Token::CloseBrace) => "`}`",
            Until::Token(_) => "`)`",
            Until::Word(Ended::If) => "`fi` or `end`",
            Until::Word(Ended::Loop) => "`od` or `end`",
            Until::Word(Ended::Any) => "`end`",
            Until::Condition => "`until`",
        }
    }
}

/// Makes each point lead straight to the last that it leads to.
pub(in crate::text::parse) fn shorten_chains(points: &mut [Point]) {
    for index in 0..points.len() {
        let next = |&at: &usize| Some(points[at].0 as usize).filter(|&next| next != at);
        let chain: Vec<usize> = std::iter::successors(Some(index), next).collect();
        let end = points[chain[chain.len() - 1]];
        chain.into_iter().for_each(|at| points[at] = end);
    }
}
