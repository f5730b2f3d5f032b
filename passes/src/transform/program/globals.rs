//! Simplifies the globals that are only read, or only written.
//!
//! ```text
//! global g: int = 4    =>    global g: int = 4
//! x = @g                     x = 4
//! ```
//!
//! A global that starts as a literal and is never given another value is that literal, and a store to one
//! that is never read does nothing. The first needs every store to be in view, and the second every read,
//! so it applies only in a module that lists its exports. `dead-decls` then removes the declaration.
//!
//! One that starts as an object or a function and is never assigned becomes a constant, for `const-objects`.

use quad_ir::{Const, Declarations, GlobalId, GlobalSource, Init, InitStep, Module, Op, SecondaryMap};

use super::{edit_bodies, scan_bodies};
use crate::analysis::{Exposure, inits};
use crate::{ModuleContext, ModulePass};

/// The `globals` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Globals;

impl ModulePass for Globals {
    const NAME: &'static str = "globals";
    const SUMMARY: &'static str =
        "Replace globals that never change by literals, and drop stores to unread ones";

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        if module.decls.globals.is_empty() {
            return Ok(());
        }
        let usage = usage(module);
        make_constant(&mut module.decls, &usage, cx);
        if usage.values().all(|usage| usage.is_read && usage.value.is_none()) {
            return Ok(());
        }
        edit_bodies(module, cx, |func, cx| {
            for id in func.quad_ids() {
                let (Op::GetGlobal(global) | Op::SetGlobal(global)) = func.op(id) else { continue };
                let name = &cx.decls().globals[global].name;
                match (func.op(id), usage[global]) {
                    (Op::GetGlobal(_), Usage { value: Some(value), .. }) => {
                        cx.explain(func, id, |show| format!("`@{name}` is always {}", show.constant(value)));
                        cx.count("reads replaced", 1);
                        let literal = func.literal(value);
                        func.replace_with_copy(id, literal);
                    }
                    (Op::SetGlobal(_), Usage { value, is_read, .. }) if value.is_some() || !is_read => {
                        let reason = if is_read { "already has this value" } else { "is never read" };
                        cx.explain(func, id, |_| format!("`@{name}` {reason}"));
                        cx.count("stores removed", 1);
                        func.remove(id);
                    }
                    _ => {}
                }
            }
        });
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
struct Usage {
    /// The only value that the global ever has.
    value: Option<Const>,
    is_read: bool,
    /// Whether it is assigned, or the outside relies on its declaration.
    is_written: bool,
}

/// Declares that a global which holds an object or a function keeps it, if that is so, and with its exact type.
fn make_constant(
    decls: &mut Declarations,
    usage: &SecondaryMap<GlobalId, Usage>,
    cx: &mut ModuleContext<'_>,
) {
    for id in decls.globals.keys().filter(|&id| !usage[id].is_written) {
        let global = &decls.globals[id];
        let GlobalSource::Defined(init) = &global.source else { continue };
        let ty = match init.steps().last() {
            Some(InitStep::New(ty, _) | InitStep::NewArray(ty)) => decls.reference_to(ty, false),
            Some(InitStep::Func(_)) => global.ty,
            _ => continue,
        };
        if global.mutable || global.ty != ty {
            cx.explain(|| {
                format!("nothing assigns `@{}`; made a constant `{}`", global.name, decls.type_name(ty))
            });
            cx.count("globals made constant", 1);
            (decls.globals[id].mutable, decls.globals[id].ty) = (false, ty);
        }
    }
}

enum Access {
    Read,
    Write(Option<Const>),
}

fn usage(module: &Module) -> SecondaryMap<GlobalId, Usage> {
    let exposure = Exposure::new(&module.decls);
    let mut usage: SecondaryMap<GlobalId, Usage> = SecondaryMap::new();
    for (id, global) in module.decls.globals.iter() {
        let is_shared = exposure.has_global(id) || matches!(global.source, GlobalSource::Imported(_));
        usage[id].is_read = is_shared || module.decls.exports.is_empty();
        usage[id].is_written = is_shared;
        if let GlobalSource::Defined(Init::Const(value)) = global.source {
            usage[id].value = (!is_shared || !global.mutable).then_some(value);
        }
    }
    for step in inits(&module.decls).flat_map(Init::steps) {
        if let InitStep::Global(id) = step {
            usage[id].is_read = true;
        }
    }
    let accesses = scan_bodies(module, |_, func, found| {
        found.extend(func.all_quads().filter_map(|quad| match quad.op {
            Op::GetGlobal(id) => Some((id, Access::Read)),
            Op::SetGlobal(id) => Some((id, Access::Write(func.constant(quad.operands[0])))),
            _ => None,
        }));
    });
    for (id, access) in accesses {
        usage[id].is_written |= matches!(access, Access::Write(_));
        match access {
            Access::Read => usage[id].is_read = true,
            Access::Write(value) if value != usage[id].value => usage[id].value = None,
            Access::Write(_) => {}
        }
    }
    usage
}
