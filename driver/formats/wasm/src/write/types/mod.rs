//! The type section, and the index of each type.
//!
//! Types are numbered last, once the code has shown which are used and how often. Until then a function's bytes have
//! a [`Hole`] for each index. `groups` decides the recursion groups and their order, and `section` encodes them.

mod groups;
mod section;

use quad_ir::{Declarations, GlobalSource, Init, InitStep, SecondaryMap, SigId, Type, TypeId};
use rustc_hash::FxHashMap;
use wasm_encoder::{Encode, HeapType, RefType, SectionId, ValType};
use wasmparser::{BinaryReader, TypeSectionReader};

use super::Plan;
use super::body::Body;
use super::indices::arrange;
use crate::types;

/// Something that has an index in the type section.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Named {
    Declared(TypeId),
    /// A signature that is no declared type.
    Plain(SigId),
}

impl Named {
    pub fn signature(decls: &Declarations, id: SigId) -> Named {
        decls.signatures[id].declared.map_or(Named::Plain(id), Named::Declared)
    }
}

/// A place in a function's bytes where the index of a type belongs.
pub struct Hole {
    pub position: u32,
    pub ty: Filling,
    /// A heap type is a signed number.
    pub is_signed: bool,
}

pub enum Filling {
    Named(Named),
    /// The type of a block with several results. The module need not have it as a signature.
    Results(Box<[Type]>),
}

/// A table with a value for each [`Named`].
#[derive(Default)]
struct PerType<V: Clone + Default> {
    declared: SecondaryMap<TypeId, V>,
    plain: SecondaryMap<SigId, V>,
}

impl<V: Clone + Default> std::ops::Index<Named> for PerType<V> {
    type Output = V;

    fn index(&self, ty: Named) -> &V {
        match ty {
            Named::Declared(id) => &self.declared[id],
            Named::Plain(id) => &self.plain[id],
        }
    }
}

impl<V: Clone + Default> std::ops::IndexMut<Named> for PerType<V> {
    fn index_mut(&mut self, ty: Named) -> &mut V {
        match ty {
            Named::Declared(id) => &mut self.declared[id],
            Named::Plain(id) => &mut self.plain[id],
        }
    }
}

/// How often each index is written as an unsigned number, and as a signed one.
type Uses = PerType<[u32; 2]>;

#[derive(Default)]
pub struct TypeSpace {
    index: PerType<Option<u32>>,
    /// The index for each list of a block's results.
    results: FxHashMap<Box<[Type]>, u32>,
    /// The entries of the section, after any that a sealed module came with.
    pub entries: Vec<Vec<u8>>,
    /// What those entries define, by index.
    pub defined: Vec<(u32, Named)>,
    is_typed: bool,
}

impl TypeSpace {
    pub fn new(plan: &Plan<'_>, bodies: &[Body]) -> wasmparser::Result<TypeSpace> {
        let (decls, uses) = (&plan.module.decls, count_uses(&plan.module.decls, bodies));
        let mut space = TypeSpace { is_typed: plan.features.typed_references, ..TypeSpace::default() };
        let plain =
            decls.signatures.iter().map(|(id, _)| id).filter(|&id| uses.plain[id][0] + uses.plain[id][1] > 0);
        let alone = |id| vec![Named::Plain(id)];
        let (first, groups) = if let Some(section) = plan.notes.verbatim(SectionId::Type) {
            let count = space.find_in(section, plan)?;
            (count, plain.filter(|&id| space.index.plain[id].is_none()).map(alone).collect())
        } else if decls.types.is_empty() {
            (
                0,
                arrange(plain, |_| false, Some(&|id| uses.plain[id][0]))
                    .order
                    .into_iter()
                    .map(alone)
                    .collect(),
            )
        } else {
            (0, groups::arrange(plan, &uses, plain.collect()))
        };
        let next = space.define(plan, first, groups);
        for hole in bodies.iter().flat_map(|body| &body.holes) {
            if let Filling::Results(results) = &hole.ty {
                space.define_results(decls, next, results);
            }
        }
        Ok(space)
    }

