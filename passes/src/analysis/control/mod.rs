//! The shape of the flow graph: dominators, loops, and how often blocks run.

mod dominators;
mod frequencies;
mod jump_chains;
mod loops;
mod traces;
mod union_find;

pub use dominators::Dominators;
pub use frequencies::Frequencies;
pub use jump_chains::JumpChains;
pub use loops::{Loop, Loops};
pub use traces::Traces;
pub use union_find::UnionFind;
