//! The classic analyses and transforms, as the books give them. Start reading here.
//!
//! | Analysis | The transform that consumes it | Its fast version |
//! |---|---|---|
//! | [`ReachingDefs`] | [`TextbookConstProp`] | `sccp` |
//! | [`AvailableExprs`] | [`TextbookCse`] | `cse` |
//! | [`AvailableCopies`] | [`TextbookCopyProp`] | `copy-prop` |
//! | [`Liveness`] | [`TextbookDse`] | `dse` |
//! | [`Anticipated`], [`Later`] | [`Lcm`] | `pre`, which does less |
//!
//! The analyses are exact, and keep a set of facts for every block, so they do not scale to the largest
//! functions. The transforms are the specification of the fast passes, and the first four of those do at least as much.
//! They use only the public API, so a copy of one is a good start for a pass of your own.

mod available_copies;
mod available_exprs;
mod chains;
mod colouring;
mod const_prop;
mod constants;
mod copy_prop;
mod cse;
mod def_use;
mod dependences;
mod dse;
mod frontiers;
mod induction_variables;
mod integers;
mod intervals;
mod lazy_code_motion;
mod lcm;
mod leaders;
mod liveness;
mod next_use;
mod points_to;
mod reaching_defs;
mod signs;
mod ssa_form;
mod value_dag;
mod very_busy_exprs;

use quad_ir::{Cfg, Function};

pub use available_copies::{AvailableCopies, RegisterCopy};
pub use available_exprs::AvailableExprs;
pub use chains::Chains;
pub use colouring::{ColouringStep, InterferenceGraph};
pub use const_prop::TextbookConstProp;
pub use constants::{Constants, Constness, PlainConstants};
pub use copy_prop::TextbookCopyProp;
pub use cse::{TextbookCse, reuse_available};
pub use def_use::DefUse;
pub use dependences::{Dependence, Reason, dependences};
pub use dse::TextbookDse;
pub use frontiers::{Frontiers, PostDominators, frontiers};
pub use induction_variables::{InductionVariable, Polynomial, induction_variables};
pub use integers::{IntegerDomain, Integers};
pub use intervals::Interval;
pub use lazy_code_motion::{Anticipated, BlockSets, Later};
pub use lcm::Lcm;
pub use leaders::{LeaderRule, leader_rules};
pub use liveness::Liveness;
pub use next_use::{NextUse, next_uses};
pub use points_to::PointsTo;
pub use reaching_defs::{Definition, ReachingDefs};
pub use signs::Signs;
pub use ssa_form::{Phi, SsaForm};
pub use value_dag::{DagNode, DagOrigin, value_dag};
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
