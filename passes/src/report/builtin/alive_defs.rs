//! `alive-defs`: the definitions that were made before a statement and are used there or later.
//!
//! Such a definition reaches the statement, and its register is live there.

use quad_ir::{EntityRef, QuadId, Reg, SecondaryMap};
use rustc_hash::FxHashSet;

use super::{chains, statement_row};
use crate::report::{Findings, Limit, Report, ReportError, Statement, Subject, Table};
use crate::textbook::{Chains, Definition, Liveness};

pub(super) struct AliveDefs;

impl Report for AliveDefs {
    const NAME: &'static str = "alive-defs";
    const SUMMARY: &'static str = "At each statement, the earlier definitions that are used there or later";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let func = subject.func;
        subject.limit.allow_states(func.block_bound(), func.reg_bound() / 8)?;
        let reaching = subject.solve(Chains::problem(func))?;
        let chains = subject.chains_from(&reaching)?;
        let liveness = subject.solve(Liveness)?;

        let mut table = Table::new("statements", &["block", "number", "statement", "uses", "alive", "count"]);
        let mut latest = SecondaryMap::<Reg, Option<QuadId>>::new();
        for statements in subject.statements().chunk_by(|a, b| a.block == b.block) {
            let block = statements[0].block;
            let at_bottom = liveness.entering(block).iter().map(Reg::new);
            for (statement, live) in statements.iter().zip(live_before(subject, statements, at_bottom)?) {
                let mut alive = Vec::new();
                for reg in live {
                    match latest[reg].filter(|&id| func.block_of(id) == block) {
                        Some(id) => alive.push(Definition::by(id, reg)),
                        None => alive.extend(reaching.analysis().reaching(reaching.entering(block), reg)),
                    }
                }
                let alive = subject.definition_facts(alive);
                let count = alive.len();
                let cells =
                    [chains::uses(subject, &chains, statement).into(), subject.counted(alive)?, count.into()];
                table.push(block, statement_row(subject, statement, cells));
                func.quad(statement.last).defs.iter().for_each(|&reg| latest[reg] = Some(statement.last));
            }
        }
        Ok(Findings::of([table]))
    }
}

/// The live registers before each of a block's statements. The set is sparse, because a bit set would cost
/// every register of the function at every statement.
fn live_before(
    subject: &Subject<'_>,
    statements: &[Statement],
    at_bottom: impl Iterator<Item = Reg>,
) -> Result<Vec<Vec<Reg>>, ReportError> {
    let mut live: FxHashSet<Reg> = at_bottom.collect();
    let (mut sets, mut total) = (Vec::new(), 0);
    let mut firsts = statements.iter().rev().map(|statement| statement.first).peekable();
    for quad in subject.func.quads(statements[0].block).rev() {
        quad.defs.iter().for_each(|reg| _ = live.remove(reg));
        live.extend(quad.uses());
        if firsts.next_if_eq(&quad.id).is_some() {
            total += live.len();
            subject.limit.allow_states(total, Limit::BYTES_PER_FACT)?;
            sets.push(live.iter().copied().collect());
        }
    }
    sets.reverse();
    Ok(sets)
}
