//! The dependences between the statements of one block: which must stay ahead of which.

use quad_ir::{Cfg, Effects, Function, Op, Quad, QuadId, Reg};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::analysis::{Footprint, Location, Regions, Ssa};
use crate::dataflow::BitSet;

/// Why one statement must come before another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// The later one reads the register that the earlier one assigns.
    True(Reg),
    /// The later one assigns a register that the earlier one reads.
    Anti(Reg),
    /// Both assign this register.
    Output(Reg),
    /// One may write memory or a global that the other touches.
    Memory,
    /// Swapping them could be seen, through output, a trap or a call.
    Order,
    /// The later one ends the block, or is guarded by the `catch` that does. Or the earlier one is the `caught`
    /// that starts it.
    Control,
}

/// An edge of the dependence DAG, between indices of statements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependence {
    /// The later statement.
    pub to: usize,
    /// The earlier statement.
    pub from: usize,
    /// Why.
    pub reason: Reason,
}

/// The dependence DAG of a run of statements in one block, sorted by the later statement. A statement is
/// one quad or several, and the registers that are `is_internal` to statements make no edges.
///
/// An edge for an effect is left out where other such edges imply it. Finding that out takes time and bits
/// quadratic in the number of statements with effects.
pub fn dependences(
    func: &Function,
    cx: &mut Context<'_>,
    statements: &[Vec<QuadId>],
    is_internal: impl Fn(Reg) -> bool,
) -> Vec<Dependence> {
    let mut edges = through_registers(func, statements, is_internal);
    edges.extend(through_effects(func, cx, statements));
    if statements
        .first()
        .and_then(|first| first.first())
        .is_some_and(|&id| matches!(func.op(id), Op::Caught(_)))
    {
        let mut is_source = vec![true; statements.len()];
        edges.iter().for_each(|edge| is_source[edge.to] = false);
        let sources = (1..statements.len()).filter(|&to| is_source[to]);
        edges.extend(sources.map(|to| Dependence { to, from: 0, reason: Reason::Control }));
    }
    // A terminator comes last, and a `catch` comes straight after the quad that it guards.
    let pinned = match statements.last().and_then(|last| last.last()).map(|&id| func.op(id)) {
        Some(Op::Catch(_)) => 2,
        op => usize::from(op.is_some_and(Op::is_terminator)),
    };
    for to in statements.len().saturating_sub(pinned)..statements.len() {
        let mut is_sink = vec![true; to];
        edges.iter().filter(|edge| edge.to <= to).for_each(|edge| is_sink[edge.from] = false);
        let sinks = (0..to).filter(|&from| is_sink[from]);
        edges.extend(sinks.map(|from| Dependence { to, from, reason: Reason::Control }));
    }
    edges.sort_unstable();
    edges.dedup();
    edges
}

#[derive(Default)]
struct Mentions {
    assigner: Option<usize>,
    readers_since: Vec<usize>,
}

fn through_registers(
    func: &Function,
    statements: &[Vec<QuadId>],
    is_internal: impl Fn(Reg) -> bool,
) -> Vec<Dependence> {
    let mut edges = Vec::new();
    let mut mentions = FxHashMap::<Reg, Mentions>::default();
    for (to, statement) in statements.iter().enumerate() {
        let mut depend = |from: Option<usize>, reason| {
            edges.extend(from.filter(|&from| from != to).map(|from| Dependence { to, from, reason }));
        };
        for quad in statement.iter().map(|&id| func.quad(id)) {
            for reg in quad.uses().filter(|&reg| !is_internal(reg)) {
                let earlier = mentions.entry(reg).or_default();
                depend(earlier.assigner, Reason::True(reg));
                earlier.readers_since.push(to);
            }
            for &reg in quad.defs.iter().filter(|&&reg| !is_internal(reg)) {
                let earlier = mentions.entry(reg).or_default();
                earlier.readers_since.drain(..).for_each(|from| depend(Some(from), Reason::Anti(reg)));
                depend(earlier.assigner.replace(to), Reason::Output(reg));
            }
        }
    }
    edges
}

/// What one quad does beside assigning registers.
struct Action {
    effects: Effects,
    read: Footprint,
    written: Footprint,
}

impl Action {
    fn of(func: &Function, cx: &mut Context<'_>, quad: Quad<'_>) -> Option<Action> {
        let effects = Some(cx.effects(func, quad)).filter(|effects| !effects.is_empty())?;
        let (regions, ssa) = (cx.analysis::<Regions>(func), cx.analysis::<Ssa>(func));
        let has_values = cx.analysis::<Cfg>(func).is_reachable(func.block_of(quad.id));
        let at = has_values.then(|| Location::in_ssa(func, cx.decls(), &regions, &ssa, quad)).flatten();
        let read = Footprint::read(func, &regions, quad, effects, at);
        Some(Action { effects, read, written: Footprint::written(func, &regions, quad, effects, at) })
    }

    fn conflict(&self, other: &Action) -> Option<Reason> {
        let disturbs =
            |a: &Action, b: &Action| a.written.may_overlap(&b.read) || a.written.may_overlap(&b.written);
        // Footprints have answered for state against state, more exactly than the flags would.
        let is_seen =
            |a: &Action, b: &Action| (a.effects - Effects::READS - Effects::WRITES).conflicts_with(b.effects);
        if disturbs(self, other) || disturbs(other, self) {
            Some(Reason::Memory)
        } else {
            (is_seen(self, other) || is_seen(other, self)).then_some(Reason::Order)
        }
    }
}

fn through_effects(func: &Function, cx: &mut Context<'_>, statements: &[Vec<QuadId>]) -> Vec<Dependence> {
    let mut actions =
        |ids: &[QuadId]| ids.iter().filter_map(|&id| Action::of(func, cx, func.quad(id))).collect();
    let mut acting: Vec<(usize, Vec<Action>)> =
        statements.iter().map(|ids| actions(ids)).enumerate().collect();
    acting.retain(|(_, actions)| !actions.is_empty());

    let mut edges = Vec::new();
    let mut ancestors: Vec<BitSet> = Vec::new();
    for (later, (to, mine)) in acting.iter().enumerate() {
        let mut ordered = BitSet::empty(acting.len());
        for (earlier, (from, theirs)) in acting[..later].iter().enumerate().rev() {
            if !ordered.contains(earlier)
                && let Some(reason) = mine.iter().find_map(|a| theirs.iter().find_map(|b| a.conflict(b)))
            {
                edges.push(Dependence { to: *to, from: *from, reason });
                ordered.union_with(&ancestors[earlier]);
            }
        }
        ordered.insert(later);
        ancestors.push(ordered);
    }
    edges
}
