//! One instruction: an operation, the registers that it defines and the operands that it reads.

mod effects;
mod member;
mod op;
mod operand;
mod operator;

pub use effects::Effects;
pub use member::{Member, OnFailure};
pub use op::{Access, Callee, Handles, Op, Width};
pub(crate) use operand::Literal;
pub use operand::Operand;
pub use operator::{Hazard, Operator, OperatorInfo, ResultType, Spelling};

use crate::{QuadId, Reg};

/// A quad, as read from its function. Edit it through the function, by its `id`.
///
/// A quad reads all of its operands before it defines any register.
#[derive(Clone, Copy, Debug)]
pub struct Quad<'f> {
    /// Which quad this is.
    pub id: QuadId,
    /// What it does.
    pub op: Op,
    /// The registers that it defines. Only calls, intrinsics and `caught` define more than one.
    pub defs: &'f [Reg],
    /// What it reads, in the order that [`Op`] documents.
    pub operands: &'f [Operand],
}

impl<'f> Quad<'f> {
    /// The registers that it reads, once per operand.
    #[inline]
    pub fn uses(self) -> impl DoubleEndedIterator<Item = Reg> + Clone + 'f {
        self.operands.iter().filter_map(|operand| operand.reg())
    }

    /// The register that it defines, if it defines exactly one.
    #[inline]
    pub fn def(self) -> Option<Reg> {
        match self.defs {
            &[only] => Some(only),
            _ => None,
        }
    }

    /// The target and the source, if this is a copy.
    #[inline]
    pub fn as_copy(self) -> Option<(Reg, Operand)> {
        matches!(self.op, Op::Copy).then(|| (self.defs[0], self.operands[0]))
    }
}
