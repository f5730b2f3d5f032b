//! An input file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use quad_ir::text::ParseOptions;
use quad_ir::{Diagnostic, Module, Position};

use crate::{Error, Format, Result};

/// A program's file, read into memory but not yet parsed.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    format: Format,
    contents: Contents,
    /// The limit on its size, which also holds for what an archive expands to.
    pub(crate) max_size: u64,
}

#[derive(Clone, Debug)]
enum Contents {
    Text(String),
    Binary(Vec<u8>),
    /// Binary, and no longer needed.
    Dropped,
}

impl Source {
    /// The most bytes that are read, unless the user allows more.
    pub const MAX_SIZE: u64 = 512 << 20;

    /// Takes `bytes` as the file `name`. Without a format, it has that of its extension; with no known
    /// extension, it is WebAssembly if it starts so, and else `.quad`. Fails if text is not Unicode.
    pub fn new(name: &str, bytes: Vec<u8>, format: Option<Format>) -> Result<Source> {
        let fallback = if bytes.starts_with(b"\0asm") { Format::Wasm } else { Format::Quad };
        let format = format.or_else(|| Format::of_path(Path::new(name))).unwrap_or(fallback);
        let contents =
            if format.is_text() { Contents::Text(decode(name, bytes)?) } else { Contents::Binary(bytes) };
        Ok(Source { name: name.to_owned(), format, contents, max_size: Source::MAX_SIZE })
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
        if let Contents::Text(text) = &self.contents { Some(text) } else { None }
    }

    /// Its contents. Text is in UTF-8.
    pub fn bytes(&self) -> &[u8] {
        match &self.contents {
            Contents::Text(text) => text.as_bytes(),
            Contents::Binary(bytes) => bytes,
            Contents::Dropped => &[],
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
        self.format.read(self, options).map_err(|errors| self.error(errors))
    }

    /// Says where something is: by its line in a text, and else by its function too.
    pub(crate) fn place(&self, function: Option<&str>, position: Option<Position>) -> String {
        let name = &self.name;
        match (position, function) {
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

fn decode(name: &str, bytes: Vec<u8>) -> Result<String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if !is_malformed {
        // Most files are their own text, and need no copy.
        let is_same = std::ptr::eq(text.as_bytes(), bytes.as_slice());
        return Ok(if is_same {
            String::from_utf8(bytes).expect("it has just been decoded")
        } else {
            text.into_owned()
        });
    }
    let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
    let error = Diagnostic::error(format!("this is not {} text", encoding.name()))
        .at(Position::after(before))
        .with_hint("save the file as UTF-8, or name its format with `--from`");
    Err(Error::in_file(name, Some(&text), vec![error]))
}
