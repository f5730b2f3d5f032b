//! `available-exprs`, `very-busy-exprs` and `redundant`: the analyses on the expression table.

use std::collections::BTreeSet;

use quad_ir::{Cfg, EntityRef};

use super::{statement_numbers, statement_row};
use crate::analysis::{ExprId, ExpressionSets, Expressions};
use crate::dataflow::BitSet;
use crate::report::{Cell, DataflowReport, Facts, Findings, Report, ReportError, Subject, Table, gen_kill};
use crate::textbook::{AvailableExprs, VeryBusyExprs};

/// Both problems have a bit for each row of the table, and show them alike.
macro_rules! report_on_expressions {
    ($problem:ident, $name:literal, $summary:literal) => {
        impl DataflowReport for $problem {
            const NAME: &'static str = $name;
            const SUMMARY: &'static str = $summary;

            fn new(subject: &Subject<'_>) -> Self {
                $problem(sets(subject))
            }

            fn show(&self, fact: &BitSet, subject: &Subject<'_>) -> Facts {
                spell(subject, fact.iter())
            }

            fn gen_kill(&self, _: &Subject<'_>, across: impl Fn(&mut BitSet)) -> Option<[BitSet; 2]> {
                Some(gen_kill(self.0.members().len(), across))
            }

            fn legend(&self, subject: &Subject<'_>) -> Option<Table> {
                Some(expression_table(subject))
            }

            fn fact_bytes(&self, _: &Subject<'_>) -> usize {
                self.0.members().len() / 8
            }

            fn transfer_steps(&self, subject: &Subject<'_>) -> usize {
                kill_steps(subject)
            }
        }
    };
}

report_on_expressions!(
    AvailableExprs,
    "available-exprs",
    "The expressions that every path has computed and not killed since"
);
report_on_expressions!(
    VeryBusyExprs,
    "very-busy-exprs",
    "The expressions that every path will compute before it kills them"
);

pub(super) fn sets(subject: &Subject<'_>) -> ExpressionSets {
    if subject.request.as_written {
        ExpressionSets::as_written(subject.func, subject.analysis::<Expressions>())
    } else {
        subject.with_context(|cx| ExpressionSets::all(subject.func, cx))
    }
}

/// An assignment visits its register's readers or every word of the set. A write asks of each space whether it
/// reaches it, and visits every word for each that it may.
pub(super) fn kill_steps(subject: &Subject<'_>) -> usize {
    let table = subject.analysis::<Expressions>();
    let words = table.count() / 64;
    let spaces: BTreeSet<_> = table.iter().filter_map(|id| Some(table.location(id)?.base.space)).collect();
    let write = spaces.len() + words * (1 + spaces.iter().filter(|space| !space.is_private()).count());
    let mut readers = vec![0; subject.func.reg_bound()];
    table.iter().flat_map(|id| table.get(id).regs()).for_each(|reg| readers[reg.index()] += 1);
    let steps = subject.func.all_quads().map(|quad| {
        let assignments: usize = quad.defs.iter().map(|reg| words.min(readers[reg.index()])).sum();
        assignments + table.written_by(quad.id).map_or(0, |_| write)
    });
    steps.sum()
}

pub(super) fn spell(subject: &Subject<'_>, bits: impl IntoIterator<Item = usize>) -> Facts {
    bits.into_iter().filter_map(|bit| subject.expression(ExprId::new(bit))).collect()
}

pub(super) fn expression_table(subject: &Subject<'_>) -> Table {
    let (func, expressions) = (subject.func, subject.analysis::<Expressions>());
    let mut quads = vec![Vec::new(); expressions.count()];
    for quad in func.all_quads().filter(|quad| !quad.defs.is_empty()) {
        if let Some(id) = expressions.computed_by(quad.id) {
            quads[id.index()].push(quad.id);
        }
    }
    let columns: &[_] =
        if subject.is_numbered() { &["expression", "numbers", "lines"] } else { &["expression", "lines"] };
    let mut table = Table::new("expressions", columns);
    for (id, quads) in expressions.iter().zip(quads) {
        let Some(text) = subject.expression(id) else { continue };
        let mut lines: Vec<usize> = quads.iter().filter_map(|&id| subject.line(id)).collect();
        lines.dedup();
        let numbers = subject.is_numbered().then(|| statement_numbers(subject, quads));
        table.push(
            None,
            Vec::from_iter([Some(text.into()), numbers, Some(Cell::list(lines))].into_iter().flatten()),
        );
    }
    table
}

pub(super) struct Redundant;

impl Report for Redundant {
    const NAME: &'static str = "redundant";
    const SUMMARY: &'static str = "The statements that compute an expression which is already available";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let (func, cfg) = (subject.func, subject.analysis::<Cfg>());
        let solution = subject.solve(AvailableExprs::new(subject))?;
        subject.refuse_by_sample(|block| spell(subject, solution.entering(block).iter()).len())?;

        let mut blocks = Table::new("blocks", &["label", "in", "out", "redundant"]);
        let mut statements = Table::new("statements", &["block", "number", "statement", "available"]);
        for block in func.blocks() {
            let mut found = Vec::new();
            solution.replay(func, block, |quad, available| {
                let computed = solution.analysis().0.computed_by(quad).filter(|_| !quad.defs.is_empty());
                // In a block that is never reached, everything is available and nothing is computed.
                let again = computed.filter(|&bit| available.contains(bit) && cfg.is_reachable(block));
                found.extend(subject.statement_of(quad.id).zip(again));
            });
            for same in found.chunk_by(|a, b| a.0.index == b.0.index) {
                let available = distinct(subject, same.iter().map(|&(_, bit)| bit));
                if !available.is_empty() {
                    statements.push(block, statement_row(subject, same[0].0, [available.into()]));
                }
            }
            let [before, after] = [solution.block_in(func, block), solution.block_out(func, block)]
                .map(|fact| subject.counted(spell(subject, fact.iter())));
            let redundant = distinct(subject, found.iter().map(|&(_, bit)| bit));
            blocks.push(block, [subject.block(block).into(), before?, after?, redundant.into()]);
        }
        Ok(Findings::of([blocks, statements, expression_table(subject)]))
    }
}

fn distinct(subject: &Subject<'_>, bits: impl Iterator<Item = usize>) -> Facts {
    spell(subject, bits.collect::<BTreeSet<_>>())
}
