//! How a command fails, and how that is shown.

use std::{fmt, io};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use quad_ir::{Diagnostic, Severity};
use quad_passes::pipeline::{Cause, Failure};

use super::printable::{printable, printable_lines};

/// After this many messages about one file, the rest are only counted.
const SHOWN: usize = 25;

/// What a command gives.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a command ends early: an exit status, and the messages that explain it.
#[derive(Clone, Debug)]
pub struct Error {
    pub(crate) kind: Kind,
    messages: Vec<Message>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Bad input, or a failed check.
    Failed,
    /// A pipeline that could not be read or run.
    Pipeline,
    Usage,
    /// The program that was run did not end by itself.
    Stopped,
    /// There is nothing to add to this status.
    Quiet(u8),
}

#[derive(Clone, Debug)]
struct Message {
    diagnostic: Diagnostic,
    file: Option<String>,
    /// The line that its position is in.
    line: Option<String>,
    note: Option<&'static str>,
}

impl Error {
    /// Bad input, or a failed check: exit status 1.
    pub fn failed(message: impl Into<String>) -> Error {
        Diagnostic::error(message).into()
    }

    /// Bad usage: exit status 2.
    pub fn usage(message: impl Into<String>) -> Error {
        Error::failed(message).of_kind(Kind::Usage)
    }

    /// As [`Error::failed`]. A title is one line, so the rest of `text` goes below it.
    pub(crate) fn with_details(text: &str) -> Error {
        match text.split_once('\n') {
            Some((title, details)) if !details.is_empty() => Error::failed(title).with_hint(details),
            _ => Error::failed(text.trim_end()),
        }
    }

    /// Ends with `status` and no message, because all has been said.
    pub fn quiet(status: u8) -> Error {
        Error { kind: Kind::Quiet(status), messages: Vec::new() }
    }

    /// Messages about a file, which quote `text` if there is any.
    pub fn in_file(file: &str, text: Option<&str>, diagnostics: Vec<Diagnostic>) -> Error {
        let hidden = diagnostics.len().saturating_sub(SHOWN);
        let summary = diagnostics.get(SHOWN).map(|next| Diagnostic {
            severity: next.severity,
            ..Diagnostic::error(format!("{hidden} more are not shown"))
        });
        let message = |diagnostic: Diagnostic| {
            let index = diagnostic.position.map(|position| position.line.get() as usize - 1);
            let line = text.zip(index).and_then(|(text, index)| text.split('\n').nth(index));
            let line = line.map(|line| line.trim_end_matches('\r').to_owned());
            Message { diagnostic, file: Some(file.to_owned()), line, note: None }
        };
        let messages = diagnostics.into_iter().take(SHOWN).chain(summary).map(message).collect();
        Error { kind: Kind::Failed, messages }
    }

    /// Says what to do about the last message.
    pub fn with_hint(mut self, hint: impl Into<String>) -> Error {
        if let Some(message) = self.messages.last_mut() {
            message.diagnostic.hint = Some(hint.into());
        }
        self
    }

    /// Adds a line that concerns all of its messages.
    pub(crate) fn with_note(mut self, note: &'static str) -> Error {
        if let Some(message) = self.messages.last_mut() {
            message.note = Some(note);
        }
        self
    }

    pub(crate) fn of_kind(self, kind: Kind) -> Error {
        Error { kind, ..self }
    }

    /// The exit status.
    pub fn status(&self) -> u8 {
        match self.kind {
            Kind::Failed | Kind::Pipeline => 1,
            Kind::Usage => 2,
            Kind::Stopped => 3,
            Kind::Quiet(status) => status,
        }
    }

    /// The messages, each with its source line and ending in a line break. Control characters are escaped.
    pub(crate) fn render(&self, has_colour: bool) -> String {
        let renderer = if has_colour { Renderer::styled() } else { Renderer::plain() };
        self.messages.iter().map(|message| renderer.render(&[message.group()]) + "\n").collect()
    }
}

impl Message {
    fn group(&self) -> Group<'_> {
        let Diagnostic { severity, message, position, width, hint } = &self.diagnostic;
        let level = if *severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(printable(message)));
        group = match (self.file.as_deref().map(printable), position, &self.line) {
            (Some(file), Some(position), Some(line)) => {
                let offset = |chars: usize| line.char_indices().nth(chars).map_or(line.len(), |(at, _)| at);
                let span = match position.column as usize {
                    0 => line.len() - line.trim_start().len()..line.len(),
                    column => offset(column - 1)..offset(column - 1 + (*width as usize).max(1)),
                };
                let [start, end] = [span.start, span.end].map(|at| printable_lines(&line[..at]).len());
                let snippet = Snippet::source(printable_lines(line))
                    .path(file)
                    .line_start(position.line.get() as usize);
                group.element(snippet.annotation(AnnotationKind::Primary.span(start..end)))
            }
            (Some(file), Some(position), None) => {
                group.element(Origin::path(file).line(position.line.get() as usize))
            }
            (Some(file), None, _) => group.element(Origin::path(file)),
            (None, ..) => group,
        };
        group
            .elements(hint.iter().map(|hint| Level::HELP.message(printable_lines(hint))))
            .elements(self.note.map(|note| Level::NOTE.message(note)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.render(false).trim_end())
    }
}

impl std::error::Error for Error {}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error {
            kind: Kind::Failed,
            messages: vec![Message { diagnostic, file: None, line: None, note: None }],
        }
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

impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        let error = Error::with_details(&failure.to_string()).of_kind(Kind::Pipeline);
        match failure.cause {
            _ if error.messages[0].diagnostic.hint.is_some() => error,
            _ if failure.pass.is_none() => error.with_hint("`--verify-each` names the pass"),
            Cause::Unsettled { .. } => {
                error.with_hint("`--print-changed` shows each change; `fix<max=N>` stops early")
            }
            Cause::Panicked(_) | Cause::BrokeIr(_) => {
                error.with_hint("`quad reduce` shrinks the input that shows it")
            }
            Cause::Error(_) => error,
        }
    }
}
