//! Available expressions: those that every path has computed, and not killed since.

use quad_ir::{Function, Quad};

use crate::Context;
use crate::analysis::ExpressionSets;
use crate::dataflow::{BitSet, Dataflow, Direction};

/// The textbook analysis. A fact is a set of the bits of its [`ExpressionSets`].
#[derive(Clone, Debug)]
pub struct AvailableExprs(pub ExpressionSets);

impl AvailableExprs {
    /// The problem for every expression of `func`.
    pub fn all(func: &Function, cx: &mut Context<'_>) -> AvailableExprs {
        AvailableExprs(ExpressionSets::all(func, cx))
    }

    /// Whether `quad` computes an expression, and that is in `fact`.
    pub fn is_available(&self, fact: &BitSet, quad: Quad<'_>) -> bool {
        self.0.computed_by(quad).is_some_and(|bit| fact.contains(bit))
    }
}

impl Dataflow for AvailableExprs {
    type Fact = BitSet;
    const DIRECTION: Direction = Direction::Forward;
    const HAS_FINITE_HEIGHT: bool = true;

    /// Starting from the empty set instead would lose what stays available around a loop.
    fn bottom(&self, _: &Function) -> BitSet {
        BitSet::full(self.0.members().len())
    }

    fn boundary(&self, _: &Function) -> BitSet {
        BitSet::empty(self.0.members().len())
    }

    fn join(&self, available: &mut BitSet, other: &BitSet) -> bool {
        available.intersect_with(other)
    }

    /// The order matters: a store kills the load that it then makes known, and `a = a + 1` kills itself.
    #[inline]
    fn transfer(&self, _: &Function, quad: Quad<'_>, available: &mut BitSet) {
        self.0.kill_loads(quad, available);
        if let Some(bit) = self.0.computed_by(quad) {
            available.insert(bit);
        }
        self.0.kill_readers(quad, available);
    }
}
