//! The fast passes, by what they work on. Each opens with a before and after, and why that is sound.

pub mod control;
pub mod loops;
pub mod memory;
pub mod program;
pub mod scalar;
pub mod types;
