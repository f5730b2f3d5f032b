//! Quads that could trap but provably do not.
//!
//! Linear memory never shrinks, so an access is in bounds if an earlier one from the same address reached
//! at least as far. A divisor is not zero if it was divided by, or a branch has said so. "Earlier" means
//! dominating, and a proof holds only below the quad that gives it: a safe quad may be removed or sunk, but
//! is not for that reason safe to hoist.

use quad_ir::{Block, Cfg, Effects, EntityRef, EntitySet, Function, Hazard, Op, Operator, Quad, QuadId};

use super::{Dominators, Scoped, Ssa, Value};
use crate::{Analysis, Context};

/// The reachable quads that cannot trap where they stand, though their kind can.
#[derive(Clone, Debug)]
pub struct SafeQuads(EntitySet<QuadId>);

impl SafeQuads {
    /// The effects of `quad`, less a trap that cannot happen.
    #[inline]
    pub fn effects(&self, func: &Function, quad: Quad<'_>, cx: &Context<'_>) -> Effects {
        let effects = cx.effects(func, quad);
        if self.0.contains(quad.id) { effects - Effects::MAY_TRAP } else { effects }
    }
}

#[derive(Clone, Copy, Default)]
struct Proven {
    /// How many bytes from this address are in bounds in the first memory.
    bytes: u32,
    is_nonzero: bool,
}

impl Analysis for SafeQuads {
    fn compute(func: &Function, cx: &mut Context<'_>) -> SafeQuads {
        let (cfg, dominators) = (cx.analysis::<Cfg>(func), cx.analysis::<Dominators>(func));
        let ssa = cx.analysis::<Ssa>(func);
        let is_plain = |memory: quad_ir::MemoryId| memory.index() == 0 && !cx.decls().memories[memory].shared;
        let mut proven = Scoped::new(ssa.value_count(), Proven::default());
        let mut safe = EntitySet::with_capacity(func.quad_bound());
        for &block in dominators.preorder() {
            proven.enter(dominators.depth(block));
            if let Some(value) = nonzero_on_entry(func, &cfg, &ssa, block) {
                proven.set(value, Proven { is_nonzero: true, ..proven.get(value) });
            }
            for quad in func.quads(block) {
                let (operand, needed) = match quad.op {
                    Op::LinearLoad(access) | Op::LinearStore(access) if is_plain(access.memory) => {
                        let Some(bytes) = access.offset.checked_add(access.width.bytes()) else { continue };
                        (0, Proven { bytes, is_nonzero: false })
                    }
                    Op::Compute(operator) if operator.info().hazard == Hazard::ZeroDivisor => {
                        (1, Proven { bytes: 0, is_nonzero: true })
                    }
                    _ => continue,
                };
                let Some(value) = ssa.operand(quad.id, operand) else { continue };
                let known = proven.get(value);
                if known.bytes >= needed.bytes && known.is_nonzero >= needed.is_nonzero {
                    safe.insert(quad.id);
                } else {
                    let is_nonzero = known.is_nonzero || needed.is_nonzero;
                    proven.set(value, Proven { bytes: known.bytes.max(needed.bytes), is_nonzero });
                }
            }
        }
        SafeQuads(safe)
    }
}

/// The integer that the only branch into `block` has shown not to be zero.
fn nonzero_on_entry(func: &Function, cfg: &Cfg, ssa: &Ssa, block: Block) -> Option<Value> {
    let branch = func.terminator(cfg.sole_predecessor(block)?);
    let Op::Branch { test, targets: [yes, no] } = branch.op else { return None };
    let bound =
        func.constant(branch.operands[1]).filter(|bound| bound.as_integer().is_some() && yes != no)?;
    let test: Operator = if block == yes { test } else { test.negated(bound.ty())? };
    let holds_of_zero = quad_ir::eval::evaluate(test, bound.ty(), 0, bound.bits()) != Ok(0);
    ssa.operand(branch.id, 0).filter(|_| !holds_of_zero)
}
