//! Lays a table out in columns that fit a terminal.

use std::borrow::Cow;

use anstyle::Style;
use quad_passes::report::{Cell, Facts, Table};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::Tables;
use crate::printable::printable;

const GAP: usize = 2;
/// No column is squeezed below this, even if the table then overflows.
const NARROWEST: usize = 8;
/// A set with more facts than this has its runs shortened, as in `d4..d90`.
const LONG_SET: usize = 24;
const SHORTEST_RUN: usize = 4;

/// Appends `table` to `out`. Cells wrap between facts, to keep lines within the width.
pub(super) fn write(out: &mut String, table: &Table, tables: &Tables) {
    let width = tables.width;
    let headings: Vec<String> = table.columns.iter().copied().map(heading).collect();
    let mut widths: Vec<usize> = headings.iter().map(String::len).collect();
    for row in &table.rows {
        for (widest, cell) in widths.iter_mut().zip(&row.cells).filter(|(widest, _)| **widest < width) {
            *widest = words(cell).iter().map(|word| word.width() + 1).sum::<usize>().max(*widest + 1) - 1;
        }
    }
    squeeze(&mut widths, width.saturating_sub(GAP * (table.columns.len().saturating_sub(1))));

    let one_word_each = |texts: Vec<String>| texts.into_iter().map(|text| vec![Cow::Owned(text)]).collect();
    write_row(out, one_word_each(headings), &widths, tables.heading_style());
    let rules = widths.iter().map(|&width| "-".repeat(width)).collect();
    write_row(out, one_word_each(rules), &widths, Style::new());
    let is_grouped = matches!(table.columns.first(), Some(&("block" | "round")));
    let mut group = None;
    for row in &table.rows {
        let mut cells: Vec<_> = row.cells.iter().map(words).collect();
        if is_grouped && group.replace(&row.cells[0]) == Some(&row.cells[0]) {
            cells[0].clear();
        }
        write_row(out, cells, &widths, Style::new());
    }
}

/// A column's heading. JSON gives each block a `label`, but a reader sees a column of blocks.
pub(crate) fn heading(column: &str) -> String {
    if column == "label" { "block".to_owned() } else { column.replace('_', " ") }
}

/// Narrows the widest columns until all fit in `room`.
fn squeeze(widths: &mut [usize], room: usize) {
    let fits = |cap: usize| widths.iter().map(|&width| width.min(cap)).sum::<usize>() <= room;
    let widest = widths.iter().copied().max().unwrap_or(0).min(room);
    let cap = (NARROWEST..=widest).rev().find(|&cap| fits(cap)).unwrap_or(NARROWEST);
    widths.iter_mut().for_each(|width| *width = cap.min(*width));
}

fn write_row(out: &mut String, cells: Vec<Vec<Cow<'_, str>>>, widths: &[usize], style: Style) {
    let columns: Vec<Vec<String>> =
        cells.iter().zip(widths).map(|(words, &width)| wrap(words, width)).collect();
    let (on, off) = (style.render().to_string(), style.render_reset().to_string());
    for line in 0..columns.iter().map(Vec::len).max().unwrap_or(0) {
        out.push_str(&on);
        let mut padding = 0;
        for (lines, width) in columns.iter().zip(widths) {
            let text = lines.get(line).map_or("", String::as_str);
            if !text.is_empty() {
                out.extend(std::iter::repeat_n(' ', std::mem::take(&mut padding)));
                out.push_str(text);
            }
            padding += (width + GAP).saturating_sub(text.width());
        }
        out.push_str(&off);
        out.push('\n');
    }
}

