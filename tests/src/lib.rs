//! Helpers that the workspace's tests and benchmarks share.

pub mod calls;
pub mod shapes;

#[cfg(doctest)]
#[doc = include_str!("../../docs/writing-a-pass.md")]
struct Tutorial;
