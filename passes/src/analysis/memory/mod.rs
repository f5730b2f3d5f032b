//! What loads and stores may touch.

mod alias;
mod memory_facts;
mod regions;

pub use alias::{Base, Footprint, Location, Space, Term};
pub(crate) use memory_facts::{MemoryBudget, MemoryFacts};
pub use regions::{Reach, Region, Regions};
