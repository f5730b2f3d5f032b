//! Inlining: replaces a call by a copy of the callee's body.
//!
//! ```text
//! func f(a) { return a + 1 }    =>    func f(a) { return a + 1 }
//! y = call f(x)                       a = x; y = a + 1
//! ```
//!
//! The copy has registers of its own. Its parameters are assigned the arguments, and each `return` assigns
//! the results and jumps to what followed the call, so the same quads run in the same order. A register that
//! is left over from an earlier run of the copy can only hide a fault. Where the call was a tail call, the
//! copy's returns and tail calls stay as they are, and so the stack still does not grow. Where a `catch`
//! guards the call, each quad of the copy that may throw gets the call's handlers, after any of its own.
//!
//! `plan` chooses the calls from the leaves up, by sizes alone. `expand` then copies from the original
//! bodies into the functions that are still needed, so the work is linear in the size of the result.
//! `dead-decls` removes the others.

mod expand;
mod plan;

use quad_ir::{EntitySet, FuncId, Function, Module};
use rayon::prelude::*;

use crate::analysis::CallGraph;
use crate::{ModuleContext, ModulePass, Options};
use plan::Plan;

/// The `inline` pass. A call whose inlining makes the program no larger is always inlined.
#[derive(Clone, Copy, Debug)]
pub struct Inline {
    /// How many quads an ordinary call may add. A call that runs often, or has literal arguments, gets
    /// several times this.
    pub budget: u32,
    /// How much the whole program may grow, in percent.
    pub growth: u32,
    /// How many quads it may grow by beyond that, which is what matters in a small program.
    pub slack: u32,
    /// How many times over a function may be inlined into itself.
    pub recursion: u32,
    /// The size in quads past which a function takes in no callee that is larger than the call.
    pub limit: u32,
}

impl Default for Inline {
    fn default() -> Inline {
        Inline { budget: 40, growth: 8, slack: 150, recursion: 1, limit: 4000 }
    }
}

impl ModulePass for Inline {
    const NAME: &'static str = "inline";
    const SUMMARY: &'static str = "Replace calls by the bodies that they call, within a size budget";

    fn configure(&mut self, options: &mut Options) -> Result<(), String> {
        options.read("budget", &mut self.budget)?;
        options.read("growth", &mut self.growth)?;
        options.read("slack", &mut self.slack)?;
        options.read("recursion", &mut self.recursion)?;
        options.read("limit", &mut self.limit)
    }

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        let graph = CallGraph::new(module);
        let plan = Plan::new(self, module, &graph, cx.settings);
        if cx.settings.explain {
            graph.postorder().iter().for_each(|&id| cx.absorb(plan.explain(module, id, cx.settings)));
        }
        // A body that is not itself copied from is edited in place, which saves its memory.
        let mut sources = EntitySet::new();
        sources.extend(graph.postorder().iter().flat_map(|&id| plan.chosen(id)).map(|call| call.callee));
        let callers =
            graph.postorder().iter().filter(|&&id| plan.needs(id) && plan.chosen(id).next().is_some());
        let take = |&id: &FuncId| (id, if sources.contains(id) { None } else { module.bodies[id].take() });
        let mut bodies: Vec<_> = callers.map(take).collect();
        let expand = |(id, body): &mut (FuncId, Option<Function>)| {
            let func =
                body.get_or_insert_with(|| module.body(*id).expect("a source stays in the module").clone());
            expand::expand(func, *id, module, &plan)
        };
        cx.count("calls inlined", bodies.par_iter_mut().map(expand).sum());
        bodies.into_iter().for_each(|(id, body)| module.bodies[id] = body);
        Ok(())
    }
}
