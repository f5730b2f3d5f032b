//! Analyses, transforms and the pass manager for the quad IR.
//!
//! - [`dataflow`] is the solver that textbook analyses are written on.
//! - [`analysis`] works out facts about a function. Passes get them, cached, from their [`Context`].
//! - [`report`] spells an analysis's facts for `quad analyze` and `quad view`.
//! - [`transform`] has a file per pass.
//! - [`pipeline`] reads a list of passes and runs it.
//!
//! A pass is a [`FunctionPass`] or a [`ModulePass`] in a [`Registry`]. The built-in ones use nothing that
//! a pass in another crate cannot.

pub mod analysis;
mod budget;
mod builtin;
mod context;
mod costs;
pub mod dataflow;
mod pass;
pub mod pipeline;
mod record;
mod registry;
pub mod report;
mod schedule;
pub mod textbook;
pub mod transform;
mod trees;

pub use budget::Budget;
pub use context::{Analysis, Context, Goal, ModuleContext, Settings};
pub use costs::{Costs, OperatorSet};
pub use pass::{FunctionPass, ModulePass, Options};
pub use record::{Record, Remark, Show};
pub use registry::{Pass, PassEntry, Registry};
pub use schedule::share_out;
