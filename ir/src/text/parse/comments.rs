//! Catches comments that other languages read as operands: `return #0` and `x = a // b`.

use super::{Parsed, Parser};
use crate::text::lexer::Token;
use crate::text::problem::Problem;
use crate::text::syntax::{Action, Kind};
use crate::text::words::{is_immediate, sole_operand};

impl<'s> Parser<'s> {
    /// The comment that follows the last token and ends the line, with its offset.
    #[inline]
    fn closing_comment(&self) -> Option<(u32, &'s str)> {
        let comment = self.tree.comments.last().filter(|comment| comment.start >= self.last_end)?;
        let text = &self.source[comment.start as usize..comment.end as usize];
        (matches!(self.peek(), Token::Newline | Token::End) && self.cursor > 0)
            .then_some((comment.start, text))
    }

    pub(super) fn expected_at_line_end(&self, what: &str) -> Problem {
        let place = if self.peek() == Token::End && self.cursor == 0 { "text" } else { "line" };
        match self.closing_comment() {
            Some((offset, text)) if is_immediate(text) => immediate(offset),
            Some((offset, text)) if text.starts_with("//") => {
                Problem::at(offset, format!("expected {what}, found a comment"))
                    .hint("`//` starts a comment; `/` divides")
            }
            Some((offset, _)) => Problem::at(offset, format!("expected {what}, found a comment")),
            None => Problem::at(self.last_end, format!("expected {what}, found the end of the {place}")),
        }
    }

    /// Checks the comment after a finished statement.
    #[inline]
    pub(super) fn check_comment(&mut self, action: Action, first_node: usize) -> Parsed {
        let Some((offset, text)) = self.closing_comment() else { return Ok(()) };
        let nodes = self.tree.nodes.get(first_node..).unwrap_or_default();
        let takes_values = matches!(action, Action::Return | Action::Print | Action::Param);
        if takes_values && nodes.is_empty() {
            return if is_immediate(text) { Err(immediate(offset)) } else { Ok(()) };
        }
        let ends_in_value = takes_values
            || matches!(
                action,
                Action::Store | Action::StoreThrough | Action::SetField(_) | Action::SetGlobal(_)
            )
            || action == Action::Assign
                && nodes.last().is_some_and(|node| matches!(node.kind, Kind::Target(..)));
        let Some(operand) = text.strip_prefix("//").and_then(sole_operand).filter(|_| ends_in_value) else {
            return Ok(());
        };
        let letters =
            operand.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').trim_start_matches('-');
        match letters.chars().count() {
            // `print x // 10` is how people note the output that they expect.
            0 if action == Action::Print => {}
            0 | 1 => return Err(division(offset, operand)),
            _ if nodes.iter().any(|node| matches!(node.kind, Kind::Reg(_))) => {
                self.divisors.push((offset, operand))
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn check_divisors(&mut self) {
        if self.divisors.is_empty() {
            return;
        }
        let mut is_register = vec![false; self.tree.names.len()];
        for node in &self.tree.nodes {
            if let Kind::Reg(name) | Kind::Target(name, _) = node.kind {
                is_register[name.index()] = true;
            }
        }
        for &(offset, operand) in &self.divisors {
            if self.tree.names.find(operand).is_some_and(|name| is_register[name as usize]) {
                self.problems.add(division(offset, operand));
            }
        }
    }
}

fn immediate(offset: u32) -> Problem {
    Problem::at(offset, "`#` starts a comment, but this looks like an operand")
        .hint("write a number without `#`, or put a space after the `#` of a comment")
}

fn division(offset: u32, operand: &str) -> Problem {
    Problem::at(offset, format!("`// {operand}` is a comment, but it looks like a division"))
        .hint(format!("write `/ {operand}` to divide, or `# {operand}` for a comment"))
}
