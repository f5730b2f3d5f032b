//! Sends the calls of identical functions to one of them.
//!
//! ```text
//! func f(a) { print a }    =>    func f(a) { print a }
//! func g(b) { print b }          func g(b) { print b }
//! call g(x)                      call f(x)
//! ```
//!
//! Two functions are identical if they have the same types and the same quads in the same order, up to
//! the naming of registers and blocks, and call identical functions. Callees are settled first, and a call
//! of a function to itself matches another such call.
//!
//! References to functions can be compared, so they are redirected only where all their uses are in view. A duplicate
//! that is still referred to keeps its identity; under `forward` its body becomes a call. `dead-decls` removes the rest.

use std::hash::{BuildHasher, Hash, Hasher};

use quad_ir::{
    Builder, Callee, Copier, FuncId, Function, InitStep, Module, Op, Operand, Reg, SecondaryMap, Signature,
    Type,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::objects::Families;
use super::{edit_bodies, name, scan_bodies};
use crate::analysis::CallGraph;
use crate::transform::control::shape::{Shape, Token};
use crate::{ModuleContext, ModulePass, Options};

/// The `merge-functions` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct MergeFunctions {
    /// Whether a duplicate that has to stay calls the original, which is smaller and slower.
    pub forward: bool,
}

impl ModulePass for MergeFunctions {
    const NAME: &'static str = "merge-functions";
    const SUMMARY: &'static str = "Send the calls of identical functions to one of them";

    fn configure(&mut self, options: &mut Options) -> Result<(), String> {
        options.read("forward", &mut self.forward)
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        let graph = CallGraph::new(module);
        let originals = originals(module, &graph);
        redirect_references(module, &originals, cx);
        edit_bodies(module, cx, |func, cx| {
            let (id, decls) = (cx.func_id(), cx.decls());
            let same = |copy, original| {
                format!("`{}` is the same as `{}`", name(decls, copy), name(decls, original))
            };
            for site in graph.sites(id) {
                if let Some(original) = originals[site.callee] {
                    cx.explain(func, site.quad, |_| same(site.callee, original));
                    cx.count("calls redirected", 1);
                    let op = if func.op(site.quad).is_terminator() { Op::TailCall } else { Op::Call };
                    func.set_op(site.quad, op(Callee::Direct(original)));
                }
            }
            if let Some(original) =
                originals[id].filter(|_| self.forward && graph.escapes(id) && can_forward(func))
            {
                cx.explain(func, func.terminator(func.entry()).id, |_| {
                    same(id, original) + ", and now calls it"
                });
                cx.count("bodies forwarded", 1);
                *func = forwarder(func, original, &decls.signature(id).results);
            }
        });
        Ok(())
    }
}

/// Makes the references to identical functions of one declared type refer to the first of them.
fn redirect_references(
    module: &mut Module,
    originals: &SecondaryMap<FuncId, Option<FuncId>>,
    cx: &mut ModuleContext<'_>,
) {
    let (decls, families) = (&module.decls, Families::new(module, cx.settings));
    let (mut firsts, mut twins) = (FxHashMap::default(), FxHashMap::default());
    for (id, decl) in decls.functions.iter().filter(|&(id, _)| families.is_anonymous(decls, id)) {
        let first = *firsts.entry((originals[id].unwrap_or(id), decl.signature)).or_insert(id);
        if first != id {
            cx.explain(|| {
                format!("nothing tells a reference to `{}` from one to `{}`", decl.name, name(decls, first))
            });
            cx.count("references redirected", 1);
            twins.insert(id, first);
        }
    }
    if twins.is_empty() {
        return;
    }
    let twin = |id| twins.get(&id).copied().unwrap_or(id);
    module.decls.edit_inits(|_, steps| {
        for step in steps {
            if let InitStep::Func(id) = step {
                *id = twin(*id);
            }
        }
    });
    edit_bodies(module, cx, |func, _| {
        for id in func.quad_ids() {
            if let Op::FuncRef(target) = func.op(id) {
                func.set_op(id, Op::FuncRef(twin(target)));
            }
        }
    });
}

