//! Labels that number statements: the While language's `[x := a]1`, and `s(1):`.

use std::ops::Range;

use crate::Hazard;
use crate::text::lexer::Token;
use crate::text::parse::expression::Mode;
use crate::text::parse::{Parsed, Parser};
use crate::text::syntax::{Action, Kind, Name};

const SUPERSCRIPTS: [&str; 10] = ["⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"];

impl Parser<'_> {
    /// Reads `[x := a]1` or `[skip]2`, if one is here.
    pub(super) fn labelled_statement(&mut self) -> Parsed<bool> {
        if self.peek() != Token::OpenBracket
            || self.nth(1) == Token::Number
            || self.nth(1) == Token::CloseBracket
        {
            return Ok(false);
        }
        let label = self.start_label();
        self.clause()?;
        self.end_label(label).map(|()| true)
    }

    /// Reads `[a < b]3`.
    pub(super) fn labelled_test(&mut self) -> Parsed {
        let label = self.start_label();
        self.expression_in(Mode::Condition)?;
        self.end_label(label)
    }

    /// Makes room for a label, which is written after what it labels.
    fn start_label(&mut self) -> usize {
        let start = self.bump().start;
        (0..3).for_each(|_| self.add_mark(Action::Declare, start));
        self.tree.statements.len() - 3
    }

    /// A label is a block, so that tables have a row for it. It numbers its statement and its definition too.
    fn end_label(&mut self, room: usize) -> Parsed {
        self.expect(Token::CloseBracket, "`]`")?;
        let number = self.label_number()?;
        let [label, definition] = [format!("{number}"), format!("d{number}")].map(|text| self.intern(&text));
        let marks = [Action::Label(label), Action::Line(number), Action::Definition(definition)];
        self.tree.statements[room..]
            .iter_mut()
            .zip(marks)
            .for_each(|(statement, mark)| statement.kind = mark);
        Ok(())
    }

    /// Reads `1`, `^1`, `^{1}`, `_1` or `¹`.
    fn label_number(&mut self) -> Parsed<u32> {
        let digit = |parser: &Self| SUPERSCRIPTS.iter().position(|&it| it == parser.text(0));
        let mut digits = String::new();
        while let Some(digit) = digit(self) {
            digits.push_str(&digit.to_string());
            self.bump();
        }
        let lowered = self.text(0).strip_prefix(['_', 'l', 'ℓ']).and_then(|rest| rest.parse().ok());
        if let Some(number) = digits.parse().ok().or_else(|| lowered.filter(|_| self.eat(Token::Name))) {
            return Ok(number);
        }
        let is_braced = self.eat(Token::Caret) && self.eat(Token::OpenBrace);
        let number = self.unsigned("a label, as in `[x := 1]2`")?;
        if is_braced { self.expect(Token::CloseBrace, "`}`").map(|()| number) } else { Ok(number) }
    }

    /// Whether it could be seen that all of a condition is worked out.
    pub(super) fn needs_short_circuit(&self, nodes: Range<usize>) -> bool {
        let is_safe = |node: usize| match self.tree.nodes[node].kind {
            Kind::Operator { operator, .. } => operator.info().hazard == Hazard::Total,
            kind => matches!(kind, Kind::Reg(_) | Kind::Small(_) | Kind::Literal(_)),
        };
        // `and` on integers works on their bits, unless it steers a branch.
        let joins_numbers = |node: usize| {
            let is_logical = |kind| matches!(kind, Kind::Operator { operator, .. } if matches!(operator, crate::Operator::And | crate::Operator::Or | crate::Operator::Not));
            let is_truth = |&child: &usize| match self.tree.nodes[child].kind {
                kind @ Kind::Operator { operator, .. } => operator.is_comparison() || is_logical(kind),
                _ => false,
            };
            is_logical(self.tree.nodes[node].kind) && !self.tree.children(node).iter().all(is_truth)
        };
        nodes.into_iter().any(|node| !is_safe(node) || joins_numbers(node))
    }

    /// Reads `s(1)`, if it is here, and gives its name and number.
    pub(in crate::text::parse) fn statement_name(&mut self) -> Parsed<Option<(Name, u32)>> {
        let shape = [self.nth(1), self.nth(2), self.nth(3)];
        if !self.is_word(0, "s") || shape != [Token::OpenParen, Token::Number, Token::CloseParen] {
            return Ok(None);
        }
        self.note_notation();
        let letter = self.text(0);
        self.skip(2);
        let number = self.unsigned("the number of a statement")?;
        self.bump();
        Ok(Some((self.intern(&format!("{letter}({number})")), number)))
    }

    /// Reads `s(1):`, if it is here. It numbers its statement and names its definition.
    pub(super) fn statement_label(&mut self) -> Parsed<bool> {
        let start = self.offset();
        if self.nth(4) == Token::Colon
            && let Some((name, number)) = self.statement_name()?
        {
            self.bump();
            self.add_mark(Action::Line(number), start);
            self.add_mark(Action::Definition(name), start);
            return Ok(true);
        }
        Ok(false)
    }
}