    /// Takes the indices that the type section of a sealed module gives, and says how many it has.
    fn find_in(&mut self, section: &[u8], plan: &Plan<'_>) -> wasmparser::Result<u32> {
        let decls = &plan.module.decls;
        let old = types::basic_signatures(TypeSectionReader::new(BinaryReader::new(section, 0))?)?;
        for (index, signature) in (0..).zip(&old) {
            if let Some(id) = signature.as_ref().and_then(|signature| decls.signatures.find(signature)) {
                self.index.plain[id].get_or_insert(index);
            }
        }
        if plan.notes.type_indices.len() != decls.types.len() {
            // Reading past the end is the one way to make the parser's error.
            BinaryReader::new(&[], 0).read_u8()?;
        }
        for (id, &index) in decls.types.keys().zip(&plan.notes.type_indices) {
            self.index.declared[id] = Some(index);
        }
        Ok(old.len() as u32)
    }

    /// The index of a type that is used.
    pub fn of(&self, ty: Named) -> u32 {
        self.index[ty].expect("all that is mentioned has an index")
    }

    pub fn value(&self, ty: Type) -> ValType {
        types::to_wasm(ty, self.is_typed, |id| self.of(Named::Declared(id)))
    }

    pub fn reference(&self, ty: Type) -> RefType {
        if let ValType::Ref(reference) = self.value(ty) { reference } else { RefType::FUNCREF }
    }

    /// Fills the holes in a function's bytes.
    pub fn complete(&self, body: &mut Body) {
        if body.holes.is_empty() {
            return;
        }
        let (mut bytes, mut start) = (Vec::with_capacity(body.bytes.len() + 2 * body.holes.len()), 0);
        for Hole { position, ty, is_signed } in std::mem::take(&mut body.holes) {
            bytes.extend(&body.bytes[std::mem::replace(&mut start, position as usize)..position as usize]);
            let index = match ty {
                Filling::Named(ty) => self.of(ty),
                Filling::Results(results) => self.results[&results],
            };
            match index {
                index if is_signed => HeapType::Concrete(index).encode(&mut bytes),
                index => index.encode(&mut bytes),
            }
        }
        bytes.extend(&body.bytes[start..]);
        body.bytes = bytes;
    }
}

fn count_uses(decls: &Declarations, bodies: &[Body]) -> Uses {
    let mut uses = Uses::default();
    for hole in bodies.iter().flat_map(|body| &body.holes) {
        match &hole.ty {
            &Filling::Named(ty) => uses[ty][usize::from(hole.is_signed)] += 1,
            Filling::Results(results) => {
                results.iter().filter_map(|ty| ty.declared()).for_each(|id| uses.declared[id][1] += 1)
            }
        }
    }
    let signatures =
        decls.functions.values().map(|it| it.signature).chain(decls.tags.values().map(|it| it.signature));
    signatures.for_each(|id| uses[Named::signature(decls, id)][0] += 1);
    let held = (decls.globals.values().map(|global| global.ty))
        .chain(decls.tables.values().map(|table| table.element))
        .chain(decls.segments.elements.iter().map(|segment| segment.element));
    held.filter_map(Type::declared).for_each(|id| uses.declared[id][1] += 1);
    for step in initial_values(decls).flat_map(Init::steps) {
        if let InitStep::New(id, _) | InitStep::NewArray(id) = step {
            uses.declared[id][0] += 1;
        }
    }
    uses
}

/// The constant expressions that may be references.
pub fn initial_values(decls: &Declarations) -> impl Iterator<Item = &Init> {
    let globals = decls.globals.values().filter_map(|global| match &global.source {
        GlobalSource::Defined(init) => Some(init),
        GlobalSource::Imported(_) => None,
    });
    let items = decls.segments.elements.iter().flat_map(|segment| &segment.items);
    globals.chain(decls.tables.values().flat_map(|table| &table.initial)).chain(items)
}
