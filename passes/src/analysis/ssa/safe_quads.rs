//! Quads that could trap but provably do not.
//!
//! Linear memory never shrinks, so an access is in bounds if an earlier one from the same address reached
//! at least as far, or if the address's range is small. A divisor is not zero if it was divided by, if a
//! branch has said so, or if its range leaves zero out. "Earlier" means dominating, and a proof holds only
//! below the block that gives it.

use cranelift_entity::packed_option::PackedOption;
use quad_ir::{Block, Cfg, Effects, EntityRef, Function, Hazard, Op, Quad, QuadId, eval};

use crate::analysis::{Dominators, Range, Scoped, Ssa, Value};
use crate::{Analysis, Context};

/// The reachable quads that cannot trap where they stand, though their kind can.
#[derive(Clone, Debug)]
pub struct SafeQuads(Vec<PackedOption<Block>>);

impl SafeQuads {
    /// The block that proves a quad safe. The quad is safe anywhere below its end.
    #[inline]
    pub fn witness(&self, id: QuadId) -> Option<Block> {
        self.0.get(id.index())?.expand()
    }

    /// The effects of `quad`, less a trap that cannot happen.
    #[inline(always)]
    pub fn effects(&self, func: &Function, quad: Quad<'_>, cx: &Context<'_>) -> Effects {
        let effects = cx.effects(func, quad);
        if effects.contains(Effects::MAY_TRAP) && self.witness(quad.id).is_some() {
            effects - Effects::MAY_TRAP
        } else {
            effects
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Proven {
    /// How many bytes from this address are in bounds in the first memory.
    bytes: u32,
    is_nonzero: bool,
    witness: PackedOption<Block>,
}

impl Analysis for SafeQuads {
    fn compute(func: &Function, cx: &mut Context<'_>) -> SafeQuads {
        let (cfg, dominators) = (cx.analysis::<Cfg>(func), cx.analysis::<Dominators>(func));
        let ssa = cx.analysis::<Ssa>(func);
        let first_memory = cx.decls().memories.values().next().filter(|memory| !memory.shared);
        let mut proven = Scoped::new(ssa.value_count(), Proven::default());
        let mut witnesses = vec![PackedOption::default(); func.quad_bound()];
        for &block in dominators.preorder() {
            proven.enter(dominators.span(block));
            if let Some(value) = nonzero_on_entry(func, &cfg, &ssa, block) {
                proven.set(value, Proven { is_nonzero: true, witness: block.into(), ..proven.get(value) });
            }
            for quad in func.quads(block) {
                let (operand, bytes) = match quad.op {
                    Op::LinearLoad(access) | Op::LinearStore(access)
                        if access.memory.0 == 0 && first_memory.is_some() =>
                    {
                        let Some(bytes) = access.offset.checked_add(access.width.bytes()) else { continue };
                        (0, bytes)
                    }
                    Op::Compute(operator)
                        if matches!(operator.info().hazard, Hazard::ZeroDivisor | Hazard::ZeroOrOverflow) =>
                    {
                        (1, 0)
                    }
                    _ => continue,
                };
                let Some(value) = ssa.operand(quad.id, operand) else { continue };
                let (known, divides) = (proven.get(value), operand == 1);
                let may_overflow =
                    matches!(quad.op, Op::Compute(it) if it.info().hazard == Hazard::ZeroOrOverflow);
                let range_suffices = |range: Range| match first_memory {
                    _ if divides => !(range.contains(0) || may_overflow && range.contains(-1)),
                    memory => {
                        range.lo >= 0
                            && memory.is_some_and(|it| range.hi as u64 + u64::from(bytes) <= it.least_bytes())
                    }
                };
                if known.bytes >= bytes && known.is_nonzero >= divides && !may_overflow {
                    witnesses[quad.id.index()] = known.witness;
                } else if range_suffices(range_of(func, &ssa, value, 3)) {
                    witnesses[quad.id.index()] = func.entry().into();
                } else {
                    let (bytes, is_nonzero) = (known.bytes.max(bytes), known.is_nonzero || divides);
                    proven.set(value, Proven { bytes, is_nonzero, witness: block.into() });
                }
            }
        }
        SafeQuads(witnesses)
    }
}

/// Bounds on `value` from the quads that compute it, looking `depth` of them back.
fn range_of(func: &Function, ssa: &Ssa, value: Value, depth: u32) -> Range {
    let ty = func.type_of(ssa.reg(value));
    let Some(quad) = ssa.definition(value).filter(|_| depth > 0).map(|id| func.quad(id)) else {
        return Range::full(ty);
    };
    let operand = |index: usize| match ssa.operand(quad.id, index) {
        Some(value) => range_of(func, ssa, value, depth - 1),
        None => func.constant(quad.operands[index]).map_or(Range::full(ty), Range::of),
    };
    match (quad.op, quad.operands) {
        (Op::Copy, _) => operand(0),
        (Op::LinearLoad(access), _) => Range::loaded(access.width, access.signed, ty),
        (Op::Compute(operator), &[a]) => Range::apply(operator, func.type_of(a), operand(0), Range::full(ty)),
        (Op::Compute(operator), &[a, _]) => Range::apply(operator, func.type_of(a), operand(0), operand(1)),
        _ => Range::full(ty),
    }
}

/// The integer that the only branch into `block` has shown not to be zero.
fn nonzero_on_entry(func: &Function, cfg: &Cfg, ssa: &Ssa, block: Block) -> Option<Value> {
    let branch = func.terminator(cfg.sole_predecessor(block)?);
    let Op::Branch { test, targets: [yes, no] } = branch.op else { return None };
    let bound =
        func.constant(branch.operands[1]).filter(|bound| bound.as_integer().is_some() && yes != no)?;
    let test = if block == yes { test } else { test.negated(bound.ty())? };
    let holds_of_zero = eval::evaluate(test, bound.ty(), 0, bound.bits()) != Ok(0);
    ssa.operand(branch.id, 0).filter(|_| !holds_of_zero)
}
