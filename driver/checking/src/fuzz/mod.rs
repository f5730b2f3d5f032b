//! Compares random programs before and after a pipeline.
//!
//! [`generate`] makes a program from a seed, and [`invocations`] makes inputs for it. A [`Campaign`] puts
//! many through a [`Trial`](crate::reduce::Trial). This is all that a test of a pass needs:
//!
//! ```
//! use quad_checking::fuzz::Campaign;
//! use quad_passes::Registry;
//! use quad_passes::pipeline::Pipeline;
//!
//! let campaign = Campaign::new(Pipeline::parse("cse,dse", &Registry::builtin())?);
//! for seed in 0..100 {
//!     assert!(matches!(campaign.run_case(seed).result, Some(Ok(_))));
//! }
//! # Ok::<(), quad_ir::Diagnostic>(())
//! ```

mod campaign;
mod features;
mod generate;
mod inputs;

pub use campaign::{Campaign, Case, Cases, TARGETS, case_seed, targets};
pub use features::{Feature, Features};
pub use generate::generate;
pub use inputs::{INPUT_SETS, invocations};
