//! The worklist solver, and the facts that it finds.

use quad_ir::{Block, Cfg, EntityRef, EntitySet, Function, Quad, QuadId};

use super::{BitSet, Dataflow, Direction};
use crate::Budget;

/// An analysis whose facts kept changing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the analysis `{analysis}` never settles; a lattice with endless chains needs `widen`")]
pub struct Unsettled {
    /// The name of its type.
    pub analysis: &'static str,
}

impl Unsettled {
    fn of<A>() -> Unsettled {
        Unsettled { analysis: std::any::type_name::<A>() }
    }
}

/// Solves `analysis`, for every block, reachable or not.
///
/// # Panics
///
/// If it never settles. The pass manager reports that under the name of the pass.
pub fn solve<A: Dataflow>(analysis: A, func: &Function, cfg: &Cfg) -> Solution<A> {
    try_solve(analysis, func, cfg).unwrap_or_else(|unsettled| panic!("{unsettled}"))
}

/// Solves `analysis`, or gives up after more visits than a lattice of finite height could need.
pub fn try_solve<A: Dataflow>(analysis: A, func: &Function, cfg: &Cfg) -> Result<Solution<A>, Unsettled> {
    Solution::metered(analysis, func, cfg, A::HAS_FINITE_HEIGHT, |_| Ok(()))
}

/// Solves `analysis`, unless its `visits` to blocks run out.
pub fn solve_within<A: Dataflow>(
    analysis: A,
    func: &Function,
    cfg: &Cfg,
    mut visits: Budget,
) -> Result<Solution<A>, Unsettled> {
    iterate(analysis, func, cfg, usize::MAX, A::HAS_FINITE_HEIGHT, |_| {
        visits.spend(1).then_some(()).ok_or(Unsettled::of::<A>())
    })
}

/// Nearly every function settles in this many sweeps, and needs no second order.
const PLAIN_ROUNDS: usize = 4;

/// Sweeps over the blocks that are pending, in reverse postorder, until none is. Each visit takes the block's fact
/// across it, and joins the result into its neighbours, which become pending if that changes them.
fn iterate<A: Dataflow, E: From<Unsettled>>(
    analysis: A,
    func: &Function,
    cfg: &Cfg,
    rounds: usize,
    may_reorder: bool,
    mut before_visit: impl FnMut(Block) -> Result<(), E>,
) -> Result<Solution<A>, E> {
    let forward = A::DIRECTION == Direction::Forward;
    let mut entering = vec![None; func.block_bound()];
    for block in func.blocks() {
        let is_boundary = if forward { block == func.entry() } else { cfg.successors(block).is_empty() };
        entering[block.index()] =
            Some(if is_boundary { analysis.boundary(func) } else { analysis.bottom(func) });
    }

    let mut worklists = vec![Worklist::new(func, inward_order(func, cfg), A::DIRECTION)];
    worklists[0].pending = BitSet::full(worklists[0].order.len());
    let mut fact = analysis.bottom(func);
    for round in 0..rounds {
        // Deep loops are still going, so from now on each round also sweeps from the inside out.
        if may_reorder && round == PLAIN_ROUNDS {
            let mut outward = Worklist::new(func, outward_order(func, cfg), A::DIRECTION);
            worklists[0].pending.iter().for_each(|rank| outward.insert(worklists[0].order[rank]));
            worklists.push(outward);
        }
        for turn in 0..worklists.len() {
            let mut from = 0;
            while let Some(rank) = worklists[turn].pending.first_from(from) {
                let block = worklists[turn].order[rank];
                before_visit(block)?;
                worklists.iter_mut().for_each(|worklist| worklist.remove(block));
                from = rank + 1;
                fact.clone_from(entering[block.index()].as_ref().expect(IN_LAYOUT));
                analysis.transfer_block(func, block, &mut fact);
                for &next in if forward { cfg.successors(block) } else { cfg.predecessors(block) } {
                    let (source, target) = if forward { (block, next) } else { (next, block) };
                    let refined = analysis.transfer_edge(func, source, target, &fact);
                    let (old, new) = (
                        entering[next.index()].as_mut().expect(IN_LAYOUT),
                        refined.as_ref().unwrap_or(&fact),
                    );
                    let closes_cycle = worklists[turn].ranks[next.index()] <= rank;
                    let has_changed =
                        if closes_cycle { analysis.widen(old, new) } else { analysis.join(old, new) };
                    if has_changed {
                        worklists.iter_mut().for_each(|worklist| worklist.insert(next));
                    }
                }
            }
        }
        if worklists[0].pending.is_empty() {
            return Ok(Solution { analysis, entering });
        }
    }
    Err(Unsettled::of::<A>().into())
}

/// The blocks that wait for a visit, in one order.
struct Worklist {
    order: Vec<Block>,
    ranks: Vec<usize>,
    pending: BitSet,
}

impl Worklist {
    /// An empty list. `order` is the one for a forward problem.
    fn new(func: &Function, mut order: Vec<Block>, direction: Direction) -> Worklist {
        if direction == Direction::Backward {
            order.reverse();
        }
        let mut ranks = vec![0; func.block_bound()];
        order.iter().enumerate().for_each(|(rank, block)| ranks[block.index()] = rank);
        Worklist { pending: BitSet::empty(order.len()), order, ranks }
    }

