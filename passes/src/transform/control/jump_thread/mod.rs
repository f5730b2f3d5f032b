//! Jump threading: where the way into a block settles a later branch, goes straight to that branch's target.
//!
//! ```text
//!    x = 0               =>       x = 0
//!    goto L                       goto M
//!    …                            …
//! L: if x == 0 goto M          L: if x == 0 goto M
//! ```
//!
//! The edge is led to a copy of the quads in between, without their branches. The copy runs only when the
//! original path would have, and does the same to every register that outlives it.
//!
//! No loop gets a second entry, so the flow stays reducible: an edge goes forward in one fixed order of the
//! blocks, or to the header of a loop that it is already in.

mod knowledge;

use std::rc::Rc;

use quad_ir::{Block, Cfg, EntityRef, Function, Op, QuadId, Reg};
use smallvec::SmallVec;

use super::{duplicate_before, is_straight};
use crate::analysis::{Locals, Loops};
use crate::{Context, FunctionPass, Options, Show};
use knowledge::Knowledge;

/// How many quads before an edge are looked at.
const HISTORY: usize = 24;
/// How many blocks a thread may cross, and how many quads each may have.
const PATH_BLOCKS: usize = 8;
const BLOCK_QUADS: usize = 16;

/// The `jump-thread` pass.
#[derive(Clone, Copy, Debug)]
pub struct JumpThread {
    /// How many quads may be copied for each branch that is skipped.
    pub budget: usize,
}

impl Default for JumpThread {
    fn default() -> JumpThread {
        JumpThread { budget: 4 }
    }
}

impl FunctionPass for JumpThread {
    const NAME: &'static str = "jump-thread";
    const SUMMARY: &'static str = "Skip a branch on the paths that have already settled it";
    const MAY_ADD_EFFECTS: bool = false;

    fn configure(&mut self, options: &mut Options) -> Result<(), String> {
        options.read("budget", &mut self.budget)
    }

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        if is_straight(func) {
            return;
        }
        let cfg = cx.analysis::<Cfg>(func);
        let threads = find(func, &cfg, cx);
        if threads.is_empty() {
            return;
        }
        let (locals, order) = (cx.analysis::<Locals>(func), Order::new(func, &cfg, cx));
        let mut room = func.quad_count() / 4 + 64;
        // Every thread was found on the function as it was. Leading an edge elsewhere changes neither the
        // quads of a block nor what holds on entering it, so they all stay valid.
        let mut plans = Vec::new();
        for thread in &threads {
            match thread.best_stop(func, &locals, &order, self.budget.min(room), cx) {
                Ok((stop, quads)) => {
                    room = room.saturating_sub(quads.len());
                    cx.explain(func, thread.branch(func, stop), |show| {
                        format!(
                            "{}, this always goes to `{}`; threaded",
                            thread.describe(show),
                            show.block(stop.target)
                        )
                    });
                    plans.push((thread, stop.target, quads));
                }
                Err(reason) => cx.explain(func, thread.branch(func, thread.stops[0]), |show| {
                    format!("{}, this is settled, but {reason}; left", thread.describe(show))
                }),
            }
        }
        cx.count("edges threaded", plans.len());
        cx.count("quads copied", plans.iter().map(|(.., quads)| quads.len()).sum());
        plans.iter().for_each(|(thread, target, quads)| thread.redirect(func, *target, quads, &locals));
    }
}

/// The way that control must go from one edge.
struct Thread {
    source: Block,
    /// Which of the source's targets the edge is.
    edge: usize,
    path: SmallVec<[Block; 4]>,
    /// One for each branch on the path.
    stops: SmallVec<[Stop; 2]>,
}

/// After this many blocks of a path, control goes to the target.
#[derive(Clone, Copy)]
struct Stop {
    blocks: usize,
    target: Block,
}

