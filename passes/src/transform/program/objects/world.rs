//! Which declared types only the module itself uses.
//!
//! A type is *public* if an import or export mentions it, directly or through other public types. The outside can
//! make, read and call its values, so it never changes. In a closed world the outside does no more with any other
//! value than hold it and pass it back. With no such promise that is true only if no such value can cross.

use quad_ir::{
    Declarations, EntityRef, EntitySet, Family, FuncId, GlobalId, GlobalSource, Heap, Init, InitStep,
    Intrinsic, Item, Module, Op, Operand, Operator, Origin, Quad, Shape, SigId, Signature, Type, TypeId,
};

use crate::Settings;
use crate::analysis::{Exposure, inits};
use crate::transform::program::scan_bodies;

/// The intrinsics, by prefix, that pass references on and look into nothing but the arrays in their signatures.
const TRANSPARENT: [&str; 6] = ["array.", "table.", "ref.i31", "i31.", "any.convert", "extern.convert"];

pub(super) struct World {
    pub(super) exposure: Exposure,
    public: EntitySet<TypeId>,
    /// The arrays that intrinsics work on, and the signatures of tags.
    built_in: EntitySet<TypeId>,
    /// The types that the module makes values of.
    pub(super) made: EntitySet<TypeId>,
    referenced: EntitySet<FuncId>,
    pub(super) assigned: EntitySet<GlobalId>,
    /// Whether an object may leave as an exception.
    throws_objects: bool,
    /// Whether two references to functions are ever compared.
    pub(super) compares_functions: bool,
}

impl World {
    /// `None` if there is nothing to gain: the module has no records or arrays, or the outside may use any type.
    pub(super) fn new(module: &Module, settings: &Settings) -> Option<World> {
        let decls = &module.decls;
        let has_objects = decls.types.values().any(|decl| !matches!(decl.shape, Shape::Func(_)));
        if !has_objects || has_unread_parts(decls) {
            return None;
        }
        let mut world = World {
            exposure: Exposure::new(decls),
            public: EntitySet::new(),
            built_in: EntitySet::new(),
            made: EntitySet::new(),
            referenced: EntitySet::new(),
            assigned: EntitySet::new(),
            throws_objects: false,
            compares_functions: false,
        };
        world.survey(module);
        let leaks = world.publish(decls, world.boundary(decls, settings.closed_world));
        let is_open = leaks || world.throws_objects || world.exposure.shares_state();
        (settings.closed_world || !is_open).then_some(world)
    }

    pub(super) fn is_public(&self, id: TypeId) -> bool {
        self.public.contains(id)
    }

    /// Whether something other than quads makes or uses values of a type, so that its shape has to stay.
    pub(super) fn is_fixed(&self, id: TypeId) -> bool {
        self.public.contains(id) || self.built_in.contains(id)
    }

    /// Whether a reference to a function is made anywhere.
    pub(super) fn is_referenced(&self, id: FuncId) -> bool {
        self.referenced.contains(id)
    }

    /// Whether the outside calls or provides a function.
    pub(super) fn is_shared_function(&self, decls: &Declarations, id: FuncId) -> bool {
        self.exposure.has_function(id) || decls.functions[id].origin != Origin::Defined
    }

    pub(super) fn is_shared_global(&self, decls: &Declarations, id: GlobalId) -> bool {
        self.exposure.has_global(id) || matches!(decls.globals[id].source, GlobalSource::Imported(_))
    }

    /// Gives declared function types new signatures. A function with no reference need not follow its type.
    pub(super) fn redeclare(&self, module: &mut Module, changes: Vec<(TypeId, Signature)>) {
        let (decls, mut is_changed) = (&mut module.decls, EntitySet::new());
        is_changed.extend(changes.iter().map(|change| change.0));
        for id in decls.functions.keys().filter(|&id| !self.is_referenced(id)) {
            if decls.signature(id).declared.is_some_and(|it| is_changed.contains(it)) {
                let plain = Signature { declared: None, ..decls.signature(id).clone() };
                decls.functions[id].signature = decls.signatures.intern(plain);
            }
        }
        module.redeclare_functions(changes);
    }

    fn survey(&mut self, module: &Module) {
        let decls = &module.decls;
        let in_bodies = scan_bodies(module, |_, func, found| {
            let family = |operand: Operand| Some(func.type_of(operand).as_managed()?.family);
            let is_notable = |quad: &Quad<'_>| match quad.op {
                Op::Throw(tag, _) => tag.is_none() && family(quad.operands[0]) == Some(Family::Object),
                Op::Compute(Operator::Eq | Operator::Ne) | Op::Branch { .. } => {
                    quad.operands.iter().all(|&it| !it.is_literal() && family(it) == Some(Family::Func))
                }
                op => matches!(op, Op::New(_) | Op::NewArray(..) | Op::FuncRef(_) | Op::SetGlobal(_)),
            };
            found.extend(func.all_quads().filter(is_notable).map(|quad| quad.op));
        });
        for op in in_bodies {
            match op {
                Op::New(id) | Op::NewArray(id, _) => self.made.extend([id]),
                Op::FuncRef(id) => self.referenced.extend([id]),
                Op::SetGlobal(id) => self.assigned.extend([id]),
                Op::Throw(..) => self.throws_objects = true,
                _ => self.compares_functions = true,
            }
        }
        for step in inits(decls).flat_map(Init::steps) {
            match step {
                InitStep::New(id, _) | InitStep::NewArray(id) => self.made.extend([id]),
                InitStep::Func(id) => self.referenced.extend([id]),
                _ => {}
            }
        }
        self.made.extend(self.referenced.iter().filter_map(|id| decls.signature(id).declared));

