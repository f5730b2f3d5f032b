//! Passes over natural loops, and what they share: a loop's shape, its counters, and what it writes.

mod counting;
mod delete;
mod induction;
mod licm;
mod rotate;
mod shape;
mod sink_stores;
mod unroll;

pub use delete::DeleteLoops;
pub use induction::Induction;
pub use licm::Licm;
pub use rotate::Rotate;
pub use sink_stores::SinkStores;
pub use unroll::Unroll;
