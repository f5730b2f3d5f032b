//! Dead-store elimination: removes the assignments, stores and branches that nothing observable needs.
//!
//! ```text
//! t = a * b
//! p[0] = t     =>
//! p[0] = a           p[0] = a
//! ```
//!
//! This is mark and sweep on SSA form (Cytron and others, 1991, section 7.1). It marks the quads that have an
//! effect, then whatever a marked quad needs, and removes the rest. That is sound because no marked quad can
//! tell whether an unmarked one ran. Unlike liveness, it also removes a cycle that feeds only itself.
//!
//! A quad can need [`assignments`] for its operands, [`stores`] for what it loads, and [`branches`] to be reached.

mod assignments;
mod branches;
mod stores;

use quad_ir::{Cfg, Function, Op, Quad};

use crate::transform::control::SimplifyCfg;
use crate::{Context, FunctionPass, Options};
use assignments::Marks;
use branches::Branches;
use stores::{Overwriter, Stores};

/// The `dse` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dse {
    /// Whether to remove branches that guard only dead quads, and then simplify the flow graph.
    pub branches: bool,
}

impl FunctionPass for Dse {
    const NAME: &'static str = "dse";
    const SUMMARY: &'static str = "Remove assignments and stores whose values are never observed";
    const MAY_ADD_EFFECTS: bool = false;

    fn configure(&mut self, options: &mut Options) -> Result<(), String> {
        options.read("branches", &mut self.branches)
    }

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let cfg = cx.analysis::<Cfg>(func);

        // Mark the effects, apart from the stores and branches that matter only if something needs them.
        let mut stores = Stores::new(func, cx);
        let mut marks = Marks::of_effects(func, cx, &mut stores);
        let mut branches = Branches::default();
        if self.branches && cfg.reverse_postorder().len() > 1 {
            branches = Branches::new(func, cx, &marks.has_effect);
        }
        for &block in cfg.reverse_postorder().iter().filter(|&&block| !branches.is_optional(block)) {
            marks.mark(func, func.terminator(block).id);
        }

        // Mark what the marked quads need, until there is no more: the assignment of each value that they read,
        // the stores that it may load, and the branches that decide whether any of those runs.
        while let Some(assignment) = marks.next_needed_assignment() {
            let mut mark = |id| {
                marks.mark(func, id);
                branches.controlling(func, id, |branch| marks.mark(func, branch));
            };
            mark(assignment);
            stores.needed_by(func, func.quad(assignment), mark);
        }

        // Sweep.
        if cx.is_explaining() {
            let quads = cfg.reverse_postorder().iter().flat_map(|&block| func.quads(block));
            quads.for_each(|quad| explain(func, cx, &marks, &stores, quad));
        }
        stores.move_checks_to_overwriters(func);
        let bypassed = branches.sweep(func, &marks);
        cx.count("removed", marks.sweep(func) + bypassed);
        // The blocks that a bypassed branch led to are now unreachable.
        if bypassed > 0 {
            SimplifyCfg.run(func, cx);
        }
    }
}

/// Says why a quad goes, or why it stays though its result is unused.
fn explain(func: &Function, cx: &mut Context<'_>, marks: &Marks, stores: &Stores, quad: Quad<'_>) {
    if let Some(&Overwriter { quad: later, is_on_every_path, .. }) = stores.overwritten.get(&quad.id) {
        let verb = if func.op(later) == Op::Free { "freed" } else { "overwritten" };
        let others = if is_on_every_path { "" } else { ", or on another line on other paths," };
        return cx.explain(func, quad.id, |show| {
            let (store, line) = (show.quad(quad.id), show.line(later));
            format!("`{store}` is {verb} on {line}{others} before anything can read it; removed")
        });
    }
    let fate = match (marks.contains(quad.id), quad.op) {
        (false, Op::Branch { .. } | Op::Switch(_)) => "decides nothing observable; removed",
        (false, Op::Store) => "stores to a private cell that no needed load reads afterwards; removed",
        (false, Op::Free) => "frees an object that nothing needs; removed with it",
        (false, Op::Call(_) | Op::Intrinsic(_)) => "has no effect and no result that is needed; removed",
        (false, _) => "gives a value that nothing observable depends on; removed",
        (true, Op::Caught(_)) => return,
        (true, _) if !marks.has_unused_result(quad) => return,
        (true, Op::Call(_) | Op::Intrinsic(_)) => {
            "gives an unused value, but may have an effect or never return; kept"
        }
        (true, _) => "gives an unused value, but may trap or throw; kept",
    };
    cx.explain(func, quad.id, |show| format!("`{}` {fate}", show.quad(quad.id)));
}
