//! An input file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use quad_ir::text::ParseOptions;
use quad_ir::{Diagnostic, Module, Position};

use super::encoding::{self, Mark};
use super::{Format, comments};
use crate::printable::printable;
use crate::{Error, Result};

/// A program's file, read into memory but not yet parsed. It has the methods of its [`Listing`] too, and a clone
/// shares its contents.
#[derive(Clone, Debug)]
pub struct Source {
    listing: Listing,
    format: Format,
    /// Whether it is taken for `.quad` only because nothing says what it is.
    is_format_assumed: bool,
    /// Its contents, unless they are the listing's text.
    binary: Arc<Vec<u8>>,
    /// The limit on its size, which also holds for what an archive expands to.
    #[cfg_attr(not(feature = "jvm"), allow(dead_code))]
    pub(super) max_size: u64,
}

/// What messages need of a [`Source`]. They quote no binary, so keeping this holds none in memory.
#[derive(Clone, Debug)]
pub struct Listing {
    name: String,
    text: Option<Arc<(String, Mark)>>,
}

impl std::ops::Deref for Source {
    type Target = Listing;

    fn deref(&self) -> &Listing {
        &self.listing
    }
}

impl Source {
    /// The most bytes that are read, unless the user allows more.
    pub const MAX_SIZE: u64 = 512 << 20;

    /// Takes `bytes` as the file `name`. Without a format, it has that of its extension, or else of its magic
    /// number, or else is `.quad`. Fails if text is not Unicode.
    pub fn new(name: &str, bytes: Vec<u8>, format: Option<Format>) -> Result<Source> {
        let fits = |format: &Format| format.row().magic_numbers.iter().any(|it| bytes.starts_with(it));
        let known = format.or_else(|| Format::of_path(Path::new(name)).or(Format::all().find(fits)));
        let (format, is_format_assumed) = (known.unwrap_or(Format::Quad), known.is_none());
        let (text, binary) = match format.is_text() {
            true => (Some(Arc::new(encoding::decode(name, bytes)?)), Arc::default()),
            false => (None, Arc::new(bytes)),
        };
        let listing = Listing { name: printable(name).into_owned(), text };
        Ok(Source { listing, format, is_format_assumed, binary, max_size: Source::MAX_SIZE })
    }

    /// Reads the file at `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Source> {
        let opened = File::open(&path).and_then(|file| file.metadata().map(|it| (file, it.len())));
        Source::load(&path.as_ref().to_string_lossy(), opened, None, Source::MAX_SIZE)
    }

    /// As [`Source::new`], from a stream that was just opened and how many bytes are expected of it. It refuses
    /// more than `max_size`.
    pub fn load(
        name: &str,
        opened: io::Result<(impl Read, u64)>,
        format: Option<Format>,
        max_size: u64,
    ) -> Result<Source> {
        let refusal = match opened.and_then(|(input, size)| read_within(input, size, max_size)) {
            Ok(Some(bytes)) => return Ok(Source { max_size, ..Source::new(name, bytes, format)? }),
            Ok(None) => Diagnostic::error(format!("`{name}` is over the limit of {max_size} bytes on input"))
                .with_hint("`--max-input-size` sets the limit"),
            Err(cause) => Diagnostic::error(format!("cannot read `{name}`: {cause}")),
        };
        Err(refusal.into())
    }

    /// Its format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Its contents. Text is in UTF-8.
    pub fn bytes(&self) -> &[u8] {
        self.text().map_or(&self.binary[..], str::as_bytes)
    }

    pub(super) fn as_str(&self) -> &str {
        self.text().expect("only a text format's reader asks")
    }

    /// The program in it.
    pub fn read(&self) -> Result<Module> {
        Ok(self.read_with(&ParseOptions::default())?.0)
    }

    /// The program in it, with any warnings.
    pub fn read_with(&self, options: &ParseOptions) -> Result<(Module, Vec<Diagnostic>)> {
        (self.format.target()?.read)(self, options).map_err(|errors| self.reading_error(errors))
    }

    /// As [`Listing::error`], for errors that the wrong format would explain.
    pub fn reading_error(&self, diagnostics: Vec<Diagnostic>) -> Error {
        let note = "this was read as .quad text; if it is in another format, name that with `--from`";
        if self.is_format_assumed { self.error(diagnostics).with_note(note) } else { self.error(diagnostics) }
    }
}

impl Listing {
    /// Its name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its text, unless its format is binary.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref().map(|(text, _)| text.as_str())
    }

    /// The bytes of `text`, with this file's encoding and line ends.
    pub fn encode_alike(&self, text: &str) -> Vec<u8> {
        self.text
            .as_deref()
            .map_or_else(|| text.into(), |(old, mark)| mark.encode(text, encoding::line_end(old)))
    }

    /// The file with `program`, in its own `format`, in place of the old one. Its leading comments stay.
    pub fn replaced_by(&self, program: Vec<u8>, format: Format) -> Vec<u8> {
        let Some(old) = self.text() else { return program };
        let header = format.row().comments.as_ref().map(|syntax| comments::header(old, syntax));
        self.encode_alike(&(header.unwrap_or_default() + &String::from_utf8_lossy(&program)))
    }

    /// Says where something is: by its line in a text, and else by its function too.
    pub fn place(&self, function: Option<&str>, position: Option<Position>) -> String {
        let name = &self.name;
        match (position, function.map(printable)) {
            (Some(position), _) if self.text().is_some() => format!("{name}:{}", position.line),
            (Some(position), Some(function)) => format!("{name}: in `{function}`, line {}", position.line),
            (None, Some(function)) => format!("{name}: in `{function}`"),
            (_, None) => name.clone(),
        }
    }

    /// Its lines, to quote in a report.
    pub(crate) fn lines(&self) -> Lines<'_> {
        Lines(self.text().map_or(Vec::new(), |text| text.split('\n').collect()))
    }

    /// An error that shows `diagnostics` with their lines of this file.
    pub fn error(&self, diagnostics: Vec<Diagnostic>) -> Error {
        Error::in_file(&self.name, self.text(), diagnostics)
    }
}

/// The lines of a [`Listing`]. A binary has none.
pub(crate) struct Lines<'t>(Vec<&'t str>);

impl Lines<'_> {
    /// The line at `position`, without its indentation and its comment, and cut short if it is long.
    pub(crate) fn quote(&self, position: Position) -> String {
        const LONGEST: usize = 100;
        let line = self.0.get(position.line.get() as usize - 1).map_or("", |line| line.trim());
        let (line, rest) = line.split_at(line.char_indices().nth(LONGEST).map_or(line.len(), |(at, _)| at));
        match line.split_once(" #").filter(|(code, _)| !code.contains(['"', '\'', '`'])) {
            Some((code, _)) => code.trim_end().to_owned(),
            None => line.to_owned() + if rest.is_empty() { "" } else { "..." },
        }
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
