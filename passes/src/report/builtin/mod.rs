//! The reports that come with `quad`. They use nothing that a plug-in cannot.

mod alive_defs;
mod blocks;
mod chains;
mod control;
mod def_use;
mod deps;
mod expressions;
mod induction;
mod interference;
mod lcm;
mod registers;
mod ssa;
mod values;

use quad_ir::{Block, QuadId};

use super::{Cell, Graph, Node, Statement, Subject};
use crate::Registry;
use crate::textbook::{
    AvailableCopies, AvailableExprs, Integers, Interval, Liveness, PointsTo, ReachingDefs, Signs,
    VeryBusyExprs,
};

pub(crate) fn register(registry: Registry) -> Registry {
    registry
        .report::<def_use::DefUseTable>()
        .dataflow::<ReachingDefs>()
        .dataflow::<AvailableExprs>()
        .dataflow::<Liveness>()
        .dataflow::<VeryBusyExprs>()
        .report::<registers::ConstantTables>()
        .report::<expressions::Redundant>()
        .report::<chains::ChainTables>()
        .report::<alive_defs::AliveDefs>()
        .report::<deps::Deps>()
        .report::<control::DominatorTable>()
        .report::<control::PostDominatorTable>()
        .report::<control::LoopTable>()
        .report::<blocks::Blocks>()
        .report::<blocks::Dag>()
        .report::<blocks::NextUses>()
        .dataflow::<AvailableCopies>()
        .report::<ssa::SsaTables>()
        .report::<lcm::LcmTables>()
        .report::<induction::InductionTable>()
        .report::<interference::InterferenceTables>()
        .dataflow::<PointsTo>()
        .dataflow::<Integers<Signs>>()
        .dataflow::<Integers<Interval>>()
}

/// Each block, with its statements.
fn block_statements<'s>(subject: &'s Subject<'_>) -> impl Iterator<Item = (Block, &'s [Statement])> {
    let mut rest = subject.statements();
    subject.func.blocks().map(move |block| {
        let count = rest.iter().take_while(|statement| statement.block == block).count();
        (block, rest.split_off(..count).unwrap_or_default())
    })
}

/// A row that starts with a statement's block, number and text.
fn statement_row(
    subject: &Subject<'_>,
    statement: &Statement,
    rest: impl IntoIterator<Item = Cell>,
) -> Vec<Cell> {
    let start =
        [subject.block(statement.block).into(), statement.number.into(), subject.statement(statement).into()];
    start.into_iter().chain(rest).collect()
}

/// The numbers of the statements that hold these quads, which are in layout order. A fragment's end is
/// `end`.
fn statement_numbers(subject: &Subject<'_>, quads: impl IntoIterator<Item = QuadId>) -> Cell {
    let number =
        |id| subject.statement_of(id).map_or_else(|| "end".into(), |statement| statement.number.into());
    let mut numbers: Vec<Cell> = quads.into_iter().map(number).collect();
    numbers.dedup();
    Cell::List(numbers)
}

/// A node per statement, in order, and no edges yet.
fn statement_graph(subject: &Subject<'_>) -> Graph {
    let node = |statement: &Statement| Node {
        title: format!("{} in {}", statement.number, subject.block(statement.block)),
        code: vec![subject.statement(statement)],
    };
    Graph { nodes: subject.statements().iter().map(node).collect(), ..Graph::default() }
}
