//! Common-subexpression elimination: a quad whose expression is already available becomes a copy.
//!
//! An expression is available if every path has computed it, and since then has assigned none of its
//! operands and written nothing that it loads. Computing it again would give the same value, and could not
//! trap or fault, because the earlier computation did not. A store makes its own cell available.
//!
//! The value is copied from the register that those computations assigned, where that surely still holds
//! it. Otherwise each of them also saves it in a new temporary. The copies are left for `copy-prop`.

mod missed;
mod occurrences;
mod pre;
mod reuse;

use quad_ir::Function;

use crate::{Context, FunctionPass};
use occurrences::Occurrences;
pub use pre::Pre;

/// The `cse` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cse;

/// Removing `t = a + b` where `t` holds that already can make `t * c` available: one level of nesting a round.
const ROUNDS: usize = 8;

impl FunctionPass for Cse {
    const NAME: &'static str = "cse";
    const SUMMARY: &'static str = "Reuse expressions and loads that are available on every path";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        for _ in 0..ROUNDS {
            let occurrences = cx.analysis::<Occurrences>(func);
            if !reuse::reuse(func, cx, &occurrences).removed_subexpression {
                break;
            }
        }
        if cx.is_explaining() {
            missed::explain(func, cx);
        }
    }
}
