//! Splits a line of a table into cells. Each is a slice of the source, so that errors can point at it.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

/// What spreadsheets save for a cell that they took for a formula and could not compute.
const FORMULA_ERRORS: [&str; 8] =
    ["#NAME?", "#VALUE!", "#REF!", "#ERROR!", "#N/A", "#NUM!", "#NULL!", "#DIV/0!"];

pub(super) const SEPARATORS: [char; 4] = ['\t', ';', ',', '|'];

/// Splits at one separator, with CSV's quoting.
pub(super) struct Splitter {
    reader: Reader,
}

impl Splitter {
    pub fn new(separator: char) -> Splitter {
        Splitter { reader: ReaderBuilder::new().delimiter(separator as u8).build() }
    }

    pub fn split<'s>(&mut self, line: &'s str) -> Vec<&'s str> {
        self.reader.reset();
        let (mut cells, mut start, mut end) = (Vec::new(), 0, 0);
        loop {
            let (result, read, _) = self.reader.read_field(&line.as_bytes()[end..], &mut [0; 64]);
            end += read;
            match result {
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
                ReadFieldResult::Field { record_end } => {
                    cells.push(content(&line[start..end - usize::from(!record_end)]));
                    start = end;
                }
                ReadFieldResult::End => return cells,
            }
        }
    }
}

/// A cell without the spaces, quotes or leading apostrophe that keep a spreadsheet from computing it.
fn content(cell: &str) -> &str {
    let cell = trim(cell);
    let quoted = cell.strip_prefix('=').unwrap_or(cell).strip_prefix(['"', '“']);
    let cell = quoted.and_then(|rest| rest.strip_suffix(['"', '”'])).map_or(cell, trim);
    cell.strip_prefix(['\'', '’']).filter(|rest| !rest.ends_with(['\'', '’'])).unwrap_or(cell)
}

pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// The cells of a line that has spaces between them, or is a tuple. Blank ones are lost.
pub(super) fn words(line: &str) -> impl Iterator<Item = &str> {
    let words = trim(line).split(|c: char| c.is_whitespace() || c == ',');
    let words = words.map(|word| match (word.matches('(').count(), word.matches(')').count()) {
        (1, 0) => word.strip_prefix('(').unwrap_or(word),
        (0, 1) | (1, 2) => word.strip_suffix(')').unwrap_or(word),
        _ => word,
    });
    words.map(content).filter(|word| !word.is_empty())
}

pub(super) fn is_blank(cell: &str) -> bool {
    matches!(cell, "" | "_" | "-" | "–" | "—" | "−")
}

/// The error code that is the whole of the first cell of `text`. LibreOffice has codes such as `Err:510` too.
pub(super) fn formula_error(text: &str) -> Option<&str> {
    let cell = text.split(SEPARATORS).next()?.trim_end();
    let is_code = |code: &str| code.len() == 3 && code.parse::<u16>().is_ok();
    (FORMULA_ERRORS.contains(&cell) || cell.strip_prefix("Err:").is_some_and(is_code)).then_some(cell)
}
