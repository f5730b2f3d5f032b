//! A summary of an operand, with which most rules are turned away in one step.

use quad_ir::{Const, Operator, Type};

/// Things that are true of an operand, as bits. Operators may share a bit, which only lets more rules be tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) struct Traits(u64);

const OPERATOR_BITS: u32 = 54;

impl Traits {
    pub(in super::super) const NONE: Traits = Traits(0);
    /// The second operand is the same as the first.
    pub(in super::super) const REPEATED: Traits = Traits::bit(0);
    pub(super) const CONSTANT: Traits = Traits::bit(1);

    const fn bit(number: u32) -> Traits {
        Traits(1 << (OPERATOR_BITS + number))
    }

    #[inline]
    pub(in super::super) fn computed_by(operator: Operator) -> Traits {
        Traits(1 << (operator as u32 % OPERATOR_BITS))
    }

    #[inline]
    pub(in super::super) fn of_type(ty: Type) -> Traits {
        Traits::bit(match ty {
            Type::INT | Type::LONG => 2,
            Type::BOOL => 3,
            _ => 4,
        })
    }

    #[inline]
    pub(in super::super) fn of_constant(value: Const) -> Traits {
        let which = match value.bits() as i64 {
            small @ -1..=1 => Traits::bit((6 + small) as u32),
            _ => Traits::NONE,
        };
        Traits::CONSTANT | Traits::of_type(value.ty()) | which
    }

    /// Whether two operands that have the traits `found` have all those that are `needed`.
    #[inline]
    pub(super) fn suffice(found: [Traits; 2], needed: [Traits; 2]) -> bool {
        needed[0].0 & !found[0].0 | needed[1].0 & !found[1].0 == 0
    }
}

impl std::ops::BitOr for Traits {
    type Output = Traits;

    #[inline]
    fn bitor(self, other: Traits) -> Traits {
        Traits(self.0 | other.0)
    }
}