fn find(func: &Function, cfg: &Cfg, cx: &mut Context<'_>) -> Vec<Thread> {
    let mut knowledge = Knowledge::new(func);
    let mut threads = Vec::new();
    // This is far more than the dispatch of an interpreter has.
    let edges = cx.budget(16_000, "a join of very many edges is not threaded");
    for &join in cfg.reverse_postorder() {
        if cfg.sole_predecessor(join).is_some() || !leads_to_branch(func, join) {
            continue;
        }
        if !edges.allows(cfg.predecessors(join).len()) {
            continue;
        }
        for source in cfg.reachable_predecessors(join) {
            if !matches!(func.terminator(source).op, Op::Jump(_) | Op::Branch { .. }) {
                continue;
            }
            let Some(edge) = func.successors(source).iter().position(|&target| target == join) else {
                continue;
            };
            recall(func, cfg, source, join, &mut knowledge);
            let mut thread = Thread { source, edge, path: SmallVec::new(), stops: SmallVec::new() };
            thread.follow(func, join, &mut knowledge);
            threads.extend((!thread.stops.is_empty()).then_some(thread));
        }
    }
    threads
}

fn is_short(func: &Function, block: Block) -> bool {
    func.quads(block).nth(BLOCK_QUADS).is_none()
}

fn leads_to_branch(func: &Function, mut block: Block) -> bool {
    for _ in 0..PATH_BLOCKS {
        match func.terminator(block).op {
            Op::Jump(next) if is_short(func, block) => block = next,
            Op::Branch { .. } | Op::Switch(_) => {
                return is_short(func, block) && tests_old_values(func, block);
            }
            _ => break,
        }
    }
    false
}

/// Whether a block's terminator depends on nothing that the block loads or gets from a call.
fn tests_old_values(func: &Function, block: Block) -> bool {
    let mut inputs: SmallVec<[Reg; 8]> = func.terminator(block).uses().collect();
    for quad in func.quads(block).rev() {
        if quad.defs.iter().any(|def| inputs.contains(def)) {
            if !matches!(quad.op, Op::Copy | Op::Compute(_)) {
                return false;
            }
            inputs.retain(|reg| *reg != quad.defs[0]);
            inputs.extend(quad.uses());
        }
    }
    true
}

/// Learns what the quads that must have run just before the edge from `source` to `join` have done.
fn recall(func: &Function, cfg: &Cfg, source: Block, join: Block, knowledge: &mut Knowledge) {
    // Each quad, with the block that control goes to after its own.
    let mut history: SmallVec<[(QuadId, Block); HISTORY]> = SmallVec::new();
    let mut edge = Some((source, join));
    while let Some((block, next)) = edge.filter(|_| history.len() < HISTORY) {
        let room = HISTORY - history.len();
        history.extend(func.quads(block).rev().take(room).map(|quad| (quad.id, next)));
        edge = cfg.sole_predecessor(block).map(|previous| (previous, block));
    }
    knowledge.clear();
    for &(id, next) in history.iter().rev() {
        let quad = func.quad(id);
        match quad.op {
            Op::Branch { test, targets: [yes, no] } if yes != no => {
                knowledge.assume(func, test, quad.operands, next == yes)
            }
            _ => knowledge.run(func, quad),
        }
    }
}

impl Thread {
    fn follow(&mut self, func: &Function, mut block: Block, knowledge: &mut Knowledge) {
        while self.path.len() < PATH_BLOCKS && is_short(func, block) {
            self.path.push(block);
            func.quads(block).for_each(|quad| knowledge.run(func, quad));
            let last = func.terminator(block);
            match knowledge.destination(func, last) {
                // Going round a loop again would be unrolling.
                Some(target) if !self.path.contains(&target) => block = target,
                _ => return,
            }
            if !matches!(last.op, Op::Jump(_)) {
                self.stops.push(Stop { blocks: self.path.len(), target: block });
            }
        }
    }

    /// Names the edge, since the source's other edge may lead to the same branch.
    fn describe(&self, show: Show<'_>) -> String {
        format!("after the edge from `{}` to `{}`", show.block(self.source), show.block(self.path[0]))
    }

