//! The analyses of lazy code motion (Knoop, Rüthing and Steffen), in the form of Drechsler and Stadel, which
//! inserts on edges and so needs no new blocks in its tables.
//!
//! An expression can be computed wherever it is *anticipated*: every path from there computes it anyway. The
//! *earliest* such edges make the most of its computations redundant. It is then put off until *later*, for as
//! long as no path computes it and every path into a block has put it off, which keeps its value live the least.
//!
//! ```text
//! earliest(i, j) = anticipated_in(j) − available_out(i) − (anticipated_out(i) − killed(i))
//! later(i, j)    = earliest(i, j) ∪ (later_in(i) − used(i))
//! later_in(j)    = ∩ later(i, j)
//! insert(i, j)   = later(i, j) − later_in(j)
//! delete(i)      = used(i) − later_in(i)
//! ```

use quad_ir::{Block, Cfg, Function, Quad, SecondaryMap};

use super::{AvailableExprs, PostDominators, VeryBusyExprs};
use crate::analysis::ExpressionSets;
use crate::dataflow::{BitSet, Dataflow, Direction, Solution};

/// Very busy expressions, but none is anticipated where the function can no longer end. Otherwise all would be,
/// and an endless loop would be given computations that it never made.
#[derive(Clone, Debug)]
pub struct Anticipated(pub VeryBusyExprs, PostDominators);

impl Anticipated {
    /// The problem for the expressions of `sets`.
    pub fn new(func: &Function, cfg: &Cfg, sets: ExpressionSets) -> Anticipated {
        Anticipated(VeryBusyExprs(sets), PostDominators::new(func, cfg))
    }
}

impl Dataflow for Anticipated {
    type Fact = BitSet;
    const DIRECTION: Direction = Direction::Backward;
    const HAS_FINITE_HEIGHT: bool = true;

    fn bottom(&self, func: &Function) -> BitSet {
        self.0.bottom(func)
    }

    fn boundary(&self, func: &Function) -> BitSet {
        self.0.boundary(func)
    }

    fn join(&self, fact: &mut BitSet, other: &BitSet) -> bool {
        fact.intersect_with(other)
    }

    fn transfer(&self, func: &Function, quad: Quad<'_>, fact: &mut BitSet) {
        self.0.transfer(func, quad, fact);
    }

    fn transfer_edge(&self, func: &Function, _: Block, target: Block, _: &BitSet) -> Option<BitSet> {
        (!self.1.reaches_exit(target)).then(|| self.boundary(func))
    }
}

/// The last problem: a fact is the expressions that have been put off so far.
#[derive(Clone, Debug)]
pub struct Later {
    /// The expression of each bit.
    pub sets: ExpressionSets,
    /// What the earlier problems found for each block.
    pub blocks: SecondaryMap<Block, BlockSets>,
}

/// The sets of one block that [`Later`] is built on.
#[derive(Clone, Debug)]
pub struct BlockSets {
    /// What it computes before it kills it.
    pub used: BitSet,
    /// What it kills.
    pub killed: BitSet,
    /// What is anticipated at its top, and at its bottom.
    pub anticipated: [BitSet; 2],
    /// What is available at its bottom.
    pub available_out: BitSet,
}

impl Later {
    /// The problem that follows from the other two, which are on the same expressions.
    pub fn new(
        func: &Function,
        anticipated: &Solution<Anticipated>,
        available: &Solution<AvailableExprs>,
    ) -> Later {
        let (busy, sets) = (anticipated.analysis(), &available.analysis().0);
        let of_block = |block| {
            let (mut used, mut kept, mut killed) =
                (busy.boundary(func), busy.bottom(func), busy.bottom(func));
            busy.transfer_block(func, block, &mut used);
            for quad in func.quads(block) {
                sets.kill_loads(quad, &mut kept);
                sets.kill_readers(quad, &mut kept);
            }
            killed.subtract(&kept);
            let anticipated = [anticipated.block_in(func, block), anticipated.block_out(func, block)];
            BlockSets { used, killed, anticipated, available_out: available.block_out(func, block) }
        };
        let mut blocks = SecondaryMap::with_default(of_block(func.entry()));
        func.blocks().for_each(|block| blocks[block] = of_block(block));
        Later { sets: sets.clone(), blocks }
    }

    /// What can be computed on an edge, and no earlier. The edge into the function has no `source`.
    pub fn earliest(&self, source: Option<Block>, target: Block) -> BitSet {
        let mut earliest = self.blocks[target].anticipated[0].clone();
        if let Some(source) = source.map(|source| &self.blocks[source]) {
            let mut can_move_up = source.anticipated[1].clone();
            can_move_up.subtract(&source.killed);
            earliest.subtract(&can_move_up);
            earliest.subtract(&source.available_out);
        }
        earliest
    }
}

impl Solution<Later> {
    /// What has been put off as far as an edge.
    pub fn later(&self, source: Option<Block>, target: Block) -> BitSet {
        let mut later = self.analysis().earliest(source, target);
        if let Some(source) = source {
            let mut passing = self.entering(source).clone();
            passing.subtract(&self.analysis().blocks[source].used);
            later.union_with(&passing);
        }
        later
    }

    /// What is to be computed on an edge.
    pub fn insertions(&self, source: Option<Block>, target: Block) -> BitSet {
        let mut inserted = self.later(source, target);
        inserted.subtract(self.entering(target));
        inserted
    }

    /// What a block then need not compute.
    pub fn deletions(&self, block: Block) -> BitSet {
        let mut deleted = self.analysis().blocks[block].used.clone();
        deleted.subtract(self.entering(block));
        deleted
    }
}

impl Dataflow for Later {
    type Fact = BitSet;
    const DIRECTION: Direction = Direction::Forward;
    const HAS_FINITE_HEIGHT: bool = true;

    fn bottom(&self, _: &Function) -> BitSet {
        BitSet::full(self.sets.members().len())
    }

    fn boundary(&self, func: &Function) -> BitSet {
        self.earliest(None, func.entry())
    }

    fn join(&self, later: &mut BitSet, other: &BitSet) -> bool {
        later.intersect_with(other)
    }

    fn transfer(&self, _: &Function, quad: Quad<'_>, later: &mut BitSet) {
        if let Some(bit) = self.sets.computed_by(quad) {
            later.remove(bit);
        }
    }

    fn transfer_edge(&self, _: &Function, source: Block, target: Block, later: &BitSet) -> Option<BitSet> {
        let mut on_edge = self.earliest(Some(source), target);
        on_edge.union_with(later);
        Some(on_edge)
    }
}