/// Fills lines with whole words. A word that is wider than a line is broken at its spaces, or anywhere.
pub(super) fn wrap(words: &[Cow<'_, str>], width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    let mut used = 0;
    let mut add = |piece: &str| {
        let needed = piece.width();
        match lines.last_mut().filter(|_| used + 1 + needed <= width) {
            Some(line) => {
                line.extend([" ", piece]);
                used += 1 + needed;
            }
            None => {
                lines.push(piece.to_owned());
                used = needed;
            }
        }
    };
    for word in words {
        if word.width() <= width {
            add(word);
            continue;
        }
        for mut rest in word.split(' ') {
            while !rest.is_empty() {
                let (piece, after) = rest.split_at(fitting_length(rest, width));
                add(piece);
                rest = after;
            }
        }
    }
    lines
}

/// How many bytes of `text` fit in `width` columns; at least one character's.
fn fitting_length(text: &str, width: usize) -> usize {
    let mut used = 0;
    let overflows = |&(at, c): &(usize, char)| {
        used += c.width().unwrap_or(0);
        at > 0 && used > width
    };
    text.char_indices().find(overflows).map_or(text.len(), |(at, _)| at)
}

/// A whole cell on one line, with commas between its facts. `no_facts` is an empty set, and `no_value` any other blank.
pub(super) fn one_line(cell: &Cell, no_facts: &str, no_value: &str) -> String {
    let item = |item: &Cell| match item {
        Cell::List(_) | Cell::Facts(_) => format!("{{{}}}", one_line(item, "", no_value)),
        _ => one_line(item, no_facts, no_value),
    };
    let members: Vec<String> = match cell {
        Cell::Empty => return no_value.to_owned(),
        Cell::Facts(facts) => facts.iter().map(|fact| printable(fact).into_owned()).collect(),
        Cell::List(items) => items.iter().map(item).collect(),
        _ => return words(cell).concat(),
    };
    if members.is_empty() { no_facts.to_owned() } else { members.join(", ") }
}

/// The pieces of a cell that are each kept on one line if possible.
fn words(cell: &Cell) -> Vec<Cow<'_, str>> {
    let words = match cell {
        Cell::Empty => Vec::new(),
        Cell::Flag(flag) => vec![if *flag { "yes" } else { "no" }.into()],
        Cell::Number(number) => vec![number.to_string().into()],
        Cell::Text(text) => vec![printable(text)],
        Cell::Facts(facts) => fact_words(facts),
        Cell::List(items) => items.iter().flat_map(list_item_words).collect(),
    };
    if words.is_empty() { vec!["-".into()] } else { words }
}

fn list_item_words(item: &Cell) -> Vec<Cow<'_, str>> {
    match item {
        Cell::List(_) | Cell::Facts(_) => vec![format!("{{{}}}", words(item).join(" ")).into()],
        _ => words(item),
    }
}

/// The facts of a set. Those with spaces in them get commas between.
pub(super) fn fact_words(facts: &Facts) -> Vec<Cow<'_, str>> {
    let mut words: Vec<Cow<'_, str>> = facts.iter().map(printable).collect();
    if words.len() > LONG_SET {
        words = shorten_runs(words);
    }
    if words.iter().any(|word| word.contains(' ')) {
        words.iter_mut().rev().skip(1).for_each(|word| word.to_mut().push(','));
    }
    words
}

fn shorten_runs(words: Vec<Cow<'_, str>>) -> Vec<Cow<'_, str>> {
    fn numbered(word: &str) -> Option<(&str, u64)> {
        let (stem, digits) = word.split_at(word.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        (!stem.contains(' ') && !digits.starts_with('0')).then_some((stem, digits.parse().ok()?))
    }
    let follows = |a: &Cow<'_, str>, b: &Cow<'_, str>| {
        numbered(a).zip(numbered(b)).is_some_and(|((a, first), (b, next))| a == b && first == next - 1)
    };
    let mut shortened = Vec::new();
    for run in words.chunk_by(follows) {
        match run {
            [first, .., last] if run.len() >= SHORTEST_RUN => {
                shortened.push(format!("{first}..{last}").into())
            }
            _ => shortened.extend_from_slice(run),
        }
    }
    shortened
}
