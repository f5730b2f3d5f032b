//! What the reader tells the writer and no pass needs to know.
//!
//! The notes travel as custom sections whose names start with `quad.`, so they survive a trip through
//! `.quad` text. The writer consumes them, and none reaches its output. A module without notes did not
//! come from WebAssembly: it may use any feature, and all of its names are written.

use std::borrow::Cow;

use quad_ir::{CustomSection, Declarations};
use wasm_encoder::{Encode, SectionId};
use wasmparser::BinaryReader;

const PREFIX: &str = "quad.";
/// An input's own section gets this for [`PREFIX`], so that it is not taken for a note.
const ESCAPED: &str = "quad..";
/// The note that [`place`] makes.
const PLACE: &str = "quad.after";
/// Stands for the module's header among the identifiers of sections.
pub const HEADER: u8 = 0;

/// The optional instructions that a pass or the writer could bring into a module that had none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    pub sign_extension: bool,
    pub saturating: bool,
    /// References that are not null, or that are to declared types.
    pub typed_references: bool,
    pub gc: bool,
    /// `try`, with its clauses.
    pub legacy_exceptions: bool,
    /// `try_table` and `throw_ref`.
    pub exnref: bool,
}

impl Features {
    const ALL: Features = Features {
        sign_extension: true,
        saturating: true,
        typed_references: true,
        gc: true,
        legacy_exceptions: false,
        exnref: true,
    };

    /// Whether exceptions are written in the legacy form.
    pub fn is_legacy(self) -> bool {
        self.legacy_exceptions && !self.exnref
    }

    fn names(mut self) -> Vec<u8> {
        let used = self.by_name().into_iter().filter(|(_, used)| **used).map(|(name, _)| name);
        used.collect::<Vec<_>>().join(" ").into()
    }

    pub fn union(self, other: Features) -> Features {
        Features {
            sign_extension: self.sign_extension || other.sign_extension,
            saturating: self.saturating || other.saturating,
            typed_references: self.typed_references || other.typed_references,
            gc: self.gc || other.gc,
            legacy_exceptions: self.legacy_exceptions || other.legacy_exceptions,
            exnref: self.exnref || other.exnref,
        }
    }

    fn by_name(&mut self) -> [(&'static str, &mut bool); 6] {
        [
            ("sign-ext", &mut self.sign_extension),
            ("nontrapping-fptoint", &mut self.saturating),
            ("function-references", &mut self.typed_references),
            ("gc", &mut self.gc),
            ("legacy-exceptions", &mut self.legacy_exceptions),
            ("exnref", &mut self.exnref),
        ]
    }
}

/// A declaration whose name in the IR is not its name in the name section.
#[derive(Debug)]
pub struct Alias {
    /// The subsection of the name section that it belongs in.
    pub subsection: u8,
    /// The name in the IR.
    pub key: String,
    /// The name that the input gave it; empty if it gave none.
    pub name: String,
}

#[derive(Debug, Default)]
pub struct Notes {
    /// What the input used, if it was WebAssembly.
    pub features: Option<Features>,
    /// The kind of each import in turn, unless they came grouped by kind. A host may supply them by position.
    pub import_order: Vec<u8>,
    /// Whether any imports came in a compact group, which names their module once.
    pub has_compact_imports: bool,
    pub aliases: Vec<Alias>,
    /// The index that each declared type has in a sealed module.
    pub type_indices: Vec<u32>,
    /// The sections of a sealed module, by their identifiers.
    pub verbatim: Vec<(u8, Vec<u8>)>,
}

impl Notes {
    /// The features that the output may use.
    pub fn allowed(&self) -> Features {
        self.features.unwrap_or(Features::ALL)
    }

    /// The contents of a section that is to be written as it was read.
    pub fn verbatim(&self, id: SectionId) -> Option<&[u8]> {
        self.verbatim.iter().find(|section| section.0 == id as u8).map(|section| &section.1[..])
    }

