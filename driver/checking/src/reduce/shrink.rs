//! Makes a failing program smaller for as long as it still fails.
//!
//! An edit need not keep the program's meaning, or even its types: each candidate is verified and put to
//! the test. It must also be smaller by [`weight`], so the search ends.

use std::collections::HashMap;
use std::time::Instant;

use quad_ir::interp::{Step, Value};
use quad_ir::{Const, FuncId, Module, Op, QuadId, Reg, verify};
use quad_passes::Registry;
use quad_passes::pipeline::{Pipeline, RunOptions};

use super::edits::{self, Edit};
use super::{Trial, Witness};
use crate::behaviour;

/// The smallest program found by `deadline` that goes wrong as `witness` does.
pub fn shrink(trial: Trial<'_>, witness: Witness, deadline: Instant) -> Witness {
    let mut search = Search { trial, weight: weight(&witness.module), best: witness, deadline };
    loop {
        let before = search.weight;
        search.empty_functions();
        search.edit_quads(Op::is_terminator);
        search.remove_quads();
        search.simplify_declarations();
        search.edit_quads(|op| !op.is_terminator());
        search.tidy();
        if search.weight == before {
            return search.best;
        }
    }
}

/// Quads, declarations, quads that do more than copy, and how intricate the operands are.
type Weight = [usize; 4];

fn weight(module: &Module) -> Weight {
    let decls = &module.decls;
    let exported = decls.functions.values().filter(|decl| decl.exported).count() + decls.exports.len();
    let segments = decls.segments.bytes.len() + decls.segments.elements.len();
    let declared = decls.functions.len() + decls.globals.len() + decls.data.len() + decls.memories.len();
    let declared = declared + decls.types.len() + decls.tags.len() + decls.failures.len();
    let mut weight = [0, declared + exported + segments + usize::from(decls.must_free), 0, 0];
    for (_, func) in module.functions() {
        for quad in func.all_quads() {
            weight[0] += 1;
            weight[2] += usize::from(quad.op != Op::Copy)
                + func.successors(func.block_of(quad.id)).len() * usize::from(quad.op.is_terminator());
            weight[3] += quad.operands.iter().map(|&operand| edits::intricacy(func, operand)).sum::<usize>();
        }
    }
    weight
}

struct Search<'a> {
    trial: Trial<'a>,
    best: Witness,
    weight: Weight,
    deadline: Instant,
}

impl Search<'_> {
    /// Keeps what `edit` makes of the best program, if that is smaller and still fails.
    fn attempt(&mut self, edit: impl FnOnce(&mut Module)) -> bool {
        if Instant::now() > self.deadline {
            return false;
        }
        let mut module = self.best.module.clone();
        edit(&mut module);
        let weight = weight(&module);
        if weight >= self.weight || verify(&module).is_err() {
            return false;
        }
        let invocation = self.best.symptom.invocation().map_or(&[][..], std::slice::from_ref);
        let Some(symptom) =
            self.trial.run(&module, invocation).err().filter(|it| self.best.symptom.is_shown_by(it))
        else {
            return false;
        };
        (self.best, self.weight) = (Witness { module, symptom: *symptom }, weight);
        true
    }

    /// Applies `edit` to ever smaller runs of `items`, the last first, since later quads use earlier ones.
    fn in_chunks<T>(&mut self, mut items: Vec<T>, edit: impl Fn(&mut Module, &T)) {
        let mut size = items.len();
        while size > 0 {
            for start in (0..items.len()).step_by(size).rev() {
                let chunk = start..items.len().min(start + size);
                if self.attempt(|module| items[chunk.clone()].iter().for_each(|item| edit(module, item))) {
                    items.drain(chunk);
                }
            }
            size /= 2;
        }
    }

    fn quads(&self, is_wanted: impl Fn(Op) -> bool) -> Vec<(FuncId, QuadId)> {
        let all =
            self.best.module.functions().flat_map(|(id, func)| func.all_quads().map(move |quad| (id, quad)));
        all.filter(|(_, quad)| is_wanted(quad.op)).map(|(id, quad)| (id, quad.id)).collect()
    }

    fn empty_functions(&mut self) {
        let functions = self.best.module.functions().map(|(id, _)| id).collect();
        self.in_chunks(functions, |module, &id| edits::empty_function(module, id));
    }

    fn remove_quads(&mut self) {
        self.in_chunks(self.quads(|op| !op.is_terminator()), |module, &(id, quad)| {
            Edit::Remove.apply(module, id, quad)
        });
    }

    fn edit_quads(&mut self, is_wanted: impl Fn(Op) -> bool) {
        let seen = self.last_values();
        for (id, quad) in self.quads(is_wanted).into_iter().rev() {
            let candidates = |module: &Module| {
                edits::candidates(module, id, quad, |reg| seen.get(&(id, quad, reg)).copied())
            };
            while Instant::now() < self.deadline
                && candidates(&self.best.module)
                    .iter()
                    .any(|edit| self.attempt(|module| edit.apply(module, id, quad)))
            {}
        }
    }

    /// The value of each operand the last time that its quad ran. As a literal, it often keeps the failure.
    fn last_values(&self) -> HashMap<(FuncId, QuadId, Reg), Const> {
        let (module, mut seen) = (&self.best.module, HashMap::new());
        let mut hook = |step: &Step<'_>| {
            for reg in module.body(step.func).into_iter().flat_map(|func| func.quad(step.quad).uses()) {
                if let Some(Value::Const(value)) = step.reg(reg) {
                    seen.insert((step.func, step.quad, reg), value);
                }
            }
        };
        if let Some(invocation) = self.best.symptom.invocation() {
            behaviour::run_with_hook(module, invocation, &mut hook);
        }
        seen
    }

    fn simplify_declarations(&mut self) {
        self.attempt(|module| module.decls.must_free = false);
        self.attempt(|module| module.decls.segments.bytes.clear());
        self.attempt(|module| module.decls.segments.elements.clear());
        self.attempt(|module| module.decls.exports.clear());
        self.attempt(|module| module.decls.failures.clear());
        self.attempt(|module| {
            module.decls.segments.bytes.clear();
            module.decls.exports.clear();
            module.decls.memories.clear();
        });
        let exported = self.best.module.decls.functions.iter().filter(|(_, decl)| decl.exported);
        self.in_chunks(exported.map(|(id, _)| id).collect(), |module, &id| {
            module.decls.functions[id].exported = false
        });
    }

    /// Lets each built-in pass have a go, which merges blocks, inlines calls and drops declarations.
    fn tidy(&mut self) {
        let registry = Registry::builtin();
        for pass in registry.passes() {
            // A pass that makes the program larger at first gets the help of the clean-up.
            for text in [pass.name.to_owned(), format!("{},copy-prop,dse,simplify-cfg", pass.name)] {
                let Ok(pipeline) = Pipeline::parse(&text, &registry) else { continue };
                self.attempt(|module| {
                    let mut tidied = module.clone();
                    if pipeline.run(&mut tidied, RunOptions::default()).is_ok() {
                        *module = tidied;
                    }
                });
            }
        }
    }
}
