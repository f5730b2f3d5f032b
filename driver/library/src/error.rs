//! Errors and warnings, and how they are shown with their lines.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use quad_ir::{Diagnostic, Severity};
use quad_passes::pipeline::{Cause, Failure};

use crate::printable::{printable, printable_lines};

/// After this many messages about one file, the rest are only counted.
const SHOWN: usize = 25;

/// A value, or the messages that say why there is none.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One or more messages, each with its place and its source line.
#[derive(Clone, Debug, Default)]
pub struct Error {
    messages: Vec<Message>,
    pub(crate) blames_pipeline: bool,
}

#[derive(Clone, Debug)]
struct Message {
    diagnostic: Diagnostic,
    file: Option<String>,
    /// The line that its position is in.
    line: Option<String>,
    note: Option<String>,
}

impl Error {
    /// A message about no place. A title is one line, so the rest of `text` goes below it.
    pub fn new(text: &str) -> Error {
        match text.split_once('\n') {
            Some((title, details)) if !details.is_empty() => {
                Diagnostic::error(title).with_hint(details).into()
            }
            _ => Diagnostic::error(text.trim_end()).into(),
        }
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
        Error { messages, blames_pipeline: false }
    }

    /// Says what to do about the last message.
    pub fn with_hint(mut self, hint: impl Into<String>) -> Error {
        if let Some(message) = self.messages.last_mut() {
            message.diagnostic.hint = Some(hint.into());
        }
        self
    }

    /// Adds a line that concerns all of its messages.
    pub fn with_note(mut self, note: impl Into<String>) -> Error {
        if let Some(message) = self.messages.last_mut() {
            message.note = Some(note.into());
        }
        self
    }

    /// Whether it is the pipeline that could not be read or run, and the input is not at fault.
    pub fn blames_pipeline(&self) -> bool {
        self.blames_pipeline
    }

    /// The messages, each with its source line and ending in a line break. Control characters are escaped.
    pub fn render(&self, has_colour: bool) -> String {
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
            .elements(self.note.as_deref().map(|note| Level::NOTE.message(printable_lines(note))))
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
        let message = Message { diagnostic, file: None, line: None, note: None };
        Error { messages: vec![message], blames_pipeline: false }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        let error = Error { blames_pipeline: true, ..Error::new(&failure.to_string()) };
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
