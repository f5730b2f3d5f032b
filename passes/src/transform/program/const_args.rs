//! Constant propagation across calls.
//!
//! ```text
//! func f(n) { print n }    =>    func f(t) { n = 3; print n }
//! call f(3)                      call f(3)
//! ```
//!
//! A parameter that gets the same literal at every call is assigned it on entry, and a result that is the
//! same literal at every return is assigned it after each call. Signatures are left for `dead-args`.
//!
//! Parameters count only where every caller is known. A value is followed through a register that has just
//! one source, since reading that register gives the value or faults. The solution is optimistic, so a
//! literal that recursion passes along unchanged is still a literal.

use quad_ir::{
    Callee, Const, EntitySet, FuncId, Function, Groups, Module, Op, Operand, Place, QuadId, Reg, SecondaryMap,
};

use super::slots::{Slot, Slots};
use super::{Source, edit_bodies, name, scan_bodies, sources};
use crate::analysis::CallGraph;
use crate::{Context, ModuleContext, ModulePass};

/// The `const-args` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConstArgs;

impl ModulePass for ConstArgs {
    const NAME: &'static str = "const-args";
    const SUMMARY: &'static str = "Propagate arguments and results that are always the same literal";

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        let graph = CallGraph::new(module);
        let slots = Slots::new(&module.decls);
        let values = solve(module, &graph, &slots);
        let literal = |slot| if let Value::Always(value) = values[slot] { Some(value) } else { None };
        edit_bodies(module, cx, |func, cx| {
            let id = cx.func_id();
            let has_literal_result = |callee| slots.results(callee).any(|slot| literal(slot).is_some());
            let sites = graph.sites(id).iter().filter(|site| has_literal_result(site.callee));
            let sites: Vec<_> = sites.filter(|site| !func.quad(site.quad).defs.is_empty()).collect();
            if sites.is_empty() && slots.params(id).all(|slot| literal(slot).is_none()) {
                return;
            }
            let mut is_read = EntitySet::new();
            is_read.extend(func.all_quads().flat_map(|quad| quad.uses()));
            for site in sites {
                assign_results(func, site.quad, slots.results(site.callee).map(literal), &is_read, cx);
            }
            assign_params(func, slots.params(id).map(literal), &is_read, cx);
        });
        Ok(())
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Value {
    #[default]
    Unreached,
    Always(Const),
    Varies,
}

/// Something that reaches a slot.
#[derive(Clone, Copy)]
enum Inflow {
    Value(Value),
    From(Slot),
}

fn solve(module: &Module, graph: &CallGraph, slots: &Slots) -> SecondaryMap<Slot, Value> {
    let mut work = Vec::new();
    for id in module.decls.functions.keys() {
        if graph.escapes(id) {
            work.extend(slots.params(id).map(|slot| (slot, Value::Varies)));
        }
        if module.body(id).is_none() {
            work.extend(slots.results(id).map(|slot| (slot, Value::Varies)));
        }
    }
    let mut edges = Vec::new();
    for (slot, inflow) in scan_bodies(module, |id, func, found| inflows(id, func, slots, found)) {
        match inflow {
            Inflow::Value(value) => work.push((slot, value)),
            Inflow::From(source) => edges.push((source, slot)),
        }
    }
    let edges = Groups::new(slots.count(), &edges);
    let mut values = SecondaryMap::new();
    while let Some((slot, value)) = work.pop() {
        if values[slot] != value && values[slot] != Value::Varies {
            values[slot] = if values[slot] == Value::Unreached { value } else { Value::Varies };
            work.extend(edges[slot].iter().map(|&next| (next, values[slot])));
        }
    }
    values
}

fn inflows(id: FuncId, func: &Function, slots: &Slots, found: &mut Vec<(Slot, Inflow)>) {
    const VARIES: Inflow = Inflow::Value(Value::Varies);
    let sources = sources(func);
    let literal =
        |operand| func.constant(operand).map_or(VARIES, |value| Inflow::Value(Value::Always(value)));
    let inflow = |&operand: &Operand| match operand.reg().map(|reg| sources[reg]) {
        None => literal(operand),
        Some(Source::Param(position)) => Inflow::From(slots.param(id, position)),
        Some(Source::Result(quad, position)) => match func.op(quad) {
            Op::Copy => literal(func.quad(quad).operands[0]),
            Op::Call(Callee::Direct(callee)) => Inflow::From(slots.result(callee, position)),
            _ => VARIES,
        },
        Some(Source::Nowhere | Source::Several) => VARIES,
    };
    for quad in func.all_quads() {
        if let Some(Callee::Direct(callee)) = quad.op.callee() {
            found.extend(slots.params(callee).zip(quad.operands.iter().map(inflow)));
        }
        match quad.op {
            Op::Return => found.extend(slots.results(id).zip(quad.operands.iter().map(inflow))),
            Op::TailCall(Callee::Direct(callee)) => {
                found.extend(slots.results(id).zip(slots.results(callee).map(Inflow::From)));
            }
            Op::TailCall(_) => found.extend(slots.results(id).map(|slot| (slot, VARIES))),
            _ => {}
        }
    }
}

/// Gives each constant parameter a register that nothing reads, and assigns the old one on entry.
fn assign_params(
    func: &mut Function,
    values: impl Iterator<Item = Option<Const>>,
    is_read: &EntitySet<Reg>,
    cx: &mut Context<'_>,
) {
    let mut params = func.params().to_vec();
    let old_entry = func.entry();
    let first = func.first_quad(old_entry).expect("a block has a terminator");
    for (param, value) in params.iter_mut().zip(values) {
        let Some(value) = value.filter(|_| is_read.contains(*param)) else { continue };
        cx.explain(func, first, |show| {
            format!("every call passes {} for `{}`", show.constant(value), show.operand(*param))
        });
        cx.count("constant parameters", 1);
        if func.entry() == old_entry {
            let entry = func.add_block_before(old_entry);
            func.push(entry, Op::Jump(old_entry), &[], &[]);
        }
        let literal = func.literal(value);
        func.insert(Place::End(func.entry()), Op::Copy, &[*param], &[literal]);
        *param = func.add_reg(func.type_of(*param));
    }
    func.set_params(params);
}

fn assign_results(
    func: &mut Function,
    call: QuadId,
    values: impl Iterator<Item = Option<Const>>,
    is_read: &EntitySet<Reg>,
    cx: &mut Context<'_>,
) {
    let (Op::Call(Callee::Direct(callee)), false) = (func.op(call), func.is_guarded(call)) else { return };
    for (def, value) in func.quad(call).defs.to_vec().into_iter().zip(values) {
        let Some(value) = value.filter(|_| is_read.contains(def)) else { continue };
        let callee = name(cx.decls(), callee);
        cx.explain(func, call, |show| {
            format!("`{callee}` always returns {} for `{}`", show.constant(value), show.operand(def))
        });
        cx.count("constant results", 1);
        let (unread, literal) = (func.add_reg(func.type_of(def)), func.literal(value));
        func.rewrite_defs(call, |reg| if reg == def { unread } else { reg });
        func.insert(Place::After(call), Op::Copy, &[def], &[literal]);
    }
}