    #[inline]
    fn insert(&mut self, block: Block) {
        self.pending.insert(self.ranks[block.index()]);
    }

    #[inline]
    fn remove(&mut self, block: Block) {
        self.pending.remove(self.ranks[block.index()]);
    }
}

/// Reverse postorder. A sweep takes a fact into any number of nested loops, but out of only one.
fn inward_order(func: &Function, cfg: &Cfg) -> Vec<Block> {
    let unreachable = func.blocks().filter(|&block| !cfg.is_reachable(block));
    cfg.reverse_postorder().iter().copied().chain(unreachable).collect()
}

/// The blocks of each outermost loop, from those with the longest way back to its head. A sweep takes a fact
/// out of any number of nested loops.
fn outward_order(func: &Function, cfg: &Cfg) -> Vec<Block> {
    let (mut order, mut placed) = (Vec::new(), EntitySet::new());
    for head in inward_order(func, cfg) {
        let start = order.len();
        order.extend(placed.insert(head).then_some(head));
        let mut next = start;
        while let Some(&block) = order.get(next) {
            order.extend(cfg.predecessors(block).iter().filter(|&&source| placed.insert(source)));
            next += 1;
        }
        order[start..].reverse();
    }
    order
}

const IN_LAYOUT: &str = "the block was in the function when it was solved";

/// The fixed point of an analysis. "Before" and "after" are in execution order, whichever way it flows.
pub struct Solution<A: Dataflow> {
    analysis: A,
    entering: Vec<Option<A::Fact>>,
}

impl<A: Dataflow> Solution<A> {
    /// As [`try_solve`], but `before_visit` may stop it. With `may_reorder`, deep loops take a few sweeps instead
    /// of one for each level. That gives the same solution unless the analysis widens.
    pub(crate) fn metered<E: From<Unsettled>>(
        analysis: A,
        func: &Function,
        cfg: &Cfg,
        may_reorder: bool,
        before_visit: impl FnMut(Block) -> Result<(), E>,
    ) -> Result<Solution<A>, E> {
        let rounds = 10_000 + 4 * (func.block_bound() + func.reg_bound());
        iterate(analysis, func, cfg, rounds, may_reorder, before_visit)
    }

    /// The analysis that was solved.
    pub fn analysis(&self) -> &A {
        &self.analysis
    }

    /// The fact where flow enters `block`: at its top going forward, and at its bottom going backward.
    #[inline]
    pub fn entering(&self, block: Block) -> &A::Fact {
        self.entering[block.index()].as_ref().expect(IN_LAYOUT)
    }

    /// The fact at the other end of `block`.
    pub fn leaving(&self, func: &Function, block: Block) -> A::Fact {
        let mut fact = self.entering(block).clone();
        self.analysis.transfer_block(func, block, &mut fact);
        fact
    }

    /// The fact at the top of `block`: a textbook's `in`.
    pub fn block_in(&self, func: &Function, block: Block) -> A::Fact {
        match A::DIRECTION {
            Direction::Forward => self.entering(block).clone(),
            Direction::Backward => self.leaving(func, block),
        }
    }

    /// The fact at the bottom of `block`: a textbook's `out`.
    pub fn block_out(&self, func: &Function, block: Block) -> A::Fact {
        match A::DIRECTION {
            Direction::Forward => self.leaving(func, block),
            Direction::Backward => self.entering(block).clone(),
        }
    }

    /// Steps through `block` in the direction of flow, showing `visit` each quad with the fact that flows
    /// into it: the one before it going forward, and the one after it going backward.
    pub fn replay<'f>(&self, func: &'f Function, block: Block, mut visit: impl FnMut(Quad<'f>, &A::Fact)) {
        let mut fact = self.entering(block).clone();
        let step = |quad| {
            visit(quad, &fact);
            self.analysis.transfer(func, quad, &mut fact);
        };
        match A::DIRECTION {
            Direction::Forward => func.quads(block).for_each(step),
            Direction::Backward => func.quads(block).rev().for_each(step),
        }
    }

    /// The fact just before a quad. This replays its block, so use [`Solution::replay`] for many.
    pub fn before(&self, func: &Function, id: QuadId) -> A::Fact {
        self.beside(func, id, A::DIRECTION == Direction::Backward)
    }

    /// The fact just after a quad. This replays its block, so use [`Solution::replay`] for many.
    pub fn after(&self, func: &Function, id: QuadId) -> A::Fact {
        self.beside(func, id, A::DIRECTION == Direction::Forward)
    }

    fn beside(&self, func: &Function, id: QuadId, across: bool) -> A::Fact {
        let mut found = None;
        self.replay(func, func.block_of(id), |quad, fact| {
            if quad.id == id {
                found = Some(fact.clone());
            }
        });
        let mut fact = found.expect("a quad is in its own block");
        if across {
            self.analysis.transfer(func, func.quad(id), &mut fact);
        }
        fact
    }
}
