//! Counts the quads executed, by function and by line.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use quad_ir::interp::Step;
use quad_ir::{EntityRef, Module, Position};

use crate::Listing;
use crate::printable::printable;

pub(super) struct Profile<'a> {
    module: &'a Module,
    /// By function, and then by quad.
    counts: Vec<Vec<u64>>,
}

impl<'a> Profile<'a> {
    pub(super) fn new(module: &'a Module) -> Profile<'a> {
        let zeros = |id| vec![0; module.body(id).map_or(0, |func| func.quad_bound())];
        Profile { module, counts: module.decls.functions.keys().map(zeros).collect() }
    }

    #[inline]
    pub(super) fn count(&mut self, step: &Step<'_>) {
        self.counts[step.func.index()][step.quad.index()] += 1;
    }

    /// A table of the functions that ran, and one of their lines if they have any.
    pub(super) fn tables(&self, source: &Listing) -> String {
        let (mut by_function, mut by_line, lines) = (Vec::new(), Vec::new(), source.lines());
        for (id, func) in self.module.functions() {
            let name = &self.module.decls.functions[id].name;
            let mut counts = BTreeMap::<_, u64>::new();
            for quad in func.all_quads().filter(|quad| !func.is_implicit(quad.id)) {
                let line = func.position(quad.id).map(|position| position.line.get());
                *counts.entry(line).or_default() += self.counts[id.index()][quad.id.index()];
            }
            by_function.push((counts.values().sum(), name.clone()));
            by_line.extend(counts.into_iter().filter_map(|(line, count)| {
                let position = Position::new(line?, 0);
                Some((
                    count,
                    format!("{}  {}", source.place(Some(name), Some(position)), lines.quote(position)),
                ))
            }));
        }
        let total = by_function.iter().map(|(count, _)| count).sum();
        let has_lines = by_line.iter().any(|&(count, _)| count > 0);
        let text = table("function", by_function, total);
        if has_lines { text + "\n" + &table("line", by_line, total) } else { text }
    }
}

/// The rows that ran, the busiest first.
fn table(heading: &str, mut rows: Vec<(u64, String)>, total: u64) -> String {
    rows.retain(|&(count, _)| count > 0);
    rows.sort_by_key(|&(count, _)| Reverse(count));
    let row = |(count, title): (u64, String)| {
        format!("{count:12} {:5.1}%  {}\n", 100.0 * count as f64 / total as f64, printable(title.trim_end()))
    };
    format!("{:>12} {:>6}  {heading}\n", "quads", "share") + &rows.into_iter().map(row).collect::<String>()
}
