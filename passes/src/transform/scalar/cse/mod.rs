//! Common-subexpression elimination: a quad whose expression is already available becomes a copy.
//!
//! ```text
//! x = a + b        =>    x = a + b
//! y = b + a              y = x
//! ```
//!
//! An expression is available if every path has computed it, and has not killed it since by assigning an
//! operand or writing what it loads. Computing it again would give the same value, and could not trap or fault,
//! because the earlier computation did not. A store makes its own cell available. The copies are left for `copy-prop`.
//!
//! This is the textbook's algorithm, but only expressions that several blocks compute go to the dataflow solver.

mod explain;
mod occurrences;
mod reuse;

use quad_ir::{Function, QuadId};

use crate::{Context, FunctionPass};
pub(super) use occurrences::{InBlock, Occurrence, Occurrences};
use reuse::Plan;

/// The `cse` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cse;

impl FunctionPass for Cse {
    const NAME: &'static str = "cse";
    const SUMMARY: &'static str = "Reuse expressions and loads that are available on every path";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        eliminate(func, cx, &[]);
    }
}

/// Runs the pass. It says nothing of the quads that the caller has `explained`.
pub(super) fn eliminate(func: &mut Function, cx: &mut Context<'_>, explained: &[QuadId]) {
    // Removing `t = a + b` where `t` holds that already can make `t * c` available: one level of nesting a round.
    let mut rounds = cx.budget(8, "deeply nested expressions may be computed again");
    while rounds.spend(1) {
        // Find the redundant computations, choose a register for each one's value, and rewrite them.
        let occurrences = cx.analysis::<Occurrences>(func);
        let plan = Plan::new(func, cx, &occurrences);
        let is_last_round = !plan.removes_subexpression(func);
        if cx.is_explaining() {
            explain::explain(func, cx, &occurrences, explained, is_last_round);
        }
        cx.count("reused", plan.apply(func, &occurrences.table));
        if is_last_round {
            return;
        }
    }
}
