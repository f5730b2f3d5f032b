//! Tests of the fuzzer, and tests by it.

mod behaviour;
mod commands;
mod levels;
mod planted;
mod programs;
