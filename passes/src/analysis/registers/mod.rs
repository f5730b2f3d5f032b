//! Where registers are live, and which can share a name: liveness, webs and interference.
//!
//! The passes, the WebAssembly writer and the Java reader all use these.

mod interference;
mod live_ranges;
mod live_sets;
mod runs;
pub mod webs;

pub use interference::{Interference, InterferenceBuilder};
pub use live_ranges::{Mention, RangeFinder};
pub use live_sets::LiveSets;
pub use runs::Runs;
