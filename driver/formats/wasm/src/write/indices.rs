//! The numbers of functions, globals and tags.
//!
//! An index below 128 takes one byte and one below 16,384 takes two, so those go to what is mentioned
//! most. Among indices of one size the module's order is kept, because neighbours compress well together.
//! Imports come first, as the format demands. A sealed module keeps every number that it had.

use std::cmp::Reverse;

use quad_ir::{
    Declarations, EntityRef, FuncId, GlobalId, GlobalSource, InitStep, Origin, SecondaryMap, TagId,
};

use super::ranking::{Entry, rank};
use super::survey::Survey;

/// One index space.
pub struct Space<K: EntityRef> {
    /// What has each index.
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
    pub tags: Space<TagId>,
}

impl Indices {
    pub fn new(decls: &Declarations, survey: &Survey) -> Indices {
        let is_import = |id| matches!(decls.functions[id].origin, Origin::External(_) | Origin::Builtin(_));
        let calls: &dyn Fn(FuncId) -> u32 = &|id| survey.functions[id];
        Indices {
            functions: arrange(decls.functions.keys(), is_import, (!decls.is_sealed).then_some(calls)),
            globals: number_globals(decls, survey),
            tags: arrange(decls.tags.keys(), |id| decls.tags[id].import.is_some(), None),
        }
    }
}

/// A global's first value may use only earlier ones.
fn number_globals(decls: &Declarations, survey: &Survey) -> Space<GlobalId> {
    let is_import = |id| matches!(decls.globals[id].source, GlobalSource::Imported(_));
    let mut entries: Vec<_> = (decls.globals.keys())
        .map(|id| Entry { size: 1, uses: [survey.globals[id].into(), 0], needs: Vec::new() })
        .collect();
    for (id, global) in decls.globals.iter() {
        let GlobalSource::Defined(init) = &global.source else { continue };
        for step in init.steps() {
            if let InitStep::Global(source) = step
                && !is_import(source)
            {
                entries[id.index()].needs.push(source.index());
                entries[source.index()].uses[0] += 1;
            }
        }
    }
    if decls.is_sealed || entries.iter().all(|entry| entry.needs.is_empty()) {
        let uses: &dyn Fn(GlobalId) -> u32 = &|id| survey.globals[id];
        return arrange(decls.globals.keys(), is_import, (!decls.is_sealed).then_some(uses));
    }
    let (mut order, defined): (Vec<_>, Vec<_>) = decls.globals.keys().partition(|&id| is_import(id));
    let ranked = rank(&entries, defined.iter().map(|id| id.index()).collect(), order.len());
    order.extend(ranked.into_iter().map(GlobalId::new));
    Space::new(order)
}

pub fn arrange<K: EntityRef>(
    keys: impl Iterator<Item = K>,
    is_import: impl Fn(K) -> bool,
    uses: Option<&dyn Fn(K) -> u32>,
) -> Space<K> {
    let (mut order, defined): (Vec<K>, Vec<K>) = keys.partition(|&key| is_import(key));
    let imports = order.len();
    order.extend(defined);
    if let Some(uses) = uses {
        order[imports..].sort_by_key(|&key| Reverse(uses(key)));
        let bounds = [0, 1 << 7, 1 << 14, usize::MAX].map(|bound| bound.clamp(imports, order.len()));
        for tier in bounds.windows(2) {
            order[tier[0]..tier[1]].sort_unstable_by_key(|key| key.index());
        }
    }
    Space::new(order)
}
