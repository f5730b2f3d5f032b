//! Finds the types and constants that reach each register, field, global, parameter and result, and uses them.
//!
//! ```text
//! s: Shape = new Square(4, func area)    =>    s: Square = new Square(4, func area)
//! q = s as Square                              q = s
//! f = s.area                                   f = func area
//! x = call f(q)                                x = call area(q)
//! ```
//!
//! This is conditional constant propagation over the whole program, with types beside the constants. All objects of
//! one type share one place for each field, and all functions of one type one for each parameter. It starts from what
//! the outside can call and supply, and assumes that nothing else runs or holds anything until it sees a way.
//!
//! Whatever is given to a place is part of its fact, and the quads that never run are deleted. So the program
//! is well typed when each place is declared with the type of its fact.

mod fact;
mod places;
mod rewrite;
mod solver;
mod transfer;

use quad_ir::{Declarations, InitStep, Member, Module, OnFailure, Shape, Signature, Type};

use super::{World, member_name};
use crate::transform::program::edit_bodies;
use crate::{ModuleContext, ModulePass};
use fact::Fact;
use places::{Place, Places, Ports};

/// The `object-flow` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct ObjectFlow;

impl ModulePass for ObjectFlow {
    const NAME: &'static str = "object-flow";
    const SUMMARY: &'static str = "Narrow types and propagate constants through fields and virtual calls";

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        let Some(world) = World::new(module, cx.settings) else { return Ok(()) };
        let solution = solver::solve(module, &world);
        narrow_fields(&mut module.decls, &solution.places, cx);
        narrow_globals(&mut module.decls, &solution.places, &world, cx);
        narrow_signatures(module, &solution.places, &world, cx);
        edit_bodies(module, cx, |func, cx| rewrite::body(func, &solution, cx));
        Ok(())
    }
}

fn explain_narrowing(
    decls: &Declarations,
    cx: &mut ModuleContext<'_>,
    place: impl FnOnce() -> String,
    ty: Type,
) {
    cx.explain(|| format!("`{}` is given only values of type `{}`", place(), decls.type_name(ty)));
}

fn narrow_fields(decls: &mut Declarations, places: &Places, cx: &mut ModuleContext<'_>) {
    for owner in decls.types.keys() {
        for index in 0..decls.types[owner].shape.fields().len() {
            let member = Member { owner, index: index as u16, signed: false, on_failure: OnFailure::Fault };
            let ty = places.facts[places.typing(decls, member)].ty;
            if std::mem::replace(&mut decls.types[owner].shape.fields_mut()[index].ty, ty) != ty {
                explain_narrowing(decls, cx, || member_name(decls, owner, index), ty);
                cx.count("fields narrowed", 1);
            }
        }
    }
}

fn narrow_globals(decls: &mut Declarations, places: &Places, world: &World, cx: &mut ModuleContext<'_>) {
    for id in decls.globals.keys() {
        let ty = places.facts[places.global(id)].ty;
        decls.globals[id].mutable &= world.assigned.contains(id) || world.is_shared_global(decls, id);
        if std::mem::replace(&mut decls.globals[id].ty, ty) != ty {
            explain_narrowing(decls, cx, || format!("@{}", decls.globals[id].name), ty);
            cx.count("globals narrowed", 1);
        }
    }
    // A null has to fit wherever it did before.
    decls.edit_inits(|_, steps| {
        for step in steps {
            if let InitStep::Const(value) = step {
                *value = Fact::of_literal(*value).literal().unwrap_or(*value);
            }
        }
    });
}

fn narrow_signatures(module: &mut Module, places: &Places, world: &World, cx: &mut ModuleContext<'_>) {
    let mut narrowed = |ports: Ports, old: &Signature| {
        let types = |first: Place, count| first.onwards().take(count).map(|it| places.facts[it].ty).collect();
        let new =
            Signature::new(types(ports.params, old.params.len()), types(ports.results, old.results.len()));
        let is_new = (&new.params, &new.results) != (&old.params, &old.results);
        cx.count("signatures narrowed", is_new.into());
        is_new.then_some(new)
    };
    let decls = &mut module.decls;
    let mut redeclared = Vec::new();
    for (id, decl) in decls.types.iter() {
        if let Shape::Func(old) = decl.shape {
            redeclared
                .extend(narrowed(places.function_types[id], &decls.signatures[old]).map(|new| (id, new)));
        }
    }
    for id in decls.functions.keys().filter(|&id| !world.is_referenced(id)) {
        if let Some(new) = narrowed(places.functions[id], decls.signature(id)) {
            decls.functions[id].signature = decls.signatures.intern(new);
        }
    }
    world.redeclare(module, redeclared);
}
