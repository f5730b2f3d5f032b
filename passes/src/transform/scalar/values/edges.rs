//! What the walk carries along edges: the numbers that reach each phi, memory, and branch conditions.

use std::rc::Rc;

use quad_ir::{Block, Cfg, EntityRef, Function, Op, Type};

use super::counters::Counters;
use super::numbers::Number;
use super::walk::Walk;
use crate::Context;
use crate::analysis::{Dominators, MemoryFacts, PhiPlacement, Range};

pub(super) struct Edges {
    cfg: Rc<Cfg>,
    dominators: Rc<Dominators>,
    placement: Rc<PhiPlacement>,
    blocks: Vec<Incoming>,
    /// For each phi: the number that every edge so far has brought, if one, and bounds on all that came.
    arrived: Vec<(Option<Number>, Range)>,
    /// For each phi of a managed reference, a type of all that came. It is empty until there is one.
    arrived_types: Vec<Option<Type>>,
    counters: Counters,
}

#[derive(Clone, Default)]
struct Incoming {
    is_walked: bool,
    is_dead: bool,
    /// How many edges have been walked, and how many of those can be taken.
    seen: u32,
    live: u32,
    memory: Option<Box<MemoryFacts<Number>>>,
    /// The `bool` that the last edge tested, and what it was.
    condition: Option<(Number, bool)>,
}

impl Edges {
    pub(super) fn new(func: &Function, cx: &mut Context<'_>, counters: Counters) -> Edges {
        let (cfg, placement) = (cx.analysis::<Cfg>(func), cx.analysis::<PhiPlacement>(func));
        let arrived = vec![(None, Range::only(0)); placement.count()];
        let mut edges = Edges {
            blocks: vec![Incoming::default(); func.block_bound()],
            arrived,
            arrived_types: Vec::new(),
            counters,
            cfg,
            dominators: cx.analysis(func),
            placement,
        };
        for block in func.blocks() {
            if !edges.cfg.is_reachable(block) {
                edges.pass_over(block);
            }
        }
        edges
    }

    fn pass_over(&mut self, dead: Block) {
        self.cfg.successors(dead).iter().for_each(|next| self.blocks[next.index()].seen += 1);
    }

    /// Sets up the top of the walk's block, and says whether any edge into it can be taken.
    pub(super) fn arrive(&mut self, walk: &mut Walk<'_, '_>) -> bool {
        let block = walk.block;
        let incoming = std::mem::take(&mut self.blocks[block.index()]);
        incoming.memory.iter().for_each(|_| walk.memory_budget.release());
        let is_complete =
            incoming.seen as usize == self.cfg.predecessors(block).len() && block != walk.func.entry();
        let is_below_dead =
            self.dominators.immediate(block).is_some_and(|above| self.blocks[above.index()].is_dead);
        self.blocks[block.index()].is_walked = true;
        if is_complete && incoming.live == 0 || is_below_dead {
            self.blocks[block.index()].is_dead = true;
            self.pass_over(block);
            return false;
        }
        for (&reg, phi) in self.placement.at(block).iter().zip(self.placement.numbers(block)) {
            let number = match self.arrived[phi] {
                (Some(number), _) if is_complete => {
                    walk.assign(reg, number);
                    number
                }
                _ => walk.assign_unknown(reg),
            };
            let bounds = if is_complete { Some(self.arrived[phi].1) } else { walk.census.of(reg).range() };
            if let Some(bounds) = bounds.filter(|_| walk.jobs.ranges) {
                walk.knowledge.narrow(&walk.numbers, number, bounds);
            }
            if is_complete {
                let ty = self.arrived_types.get(phi).copied().flatten();
                ty.inspect(|&ty| walk.learn_type(number, ty));
            } else if let Some(counter) = self.counters.at(block, reg)
                && incoming.live > 0
                && incoming.seen as usize + counter.back_edges == self.cfg.predecessors(block).len()
            {
                walk.bound_counter(number, counter, self.arrived[phi]);
            }
        }
        match incoming.memory.filter(|_| is_complete) {
            Some(memory) => walk.memory = *memory,
            None => walk.memory.clear(),
        }
        if let (true, 1, Some((condition, holds))) = (is_complete, incoming.live, incoming.condition) {
            walk.assume(condition, holds);
        }
        walk.resume_guarded(self.cfg.sole_predecessor(block));
        true
    }

    /// Sends what holds at the bottom of the walk's block along its edges. `condition` is a `bool`, and
    /// what it is when the block's branch goes to its first target.
    pub(super) fn leave(&mut self, walk: &mut Walk<'_, '_>, condition: Option<(Number, bool)>) {
        let op = walk.func.terminator(walk.block).op;
        for &target in self.cfg.successors(walk.block) {
            let incoming = &mut self.blocks[target.index()];
            incoming.seen += 1;
            if incoming.is_walked || matches!(op, Op::Jump(only) if only != target) {
                continue;
            }
            incoming.live += 1;
            let is_first = incoming.live == 1;
            incoming.condition = match (op, condition) {
                (Op::Branch { targets: [yes, no], .. }, Some((tested, holds)))
                    if yes != no && (walk.jobs.ranges || walk.jobs.checks) =>
                {
                    Some((tested, holds == (target == yes)))
                }
                _ => None,
            };
            if let Some(memory) = &mut incoming.memory {
                memory.retain(|location, number| walk.memory.get(location) == Some(*number));
            } else if is_first && !walk.memory.is_empty() {
                incoming.memory = walk.memory_budget.carry(&walk.memory).map(Box::new);
            }
            for (&reg, phi) in self.placement.at(target).iter().zip(self.placement.numbers(target)) {
                let number = walk.renaming.get(reg).expect("a register with phis is tracked from the entry");
                let range = walk.knowledge.range(&walk.numbers, number);
                self.arrived[phi] = match self.arrived[phi] {
                    _ if is_first => (Some(number), range),
                    (same, bounds) => (same.filter(|&same| same == number), bounds.hull(range)),
                };
                if walk.func.type_of(reg).as_managed().is_some() {
                    self.arrived_types.resize(self.arrived.len(), None);
                    let (known, joined) = (walk.known_type(number), &mut self.arrived_types[phi]);
                    *joined = walk.cx.decls().common_supertype(joined.unwrap_or(known), known);
                }
            }
        }
    }
}
