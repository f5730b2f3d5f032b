//! The `.quad` language: what is read, what is refused, and what is printed.

mod common;
mod diffs;
mod errors;
mod examples;
mod format;
mod fragments;
mod generated;
mod lowering;
mod mutation;
mod notations;
mod objects;
mod printing;
mod signatures;
mod spellings;
mod tables;
