//! Reads an immutable global again instead of keeping it in a local, where that is shorter (rematerialisation).
//!
//! A program with objects has its constant ones in such globals, and passes treat them as any other value.

use quad_ir::{EntityRef, GlobalId};

use super::inst::{Code, Inst, Source, unsigned_size};
use crate::write::Plan;

/// The bytes of a `local.get`, a `local.set` or a `local.tee`.
const ACCESS: u32 = 2;

#[derive(Clone, Copy, Default)]
struct Accesses {
    reads: u32,
    writes: u32,
    /// The global that it was last set to, and the position of that write.
    copy: Option<(GlobalId, usize)>,
}

pub fn reload_globals(plan: &Plan<'_>, source: Source<'_>, code: &mut Code) {
    let mut vars = vec![Accesses::default(); code.vars.regs.len()];
    for (position, &inst) in code.insts.iter().enumerate() {
        match (&code.insts[..position], inst) {
            (_, Inst::Get(var)) => vars[var.index()].reads += 1,
            (before, Inst::Set(var) | Inst::Tee(var)) => {
                let var = &mut vars[var.index()];
                var.writes += 1;
                if let Some(&Inst::GetGlobal(id)) = before.last() {
                    var.copy = (!source.decls.globals[id].mutable).then_some((id, position));
                }
            }
            _ => {}
        }
    }
    for (index, var) in vars.iter_mut().enumerate() {
        let Some((id, write)) = var.copy.take().filter(|_| var.writes == 1 && index >= code.vars.params)
        else {
            continue;
        };
        let size = 1 + unsigned_size(plan.indices.globals.of(id).into());
        let is_set = matches!(code.insts[write], Inst::Set(_));
        if var.reads * (size - ACCESS) <= ACCESS + if is_set { size } else { 0 } {
            var.copy = Some((id, write));
            code.insts[write - usize::from(is_set)..=write].fill(Inst::Nothing);
        }
    }
    for inst in &mut code.insts {
        if let Inst::Get(var) = *inst
            && let Some((id, _)) = vars[var.index()].copy
        {
            *inst = Inst::GetGlobal(id);
        }
    }
}
