//! Names for the declarations.
//!
//! The IR wants a distinct name for everything; the name section is optional and may repeat itself. So a
//! declaration is named by that section, else by its export or import, else by its index, with a suffix
//! where names clash. Each name that is not the section's own is noted, so that the writer can undo it.

use std::collections::BTreeMap;

use quad_ir::{EntityRef, FuncId, GlobalSource, Import, Item, Origin, Shape};
use rustc_hash::{FxHashMap, FxHashSet};
use wasm_encoder::Encode;
use wasmparser::BinaryReader;

use super::sections::Sections;
use crate::name_section::{self as layout, NAME};
use crate::notes::Alias;

/// The parts of the name section that are needed after the declarations have been named.
pub struct Names {
    /// The section; empty if there is none.
    section: Vec<u8>,
    /// Each function's named locals, sorted by index.
    locals: FxHashMap<u32, Vec<(u32, Box<str>)>>,
}

impl Names {
    /// Names every declaration.
    pub fn read(sections: &mut Sections<'_>) -> Names {
        let Sections { decls, notes, types, .. } = sections;
        let mut found = None;
        decls.custom_sections.retain_mut(|section| match section.name == NAME {
            true if found.is_some() => false,
            true => found.replace(std::mem::take(&mut section.bytes)).is_none(),
            false => true,
        });
        let has_section = found.is_some();
        let section = found.unwrap_or_default();
        let subsection = |id| layout::subsections(&section).find(|it| it.0 == id).map_or(&[][..], |it| it.1);
        let given = |id| layout::read_map(&mut BinaryReader::new(subsection(id), 0));

        let mut slots: [Vec<Slot<'_>>; 6] = [
            Vec::from_iter(decls.functions.values_mut().map(|it| match &it.origin {
                Origin::External(import) => Slot::new(&mut it.name, import.as_ref()),
                _ => Slot::new(&mut it.name, None),
            })),
            decls.tables.values_mut().map(|it| Slot::new(&mut it.name, it.import.as_ref())).collect(),
            decls.memories.values_mut().map(|it| Slot::new(&mut it.name, it.import.as_ref())).collect(),
            Vec::from_iter(decls.globals.values_mut().map(|it| match &it.source {
                GlobalSource::Imported(import) => Slot::new(&mut it.name, Some(import)),
                GlobalSource::Defined(_) => Slot::new(&mut it.name, None),
            })),
            decls.tags.values_mut().map(|it| Slot::new(&mut it.name, it.import.as_ref())).collect(),
            decls.types.values_mut().map(|it| Slot::new(&mut it.name, None)).collect(),
        ];
        for export in decls.exports.iter().rev() {
            let slot = match export.item {
                Item::Func(id) => &mut slots[0][id.index()],
                Item::Table(id) => &mut slots[1][id.index()],
                Item::Memory(id) => &mut slots[2][id.index()],
                Item::Global(id) => &mut slots[3][id.index()],
                Item::Tag(id) => &mut slots[4][id.index()],
            };
            slot.linked = &export.name;
        }
        let spaces = [
            (layout::FUNCTIONS, "f"),
            (layout::TABLES, "table"),
            (layout::MEMORIES, "memory"),
            (layout::GLOBALS, "g"),
            (layout::TAGS, "tag"),
            (layout::TYPES, "T"),
        ];
        for (mut slots, (subsection, stem)) in slots.into_iter().zip(spaces) {
            for (index, name) in given(subsection) {
                let position = match subsection {
                    layout::TYPES => types.declared(index).map(|id| id.index()),
                    _ => Some(index as usize),
                };
                position.and_then(|it| slots.get_mut(it)).into_iter().for_each(|slot| slot.given = name);
            }
            choose_names(&mut slots, stem);
            let differing = slots.iter().filter(|slot| has_section && slot.name.as_str() != slot.given);
            let alias =
                |slot: &Slot<'_>| Alias { subsection, key: slot.name.clone(), name: slot.given.into() };
            notes.aliases.extend(differing.map(alias));
        }

        let fields = layout::read_locals(subsection(layout::FIELDS)).into_iter();
        let fields: FxHashMap<_, _> =
            fields.filter_map(|(index, map)| Some((types.declared(index)?, map))).collect();
        for (id, decl) in decls.types.iter_mut() {
            if let Shape::Record(own) = &mut decl.shape {
                let given = fields.get(&id).map_or(&[][..], Vec::as_slice);
                name_fields(&decl.name, own, given, &mut notes.aliases);
            }
        }

        // A key is as long as its type, so a type that is named again and again gets only its last name.
        for (index, name) in BTreeMap::from_iter(given(layout::TYPES)) {
            if let Some(signature) = types.signature(index).filter(|_| !types.is_typed) {
                let key = layout::type_key(&decls.signatures[signature]);
                notes.aliases.push(Alias { subsection: layout::TYPES, key, name: name.to_owned() });
            }
        }
        for (index, name) in given(layout::ELEMENTS) {
            decls
                .segments
                .elements
                .get_mut(index as usize)
                .into_iter()
                .for_each(|it| it.name = Some(name.into()));
        }
        for (index, name) in given(layout::DATA) {
            decls
                .segments
                .bytes
                .get_mut(index as usize)
                .into_iter()
                .for_each(|it| it.name = Some(name.into()));
        }
        let locals =
            layout::read_locals(subsection(layout::LOCALS)).into_iter().map(|(function, mut map)| {
                map.sort_by_key(|entry| entry.0);
                (function, map.into_iter().map(|(index, name)| (index, name.into())).collect())
            });
        Names { locals: locals.collect(), section }
    }

