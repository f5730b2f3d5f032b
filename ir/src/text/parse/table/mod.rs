//! Quadruple tables: `(+, a, b, t1)`, or the same four columns with any separators.
//!
//! Pasting loses the position of a blank cell, so a row is read as an operation and its filled cells.
//! Where a `header` names the columns, `arrange` first puts each line's `cells` in that order. `sheet` finds the
//! header, and the title above it.

mod arrange;
mod cells;
mod header;
mod sheet;

use smallvec::SmallVec;

use super::expression::infix;
use super::{Parsed, Parser};
use crate::Operator;
use crate::text::lexer::{Token, Word};
use crate::text::problem::Problem;
use crate::text::syntax::{Action, Callee, Kind};
use crate::text::words::{Operation, operation_named};
pub(super) use arrange::Fit;
pub(super) use header::Header;

/// Where a slice of `text` starts in it.
fn offset_in(text: &str, slice: &str) -> usize {
    slice.as_ptr().addr() - text.as_ptr().addr()
}

#[derive(Clone, Copy, PartialEq)]
enum RowOp {
    Copy,
    Compute(Operator),
    Load,
    Store,
    Goto,
    /// Jumps if its operand is this.
    Test(bool),
    Compare(Operator),
    Label,
    Call,
    /// `param`, `print` or `return`.
    Values(Action),
}

/// Positions are distances from the cursor.
struct Row {
    op: RowOp,
    cells: SmallVec<[usize; 4]>,
    end: usize,
}

