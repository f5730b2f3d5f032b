//! What the walk carries along edges: the numbers that reach each join, memory, and branch conditions.

use std::rc::Rc;

use quad_ir::{Block, Cfg, EntityRef, Function, Op};

use super::numbers::Number;
use super::walk::Walk;
use crate::Context;
use crate::analysis::{Dominators, Joins, MemoryFacts, Range};

pub(super) struct Edges {
    cfg: Rc<Cfg>,
    dominators: Rc<Dominators>,
    joins: Rc<Joins>,
    blocks: Vec<Incoming>,
    /// How many of those have memory.
    waiting: usize,
    /// For each join: the number that every edge so far has brought, if one, and bounds on all that came.
    arrived: Vec<(Option<Number>, Range)>,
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
    pub(super) fn new(func: &Function, cx: &mut Context<'_>) -> Edges {
        let (cfg, joins) = (cx.analysis::<Cfg>(func), cx.analysis::<Joins>(func));
        let arrived = vec![(None, Range::only(0)); joins.count()];
        let mut edges = Edges {
            blocks: vec![Incoming::default(); func.block_bound()],
            waiting: 0,
            arrived,
            cfg,
            dominators: cx.analysis(func),
            joins,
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
        self.waiting -= usize::from(incoming.memory.is_some());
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
        for (&reg, join) in self.joins.at(block).iter().zip(self.joins.numbers(block)) {
            let number = match self.arrived[join] {
                (Some(number), _) if is_complete => {
                    walk.assign(reg, number);
                    number
                }
                _ => walk.assign_unknown(reg),
            };
            let bounds = if is_complete { Some(self.arrived[join].1) } else { walk.census.of(reg).range() };
            if let Some(bounds) = bounds.filter(|_| walk.jobs.ranges) {
                walk.knowledge.narrow(&walk.numbers, number, bounds);
            }
        }
        match incoming.memory.filter(|_| is_complete) {
            Some(memory) => walk.memory = *memory,
            None => walk.memory.clear(),
        }
        if let (true, 1, Some((condition, holds))) = (is_complete, incoming.live, incoming.condition) {
            walk.knowledge.assume(&walk.numbers, condition, holds);
        }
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
                    if yes != no && walk.jobs.ranges =>
                {
                    Some((tested, holds == (target == yes)))
                }
                _ => None,
            };
            if let Some(memory) = &mut incoming.memory {
                memory.retain(|location, number| walk.memory.get(location) == Some(*number));
            } else if is_first
                && !walk.memory.is_empty()
                && self.waiting < MemoryFacts::<Number>::MOST_WAITING
            {
                self.waiting += 1;
                incoming.memory = Some(Box::new(walk.memory.carried()));
            }
            for (&reg, join) in self.joins.at(target).iter().zip(self.joins.numbers(target)) {
                let number = walk.contents.get(reg).expect("a register with joins is tracked from the entry");
                let range = walk.knowledge.range(&walk.numbers, number);
                self.arrived[join] = match self.arrived[join] {
                    _ if is_first => (Some(number), range),
                    (same, bounds) => (same.filter(|&same| same == number), bounds.hull(range)),
                };
            }
        }
    }
}
