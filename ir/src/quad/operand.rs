//! What a quad reads.

use std::fmt;

use crate::{Const, Reg, Type};

/// A register or a literal, in four bytes.
///
/// Small integers and booleans are held inline, and other literals in their function's pool: make one
/// with [`Function::literal`](crate::Function::literal) and read it with
/// [`Function::constant`](crate::Function::constant). Within a function, equal literals are equal operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Operand(pub(crate) u32);

const PAYLOAD_BITS: u32 = 30;
const PAYLOAD: u32 = (1 << PAYLOAD_BITS) - 1;
// Registers have the tag 0.
const SMALL_INT: u32 = 1;
const SMALL_LONG: u32 = 2;
/// Payloads 0 and 1 are the booleans, and the pool's entries follow.
const OTHER: u32 = 3;

/// An operand's literal, or where to find it.
pub(crate) enum Literal {
    Inline(Const),
    Pooled(usize),
}

impl Operand {
    /// A small `int` literal.
    pub const fn int(value: i16) -> Operand {
        Operand::tagged(SMALL_INT, value as u32)
    }

    /// A small `long` literal.
    pub const fn long(value: i16) -> Operand {
        Operand::tagged(SMALL_LONG, value as u32)
    }

    /// A `bool` literal.
    pub const fn bool(value: bool) -> Operand {
        Operand::tagged(OTHER, value as u32)
    }

    /// The register, unless this is a literal.
    #[inline]
    pub fn reg(self) -> Option<Reg> {
        (self.0 <= PAYLOAD).then(|| Reg::from_bits(self.0))
    }

    /// Whether this is a literal.
    #[inline]
    pub fn is_literal(self) -> bool {
        self.0 > PAYLOAD
    }

    const fn tagged(tag: u32, payload: u32) -> Operand {
        Operand(tag << PAYLOAD_BITS | payload & PAYLOAD)
    }

    #[inline]
    pub(crate) fn inline(value: Const) -> Option<Operand> {
        let Some(number) = value.as_integer() else { return value.as_bool().map(Operand::bool) };
        let tag = if value.ty() == Type::INT { SMALL_INT } else { SMALL_LONG };
        let half = 1 << (PAYLOAD_BITS - 1);
        (-half..half).contains(&number).then(|| Operand::tagged(tag, number as u32))
    }

    pub(crate) fn pooled(index: usize) -> Operand {
        Operand::tagged(OTHER, index as u32 + 2)
    }

    #[inline]
    pub(crate) fn literal(self) -> Option<Literal> {
        let number = (self.0 << (32 - PAYLOAD_BITS)) as i32 >> (32 - PAYLOAD_BITS);
        Some(match (self.0 >> PAYLOAD_BITS, self.0 & PAYLOAD) {
            (SMALL_INT, _) => Literal::Inline(Const::int(number)),
            (SMALL_LONG, _) => Literal::Inline(Const::long(number.into())),
            (OTHER, bit @ 0..2) => Literal::Inline(Const::bool(bit == 1)),
            (OTHER, index) => Literal::Pooled(index as usize - 2),
            _ => return None,
        })
    }
}

impl From<Reg> for Operand {
    #[inline]
    fn from(reg: Reg) -> Operand {
        debug_assert!(reg.as_u32() <= PAYLOAD);
        Operand(reg.as_u32())
    }
}

impl fmt::Debug for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.literal() {
            None => write!(f, "{}", Reg::from_bits(self.0)),
            Some(Literal::Inline(value)) => write!(f, "{}({})", value.ty(), value.bits() as i64),
            Some(Literal::Pooled(index)) => write!(f, "literal{index}"),
        }
    }
}
