//! Finds the computations that repeat an earlier one: within each block, and then across the flow graph.

use std::rc::Rc;

use quad_ir::{Block, Cfg, EntityRef, Function, Operand, Quad, QuadId};
use rustc_hash::FxHashSet;

use crate::analysis::{ExprId, ExpressionSets, Expressions, Footprint, MemoryBudget, MemoryFacts};
use crate::dataflow::{Solution, solve_within};
use crate::textbook::AvailableExprs;
use crate::{Analysis, Context};

/// What a computation's own block says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InBlock {
    /// The block has killed the expression, or this is a store, so it must run.
    Killed,
    /// The block has neither killed nor computed it, so it is redundant if it is available on entry.
    UpwardExposed,
    /// An `earlier` quad computed it. `is_held` says whether that quad's result still has the value.
    Redundant { earlier: QuadId, is_held: bool },
}

/// One computation of an expression that has several.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Occurrence {
    pub(crate) quad: QuadId,
    pub(crate) block: Block,
    pub(crate) expression: ExprId,
    pub(crate) in_block: InBlock,
}

/// The occurrences of repeated expressions in reachable blocks, in reverse postorder.
pub(crate) struct Occurrences {
    pub(crate) table: Rc<Expressions>,
    pub(crate) all: Vec<Occurrence>,
    /// `None` if no expression could be reused across blocks, or if the problem is too large.
    pub(crate) available: Option<Solution<AvailableExprs>>,
}

impl Analysis for Occurrences {
    fn compute(func: &Function, cx: &mut Context<'_>) -> Occurrences {
        let occurrences = Occurrences::scan_blocks(func, cx);
        Occurrences { available: occurrences.solve(func, cx), ..occurrences }
    }
}

impl Occurrences {
    /// Whether the expression is available where it is computed.
    pub(super) fn is_redundant(&self, at: &Occurrence) -> bool {
        match (at.in_block, &self.available) {
            (InBlock::UpwardExposed, Some(available)) => available
                .analysis()
                .0
                .bit(at.expression)
                .is_some_and(|bit| available.entering(at.block).contains(bit)),
            (in_block, _) => matches!(in_block, InBlock::Redundant { .. }),
        }
    }

    /// The local step. Times are counted in quads, so that a kill is one stamp however much it kills.
    fn scan_blocks(func: &Function, cx: &mut Context<'_>) -> Occurrences {
        let (table, costs) = (cx.analysis::<Expressions>(func), cx.costs());
        let (mut all, mut now) = (Vec::new(), 0u32);
        let mut assigned_at = vec![0; func.reg_bound()];
        let mut computed_at: Vec<(u32, Option<QuadId>)> = vec![(0, None); table.count()];
        let mut unwritten_since = MemoryFacts::default();
        let memory_budget = MemoryBudget::new(cx);
        let write_budget =
            cx.budget(32, "a load after very many writes in its block is not looked for in others");
        let mut writes: Vec<&Footprint> = Vec::new();
        for &block in cx.analysis::<Cfg>(func).reverse_postorder() {
            let block_start = now;
            unwritten_since.clear();
            writes.clear();
            for quad in func.quads(block) {
                now += 1;
                if let Some(written) = table.written_by(quad.id) {
                    unwritten_since.forget(written);
                    writes.push(written);
                }
                if let Some(expression) = table.attempted_by(quad.id).filter(|&it| table.is_repeated(it))
                    && costs.is_worth_keeping(func, quad)
                {
                    let location = table.location(expression);
                    let since = location.map_or(Some(0), |location| unwritten_since.get(location));
                    let assigned = table.get(expression).regs().map(|reg| assigned_at[reg.index()]).max();
                    let is_unkilled_since =
                        |then| assigned < Some(then) && since.is_some_and(|it| it <= then);
                    let is_unwritten =
                        |at| write_budget.allows(writes.len()) && !writes.iter().any(|it| it.may_touch(at));
                    let in_block = match computed_at[expression.index()] {
                        _ if quad.defs.is_empty() => InBlock::Killed,
                        (then, Some(earlier)) if then > block_start && is_unkilled_since(then) => {
                            let holder = result(func.quad(earlier)).reg();
                            let is_held = holder.is_none_or(|it| assigned_at[it.index()] <= then);
                            InBlock::Redundant { earlier, is_held }
                        }
                        _ if assigned <= Some(block_start) && location.is_none_or(is_unwritten) => {
                            InBlock::UpwardExposed
                        }
                        _ => InBlock::Killed,
                    };
                    if !matches!(in_block, InBlock::Redundant { is_held: true, .. }) {
                        computed_at[expression.index()] = (now, Some(quad.id));
                    }
                    if let (Some(location), None) = (location, since) {
                        unwritten_since.insert(location, now, &memory_budget);
                    }
                    all.push(Occurrence { quad: quad.id, block, expression, in_block });
                }
                quad.defs.iter().for_each(|reg| assigned_at[reg.index()] = now);
            }
        }
        Occurrences { table, all, available: None }
    }

    /// The global step. It solves available expressions for those that one block exposes and another computes.
    fn solve(&self, func: &Function, cx: &mut Context<'_>) -> Option<Solution<AvailableExprs>> {
        let mut uses = vec![(None, false, false); self.table.count()];
        for at in &self.all {
            let (last_block, is_in_several, is_exposed) = &mut uses[at.expression.index()];
            *is_in_several |= last_block.replace(at.block).is_some_and(|it| it != at.block);
            *is_exposed |= at.in_block == InBlock::UpwardExposed;
        }
        let mut members =
            Vec::from_iter(self.table.iter().filter(|id| matches!(uses[id.index()], (_, true, true))));

        // The problem is bounded in the bits of one set and of all. A write may visit a set of loads for each space
        // of memory, so bits times spaces is bounded too.
        let budget = |amount| cx.budget(amount, "some expressions are reused only within blocks");
        let bits = budget((1 << 14).min((1 << 28) / func.block_bound()));
        if !bits.allows(members.len()) {
            members.truncate(bits.left());
        }
        let (mut spaces, room) = (FxHashSet::default(), budget((1 << 18) / members.len().max(1)));
        members.retain(|&member| {
            let space = self.table.location(member).map(|location| location.base.space);
            space.is_none_or(|it| spaces.contains(&it) || room.allows(spaces.len() + 1) && spaces.insert(it))
        });
        if members.is_empty() {
            return None;
        }
        let visits = budget(24 * func.block_bound() + 1000);
        let analysis = AvailableExprs(ExpressionSets::of(func, Rc::clone(&self.table), members));
        solve_within(analysis, func, &cx.analysis::<Cfg>(func), visits).ok()
    }
}

/// What a computation leaves its value in: the register that it defines, or what it stores.
pub(super) fn result(quad: Quad<'_>) -> Operand {
    quad.def().map_or_else(|| quad.operands[quad.operands.len() - 1], Operand::from)
}