        let named = decls.intrinsics.iter().flat_map(|(_, it)| values_of(it)).filter_map(Type::declared);
        self.built_in.extend(named.filter(|&id| matches!(decls.types[id].shape, Shape::Array(_))));
        self.built_in.extend(decls.tags.values().filter_map(|tag| decls.signatures[tag.signature].declared));
    }

    /// The types of all that crosses between the module and the outside.
    fn boundary(&self, decls: &Declarations, is_closed: bool) -> Vec<Type> {
        let exported: rustc_hash::FxHashSet<Item> = decls.exports.iter().map(|export| export.item).collect();
        let is_shared =
            |item, is_imported| is_imported || exported.contains(&item) || self.exposure.shares_state();
        let mut types = Vec::from_iter(decls.failures.values().map(|&id| decls.reference_to(id, false)));
        let mut shares_a_table = false;
        for (_, table) in
            decls.tables.iter().filter(|(id, it)| is_shared(Item::Table(*id), it.import.is_some()))
        {
            types.push(table.element);
            shares_a_table |= table.element.as_managed().is_some_and(|it| it.family == Family::Func);
        }
        // A table of functions is shared so that they can be called.
        let is_callable = |id| self.is_shared_function(decls, id) || shares_a_table && self.is_referenced(id);
        let functions = decls.functions.iter().filter(|&(id, _)| is_callable(id)).map(|(_, it)| it.signature);
        // Whoever runs a program can look at the exception that ends it, and at its globals unless it lists exports.
        let tags =
            decls.tags.iter().filter(|(id, it)| !is_closed || is_shared(Item::Tag(*id), it.import.is_some()));
        types.extend(functions.chain(tags.map(|(_, it)| it.signature)).flat_map(|id| mentions(decls, id)));
        let is_seen = |id| self.is_shared_global(decls, id) || !is_closed && decls.exports.is_empty();
        types.extend(decls.globals.iter().filter(|&(id, _)| is_seen(id)).map(|(_, global)| global.ty));
        types
    }

    /// Makes public all that `pending` reaches. Says whether a value of some other type could pass as one of those.
    fn publish(&mut self, decls: &Declarations, mut pending: Vec<Type>) -> bool {
        let mut leaks = false;
        while let Some(ty) = pending.pop() {
            pending.extend(ty.pointee());
            leaks |= match ty.as_managed().map(|it| it.heap) {
                Some(Heap::Declared(id)) => !decls.types[id].is_final,
                Some(heap) => !matches!(heap, Heap::I31 | Heap::Bottom),
                None => ty == Type::REF,
            };
            let Some(id) = ty.declared().filter(|&id| self.public.insert(id)) else { continue };
            let (decl, next) = (&decls.types[id], TypeId::new(id.index() + 1));
            // A host compares whole recursion groups.
            let before = id.index().checked_sub(1).filter(|_| decl.continues_group).map(TypeId::new);
            let after = decls.types.get(next).filter(|it| it.continues_group).map(|_| next);
            pending.extend(
                [decl.supertype, before, after].into_iter().flatten().map(|it| decls.reference_to(it, true)),
            );
            match decl.shape {
                Shape::Func(signature) => pending.extend(mentions(decls, signature)),
                ref shape => pending.extend(shape.fields().iter().map(|field| field.ty)),
            }
        }
        leaks
    }
}

/// Whether something that no pass can see into may use objects.
fn has_unread_parts(decls: &Declarations) -> bool {
    let is_opaque = |intrinsic: &Intrinsic| {
        values_of(intrinsic).any(|ty| ty.as_managed().is_some())
            && !TRANSPARENT.iter().any(|prefix| intrinsic.name.starts_with(prefix))
    };
    decls.is_sealed
        || decls.is_fragment
        || decls.functions.values().any(|decl| matches!(decl.origin, Origin::Untranslated(_)))
        || inits(decls).any(|init| matches!(init, Init::Untranslated(_)))
        || decls.intrinsics.iter().any(|(_, intrinsic)| is_opaque(intrinsic))
}

fn values_of(intrinsic: &Intrinsic) -> impl Iterator<Item = Type> {
    intrinsic.signature.params.iter().chain(&intrinsic.signature.results).copied()
}

/// The parameters and results of a signature, and the type that it is declared as.
fn mentions(decls: &Declarations, id: SigId) -> impl Iterator<Item = Type> {
    let signature = &decls.signatures[id];
    let declared = signature.declared.map(|id| decls.reference_to(id, false));
    signature.params.iter().chain(&signature.results).copied().chain(declared)
}
