//! Moves the initialiser of a constant global into the other initialisers that use it.
//!
//! ```text
//! global a: const Point = new Point(1, 2)    =>
//! global b: const Box = new Box(@a)                global b: const Box = new Box(new Point(1, 2))
//! ```
//!
//! An initialiser runs once and reads only constants, so it makes no difference where. An allocation has an
//! identity, so one moves only if the whole module mentions its global just once. A global that is only another name
//! for a global or a function is replaced in any number of initialisers.
//!
//! It takes away the names that `const-objects` reads, so it belongs near the end of a pipeline.

use quad_ir::{
    Decl, DeclKind, Declarations, EntitySet, GlobalId, GlobalSource, Init, InitStep, Module, Op, SecondaryMap,
};

use super::scan_bodies;
use crate::analysis::{Exposure, inits};
use crate::{ModuleContext, ModulePass};

/// The `nest-globals` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct NestGlobals;

impl ModulePass for NestGlobals {
    const NAME: &'static str = "nest-globals";
    const SUMMARY: &'static str = "Move a constant global into the one initialiser that uses it";

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        if module.decls.is_sealed || global_inits(&module.decls).flat_map(globals_in).next().is_none() {
            return Ok(());
        }
        skip_aliases(&mut module.decls);
        let nested = used_once(module);
        if nested.is_empty() {
            return Ok(());
        }
        let decls = &mut module.decls;
        for id in decls.globals.keys() {
            if nested.contains(id) {
                cx.explain(|| {
                    format!("only one initialiser uses `@{}`; moved there", decls.globals[id].name)
                });
                cx.count("globals nested", 1);
            } else if init(decls, id).is_some_and(|init| globals_in(init).any(|it| nested.contains(it))) {
                decls.globals[id].source = GlobalSource::Defined(expand(decls, id, &nested));
            }
        }
        module.retain_where(|decl: Decl| decl.kind != DeclKind::Global || !nested.contains(decl.id()));
        Ok(())
    }
}

fn init(decls: &Declarations, id: GlobalId) -> Option<&Init> {
    match &decls.globals[id].source {
        GlobalSource::Defined(Init::Untranslated(_)) | GlobalSource::Imported(_) => None,
        GlobalSource::Defined(init) => Some(init),
    }
}

fn global_inits(decls: &Declarations) -> impl Iterator<Item = &Init> {
    decls.globals.keys().filter_map(|id| init(decls, id))
}

fn globals_in(init: &Init) -> impl Iterator<Item = GlobalId> {
    init.steps().filter_map(|step| if let InitStep::Global(id) = step { Some(id) } else { None })
}

/// An initialiser reads only earlier globals, so one sweep shortens every chain.
fn skip_aliases(decls: &mut Declarations) {
    for id in decls.globals.keys() {
        let source = |step| match step {
            InitStep::Global(alias) => match init(decls, alias) {
                Some(&Init::Global(source)) => InitStep::Global(source),
                Some(&Init::Func(source)) => InitStep::Func(source),
                _ => step,
            },
            _ => step,
        };
        if let Some(old) = init(decls, id).filter(|init| init.steps().any(|step| source(step) != step)) {
            decls.globals[id].source =
                GlobalSource::Defined(Init::from_steps(old.steps().map(source).collect()));
        }
    }
}

/// The globals whose only mention is in another's initialiser.
fn used_once(module: &Module) -> EntitySet<GlobalId> {
    let (decls, exposure) = (&module.decls, Exposure::new(&module.decls));
    let in_code = scan_bodies(module, |_, func, found| {
        let read = |op| if let Op::GetGlobal(id) = op { Some(id) } else { None };
        found.extend(func.all_quads().filter_map(|quad| read(quad.op)));
    });
    let mut mentions: SecondaryMap<GlobalId, usize> = SecondaryMap::new();
    inits(decls).flat_map(globals_in).chain(in_code).for_each(|id| mentions[id] += 1);
    let mut once = EntitySet::new();
    let can_move =
        |&id: &GlobalId| mentions[id] == 1 && !exposure.has_global(id) && init(decls, id).is_some();
    once.extend(global_inits(decls).flat_map(globals_in).filter(can_move));
    once
}

/// The initialiser of `id`, with those of the `nested` globals in their places.
fn expand(decls: &Declarations, id: GlobalId, nested: &EntitySet<GlobalId>) -> Init {
    let steps_of = |id| init(decls, id).into_iter().flat_map(Init::steps);
    let (mut steps, mut open) = (Vec::new(), vec![steps_of(id)]);
    while let Some(unread) = open.last_mut() {
        match unread.next() {
            Some(InitStep::Global(inner)) if nested.contains(inner) => open.push(steps_of(inner)),
            Some(step) => steps.push(step),
            None => drop(open.pop()),
        }
    }
    Init::from_steps(steps)
}
