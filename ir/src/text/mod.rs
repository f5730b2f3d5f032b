//! The `.quad` language: reading, printing and formatting. `docs/language.md` is its manual.

mod classes;
mod print;
mod words;

pub use print::{Printer, print, print_function};
