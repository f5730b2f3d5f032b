//! Finds where a table starts, and deals with what a spreadsheet saves around it.
//!
//! A line is tried as a header or a title only once it has failed as a statement, so other text pays nothing.

use std::ops::Range;

use super::arrange::Fit;
use super::cells::{SEPARATORS, formula_error, trim};
use super::header::{Header, Headings};
use super::offset_in;
use crate::text::lexer::{Lexer, Token};
use crate::text::parse::Parser;
use crate::text::problem::{Problem, Problems};

/// No header is longer than this, nor all that stands above one.
const MOST_HEADER_BYTES: usize = 2000;

/// What a line that is no statement may be. All but a header are for a table that has none so far.
enum Line {
    Header,
    Row,
    Title,
    /// A row whose first cell is no operation.
    Disordered,
}

impl<'s> Parser<'s> {
    /// The current line up to its comment. There is none if code follows a comment.
    pub(super) fn line_text(&self) -> Option<&'s str> {
        let comments = self.tree.comments.iter().rev().take_while(|it| it.start as usize >= self.line_start);
        let end = comments.last().map_or(self.line[self.line.len() - 1].start, |first| first.start);
        let is_whole = self.line.iter().rev().nth(1).is_none_or(|last| last.end <= end);
        self.source.get(self.line_start..end as usize).filter(|_| is_whole)
    }

    pub(super) fn problem_at(&self, cell: &str, message: impl Into<String>) -> Problem {
        Problem::at(offset_in(self.source, cell) as u32, message)
    }

    pub(super) fn formula_problem(&self, code: &str) -> Problem {
        self.problem_at(
            code,
            format!("a spreadsheet took this cell for a formula, and saved `{code}` in its place"),
        )
        .hint("type the cell again with an apostrophe first, as in `'=`, or format the column as text")
    }

    /// Looks at a `#` comment, which may be a damaged cell, or a header whose first column is `#`.
    #[cold]
    pub(in crate::text::parse) fn check_for_cells(&mut self, comment: &'s str) {
        let before = &self.source[..offset_in(self.source, comment)];
        if let Some(code) = formula_error(comment)
            .filter(|_| self.line.is_empty() || before.trim_end_matches(' ').ends_with(SEPARATORS))
        {
            self.problems.add(self.formula_problem(code));
            self.tree.lacks_statements = true;
            self.line.clear();
        } else if self.line.is_empty() && may_name_op(comment) {
            let headings = Headings::of(comment);
            let is_prose =
                headings.has_unknown() && (headings.splitter.is_none() || headings.cells[0] != "#");
            if !is_prose && let Ok(header) = headings.understand() {
                // Once the rows are formatted as statements, it would be wrong.
                self.tree.comments.pop_if(|_| !header.is_usual());
                self.start_table(header);
            }
        }
    }

    /// Reads the line of a statement that failed as part of a table. Gives the problem that is left, if any.
    #[cold]
    pub(in crate::text::parse) fn retry_as_table(&mut self, problem: Problem, start: u32) -> Option<Problem> {
        let fit = std::mem::take(&mut self.fit);
        let is_open = !matches!(fit, Fit::Arranged) && start as usize >= self.line_start;
        let Some(line) =
            self.line_text().filter(|line| is_open && line.len() < MOST_HEADER_BYTES && !line.contains('{'))
        else {
            return Some(problem);
        };
        let headings = Headings::of(line);
        let left = match (self.classify(line, &headings), fit) {
            (Some(Line::Header), _) => self.take_header(headings),
            (_, Fit::Misfit { problem, .. }) => Some(problem),
            (Some(Line::Row), _) => {
                self.forget_line();
                self.header = headings.splitter.map(|splitter| Box::new(Header::usual(splitter)));
                self.arrange_row();
                self.cursor = 0;
                return None;
            }
            (Some(Line::Title), _) => {
                self.forget_line();
                let title = Some(headings.cells[0]).filter(|_| !is_separator_line(line));
                self.keep_as_comments(title.map(|title| self.range_of(title)));
                None
            }
            (Some(Line::Disordered), _) => {
                let problem = self.problem_at(trim(line), "this row does not start with an operation");
                Some(
                    problem
                        .hint("unless a header above says otherwise, the columns are op, arg1, arg2, result"),
                )
            }
            (None, _) => return Some(problem),
        };
        self.cursor = self.line.len() - 1;
        left
    }

    fn classify(&mut self, line: &str, headings: &Headings<'s>) -> Option<Line> {
        let cells = &headings.cells;
        let op = cells.iter().find(|cell| !cell.starts_with(|c: char| c.is_ascii_digit() || c == '('));
        let is_row = self.is_operation(op) || op.is_some_and(|cell| formula_error(cell).is_some());
        let is_wide = self.header.is_none() && headings.splitter.is_some() && cells.len() >= 4;
        let is_first =
            self.tree.statements.first().is_none_or(|it| it.span.start as usize >= self.line_start);
        let (assigns, known) = (line.contains(['=', '[']), headings.known());
        let is_words = is_wide && cells.iter().all(|cell| cell.starts_with(char::is_alphabetic));
        let is_one_cell = is_wide && !cells[0].is_empty() && cells[1..].iter().all(|cell| cell.is_empty());
        if !assigns && if is_row { known >= 4 } else { known >= 2 || is_words } {
            Some(Line::Header)
        } else if is_row && is_wide {
            Some(Line::Row)
        } else if is_first && (is_separator_line(line) || is_one_cell && !assigns) {
            Some(Line::Title)
        } else {
            let is_plain =
                |cell: &&str| !cell.contains([' ', '(']) && (cell.len() < 3 || !cell.contains('='));
            (is_wide && cells.iter().all(is_plain)).then_some(Line::Disordered)
        }
    }

    /// Makes comments of some cells of the current line, so that formatting does not lose them.
    pub(super) fn keep_as_comments(&mut self, cells: impl IntoIterator<Item = Range<u32>>) {
        let place = self.tree.comments.partition_point(|it| (it.start as usize) < self.line_start);
        self.tree.comments.splice(place..place, cells);
    }

    pub(super) fn range_of(&self, text: &str) -> Range<u32> {
        let start = offset_in(self.source, text) as u32;
        start..start + text.len() as u32
    }

    fn take_header(&mut self, headings: Headings<'s>) -> Option<Problem> {
        self.forget_line();
        self.in_table = true;
        let refusal = headings.understand().map(|header| self.start_table(header)).err();
        refusal.map(|(cell, message)| {
            self.problem_at(cell, message).hint("call the columns op, arg1, arg2 and result, in any order")
        })
    }

    /// Drops the statements that the start of this line seemed to be.
    fn forget_line(&mut self) {
        while self.tree.statements.len() > self.floor
            && let Some(dropped) = self.tree.statements.pop_if(|it| it.span.start as usize >= self.line_start)
        {
            self.drop_nodes_from(dropped.nodes.start as usize);
        }
    }

    fn start_table(&mut self, mut header: Header) {
        if let Some(mut comments) = self.title(&mut header) {
            let own = self.tree.comments.iter().filter(|comment| comment.start as usize >= self.line_start);
            comments.extend(own.cloned());
            self.tree.comments = comments;
            self.tree.statements.clear();
            self.tree.notations.clear();
            self.tree.declarations.clear();
            (self.tree.lacks_statements, self.tree.lacks_declarations) = (false, false);
            (self.problems, self.floor) = (Problems::default(), 0);
        }
        self.header = Some(Box::new(header));
    }

    /// If all that stands above this line is a title, its lines, which become comments.
    fn title(&self, header: &mut Header) -> Option<Vec<Range<u32>>> {
        let above = Some(&self.source[..self.line_start]).filter(|above| above.len() < MOST_HEADER_BYTES)?;
        if above.contains('{') || above.contains("/*") {
            return None;
        }
        let mut comments = Vec::new();
        for line in above.split(['\n', '\r']) {
            let text = trim(trim(line).trim_end_matches(SEPARATORS));
            let Range { start, end } = self.range_of(line);
            if text.is_empty() || text.starts_with("```") || is_separator_line(line) {
                continue;
            }
            let cells = header.splitter.as_mut().map(|splitter| splitter.split(line)).unwrap_or_default();
            let is_one_cell =
                cells.len() == header.columns.len() && cells[1..].iter().all(|cell| cell.is_empty());
            // What assigns, or starts as a statement does, is more likely a mistake than a title.
            let first = Lexer::new(text).next().token;
            let is_code = text.contains(['=', '←'])
                || matches!(first, Token::Word(_)) && text.starts_with(char::is_lowercase);
            let is_notation = self.tree.notations.iter().any(|at| (start..end).contains(at));
            let is_prose = !is_code && (is_notation || self.problems.has_any_in(start..=end));
            if formula_error(text).is_some() || !(first == Token::LineComment || is_one_cell || is_prose) {
                return None;
            }
            comments.push(self.range_of(text));
        }
        Some(comments)
    }
}

/// Whether a line tells Excel the separator. The rows show it as well.
fn is_separator_line(line: &str) -> bool {
    let rest = line.trim_start_matches(['\u{feff}', '"']).strip_prefix("sep=");
    rest.is_some_and(|rest| {
        rest.starts_with(SEPARATORS) && rest.trim_matches(SEPARATORS).trim_matches('"').is_empty()
    })
}

/// A quick test that spares most comments a closer look.
fn may_name_op(comment: &str) -> bool {
    let is_op = |word: &str| {
        word.get(..2).is_some_and(|it| it.eq_ignore_ascii_case("op") || it.eq_ignore_ascii_case("in"))
    };
    comment.len() < MOST_HEADER_BYTES
        && comment
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| is_op(word) && Headings::by_spaces(word).known() > 0)
}
