//! What loads and stores of cells say about types.

use super::infer::{Inference, Shape, Value};
use super::solver::{Fact, INTEGERS, REFS};
use crate::text::syntax::Name;

pub(super) struct Access {
    object: Value,
    cell: Value,
    is_store: bool,
}

impl Inference<'_, '_, '_> {
    pub fn access(&mut self, object: Value, index: Option<Value>, cell: Value, is_store: bool) {
        self.require(object, REFS, "what is indexed");
        index.into_iter().for_each(|index| self.require(index, INTEGERS, "an index"));
        let access = Access { object, cell, is_store };
        if !self.resolve(&access) {
            self.accesses.push(access);
        }
    }

    /// `&x` is a ref to a cell that holds `x`.
    pub fn address(&mut self, node: usize, name: Name) {
        let register = self.register(name);
        let var = *self.addresses.entry(register).or_insert_with(|| self.solver.fresh(REFS));
        self.push(node, var, Shape::Other);
        let object = self.stack[self.stack.len() - 1];
        self.access(object, None, Value { var: register, ..object }, false);
    }

    /// Applies an access, if the type of its ref is known. Says whether it is.
    fn resolve(&mut self, &Access { object, cell, is_store }: &Access) -> bool {
        let fact = self.solver.fact(object.var);
        let Fact::Is(ty) = fact else { return !fact.must_be(REFS) };
        if let Some(pointee) = ty.pointee() {
            let var = self.solver.fresh(pointee);
            if is_store {
                self.flow(cell, var, || format!("a cell of a {ty}"));
            } else if !self.solver.unify(cell.var, var) {
                let used_as = self.solver.fact(cell.var);
                self.report_requirement(Value { var, ..cell }, used_as, "what this cell is used as");
            }
        }
        true
    }

    /// Applies the waiting accesses. One can type the ref of another, but only with fewer levels of `ref`.
    pub fn resolve_accesses(&mut self) {
        let mut accesses = std::mem::take(&mut self.accesses);
        let mut count = usize::MAX;
        while std::mem::replace(&mut count, accesses.len()) > accesses.len() {
            accesses.retain(|access| !self.resolve(access));
        }
        self.accesses = accesses;
    }

    /// Types the refs of the accesses that are still waiting, by their cells.
    pub fn guess_refs(&mut self) {
        let mut pairs = Vec::with_capacity(self.accesses.len());
        for &Access { object, cell, .. } in &self.accesses {
            if matches!(cell.shape, Shape::Integer | Shape::Integers) {
                self.solver.restrict(cell.var, Fact::Among(INTEGERS));
            }
            pairs.push((object.var, cell.var));
        }
        self.solver.type_refs(&pairs);
    }
}
