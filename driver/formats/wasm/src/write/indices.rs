//! The numbers of functions, globals and types.
//!
//! An index below 128 takes one byte and one below 16,384 takes two, so those go to what is mentioned
//! most. Among indices of one size the module's order is kept, because neighbours compress well together.
//! Imports come first, as the format demands. A sealed module keeps every number that it had.

use std::cmp::Reverse;

use quad_ir::{Declarations, EntityRef, FuncId, GlobalId, GlobalSource, Init, Origin, SecondaryMap, SigId};
use wasm_encoder::SectionId;
use wasmparser::{BinaryReader, TypeSectionReader};

use super::survey::Survey;
use crate::notes::Notes;
use crate::types;

/// One index space.
pub struct Space<K: EntityRef> {
    /// What has each index, except for the types that a sealed module came with.
    pub order: Vec<K>,
    index: SecondaryMap<K, Option<u32>>,
}

impl<K: EntityRef> Space<K> {
    fn new(order: Vec<K>) -> Space<K> {
        let mut index = SecondaryMap::new();
        (0..).zip(&order).for_each(|(position, &key)| index[key] = Some(position));
        Space { order, index }
    }

    /// The index of something that is written.
    #[inline]
    pub fn of(&self, key: K) -> u32 {
        self.index[key].expect("all that is mentioned has an index")
    }
}

pub struct Indices {
    pub functions: Space<FuncId>,
    pub globals: Space<GlobalId>,
    pub types: Space<SigId>,
}

impl Indices {
    pub fn new(decls: &Declarations, notes: &Notes, survey: &Survey) -> wasmparser::Result<Indices> {
        let is_import = |id| matches!(decls.functions[id].origin, Origin::External(_) | Origin::Builtin(_));
        let functions =
            arrange(decls.functions.keys(), is_import, (!decls.is_sealed).then_some(&survey.functions));

        let is_import = |id| matches!(decls.globals[id].source, GlobalSource::Imported(_));
        // A first value may be that of an earlier global only.
        let is_ordered = decls.globals.values().any(
            |global| matches!(global.source, GlobalSource::Defined(Init::Global(source)) if !is_import(source)),
        );
        let uses = (!decls.is_sealed && !is_ordered).then_some(&survey.globals);
        let globals = arrange(decls.globals.keys(), is_import, uses);
        Ok(Indices { functions, globals, types: number_types(decls, notes, survey)? })
    }
}

fn number_types(decls: &Declarations, notes: &Notes, survey: &Survey) -> wasmparser::Result<Space<SigId>> {
    let mut uses = survey.signatures.clone();
    decls.functions.values().for_each(|decl| uses[decl.signature] += 1);
    let used = decls.signatures.iter().map(|(id, _)| id).filter(|&id| uses[id] > 0);
    let Some(section) = notes.verbatim(SectionId::Type) else {
        return Ok(arrange(used, |_| false, Some(&uses)));
    };

    let mut space = Space::new(Vec::new());
    let old = types::signatures(TypeSectionReader::new(BinaryReader::new(section, 0))?)?;
    for (index, signature) in (0..).zip(&old) {
        if let Some(id) = signature.as_ref().and_then(|signature| decls.signatures.find(signature)) {
            space.index[id].get_or_insert(index);
        }
    }
    space.order = used.filter(|&id| space.index[id].is_none()).collect();
    (old.len() as u32..).zip(&space.order).for_each(|(index, &id)| space.index[id] = Some(index));
    Ok(space)
}

fn arrange<K: EntityRef>(
    keys: impl Iterator<Item = K>,
    is_import: impl Fn(K) -> bool,
    uses: Option<&SecondaryMap<K, u32>>,
) -> Space<K> {
    let (mut order, defined): (Vec<K>, Vec<K>) = keys.partition(|&key| is_import(key));
    let imports = order.len();
    order.extend(defined);
    if let Some(uses) = uses {
        order[imports..].sort_by_key(|&key| Reverse(uses[key]));
        let bounds = [0, 1 << 7, 1 << 14, usize::MAX].map(|bound| bound.clamp(imports, order.len()));
        for tier in bounds.windows(2) {
            order[tier[0]..tier[1]].sort_unstable_by_key(|key| key.index());
        }
    }
    Space::new(order)
}
