//! Tables as CSV, for a spreadsheet, and the records of such a file once it is filled in.

use csv_core::{ReadFieldResult, ReaderBuilder, Writer};
use quad_passes::report::{Cell, Table};

use super::grid::{heading, one_line};

const MONTHS: &str = "january february march april may june july august september october november december";

/// The tables of one function, under `title` if it has one. Each table but the first is under its name.
pub(super) fn function(title: Option<&str>, tables: &[Table]) -> String {
    let mut out = title.map(|title| record([title.to_owned()])).unwrap_or_default();
    for (index, table) in tables.iter().enumerate() {
        if index > 0 {
            out.extend(["\n".to_owned(), record([as_text(table.name.replace('_', " "))])]);
        }
        out += &record(table.columns.iter().map(|column| as_text(heading(column))));
        out.extend(table.rows.iter().map(|row| record(row.cells.iter().map(field))));
    }
    out
}

/// What a cell says, before any guard against a spreadsheet.
pub(super) fn spell(cell: &Cell) -> String {
    one_line(cell, "{}", "")
}

fn field(cell: &Cell) -> String {
    match cell {
        Cell::Number(_) => spell(cell),
        Cell::List(items) if matches!(items[..], [Cell::Number(_)]) => spell(cell),
        _ => as_text(spell(cell)),
    }
}

/// Puts an apostrophe before text that a spreadsheet would take for a formula, a number, a date or a truth value.
fn as_text(text: String) -> String {
    let lower = text.trim_start().to_lowercase();
    let (word, rest) = lower.split_at(lower.find(|c: char| !c.is_alphabetic()).unwrap_or(lower.len()));
    let is_month = word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(word));
    let has_digit = rest.contains(char::is_numeric);
    let is_misread = lower.starts_with(|c: char| c.is_numeric() || "=+-@'#.＝＋－＠".contains(c))
        || has_digit
            && (is_month
                || word.is_empty() && !rest.contains(|c: char| c == '{' || c != 'e' && c.is_alphabetic()))
        || ["true", "false", "nan", "inf", "infinity"].contains(&&lower[..]);
    if is_misread { format!("'{text}") } else { text }
}

fn record(fields: impl IntoIterator<Item = String>) -> String {
    let fields = Vec::from_iter(fields);
    // At worst, each byte is a quote to be doubled.
    let mut out = vec![0; fields.iter().map(|field| 2 * field.len() + 4).sum::<usize>() + 4];
    let (mut writer, mut end) = (Writer::new(), 0);
    for (index, field) in fields.iter().enumerate() {
        if index > 0 {
            end += writer.delimiter(&mut out[end..]).1;
        }
        end += writer.field(field.as_bytes(), &mut out[end..]).2;
    }
    end += writer.terminator(&mut out[end..]).1;
    String::from_utf8_lossy(&out[..end]).into_owned()
}

/// One row of a file.
pub(super) struct Record {
    /// The line that it starts on.
    pub(super) line: usize,
    /// Its cells, without their guards, and without the blank ones at its end.
    pub(super) cells: Vec<String>,
}

/// The rows of `text` that are not blank. Its lines end in line feeds.
pub(super) fn records(text: &str, delimiter: u8) -> Vec<Record> {
    let mut reader = ReaderBuilder::new().delimiter(delimiter).build();
    let (mut rest, mut buffer, mut length) = (text.as_bytes(), vec![0; text.len() + 1], 0);
    let (mut records, mut cells, mut line, mut first_line) = (Vec::new(), Vec::<String>::new(), 1, None);
    // How many braces the last cell leaves open. A set that was typed without quotes is cut at its commas.
    let mut open = 0;
    loop {
        let blank_lines = rest.iter().take_while(|&&byte| byte == b'\n').count();
        let start = *first_line.get_or_insert(line + blank_lines);
        let (result, read, written) = reader.read_field(rest, &mut buffer[length..]);
        line += rest[..read].iter().filter(|&&byte| byte == b'\n').count();
        (rest, length) = (&rest[read..], length + written);
        let record_end = match result {
            ReadFieldResult::Field { record_end } => record_end,
            ReadFieldResult::End => return records,
            ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => continue,
        };
        let field = String::from_utf8_lossy(&buffer[..std::mem::take(&mut length)]);
        match cells.last_mut().filter(|_| open > 0) {
            Some(set) => set.extend([",", &field]),
            None => cells.push(field.to_string()),
        }
        if open > 0 || field.trim_start().starts_with('{') {
            open = (open + field.matches('{').count()).saturating_sub(field.matches('}').count());
        }
        if record_end {
            let mut cells: Vec<String> = cells.drain(..).map(|cell| unguarded(&cell).to_owned()).collect();
            cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
            records.extend((!cells.is_empty()).then_some(Record { line: start, cells }));
            (first_line, open) = (None, 0);
        }
    }
}

fn unguarded(cell: &str) -> &str {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let formula = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    formula.or(cell.strip_prefix(['\'', '’'])).unwrap_or(cell).trim()
}
