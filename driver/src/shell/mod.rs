//! What every command needs from the outside world: streams, files, messages, threads and signals.

mod allocator;
mod diff;
mod error;
pub(crate) mod interrupt;
mod output;
mod printable;
mod progress;
mod session;
mod stream;

pub use allocator::Allocator;
pub(crate) use diff::Diff;
pub(crate) use error::Kind;
pub use error::{Error, Result};
pub(crate) use output::regular_target;
pub use output::write_file;
pub(crate) use printable::printable;
pub use session::Session;
pub use stream::{Stream, style};
