//! `lcm`: the tables of lazy code motion.

use quad_ir::Cfg;

use super::expressions::{expression_table, kill_steps, sets, spell};
use crate::analysis::Expressions;
use crate::dataflow::{BitSet, solve};
use crate::report::{DataflowReport, Facts, Findings, Report, ReportError, Subject, Table};
use crate::textbook::{Anticipated, AvailableExprs, Later};

impl DataflowReport for Later {
    const NAME: &'static str = "later";
    const SUMMARY: &'static str = "The expressions whose computation can be put off this far";

    fn new(subject: &Subject<'_>) -> Later {
        let (func, cfg) = (subject.func, subject.analysis::<Cfg>());
        let anticipated = solve(Anticipated::new(func, &cfg, sets(subject)), func, &cfg);
        Later::new(func, &anticipated, &solve(AvailableExprs(sets(subject)), func, &cfg))
    }

    fn show(&self, fact: &BitSet, subject: &Subject<'_>) -> Facts {
        spell(subject, fact.iter())
    }

    fn fact_bytes(&self, _: &Subject<'_>) -> usize {
        self.sets.members().len() / 8
    }
}

pub(super) struct LcmTables;

impl Report for LcmTables {
    const NAME: &'static str = "lcm";
    const SUMMARY: &'static str =
        "The tables of lazy code motion: where to insert each expression, and where to delete it";
    const HAS_FLOW: bool = true;

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let (func, cfg) = (subject.func, subject.analysis::<Cfg>());
        // Each block keeps five sets for the last problem, and one for each of the three.
        subject.limit.allow_states(8 * func.block_bound(), subject.analysis::<Expressions>().count() / 8)?;
        subject.limit.allow_states(1, kill_steps(subject))?;
        let (flow, later) = subject.flow(<Later as DataflowReport>::new(subject))?;

        let cell = |set: &BitSet| subject.counted(spell(subject, set.iter()));
        let columns =
            &["block", "used", "killed", "anticipated_in", "anticipated_out", "available_out", "delete"];
        let mut blocks = Table::new("sets", columns);
        let mut edges = Table::new("edges", &["from", "to", "earliest", "later", "insert"]);
        let mut add_edge = |source: Option<_>, target| {
            let sets = [
                later.analysis().earliest(source, target),
                later.later(source, target),
                later.insertions(source, target),
            ];
            let ends = [source.map_or("ENTRY", |it| subject.block(it)).into(), subject.block(target).into()];
            let cells = ends.into_iter().map(Ok).chain(sets.iter().map(cell));
            cells.collect::<Result<Vec<_>, ReportError>>().map(|cells| edges.push(source, cells))
        };
        add_edge(None, func.entry())?;
        for block in func.blocks().filter(|&block| cfg.is_reachable(block)) {
            let (own, deleted) = (&later.analysis().blocks[block], later.deletions(block));
            let sets = [
                &own.used,
                &own.killed,
                &own.anticipated[0],
                &own.anticipated[1],
                &own.available_out,
                &deleted,
            ];
            let cells = [Ok(subject.block(block).into())].into_iter().chain(sets.map(cell));
            blocks.push(block, cells.collect::<Result<Vec<_>, _>>()?);
            cfg.successors(block).iter().try_for_each(|&target| add_edge(Some(block), target))?;
        }
        Ok(Findings { flow: Some(flow), ..Findings::of([blocks, edges, expression_table(subject)]) })
    }
}
