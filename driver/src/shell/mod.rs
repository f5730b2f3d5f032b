//! What the commands need from the outside world: streams, files, messages, threads, signals and other processes.

pub(crate) mod destination;
mod diff;
mod error;
mod exec;
mod interrupt;
mod output;
mod progress;
mod session;
mod stream;

pub use error::{Error, Result};
pub use exec::Exec;
pub(crate) use output::write_file;
pub use session::Session;
pub use stream::Stream;
pub(crate) use stream::style;
