//! Puts the cells of a line in the usual order, as the tokens of `(op, arg1, arg2, result)`.
//!
//! The tokens keep their places in the source. A line that does not fit the header is left as it is, since
//! ordinary statements may stand between rows.

use smallvec::SmallVec;

use super::cells::{formula_error, is_blank, words};
use super::header::{Header, Role};
use super::{Row, RowOp, offset_in};
use crate::Operator;
use crate::text::lexer::{Lexeme, Lexer, Token};
use crate::text::parse::Parser;
use crate::text::problem::Problem;

/// The columns that a row with no separators may have left out, from the fewest.
const OMISSIONS: [&[Role]; 6] = [
    &[],
    &[Role::Arg2],
    &[Role::Result],
    &[Role::Arg1, Role::Arg2],
    &[Role::Arg2, Role::Result],
    &[Role::Arg1, Role::Arg2, Role::Result],
];

/// How the current line fits the table that it is in.
#[derive(Default)]
pub(in crate::text::parse) enum Fit {
    #[default]
    NoRow,
    Arranged,
    /// It looks like a row. This is what is wrong, unless it can be read in another way.
    Misfit {
        problem: Problem,
        /// Whether that may be as a row of its filled cells, wherever they stand.
        may_be_row: bool,
    },
}

/// The cells of one row.
#[derive(Default)]
struct Cells<'s> {
    number: Option<&'s str>,
    /// In the order of [`Role::QUADRUPLE`].
    quadruple: [Option<&'s str>; 4],
}

enum Flaw {
    /// The line may still be an ordinary statement, or a row that leaves its blank cells out.
    Doubtful(Problem),
    Certain(Problem),
}

fn is_row_number(cell: &str) -> bool {
    let bare = cell.trim_matches(['(', ')', '[', ']', '.', ':']);
    !bare.is_empty() && bare.bytes().all(|byte| byte.is_ascii_digit()) || cell.ends_with(':')
}

impl<'s> Parser<'s> {
    /// Replaces the tokens of the line that has just been read, if it is a row of the current table.
    #[cold]
    pub(in crate::text::parse) fn arrange_row(&mut self) {
        self.fit = Fit::NoRow;
        let Some(line) = self.line_text().filter(|_| self.line.len() > 1) else { return };
        let Some(mut header) = self.header.take() else { return };
        let written = self.line.clone();
        let separated = header.splitter.as_mut().map(|it| it.split(line)).filter(|cells| cells.len() > 1);
        let may_be_row = !separated.as_ref().is_some_and(|cells| would_shift(&header, cells));
        let outcome = match separated.filter(|_| !is_tuple(&written)) {
            Some(cells) => Some(self.arrange_separated(&header, &cells)),
            None if header.is_usual() => None,
            None => self.arrange_words(&header, line).then_some(Ok(())),
        };
        let ending = written[written.len() - 1];
        match outcome {
            Some(Ok(())) => {
                self.fit = Fit::Arranged;
                self.line.push(ending);
            }
            Some(Err(Flaw::Certain(problem))) => {
                self.problems.add(problem);
                (self.line, self.tree.lacks_statements) = (vec![ending], true);
            }
            Some(Err(Flaw::Doubtful(problem))) => {
                (self.line, self.fit) = (written, Fit::Misfit { problem, may_be_row })
            }
            None => self.line = written,
        }
        (self.header, self.cursor) = (Some(header), 0);
    }

    /// Whether the filled cells of the current line, in the order that they have now, are those of a quadruple.
    pub(super) fn is_in_order(&self) -> bool {
        match self.fit {
            Fit::Arranged => true,
            Fit::Misfit { may_be_row: false, .. } => false,
            _ => self.header.as_ref().is_none_or(|header| header.is_usual()),
        }
    }

