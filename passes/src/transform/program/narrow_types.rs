//! Narrows parameters and results to the types of the references that really come.
//!
//! ```text
//! func f(p: anyref) { … }      =>    func f(p: Point) { … }
//! call f(new Point(1, 2))            call f(new Point(1, 2))
//! ```
//!
//! Each gets the narrowest type that holds all that is passed or returned, so casts and null checks of it can go.
//! Only functions whose every caller is known change. Registers that have just one source carry the types from
//! call to call, and are narrowed too; `narrow-regs` sees to the rest.
//! The solution is optimistic, so recursion widens nothing.

use quad_ir::{
    Callee, Declarations, EntityRef, FuncId, Function, Groups, Heap, Module, Op, Operand, Reg, SecondaryMap,
    Signature, Type,
};

use super::slots::{Slot, Slots};
use super::{Source, edit_bodies, name, scan_bodies, sources};
use crate::analysis::CallGraph;
use crate::{ModuleContext, ModulePass};

/// The `narrow-types` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct NarrowTypes;

impl ModulePass for NarrowTypes {
    const NAME: &'static str = "narrow-types";
    const SUMMARY: &'static str =
        "Narrow parameters and results to the types of the references that really come";

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        // A module with no types of its own may be for a host that knows only the widest ones.
        if module.decls.types.is_empty() {
            return Ok(());
        }
        let nodes = Nodes::new(module);
        let types = solve(module, &nodes);
        for id in module.decls.functions.keys() {
            narrow_signature(&mut module.decls, id, &nodes.slots, &types, cx);
        }
        edit_bodies(module, cx, |func, cx| {
            for reg in func.regs() {
                types[nodes.reg(cx.func_id(), reg)].into_iter().for_each(|ty| func.set_type(reg, ty));
            }
        });
        Ok(())
    }
}

/// The parameters and results, and after them the registers.
struct Nodes {
    slots: Slots,
    first_reg: SecondaryMap<FuncId, usize>,
    count: usize,
}

impl Nodes {
    fn new(module: &Module) -> Nodes {
        let slots = Slots::new(&module.decls);
        let (first_reg, count) = slots.number_registers(module);
        Nodes { slots, first_reg, count }
    }

    fn reg(&self, id: FuncId, reg: Reg) -> Slot {
        Slot::new(self.first_reg[id] + reg.index())
    }
}

/// Something that reaches a node.
#[derive(Clone, Copy)]
enum Inflow {
    Type(Type),
    From(Slot),
    /// Nothing: it is the type that the node has now.
    Bound(Type),
}

/// The new type of each node that holds managed references.
type Types = SecondaryMap<Slot, Option<Type>>;

fn solve(module: &Module, nodes: &Nodes) -> Types {
    let (decls, graph) = (&module.decls, CallGraph::new(module));
    let (mut work, mut edges, mut bounds) = (Vec::new(), Vec::new(), Vec::new());
    for id in decls.functions.keys() {
        let Signature { params, results, .. } = decls.signature(id);
        let slots = nodes.slots.params(id).chain(nodes.slots.results(id));
        let own = slots.zip(params.iter().chain(results).copied()).filter(|it| it.1.as_managed().is_some());
        if graph.escapes(id) || module.body(id).is_none() { work.extend(own) } else { bounds.extend(own) }
    }
    for (node, inflow) in scan_bodies(module, |id, func, found| inflows(id, func, decls, nodes, found)) {
        match inflow {
            Inflow::Type(ty) => work.push((node, ty)),
            Inflow::From(source) => edges.push((source, node)),
            Inflow::Bound(ty) => bounds.push((node, ty)),
        }
    }
    let edges = Groups::new(nodes.count, &edges);
    let mut types = Types::new();
    let spread = |types: &mut Types, work: &mut Vec<(Slot, Type)>| {
        while let Some((node, ty)) = work.pop() {
            let wider = types[node].and_then(|old| decls.common_supertype(old, ty)).unwrap_or(ty);
            if types[node].replace(wider) != Some(wider) {
                work.extend(edges[node].iter().map(|&next| (next, wider)));
            }
        }
    };
    spread(&mut types, &mut work);
    // What gets nothing, or only null, keeps its type: a bottom type has no fields to read.
    let is_vacant = |node| types[node].and_then(Type::as_managed).is_none_or(|it| it.heap == Heap::Bottom);
    work.extend(bounds.into_iter().filter(|&(node, _)| is_vacant(node)));
    spread(&mut types, &mut work);
    types
}

fn inflows(
    id: FuncId,
    func: &Function,
    decls: &Declarations,
    nodes: &Nodes,
    found: &mut Vec<(Slot, Inflow)>,
) {
    let (slots, sources) = (&nodes.slots, sources(func));
    let is_managed = |operand: Operand| func.type_of(operand).as_managed().is_some();
    let inflow = |operand: Operand| match operand.reg() {
        Some(reg) => Inflow::From(nodes.reg(id, reg)),
        None => Inflow::Type(func.type_of(operand)),
    };
    for reg in func.regs().filter(|&reg| is_managed(reg.into())) {
        let (node, old) = (nodes.reg(id, reg), func.type_of(reg));
        let source = match sources[reg] {
            Source::Param(position) => Inflow::From(slots.param(id, position)),
            Source::Result(quad, position) => match func.op(quad) {
                Op::Copy => inflow(func.quad(quad).operands[0]),
                Op::Call(Callee::Direct(callee)) => Inflow::From(slots.result(callee, position)),
                _ => Inflow::Type(old),
            },
            Source::Nowhere | Source::Several => Inflow::Type(old),
        };
        found.extend([(node, source), (node, Inflow::Bound(old))]);
    }
    for quad in func.all_quads() {
        let passed =
            |(slot, &operand): (Slot, &Operand)| is_managed(operand).then(|| (slot, inflow(operand)));
        if let Some(Callee::Direct(callee)) = quad.op.callee() {
            found.extend(slots.params(callee).zip(quad.operands).filter_map(passed));
        }
        match quad.op {
            Op::Return => found.extend(slots.results(id).zip(quad.operands).filter_map(passed)),
            Op::TailCall(Callee::Direct(callee)) => {
                found.extend(slots.results(id).zip(slots.results(callee).map(Inflow::From)));
            }
            Op::TailCall(callee) => {
                let results = &decls.callee_signature(callee).results;
                found.extend(slots.results(id).zip(results.iter().map(|&ty| Inflow::Type(ty))));
            }
            _ => {}
        }
    }
}

fn narrow_signature(
    decls: &mut Declarations,
    id: FuncId,
    slots: &Slots,
    types: &Types,
    cx: &mut ModuleContext<'_>,
) {
    let old = decls.signature(id);
    let mut narrowed = |what: &str, old: &[Type], slots: &mut dyn Iterator<Item = Slot>| -> Vec<Type> {
        let narrow = |((at, &old), slot): ((u32, &Type), Slot)| {
            let new = types[slot].unwrap_or(old);
            if new != old {
                cx.explain(|| {
                    format!("{what} {at} of `{}` is always `{}`", name(decls, id), decls.type_name(new))
                });
                cx.count("types narrowed", 1);
            }
            new
        };
        (1..).zip(old).zip(slots).map(narrow).collect()
    };
    let params = narrowed("parameter", &old.params, &mut slots.params(id));
    let results = narrowed("result", &old.results, &mut slots.results(id));
    if (&params, &results) != (&old.params, &old.results) {
        decls.functions[id].signature = decls.signatures.intern(Signature::new(params, results));
    }
}
