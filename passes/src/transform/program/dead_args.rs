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
//! keep the same results. Functions that are called by a declared type change with it, and so all together.

use quad_ir::{Callee, EntityRef, EntitySet, FuncId, Function, Groups, Module, Op, Operand, Reg, Signature};

use super::objects::Families;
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
        let families = Families::new(module, cx.settings);
        let needed = Needed::new(module, &graph, &families);
        if !needed.trim_signatures(module, &families, cx) {
            return Ok(());
        }
        edit_bodies(module, cx, |func, cx| {
            let (id, slots) = (cx.func_id(), &needed.slots);
            func.set_params(needed.among(func.params(), slots.params(id)));
            let direct = graph.sites(id).iter().map(|site| (site.quad, site.callee));
            for (quad, callee) in direct.chain(families.calls(cx.decls(), func)) {
                let call = func.quad(quad);
                let defs = needed.among(call.defs, slots.results(callee));
                let mut operands = needed.among(call.operands, slots.params(callee));
                operands.extend(&call.operands[slots.params(callee).count()..]);
                func.replace(quad, call.op, &defs, &operands);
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
    fn new(module: &Module, graph: &CallGraph, families: &Families) -> Needed {
        let (decls, mut slots) = (&module.decls, Slots::new(&module.decls));
        let mut work = Vec::new();
        for id in decls.functions.keys() {
            match families.of_function(decls, id) {
                Some(first) => slots.share(id, first),
                None if graph.escapes(id) || module.body(id).is_none() => {
                    work.extend(slots.params(id).chain(slots.results(id)));
                }
                None => {}
            }
        }
        let (first_reg, count) = slots.number_registers(module);
        let mut edges = Vec::new();
        let called = |callee| families.of_callee(decls, callee);
        for need in
            scan_bodies(module, |id, func, found| needs(id, func, &slots, first_reg[id], called, found))
        {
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
    fn trim_signatures(&self, module: &mut Module, families: &Families, cx: &mut ModuleContext<'_>) -> bool {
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
            let function = name(&module.decls, id);
            params
                .iter()
                .for_each(|at| cx.explain(|| format!("`{function}` does not need its parameter {at}")));
            results
                .iter()
                .for_each(|at| cx.explain(|| format!("no caller needs result {at} of `{function}`")));
            cx.count("parameters removed", params.len());
            cx.count("results removed", results.len());
            if families.of_function(&module.decls, id).is_none() {
                let trimmed = self.trim(module.decls.signature(id), id);
                module.decls.functions[id].signature = module.decls.signatures.intern(trimmed);
            }
            changed = true;
        }
        if changed {
            families.redeclare(module, |old, first| self.trim(old, first));
        }
        changed
    }

    /// What stays of a signature that has the slots of `id`.
    fn trim(&self, old: &Signature, id: FuncId) -> Signature {
        Signature::new(
            self.among(&old.params, self.slots.params(id)),
            self.among(&old.results, self.slots.results(id)),
        )
    }
}

fn needs(
    id: FuncId,
    func: &Function,
    slots: &Slots,
    first_reg: usize,
    called: impl Fn(Callee) -> Option<FuncId>,
    found: &mut Vec<Need>,
) {
    let node = |reg: Reg| Slot::new(first_reg + reg.index());
    let passed = |(slot, operand): (Slot, &Operand)| Some((Some(slot), node(operand.reg()?)));
    let mut is_used = EntitySet::with_capacity(func.reg_bound());
    let mut received: Vec<_> = func.params().iter().copied().zip(slots.params(id)).collect();
    for quad in func.all_quads() {
        let callee = quad.op.callee().and_then(&called);
        match (quad.op, callee) {
            (_, Some(callee)) => {
                is_used
                    .extend(quad.operands[slots.params(callee).count()..].iter().filter_map(|it| it.reg()));
                found.extend(slots.params(callee).zip(quad.operands).filter_map(passed));
                received.extend(quad.defs.iter().copied().zip(slots.results(callee)));
            }
            (Op::Return, _) => found.extend(slots.results(id).zip(quad.operands).filter_map(passed)),
            _ => is_used.extend(quad.uses()),
        }
        match (quad.op, callee) {
            (Op::TailCall(_), Some(callee)) => {
                let pairs = slots.results(id).zip(slots.results(callee));
                found.extend(pairs.flat_map(|(own, other)| [(Some(own), other), (Some(other), own)]));
            }
            (Op::TailCall(_), None) => found.extend(slots.results(id).map(|slot| (None, slot))),
            _ => {}
        }
    }
    found.extend(received.into_iter().map(|(reg, slot)| ((!is_used.contains(reg)).then(|| node(reg)), slot)));
}