    /// The named locals of a function, sorted by index.
    pub fn locals(&self, function: FuncId) -> &[(u32, Box<str>)] {
        self.locals.get(&function.as_u32()).map_or(&[], Vec::as_slice)
    }

    /// Leaves in the module's name section what the IR has no place for.
    pub fn keep_the_rest(&self, sections: &mut Sections<'_>, untranslated: &[FuncId]) {
        let decls = &mut sections.decls;
        let Some(rest) = decls.custom_sections.iter_mut().find(|section| section.name == NAME) else {
            return;
        };
        for (id, contents) in layout::subsections(&self.section) {
            let mut kept = Vec::new();
            match id {
                // Even when this is empty, it tells the writer that locals had names.
                layout::LOCALS => {
                    let names = |&id: &FuncId| self.locals(id).iter().map(|it| (it.0, &*it.1)).collect();
                    let functions: Vec<_> = untranslated.iter().map(|id| (id.as_u32(), names(id))).collect();
                    layout::write_locals(&functions, &mut kept);
                }
                layout::FUNCTIONS | layout::LABELS | layout::TABLES..=layout::DATA => continue,
                _ if id == layout::MODULE || decls.is_sealed => kept.extend(contents),
                _ => continue,
            }
            rest.bytes.push(id);
            kept.encode(&mut rest.bytes);
        }
    }
}

/// A declaration that needs a name. An empty candidate is none.
struct Slot<'a> {
    name: &'a mut String,
    /// From the name section.
    given: &'a str,
    /// From an export or the import.
    linked: &'a str,
}

impl<'a> Slot<'a> {
    fn new(name: &'a mut String, import: Option<&'a Import>) -> Slot<'a> {
        Slot { name, given: "", linked: import.map_or("", |import| &import.name) }
    }
}

fn name_fields(record: &str, fields: &mut [quad_ir::Field], given: &[(u32, &str)], aliases: &mut Vec<Alias>) {
    let mut slots: Vec<_> = fields.iter_mut().map(|field| Slot::new(&mut field.name, None)).collect();
    for &(index, name) in given {
        slots.get_mut(index as usize).into_iter().for_each(|slot| slot.given = name);
    }
    choose_names(&mut slots, layout::FIELD_STEM);
    for Slot { name, given, .. } in slots.into_iter().filter(|slot| !slot.given.is_empty()) {
        if name != given || layout::is_made_up(name) {
            let key = layout::field_key(record, name);
            aliases.push(Alias { subsection: layout::FIELDS, key, name: given.into() });
        }
    }
}

fn choose_names(slots: &mut [Slot<'_>], stem: &str) {
    let mut taken: FxHashSet<String> = FxHashSet::default();
    for slot in slots.iter_mut().filter(|slot| !slot.given.is_empty()) {
        if taken.insert(slot.given.to_owned()) {
            slot.name.push_str(slot.given);
        }
    }
    for (index, slot) in slots.iter_mut().enumerate().filter(|(_, slot)| slot.name.is_empty()) {
        *slot.name = match (slot.given, slot.linked) {
            ("", "") => format!("{stem}{index}"),
            ("", name) | (name, _) => name.to_owned(),
        };
        while !taken.insert(slot.name.clone()) {
            *slot.name += &format!("_{index}");
        }
    }
}
