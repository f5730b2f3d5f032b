//! The functions that have to keep one list of parameters, because one indirect call may call any of them.

use quad_ir::{
    Callee, Declarations, FuncId, Function, Module, QuadId, SecondaryMap, Shape, Signature, TypeId,
};

use super::World;
use crate::Settings;

/// A family is a function type with no supertype, the types below it, and their functions that have a reference.
/// This has the families whose every call and function is in view, each known by its first function.
pub(in crate::transform::program) struct Families {
    world: Option<World>,
    first: SecondaryMap<TypeId, Option<FuncId>>,
}

impl Families {
    pub fn new(module: &Module, settings: &Settings) -> Families {
        let (decls, world) = (&module.decls, World::new(module, settings));
        let mut first = SecondaryMap::<TypeId, Option<FuncId>>::new();
        if let Some(world) = &world {
            let root = |id| decls.ancestors(id).last().unwrap_or(id);
            for id in decls.functions.keys().rev().filter(|&id| world.is_referenced(id)) {
                decls.signature(id).declared.inspect(|&ty| first[root(ty)] = Some(id));
            }
            decls.types.keys().filter(|&id| world.is_fixed(id)).for_each(|id| first[root(id)] = None);
            decls.types.keys().for_each(|id| first[id] = first[root(id)]);
        }
        Families { world, first }
    }

    pub fn of_function(&self, decls: &Declarations, id: FuncId) -> Option<FuncId> {
        self.world.as_ref().filter(|world| world.is_referenced(id))?;
        self.first[decls.signature(id).declared?]
    }

    /// Whether all that can be done with a reference to a function is to call it, or to test its type.
    pub fn is_anonymous(&self, decls: &Declarations, id: FuncId) -> bool {
        self.of_function(decls, id).is_some() && self.world.as_ref().is_some_and(|it| !it.compares_functions)
    }

    /// The function that a call calls, or the family.
    #[inline]
    pub fn of_callee(&self, decls: &Declarations, callee: Callee) -> Option<FuncId> {
        match callee {
            Callee::Direct(id) => Some(id),
            _ => self.first[decls.callee_signature(callee).declared?],
        }
    }

    /// The indirect calls of a body that call a family.
    pub fn calls(&self, decls: &Declarations, func: &Function) -> Vec<(QuadId, FuncId)> {
        let quads = self.world.iter().flat_map(|_| func.all_quads());
        let call = |quad: quad_ir::Quad<'_>| match quad.op.callee()? {
            Callee::Direct(_) => None,
            callee => Some((quad.id, self.of_callee(decls, callee)?)),
        };
        quads.filter_map(call).collect()
    }

    /// Gives each type of each family the signature that `change` makes of its own.
    pub fn redeclare(&self, module: &mut Module, change: impl Fn(&Signature, FuncId) -> Signature) {
        let changed = |(id, decl): (TypeId, &quad_ir::TypeDecl)| {
            let Shape::Func(old) = decl.shape else { return None };
            let old = &module.decls.signatures[old];
            let new = change(old, self.first[id]?);
            ((&new.params, &new.results) != (&old.params, &old.results)).then_some((id, new))
        };
        if let Some(world) = &self.world {
            let changes = module.decls.types.iter().filter_map(changed).collect();
            world.redeclare(module, changes);
        }
    }
}
