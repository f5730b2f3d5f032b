//! Which functions call which.

use quad_ir::{Callee, EntitySet, FuncId, Groups, Init, InitStep, Module, Op, QuadId};
use rayon::prelude::*;

use super::exposure::inits;
use crate::analysis::Exposure;

/// One direct call or tail call.
#[derive(Clone, Copy, Debug)]
pub struct CallSite {
    /// The quad, in the caller.
    pub quad: QuadId,
    /// What it calls.
    pub callee: FuncId,
}

/// The direct calls of a module, and the functions that can be entered in other ways.
#[derive(Clone, Debug)]
pub struct CallGraph {
    sites: Groups<FuncId, CallSite>,
    escaping: EntitySet<FuncId>,
    postorder: Vec<FuncId>,
    cycle_heads: EntitySet<FuncId>,
}

impl CallGraph {
    /// The call graph of `module`.
    pub fn new(module: &Module) -> CallGraph {
        let decls = &module.decls;
        let exposure = Exposure::new(decls);
        let mut escaping: EntitySet<FuncId> = EntitySet::new();
        escaping.extend(decls.functions.keys().filter(|&id| exposure.has_function(id)));
        let steps = inits(decls).flat_map(Init::steps);
        escaping.extend(steps.filter_map(|step| if let InitStep::Func(id) = step { Some(id) } else { None }));

        let bodies: Vec<_> = module.functions().collect();
        let mentions: Vec<(FuncId, CallSite)> = (bodies.par_iter().with_min_len(16))
            .flat_map_iter(|&(caller, func)| {
                func.all_quads().filter_map(move |quad| match quad.op {
                    Op::Call(Callee::Direct(callee))
                    | Op::TailCall(Callee::Direct(callee))
                    | Op::FuncRef(callee) => Some((caller, CallSite { quad: quad.id, callee })),
                    _ => None,
                })
            })
            .collect();
        let (calls, references): (Vec<_>, Vec<_>) = mentions.into_iter().partition(|&(caller, site)| {
            module.body(caller).is_some_and(|func| func.op(site.quad).callee().is_some())
        });
        escaping.extend(references.iter().map(|(_, site)| site.callee));

        let sites = Groups::new(decls.functions.len(), &calls);
        let mut graph = CallGraph { sites, escaping, postorder: Vec::new(), cycle_heads: EntitySet::new() };
        graph.search(module);
        graph
    }

    fn search(&mut self, module: &Module) {
        let (mut seen, mut finished) = (EntitySet::new(), EntitySet::new());
        let mut stack = Vec::new();
        for root in self.escaping.iter() {
            stack.extend(seen.insert(root).then(|| (root, self.sites[root].iter())));
            while let Some((id, unvisited)) = stack.last_mut() {
                let Some(&CallSite { callee, .. }) = unvisited.next() else {
                    finished.insert(*id);
                    self.postorder.extend(module.body(*id).map(|_| *id));
                    stack.pop();
                    continue;
                };
                if seen.insert(callee) {
                    stack.push((callee, self.sites[callee].iter()));
                } else if !finished.contains(callee) {
                    self.cycle_heads.insert(callee);
                }
            }
        }
    }

    /// The direct calls that a function makes, in layout order.
    pub fn sites(&self, caller: FuncId) -> &[CallSite] {
        &self.sites[caller]
    }

    /// Whether a function can be entered other than by a direct call: the outside can name it, or its
    /// address is taken. If not, a pass sees all of its callers.
    pub fn escapes(&self, id: FuncId) -> bool {
        self.escaping.contains(id)
    }

    /// The bodies that can run, each after those that it calls, except for calls to a cycle's head.
    pub fn postorder(&self) -> &[FuncId] {
        &self.postorder
    }

    /// Whether a function is one of a set that every cycle of calls goes through.
    pub fn heads_cycle(&self, id: FuncId) -> bool {
        self.cycle_heads.contains(id)
    }
}
