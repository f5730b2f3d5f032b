//! Findings as tables for a terminal.

use std::fmt::Write;

use quad_passes::report::{BlockFacts, Cell, Facts, Findings, Flow, InOut, Subject, Table};

use super::{Tables, grid};
use crate::printable::printable;

/// The tables of one function, under its name if it has one.
pub(super) fn function(name: &str, findings: Findings, subject: &Subject<'_>, layout: &Tables) -> String {
    let tables = tables(findings, subject);
    let mut out = String::new();
    if !subject.decls.is_fragment {
        let _ = writeln!(out, "{0}func {1}{0:#}", layout.heading_style(), printable(name));
    }
    for (index, table) in tables.iter().enumerate() {
        if !table.rows.is_empty() {
            if index > 0 {
                let _ = writeln!(out, "\n{}:", table.name.replace('_', " "));
            }
            grid::write(&mut out, table, layout);
        } else if index == 0 {
            let _ = writeln!(out, "no {}", table.name.replace('_', " "));
        }
    }
    out
}

/// All that was found, as tables.
pub(super) fn tables(findings: Findings, subject: &Subject<'_>) -> Vec<Table> {
    let flow = findings.flow.map(|flow| flow_tables(flow, subject));
    flow.into_iter().flatten().chain(findings.tables).collect()
}

/// A sentence that names what is live at a fragment's end.
pub(super) fn assumption(live: &Facts, width: usize) -> String {
    let mut words = vec!["assumed live at the end:".into()];
    words.extend(if live.is_empty() { vec!["nothing".into()] } else { grid::fact_words(live) });
    grid::wrap(&words, width).join("\n") + "\n"
}

fn flow_tables(flow: Flow, subject: &Subject<'_>) -> Vec<Table> {
    let steps = subject.request.steps.then(|| steps(&flow, subject));
    let has_gen_kill = flow.blocks.iter().any(|block| block.gen_kill.is_some());
    let columns: &[_] =
        if has_gen_kill { &["block", "gen", "kill", "in", "out"] } else { &["block", "in", "out"] };
    let mut blocks = Table::new("blocks", columns);
    let columns: &[_] = match subject.request.per_quad && subject.is_numbered() {
        true => &["block", "number", "quad", "in", "out"],
        false => &["block", "quad", "in", "out"],
    };
    let mut quads = Table::new("quads", columns);
    for BlockFacts { block, gen_kill, facts, quads: at_quads } in flow.blocks {
        let label = || Cell::from(subject.block(block));
        let gen_kill = has_gen_kill.then(|| gen_kill.unwrap_or_default());
        let sets = gen_kill.into_iter().flatten().chain([facts.before, facts.after]).map(Cell::from);
        blocks.push(block, std::iter::once(label()).chain(sets).collect::<Vec<_>>());
        for (id, InOut { before, after }) in at_quads {
            let mut cells = vec![label()];
            cells.extend(subject.source_number(id).map(Cell::from));
            cells.extend([subject.printer().quad(id).into(), before.into(), after.into()]);
            quads.push(block, cells);
        }
    }
    [blocks].into_iter().chain(subject.request.per_quad.then_some(quads)).chain(steps).collect()
}

fn steps(flow: &Flow, subject: &Subject<'_>) -> Table {
    let mut table = Table::new("steps", &["round", "block", "in", "out", "changed"]);
    for round in 1..flow.rounds.len() {
        for (block, facts, has_changed) in flow.round(round) {
            let InOut { before, after } = facts.clone();
            table.push(
                block,
                [round.into(), subject.block(block).into(), before.into(), after.into(), has_changed.into()],
            );
        }
    }
    table
}
