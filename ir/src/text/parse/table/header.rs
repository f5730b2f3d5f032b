//! What a table's header says about its columns.

use super::cells::{SEPARATORS, Splitter, trim, words};

/// What a column holds. The first four are in the order of a quadruple.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Role {
    Op,
    Arg1,
    Arg2,
    Result,
    /// An operand with no number, until its place gives it one.
    Arg,
    /// A third operand, which no quadruple has.
    Arg3,
    /// Row numbers or labels.
    Number,
    Note,
    Unknown,
    Unnamed,
}

impl Role {
    pub const QUADRUPLE: [Role; 4] = [Role::Op, Role::Arg1, Role::Arg2, Role::Result];
    const NAMES: [&str; 4] = ["op", "arg1", "arg2", "result"];

    fn of(heading: &str) -> Role {
        let plain = heading.split(['(', '/']).next().filter(|it| !it.is_empty()).unwrap_or(heading);
        let key: String =
            plain.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
        let is_operand = |stem: &str| {
            matches!(stem, "arg" | "argument" | "operand" | "opnd" | "opd" | "src" | "source" | "input")
        };
        let is_nth = |digits: [char; 2], places: [&str; 3]| {
            key.strip_suffix(digits).is_some_and(|stem| is_operand(stem) || matches!(stem, "op" | "opr"))
                || places.iter().any(|place| key.strip_prefix(place).is_some_and(is_operand))
        };
        match key.as_str() {
            "" if heading.is_empty() => Role::Unnamed,
            "op" | "oper" | "opr" | "operator" | "operation" | "opcode" | "instruction" | "instr" => Role::Op,
            "result" | "res" | "dest" | "dst" | "destination" | "target" | "output" => Role::Result,
            "left" => Role::Arg1,
            "right" => Role::Arg2,
            _ if is_nth(['1', '₁'], ["first", "1st", "left"]) => Role::Arg1,
            _ if is_nth(['2', '₂'], ["second", "2nd", "right"]) => Role::Arg2,
            _ if is_nth(['3', '₃'], ["third", "3rd", "middle"]) => Role::Arg3,
            key if is_operand(key) => Role::Arg,
            "" | "no" | "nr" | "num" | "number" | "sno" | "srno" | "slno" | "index" | "row" | "line"
            | "lineno" | "step" | "address" | "addr" | "location" | "loc" | "position" | "label" => {
                Role::Number
            }
            "comment" | "comments" | "note" | "notes" | "remark" | "remarks" | "description" => Role::Note,
            _ => Role::Unknown,
        }
    }

    fn is_in_quadruple(self) -> bool {
        self <= Role::Arg
    }
}

/// A table's columns.
pub(in crate::text::parse) struct Header {
    pub(super) columns: Vec<Role>,
    /// `None` if spaces separate the cells.
    pub(super) splitter: Option<Splitter>,
}

/// Why a header is refused, and the heading at fault.
pub(super) type Refusal<'s> = (&'s str, String);

/// A line that may be a header, split in the way that finds most of a quadruple's columns.
pub(super) struct Headings<'s> {
    pub cells: Vec<&'s str>,
    pub splitter: Option<Splitter>,
}

impl<'s> Headings<'s> {
    pub fn of(line: &'s str) -> Headings<'s> {
        let mut best = Headings::by_spaces(line);
        let is_tuple = trim(line).starts_with('(');
        for separator in SEPARATORS.into_iter().filter(|&it| line.contains(it) && !is_tuple) {
            let mut splitter = Splitter::new(separator);
            let other = Headings { cells: splitter.split(line), splitter: Some(splitter) };
            let rank = |it: &Headings<'_>| (it.known(), it.splitter.is_some(), it.cells.len());
            // Spaces find more in `op,arg1,arg2,name of result`, but not the columns that were meant.
            if rank(&other) > rank(&best) || best.splitter.is_none() && other.cells.len() >= 4 {
                best = other;
            }
        }
        best
    }

    pub fn by_spaces(line: &'s str) -> Headings<'s> {
        let mut cells: Vec<&str> = Vec::new();
        for word in words(line) {
            match cells.last_mut() {
                // `Arg 1` is one heading.
                Some(last) if matches!(word, "1" | "2") => {
                    *last = &line[super::offset_in(line, last)..super::offset_in(line, word) + 1];
                }
                _ => cells.push(word),
            }
        }
        Headings { cells, splitter: None }
    }

    /// How many headings name a part of a quadruple.
    pub fn known(&self) -> usize {
        self.cells.iter().filter(|cell| Role::of(cell).is_in_quadruple()).count()
    }

    pub fn has_unknown(&self) -> bool {
        self.cells.iter().any(|cell| Role::of(cell) == Role::Unknown)
    }

    pub fn understand(self) -> Result<Header, Refusal<'s>> {
        let mut columns: Vec<Role> = self.cells.iter().map(|cell| Role::of(cell)).collect();
        for (index, &cell) in self.cells.iter().enumerate() {
            if columns[index] == Role::Arg {
                let free = [Role::Arg1, Role::Arg2].into_iter().find(|role| !columns.contains(role));
                columns[index] = free.unwrap_or(Role::Arg3);
            }
            let role = columns[index];
            if role == Role::Arg3 {
                return Err((
                    cell,
                    format!("the column `{cell}` is a third operand, and a quadruple has two"),
                ));
            } else if role.is_in_quadruple() && columns[..index].contains(&role) {
                let name = Role::NAMES[role as usize];
                return Err((cell, format!("the column `{cell}` is this header's second for {name}")));
            }
        }
        let missing = Role::QUADRUPLE.into_iter().find(|role| !columns.contains(role));
        // With spaces between cells, only a row number can be told from the operands.
        let first = columns.iter().position(|role| role.is_in_quadruple()).unwrap_or(0);
        let unknown = (first..columns.len()).chain(0..first).find(|&index| columns[index] == Role::Unknown);
        if let Some(index) =
            unknown.filter(|&index| missing.is_some() || self.splitter.is_none() && index > first)
        {
            let cell = self.cells[index];
            return Err((cell, format!("this header's column `{}` is not understood", cell.escape_debug())));
        }
        if let Some(role) = [Role::Op, Role::Arg1, Role::Result].into_iter().find(|it| !columns.contains(it))
        {
            return Err((
                self.cells[first],
                format!("this header has no {} column", Role::NAMES[role as usize]),
            ));
        }
        if self.splitter.is_none() {
            columns.retain(|role| role.is_in_quadruple());
        }
        Ok(Header { columns, splitter: self.splitter })
    }
}

impl Header {
    /// The columns of a table that has no header.
    pub(super) fn usual(splitter: Splitter) -> Header {
        Header { columns: Role::QUADRUPLE.to_vec(), splitter: Some(splitter) }
    }

    pub(super) fn op_column(&self) -> usize {
        self.columns.iter().position(|&role| role == Role::Op).expect("a header with no op is refused")
    }

    /// Whether the order is op, arg1, arg2, result, so that a row's filled cells say all there is to say.
    pub(super) fn is_usual(&self) -> bool {
        self.columns.iter().filter(|role| role.is_in_quadruple()).is_sorted()
    }
}
