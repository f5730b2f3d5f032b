//! The dataflow framework.
//!
//! An analysis implements [`Dataflow`]: a direction, a lattice and a transfer function. [`solve`] finds
//! the least fixed point, and the [`Solution`] gives the facts at any block or quad. Facts are stored only
//! where flow enters a block; the rest are replayed on demand.

mod bit_set;
mod solver;

use quad_ir::{Block, Function, Quad};

pub use bit_set::BitSet;
pub use solver::{Solution, Unsettled, solve, solve_within, try_solve};

/// Which way facts flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the entry, along the edges.
    Forward,
    /// From the exits, against the edges.
    Backward,
}

/// A dataflow problem over one function.
pub trait Dataflow {
    /// What is known at one point: an element of the lattice.
    type Fact: Clone + PartialEq;

    /// Which way facts flow.
    const DIRECTION: Direction;

    /// Whether the lattice has no endless chains, so that [`Dataflow::widen`] is left as it is. The solution then
    /// does not depend on the order of visits, and the solver picks one that is far quicker on deep loops.
    const HAS_FINITE_HEIGHT: bool = false;

    /// The fact that changes nothing when it is joined in, which every block starts from: the empty set
    /// where the join is a union, and the full set where it is an intersection.
    fn bottom(&self, func: &Function) -> Self::Fact;

    /// The fact on entry to the function or, going backward, after each block that has no successor.
    fn boundary(&self, func: &Function) -> Self::Fact {
        self.bottom(func)
    }

    /// Merges `other` into `fact`, where two paths meet, and says whether `fact` changed.
    fn join(&self, fact: &mut Self::Fact, other: &Self::Fact) -> bool;

    /// Takes `fact` across one quad. To ask what the quad may do, keep a [`QuadEffects`](crate::analysis::QuadEffects).
    fn transfer(&self, func: &Function, quad: Quad<'_>, fact: &mut Self::Fact);

    /// Takes `fact` across a block. Override it only to do the same faster.
    fn transfer_block(&self, func: &Function, block: Block, fact: &mut Self::Fact) {
        match Self::DIRECTION {
            Direction::Forward => func.quads(block).for_each(|quad| self.transfer(func, quad, fact)),
            Direction::Backward => func.quads(block).rev().for_each(|quad| self.transfer(func, quad, fact)),
        }
    }

    /// What `fact` becomes along the flow-graph edge from `source` to `target`, if the edge tells more, as
    /// a branch's does. An edge that is never taken gives [`Dataflow::bottom`].
    fn transfer_edge(
        &self,
        _func: &Function,
        _source: Block,
        _target: Block,
        _fact: &Self::Fact,
    ) -> Option<Self::Fact> {
        None
    }

    /// Joins along an edge that closes a cycle. A lattice with endless chains overrides it to jump ahead,
    /// so that loops settle.
    fn widen(&self, fact: &mut Self::Fact, other: &Self::Fact) -> bool {
        self.join(fact, other)
    }
}
