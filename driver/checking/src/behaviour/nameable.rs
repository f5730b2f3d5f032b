//! Which declared types the outside of a closed world can name.

use quad_ir::{Declarations, EntitySet, Item, Origin, Shape, SigId, Type, TypeId};

use super::state::{is_shared, is_visible};

/// The types in the signatures of `entry` and of all imports and exports, and those that these mention.
pub(super) fn nameable_types(decls: &Declarations, entry: &str) -> EntitySet<TypeId> {
    let parts = |id: SigId| decls.signatures[id].params.iter().chain(&decls.signatures[id].results).copied();
    let mut pending: Vec<Type> = Vec::new();
    for (id, func) in decls.functions.iter() {
        let is_listed = decls.exports.iter().any(|export| export.item == Item::Func(id));
        if func.exported || is_listed || func.name == entry || matches!(func.origin, Origin::External(_)) {
            pending.extend(parts(func.signature));
        }
    }
    // With no list of exports every global is compared, but none is a way to name a type.
    let globals = decls.globals.iter().filter(|&(id, _)| !decls.exports.is_empty() && is_visible(decls, id));
    pending.extend(globals.map(|(_, global)| global.ty));
    let tags = decls.tags.iter().filter(|&(id, _)| is_shared(decls, id));
    pending.extend(tags.flat_map(|(_, tag)| parts(tag.signature)));

    let mut nameable = EntitySet::new();
    while let Some(ty) = pending.pop() {
        let Some(id) = ty.declared().filter(|&id| nameable.insert(id)) else { continue };
        let decl = &decls.types[id];
        pending.extend(decl.supertype.map(|above| decls.reference_to(above, true)));
        match decl.shape {
            Shape::Func(signature) => pending.extend(parts(signature)),
            ref shape => pending.extend(shape.fields().iter().map(|field| field.ty)),
        }
    }
    nameable
}
