//! What passes should know of WebAssembly.

use quad_ir::{Module, Operator};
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
    Costs { operators, literals_cost: true, is_stack_machine: true, ..Costs::default() }
}
