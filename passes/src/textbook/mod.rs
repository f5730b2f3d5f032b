//! The exact analyses, as the books give them.

mod available_exprs;
mod chains;
mod constants;
mod def_use;
mod dependences;
mod expression_sets;
mod expressions;
mod liveness;
mod reaching_defs;
mod very_busy_exprs;

pub use available_exprs::AvailableExprs;
pub use chains::Chains;
pub use constants::{Constants, Constness};
pub use def_use::DefUse;
pub use dependences::{Dependence, Reason, dependences};
pub use expression_sets::ExpressionSets;
pub use expressions::{ExprId, Expression, Expressions};
pub use liveness::Liveness;
pub use reaching_defs::{Definition, ReachingDefs};
pub use very_busy_exprs::VeryBusyExprs;
