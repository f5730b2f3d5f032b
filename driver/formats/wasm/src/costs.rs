//! What passes should know of WebAssembly.

use quad_ir::{Module, Op, Operator, Quad};
use quad_passes::{Costs, OperatorSet};

use crate::notes::Notes;

/// The cost model for writing `module` as WebAssembly. It leaves out the optional instructions that the
/// module did not come with.
pub fn costs(module: &Module) -> Costs {
    use Operator::*;
    let features = Notes::load(&module.decls).map(|notes| notes.allowed()).unwrap_or_default();
    // The first four are one instruction only on floats.
    let mut operators =
        OperatorSet::ALL.without(&[Div, Abs, Min, Max, ThrowingDiv, ThrowingRem, ToChar, Offset]);
    if !features.sign_extension {
        operators = operators.without(&[Extend8, Extend16, Extend32]);
    }
    if !features.saturating {
        operators = operators.without(&[ToIntSat, ToLongSat, ToUintSat, ToUlongSat]);
    }
    // Operands are pushed on a stack, so a value that is used once, right away, needs no local. A `bool` is an
    // `i32` already.
    Costs {
        operators,
        literal: 1,
        register: 1,
        keeping: 1,
        branch_comparison: 0,
        multiplication: 1,
        bool_to_int: 0,
        keeps_block_order: false,
        exceptions_are_values: !features.is_legacy(),
        bytes: Some(bytes),
    }
}

/// A register that a quad defines is often read once and left on the stack, so that makes up for one that it reads.
fn bytes(quad: Quad<'_>) -> usize {
    let own = match quad.op {
        Op::Jump(_) => return 0,
        Op::Copy => return 4,
        Op::Compute(_) | Op::Return | Op::Trap => 1,
        _ => 3,
    };
    (own + 2 * quad.operands.len()).saturating_sub(2 * quad.defs.len()).max(1)
}
