//! Merges the types that nothing tells apart, removes those that nothing mentions, and makes the rest final.
//!
//! ```text
//! Shape(size), Square(size) and Circle(size) below it    =>    Shape(size), final
//! s = new Square(4)                                            s = new Shape(4)
//! ```
//!
//! A run learns an object's type only by a test, a cast or a handler, and a function's by an indirect call. A type that
//! none of these asks for can stand for its supertype if it has the same shape, or for a sibling that has: every answer
//! stays the same. Shapes mention types, so all start as one class, which is split until it is consistent, as when an
//! automaton is minimised.

use quad_ir::{
    Callee, Decl, DeclKind, Declarations, EntityRef, EntitySet, Function, Handles, Member, Mentions, Module,
    OnFailure, Op, SecondaryMap, Shape, Type, TypeId, Width,
};
use rustc_hash::FxHashMap;

use super::{World, through};
use crate::transform::program::{edit_bodies, scan_bodies};
use crate::{ModuleContext, ModulePass, Settings};

/// A chain of types that differ only at its end needs a round for each link. Past this many, nothing is merged.
const ROUNDS: usize = 32;

/// The `merge-types` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct MergeTypes;

impl ModulePass for MergeTypes {
    const NAME: &'static str = "merge-types";
    const SUMMARY: &'static str =
        "Merge the types that nothing tells apart, and remove those that nothing needs";

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        let Some(world) = World::new(module, cx.settings) else { return Ok(()) };
        edit_bodies(module, cx, |func, cx| normalise(func, cx.decls()));
        let asked = asked_for(module, cx.settings);
        if let Some(leaders) = asked.and_then(|asked| partition(&module.decls, &world, &asked)) {
            for (id, decl) in module.decls.types.iter().filter(|&(id, _)| leaders[id.index()] != id) {
                let leader = &module.decls.types[leaders[id.index()]].name;
                cx.explain(|| format!("nothing that may fail tells `{}` from `{leader}`", decl.name));
                cx.count("types merged", 1);
            }
            module.replace_types(|id| leaders[id.index()]);
        }
        remove_unmentioned(module, &world, cx);
        Ok(())
    }
}

/// Makes each cast name the type that it gives, and each access the highest type that serves, so that code which does
/// the same looks the same.
fn normalise(func: &mut Function, decls: &Declarations) {
    for id in func.quad_ids() {
        let (mut op, given) = (func.op(id), func.quad(id).operands.first().map(|&it| func.type_of(it)));
        match (&mut op, given) {
            (Op::Cast(ty, _), Some(given)) => *ty = decls.common_subtype(given, *ty).unwrap_or(*ty),
            (Op::GetField(member) | Op::SetField(member), Some(given)) if given.declared().is_some() => {
                let own = through(decls, *member, given);
                let serves = |&owner: &TypeId| {
                    let field = decls.types[owner].shape.fields().get(usize::from(own.index));
                    field.is_some_and(|it| it.ty == decls.field(own).ty)
                };
                *member = Member {
                    owner: decls.ancestors(own.owner).take_while(serves).last().unwrap_or(own.owner),
                    ..own
                };
            }
            _ => continue,
        }
        func.set_op(id, op);
    }
}

/// The types that a run may ask for and not find. `None` if a call compares the types inside signatures.
fn asked_for(module: &Module, settings: &Settings) -> Option<EntitySet<TypeId>> {
    let decls = &module.decls;
    let may_fail = |it| it == OnFailure::Throw || it == OnFailure::Trap && !settings.traps_never_happen;
    let asked = scan_bodies(module, |_, func, found| {
        for quad in func.all_quads() {
            let is_open = |id| {
                let given = quad.operands.last().map(|&it| func.type_of(it));
                given.is_none_or(|given| !decls.is_subtype(given, decls.reference_to(id, true)))
            };
            let wanted = match (quad.op, quad.op.callee()) {
                (Op::Test(ty), _) => ty.declared(),
                (Op::Cast(ty, on_failure), _) if may_fail(on_failure) => ty.declared(),
                (Op::Caught(Handles::Instance(id)), _) => {
                    found.push(Some(id));
                    continue;
                }
                (_, Some(Callee::Ref(id) | Callee::Table(_, id))) if may_fail(OnFailure::Trap) => {
                    let signature = &decls.signatures[id];
                    if signature.declared.is_none() {
                        signature.each_mention(&mut |_| found.push(None));
                    }
                    signature.declared
                }
                _ => None,
            };
            found.extend(wanted.filter(|&id| is_open(id)).map(Some));
        }
    });
    let mut set = EntitySet::new();
    set.extend(asked.into_iter().collect::<Option<Vec<_>>>()?);
    Some(set)
}

