//! The `quad` command, as a library.
//!
//! A program that registers its own passes and calls [`main`] is the whole command, with those passes:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     quad_driver::main(quad_passes::Registry::builtin() /* .function_pass(Mine) */)
//! }
//! ```
//!
//! To read, optimise and write programs without a terminal, use [`quad_library`]. [`quad_checking`] tests passes.
//!
//! To read the source, start at `commands`, which lists them, and `commands/opt`. `shell` is all that touches the
//! terminal, signals and other processes.

mod commands;
mod shell;

pub use commands::{main, run, test};
pub use quad_checking::{behaviour, directives, fuzz, reduce};
pub use quad_library::{Format, Source, WriteOptions};
pub use shell::{Error, Exec, Result, Session, Stream};
