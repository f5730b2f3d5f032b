//! Tests of the fuzzer, and tests by it.

mod levels;
mod planted;
mod programs;
