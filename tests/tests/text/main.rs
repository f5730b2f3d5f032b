//! The `.quad` language: what is read, what is refused, and what is printed.

mod common;
mod errors;
mod examples;
mod format;
mod generated;
mod lowering;
mod mutation;
mod printing;
mod signatures;
mod spellings;
