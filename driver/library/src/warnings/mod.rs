//! What is valid, but probably not what its author meant.

mod unset_reads;
mod unused_results;

pub use unset_reads::check;
pub use unused_results::UnusedResults;
