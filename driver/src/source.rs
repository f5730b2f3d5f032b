//! An input file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use quad_ir::text::ParseOptions;
use quad_ir::{Diagnostic, Module, Position};

use crate::encoding::{self, Mark};
use crate::shell::printable;
use crate::{Error, Format, Result};

/// A program's file, read into memory but not yet parsed.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    format: Format,
    /// Whether it is taken for `.quad` only because nothing says what it is.
    is_format_assumed: bool,
    contents: Contents,
    /// The limit on its size, which also holds for what an archive expands to.
    pub(crate) max_size: u64,
}

#[derive(Clone, Debug)]
enum Contents {
    Text(String, Mark),
    Binary(Vec<u8>),
    /// Binary, and no longer needed.
    Dropped,
}

impl Source {
    /// The most bytes that are read, unless the user allows more.
    pub const MAX_SIZE: u64 = 512 << 20;

    /// Takes `bytes` as the file `name`. Without a format, it has that of its extension, or else of its magic
    /// number, or else is `.quad`. Fails if text is not Unicode.
    pub fn new(name: &str, bytes: Vec<u8>, format: Option<Format>) -> Result<Source> {
        let known = format.or_else(|| Format::of_path(Path::new(name)).or(Format::of_magic_number(&bytes)));
        let (format, is_format_assumed) = (known.unwrap_or(Format::Quad), known.is_none());
        let contents = if format.is_text() {
            let (text, mark) = encoding::decode(name, bytes)?;
            Contents::Text(text, mark)
        } else {
            Contents::Binary(bytes)
        };
        let name = printable(name).into_owned();
        Ok(Source { name, format, is_format_assumed, contents, max_size: Source::MAX_SIZE })
    }

    /// Reads the file at `path`, or standard input for `-`.
    pub fn open(path: impl AsRef<Path>) -> Result<Source> {
        Source::open_in(Path::new(""), path.as_ref(), None, Source::MAX_SIZE)
    }

    pub(crate) fn open_in(
        folder: &Path,
        path: &Path,
        format: Option<Format>,
        max_size: u64,
    ) -> Result<Source> {
        let name = if path == "-" { "<stdin>".into() } else { path.to_string_lossy() };
        let read = || {
            if path == "-" {
                return read_within(io::stdin(), 0, max_size);
            }
            let file = File::open(folder.join(path))?;
            read_within(&file, file.metadata()?.len(), max_size)
        };
        match read() {
            Ok(Some(bytes)) => Ok(Source { max_size, ..Source::new(&name, bytes, format)? }),
            Ok(None) => {
                Err(Error::failed(format!("`{name}` is over the limit of {max_size} bytes on input"))
                    .with_hint("`--max-input-size` sets the limit"))
            }
            Err(cause) => Err(Error::failed(format!("cannot read `{name}`: {cause}"))),
        }
    }

    /// Its name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Its text, unless its format is binary.
    pub fn text(&self) -> Option<&str> {
        if let Contents::Text(text, _) = &self.contents { Some(text) } else { None }
    }

    /// Its contents. Text is in UTF-8.
    pub fn bytes(&self) -> &[u8] {
        match &self.contents {
            Contents::Text(text, _) => text.as_bytes(),
            Contents::Binary(bytes) => bytes,
            Contents::Dropped => &[],
        }
    }

    /// The bytes of `text`, with this file's encoding and line ends.
    pub(crate) fn encode_alike(&self, text: &str) -> Vec<u8> {
        match &self.contents {
            Contents::Text(old, mark) => mark.encode(text, encoding::line_end(old)),
            _ => text.into(),
        }
    }

    /// Frees its contents if they are binary. Messages do not quote those.
    pub(crate) fn drop_binary(&mut self) {
        if let Contents::Binary(_) = self.contents {
            self.contents = Contents::Dropped;
        }
    }

    pub(crate) fn is_dropped(&self) -> bool {
        matches!(self.contents, Contents::Dropped)
    }

    /// The program in it.
    pub fn read(&self) -> Result<Module> {
        Ok(self.read_with(&ParseOptions::default())?.0)
    }

    /// The program in it, with any warnings.
    pub fn read_with(&self, options: &ParseOptions) -> Result<(Module, Vec<Diagnostic>)> {
        self.format.read(self, options).map_err(|errors| self.reading_error(errors))
    }

    /// As [`Source::error`], for errors that the wrong format would explain.
    pub(crate) fn reading_error(&self, diagnostics: Vec<Diagnostic>) -> Error {
        let note = "this was read as .quad text; if it is in another format, name that with `--from`";
        if self.is_format_assumed { self.error(diagnostics).with_note(note) } else { self.error(diagnostics) }
    }

    /// Says where something is: by its line in a text, and else by its function too.
    pub(crate) fn place(&self, function: Option<&str>, position: Option<Position>) -> String {
        let name = &self.name;
        match (position, function.map(printable)) {
            (Some(position), _) if self.text().is_some() => format!("{name}:{}", position.line),
            (Some(position), Some(function)) => format!("{name}: in `{function}`, line {}", position.line),
            (None, Some(function)) => format!("{name}: in `{function}`"),
            (_, None) => name.clone(),
        }
    }

    /// An error that shows `diagnostics` with their lines of this file.
    pub fn error(&self, diagnostics: Vec<Diagnostic>) -> Error {
        Error::in_file(&self.name, self.text(), diagnostics)
    }
}

/// All of `input`, unless that is more than `limit` bytes. `size` is how many are expected.
fn read_within(input: impl Read, size: u64, limit: u64) -> io::Result<Option<Vec<u8>>> {
    if size > limit {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize)?;
    let mut input = input.take(limit.saturating_add(1));
    let read = input.read_to_end(&mut bytes);
    if read.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::OutOfMemory) {
        // A stream that is over the limit anyway is refused for that.
        io::copy(&mut input, &mut io::sink())?;
    }
    if input.limit() == 0 { Ok(None) } else { read.map(|_| Some(bytes)) }
}
