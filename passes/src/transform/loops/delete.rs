//! Deletes loops that do nothing.
//!
//! ```text
//!    i = 0              =>       i = 0
//! L: i = i + 1
//!    if i < n goto L
//!    print n                     print n
//! ```
//!
//! A loop goes if none of its quads has an effect, nothing after it reads what it assigns, all its exits lead
//! to one block, and a counter shows that it ends. A loop that might run for ever is behaviour, and stays.

use quad_ir::{Block, EntitySet, Function, Op};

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
        let mut judged = EntitySet::new();
        // A nest goes from the inside out, and each level takes a round.
        let mut rounds = cx.budget(8, "the outer loops of a deep nest stay");
        while rounds.spend(1) && delete_innermost(func, cx, &mut judged) {}
    }
}

/// Says whether that left a loop with one loop fewer in it. `judged` has the headers that need no second look.
fn delete_innermost(func: &mut Function, cx: &mut Context<'_>, judged: &mut EntitySet<Block>) -> bool {
    let Some(shapes) = Shapes::new(func, cx) else { return false };
    let mut idle = shapes.innermost(func);
    idle.retain(|&id| {
        judged.insert(shapes.loops.header(id))
            && shapes.quads(func, id).all(|quad| !cx.effects(func, quad).is_observable())
    });
    if idle.is_empty() {
        return false;
    }
    let mut is_assigned = EntitySet::new();
    for quad in idle.iter().flat_map(|&id| shapes.quads(func, id)) {
        is_assigned.extend(quad.defs.iter().copied());
    }
    let budget = LiveSets::budget(func, cx, "no more loops are deleted");
    let Some(live) = LiveSets::new(func, &shapes.cfg, &budget, |reg| is_assigned.contains(reg)) else {
        return false;
    };

    let (mut doomed, mut was_nested) = (Vec::new(), false);
    for id in idle {
        let header = shapes.loops.header(id);
        let Some((_, after)) = shapes.exits(id).next() else { continue };
        let is_needed =
            shapes.quads(func, id).flat_map(|quad| quad.defs).any(|&reg| live.is_live_in(after, reg));
        if is_needed || shapes.exits(id).any(|(_, to)| to != after) {
            continue;
        }
        let ends =
            Counter::all(func, &shapes, &cx.analysis::<Ssa>(func), id).any(|counter| counter.surely_ends());
        cx.explain(func, func.terminator(header).id, |show| {
            let fate = if ends { "and surely ends; deleted" } else { "but is not known to end; kept" };
            format!("the loop at `{}` has no effect {fate}", show.block(header))
        });
        doomed.extend(ends.then_some((header, after)));
        was_nested |= ends && shapes.loops.parent(id).is_some();
    }
    cx.count("deleted", doomed.len());
    for (header, after) in doomed {
        while let Some(id) = func.first_quad(header) {
            func.remove(id);
        }
        func.push(header, Op::Jump(after), &[], &[]);
    }
    was_nested
}