impl Parser<'_> {
    fn statement_length(&self) -> usize {
        (0..).find(|&distance| self.ends_statement(distance)).unwrap_or_default()
    }

    /// Skips a line that is drawn between rows, a row of blank cells, or a Markdown fence.
    pub(super) fn skip_table_furniture(&mut self) -> bool {
        use Token::*;
        if self.peek() == QuotedName && self.source[self.offset() as usize..].starts_with("```") {
            self.cursor = self.line.len() - 1;
            return true;
        }
        let is_drawn =
            |&at: &usize| matches!(self.nth(at), Minus | Plus | Pipe | Colon | Eq | Equals | Comma);
        let length = (0..).take_while(is_drawn).count();
        let is_furniture = length >= 3 && self.ends_statement(length);
        if is_furniture {
            self.in_table = true;
            self.skip(length);
        }
        is_furniture
    }

    pub(super) fn is_blank_cell(&self, at: usize) -> bool {
        let is_sign = self.ahead(at).end == self.ahead(at + 1).start
            && matches!(self.nth(at + 1), Token::Number | Token::Name | Token::Word(_) | Token::OpenParen);
        self.nth(at) == Token::Minus && !is_sign || self.text(at) == "_"
    }

    /// The operation that starts at `at`, and how many tokens spell it.
    fn row_op(&self, at: usize) -> Option<(RowOp, usize)> {
        use Token::{Becomes, CloseBracket, Equals, OpenBracket};
        let comparison = |token| {
            let operator = if token == Equals { Operator::Eq } else { infix(token)?.0 };
            operator.is_comparison().then_some(operator)
        };
        let is_jump = ["j", "if"].iter().any(|word| self.is_word(at, word));
        let op = match (self.nth(at), self.nth(at + 1), self.nth(at + 2)) {
            (Equals, OpenBracket, CloseBracket) => return Some((RowOp::Load, 3)),
            (OpenBracket, CloseBracket, Equals) => return Some((RowOp::Store, 3)),
            (OpenBracket, CloseBracket, _) => return Some((RowOp::Load, 2)),
            (_, next, _) if is_jump && comparison(next).is_some() => {
                return Some((RowOp::Compare(comparison(next)?), 2));
            }
            (Equals | Becomes, ..) => RowOp::Copy,
            (Token::Bang | Token::Word(Word::Not), ..) => RowOp::Compute(Operator::Not),
            (Token::Tilde, ..) => RowOp::Compute(Operator::BitNot),
            (Token::Word(Word::Minus), ..) => RowOp::Compute(Operator::Sub),
            (Token::Word(Word::Goto), ..) => RowOp::Goto,
            (Token::Word(Word::If), ..) => RowOp::Test(true),
            (Token::Word(Word::IfFalse), ..) => RowOp::Test(false),
            (Token::Word(Word::Call), ..) => RowOp::Call,
            (Token::Word(Word::Param), ..) => RowOp::Values(Action::Param),
            (Token::Word(Word::Print), ..) => RowOp::Values(Action::Print),
            (Token::Word(Word::Return), ..) => RowOp::Values(Action::Return),
            (Token::Name | Token::Word(Word::Type), ..) => named_row_op(&self.text(at).to_ascii_lowercase())?,
            (token, ..) => RowOp::Compute(infix(token)?.0),
        };
        Some((op, 1))
    }

    /// How many tokens spell the plain cell that starts at `at`: 0 for a separator or a blank.
    fn cell_length(&self, at: usize) -> Option<usize> {
        Some(match (self.nth(at), self.nth(at + 1), self.nth(at + 2)) {
            (Token::Comma | Token::Pipe, ..) => 0,
            _ if self.is_blank_cell(at) => 0,
            (Token::OpenParen, Token::Number, Token::CloseParen) => 3,
            (Token::Minus | Token::Plus, Token::Number, _)
            | (Token::Minus, Token::Word(Word::Inf), _)
            | (Token::At, Token::Name, _) => 2,
            (
                Token::Number
                | Token::Char
                | Token::Word(Word::True | Word::False | Word::Null | Word::Inf | Word::Nan),
                ..,
            ) => 1,
            _ if self.is_name(at) => 1,
            _ => return None,
        })
    }

    /// Splits the statement at the cursor into a row, if it is nothing but an operation and plain cells.
    fn split_row(&self) -> Option<Row> {
        let end = self.statement_length();
        let last = end.checked_sub(1 + usize::from(self.nth(end.max(1) - 1) == Token::Comma))?;
        let is_wrapped = matches!(
            (self.peek(), self.nth(last)),
            (Token::OpenParen, Token::CloseParen) | (Token::Pipe, Token::Pipe)
        );
        // After a row number, the bar that closed its cell is still here.
        let is_after_bar = self.peek() == Token::Pipe && self.nth(2) == Token::Pipe;
        let (start, stop) = if is_wrapped { (1, last) } else { (usize::from(is_after_bar), end) };
        let (op, length) = self.row_op(start)?;
        let (mut at, mut cells) = (start + length, SmallVec::new());
        while at < stop {
            let length = self.cell_length(at)?;
            if length > 0 {
                cells.push(at);
            }
            at += length.max(1);
        }
        Some(Row { op, cells, end })
    }

    /// Whether the statement at the cursor is a row rather than any other form.
    pub(super) fn at_row(&self) -> bool {
        let is_word = matches!(self.peek(), Token::Word(_) | Token::Name);
        let is_keyword = matches!(
            self.peek(),
            Token::Word(
                Word::If | Word::IfFalse | Word::Goto | Word::Call | Word::Param | Word::Print | Word::Return
            )
        );
        if is_keyword && !self.in_table || is_word && self.nth(1) == Token::OpenParen {
            return false;
        }
        let Some(row) = self.split_row() else { return false };
        // `j = a - b` assigns, even in a table.
        let is_assignment = self.assignment_length(1) > 0 && !self.is_joined(0, Token::Equals);
        let is_tight_assignment = self.assignment_length(1) > 0
            && self.ahead(1).end == self.ahead(2).start
            && self.nth(2) != Token::Comma;
        let has_label = row.cells.last().is_some_and(|&last| self.nth(last) != Token::Number);
        let is_plain_call = row.op == RowOp::Call && row.cells.len() == 2 && has_label;
        !is_word || row.is_complete() && !is_assignment && !is_tight_assignment && !is_plain_call
    }

    pub(super) fn row(&mut self) -> Parsed<Action> {
        let row = self.split_row().expect("the caller has seen a row");
        let (start, offset) = (self.cursor, self.offset());
        self.in_table = true;
        if row.cells.len() > 1 && !self.is_in_order() {
            return Err(self.problem("this row's cells do not line up with the header's columns"));
        }
        if row.op == RowOp::Store {
            let problem =
                self.problem("tables differ on which columns of `[]=` hold the array and the value");
            return Err(problem.hint("write this row as `a[i] = x`"));
        }
        if !row.is_complete() {
            let problem = self.problem("this row does not have the cells that its operation needs");
            return Err(problem.hint("a quadruple is op, arg1, arg2, result, as in `(+, a, b, t1)`"));
        }
        let cells: SmallVec<[usize; 4]> = row.cells.iter().map(|at| start + at).collect();
        let action = self.row_action(row.op, &cells, offset)?;
        self.cursor = start + row.end - 1;
        self.bump();
        Ok(action)
    }

    fn row_action(&mut self, op: RowOp, cells: &[usize], offset: u32) -> Parsed<Action> {
        let has_result = !matches!(op, RowOp::Values(_)) && (op != RowOp::Call || cells.len() == 3);
        let (operands, result) = cells.split_at(cells.len() - usize::from(has_result));
        if op == RowOp::Call {
            self.cursor = operands[0];
            let callee = Callee::Direct(self.symbol("the name of a function")?);
            self.cursor = operands[1];
            let count = self.unsigned("the number of `param` rows")?;
            self.stacked_call(callee, Some(count), offset);
        } else {
            operands.iter().try_for_each(|&cell| self.row_operand(cell))?;
        }
        let Some(&result) = result.first() else {
            return Ok(if let RowOp::Values(action) = op { action } else { Action::Assign });
        };
        self.cursor = result;
        let is_line = matches!(self.peek(), Token::Number | Token::OpenParen);
        match op {
            RowOp::Compute(Operator::Sub) if operands.len() == 1 => {
                self.push(Kind::operator(Operator::Neg), offset, 1)
            }
            RowOp::Compute(operator) | RowOp::Compare(operator) => {
                self.push(Kind::operator(operator), offset, operands.len())
            }
            RowOp::Test(false) => self.push(Kind::Unless, offset, 1),
            RowOp::Load => self.push(Kind::Index, offset, 2),
            _ => {}
        }
        match op {
            RowOp::Label => self.name("a label").map(Action::Label),
            RowOp::Goto => self.jump_target().map(|()| Action::Goto),
            RowOp::Test(_) | RowOp::Compare(_) => self.jump_target().map(|()| Action::If),
            RowOp::Compute(test) if test.is_comparison() && is_line => {
                self.jump_target().map(|()| Action::If)
            }
            _ if self.peek() == Token::At && self.absorbed == 0 => {
                self.symbol("a global").map(Action::SetGlobal)
            }
            _ => {
                let offset = self.offset();
                let name = self.name("a register for the result")?;
                self.push(Kind::Target(name, None), offset, 0);
                Ok(Action::Assign)
            }
        }
    }

    fn row_operand(&mut self, cell: usize) -> Parsed {
        self.cursor = cell;
        if self.peek() == Token::OpenParen {
            let problem = Problem::at(self.offset(), "this refers to another row, as a triple does");
            return Err(problem.hint("give each row a result, such as `t1`, and use that name"));
        }
        self.atom()
    }
}

