//! Analyses, transforms and the pass manager for the quad IR.
//!
//! - [`dataflow`] is the solver.
//! - [`textbook`] has the classic analyses and transforms on it, as the books give them. Start there.
//! - [`analysis`] has the facts that the fast passes share. Passes get them, cached, from their [`Context`].
//! - [`transform`] has the fast passes.
//! - [`report`] spells an analysis's facts for `quad analyze` and `quad view`.
//! - [`pipeline`] reads a list of passes and runs it.
//!
//! A pass is a [`FunctionPass`] or a [`ModulePass`] in a [`Registry`], whether or not it comes with `quad`.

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
pub use trees::Trees;
