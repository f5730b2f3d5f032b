//! The quad command, as a library that plug-in authors reuse.

pub mod behaviour;
pub mod fuzz;
