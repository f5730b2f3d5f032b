//! How a command fails.

use std::{fmt, io};

use quad_ir::Diagnostic;

/// What a command gives.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command ends early: an exit status, and the messages that explain it.
#[derive(Clone, Debug)]
pub struct Error {
    status: u8,
    pub(crate) messages: quad_library::Error,
}

impl Error {
    /// The exit status for bad usage.
    pub(crate) const USAGE: u8 = 2;
    /// The exit status when the program that was run did not end by itself.
    pub(crate) const STOPPED: u8 = 3;

    pub(crate) fn new(status: u8, messages: impl Into<quad_library::Error>) -> Error {
        Error { status, messages: messages.into() }
    }

    /// Bad input, or a failed check.
    pub(crate) fn failed(message: impl Into<String>) -> Error {
        Error::new(1, Diagnostic::error(message))
    }

    pub(crate) fn usage(message: impl Into<String>) -> Error {
        Error::new(Error::USAGE, Diagnostic::error(message))
    }

    /// Ends with `status` and no message, because all has been said.
    pub(crate) fn quiet(status: u8) -> Error {
        Error::new(status, quad_library::Error::default())
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Error {
        Error::new(self.status, self.messages.with_hint(hint))
    }

    /// Whether the command line is at fault, and not the input. A program that is run may exit with any status.
    pub(crate) fn blames_command(&self) -> bool {
        self.messages.blames_pipeline() || self.status == Error::USAGE && !self.to_string().is_empty()
    }

    /// The exit status.
    pub fn status(&self) -> u8 {
        self.status
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.messages.fmt(f)
    }
}

impl std::error::Error for Error {}

impl From<quad_library::Error> for Error {
    fn from(messages: quad_library::Error) -> Error {
        Error::new(1, messages)
    }
}

/// For writes to the standard streams. A reader that has seen enough is no failure.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Error::quiet(0),
            _ => Error::failed(format!("cannot write the output: {error}")),
        }
    }
}
