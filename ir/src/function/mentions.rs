//! The declared types that a body's registers and literals have. What its quads name is in their [`Op`](crate::Op)s.

use cranelift_entity::EntitySet;

use super::Function;
use crate::{Decl, Mentions, Reg, Type};

impl Function {
    /// Shows `visit` the declared types of the literals, and of the registers that are in use.
    pub fn each_type_mention(&self, visit: &mut impl FnMut(Decl)) {
        self.regs_in_use().iter().for_each(|reg| self.regs[reg].each_mention(visit));
        self.literals.iter().for_each(|literal| literal.each_mention(visit));
    }

    /// Renumbers those types. `new` must keep different types apart.
    pub(crate) fn rewrite_types(&mut self, new: &mut impl FnMut(Decl) -> usize) {
        let in_use = self.regs_in_use();
        for (reg, ty) in self.regs.iter_mut() {
            // The type of a register that is out of use may be among those that go.
            if in_use.contains(reg) { ty.renumber(new) } else { *ty = Type::INT }
        }
        let mut literals = Vec::from_iter(self.literals.drain(..));
        literals.renumber(new);
        self.literals.extend(literals);
        self.edits.record(false);
    }

    fn regs_in_use(&self) -> EntitySet<Reg> {
        let mut regs = EntitySet::with_capacity(self.reg_bound());
        regs.extend(self.params.iter().copied());
        self.all_quads().for_each(|quad| regs.extend(quad.uses().chain(quad.defs.iter().copied())));
        regs
    }
}
