//! Helpers that the workspace's tests and benchmarks share.

pub mod shapes;
