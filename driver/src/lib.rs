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
//! Reading, optimising and writing are also plain calls:
//!
//! ```
//! use quad_driver::{Format, Source, WriteOptions};
//! use quad_passes::Registry;
//! use quad_passes::pipeline::{Pipeline, RunOptions};
//!
//! let source = Source::new("sum.quad", b"x := a + b".to_vec(), None)?;
//! let mut module = source.read()?;
//! Pipeline::parse("O2", &Registry::builtin())?.run(&mut module, RunOptions::default())?;
//! let text = Format::Quad.write(&module, WriteOptions::default()).map_err(|errors| source.error(errors))?;
//! assert_eq!(String::from_utf8(text)?.trim(), "x = a + b");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To read the source, start at `cli`, which lists the commands, and `commands/opt`. `source` and `formats` read
//! and write programs, and `shell` is all that touches the terminal and signals. `test`, `fuzz` and `reduce` share
//! `behaviour`, which compares two runs.

mod analyze;
pub mod arguments;
pub mod behaviour;
mod cli;
mod commands;
mod comments;
mod destination;
pub mod directives;
mod encoding;
mod exec;
mod flags;
mod formats;
pub mod fuzz;
pub mod reduce;
mod shell;
mod source;
pub mod test;
mod view;
mod wasm_opt;

pub use cli::{main, run};
pub use exec::Exec;
pub use flags::{InputArgs, LimitArgs, PassArgs};
pub use formats::{Format, WriteOptions};
pub use shell::{Allocator, Error, Result, Session, Stream, style, write_file};
pub use source::Source;
