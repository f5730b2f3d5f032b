//! The marks, and how they spread from a quad to the assignments that reach its operands.

use std::rc::Rc;

use quad_ir::{Cfg, EntityRef, Function, Quad, QuadId};

use super::stores::Stores;
use crate::Context;
use crate::analysis::{Needed, SafeQuads, Ssa};

/// The quads that must stay. Unreachable blocks are left alone.
pub(super) struct Marks {
    ssa: Rc<Ssa>,
    is_marked: Vec<bool>,
    /// The values that marked quads read. It is also the worklist.
    needed: Needed,
    /// The quads that were not marked from the start, apart from branches.
    candidates: Vec<QuadId>,
    /// For each block, whether a quad in it is marked for its effect.
    pub(super) has_effect: Vec<bool>,
}

impl Marks {
    /// Marks each quad that writes, prints, or may trap, throw or never return. A store that matters only if
    /// it is read is set aside in `stores` instead. `SafeQuads` knows which quads are proved not to trap.
    pub(super) fn of_effects(func: &Function, cx: &mut Context<'_>, stores: &mut Stores) -> Marks {
        let (cfg, ssa, safe) = (cx.analysis::<Cfg>(func), cx.analysis(func), cx.analysis::<SafeQuads>(func));
        let mut marks = Marks {
            is_marked: vec![false; func.quad_bound()],
            needed: Needed::new(&ssa),
            candidates: Vec::with_capacity(func.quad_count()),
            has_effect: vec![false; func.block_bound()],
            ssa,
        };
        for &block in cfg.reverse_postorder() {
            for quad in func.quads(block).filter(|quad| !quad.op.is_terminator()) {
                if !safe.effects(func, quad, cx).is_observable() || stores.set_aside(func, quad) {
                    marks.candidates.push(quad.id);
                } else {
                    marks.mark(func, quad.id);
                    marks.has_effect[block.index()] = true;
                }
            }
        }
        marks
    }

    /// Keeps a quad, which makes the values of its operands needed.
    #[inline(always)]
    pub(super) fn mark(&mut self, func: &Function, id: QuadId) {
        if !std::mem::replace(&mut self.is_marked[id.index()], true) {
            self.ssa.uses(func, id).for_each(|value| self.needed.insert(value));
        }
    }

    /// The next quad that assigns a needed value. A needed phi needs all its inputs.
    #[inline]
    pub(super) fn next_needed_assignment(&mut self) -> Option<QuadId> {
        loop {
            let value = self.needed.take()?;
            match self.ssa.definition(value) {
                None => self.ssa.inputs(value).iter().for_each(|&input| self.needed.insert(input)),
                assignment => return assignment,
            }
        }
    }

    pub(super) fn contains(&self, id: QuadId) -> bool {
        self.is_marked[id.index()]
    }

    pub(super) fn has_unused_result(&self, quad: Quad<'_>) -> bool {
        quad.def().is_some() && !self.needed.contains(self.ssa.def(quad.id, 0))
    }

    /// Removes the unmarked quads, and gives their number.
    pub(super) fn sweep(mut self, func: &mut Function) -> usize {
        self.candidates.retain(|id| !self.is_marked[id.index()]);
        self.candidates.iter().for_each(|&id| func.remove(id));
        self.candidates.len()
    }
}
