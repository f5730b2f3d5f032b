//! Compares one table of an answer with the right one.

use std::collections::VecDeque;

use quad_passes::report::{Cell, Table};
use rustc_hash::{FxHashMap, FxHashSet};

use super::sheet::Section;
use super::spelling::{Vocabulary, key, members};
use crate::printable::printable;
use crate::tables::csv::{Record, spell};
use crate::tables::grid::heading;

/// The first thing that is wrong with a table.
pub(super) struct Mistake {
    /// Its line in the answer.
    pub(super) line: usize,
    /// What is wrong.
    pub(super) message: String,
    /// The row of the right table, if there is one.
    pub(super) row: Option<usize>,
    /// The wrong cell's column.
    pub(super) column: Option<usize>,
    /// A member that the cell lacks, or should not have.
    pub(super) fact: Option<String>,
}

/// Rows are taken in the answer's order.
pub(super) fn compare(section: &Section, table: &Table, words: &Vocabulary) -> Result<(), Mistake> {
    let (keys, marked) = section.columns.split_at(key_length(section, table, words));
    let mut unanswered = FxHashMap::<_, VecDeque<usize>>::default();
    (0..table.rows.len())
        .for_each(|row| unanswered.entry(row_key(table, row, keys, words)).or_default().push_back(row));
    let row_name = |text: &dyn Fn(usize, usize) -> String| {
        let parts = keys
            .iter()
            .map(|&(column, place)| format!("{} `{}`", heading(table.columns[column]), text(column, place)));
        Vec::from_iter(parts).join(", ")
    };
    let right_name = |row: usize| row_name(&|column, _| spell(&table.rows[row].cells[column]));

    for record in &section.rows {
        let (line, name) = (record.line, table.name);
        let rows =
            unanswered.get_mut(&Vec::from_iter(keys.iter().map(|it| scalar(given(record, it.1), words))));
        let fault = if rows.is_some() { "no further row" } else { "no row" };
        let Some(row) = rows.and_then(VecDeque::pop_front) else {
            let message =
                format!("`{name}` has {fault} for {}", row_name(&|_, place| given(record, place).to_owned()));
            return Err(Mistake { line, message, row: None, column: None, fact: None });
        };
        for &(column, place) in marked {
            if let Some((fault, fact)) =
                difference(given(record, place), &table.rows[row].cells[column], words)
            {
                let cell = format!("`{}` of {}", heading(table.columns[column]), right_name(row));
                let message = format!("{cell} is wrong in `{name}`: {fault}");
                return Err(Mistake { line, message, row: Some(row), column: Some(column), fact });
            }
        }
    }
    match unanswered.into_values().flatten().min() {
        None => Ok(()),
        Some(row) => {
            let message = format!("the row for {} is missing from `{}`", right_name(row), table.name);
            Err(Mistake { line: section.line, message, row: Some(row), column: None, fact: None })
        }
    }
}

fn given(record: &Record, place: usize) -> &str {
    record.cells.get(place).map_or("", String::as_str)
}

/// How many of the answer's columns it takes to tell the rows apart. Rows that only differ in sets are taken in order.
fn key_length(section: &Section, table: &Table, words: &Vocabulary) -> usize {
    let is_set = |column: usize| {
        table.rows.iter().any(|row| matches!(row.cells[column], Cell::Facts(_) | Cell::List(_)))
    };
    let most = 1 + section.columns[1..].iter().take_while(|it| !is_set(it.0)).count();
    let is_enough = |&length: &usize| {
        let mut seen = FxHashSet::default();
        (0..table.rows.len()).all(|row| seen.insert(row_key(table, row, &section.columns[..length], words)))
    };
    (1..most).find(is_enough).unwrap_or(most)
}

fn row_key(table: &Table, row: usize, keys: &[(usize, usize)], words: &Vocabulary) -> Vec<String> {
    keys.iter().map(|it| scalar(&spell(&table.rows[row].cells[it.0]), words)).collect()
}

/// What all ways to write one value have in common.
fn scalar(text: &str, words: &Vocabulary) -> String {
    let bare = text.trim_start_matches('{').trim_end_matches(['}', ':']);
    if words.is_nothing(text) { String::new() } else { words.respell(bare) }
}

/// What is wrong with `given`, if anything, and a member that shows it.
fn difference(given: &str, right: &Cell, words: &Vocabulary) -> Option<(String, Option<String>)> {
    let spelled = spell(right);
    let is_right = match right {
        _ if given == spelled => true,
        Cell::Flag(true) => ["yes", "y", "true", "1", "x", "✓"].contains(&&given.to_lowercase()[..]),
        Cell::Flag(false) => {
            ["no", "n", "false", "0"].contains(&&given.to_lowercase()[..]) || words.is_nothing(given)
        }
        Cell::List(groups) if matches!(groups.first(), Some(Cell::List(_) | Cell::Facts(_))) => {
            let given = given.split('}').filter(|group| !group.trim().is_empty());
            given.clone().count() == groups.len()
                && given.zip(groups).all(|(given, group)| set_difference(given, group, words).is_none())
        }
        Cell::List(_) | Cell::Facts(_) => {
            return set_difference(given, right, words).map(|(it, fact)| (it, Some(fact)));
        }
        _ => scalar(given, words) == scalar(&spelled, words),
    };
    let quoted = |text: &str| if text.is_empty() { "empty".to_owned() } else { format!("`{text}`") };
    let fact = || Some(scalar(given, words)).filter(|it| !it.is_empty());
    (!is_right).then(|| (format!("it is {}, not {}", quoted(&spelled), quoted(given)), fact()))
}

fn set_difference(given: &str, right: &Cell, words: &Vocabulary) -> Option<(String, String)> {
    let (given, right) = (words.read_set(given), members(right));
    let first_outside = |these: &[String], those: &[String]| {
        let keys: FxHashSet<String> = those.iter().map(|it| key(&printable(it))).collect();
        these.iter().find(|it| !keys.contains(&key(&printable(it)))).cloned()
    };
    match (first_outside(&right, &given), first_outside(&given, &right)) {
        (Some(missing), Some(extra)) => {
            Some((format!("it lacks `{missing}`, and should not have `{extra}`"), missing))
        }
        (Some(missing), None) => Some((format!("it lacks `{missing}`"), missing)),
        (None, extra) => extra.map(|extra| (format!("it should not have `{extra}`"), extra)),
    }
}
