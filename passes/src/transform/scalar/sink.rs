//! Sinks partly dead code: a quad whose result only one side of a branch needs moves to that side.
//!
//! ```text
//!    x = a * b      =>       if c goto L
//!    if c goto L             x = a * b
//!    print x                 print x
//! L:                      L:
//! ```
//!
//! The quad has no effect, and nothing after it in its block reads or assigns its result, assigns its
//! operands or writes what it loads. The branch is the only way into the block that it moves to, so it runs
//! with the same operands as before, and on no path where it did not.

use quad_ir::{Block, Cfg, Effects, EntityRef, Function, Place, Reg};
use rustc_hash::FxHashSet;

use crate::analysis::LiveSets;
use crate::{Context, FunctionPass};

/// The `sink` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sink;

impl FunctionPass for Sink {
    const NAME: &'static str = "sink";
    const SUMMARY: &'static str = "Move a computation into the one side of a branch that needs it";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let cfg = cx.analysis::<Cfg>(func);
        let targets = cx.budget(8, "nothing is sunk into the cases of a wide switch");
        let forks =
            |&&block: &&Block| cfg.successors(block).len() > 1 && targets.allows(cfg.successors(block).len());
        let mut is_candidate = vec![false; func.reg_bound()];
        let mut has_candidates = false;
        let mut marks =
            Marks { mentioned: vec![0; func.reg_bound()], assigned: vec![0; func.reg_bound()], stamp: 0 };
        for &block in cfg.reverse_postorder().iter().filter(forks) {
            marks.stamp += 1;
            for quad in func.quads(block).rev() {
                if let Some(result) = quad.def().filter(|reg| marks.mentioned[reg.index()] != marks.stamp)
                    && !cx.effects(func, quad).is_observable()
                {
                    is_candidate[result.index()] = true;
                    has_candidates = true;
                } else {
                    marks.stay(quad);
                }
            }
        }
        if !has_candidates {
            return;
        }
        let budget = LiveSets::budget(func, cx, "nothing is sunk");
        let Some(live) = LiveSets::new(func, &cfg, &budget, |reg| is_candidate[reg.index()]) else { return };

        // A quad is looked at again in each block that it sinks through.
        let mut budget = cx.budget(4 * func.quad_count() + 10_000, "nothing more is sunk");
        // The operands of sunk quads are live where they went.
        let mut newly_live = FxHashSet::<(Block, Reg)>::default();
        for &block in cfg.reverse_postorder().iter().filter(forks) {
            let mut next = func.last_quad(block).filter(|_| func.handlers(block).is_empty());
            let mut disturbed = Effects::empty();
            marks.stamp += 1;
            while let Some(id) = next.filter(|_| budget.spend(1)) {
                next = func.previous_quad(id);
                let (quad, effects) = (func.quad(id), cx.effects(func, func.quad(id)));
                let is_movable = !effects.is_observable()
                    && !effects.intersects(disturbed | Effects::ALLOCATES)
                    && quad.uses().all(|reg| marks.assigned[reg.index()] != marks.stamp);
                let result = quad
                    .def()
                    .filter(|reg| is_candidate[reg.index()] && marks.mentioned[reg.index()] != marks.stamp);
                let needs = |next: &&Block| {
                    result.is_some_and(|reg| {
                        live.is_live_in(**next, reg) || newly_live.contains(&(**next, reg))
                    })
                };
                let mut needing = cfg.successors(block).iter().filter(needs);
                match (is_movable.then(|| needing.next()).flatten(), needing.next()) {
                    (Some(&target), None)
                        if cfg.sole_predecessor(target).is_some() && pays(func, cx, quad) =>
                    {
                        cx.explain(func, id, |show| {
                            format!(
                                "`{}` is needed only by way of `{}`; moved there",
                                show.quad(id),
                                show.block(target)
                            )
                        });
                        cx.count("sunk", 1);
                        newly_live.extend(quad.uses().map(|reg| (target, reg)));
                        func.move_quad(id, Place::Start(target));
                    }
                    _ => {
                        disturbed |= effects.disturbs();
                        marks.stay(quad);
                    }
                }
            }
        }
    }
}

/// The registers that the quads staying in the rest of the block touch: those marked with the current stamp.
struct Marks {
    mentioned: Vec<u32>,
    assigned: Vec<u32>,
    stamp: u32,
}

impl Marks {
    fn stay(&mut self, quad: quad_ir::Quad<'_>) {
        quad.uses().chain(quad.defs.iter().copied()).for_each(|reg| self.mentioned[reg.index()] = self.stamp);
        quad.defs.iter().for_each(|reg| self.assigned[reg.index()] = self.stamp);
    }
}

/// An operand that was used at once, and cannot follow the quad, would have to be kept instead.
fn pays(func: &Function, cx: &Context<'_>, quad: quad_ir::Quad<'_>) -> bool {
    let feeds = |previous| {
        let previous = func.quad(previous);
        quad.uses().any(|reg| previous.defs.contains(&reg)) && cx.effects(func, previous).is_observable()
    };
    cx.costs().is_keeping_free() || !func.previous_quad(quad.id).is_some_and(feeds)
}
