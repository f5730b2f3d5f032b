//! A visitor with a method per category of quad.

use crate::{Block, Function, Op, Quad};

/// Visits quads by category. Each method falls back on the broader one, and in the end on
/// [`Visitor::visit_quad`], so implement only those that matter. Start it with [`walk`].
#[allow(unused_variables)]
pub trait Visitor {
    /// The start of a block.
    fn visit_block(&mut self, block: Block) {}

    /// Any quad that no narrower method took.
    fn visit_quad(&mut self, quad: Quad<'_>) {}

    /// A copy.
    fn visit_copy(&mut self, quad: Quad<'_>) {
        self.visit_quad(quad);
    }

    /// An operator.
    fn visit_compute(&mut self, quad: Quad<'_>) {
        self.visit_quad(quad);
    }

    /// An allocation, a `free`, or a load or store that no narrower method took.
    fn visit_memory(&mut self, quad: Quad<'_>) {
        self.visit_quad(quad);
    }

    /// A read of a cell, a field, an element, linear memory or a global.
    fn visit_load(&mut self, quad: Quad<'_>) {
        self.visit_memory(quad);
    }

    /// A write to a cell, a field, an element, linear memory or a global.
    fn visit_store(&mut self, quad: Quad<'_>) {
        self.visit_memory(quad);
    }

    /// A call or a tail call.
    fn visit_call(&mut self, quad: Quad<'_>) {
        self.visit_quad(quad);
    }

    /// A terminator other than a tail call, or a branch that no narrower method took.
    fn visit_terminator(&mut self, quad: Quad<'_>) {
        self.visit_quad(quad);
    }

    /// A terminator that chooses between targets.
    fn visit_branch(&mut self, quad: Quad<'_>) {
        self.visit_terminator(quad);
    }
}

/// Shows `visitor` every block and quad of `func`, in layout order.
pub fn walk(func: &Function, visitor: &mut impl Visitor) {
    for block in func.blocks() {
        visitor.visit_block(block);
        for quad in func.quads(block) {
            match quad.op {
                Op::Copy => visitor.visit_copy(quad),
                Op::Compute(_) => visitor.visit_compute(quad),
                Op::Alloc | Op::Free | Op::New(_) | Op::NewArray(..) => visitor.visit_memory(quad),
                Op::Load | Op::LinearLoad(_) | Op::GetGlobal(_) | Op::GetField(_) | Op::GetElement(_) => {
                    visitor.visit_load(quad)
                }
                Op::Store | Op::LinearStore(_) | Op::SetGlobal(_) | Op::SetField(_) | Op::SetElement(_) => {
                    visitor.visit_store(quad)
                }
                Op::Call(_) | Op::TailCall(_) => visitor.visit_call(quad),
                Op::Branch { .. } | Op::Switch(_) | Op::Catch(_) => visitor.visit_branch(quad),
                Op::Jump(_) | Op::Return | Op::Trap | Op::Throw(..) | Op::End => {
                    visitor.visit_terminator(quad)
                }
                Op::DataRef(_) | Op::FuncRef(_) | Op::Print | Op::Intrinsic(_) => visitor.visit_quad(quad),
                Op::Length(_) | Op::Test(_) | Op::Cast(..) | Op::Caught(_) => visitor.visit_quad(quad),
            }
        }
    }
}