impl Row {
    fn is_complete(&self) -> bool {
        let count = self.cells.len();
        match self.op {
            RowOp::Compute(Operator::Sub) | RowOp::Call => count == 2 || count == 3,
            RowOp::Compute(operator) => count == operator.info().arity + 1,
            RowOp::Load | RowOp::Store | RowOp::Compare(_) => count == 3,
            RowOp::Copy | RowOp::Test(_) => count == 2,
            RowOp::Values(Action::Return) => count <= 1,
            RowOp::Goto | RowOp::Label | RowOp::Values(_) => count == 1,
        }
    }
}

fn named_row_op(word: &str) -> Option<RowOp> {
    Some(match word {
        "add" | "plus" => RowOp::Compute(Operator::Add),
        "sub" => RowOp::Compute(Operator::Sub),
        "mul" | "mult" => RowOp::Compute(Operator::Mul),
        "div" => RowOp::Compute(Operator::Div),
        "neg" => RowOp::Compute(Operator::Neg),
        "copy" | "assign" => RowOp::Copy,
        "j" | "jmp" | "jump" => RowOp::Goto,
        "jnz" => RowOp::Test(true),
        "jz" => RowOp::Test(false),
        "label" => RowOp::Label,
        _ => match operation_named(word)? {
            Operation::Operator(operator) => RowOp::Compute(operator),
            _ => return None,
        },
    })
}
