//! The recursion groups, and their order.
//!
//! WebAssembly identifies a type by the structure of its whole group. So a type that another module could meet is
//! *public*, and keeps its group as it is. All others share one group, which keeps them distinct, lets the unused ones
//! go, and allows any order in which a supertype comes first.

use quad_ir::{
    Declarations, EntityRef, EntitySet, GlobalSource, Heap, Item, Origin, Shape, SigId, Type, TypeId,
};
use rustc_hash::FxHashSet;

use super::{Named, PerType, Uses};
use crate::types;
use crate::write::Plan;
use crate::write::ranking::{Entry, rank};

/// A public group that is used this often goes before the private one.
const BUSY: u64 = 32;

/// The groups to write, in order. `plain` has the signatures that are used and are no declared types.
pub fn arrange(plan: &Plan<'_>, uses: &Uses, plain: Vec<SigId>) -> Vec<Vec<Named>> {
    let decls = &plan.module.decls;
    let in_plain = plain.iter().flat_map(|&id| mentions(decls, Named::Plain(id))).filter_map(Type::declared);
    let roots = decls.types.keys().filter(|&id| uses.declared[id] != [0, 0]).chain(in_plain);
    let used = closure(decls, roots, false);
    let used = || decls.types.keys().filter(|&id| used.contains(id));
    let public = match public_roots(plan) {
        Some(roots) => {
            // Only one basic type of each signature can stand alone, and one that is shared has the first claim.
            let (shared, mut claimed) = (closure(decls, roots.into_iter(), true), FxHashSet::default());
            let stands_alone = |&id: &TypeId| {
                let Shape::Func(signature) = decls.types[id].shape else { return false };
                let signature = &decls.signatures[signature];
                is_basic(decls, id) && claimed.insert((&signature.params, &signature.results))
            };
            closure(decls, shared.iter().chain(used()).filter(stands_alone).chain(shared.iter()), true)
        }
        None => closure(decls, used(), true),
    };

    let mut units = public_groups(decls, &public);
    let first_private = units.len();
    units.extend(used().filter(|&id| !public.contains(id)).map(|id| vec![Named::Declared(id)]));
    let private = first_private..units.len();
    units.extend(plain.into_iter().map(|id| vec![Named::Plain(id)]));
    let mut entries = entries(decls, uses, &units);

    let mut is_early = vec![private.is_empty(); private.end];
    for position in (0..private.end).rev() {
        let entry = &entries[position];
        // Of two groups that turn out equal the later is changed, and that must not be a public one.
        is_early[position] |= entry.size == private.len();
        is_early[position] |= private.contains(&position) || entry.uses.iter().sum::<u64>() >= BUSY;
        if is_early[position] {
            entry.needs.iter().for_each(|&need| is_early[need] = true);
        }
    }
    for position in private.clone() {
        let Named::Declared(id) = units[position][0] else { continue };
        let above = decls.types[id].supertype.map(Named::Declared);
        entries[position].needs.retain(|&need| Some(units[need][0]) == above);
    }
    let (early, late) = (0..private.start).partition(|&it| is_early[it]);
    let plain = (private.end..units.len()).collect();
    let (mut groups, mut next) = (Vec::new(), 0);
    for (part, is_one_group) in [(early, false), (private.collect(), true), (late, false), (plain, false)] {
        let ranked = rank(&entries, part, next).into_iter().map(|it| std::mem::take(&mut units[it]));
        let ranked = ranked.inspect(|unit| next += unit.len());
        if is_one_group {
            groups.push(ranked.flatten().collect());
        } else {
            groups.extend(ranked);
        }
    }
    groups.retain(|group: &Vec<_>| !group.is_empty());
    groups
}

fn entries(decls: &Declarations, uses: &Uses, units: &[Vec<Named>]) -> Vec<Entry> {
    let mut unit_of = PerType::<usize>::default();
    for (position, unit) in units.iter().enumerate() {
        unit.iter().for_each(|&ty| unit_of[ty] = position);
    }
    let entry = |(position, unit): (usize, &Vec<Named>)| {
        let mentioned = unit.iter().flat_map(|&ty| mentions(decls, ty)).filter_map(Type::declared);
        let mut needs: Vec<_> =
            mentioned.map(|id| unit_of.declared[id]).filter(|&it| it != position).collect();
        needs.sort_unstable();
        needs.dedup();
        let uses = [0, 1].map(|kind| unit.iter().map(|&ty| u64::from(uses[ty][kind])).sum());
        Entry { size: unit.len(), uses, needs }
    };
    units.iter().enumerate().map(entry).collect()
}

