//! The table of formats: how a file in each is recognised, read and written, and what is cheap in it.

use quad_ir::text::{self, ParseOptions};
use quad_ir::{Diagnostic, Module};
use quad_passes::Costs;

use super::Format::{self, *};
use super::{Source, WriteOptions, comments};

pub(super) type Diagnosed<T> = Result<T, Vec<Diagnostic>>;
type Names = &'static [&'static str];
/// Gives the program, with any warnings.
type Read = fn(&Source, &ParseOptions) -> Diagnosed<(Module, Vec<Diagnostic>)>;
type Write = fn(&Module, WriteOptions) -> Diagnosed<Vec<u8>>;
/// Writes an optimised program, but falls back on the input's code where the new code is worse.
pub(super) type GuardedWrite = Box<dyn FnOnce(&Module, WriteOptions, Retry<'_>) -> Diagnosed<Vec<u8>>>;

pub(super) struct Row {
    pub(super) format: Format,
    pub(super) names: Names,
    pub(super) title: &'static str,
    /// Extensions whose files often hold no program.
    pub(super) other_extensions: Names,
    /// What its files may start with. A text format has none.
    pub(super) magic_numbers: &'static [&'static [u8]],
    pub(super) comments: Option<comments::Syntax>,
    /// Its code, or the Cargo feature that this build lacks.
    pub(super) target: Result<Target, &'static str>,
}

/// The code of a format.
pub(crate) struct Target {
    pub(super) read: Read,
    pub(super) write: Option<Write>,
    pub(super) costs: fn(&Module) -> Costs,
    /// Measures an input before it is optimised, if this format can fall back on it.
    pub(crate) guard: fn(&Source) -> Option<GuardedWrite>,
}

/// What a guarded writer needs to try again.
#[cfg_attr(not(feature = "wasm"), expect(dead_code))]
pub(crate) struct Retry<'a> {
    pub(crate) input: &'a dyn Fn() -> Option<Source>,
    /// Runs the pipeline, and gives whether that succeeded.
    pub(crate) optimise: &'a dyn Fn(&mut Module) -> bool,
    /// Whether the input serves if it is smaller than the result.
    pub(crate) only_shrinks: bool,
    pub(crate) warnings: &'a mut Vec<Diagnostic>,
}

macro_rules! with_feature {
    ($feature:literal, $target:expr) => {
        cfg_select! { feature = $feature => { Ok($target) } _ => { Err($feature) } }
    };
}

const QUAD: Target = Target {
    read: |source, options| Ok((text::parse_with(source.as_str(), options)?, Vec::new())),
    write: Some(|module, _| Ok(text::print(module).into_bytes())),
    costs: |_| Costs::default(),
    guard: |_| None,
};

/// In the order of [`Format`]'s variants.
pub(super) static FORMATS: [Row; 7] = [
    Row { comments: Some(comments::QUAD), ..row(Quad, &["quad"], "Three-address code as text", Ok(QUAD)) },
    Row { comments: Some(comments::BRIL), ..row(Bril, &["bril"], "Bril text", with_feature!("bril", BRIL)) },
    row(BrilJson, &["bril-json", "json"], "Bril JSON", with_feature!("bril", BRIL_JSON)),
    Row {
        magic_numbers: &[b"\0asm"],
        ..row(Wasm, &["wasm"], "WebAssembly", with_feature!("wasm", super::wasm::BINARY))
    },
    Row {
        other_extensions: &["wast"],
        comments: Some(comments::WAT),
        ..row(Wat, &["wat"], "WebAssembly text", with_feature!("wasm", super::wasm::TEXT))
    },
    Row {
        magic_numbers: &[b"\xca\xfe\xba\xbe"],
        ..row(Class, &["class"], "A Java class", with_feature!("jvm", CLASS))
    },
    Row {
        other_extensions: &["war", "ear", "jmod", "zip"],
        // A zip file, an empty one, and a JDK module.
        magic_numbers: &[b"PK\x03\x04", b"PK\x05\x06", b"JM\x01\0"],
        ..row(Jar, &["jar"], "An archive of Java classes", with_feature!("jvm", JAR))
    },
];

const fn row(format: Format, names: Names, title: &'static str, target: Result<Target, &'static str>) -> Row {
    Row { format, names, title, other_extensions: &[], magic_numbers: &[], comments: None, target }
}

#[cfg(feature = "bril")]
const BRIL: Target = Target {
    read: |source, _| quad_bril::read_text(source.as_str()),
    write: Some(|module, _| quad_bril::write_text(module).map(String::into_bytes)),
    costs: |_| quad_bril::costs(),
    ..QUAD
};

#[cfg(feature = "bril")]
const BRIL_JSON: Target = Target {
    read: |source, _| quad_bril::read_json(source.as_str()),
    write: Some(|module, _| quad_bril::write_json(module).map(String::into_bytes)),
    ..BRIL
};

#[cfg(feature = "jvm")]
const CLASS: Target =
    Target { read: |source, _| Ok((quad_jvm::read_class(source.bytes())?, Vec::new())), write: None, ..QUAD };

#[cfg(feature = "jvm")]
const JAR: Target = Target { read: |source, _| quad_jvm::read_jar(source.bytes(), source.max_size), ..CLASS };
