//! The effects of each quad, as a table.

use quad_ir::{Effects, Function, QuadId, SecondaryMap};

use crate::{Analysis, Context};

/// What [`Context::effects`] says of each quad. A [`Dataflow`](crate::dataflow::Dataflow) problem has no context
/// in its `transfer`, so one that needs effects keeps this.
#[derive(Clone, Debug)]
pub struct QuadEffects(SecondaryMap<QuadId, Effects>);

impl Analysis for QuadEffects {
    fn compute(func: &Function, cx: &mut Context<'_>) -> QuadEffects {
        let mut table = SecondaryMap::with_default(Effects::all());
        func.all_quads().for_each(|quad| table[quad.id] = cx.effects(func, quad));
        QuadEffects(table)
    }
}

impl QuadEffects {
    /// What a quad may do. One that was added since may do anything.
    pub fn of(&self, id: QuadId) -> Effects {
        self.0[id]
    }
}
