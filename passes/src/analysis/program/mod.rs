//! Facts that span functions.

mod call_graph;
mod exposure;
mod quad_effects;
mod summaries;

pub use call_graph::{CallGraph, CallSite};
pub use exposure::Exposure;
pub(crate) use exposure::{first_leak, inits};
pub use quad_effects::QuadEffects;
pub use summaries::Summaries;
