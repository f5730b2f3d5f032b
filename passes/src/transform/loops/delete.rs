//! Deletes loops that do nothing.
//!
//! A loop goes if none of its quads has an effect, nothing after it reads what it assigns, all its exits lead
//! to one block, and a counter shows that it ends. A loop that might run for ever is behaviour, and stays.

use quad_ir::{Function, Op};

use super::counting::Counter;
use super::shape::Shapes;
use crate::analysis::{LiveSets, Ssa};
use crate::{Context, FunctionPass};

/// The `delete-loops` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeleteLoops;

impl FunctionPass for DeleteLoops {
    const NAME: &'static str = "delete-loops";
    const SUMMARY: &'static str = "Delete loops that provably end and have no effect";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let Some(shapes) = Shapes::new(func, cx) else { return };
        let mut idle = shapes.innermost(func);
        idle.retain(|&id| shapes.quads(func, id).all(|quad| cx.effects(func, quad).is_removable()));
        if idle.is_empty() {
            return;
        }
        let mut is_assigned = quad_ir::EntitySet::new();
        for quad in idle.iter().flat_map(|&id| shapes.quads(func, id)) {
            is_assigned.extend(quad.defs.iter().copied());
        }
        let Some(live) = LiveSets::new(func, &shapes.cfg, |reg| is_assigned.contains(reg)) else {
            return cx.explain_budget("no loop is deleted");
        };

        let mut doomed = Vec::new();
        for id in idle {
            let header = shapes.loops.header(id);
            let Some((_, after)) = shapes.exits(id).next() else { continue };
            let is_needed =
                shapes.quads(func, id).flat_map(|quad| quad.defs).any(|&reg| live.is_live_in(after, reg));
            if is_needed || shapes.exits(id).any(|(_, to)| to != after) {
                continue;
            }
            let ends = Counter::all(func, &shapes, &cx.analysis::<Ssa>(func), id)
                .any(|counter| counter.surely_ends());
            cx.explain(func, func.terminator(header).id, |show| {
                let fate = if ends { "and surely ends; deleted" } else { "but may never end; kept" };
                format!("the loop at `{}` has no effect {fate}", show.block(header))
            });
            doomed.extend(ends.then_some((header, after)));
        }
        cx.count("deleted", doomed.len());
        for (header, after) in doomed {
            while let Some(id) = func.first_quad(header) {
                func.remove(id);
            }
            func.push(header, Op::Jump(after), &[], &[]);
        }
    }
}