/// For each duplicate, the function to call instead.
fn originals(module: &Module, graph: &CallGraph) -> SecondaryMap<FuncId, Option<FuncId>> {
    // Most functions are told apart by a hash that needs no numbering.
    let (mut hashes, mut counts) = (SecondaryMap::new(), FxHashMap::<u64, u32>::default());
    for (id, hash) in scan_bodies(module, |id, func, found| found.push((id, rough_hash(func)))) {
        hashes[id] = hash;
        *counts.entry(hash).or_default() += 1;
    }
    let mut firsts: SecondaryMap<FuncId, Option<FuncId>> = SecondaryMap::new();
    let mut classes: FxHashMap<_, FuncId> = FxHashMap::default();
    for &id in graph.postorder().iter().filter(|&&id| counts[&hashes[id]] > 1) {
        let Some(func) = module.body(id) else { continue };
        let tokens = spell(id, func, |callee| firsts[callee].unwrap_or(callee));
        // A direct call does not care which declared type its callee has.
        let Signature { params, results, .. } = module.decls.signature(id);
        firsts[id] = Some(*classes.entry((params, results, tokens)).or_insert(id));
    }
    // A function that has to stay anyway is the best one to keep.
    let mut kept: SecondaryMap<FuncId, Option<FuncId>> = SecondaryMap::new();
    for (id, first) in firsts.iter().filter_map(|(id, first)| Some((id, (*first)?))) {
        if kept[first].is_none_or(|other| graph.escapes(id) && !graph.escapes(other)) {
            kept[first] = Some(id);
        }
    }
    for (id, first) in firsts.iter_mut() {
        *first = first.and_then(|first| kept[first]).filter(|&original| original != id);
    }
    firsts
}

fn rough_hash(func: &Function) -> u64 {
    let mut hasher = FxBuildHasher.build_hasher();
    for quad in func.all_quads() {
        std::mem::discriminant(&quad.op).hash(&mut hasher);
        quad.operands.iter().for_each(|&operand| func.integer(operand).hash(&mut hasher));
    }
    hasher.finish()
}

fn spell(id: FuncId, func: &Function, settled: impl Fn(FuncId) -> FuncId) -> Vec<Token> {
    let mut positions = SecondaryMap::new();
    (0..).zip(func.blocks()).for_each(|(position, block)| positions[block] = position);
    let mut shape = Shape::default();
    func.params().iter().for_each(|&param| shape.renamed(func, param));
    for block in func.blocks() {
        for quad in func.quads(block) {
            match quad.op.callee() {
                Some(Callee::Direct(callee)) => {
                    shape
                        .tokens
                        .push(Token::Call(quad.op.is_terminator(), (callee != id).then(|| settled(callee))));
                }
                _ => shape.op(quad.op),
            }
            shape.registers(func, quad, |_| true);
        }
        shape.tokens.extend(func.successors(block).iter().map(|&target| Token::Number(positions[target])));
    }
    shape.tokens
}

/// A frame under a tail call would let the stack grow where it did not.
fn can_forward(func: &Function) -> bool {
    func.quad_count() > func.params().len() + 2
        && func.blocks().all(|block| !matches!(func.terminator(block).op, Op::TailCall(_)))
}

fn forwarder(old: &Function, original: FuncId, results: &[Type]) -> Function {
    let mut func = Function::new();
    let mut copier = Copier::new(old);
    let params: Vec<Reg> = old.params().iter().map(|&param| copier.reg(&mut func, param)).collect();
    let results: Vec<Reg> = results.iter().map(|&ty| func.add_reg(ty)).collect();
    let operands = |regs: &[Reg]| regs.iter().map(|&reg| reg.into()).collect::<Vec<Operand>>();
    let mut build = Builder::new(&mut func);
    build.push(Op::Call(Callee::Direct(original)), &results, &operands(&params));
    build.ret(&operands(&results));
    func.set_params(params);
    func
}
