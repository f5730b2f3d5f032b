//! Tests of the fuzzer, and tests by it.

mod behaviour;
mod budgets;
mod commands;
mod levels;
mod planted;
mod programs;
mod warnings;