    fn arrange_separated(&mut self, header: &Header, cells: &[&'s str]) -> Result<(), Flaw> {
        if let Some(&cell) = cells.iter().find(|cell| cell.starts_with('"') && !cell[1..].contains('"')) {
            let problem = self.problem_at(cell, "this cell's quotation is not closed on its line");
            return Err(Flaw::Doubtful(problem.hint("a cell cannot hold a line break")));
        }
        let mut row = Cells::default();
        // The header may lack a column for the numbers.
        let is_shifted = is_row_number(cells[0])
            && header.columns[0] < Role::Arg
            && !self.is_operation(cells.get(header.op_column()))
            && self.is_operation(cells.get(header.op_column() + 1));
        let leading = is_shifted.then_some(Role::Number);
        let roles =
            leading.into_iter().chain(header.columns.iter().copied()).chain(std::iter::repeat(Role::Unnamed));
        let (mut is_leading, mut notes) = (true, Vec::new());
        for (role, &cell) in roles.zip(cells) {
            is_leading &= role >= Role::Arg;
            match role {
                Role::Op | Role::Arg1 | Role::Arg2 | Role::Result => {
                    row.quadruple[role as usize] = Some(cell)
                }
                _ if is_blank(cell) => {}
                Role::Number if row.number.is_none() || !is_row_number(cell) => row.number = Some(cell),
                Role::Unnamed | Role::Unknown
                    if is_leading && !header.columns.contains(&Role::Number) && is_row_number(cell) =>
                {
                    row.number = Some(cell);
                }
                Role::Unnamed if !is_row_number(cell) || !is_leading => {
                    return Err(Flaw::Doubtful(
                        self.problem_at(cell, "this cell is in no column of the header"),
                    ));
                }
                Role::Note | Role::Unknown => notes.push(self.range_of(cell)),
                _ => {}
            }
        }
        self.arrange(header, &row)?;
        self.keep_as_comments(notes);
        Ok(())
    }

    /// Spaces do not show which cells are blank, so this looks for the columns that make a whole row.
    fn arrange_words(&mut self, header: &Header, line: &'s str) -> bool {
        let words: Vec<&str> = words(line).collect();
        let numbered = words.split_first().filter(|(first, _)| is_row_number(first));
        let readings =
            numbered.map(|(&number, rest)| (Some(number), rest)).into_iter().chain([(None, &words[..])]);
        for (number, words) in readings {
            for omitted in OMISSIONS {
                let roles =
                    header.columns.iter().filter(|&role| *role < Role::Arg && !omitted.contains(role));
                let mut row = Cells { number, ..Cells::default() };
                roles.clone().zip(words).for_each(|(&role, &word)| row.quadruple[role as usize] = Some(word));
                if roles.count() == words.len()
                    && row.quadruple[0].is_some()
                    && self.arrange(header, &row).is_ok()
                {
                    return true;
                }
            }
        }
        false
    }

    /// Makes the current line the tokens of a row, without the one that ends it.
    fn arrange(&mut self, header: &Header, row: &Cells<'s>) -> Result<(), Flaw> {
        let [op, values @ ..] = row.quadruple;
        let mut cells = row.quadruple.into_iter().flatten();
        if let Some(code) = cells.find_map(formula_error) {
            return Err(Flaw::Certain(self.formula_problem(code)));
        }
        let mut line = Vec::new();
        if let Some(cell) = row.number {
            let mut tokens = self.tokens(cell).filter(|it| matches!(it.token, Token::Number | Token::Name));
            let (Some(number), None) = (tokens.next(), tokens.next()) else {
                return Err(self.misfit(cell, "is neither a row's number nor a label"));
            };
            line.extend([number, Lexeme { token: Token::Colon, start: number.end, ..number }]);
        }
        let filled = values.map(|cell| cell.filter(|cell| !is_blank(cell)));
        let Some(op) = op.filter(|op| !op.is_empty()) else {
            self.line = line;
            return filled
                .into_iter()
                .flatten()
                .next()
                .map_or(Ok(()), |cell| Err(self.misfit(cell, "is in a row with no operation")));
        };
        let Some(kind) = self.cell_op(op) else { return Err(self.misfit(op, "is not an operation")) };
        let mark = |token, at: u32| Lexeme { token, start: at, end: at };
        line.push(mark(Token::OpenParen, offset_in(self.source, op) as u32));
        line.extend(self.tokens(op));
        let mut places = SmallVec::new();
        for cell in filled.into_iter().flatten() {
            if self.look_at(cell) != self.cell_length(0).unwrap_or(0) {
                return Err(self.misfit(cell, "is not one name or literal"));
            }
            line.push(mark(Token::Comma, line[line.len() - 1].end));
            places.push(line.len());
            line.extend(self.tokens(cell));
        }
        let is_counted =
            kind != RowOp::Call || places.get(1).is_some_and(|&at: &usize| line[at].token == Token::Number);
        let is_complete = is_counted && Row { op: kind, cells: places, end: 0 }.is_complete();
        let assigns = matches!(kind, RowOp::Compute(_) | RowOp::Copy | RowOp::Load);
        // `-,a,b,` would otherwise negate `a` into `b`.
        let is_strict = !header.is_usual() || kind == RowOp::Compute(Operator::Sub) && values[2].is_some();
        if is_complete && assigns && is_strict && filled[2].is_none() {
            return Err(Flaw::Certain(self.problem_at(op, "this row has nothing in its result column")));
        } else if !is_complete || kind == RowOp::Copy && is_strict && filled[0].is_none() {
            return Err(Flaw::Doubtful(
                self.problem_at(op, "this row does not have the cells that its operation needs"),
            ));
        }
        line.push(mark(Token::CloseParen, line[line.len() - 1].end));
        self.line = line;
        Ok(())
    }

    fn tokens(&self, cell: &'s str) -> impl Iterator<Item = Lexeme> + use<'s> {
        let start = offset_in(self.source, cell);
        let mut lexer = Lexer::starting_at(&self.source[..start + cell.len()], start);
        std::iter::repeat_with(move || lexer.next()).take_while(|lexeme| lexeme.token != Token::End)
    }

    /// Makes the current line that of one cell, and gives how many tokens it has.
    fn look_at(&mut self, cell: &'s str) -> usize {
        let end = (offset_in(self.source, cell) + cell.len()) as u32;
        self.line = self.tokens(cell).chain([Lexeme { token: Token::End, start: end, end }]).collect();
        self.cursor = 0;
        self.line.len() - 1
    }

    fn cell_op(&mut self, cell: &'s str) -> Option<RowOp> {
        let (line, cursor) = (std::mem::take(&mut self.line), self.cursor);
        let length = self.look_at(cell);
        let found = self.row_op(0).filter(|found| found.1 == length);
        (self.line, self.cursor) = (line, cursor);
        found.map(|found| found.0)
    }

    pub(super) fn is_operation(&mut self, cell: Option<&&'s str>) -> bool {
        cell.is_some_and(|cell| self.cell_op(cell).is_some())
    }

    fn misfit(&self, cell: &str, what: &str) -> Flaw {
        let shown: String = cell.chars().take(40).collect();
        Flaw::Doubtful(self.problem_at(cell, format!("`{}` {what}", shown.escape_debug())))
    }
}

/// Whether a row has all its cells, and something in one of them that would pass for the next operand.
fn would_shift(header: &Header, cells: &[&str]) -> bool {
    let is_extra = |(role, cell): (&Role, &&str)| match role {
        Role::Note | Role::Unknown => !is_blank(cell) && !is_row_number(cell),
        _ => words(cell).filter(|word| !word.ends_with([':', '.', ')'])).count() > 1,
    };
    cells.len() >= header.columns.len() && header.columns.iter().zip(cells).any(is_extra)
}

/// Whether a line ends as `(+, a, b, t1)` does.
fn is_tuple(line: &[Lexeme]) -> bool {
    line.windows(2).any(|pair| pair[0].token == Token::OpenParen && pair[1].token != Token::Number)
        && line[line.len() - 2].token == Token::CloseParen
        && matches!(line[0].token, Token::OpenParen | Token::Number)
}
