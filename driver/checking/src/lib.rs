//! Whether a pass is right.
//!
//! [`behaviour`] compares two runs, and [`versions`] does that for the calls that a test's [`directives`] state.
//! [`fuzz`] generates programs to try, and [`reduce`] shrinks one that shows a fault.

pub mod behaviour;
pub mod directives;
pub mod fuzz;
pub mod gain;
pub mod reduce;
pub mod versions;
