//! Removing declarations, and renumbering those that stay.

use std::hash::Hash;

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use rayon::prelude::*;

use super::{Decl, DeclKind, Declarations, Interner, Mentions, Module};
use crate::{DataId, FuncId, GlobalId};

/// A choice of a module's functions, globals and data.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The functions that are chosen.
    pub functions: EntitySet<FuncId>,
    /// The globals that are chosen.
    pub globals: EntitySet<GlobalId>,
    /// The data that is chosen.
    pub data: EntitySet<DataId>,
}

impl Module {
    /// Removes every function, global and datum that is not in `kept`, as [`Module::retain_where`] does.
    pub fn retain(&mut self, kept: &Selection) {
        self.retain_where(|decl| match decl.kind {
            DeclKind::Function => kept.functions.contains(decl.id()),
            DeclKind::Global => kept.globals.contains(decl.id()),
            DeclKind::Data => kept.data.contains(decl.id()),
            _ => true,
        });
    }

    /// Removes every declaration for which `stays` is false. The rest keep their order, and all mentions of
    /// them are renumbered, so every such identifier from before is void.
    ///
    /// # Panics
    ///
    /// If the module is sealed, or if something that stays mentions something that goes.
    pub fn retain_where(&mut self, stays: impl Fn(Decl) -> bool) {
        let decls = &mut self.decls;
        assert!(!decls.is_sealed, "a sealed module's declarations keep their places");
        let mut numbers = Renumbering::new(decls, stays);
        let do_types_move = numbers.of(DeclKind::Type).contains(&None);

        decls.signatures = numbers.reintern(DeclKind::Signature, &decls.signatures);
        decls.intrinsics = numbers.reintern(DeclKind::Intrinsic, &decls.intrinsics);
        let new = &mut |decl| numbers.position(decl);
        numbers.sift_map(DeclKind::Function, &mut decls.functions, |it| it.renumber(new));
        numbers.sift_map(DeclKind::Global, &mut decls.globals, |it| it.renumber(new));
        numbers.sift_map(DeclKind::Data, &mut decls.data, |it| it.renumber(new));
        numbers.sift_map(DeclKind::Tag, &mut decls.tags, |it| it.renumber(new));
        numbers.sift_map(DeclKind::Table, &mut decls.tables, |it| it.renumber(new));
        numbers.sift_map(DeclKind::Memory, &mut decls.memories, |_| {});
        numbers.sift_map(DeclKind::Type, &mut decls.types, |it| it.renumber(new));
        numbers.sift(DeclKind::ByteSegment, &mut decls.segments.bytes, |it| it.placement.renumber(new));
        numbers.sift(DeclKind::ElementSegment, &mut decls.segments.elements, |it| it.renumber(new));
        decls.exports.iter_mut().for_each(|export| export.item.renumber(new));
        decls.start.renumber(new);
        decls.failures.values_mut().for_each(|id| id.renumber(new));

        // No new identifier is larger than the old, so the bodies can move down in place.
        for (old, new) in numbers.of(DeclKind::Function).iter().enumerate() {
            if let (Some(new), Some(func)) = (*new, self.bodies[FuncId::new(old)].take()) {
                self.bodies[FuncId::new(new)] = Some(func);
            }
        }
        self.bodies.resize(self.decls.functions.len());
        let mut bodies: Vec<_> = self.bodies.values_mut().flatten().collect();
        bodies.par_iter_mut().with_min_len(16).for_each(|func| {
            let new = &mut |decl| numbers.position(decl);
            func.rewrite_ops(|op| op.renumber(new));
            if do_types_move {
                func.rewrite_types(new);
            }
        });
    }
}

/// The new position of each declaration that stays, by kind.
struct Renumbering([Vec<Option<usize>>; DeclKind::ALL.len()]);

impl Renumbering {
    fn new(decls: &Declarations, stays: impl Fn(Decl) -> bool) -> Renumbering {
        Renumbering(DeclKind::ALL.map(|kind| {
            let mut positions = 0..;
            decls.all(kind).map(|decl| if stays(decl) { positions.next() } else { None }).collect()
        }))
    }

    fn of(&self, kind: DeclKind) -> &[Option<usize>] {
        &self.0[kind as usize]
    }

    #[inline]
    fn position(&self, decl: Decl) -> usize {
        // An intrinsic's text may name what does not exist, which is for a writer to report.
        let known = self.of(decl.kind).get(decl.index);
        known.map_or(decl.index, |new| new.expect("what stays mentions only what stays"))
    }

    /// Drops the items that go, and updates the others.
    fn sift<V>(&self, kind: DeclKind, items: &mut Vec<V>, update: impl FnMut(&mut V)) {
        let mut positions = self.of(kind).iter();
        items.retain(|_| positions.next().is_some_and(Option::is_some));
        items.iter_mut().for_each(update);
    }

    fn sift_map<K: EntityRef, V>(
        &self,
        kind: DeclKind,
        map: &mut PrimaryMap<K, V>,
        update: impl FnMut(&mut V),
    ) {
        let mut items = std::mem::take(map).into_iter().map(|(_, item)| item).collect();
        self.sift(kind, &mut items, update);
        *map = items.into_iter().collect();
    }

    /// Two spellings of one intrinsic may become the same, so the new table has the last word on positions.
    fn reintern<K: EntityRef, V: Mentions + Eq + Hash>(
        &mut self,
        kind: DeclKind,
        old: &Interner<K, V>,
    ) -> Interner<K, V> {
        let mut table = Interner::<K, V>::default();
        for (id, value) in old.iter() {
            if self.of(kind)[id.index()].is_some() {
                let mut value = value.clone();
                value.renumber(&mut |decl| self.position(decl));
                self.0[kind as usize][id.index()] = Some(table.intern(value).index());
            }
        }
        table
    }
}
