//! `quad fuzz`: compares random programs before and after a pipeline.

mod features;
mod generate;
mod inputs;

pub use features::{Feature, Features};
pub use generate::generate;
pub use inputs::{INPUT_SETS, invocations};