/// The public types, in their groups. Text may mention a later type, and all up to that is then one group.
fn public_groups(decls: &Declarations, public: &EntitySet<TypeId>) -> Vec<Vec<Named>> {
    let (mut groups, mut furthest) = (Vec::<Vec<Named>>::new(), None);
    for id in decls.types.keys().filter(|&id| public.contains(id)) {
        match groups.last_mut().filter(|_| decls.types[id].continues_group || furthest >= Some(id)) {
            Some(group) => group.push(Named::Declared(id)),
            None => groups.push(vec![Named::Declared(id)]),
        }
        furthest = furthest.max(mentions(decls, Named::Declared(id)).filter_map(Type::declared).max());
    }
    groups
}

/// The types of the imports and exports, or `None` if any type may be public.
fn public_roots(plan: &Plan<'_>) -> Option<Vec<TypeId>> {
    let decls = &plan.module.decls;
    let mut boundary = Vec::new();
    for item in shared_items(decls) {
        let signature = match item {
            Item::Func(id) => decls.functions[id].signature,
            Item::Tag(id) => decls.tags[id].signature,
            Item::Global(id) => {
                boundary.push(decls.globals[id].ty);
                continue;
            }
            Item::Table(id) => {
                boundary.push(decls.tables[id].element);
                continue;
            }
            Item::Memory(_) => continue,
        };
        match Named::signature(decls, signature) {
            Named::Declared(id) => boundary.push(decls.reference_to(id, true)),
            plain => boundary.extend(mentions(decls, plain)),
        }
    }
    let roots: Vec<_> = boundary.iter().filter_map(|ty| ty.declared()).collect();
    let reached = closure(decls, roots.iter().copied(), true);
    boundary.extend(reached.iter().flat_map(|id| mentions(decls, Named::Declared(id))));
    // A reference of such a type may be to a value of another, which whoever gets it can test for.
    let has_subtypes = |ty: &Type| match ty.as_managed().map(|it| it.heap) {
        Some(Heap::Declared(id)) => !decls.types[id].is_final,
        None | Some(Heap::I31 | Heap::Bottom) => false,
        Some(_) => true,
    };
    (plan.features.gc && (plan.options.closed_world || !boundary.iter().any(has_subtypes))).then_some(roots)
}

/// What is imported or exported.
pub fn shared_items(decls: &Declarations) -> impl Iterator<Item = Item> {
    let functions =
        decls.functions.iter().filter(|(_, it)| it.exported || matches!(it.origin, Origin::External(_)));
    let globals = decls.globals.iter().filter(|(_, it)| matches!(it.source, GlobalSource::Imported(_)));
    (decls.exports.iter().map(|export| export.item))
        .chain(functions.map(|(id, _)| Item::Func(id)))
        .chain(globals.map(|(id, _)| Item::Global(id)))
        .chain(decls.tables.iter().filter(|(_, it)| it.import.is_some()).map(|(id, _)| Item::Table(id)))
        .chain(decls.tags.iter().filter(|(_, it)| it.import.is_some()).map(|(id, _)| Item::Tag(id)))
}

/// Whether it is a function type such as a module without GC has. It gains nothing from a group.
fn is_basic(decls: &Declarations, id: TypeId) -> bool {
    let decl = &decls.types[id];
    matches!(decl.shape, Shape::Func(_))
        && decl.is_final
        && !decl.continues_group
        && next_in_group(decls, id).is_none()
        && mentions(decls, Named::Declared(id)).all(types::is_basic)
}

fn next_in_group(decls: &Declarations, id: TypeId) -> Option<TypeId> {
    Some(TypeId::new(id.index() + 1))
        .filter(|&next| decls.types.get(next).is_some_and(|it| it.continues_group))
}

/// The types that a definition mentions.
fn mentions(decls: &Declarations, ty: Named) -> impl Iterator<Item = Type> {
    let (signature, fields, above) = match ty {
        Named::Plain(id) => (Some(id), &[][..], None),
        Named::Declared(id) => match &decls.types[id] {
            decl @ &quad_ir::TypeDecl { shape: Shape::Func(signature), .. } => {
                (Some(signature), &[][..], decl.supertype)
            }
            decl => (None, decl.shape.fields(), decl.supertype),
        },
    };
    let values = signature
        .into_iter()
        .map(|id| &decls.signatures[id])
        .flat_map(|it| it.params.iter().chain(&it.results));
    values
        .copied()
        .chain(fields.iter().map(|field| field.ty))
        .chain(above.map(|id| decls.reference_to(id, true)))
}

/// Some types and all that they mention, with the rest of their groups if wanted.
fn closure(
    decls: &Declarations,
    roots: impl Iterator<Item = TypeId>,
    with_groups: bool,
) -> EntitySet<TypeId> {
    let (mut found, mut pending) = (EntitySet::new(), Vec::from_iter(roots));
    while let Some(id) = pending.pop() {
        if found.insert(id) {
            pending.extend(mentions(decls, Named::Declared(id)).filter_map(Type::declared));
            let previous =
                id.index().checked_sub(1).filter(|_| decls.types[id].continues_group).map(TypeId::new);
            pending
                .extend([previous, next_in_group(decls, id)].into_iter().flatten().filter(|_| with_groups));
        }
    }
    found
}
