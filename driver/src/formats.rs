//! The table of file formats: how each is read and written, and what is cheap in it.

use std::path::Path;

use clap::ValueEnum;
use quad_ir::text::{self, ParseOptions};
use quad_ir::{Diagnostic, Module};
use quad_passes::Costs;
use quad_wasm::Fallback;
pub use quad_wasm::WriteOptions;

use crate::Source;

/// A kind of file that holds a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Three-address code as text (.quad)
    Quad,
    /// Bril text (.bril)
    Bril,
    /// Bril JSON (.json)
    #[value(alias = "json")]
    BrilJson,
    /// WebAssembly (.wasm)
    Wasm,
    /// WebAssembly text (.wat, .wast)
    Wat,
    /// A Java class (.class), which can only be read
    Class,
    /// An archive of Java classes (.jar, .war, .ear, .jmod, .zip), which can only be read
    Jar,
}

type Diagnosed<T> = Result<T, Vec<Diagnostic>>;

impl Format {
    /// The format that a file's extension stands for.
    pub fn of_path(path: &Path) -> Option<Format> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "wast" => Some(Format::Wat),
            "war" | "ear" | "jmod" | "zip" => Some(Format::Jar),
            _ => Format::of_usual_extension(path),
        }
    }

    /// As [`Format::of_path`], without extensions such as `.zip`, whose files often hold no program.
    pub(crate) fn of_usual_extension(path: &Path) -> Option<Format> {
        Format::from_str(path.extension()?.to_str()?, true).ok()
    }

    /// The binary format whose magic number `bytes` start with.
    pub(crate) fn of_magic_number(bytes: &[u8]) -> Option<Format> {
        match bytes.first_chunk()? {
            b"\0asm" => Some(Format::Wasm),
            b"\xca\xfe\xba\xbe" => Some(Format::Class),
            // A zip file, an empty one, and a JDK module.
            b"PK\x03\x04" | b"PK\x05\x06" | b"JM\x01\0" => Some(Format::Jar),
            _ => None,
        }
    }

    /// Whether its files are text.
    pub fn is_text(self) -> bool {
        !matches!(self, Format::Wasm | Format::Class | Format::Jar)
    }

    /// Whether programs can be written in it.
    pub fn is_writable(self) -> bool {
        !matches!(self, Format::Class | Format::Jar)
    }

    /// The program in `source`, with any warnings.
    pub(crate) fn read(
        self,
        source: &Source,
        options: &ParseOptions,
    ) -> Diagnosed<(Module, Vec<Diagnostic>)> {
        let text = source.text().unwrap_or_default();
        let unwarned = |module| (module, Vec::new());
        match self {
            Format::Quad => text::parse_with(text, options).map(unwarned),
            Format::Bril => quad_bril::read_text(text),
            Format::BrilJson => quad_bril::read_json(text),
            Format::Wasm => quad_wasm::read(source.bytes()),
            Format::Wat => quad_wasm::read_text(text),
            Format::Class => quad_jvm::read_class(source.bytes()).map(unwarned),
            Format::Jar => quad_jvm::read_jar(source.bytes(), source.max_size),
        }
    }

    /// The contents of a file that holds `module`.
    pub fn write(self, module: &Module, options: WriteOptions) -> Diagnosed<Vec<u8>> {
        match self {
            Format::Quad => Ok(text::print(module).into_bytes()),
            Format::Bril => quad_bril::write_text(module).map(String::into_bytes),
            Format::BrilJson => quad_bril::write_json(module).map(String::into_bytes),
            Format::Wasm => quad_wasm::write(&*quad_wasm::command::lower(module)?, &options),
            Format::Wat => {
                quad_wasm::write_text(&*quad_wasm::command::lower(module)?, &options).map(String::into_bytes)
            }
            Format::Class | Format::Jar => Err(vec![Diagnostic::error(format!("{self} cannot be written"))]),
        }
    }

    /// What keeps a program from `source` within this format's limits. Only WebAssembly has that.
    pub(crate) fn fallback(self, source: &Source) -> Option<Fallback> {
        let is_wasm = |format| matches!(format, Format::Wasm | Format::Wat);
        (is_wasm(self) && is_wasm(source.format())).then(|| Fallback::new(source.bytes(), self.is_text()))
    }

    /// `written`, which was made from `source`, or the code of `source` if that is smaller. Only WebAssembly
    /// is held to this.
    pub(crate) fn no_larger(
        self,
        source: &Source,
        written: Vec<u8>,
        options: WriteOptions,
    ) -> Diagnosed<Vec<u8>> {
        match (source.format(), self) {
            (Format::Wasm, Format::Wasm) => quad_wasm::no_larger(source.bytes(), written, &options),
            _ => Ok(written),
        }
    }

    /// What passes should know when `module` is to be written in this format.
    pub fn costs(self, module: &Module) -> Costs {
        match self {
            Format::Bril | Format::BrilJson => quad_bril::costs(),
            Format::Wasm | Format::Wat => quad_wasm::costs(module),
            _ => Costs::default(),
        }
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.to_possible_value().expect("no format is hidden").get_name())
    }
}
