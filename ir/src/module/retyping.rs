//! Changing declared types, and all that mentions them.

use cranelift_entity::{EntityRef, SecondaryMap};
use rayon::prelude::*;

use super::{Decl, DeclKind, Declarations, GlobalSource, Init, InitStep, Mentions, Module, Shape, Signature};
use crate::{Function, SigId, TypeId};

impl Module {
    /// Gives declared function types other parameters and results. The functions and calls of each type follow it, and
    /// it is for the caller to make bodies and arguments fit.
    pub fn redeclare_functions(&mut self, changes: Vec<(TypeId, Signature)>) {
        if changes.is_empty() {
            return;
        }
        let mut successors = SecondaryMap::<SigId, Option<SigId>>::new();
        for (id, signature) in changes {
            if let Shape::Func(old) = self.decls.types[id].shape {
                successors[old] =
                    Some(self.decls.signatures.intern(Signature { declared: Some(id), ..signature }));
            }
        }
        self.substitute(false, |decl| match decl.kind {
            DeclKind::Signature => successors[decl.id()].map_or(decl.index, SigId::index),
            _ => decl.index,
        });
    }

    /// Puts `leader(id)` wherever the type `id` is mentioned. Several may have one leader, which is its own. The others
    /// stay declared.
    pub fn replace_types(&mut self, leader: impl Fn(TypeId) -> TypeId + Sync) {
        if self.decls.types.keys().all(|id| leader(id) == id) {
            return;
        }
        let of_type =
            |decl: Decl| if decl.kind == DeclKind::Type { leader(decl.id()).index() } else { decl.index };
        let (mut signatures, mut intrinsics) = (Vec::new(), Vec::new());
        for decl in self.decls.all(DeclKind::Signature) {
            let mut signature = self.decls.signatures[decl.id()].clone();
            signature.renumber(&mut &of_type);
            signatures.push(self.decls.signatures.intern(signature).index());
        }
        for decl in self.decls.all(DeclKind::Intrinsic) {
            let mut intrinsic = self.decls.intrinsics[decl.id()].clone();
            intrinsic.renumber(&mut &of_type);
            intrinsics.push(self.decls.intrinsics.intern(intrinsic).index());
        }
        self.substitute(true, |decl| match decl.kind {
            DeclKind::Signature => signatures[decl.index],
            DeclKind::Intrinsic => intrinsics[decl.index],
            _ => of_type(decl),
        });
        // A function type that was replaced now has its leader's signature, and needs one of its own.
        for (id, decl) in self.decls.types.iter_mut().filter(|&(id, _)| leader(id) != id) {
            if let Shape::Func(signature) = &mut decl.shape {
                let own = Signature { declared: Some(id), ..self.decls.signatures[*signature].clone() };
                *signature = self.decls.signatures.intern(own);
            }
        }
    }

    /// Replaces mentions everywhere but inside signatures and intrinsics.
    fn substitute(&mut self, changes_types: bool, new: impl Fn(Decl) -> usize + Sync) {
        let (decls, renumber) = (&mut self.decls, &mut &new);
        decls.functions.values_mut().for_each(|it| it.renumber(renumber));
        decls.tags.values_mut().for_each(|it| it.renumber(renumber));
        decls.types.values_mut().for_each(|it| it.renumber(renumber));
        if changes_types {
            decls.globals.values_mut().for_each(|it| it.renumber(renumber));
            decls.data.values_mut().for_each(|it| it.renumber(renumber));
            decls.tables.values_mut().for_each(|it| it.renumber(renumber));
            decls.segments.elements.renumber(renumber);
        }
        let mut bodies: Vec<_> = self.bodies.values_mut().flatten().collect();
        bodies.par_iter_mut().with_min_len(16).for_each(|func| {
            func.rewrite_ops(|op| op.renumber(&mut &new));
            if changes_types {
                retype_values(func, &mut &new);
            }
        });
    }
}

/// Two literals may become one, so each operand is made anew.
fn retype_values(func: &mut Function, new: &mut impl FnMut(Decl) -> usize) {
    for reg in func.regs() {
        let mut ty = func.type_of(reg);
        ty.renumber(new);
        func.set_type(reg, ty);
    }
    for id in func.quad_ids() {
        for index in 0..func.quad(id).operands.len() {
            if let Some(mut value) = func.constant(func.quad(id).operands[index]) {
                value.renumber(new);
                let literal = func.literal(value);
                func.set_operand(id, index, literal);
            }
        }
    }
}

impl Declarations {
    /// Lets `edit` change the steps of each initial value of a global, a table or an element. It is shown the other
    /// kinds of declaration.
    pub fn edit_inits(&mut self, mut edit: impl FnMut(&Declarations, &mut Vec<InitStep>)) {
        let mut globals = std::mem::take(&mut self.globals);
        let mut tables = std::mem::take(&mut self.tables);
        let mut elements = std::mem::take(&mut self.segments.elements);
        let defined = globals.values_mut().filter_map(|global| match &mut global.source {
            GlobalSource::Defined(init) => Some(init),
            GlobalSource::Imported(_) => None,
        });
        let entries = tables.values_mut().flat_map(|table| &mut table.initial);
        let mut steps = Vec::new();
        for init in defined.chain(entries).chain(elements.iter_mut().flat_map(|segment| &mut segment.items)) {
            steps.clear();
            steps.extend(init.steps());
            edit(self, &mut steps);
            if !init.steps().eq(steps.iter().copied()) {
                *init = Init::from_steps(steps.clone());
            }
        }
        (self.globals, self.tables, self.segments.elements) = (globals, tables, elements);
    }
}
