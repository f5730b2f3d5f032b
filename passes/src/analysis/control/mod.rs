//! The shape of the flow graph: dominators, loops, and how often blocks run.

mod dominators;
mod frequencies;
mod loops;
mod union_find;

pub use dominators::Dominators;
pub use frequencies::Frequencies;
pub use loops::{Loop, Loops};
pub use union_find::UnionFind;
