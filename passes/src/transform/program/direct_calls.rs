//! Makes an indirect call direct when its target is known.
//!
//! ```text
//! p = func f    =>    p = func f
//! call p(a)           call f(a)
//! ```
//!
//! The target is known if it is a register that only `func f` assigns, or a literal index into a table
//! that never changes: one that the outside cannot reach, that no intrinsic can write, and whose segments
//! all have literal offsets and are applied before any function can be called. A call whose target does
//! not fit its signature traps, and is left to do so.

use quad_ir::{
    Callee, Declarations, Effects, EntitySet, FuncId, Function, Init, Item, Module, Op, Placement, Quad,
    QuadId, SigId, TableId,
};
use rustc_hash::FxHashMap;

use super::{Source, edit_bodies, name, sources};
use crate::analysis::first_leak;
use crate::{ModuleContext, ModulePass};

/// The `direct-calls` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct DirectCalls;

impl ModulePass for DirectCalls {
    const NAME: &'static str = "direct-calls";
    const SUMMARY: &'static str = "Make an indirect call direct when its target is known";

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        let entries = fixed_entries(&module.decls);
        edit_bodies(module, cx, |func, cx| {
            for (id, signature, target) in known_targets(func, &entries) {
                let (call, callee) = (func.quad(id), name(cx.decls(), target));
                if !cx.decls().fits_signature(cx.decls().functions[target].signature, signature) {
                    cx.explain(func, id, |_| format!("the target `{callee}` has another signature; left"));
                    continue;
                }
                cx.explain(func, id, |_| format!("the target is always `{callee}`"));
                cx.count("calls made direct", 1);
                let op = if call.op.is_terminator() { Op::TailCall } else { Op::Call };
                let (defs, arguments) =
                    (call.defs.to_vec(), call.operands[..call.operands.len() - 1].to_vec());
                func.replace(id, op(Callee::Direct(target)), &defs, &arguments);
            }
        });
        Ok(())
    }
}

/// The function at each index of the tables that never change.
type Entries = FxHashMap<(TableId, i64), FuncId>;

fn known_targets(func: &Function, entries: &Entries) -> Vec<(QuadId, SigId, FuncId)> {
    let mut known_sources = None;
    let target = |call: Quad<'_>| match call.op.callee()? {
        Callee::Direct(_) => None,
        Callee::Table(table, signature) => {
            Some((call.id, signature, *entries.get(&(table, func.integer(*call.operands.last()?)?))?))
        }
        Callee::Ref(signature) => {
            let source = known_sources.get_or_insert_with(|| sources(func))[call.operands.last()?.reg()?];
            let Source::Result(definition, _) = source else { return None };
            let Op::FuncRef(target) = func.op(definition) else { return None };
            Some((call.id, signature, target))
        }
    };
    func.all_quads().filter_map(target).collect()
}

fn fixed_entries(decls: &Declarations) -> Entries {
    let mut entries = Entries::default();
    if decls.is_sealed || decls.intrinsics.iter().any(|(_, it)| it.effects.contains(Effects::WRITES_TABLES)) {
        return entries;
    }
    let mut unknown = EntitySet::new();
    unknown.extend(decls.tables.iter().filter(|(_, table)| table.import.is_some()).map(|(id, _)| id));
    unknown.extend(
        decls.exports.iter().filter_map(|it| if let Item::Table(id) = it.item { Some(id) } else { None }),
    );
    let leak = first_leak(decls).unwrap_or(usize::MAX);
    for (position, segment) in decls.segments.elements.iter().enumerate() {
        let Placement::Active(table, offset) = &segment.placement else { continue };
        let offset = if let Init::Const(offset) = offset { offset.as_integer() } else { None };
        let Some(offset) =
            offset.filter(|&offset| (0..=i32::MAX.into()).contains(&offset) && position < leak)
        else {
            unknown.insert(*table);
            continue;
        };
        for (index, item) in (offset..).zip(&segment.items) {
            match *item {
                Init::Func(id) => entries.insert((*table, index), id),
                _ => entries.remove(&(*table, index)),
            };
        }
    }
    entries.retain(|&(table, _), _| !unknown.contains(table));
    entries
}
