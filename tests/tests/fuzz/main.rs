//! Tests of the fuzzer, and tests by it.

mod programs;
