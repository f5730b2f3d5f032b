//! Liveness: the registers that some path reads before it assigns them.

use quad_ir::{EntityRef, Function, Quad};

use crate::dataflow::{BitSet, Dataflow, Direction};

/// The textbook analysis. A fact is a set of register indices. [`LiveSets`](crate::analysis::LiveSets) is its
/// sparse form.
#[derive(Clone, Copy, Debug, Default)]
pub struct Liveness;

impl Dataflow for Liveness {
    type Fact = BitSet;
    const DIRECTION: Direction = Direction::Backward;
    const HAS_FINITE_HEIGHT: bool = true;

    fn bottom(&self, func: &Function) -> BitSet {
        BitSet::empty(func.reg_bound())
    }

    fn join(&self, live: &mut BitSet, other: &BitSet) -> bool {
        live.union_with(other)
    }

    fn transfer(&self, _: &Function, quad: Quad<'_>, live: &mut BitSet) {
        quad.defs.iter().for_each(|reg| live.remove(reg.index()));
        quad.uses().for_each(|reg| live.insert(reg.index()));
    }
}
