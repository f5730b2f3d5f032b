//! The file formats. What is known of each is in `table`.

mod comments;
mod encoding;
mod parts;
mod source;
mod table;
#[cfg(feature = "wasm")]
mod wasm;

use std::path::Path;

use quad_ir::{Diagnostic, Module};
use quad_passes::{Costs, Goal};

pub use comments::directive;
pub use encoding::with_line_feeds;
pub use source::{Listing, Source};
pub(crate) use table::Retry;
use table::{Diagnosed, FORMATS, Row, Target};

/// A kind of file that holds a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Three-address code as text.
    Quad,
    /// Bril text.
    Bril,
    /// Bril JSON.
    BrilJson,
    /// A WebAssembly binary.
    Wasm,
    /// WebAssembly text.
    Wat,
    /// A Java class, which can only be read.
    Class,
    /// An archive of Java classes, which can only be read.
    Jar,
}

/// The choices that [`Format::write`] leaves to its caller.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions {
    /// Leave out WebAssembly's names.
    pub strip: bool,
    /// What to favour where the shortest code is not the fastest.
    pub goal: Goal,
    /// Whether no other module tests for a type that the imports and exports do not mention.
    pub closed_world: bool,
}

impl Format {
    /// Every format, whether or not this build has it.
    pub fn all() -> impl Iterator<Item = Format> {
        FORMATS.iter().map(|row| row.format)
    }

    fn row(self) -> &'static Row {
        &FORMATS[self as usize]
    }

    /// Its name, and then any other that it goes by. These are also its usual extensions.
    pub fn names(self) -> &'static [&'static str] {
        self.row().names
    }

    /// A line about it, for help.
    pub fn summary(self) -> String {
        let Row { title, names, other_extensions, target, .. } = self.row();
        let extensions = [&names[names.len() - 1..], other_extensions].concat().join(", .");
        let is_read_only = target.as_ref().is_ok_and(|it| it.write.is_none());
        format!("{title} (.{extensions}){}", if is_read_only { ", which can only be read" } else { "" })
    }

    /// The format that has this among its [`names`](Format::names), in any case.
    pub fn named(name: &str) -> Option<Format> {
        Format::all().find(|format| format.names().iter().any(|known| known.eq_ignore_ascii_case(name)))
    }

    /// The format that a file's extension stands for.
    pub fn of_path(path: &Path) -> Option<Format> {
        let extension = path.extension()?.to_str()?.to_ascii_lowercase();
        let has_it = |format: &Format| format.row().other_extensions.contains(&&*extension);
        Format::named(&extension).or_else(|| Format::all().find(has_it))
    }

    /// Whether its files are text.
    pub fn is_text(self) -> bool {
        self.row().magic_numbers.is_empty()
    }

    /// Whether programs can be written in it.
    pub fn is_writable(self) -> bool {
        self.target().is_ok_and(|target| target.write.is_some())
    }

    /// Fails if this build lacks the format, and names the Cargo feature that adds it.
    pub fn require(self) -> Result<Format, Diagnostic> {
        self.target().map(|_| self)
    }

    pub(crate) fn target(self) -> Result<&'static Target, Diagnostic> {
        self.row().target.as_ref().map_err(|feature| {
            Diagnostic::error(format!(
                "the format {self} needs the Cargo feature `{feature}`, which this build lacks"
            ))
        })
    }

    /// The contents of a file that holds `module`.
    pub fn write(self, module: &Module, options: WriteOptions) -> Diagnosed<Vec<u8>> {
        let write = self.target().map_err(|error| vec![error])?.write;
        write.ok_or_else(|| vec![Diagnostic::error(format!("{self} cannot be written"))])?(module, options)
    }

    /// What passes should know when `module` is to be written in this format.
    pub fn costs(self, module: &Module) -> Costs {
        self.target().map(|target| (target.costs)(module)).unwrap_or_default()
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.names()[0])
    }
}
