//! Inlining: replaces a call by a copy of the callee's body.
//!
//! The copy has registers of its own. Its parameters are assigned the arguments, and each `return` assigns
//! the results and jumps to what followed the call, so the same quads run in the same order. A register that
//! is left over from an earlier run of the copy can only hide a fault. Where the call was a tail call, the
//! copy's returns and tail calls stay as they are, and so the stack still does not grow. A call that a
//! `catch` guards is left, since every quad of the copy would need its handlers.
//!
//! `plan` chooses the calls from the leaves up, by sizes alone. `expand` then copies from the original
//! bodies into the functions that are still needed, so the work is linear in the size of the result.
//! `dead-decls` removes the others.

mod expand;
mod plan;

use quad_ir::Module;
use rayon::prelude::*;

use crate::analysis::{CallGraph, Summaries};
use crate::{Context, ModuleContext, ModulePass, Options};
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
        let (settings, summaries) = (cx.settings, Summaries::default());
        let expanded: Vec<_> = (graph.postorder().par_iter().with_min_len(super::BATCH))
            .map(|&id| {
                let mut cx = Context::new(&module.decls, id, &summaries, settings);
                plan.explain(module, &mut cx);
                (id, expand::expand(module, &plan, &mut cx), cx.take_record())
            })
            .collect();
        for (id, body, record) in expanded {
            cx.absorb(record);
            if body.is_some() {
                module.bodies[id] = body;
            }
        }
        Ok(())
    }
}
