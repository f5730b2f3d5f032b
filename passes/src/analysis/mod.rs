//! Facts about functions and modules.
//!
//! The textbook analyses are written on the [dataflow framework](crate::dataflow), are exact, and take
//! space for every block times every fact. Beside them are sparse forms that passes use on functions of
//! any size.

mod alias;
mod assignments;
mod available_exprs;
mod call_graph;
mod chains;
mod constants;
mod contents;
mod def_use;
mod dependences;
mod dominators;
mod exposure;
mod expression_sets;
mod expressions;
mod frequencies;
mod joins;
mod live_sets;
mod liveness;
mod locals;
mod loops;
mod memory_facts;
mod needed;
mod operation_index;
mod range;
mod reaching_defs;
mod regions;
mod safe_quads;
mod scoped;
mod ssa;
mod summaries;
mod union_find;
mod users;
mod very_busy_exprs;

pub use alias::{Base, Footprint, Location, Space, Term};
pub use available_exprs::AvailableExprs;
pub use call_graph::{CallGraph, CallSite};
pub use chains::Chains;
pub use constants::{Constants, Constness};
pub use contents::Contents;
pub use def_use::DefUse;
pub use dependences::{Dependence, Reason, dependences};
pub use dominators::Dominators;
pub use exposure::Exposure;
pub(crate) use exposure::{first_leak, inits, segment_inits};
pub use expression_sets::ExpressionSets;
pub use expressions::{ExprId, Expression, Expressions};
pub use frequencies::Frequencies;
pub use joins::Joins;
pub use live_sets::LiveSets;
pub use liveness::Liveness;
pub use locals::Locals;
pub use loops::{Loop, Loops};
pub use memory_facts::MemoryFacts;
pub use needed::Needed;
pub use operation_index::OperationIndex;
pub use range::Range;
pub use reaching_defs::{Definition, ReachingDefs};
pub use regions::{Reach, Region, Regions};
pub use safe_quads::SafeQuads;
pub use scoped::Scoped;
pub use ssa::{Source, Ssa, Value};
pub use summaries::Summaries;
pub use union_find::UnionFind;
pub use users::{MaybeUnset, User, Users};
pub use very_busy_exprs::VeryBusyExprs;

use quad_ir::{Cfg, Function};

use crate::{Analysis, Context};

impl Analysis for Cfg {
    const FLOW_ONLY: bool = true;

    fn compute(func: &Function, _: &mut Context<'_>) -> Cfg {
        Cfg::new(func)
    }
}
