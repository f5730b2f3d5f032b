//! Finds the computations that repeat an earlier one: within each block, and then across the flow graph.

use std::rc::Rc;

use quad_ir::{Block, Cfg, EntityRef, Function, Op, Operand, Quad, QuadId};
use rustc_hash::FxHashSet;

use crate::analysis::{ExprId, ExpressionSets, Expressions, Footprint, MemoryFacts};
use crate::dataflow::{Solution, solve_within};
use crate::textbook::AvailableExprs;
use crate::{Analysis, Context};

/// Limits on the dataflow problem: bits in a set, bits in all sets, and visits to each block.
const MOST_TRACKED: usize = 1 << 14;
const MOST_BITS: usize = 1 << 28;
const MOST_VISITS: usize = 24;
/// A write may visit a set of loads for each space, so bits times spaces has a limit too.
const MOST_SPACE_BITS: usize = 1 << 18;
/// After this many writes in a block, no later load in it is looked for in other blocks.
const MOST_WRITES: usize = 32;

/// What a computation may take its value from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// Nothing: its block killed the expression, or it is a store.
    None,
    /// Other blocks, if the expression is available on entry.
    Exposed,
    /// An earlier quad of its block, whose result may still be `intact`.
    Local { earlier: QuadId, intact: bool },
}

/// One computation of an expression that has several.
#[derive(Clone, Copy, Debug)]
pub(super) struct Occurrence {
    pub(super) quad: QuadId,
    pub(super) block: Block,
    pub(super) expression: ExprId,
    pub(super) reach: Reach,
}

/// The occurrences of repeated expressions in reachable blocks, in reverse postorder.
pub(super) struct Occurrences {
    pub(super) table: Rc<Expressions>,
    pub(super) all: Vec<Occurrence>,
    /// `None` if no expression could be reused across blocks, or if the problem is too large.
    pub(super) availability: Option<Availability>,
}

impl Analysis for Occurrences {
    fn compute(func: &Function, cx: &mut Context<'_>) -> Occurrences {
        let occurrences = Occurrences::scan(func, cx);
        Occurrences { availability: occurrences.solve(func, cx), ..occurrences }
    }
}

/// Available expressions, for those that could matter.
pub(super) struct Availability(pub(crate) Solution<AvailableExprs>);

impl Availability {
    pub(super) fn bit(&self, expression: ExprId) -> Option<usize> {
        self.0.analysis().0.bit(expression)
    }

    pub(super) fn on_entry(&self, block: Block, expression: ExprId) -> bool {
        self.bit(expression).is_some_and(|bit| self.0.entering(block).contains(bit))
    }
}

/// What a computation leaves its value in: the register that it defines, or what it stores.
pub(super) fn result(quad: Quad<'_>) -> Operand {
    quad.def().map_or_else(|| quad.operands[quad.operands.len() - 1], Operand::from)
}

impl Occurrences {
    /// Scans each block. Times are counted in quads, so that a kill is one stamp however much it kills.
    fn scan(func: &Function, cx: &mut Context<'_>) -> Occurrences {
        let table = cx.analysis::<Expressions>(func);
        let mut all = Vec::new();
        let mut now = 0u32;
        let mut assigned_at = vec![0; func.reg_bound()];
        let mut computed_at: Vec<(u32, Option<QuadId>)> = vec![(0, None); table.count()];
        let mut unchanged_since = MemoryFacts::default();
        let mut writes: Vec<&Footprint> = Vec::new();
        // There, keeping a global in a register takes as many instructions as reading it again.
        let skips_globals = cx.costs().is_stack_machine;

        for &block in cx.analysis::<Cfg>(func).reverse_postorder() {
            let start = now;
            unchanged_since.clear();
            writes.clear();
            for quad in func.quads(block) {
                now += 1;
                if let Some(written) = table.written_by(quad.id) {
                    unchanged_since.forget(written);
                    writes.push(written);
                }
                if let Some(expression) = table.computed_by(quad.id).filter(|&it| table.is_repeated(it))
                    && !(skips_globals && matches!(quad.op, Op::GetGlobal(_) | Op::SetGlobal(_)))
                {
                    let location = table.location(expression);
                    let since = location.map_or(Some(0), |location| unchanged_since.get(location));
                    let assigned = table.get(expression).regs().map(|reg| assigned_at[reg.index()]).max();
                    let is_unwritten = |location| {
                        writes.len() <= MOST_WRITES
                            && !writes.iter().any(|written| written.may_touch(location))
                    };
                    let reach = match computed_at[expression.index()] {
                        _ if quad.defs.is_empty() => Reach::None,
                        (then, Some(earlier))
                            if then > start
                                && assigned < Some(then)
                                && since.is_some_and(|it| it <= then) =>
                        {
                            let holder = result(func.quad(earlier)).reg();
                            Reach::Local {
                                earlier,
                                intact: holder.is_none_or(|it| assigned_at[it.index()] <= then),
                            }
                        }
                        _ if assigned <= Some(start) && location.is_none_or(is_unwritten) => Reach::Exposed,
                        _ => Reach::None,
                    };
                    if !matches!(reach, Reach::Local { intact: true, .. }) {
                        computed_at[expression.index()] = (now, Some(quad.id));
                    }
                    if let (Some(location), None) = (location, since) {
                        unchanged_since.insert(location, now);
                    }
                    all.push(Occurrence { quad: quad.id, block, expression, reach });
                }
                quad.defs.iter().for_each(|reg| assigned_at[reg.index()] = now);
            }
        }
        Occurrences { table, all, availability: None }
    }

    /// Solves available expressions for those that one block exposes and another computes.
    fn solve(&self, func: &Function, cx: &mut Context<'_>) -> Option<Availability> {
        #[derive(Clone, Copy, Default)]
        struct Seen {
            block: Option<Block>,
            in_several: bool,
            exposed: bool,
        }
        let mut seen = vec![Seen::default(); self.table.count()];
        for occurrence in &self.all {
            let seen = &mut seen[occurrence.expression.index()];
            seen.in_several |= seen.block.replace(occurrence.block).is_some_and(|it| it != occurrence.block);
            seen.exposed |= occurrence.reach == Reach::Exposed;
        }
        let matters = |id: &ExprId| seen[id.index()].in_several && seen[id.index()].exposed;
        let mut members: Vec<ExprId> = self.table.iter().filter(matters).collect();
        let (wanted, room) = (members.len(), MOST_TRACKED.min(MOST_BITS / func.block_bound()));
        members.truncate(room);
        let (mut spaces, most_spaces) = (FxHashSet::default(), MOST_SPACE_BITS / members.len().max(1));
        members.retain(|&member| {
            let space = self.table.location(member).map(|location| location.base.space);
            space.is_none_or(|it| spaces.contains(&it) || spaces.len() < most_spaces && spaces.insert(it))
        });
        if members.len() < wanted {
            cx.explain_budget(&format!(
                "{} expressions are reused only within blocks",
                wanted - members.len()
            ));
        }
        if members.is_empty() {
            return None;
        }
        let analysis = AvailableExprs(ExpressionSets::of(func, Rc::clone(&self.table), members));
        let visits = MOST_VISITS * func.block_bound() + 1000;
        let solution = solve_within(analysis, func, &cx.analysis::<Cfg>(func), visits);
        solution
            .map(Availability)
            .inspect_err(|_| cx.explain_budget("expressions are reused only within blocks"))
            .ok()
    }
}
