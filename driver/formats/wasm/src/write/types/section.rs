//! The entries of the type section.
//!
//! Two groups with one structure would be the same types to an engine. The later one then gets a *brand*: one more
//! member, which nothing uses and which no other group has.

use quad_ir::{Declarations, EntitySet, Field, Init, InitStep, Item, Shape, SigId, Type, TypeId, Width};
use rustc_hash::FxHashMap;
use wasm_encoder::{Encode, StorageType};

use super::{Named, TypeSpace, groups, initial_values};
use crate::types;
use crate::write::Plan;

const GROUP: u8 = 0x4e;
const FINAL_SUBTYPE: u8 = 0x4f;
const SUBTYPE: u8 = 0x50;
const ARRAY: u8 = 0x5e;
const STRUCT: u8 = 0x5f;
const FUNCTION: u8 = 0x60;

impl TypeSpace {
    /// Numbers and encodes the groups, from the index `next` on. Gives the index after them.
    pub(super) fn define(&mut self, plan: &Plan<'_>, mut next: u32, groups: Vec<Vec<Named>>) -> u32 {
        let decls = &plan.module.decls;
        let compared = compared_signatures(plan);
        // How many groups have had each structure.
        let mut seen: FxHashMap<Vec<u8>, u32> = FxHashMap::default();
        for group in groups {
            for (index, &ty) in (next..).zip(&group) {
                self.index[ty] = Some(index);
                self.defined.push((index, ty));
            }
            let mut twins = 0;
            if !matches!(group[..], [Named::Plain(id)] if !compared.contains(id)) {
                // A mention of a member counts from the group's start, and is told from others by its low bit.
                let relative = |index: u32| index.checked_sub(next).map_or(2 * index, |own| 2 * own + 1);
                let count = seen.entry(self.group(decls, &group, 0, relative)).or_default();
                twins = std::mem::replace(count, *count + 1);
            }
            self.entries.push(self.group(decls, &group, twins, |index| index));
            next += group.len() as u32 + u32::from(twins > 0);
        }
        next
    }

    /// Adds the type of a block with these results, unless it is there. Such types have the indices from `first` on.
    pub(super) fn define_results(&mut self, decls: &Declarations, first: u32, results: &[Type]) {
        if !self.results.contains_key(results) {
            let index = |id| self.of(Named::Declared(id));
            let mut this = Encoder { decls, is_typed: self.is_typed, index: &index, sink: Vec::new() };
            this.function([&[], results]);
            let entry = this.sink;
            self.entries.push(entry);
            self.results.insert(results.into(), first + self.results.len() as u32);
        }
    }

    /// Encodes a group, with a `brand` unless that is 0.
    fn group(
        &self,
        decls: &Declarations,
        members: &[Named],
        brand: u32,
        renumber: impl Fn(u32) -> u32,
    ) -> Vec<u8> {
        let index = |id| renumber(self.of(Named::Declared(id)));
        let mut this = Encoder { decls, is_typed: self.is_typed, index: &index, sink: Vec::new() };
        let count = members.len() + usize::from(brand > 0);
        if count > 1 {
            this.sink.push(GROUP);
            count.encode(&mut this.sink);
        }
        for &member in members {
            match member {
                Named::Declared(id) => this.declared(id),
                Named::Plain(id) => this.signature(id),
            }
        }
        if brand > 0 {
            // Its fields spell the number in binary.
            let bits = brand.ilog2() + 1;
            this.sink.extend([STRUCT, bits as u8]);
            for bit in 0..bits {
                StorageType::I8.encode(&mut this.sink);
                this.sink.push((brand >> bit & 1) as u8);
            }
        }
        this.sink
    }
}

/// The plain signatures that must differ from any declared type: those that a call or a cast may compare, unless
/// the host has to match them.
fn compared_signatures(plan: &Plan<'_>) -> EntitySet<SigId> {
    let (decls, mut compared) = (&plan.module.decls, EntitySet::new());
    if decls.types.is_empty() || decls.is_sealed || !plan.features.gc {
        return compared;
    }
    let stored = initial_values(decls).flat_map(Init::steps);
    let stored = stored.filter_map(|step| if let InitStep::Func(id) = step { Some(id) } else { None });
    let referenced = stored.chain(plan.survey.referenced.iter().copied());
    compared.extend(referenced.map(|id| decls.functions[id].signature).chain(plan.survey.called.iter()));
    for item in groups::shared_items(decls) {
        match item {
            Item::Func(id) => compared.remove(decls.functions[id].signature),
            Item::Tag(id) => compared.remove(decls.tags[id].signature),
            _ => false,
        };
    }
    compared
}

struct Encoder<'a> {
    decls: &'a Declarations,
    is_typed: bool,
    index: &'a dyn Fn(TypeId) -> u32,
    sink: Vec<u8>,
}

impl Encoder<'_> {
    fn declared(&mut self, id: TypeId) {
        let decl = &self.decls.types[id];
        if !decl.is_final || decl.supertype.is_some() {
            self.sink.push(if decl.is_final { FINAL_SUBTYPE } else { SUBTYPE });
            decl.supertype.map(self.index).as_slice().encode(&mut self.sink);
        }
        match &decl.shape {
            Shape::Record(fields) => {
                self.sink.push(STRUCT);
                fields.len().encode(&mut self.sink);
            }
            Shape::Array(_) => self.sink.push(ARRAY),
            &Shape::Func(signature) => self.signature(signature),
        }
        decl.shape.fields().iter().for_each(|field| self.field(field));
    }

    fn field(&mut self, field: &Field) {
        match field.packing {
            None => types::to_wasm(field.ty, self.is_typed, self.index).encode(&mut self.sink),
            Some(Width::Bits8) => StorageType::I8.encode(&mut self.sink),
            Some(_) => StorageType::I16.encode(&mut self.sink),
        }
        self.sink.push(field.is_mutable.into());
    }

    fn signature(&mut self, id: SigId) {
        self.function([&self.decls.signatures[id].params, &self.decls.signatures[id].results]);
    }

    fn function(&mut self, params_and_results: [&[Type]; 2]) {
        self.sink.push(FUNCTION);
        for list in params_and_results {
            list.len().encode(&mut self.sink);
            list.iter().for_each(|&ty| types::to_wasm(ty, self.is_typed, self.index).encode(&mut self.sink));
        }
    }
}
