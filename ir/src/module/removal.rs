//! Removing declarations, and renumbering those that stay.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
use rayon::prelude::*;

use super::{GlobalSource, Init, InitStep, Item, Module, Placement};
use crate::{Callee, DataId, FuncId, Function, GlobalId, Op};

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
    /// Removes every function, global and datum that is not in `kept`. The rest keep their order, and all
    /// mentions of them are renumbered, so every such identifier from before is void.
    ///
    /// # Panics
    ///
    /// If the module is sealed, or if something that stays mentions something that goes.
    pub fn retain(&mut self, kept: &Selection) {
        let decls = &mut self.decls;
        assert!(!decls.is_sealed, "a sealed module's declarations keep their places");
        let numbers = Renumbering {
            functions: NewIds::retain(&mut decls.functions, &kept.functions),
            globals: NewIds::retain(&mut decls.globals, &kept.globals),
            data: NewIds::retain(&mut decls.data, &kept.data),
        };

        for global in decls.globals.values_mut() {
            if let GlobalSource::Defined(init) = &mut global.source {
                numbers.init(init);
            }
        }
        decls.tables.values_mut().flat_map(|table| &mut table.initial).for_each(|init| numbers.init(init));
        for segment in &mut decls.segments.bytes {
            numbers.placement(&mut segment.placement);
        }
        for segment in &mut decls.segments.elements {
            numbers.placement(&mut segment.placement);
            segment.items.iter_mut().for_each(|item| numbers.init(item));
        }
        for export in &mut decls.exports {
            match &mut export.item {
                Item::Func(id) => numbers.functions.update(id),
                Item::Global(id) => numbers.globals.update(id),
                Item::Memory(_) | Item::Table(_) | Item::Tag(_) => {}
            }
        }
        decls.start.iter_mut().for_each(|id| numbers.functions.update(id));

        // No new identifier is larger than the old, so the bodies can move down in place.
        for id in self.bodies.keys() {
            if let (Some(new), Some(func)) = (numbers.functions.0[id], self.bodies[id].take()) {
                self.bodies[new] = Some(func);
            }
        }
        self.bodies.resize(self.decls.functions.len());
        let mut bodies: Vec<_> = self.bodies.values_mut().flatten().collect();
        bodies.par_iter_mut().with_min_len(16).for_each(|func| numbers.body(func));
    }
}

struct NewIds<K: EntityRef>(SecondaryMap<K, Option<K>>);

impl<K: EntityRef> NewIds<K> {
    fn retain<V>(table: &mut PrimaryMap<K, V>, kept: &EntitySet<K>) -> Self {
        let mut ids = SecondaryMap::new();
        for (id, value) in std::mem::take(table).into_iter().filter(|&(id, _)| kept.contains(id)) {
            ids[id] = Some(table.push(value));
        }
        NewIds(ids)
    }

    fn update(&self, id: &mut K) {
        *id = self.0[*id].expect("what stays mentions only what stays");
    }
}

struct Renumbering {
    functions: NewIds<FuncId>,
    globals: NewIds<GlobalId>,
    data: NewIds<DataId>,
}

impl Renumbering {
    fn init(&self, init: &mut Init) {
        match init {
            Init::Global(id) => self.globals.update(id),
            Init::Func(id) => self.functions.update(id),
            Init::Expression(steps) => steps.iter_mut().for_each(|step| match step {
                InitStep::Global(id) => self.globals.update(id),
                InitStep::Func(id) => self.functions.update(id),
                _ => {}
            }),
            Init::Const(_) | Init::Untranslated(_) => {}
        }
    }

    fn placement<Target>(&self, placement: &mut Placement<Target>) {
        if let Placement::Active(_, offset) = placement {
            self.init(offset);
        }
    }

    fn body(&self, func: &mut Function) {
        func.rewrite_ops(|op| match op {
            Op::Call(Callee::Direct(id)) | Op::TailCall(Callee::Direct(id)) | Op::FuncRef(id) => {
                self.functions.update(id);
            }
            Op::GetGlobal(id) | Op::SetGlobal(id) => self.globals.update(id),
            Op::DataRef(id) => self.data.update(id),
            _ => {}
        });
    }
}