    /// The branch that a stop settles.
    fn branch(&self, func: &Function, stop: Stop) -> QuadId {
        func.terminator(self.path[stop.blocks - 1]).id
    }

    /// Leads the edge to `target`, through copies of `quads`.
    fn redirect(&self, func: &mut Function, mut target: Block, quads: &[QuadId], locals: &Locals) {
        if !quads.is_empty() {
            let copy = func.add_block_after(self.source);
            let jump = func.push(copy, Op::Jump(target), &[], &[]);
            duplicate_before(func, jump, quads, locals);
            target = copy;
        }
        let mut positions = 0..;
        func.rewrite_successors(
            self.source,
            |old| if positions.next() == Some(self.edge) { target } else { old },
        );
    }

    /// The furthest stop that is allowed, and the quads to copy for it.
    fn best_stop(
        &self,
        func: &Function,
        locals: &Locals,
        order: &Order,
        budget: usize,
        cx: &Context<'_>,
    ) -> Result<(Stop, Vec<QuadId>), &'static str> {
        let mut reason = "";
        for (earlier, &stop) in self.stops.iter().enumerate().rev() {
            let quads = needed_quads(func, &self.path[..stop.blocks], locals, cx);
            if !order.allows(self.source, stop.target) {
                reason = "a jump there might give a loop a second entry";
            } else if quads.len() > budget.saturating_mul(earlier + 1) {
                reason = "there is too much to copy";
            } else {
                return Ok((stop, quads));
            }
        }
        Err(reason)
    }
}

/// The quads of `path`, less its terminators and what only they need.
fn needed_quads(func: &Function, path: &[Block], locals: &Locals, cx: &Context<'_>) -> Vec<QuadId> {
    let mut needed = Vec::new();
    let mut read: SmallVec<[Reg; 16]> = SmallVec::new();
    for quad in path.iter().rev().flat_map(|&block| func.quads(block).rev().skip(1)) {
        let is_dead = |def: &Reg| locals.contains(*def) && !read.contains(def);
        if !quad.defs.iter().all(is_dead) || cx.effects(func, quad).is_observable() {
            read.extend(quad.uses());
            needed.push(quad.id);
        }
    }
    needed.reverse();
    needed
}

/// An order of the blocks in which only the edges that close a cycle go back.
struct Order {
    ranks: Vec<usize>,
    loops: Rc<Loops>,
}

impl Order {
    /// The layout, if it is such an order: the cases of a dispatch loop mostly go on to later ones in it.
    fn new(func: &Function, cfg: &Cfg, cx: &mut Context<'_>) -> Order {
        let mut ranks = vec![0; func.block_bound()];
        func.blocks().enumerate().for_each(|(rank, block)| ranks[block.index()] = rank);
        let agrees = |&from: &Block| {
            let mut forward = cfg.successors(from).iter().filter(|&&to| cfg.rank(to) > cfg.rank(from));
            forward.all(|to| ranks[to.index()] > ranks[from.index()])
        };
        if !cfg.reverse_postorder().iter().all(agrees) {
            func.blocks().for_each(|block| ranks[block.index()] = cfg.rank(block));
        }
        Order { ranks, loops: cx.analysis::<Loops>(func) }
    }

    fn allows(&self, source: Block, target: Block) -> bool {
        let loops = &self.loops;
        let around_target = match loops.headed_by(target) {
            Some(id) if loops.contains(id, source) => return true,
            Some(id) => loops.parent(id),
            None => loops.of(target),
        };
        // A loop that the edge leaves counts as one block, at its header.
        let left = std::iter::successors(loops.of(source), |&id| loops.parent(id));
        let origin = left.take(PATH_BLOCKS).take_while(|&id| !loops.contains(id, target)).last();
        let origin = origin.map_or(source, |id| loops.header(id));
        around_target.is_none_or(|id| loops.contains(id, source))
            && self.ranks[target.index()] > self.ranks[origin.index()]
    }
}
