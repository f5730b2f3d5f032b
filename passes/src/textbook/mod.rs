//! The classic analyses and transforms, as the books give them. Start reading here.
//!
//! | Analysis | The transform that consumes it | Its fast version |
//! |---|---|---|
//! | [`ReachingDefs`] | [`TextbookConstProp`] | `sccp` |
//! | [`AvailableExprs`] | [`TextbookCse`] | `cse` |
//! | [`AvailableCopies`] | [`TextbookCopyProp`] | `copy-prop` |
//! | [`Liveness`] | [`TextbookDse`] | `dse` |
//!
//! The analyses are exact, and keep a set of facts for every block, so they do not scale to the largest
//! functions. The transforms are the specification of the fast passes, each of which does at least as much.
//! They use only the public API, so a copy of one is a good start for a pass of your own.

mod available_copies;
mod available_exprs;
mod chains;
mod const_prop;
mod constants;
mod copy_prop;
mod cse;
mod def_use;
mod dependences;
mod dse;
mod liveness;
mod reaching_defs;
mod very_busy_exprs;

use quad_ir::{Cfg, Function};

pub use available_copies::{AvailableCopies, RegisterCopy};
pub use available_exprs::AvailableExprs;
pub use chains::Chains;
pub use const_prop::TextbookConstProp;
pub use constants::{Constants, Constness};
pub use copy_prop::TextbookCopyProp;
pub use cse::TextbookCse;
pub use def_use::DefUse;
pub use dependences::{Dependence, Reason, dependences};
pub use dse::TextbookDse;
pub use liveness::Liveness;
pub use reaching_defs::{Definition, ReachingDefs};
pub use very_busy_exprs::VeryBusyExprs;

use crate::Context;
use crate::dataflow::{BitSet, Dataflow, Solution, solve};

/// Solves a problem on bit sets, unless its sets would together take more than 128 MB. `--explain` then says so.
pub fn solve_if_it_fits<A: Dataflow<Fact = BitSet>>(
    analysis: A,
    func: &Function,
    cx: &mut Context<'_>,
) -> Option<Solution<A>> {
    let bits = analysis.bottom(func).size().saturating_mul(func.block_bound());
    let fits = cx.budget(1 << 30, "the function is left as it is").allows(bits);
    fits.then(|| solve(analysis, func, &cx.analysis::<Cfg>(func)))
}
