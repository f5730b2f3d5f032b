//! What readers, the verifier and writers say about a program.

use std::fmt;
use std::num::NonZeroU32;

/// A place in a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    /// The line, from 1.
    pub line: NonZeroU32,
    /// The column in characters, from 1; 0 where the source has no columns.
    pub column: u32,
}

impl Position {
    /// The place at `line` and `column`. Line 0 is taken as line 1.
    pub fn new(line: u32, column: u32) -> Position {
        Position { line: NonZeroU32::new(line).unwrap_or(NonZeroU32::MIN), column }
    }

    /// The place that follows `text`, which is the start of a file.
    pub fn after(text: &str) -> Position {
        let column = text.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Position::new(text.matches('\n').count() as u32 + 1, column as u32)
    }
}

/// Whether a diagnostic stops the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The job cannot be done.
    Error,
    /// The job is done, but the user should know.
    Warning,
}

/// One message about a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Whether it stops the job.
    pub severity: Severity,
    /// The cause, in lower case and without a full stop.
    pub message: String,
    /// Where the cause is, if the source has lines.
    pub position: Option<Position>,
    /// How many characters to underline; 0 if unknown.
    pub width: u32,
    /// What to do about it.
    pub hint: Option<String>,
}

impl Diagnostic {
    /// An error with no position yet.
    pub fn error(message: impl Into<String>) -> Diagnostic {
        let message = message.into();
        Diagnostic { severity: Severity::Error, message, position: None, width: 0, hint: None }
    }

    /// A warning with no position yet.
    pub fn warning(message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(message) }
    }

    /// Sets the position.
    pub fn at(self, position: impl Into<Option<Position>>) -> Diagnostic {
        Diagnostic { position: position.into(), ..self }
    }

    /// Sets how many characters to underline.
    pub fn spanning(self, width: u32) -> Diagnostic {
        Diagnostic { width, ..self }
    }

    /// Sets the hint.
    pub fn with_hint(self, hint: impl Into<String>) -> Diagnostic {
        Diagnostic { hint: Some(hint.into()), ..self }
    }

    /// Hints at the candidate that `word` may be a misspelling of, if there is one.
    pub fn suggesting<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Diagnostic {
        match closest(word, candidates) {
            Some(meant) => self.with_hint(format!("did you mean `{meant}`?")),
            None => self,
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Position { line, column }) = self.position {
            write!(f, "{line}:{column}: ")?;
        }
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, " ({hint})"))
    }
}

impl std::error::Error for Diagnostic {}

/// The candidate that is spelled most like `word`, if any is near enough to be what was meant.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let tolerance = (word.chars().count() / 3).clamp(1, 4);
    candidates
        .into_iter()
        .filter(|candidate| word.len() <= 200 && candidate.len().abs_diff(word.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance && distance < word.chars().count())
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}
