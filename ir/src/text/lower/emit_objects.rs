//! Makes the quads on objects.

use super::emit::Emitter;
use crate::text::syntax::{Kind, Name};
use crate::{Const, Member, OnFailure, Op};

const CHECKED: &str = "inference has checked every access";

impl Emitter<'_, '_, '_> {
    /// Arranges the operands of `node` on the stack, and gives its quad and their number.
    pub fn object_operation(&mut self, node: usize) -> (Op, usize) {
        let (kind, children) = (self.cx.tree.nodes[node].kind, self.cx.tree.children(node));
        let op = match kind {
            Kind::New(id) => Op::New(id),
            Kind::NewArray(id) => {
                if children.len() == 1 {
                    let zero = Const::zero(self.cx.symbols.decls.types[id].shape.fields()[0].ty);
                    self.stack.push(self.build.literal(self.cx.symbols.literal_for(zero)));
                }
                let top = self.stack.len() - 1;
                self.stack.swap(top - 1, top);
                return (Op::NewArray(id, self.on_failure()), 2);
            }
            Kind::Field { name, signed } => Op::GetField(Member { signed, ..self.field(children[0], name) }),
            Kind::Index | Kind::SignedIndex => {
                Op::GetElement(Member { signed: kind == Kind::SignedIndex, ..self.element(children[0]) })
            }
            Kind::Length => Op::Length(self.on_failure()),
            Kind::Test(ty) => Op::Test(ty),
            Kind::Cast(ty) => Op::Cast(ty, self.on_failure()),
            Kind::Caught(handled) => Op::Caught(self.cx.symbols.handles(handled, 0).expect(CHECKED)),
            _ => unreachable!("leaves and conditions are lowered elsewhere"),
        };
        (op, children.len())
    }

    pub fn field(&self, object: usize, name: Name) -> Member {
        let (owner, index, _) = self.types.subtypes.field(&self.cx.symbols, object, name).expect(CHECKED);
        Member { owner, index, signed: false, on_failure: self.on_failure() }
    }

    pub fn element(&self, array: usize) -> Member {
        let (owner, _) = self.types.subtypes.element(&self.cx.symbols, array).expect(CHECKED);
        Member { owner, index: 0, signed: false, on_failure: self.on_failure() }
    }

    fn on_failure(&self) -> OnFailure {
        let mark = self.cx.tree.failure_marks.get(&self.statement_end);
        mark.copied().unwrap_or(self.cx.symbols.decls.usual_failure())
    }
}
