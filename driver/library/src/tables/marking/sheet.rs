//! Finds the tables in an answer: which of the analysis's each is, and which of its columns it has.

use quad_ir::{Diagnostic, Position};
use quad_passes::report::Table;

use crate::tables::csv::{Record, records};
use crate::tables::grid::heading;
use crate::with_line_feeds;

/// The columns that say which row is meant, besides a table's first.
const NAMING_COLUMNS: [&str; 2] = ["number", "node"];

/// One table of an answer.
pub(super) struct Section {
    /// The function that a row such as `func main` has named.
    pub(super) function: Option<String>,
    /// The line of its headings.
    pub(super) line: usize,
    /// Its place among the analysis's tables.
    pub(super) table: usize,
    /// For each of that table's columns that it has, in the table's order, the column and its place in a record.
    pub(super) columns: Vec<(usize, usize)>,
    pub(super) rows: Vec<Record>,
}

pub(super) fn error_at(line: usize, message: String) -> Diagnostic {
    Diagnostic::error(message).at(Position::new(line as u32, 0))
}

fn is_named(text: &str, name: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    letters(text) == letters(name)
}

fn column_named(table: &Table, text: &str) -> Option<usize> {
    table.columns.iter().position(|column| is_named(&heading(text), &heading(column)))
}

/// The columns of `table` that `record` names, if it can be that table's headings.
fn headed_columns(table: &Table, record: &Record) -> Option<Vec<(usize, usize)>> {
    let named =
        record.cells.iter().enumerate().filter_map(|(place, text)| Some((column_named(table, text)?, place)));
    let mut columns: Vec<_> = named.collect();
    columns.sort_unstable();
    columns.dedup_by_key(|(column, _)| *column);
    let names_rows =
        columns.iter().any(|&(column, _)| column == 0 || NAMING_COLUMNS.contains(&table.columns[column]));
    (names_rows && columns.len() >= table.columns.len().min(2)).then_some(columns)
}

/// The sections of `text`, which answers `tables`. What stands above the first is a title, and is passed over.
pub(super) fn sections(text: &str, tables: &[Table]) -> Result<Vec<Section>, Diagnostic> {
    let text = with_line_feeds(text);
    let is_heading = |record: &&Record| tables.iter().any(|table| headed_columns(table, record).is_some());
    let readings = [b'\t', b';', b','].map(|delimiter| records(&text, delimiter));
    let records =
        readings.into_iter().max_by_key(|it| it.iter().filter(is_heading).count()).unwrap_or_default();

    let (mut sections, mut function, mut titled) = (Vec::<Section>::new(), None, None);
    // Where the last row of headings has them.
    let mut places = Vec::new();
    for record in records {
        let mut filled = record.cells.iter().filter(|cell| !cell.is_empty());
        let only = filled.next().filter(|_| filled.next().is_none());
        let fits =
            tables.iter().enumerate().filter_map(|(index, it)| Some((index, headed_columns(it, &record)?)));
        let best = fits.rev().max_by_key(|(index, columns)| (columns.len(), titled == Some(*index)));
        let title = only.and_then(|text| tables.iter().position(|table| is_named(text, table.name)));
        if let Some(name) = only.and_then(|text| text.strip_prefix("func ")) {
            function = Some(name.trim().to_owned());
        } else if let Some((table, columns)) = best {
            // A column of notes is passed over, unless it may be a misspelling of one that is missing.
            let is_whole = columns.len() == tables[table].columns.len();
            let is_notes =
                |text: &str| is_whole && !text.is_empty() && column_named(&tables[table], text).is_none();
            places = (0..record.cells.len()).filter(|&place| is_notes(&record.cells[place])).collect();
            places.extend(columns.iter().map(|&(_, place)| place));
            if let Some(text) = stray_cell(&record, &places) {
                let error = error_at(
                    record.line,
                    format!("`{text}` is not a further column of `{}`", tables[table].name),
                );
                return Err(error.with_hint(expected_headings(&tables[table])));
            }
            sections.push(Section {
                function: function.clone(),
                line: record.line,
                table,
                columns,
                rows: Vec::new(),
            });
            titled = None;
        } else if title.is_some() {
            titled = title;
        } else if let Some(section) = sections.last_mut() {
            if let Some(text) = stray_cell(&record, &places) {
                let error = error_at(record.line, format!("`{text}` is under no heading"));
                return Err(error.with_hint("put a set that has commas in braces or in quotes"));
            }
            section.rows.push(record);
        }
    }
    if sections.is_empty() {
        let error = error_at(1, "the answer has no row of headings".to_owned());
        return Err(error.with_hint(tables.first().map(expected_headings).unwrap_or_default()));
    }
    Ok(sections)
}

/// A cell that is filled in, but is at none of `places`.
fn stray_cell<'r>(record: &'r Record, places: &[usize]) -> Option<&'r String> {
    let is_stray = |&(place, text): &(usize, &String)| !text.is_empty() && !places.contains(&place);
    record.cells.iter().enumerate().find(is_stray).map(|(_, text)| text)
}

fn expected_headings(table: &Table) -> String {
    let headings = Vec::from_iter(table.columns.iter().copied().map(heading)).join(",");
    format!("`--format csv` with the same flags prints the form to fill in, which has `{headings}`")
}
