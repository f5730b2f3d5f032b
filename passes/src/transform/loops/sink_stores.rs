//! Moves a store that every iteration makes to one place out to the loop's exits.
//!
//! ```text
//! L: @g = i             =>    L: t = i
//!    i = i + 1                   i = i + 1
//!    if i < 5 goto L             if i < 5 goto L
//!                                @g = t
//! ```
//!
//! Nothing else in the loop may read or write that place, and the store comes before every exit, so memory
//! is the same when the loop is left. Until then the place must be out of sight: either it is private, or the
//! loop surely ends and nothing in it can trap, throw or fail to return. `pre` takes out the loads first.

use quad_ir::{Effects, Function, Op, Place, QuadId};

use super::counting::{Counter, is_invariant};
use super::shape::Shapes;
use crate::analysis::{Footprint, Location, Loop, Regions, SafeQuads, Ssa};
use crate::{Context, FunctionPass};

/// The `sink-stores` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct SinkStores;

/// Each exit gets a copy of the store, so more than this would add too much code.
const EXITS: usize = 2;

impl FunctionPass for SinkStores {
    const NAME: &'static str = "sink-stores";
    const SUMMARY: &'static str = "Store once after a loop instead of in every iteration";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let Some(shapes) = Shapes::new(func, cx) else { return };
        let found: Vec<_> =
            shapes.innermost(func).into_iter().map(|id| (id, sinkable(func, cx, &shapes, id))).collect();
        for (id, stores) in found.into_iter().filter(|(_, stores)| !stores.is_empty()) {
            for &store in &stores {
                cx.explain(func, store, |show| {
                    format!("nothing in the loop sees `{}`; stored after it", show.quad(store))
                });
            }
            cx.count("sunk", stores.len());
            let landings: Vec<_> = shapes.exits(id).map(|(from, to)| func.split_edge(from, to)).collect();
            for store in stores {
                let last = func.quad(store).operands.len() - 1;
                let value = func.quad(store).operands[last];
                let latest = func.add_reg(func.type_of(value));
                func.set_operand(store, last, latest);
                landings.iter().for_each(|&landing| _ = func.duplicate(store, Place::End(landing)));
                func.replace(store, Op::Copy, &[latest], &[value]);
            }
        }
    }
}

fn sinkable(func: &Function, cx: &mut Context<'_>, shapes: &Shapes, id: Loop) -> Vec<QuadId> {
    let quads = shapes.quads(func, id);
    // Each store is held against every other access, which is quadratic in the size of the loop.
    if !(1..=EXITS).contains(&shapes.exits(id).count())
        || !quads.clone().any(|it| it.op.is_store())
        || !cx.budget(200, "the stores of a large loop stay in it").allows(quads.clone().count())
    {
        return Vec::new();
    }
    let (ssa, regions, safe) =
        (cx.analysis::<Ssa>(func), cx.analysis::<Regions>(func), cx.analysis::<SafeQuads>(func));
    let mut accesses = Vec::new();
    let mut all_effects = Effects::empty();
    for quad in quads {
        let effects = safe.effects(func, quad, cx);
        all_effects |= effects;
        if effects.intersects(Effects::READS | Effects::WRITES) {
            let at = Location::in_ssa(func, cx.decls(), &regions, &ssa, quad);
            let touched =
                [Footprint::read, Footprint::written].map(|find| find(func, &regions, quad, effects, at));
            accesses.push((quad, at, touched));
        }
    }
    let is_unwatched = !all_effects.intersects(Effects::MAY_LEAVE)
        && Counter::all(func, shapes, &ssa, id).any(|it| it.surely_ends());
    let can_sink = |&(store, at, _): &(quad_ir::Quad<'_>, Option<Location>, _)| {
        let at = at.filter(|_| store.op.is_store())?;
        let mut address = (0..store.operands.len() - 1).filter_map(|index| ssa.operand(store.id, index));
        let mut others = accesses.iter().filter(|(other, ..)| other.id != store.id);
        let is_sinkable = (is_unwatched || at.base.space.is_private())
            && address.all(|value| is_invariant(func, shapes, &ssa, id, value))
            && shapes.exits(id).all(|(from, _)| shapes.dominators.dominates(func.block_of(store.id), from))
            && !others.any(|(.., touched)| touched.iter().any(|footprint| footprint.may_touch(&at)));
        is_sinkable.then_some(store.id)
    };
    accesses.iter().filter_map(can_sink).collect()
}
