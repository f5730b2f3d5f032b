//! Stores that every path overwrites or frees before anything can see them: liveness of memory, in one sweep.
//!
//! Blocks are walked backwards, successors first, with the set of dead locations. A store adds its location,
//! and a read takes out what it may touch. A quad that may trap, throw or not return takes out all that is not
//! private, because memory is visible then. Nothing is carried along an edge that closes a cycle, since the
//! loop may never end; that also makes an SSA value the same address at both stores.
//!
//! A store that may fail goes only if the very next effect is the store that overwrites it, which then fails instead.

use quad_ir::{Block, Cfg, Effects, Function, OnFailure, Op, QuadId};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::analysis::{
    Base, Footprint, Location, MemoryBudget, MemoryFacts, Regions, SafeQuads, Space, Ssa, Term,
};

/// The store or `free` that makes a location dead.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Overwriter {
    pub(crate) quad: QuadId,
    /// If not, other paths have others.
    pub(crate) is_on_every_path: bool,
    /// The check that it takes over from the store to a field or an element that it overwrites.
    pub(crate) inherits: Option<OnFailure>,
}

/// The locations that are dead at one point.
#[derive(Clone, Default)]
struct Dead {
    locations: MemoryFacts<Overwriter>,
    /// The location of the very next effect, if that is a store on every path.
    next_store: Option<Location>,
}

pub(super) fn find(func: &Function, cx: &mut Context<'_>) -> FxHashMap<QuadId, Overwriter> {
    let (cfg, ssa) = (cx.analysis::<Cfg>(func), cx.analysis::<Ssa>(func));
    let (regions, safe) = (cx.analysis::<Regions>(func), cx.analysis::<SafeQuads>(func));
    let (mut overwritten, mut dead) = (FxHashMap::default(), Dead::default());
    // What is dead on entry to each block, and how many of its predecessors have yet to be walked.
    let mut dead_in = FxHashMap::<Block, (Dead, usize)>::default();
    let (mut budget, mut checks) = (MemoryBudget::new(cx), FxHashMap::default());
    for &block in cfg.reverse_postorder().iter().rev() {
        dead.intersect(cfg.successors(block).iter().map(|next| Some(&dead_in.get(next)?.0)));
        for next in cfg.successors(block) {
            if dead_in.get_mut(next).is_some_and(|(_, left)| std::mem::replace(left, *left - 1) == 1) {
                dead_in.remove(next);
                budget.release();
            }
        }
        for quad in func.quads(block).rev() {
            let effects = safe.effects(func, quad, cx);
            if effects.is_empty() || dead.locations.is_empty() && !quad.op.is_store() && quad.op != Op::Free {
                continue;
            }
            let location = Location::in_ssa(func, cx.decls(), &regions, &ssa, quad);
            let stored = location.filter(|_| quad.op.is_store());
            let may_trap = effects.intersects(Effects::MAY_TRAP | Effects::MAY_THROW);
            let is_guarded = func.is_guarded(quad.id);
            if let Some(later) = stored.and_then(|stored| dead.overwriter(&stored, may_trap))
                && !is_guarded
                && let Some(later) =
                    later.taking_over(func, quad.op.on_failure().filter(|_| may_trap), &mut checks)
            {
                overwritten.insert(quad.id, later);
                // A failure is passed on and not lost, so earlier stores must still be made.
                if !may_trap {
                    continue;
                }
            }

            dead.locations.forget(&Footprint::read(func, &regions, quad, effects, location));
            if effects.intersects(Effects::MAY_LEAVE) {
                dead.locations.forget(&Footprint::Shared(Effects::READS));
            }
            if effects.is_observable() {
                dead.next_store = stored.filter(|_| !is_guarded);
            } else if effects.contains(Effects::MAY_FAULT) {
                // It may rest on the check that an earlier store makes.
                dead.next_store.take_if(|next| matches!(next.base.space, Space::Member(..)));
            }
            let overwriter = Overwriter { quad: quad.id, is_on_every_path: true, inherits: None };
            if let Some(stored) = stored {
                // If this store traps it writes nothing, so it hides only a store that would have trapped too.
                dead.locations.insert(&if may_trap { exactly(&stored) } else { stored }, overwriter, &budget);
            } else if quad.op == Op::Free
                && let Some(region) = regions.of(func, quad.operands[0])
            {
                let pointer = Term::of_operand(func, &ssa, quad.id, 0).name;
                dead.locations.insert(&whole_object(Space::Objects(region), pointer), overwriter, &budget);
            }
        }
        let is_unwalked = |&&it: &&Block| cfg.is_reachable(it) && cfg.rank(it) < cfg.rank(block);
        if !dead.locations.is_empty()
            && let left @ 1.. = cfg.predecessors(block).iter().filter(is_unwalked).count()
            && let Some(locations) = budget.carry(&dead.locations)
        {
            dead_in.insert(block, (Dead { locations, ..dead }, left));
        }
    }
    overwritten
}

impl Overwriter {
    /// This store, if it can make `check` for an earlier one. `checks` has those that stores have taken over so far,
    /// since each can fail in only one way.
    fn taking_over(
        self,
        func: &Function,
        check: Option<OnFailure>,
        checks: &mut FxHashMap<QuadId, OnFailure>,
    ) -> Option<Overwriter> {
        let own = func.op(self.quad).on_failure();
        let can = check.is_none_or(|check| {
            self.is_on_every_path
                && (own == Some(check) || own == Some(OnFailure::Fault))
                && *checks.entry(self.quad).or_insert(check) == check
        });
        can.then_some(Overwriter { inherits: check, ..self })
    }
}

impl Dead {
    /// Becomes what is dead on entry to all successors. In one that has not been walked, nothing is.
    fn intersect<'a>(&mut self, mut successors: impl Iterator<Item = Option<&'a Dead>> + Clone) {
        if successors.clone().all(|next| next.is_some())
            && let Some(Some(first)) = successors.next()
        {
            self.clone_from(first);
            for other in successors.flatten() {
                self.locations.retain(|location, own| {
                    other.locations.get(location).inspect(|it| own.is_on_every_path &= it == own).is_some()
                });
                self.next_store = self.next_store.filter(|_| self.next_store == other.next_store);
            }
        } else {
            self.locations.clear();
            self.next_store = None;
        }
    }

    /// What makes a store to `stored` pointless here.
    fn overwriter(&self, stored: &Location, may_trap: bool) -> Option<Overwriter> {
        let (dead, Base { space, pointer, .. }) = (&self.locations, stored.base);
        // A store that may fail empties the set first, so one that is under the plain key comes sooner.
        let same_place = dead.get(stored).or_else(|| dead.get(&exactly(stored)));
        match space {
            // Its trap passes to the later store, so nothing observable may come between.
            _ if may_trap => same_place.filter(|_| self.next_store == Some(*stored)),
            Space::Objects(_) => same_place.or_else(|| dead.get(&whole_object(space, pointer))),
            _ => same_place.or_else(|| dead.covering(stored)),
        }
    }
}

/// A key that matches only an access to exactly `location`, and that any read of its space takes out.
fn exactly(location: &Location) -> Location {
    Location { base: Base { variant: !location.base.variant, ..location.base }, ..*location }
}

/// A key for every cell of the object that `pointer` points into.
fn whole_object(space: Space, pointer: Option<u32>) -> Location {
    Location { base: Base { pointer, index: None, variant: 1, space }, offset: 0, size: 1, wrapped: 0 }
}
