//! A number for every parameter and result of a module: the places where values cross between functions.

use cranelift_entity::entity_impl;
use quad_ir::{Declarations, FuncId, Module, PrimaryMap, SecondaryMap};

/// One parameter or result of one function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot(u32);
entity_impl!(Slot, "slot");

pub(super) struct Slots {
    /// Where each function's parameters start, where its results start, and where they end.
    bounds: PrimaryMap<FuncId, [u32; 3]>,
    count: usize,
}

impl Slots {
    pub(super) fn new(decls: &Declarations) -> Slots {
        let mut end = 0;
        let bounds = decls.functions.keys().map(|id| {
            let (start, signature) = (end, decls.signature(id));
            let middle = start + signature.params.len() as u32;
            end = middle + signature.results.len() as u32;
            [start, middle, end]
        });
        Slots { bounds: bounds.collect(), count: end as usize }
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// Gives `id` the slots of `other`, which has as many.
    pub(super) fn share(&mut self, id: FuncId, other: FuncId) {
        self.bounds[id] = self.bounds[other];
    }

    /// Numbers every register after the slots. Gives the first number of each body, and how many there are in all.
    pub(super) fn number_registers(&self, module: &Module) -> (SecondaryMap<FuncId, usize>, usize) {
        let (mut first_reg, mut count) = (SecondaryMap::new(), self.count());
        for (id, func) in module.functions() {
            first_reg[id] = count;
            count += func.reg_bound();
        }
        (first_reg, count)
    }

    pub(super) fn params(&self, id: FuncId) -> impl Iterator<Item = Slot> + Clone + use<> {
        let [start, middle, _] = self.bounds[id];
        (start..middle).map(Slot)
    }

    pub(super) fn results(&self, id: FuncId) -> impl Iterator<Item = Slot> + Clone + use<> {
        let [_, middle, end] = self.bounds[id];
        (middle..end).map(Slot)
    }

    pub(super) fn param(&self, id: FuncId, position: u32) -> Slot {
        Slot(self.bounds[id][0] + position)
    }

    pub(super) fn result(&self, id: FuncId, position: u32) -> Slot {
        Slot(self.bounds[id][1] + position)
    }
}