    pub fn store(self, decls: &mut Declarations) {
        let mut note = |name: &str, bytes| {
            decls.custom_sections.push(CustomSection { name: format!("{PREFIX}{name}"), bytes });
        };
        if let Some(features) = self.features {
            note("features", features.names());
        }
        if !self.import_order.is_sorted() {
            note("imports", self.import_order);
        }
        if self.has_compact_imports {
            note("compact-imports", Vec::new());
        }
        if !self.aliases.is_empty() {
            let mut bytes = Vec::new();
            for alias in &self.aliases {
                bytes.push(alias.subsection);
                alias.key.encode(&mut bytes);
                alias.name.encode(&mut bytes);
            }
            note("aliases", bytes);
        }
        if !self.type_indices.is_empty() {
            note("type-indices", self.type_indices.iter().flat_map(|index| index.to_le_bytes()).collect());
        }
        for (id, bytes) in self.verbatim {
            note(&format!("section.{id}"), bytes);
        }
    }

    pub fn load(decls: &Declarations) -> wasmparser::Result<Notes> {
        let mut notes = Notes::default();
        for CustomSection { name, bytes } in &decls.custom_sections {
            match name.strip_prefix(PREFIX).unwrap_or_default() {
                "features" => {
                    for (name, used) in notes.features.insert(Features::default()).by_name() {
                        *used = bytes.split(|&byte| byte == b' ').any(|word| word == name.as_bytes());
                    }
                }
                "imports" => notes.import_order.clone_from(bytes),
                "compact-imports" => notes.has_compact_imports = true,
                "type-indices" => {
                    notes.type_indices =
                        bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect();
                }
                "aliases" => {
                    let mut reader = BinaryReader::new(bytes, 0);
                    while !reader.eof() {
                        let subsection = reader.read_u8()?;
                        let key = reader.read_unlimited_string()?.to_owned();
                        let name = reader.read_unlimited_string()?.to_owned();
                        notes.aliases.push(Alias { subsection, key, name });
                    }
                }
                other => {
                    let id = other.strip_prefix("section.").and_then(|id| id.parse().ok());
                    notes.verbatim.extend(id.map(|id| (id, bytes.clone())));
                }
            }
        }
        Ok(notes)
    }
}

/// Notes that the legacy form of exceptions is not to be written. Gives whether the input had it.
pub fn forget_legacy_exceptions(decls: &mut Declarations) -> bool {
    let features = Notes::load(decls).ok().and_then(|notes| notes.features);
    let Some(features) = features.filter(|it| it.legacy_exceptions) else { return false };
    for note in decls.custom_sections.iter_mut().filter(|it| it.name.strip_prefix(PREFIX) == Some("features"))
    {
        note.bytes = Features { legacy_exceptions: false, exnref: true, ..features }.names();
    }
    true
}

/// A note that the custom sections before it, back to the last such note, follow the known section `id`.
pub fn place(id: u8) -> CustomSection {
    CustomSection { name: PLACE.to_owned(), bytes: vec![id] }
}

/// Each custom section, with the known section that it follows. `None` stands for the end of the module.
pub fn places(decls: &Declarations) -> Vec<(Option<u8>, &CustomSection)> {
    let (mut places, mut after) = (Vec::new(), None);
    let has_places = decls.custom_sections.iter().any(|section| section.name == PLACE);
    for section in decls.custom_sections.iter().rev() {
        match section.name.as_str() {
            PLACE => after = section.bytes.first().copied(),
            // A dynamic loader looks for its section only at the start.
            "dylink" | "dylink.0" if !has_places => places.push((Some(HEADER), section)),
            _ => places.push((after, section)),
        }
    }
    places.reverse();
    places
}

/// The name in the IR of an input's custom section.
pub fn escape(name: &str) -> String {
    name.strip_prefix(PREFIX).map_or_else(|| name.to_owned(), |rest| format!("{ESCAPED}{rest}"))
}

/// The name in the output of a custom section, unless it is a note.
pub fn unescape(name: &str) -> Option<Cow<'_, str>> {
    match name.strip_prefix(ESCAPED) {
        Some(rest) => Some(format!("{PREFIX}{rest}").into()),
        None => (!name.starts_with(PREFIX)).then_some(name.into()),
    }
}

/// Whether a custom section is wrong once the code has been written again. It holds offsets or numbers of
/// functions, or it leads to debug information that does, or it signs the module's bytes.
pub fn goes_stale(section: &str) -> bool {
    matches!(section, "branchHints" | "compilationHints")
        || matches!(section, "sourceMappingURL" | "external_debug_info" | "build_id")
        || matches!(section, "signature" | "signature_delimiter")
        || [".debug_", "metadata.code.", "reloc."].iter().any(|prefix| section.starts_with(prefix))
}
