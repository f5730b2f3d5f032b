//! Very busy expressions: those that every path goes on to compute before anything kills them.

use quad_ir::{Function, Quad};

use crate::Context;
use crate::analysis::ExpressionSets;
use crate::dataflow::{BitSet, Dataflow, Direction};

/// The textbook analysis, also called anticipated expressions. A fact is a set of the bits of its
/// [`ExpressionSets`].
///
/// It follows the flow graph alone. A pass that hoists on it must itself see to traps and endless loops.
#[derive(Clone, Debug)]
pub struct VeryBusyExprs(pub ExpressionSets);

impl VeryBusyExprs {
    /// The problem for every expression of `func`.
    pub fn all(func: &Function, cx: &mut Context<'_>) -> VeryBusyExprs {
        VeryBusyExprs(ExpressionSets::all(func, cx))
    }
}

impl Dataflow for VeryBusyExprs {
    type Fact = BitSet;
    const DIRECTION: Direction = Direction::Backward;
    const HAS_FINITE_HEIGHT: bool = true;

    fn bottom(&self, _: &Function) -> BitSet {
        BitSet::full(self.0.members().len())
    }

    fn boundary(&self, _: &Function) -> BitSet {
        BitSet::empty(self.0.members().len())
    }

    fn join(&self, busy: &mut BitSet, other: &BitSet) -> bool {
        busy.intersect_with(other)
    }

    /// `a + 1` is busy before `a = a + 1`. A store makes a load known, but does not compute it.
    fn transfer(&self, _: &Function, quad: Quad<'_>, busy: &mut BitSet) {
        self.0.kill_loads(quad, busy);
        self.0.kill_readers(quad, busy);
        if let Some(bit) = self.0.computed_by(quad).filter(|_| !quad.defs.is_empty()) {
            busy.insert(bit);
        }
    }
}