/// A shape without its names: its kind, how many parameters it has, and the type and storage of each part.
type Outline = (std::mem::Discriminant<Shape>, usize, Vec<(Type, Option<Width>, bool)>);

fn outline(decls: &Declarations, id: TypeId, leaders: &[TypeId]) -> Outline {
    let shape = &decls.types[id].shape;
    let mut parts: Vec<_> = shape.fields().iter().map(|it| (it.ty, it.packing, it.is_mutable)).collect();
    let mut params = 0;
    if let &Shape::Func(signature) = shape {
        let signature = &decls.signatures[signature];
        params = signature.params.len();
        parts.extend(signature.params.iter().chain(&signature.results).map(|&ty| (ty, None, false)));
    }
    parts.iter_mut().for_each(|part| part.0.renumber(&mut |decl| leaders[decl.index].index()));
    (std::mem::discriminant(shape), params, parts)
}

/// The first type of the class of each type.
fn partition(decls: &Declarations, world: &World, asked: &EntitySet<TypeId>) -> Option<Vec<TypeId>> {
    let mut leaders = vec![TypeId::new(0); decls.types.len()];
    for _ in 0..ROUNDS {
        let outlines: Vec<_> = decls.types.keys().map(|id| outline(decls, id, &leaders)).collect();
        let (mut finer, mut classes) = (Vec::<TypeId>::with_capacity(leaders.len()), FxHashMap::default());
        for ((id, decl), outline) in decls.types.iter().zip(&outlines) {
            let above = decl.supertype.map(|above| finer[above.index()]);
            finer.push(match above {
                _ if world.is_public(id) || asked.contains(id) => id,
                Some(above) if outlines[above.index()] == *outline => above,
                _ => *classes.entry((above, outline)).or_insert(id),
            });
        }
        if std::mem::replace(&mut leaders, finer) == leaders {
            return Some(leaders);
        }
    }
    None
}

/// The types, signatures and intrinsics that are mentioned other than as a supertype.
fn mentioned(module: &Module, world: &World) -> rustc_hash::FxHashSet<Decl> {
    use DeclKind::*;
    let decls = &module.decls;
    let is_tracked = |decl: &Decl| matches!(decl.kind, Type | Signature | Intrinsic);
    let mut pending = scan_bodies(module, |_, func, found| {
        let visit = &mut |decl| found.extend(Some(decl).filter(is_tracked));
        func.all_quads().for_each(|quad| quad.op.each_mention(visit));
        func.each_type_mention(visit);
    });
    for decl in DeclKind::ALL.into_iter().flat_map(|kind| decls.all(kind)).filter(|it| !is_tracked(it)) {
        decls.each_mention(decl, &mut |it| pending.extend(Some(it).filter(is_tracked)));
    }
    pending.extend(decls.types.keys().filter(|&id| world.is_public(id)).map(Decl::from));
    let mut found = rustc_hash::FxHashSet::default();
    while let Some(decl) = pending.pop() {
        let visit = &mut |it| pending.extend(Some(it).filter(is_tracked));
        match decl.kind {
            _ if !found.insert(decl) => {}
            Type => decls.types[decl.id()].shape.each_mention(visit),
            _ => decls.each_mention(decl, visit),
        }
    }
    found
}

/// A type that goes hands its subtypes to its supertype.
fn remove_unmentioned(module: &mut Module, world: &World, cx: &mut ModuleContext<'_>) {
    let (mentioned, decls) = (mentioned(module, world), &mut module.decls);
    let stays = |id: TypeId| mentioned.contains(&id.into());
    let mut is_extended = SecondaryMap::<TypeId, bool>::new();
    for id in decls.types.keys() {
        let above = decls.types[id]
            .supertype
            .and_then(|it| if stays(it) { Some(it) } else { decls.types[it].supertype });
        decls.types[id].supertype = above;
        above.filter(|_| stays(id)).inspect(|&above| is_extended[above] = true);
        cx.count("types removed", (!stays(id)).into());
    }
    for (id, decl) in decls.types.iter_mut().filter(|&(id, _)| !world.is_public(id)) {
        (decl.is_final, decl.continues_group) = (!is_extended[id], false);
    }
    if !decls.types.keys().all(stays) {
        let is_tracked = |kind| matches!(kind, DeclKind::Type | DeclKind::Signature | DeclKind::Intrinsic);
        module.retain_where(|decl| !is_tracked(decl.kind) || mentioned.contains(&decl));
    }
}
