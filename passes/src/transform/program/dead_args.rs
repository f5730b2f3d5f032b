//! Removes the parameters and results that nothing needs.
//!
//! ```text
//! func f(a, b) { print a }    =>    func f(a) { print a }
//! call f(x, y)                      call f(x)
//! ```
//!
//! A register is needed if a quad reads it other than to pass it to a parameter, or return it as a result,
//! that is not needed. A parameter is needed if its register is, and a result if a call puts it in a needed
//! register. So a value that only goes round a recursion is dead too, and every read of a register whose
//! definition goes is removed with it.
//!
//! Only functions whose every caller is known change. A tail call returns what its callee does, so the two
//! keep the same results.

use quad_ir::{Callee, EntityRef, EntitySet, FuncId, Function, Groups, Module, Op, Operand, Reg, Signature};

use super::slots::{Slot, Slots};
use super::{edit_bodies, name, scan_bodies};
use crate::analysis::CallGraph;
use crate::{ModuleContext, ModulePass};

/// The `dead-args` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeadArgs;

impl ModulePass for DeadArgs {
    const NAME: &'static str = "dead-args";
    const SUMMARY: &'static str = "Remove the parameters and results that nothing needs";

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        let graph = CallGraph::new(module);
        let slots = Slots::new(&module.decls);
        let needed = Needed::new(module, &graph, slots);
        if !needed.trim_signatures(module, cx) {
            return Ok(());
        }
        edit_bodies(module, cx, |func, cx| {
            let (id, slots) = (cx.func_id(), &needed.slots);
            func.set_params(needed.among(func.params(), slots.params(id)));
            for site in graph.sites(id) {
                let call = func.quad(site.quad);
                let defs = needed.among(call.defs, slots.results(site.callee));
                let arguments = needed.among(call.operands, slots.params(site.callee));
                func.replace(site.quad, call.op, &defs, &arguments);
            }
            if slots.results(id).any(|slot| !needed.set.contains(slot)) {
                let returns =
                    func.blocks().map(|block| func.terminator(block)).filter(|it| it.op == Op::Return);
                let trimmed: Vec<_> =
                    returns.map(|quad| (quad.id, needed.among(quad.operands, slots.results(id)))).collect();
                trimmed.iter().for_each(|(quad, values)| func.replace(*quad, Op::Return, &[], values));
            }
        });
        Ok(())
    }
}

struct Needed {
    slots: Slots,
    /// Registers are numbered too, after the slots.
    set: EntitySet<Slot>,
}

/// The second is needed if the first is, or in any case if there is no first.
type Need = (Option<Slot>, Slot);

impl Needed {
    fn new(module: &Module, graph: &CallGraph, slots: Slots) -> Needed {
        let (first_reg, count) = slots.number_registers(module);
        let mut work = Vec::new();
        for id in module.decls.functions.keys().filter(|&id| graph.escapes(id) || module.body(id).is_none()) {
            work.extend(slots.params(id).chain(slots.results(id)));
        }
        let mut edges = Vec::new();
        for need in scan_bodies(module, |id, func, found| needs(id, func, &slots, first_reg[id], found)) {
            match need {
                (Some(cause), slot) => edges.push((cause, slot)),
                (None, slot) => work.push(slot),
            }
        }
        let edges = Groups::new(count, &edges);
        let mut set = EntitySet::with_capacity(count);
        while let Some(slot) = work.pop() {
            if set.insert(slot) {
                work.extend(&edges[slot]);
            }
        }
        Needed { slots, set }
    }

    /// The `items` whose slots are needed.
    fn among<T: Copy>(&self, items: &[T], slots: impl Iterator<Item = Slot>) -> Vec<T> {
        items.iter().zip(slots).filter(|&(_, slot)| self.set.contains(slot)).map(|(&item, _)| item).collect()
    }

    /// Gives whether any signature changed.
    fn trim_signatures(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> bool {
        let mut changed = false;
        for id in module.decls.functions.keys() {
            let dead = |slots: &mut dyn Iterator<Item = Slot>| {
                (1..).zip(slots).filter(|&(_, slot)| !self.set.contains(slot)).map(|(at, _)| at).collect()
            };
            let (params, results): (Vec<u32>, Vec<u32>) =
                (dead(&mut self.slots.params(id)), dead(&mut self.slots.results(id)));
            if params.is_empty() && results.is_empty() {
                continue;
            }
            let (function, old) = (name(&module.decls, id), module.decls.signature(id));
            params
                .iter()
                .for_each(|at| cx.explain(|| format!("`{function}` does not need its parameter {at}")));
            results
                .iter()
                .for_each(|at| cx.explain(|| format!("no caller needs result {at} of `{function}`")));
            cx.count("parameters removed", params.len());
            cx.count("results removed", results.len());
            let params = self.among(&old.params, self.slots.params(id));
            let results = self.among(&old.results, self.slots.results(id));
            module.decls.functions[id].signature =
                module.decls.signatures.intern(Signature { params, results, declared: None });
            changed = true;
        }
        changed
    }
}

fn needs(id: FuncId, func: &Function, slots: &Slots, first_reg: usize, found: &mut Vec<Need>) {
    let node = |reg: Reg| Slot::new(first_reg + reg.index());
    let passed = |(slot, operand): (Slot, &Operand)| Some((Some(slot), node(operand.reg()?)));
    let mut is_used = EntitySet::with_capacity(func.reg_bound());
    let mut received: Vec<_> = func.params().iter().copied().zip(slots.params(id)).collect();
    for quad in func.all_quads() {
        match (quad.op, quad.op.callee()) {
            (_, Some(Callee::Direct(callee))) => {
                found.extend(slots.params(callee).zip(quad.operands).filter_map(passed));
                received.extend(quad.defs.iter().copied().zip(slots.results(callee)));
            }
            (Op::Return, _) => found.extend(slots.results(id).zip(quad.operands).filter_map(passed)),
            _ => is_used.extend(quad.uses()),
        }
        match quad.op {
            Op::TailCall(Callee::Direct(callee)) => {
                let pairs = slots.results(id).zip(slots.results(callee));
                found.extend(pairs.flat_map(|(own, other)| [(Some(own), other), (Some(other), own)]));
            }
            Op::TailCall(_) => found.extend(slots.results(id).map(|slot| (None, slot))),
            _ => {}
        }
    }
    found.extend(received.into_iter().map(|(reg, slot)| ((!is_used.contains(reg)).then(|| node(reg)), slot)));
}
