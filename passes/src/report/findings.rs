//! What an analysis found in one function, as plain data.

use quad_ir::Block;

use super::{Flow, Graph};

/// All that an analysis has to show for one function.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// The facts of a dataflow analysis.
    pub flow: Option<Flow>,
    /// Its other tables.
    pub tables: Vec<Table>,
    /// Its own graph, if the request was for one. Without it, the flow graph is drawn.
    pub graph: Option<Graph>,
}

impl Findings {
    /// Findings that are just these tables.
    pub fn of(tables: impl IntoIterator<Item = Table>) -> Findings {
        Findings { tables: tables.into_iter().collect(), ..Findings::default() }
    }
}

/// A list of spelled facts, such as `x`, `a + b` or `d1`. Collect it from strings.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    text: String,
    ends: Vec<usize>,
}

impl Facts {
    /// Adds a fact at the end.
    pub fn push(&mut self, fact: &str) {
        self.text.push_str(fact);
        self.ends.push(self.text.len());
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The facts, in order.
    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.text[start..end])
    }
}

impl<S: AsRef<str>> FromIterator<S> for Facts {
    fn from_iter<I: IntoIterator<Item = S>>(facts: I) -> Facts {
        let mut all = Facts::default();
        facts.into_iter().for_each(|fact| all.push(fact.as_ref()));
        all
    }
}

/// Rows under named columns. In JSON it is an array of objects.
#[derive(Clone, Debug)]
pub struct Table {
    /// Its key in JSON.
    pub name: &'static str,
    /// Each column's key in JSON and, with spaces for underscores, its heading.
    pub columns: &'static [&'static str],
    /// The rows.
    pub rows: Vec<Row>,
    /// Whether it only helps a person read the other tables, and is left out of JSON.
    pub is_for_readers: bool,
}

/// One row of a [`Table`].
#[derive(Clone, Debug)]
pub struct Row {
    /// The block that it is about, if any. The page links the two.
    pub block: Option<Block>,
    /// A cell per column.
    pub cells: Vec<Cell>,
}

impl Table {
    /// A table with no rows yet.
    pub fn new(name: &'static str, columns: &'static [&'static str]) -> Table {
        Table { name, columns, rows: Vec::new(), is_for_readers: false }
    }

    /// Adds a row about `block`, or about no block. Panics unless it has a cell per column.
    pub fn push(&mut self, block: impl Into<Option<Block>>, cells: impl Into<Vec<Cell>>) {
        let cells = cells.into();
        assert_eq!(cells.len(), self.columns.len(), "a row of `{}` needs a cell per column", self.name);
        self.rows.push(Row { block: block.into(), cells });
    }
}

/// One value in a [`Table`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cell {
    /// Nothing: `null` in JSON.
    Empty,
    /// Yes or no.
    Flag(bool),
    /// A count, a line or a statement's number.
    Number(usize),
    /// A name or a statement.
    Text(String),
    /// A set of facts.
    Facts(Facts),
    /// A list of other values.
    List(Vec<Cell>),
}

impl Cell {
    /// A list of these values.
    pub fn list(items: impl IntoIterator<Item = impl Into<Cell>>) -> Cell {
        Cell::List(items.into_iter().map(Into::into).collect())
    }
}

impl From<bool> for Cell {
    fn from(flag: bool) -> Cell {
        Cell::Flag(flag)
    }
}

impl From<usize> for Cell {
    fn from(number: usize) -> Cell {
        Cell::Number(number)
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Cell {
        Cell::Text(text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Cell {
        Cell::Text(text.to_owned())
    }
}

impl From<Facts> for Cell {
    fn from(facts: Facts) -> Cell {
        Cell::Facts(facts)
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Cell {
        value.map_or(Cell::Empty, Into::into)
    }
}
