//! Moves literals out of the functions that run often, as extra parameters.
//!
//! ```text
//! func f(n) { call f(n - 1) }    =>    func f(n, t) { call f(n - t, t) }
//! call f(x)                            call f(x, 1)
//! ```
//!
//! This is loop-invariant code motion across calls, for a target such as Bril where a literal takes an
//! instruction and an argument does not. A recursive function, or one called in a loop, gets its literals
//! from its callers, and passes them on to its callees. Every call passes the literal that the parameter
//! stands for, and nothing assigns the parameter, so each quad reads the same values as before.
//!
//! It hides values from the other passes, so it belongs at the end of a pipeline.

use quad_ir::{
    Callee, Const, EntitySet, FuncId, Function, Module, Op, Operand, Quad, SecondaryMap, Signature,
};
use smallvec::SmallVec;

use super::{edit_bodies, name};
use crate::analysis::{CallGraph, Loops, Summaries};
use crate::{Context, Costs, ModuleContext, ModulePass};

/// The most parameters that a function gains.
const ADDED_PARAMETERS: usize = 12;

type Literals = SmallVec<[Const; 4]>;

/// The `hoist-literals` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct HoistLiterals;

impl ModulePass for HoistLiterals {
    const NAME: &'static str = "hoist-literals";
    const SUMMARY: &'static str = "Pass a hot function its literals, where they cost more than arguments";

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        let costs = &cx.settings.costs;
        if costs.literal <= costs.register {
            return Ok(());
        }
        let graph = CallGraph::new(module);
        let taken = choose(module, &graph, &hot_functions(module, &graph, cx), costs);
        for (id, literals) in taken.iter().filter(|(_, literals)| !literals.is_empty()) {
            let decls = &mut module.decls;
            cx.explain(|| {
                let (function, count) = (name(decls, id), literals.len());
format!("`{function}` is reached from a loop or a recursion; its callers now pass {count} literals")
            });
            cx.count("parameters added", literals.len());
            let mut signature = Signature { declared: None, ..decls.signature(id).clone() };
            signature.params.extend(literals.iter().map(|literal| literal.ty()));
            decls.functions[id].signature = decls.signatures.intern(signature);
        }
        edit_bodies(module, cx, |func, cx| {
            let id = cx.func_id();
            for site in graph.sites(id).iter().filter(|site| !taken[site.callee].is_empty()) {
                let call = func.quad(site.quad);
                let (op, defs, mut arguments) = (call.op, call.defs.to_vec(), call.operands.to_vec());
                arguments.extend(taken[site.callee].iter().map(|&literal| func.literal(literal)));
                func.replace(site.quad, op, &defs, &arguments);
            }
            read_parameters(func, &taken[id], cx.costs());
        });
        Ok(())
    }
}

/// The functions that are likely to run many times for each run of some caller above them.
fn hot_functions(module: &Module, graph: &CallGraph, cx: &ModuleContext<'_>) -> EntitySet<FuncId> {
    let (mut hot, summaries) = (EntitySet::new(), Summaries::default());
    for &id in graph.postorder().iter().rev() {
        let Some(func) = module.body(id).filter(|_| !graph.sites(id).is_empty()) else { continue };
        hot.extend(graph.heads_cycle(id).then_some(id));
        let loops = Context::new(&module.decls, id, &summaries, cx.settings).analysis::<Loops>(func);
        for site in graph.sites(id) {
            if hot.contains(id) || loops.of(func.block_of(site.quad)).is_some() {
                hot.insert(site.callee);
            }
        }
    }
    hot
}

fn choose(
    module: &Module,
    graph: &CallGraph,
    hot: &EntitySet<FuncId>,
    costs: &Costs,
) -> SecondaryMap<FuncId, Literals> {
    let mut taken: SecondaryMap<FuncId, Literals> = SecondaryMap::new();
    let takers = || graph.postorder().iter().copied().filter(|&id| hot.contains(id) && !graph.escapes(id));
    // The second round carries what the head of a cycle takes to those that call it.
    for id in takers().chain(takers()) {
        let Some(func) = module.body(id) else { continue };
        let mut literals = taken[id].clone();
        for quad in func.all_quads() {
            let own = costly_literals(func, quad, costs).map(|(_, literal)| literal);
            let passed =
                if let Some(Callee::Direct(callee)) = quad.op.callee() { &taken[callee][..] } else { &[] };
            for literal in own.chain(passed.iter().copied()) {
                if literals.len() < ADDED_PARAMETERS && !literals.contains(&literal) {
                    literals.push(literal);
                }
            }
        }
        taken[id] = literals;
    }
    taken
}

/// The literal operands that take an instruction of their own, with their positions.
fn costly_literals<'f>(
    func: &'f Function,
    quad: Quad<'f>,
    costs: &Costs,
) -> impl Iterator<Item = (usize, Const)> + use<'f> {
    let is_native = match quad.op {
        Op::Compute(operator) | Op::Branch { test: operator, .. } => costs.operators.contains(operator),
        op => op != Op::Copy,
    };
    let is_implied = move |position: usize, literal: Const| match quad.op {
        Op::Load | Op::Store => position == 1 && literal.bits() == 0,
        Op::Branch { .. } => literal.as_bool().is_some(),
        _ => false,
    };
    let operands = quad.operands.iter().enumerate().filter(move |_| is_native);
    let literals = operands.filter_map(|(position, &operand)| Some((position, func.constant(operand)?)));
    literals.filter(move |&(position, literal)| !literal.is_undef() && !is_implied(position, literal))
}

fn read_parameters(func: &mut Function, literals: &[Const], costs: &Costs) {
    if literals.is_empty() {
        return;
    }
    let params: Vec<Operand> = literals.iter().map(|literal| func.add_param(literal.ty()).into()).collect();
    for id in func.quad_ids() {
        let found: SmallVec<[_; 4]> = costly_literals(func, func.quad(id), costs).collect();
        for (position, literal) in found {
            if let Some(index) = literals.iter().position(|&other| other == literal) {
                func.set_operand(id, position, params[index]);
            }
        }
    }
}
