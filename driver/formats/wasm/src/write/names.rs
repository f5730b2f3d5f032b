//! The name section. A module that came from WebAssembly gets back only the names that it had.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wasm_encoder::Encode;

use super::Plan;
use super::body::Body;
use super::types::{Named, TypeSpace};
use crate::name_section::{self as layout, NAME};

/// The name to write, by subsection and key.
type Aliases<'p> = FxHashMap<(u8, &'p str), &'p str>;

pub struct Names<'p> {
    plan: &'p Plan<'p>,
    /// What the reader kept of the section, if one is to be written.
    kept: Option<&'p [u8]>,
}

impl<'p> Names<'p> {
    pub fn new(plan: &'p Plan<'p>) -> Names<'p> {
        let kept = match plan.module.decls.custom_sections.iter().find(|section| section.name == NAME) {
            _ if plan.options.strip => None,
            Some(section) => Some(&section.bytes[..]),
            None => plan.notes.features.is_none().then_some(&[][..]),
        };
        Names { plan, kept }
    }

    /// Whether the names of locals are wanted.
    pub fn of_locals(&self) -> bool {
        let had_them = |kept| layout::subsections(kept).any(|(id, _)| id == layout::LOCALS);
        self.kept.is_some_and(|kept| self.plan.notes.features.is_none() || had_them(kept))
    }

    /// The contents of the section, if there is to be one.
    pub fn section(&self, types: &TypeSpace, bodies: &[Body]) -> Option<Vec<u8>> {
        let kept: BTreeMap<u8, &[u8]> = layout::subsections(self.kept?).collect();
        let mut subsections: BTreeMap<u8, Vec<u8>> =
            kept.iter().map(|(&id, bytes)| (id, bytes.to_vec())).collect();
        let aliases =
            self.plan.notes.aliases.iter().map(|alias| ((alias.subsection, &*alias.key), &*alias.name));
        let aliases: Aliases<'p> = aliases.collect();
        let fields = self.fields(types, &aliases);
        if !fields.is_empty() && !kept.contains_key(&layout::FIELDS) {
            layout::write_locals(&fields, subsections.entry(layout::FIELDS).or_default());
        }
        for (id, map) in self
            .maps(types, &aliases)
            .into_iter()
            .filter(|(id, map)| !map.is_empty() && !kept.contains_key(id))
        {
            layout::write_map(&map, subsections.entry(id).or_default());
        }

        let mut locals = kept.get(&layout::LOCALS).map_or(Vec::new(), |bytes| layout::read_locals(bytes));
        locals.extend(bodies.iter().map(|body| {
            let names = body.local_names.iter().map(|(index, name)| (*index, name.as_str()));
            (self.plan.indices.functions.of(body.id), names.collect())
        }));
        locals.retain(|(_, names)| !names.is_empty());
        locals.sort_by_key(|&(function, _)| function);
        subsections.remove(&layout::LOCALS);
        if !locals.is_empty() {
            layout::write_locals(&locals, subsections.entry(layout::LOCALS).or_default());
        }

        let mut section = Vec::new();
        for (id, bytes) in subsections {
            section.push(id);
            bytes.encode(&mut section);
        }
        Some(section).filter(|section| !section.is_empty())
    }

    /// The names of each record's fields.
    fn fields(&self, types: &TypeSpace, aliases: &Aliases<'p>) -> Vec<(u32, Vec<(u32, &'p str)>)> {
        let Plan { module, notes, .. } = self.plan;
        let of_type = |&(index, ty): &(u32, Named)| {
            let Named::Declared(id) = ty else { return None };
            let decl = &module.decls.types[id];
            let names = decl.shape.fields().iter().map(|field| {
                let alias =
                    aliases.get(&(layout::FIELDS, &layout::field_key(&decl.name, &field.name))).copied();
                let is_own = notes.features.is_none() || !layout::is_made_up(&field.name);
                alias.unwrap_or(if is_own { &field.name } else { "" })
            });
            let map: Vec<_> = (0..).zip(names).filter(|(_, name)| !name.is_empty()).collect();
            (!map.is_empty()).then_some((index, map))
        };
        types.defined.iter().filter_map(of_type).collect()
    }

    fn maps(&self, types: &TypeSpace, aliases: &Aliases<'p>) -> [(u8, Vec<(u32, &'p str)>); 8] {
        let Plan { module, indices, .. } = self.plan;
        let decls = &module.decls;
        let map = |id, names: &mut dyn Iterator<Item = &'p str>| {
            let names = names.map(|name| aliases.get(&(id, name)).copied().unwrap_or(name));
            (id, (0..).zip(names).filter(|(_, name)| !name.is_empty()).collect())
        };
        let type_name = |&(index, ty): &(u32, Named)| {
            let name = match ty {
                Named::Declared(id) => {
                    let own = &*decls.types[id].name;
                    aliases.get(&(layout::TYPES, own)).copied().unwrap_or(own)
                }
                Named::Plain(id) => {
                    *aliases.get(&(layout::TYPES, &layout::type_key(&decls.signatures[id])))?
                }
            };
            (!name.is_empty() && !decls.is_sealed).then_some((index, name))
        };
        let segments = &decls.segments;
        [
            map(layout::FUNCTIONS, &mut indices.functions.order.iter().map(|&id| &*decls.functions[id].name)),
            (layout::TYPES, types.defined.iter().filter_map(type_name).collect()),
            map(layout::TAGS, &mut indices.tags.order.iter().map(|&id| &*decls.tags[id].name)),
            map(layout::TABLES, &mut decls.tables.values().map(|table| &*table.name)),
            map(layout::MEMORIES, &mut decls.memories.values().map(|memory| &*memory.name)),
            map(layout::GLOBALS, &mut indices.globals.order.iter().map(|&id| &*decls.globals[id].name)),
            map(
                layout::ELEMENTS,
                &mut segments.elements.iter().map(|it| it.name.as_deref().unwrap_or_default()),
            ),
            map(layout::DATA, &mut segments.bytes.iter().map(|it| it.name.as_deref().unwrap_or_default())),
        ]
    }
}
