//! What a function computes, and what kills each expression.

mod operation_index;
mod sets;
mod table;

pub(crate) use operation_index::OperationIndex;
pub use sets::ExpressionSets;
pub(crate) use table::is_repeatable;
pub use table::{ExprId, Expression, Expressions};
