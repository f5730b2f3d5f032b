//! Stores that every path replaces before anything can see them.
//!
//! Blocks are walked backwards, successors first, with the set of locations that are sure to be overwritten.
//! A read takes out what it may touch. A quad that may trap, throw or not return takes out all that is not
//! private, because memory is visible then. Nothing is carried along an edge that closes a cycle, since the
//! loop may never end; that also makes an SSA value the same address at both stores.

use indexmap::IndexMap;
use quad_ir::{Block, Cfg, Effects, Function, Op, QuadId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Context;
use crate::analysis::{Base, Footprint, Location, MemoryFacts, Regions, SafeQuads, Space, Ssa, Term};

/// Each dead store, with a quad that overwrites or frees it.
pub(super) type DeadStores = IndexMap<QuadId, QuadId, FxBuildHasher>;

/// What lies ahead of one point.
#[derive(Clone, Default)]
struct Ahead {
    doomed: MemoryFacts<QuadId>,
    /// The location of the very next effect, if that is a store on every path.
    next_store: Option<Location>,
}

pub(super) fn find(func: &Function, cx: &mut Context<'_>) -> DeadStores {
    let (cfg, ssa) = (cx.analysis::<Cfg>(func), cx.analysis::<Ssa>(func));
    let (regions, safe) = (cx.analysis::<Regions>(func), cx.analysis::<SafeQuads>(func));
    let mut dead = DeadStores::default();
    let mut waiting = Waiting::default();
    let mut ahead = Ahead::default();
    for &block in cfg.reverse_postorder().iter().rev() {
        ahead.meet(cfg.successors(block).iter().map(|&next| waiting.get(next)));
        cfg.successors(block).iter().for_each(|&next| waiting.release(next));
        for quad in func.quads(block).rev() {
            let effects = safe.effects(func, quad, cx);
            let is_store = quad.op.is_store();
            if effects.is_empty() || ahead.doomed.is_empty() && !is_store && quad.op != Op::Free {
                continue;
            }
            let location = Location::in_ssa(func, cx.decls(), &regions, &ssa, quad);
            if let Some(stored) = location.filter(|_| is_store)
                && let Some(later) = ahead.overwriter(&stored, effects.contains(Effects::MAY_TRAP))
            {
                dead.insert(quad.id, later);
                // Its trap is passed on and not lost, so earlier stores must still be made.
                if !effects.contains(Effects::MAY_TRAP) {
                    continue;
                }
            }

            ahead.doomed.forget(&Footprint::read(func, &regions, quad, effects, location));
            if effects.intersects(Effects::MAY_LEAVE) {
                ahead.doomed.forget(&Footprint::Shared(Effects::READS));
            }
            if !effects.is_removable() {
                ahead.next_store = location.filter(|_| is_store);
            }
            if let Some(stored) = location.filter(|_| is_store) {
                // If this store traps it writes nothing, so it hides only a store that would have trapped too.
                let hides = if effects.contains(Effects::MAY_TRAP) { twin(&stored) } else { stored };
                ahead.doomed.insert(&hides, quad.id);
            } else if let (Op::Free, Some(region)) =
                (quad.op, quad.operands.first().and_then(|&it| regions.of(func, it)))
            {
                ahead.doomed.insert(
                    &whole_object(Space::Objects(region), Term::of_operand(func, &ssa, quad.id, 0).name),
                    quad.id,
                );
            }
        }
        if !ahead.doomed.is_empty() {
            let is_yet_to_come =
                |&&source: &&Block| cfg.is_reachable(source) && cfg.rank(source) < cfg.rank(block);
            waiting.insert(block, &ahead, cfg.predecessors(block).iter().filter(is_yet_to_come).count());
        }
    }
    dead
}

/// What lies ahead of the tops of blocks, with how many of their predecessors have yet to ask.
#[derive(Default)]
struct Waiting(FxHashMap<Block, (Ahead, usize)>);

impl Waiting {
    fn insert(&mut self, block: Block, ahead: &Ahead, readers: usize) {
        if readers > 0 && self.0.len() < MemoryFacts::<QuadId>::MOST_WAITING {
            self.0.insert(block, (Ahead { doomed: ahead.doomed.carried(), ..*ahead }, readers));
        }
    }

    #[inline]
    fn get(&self, block: Block) -> Option<&Ahead> {
        self.0.get(&block).map(|(ahead, _)| ahead)
    }

    #[inline]
    fn release(&mut self, block: Block) {
        if let Some((_, readers)) = self.0.get_mut(&block) {
            *readers -= 1;
            if *readers == 0 {
                self.0.remove(&block);
            }
        }
    }
}

impl Ahead {
    /// Becomes what holds on entry to all successors. One that has not been walked has nothing.
    fn meet<'a>(&mut self, mut successors: impl Iterator<Item = Option<&'a Ahead>> + Clone) {
        if successors.clone().all(|next| next.is_some())
            && let Some(Some(first)) = successors.next()
        {
            self.clone_from(first);
            for other in successors.flatten() {
                self.doomed.retain(|location, _| other.doomed.get(location).is_some());
                self.next_store = self.next_store.filter(|_| self.next_store == other.next_store);
            }
        } else {
            self.doomed.clear();
            self.next_store = None;
        }
    }

    /// A quad that makes a store to `stored` pointless here.
    fn overwriter(&self, stored: &Location, may_trap: bool) -> Option<QuadId> {
        let same_place = || self.doomed.get(stored).or_else(|| self.doomed.get(&twin(stored)));
        match stored.base.space {
            // Its trap passes to the later store, so nothing observable may come between.
            _ if may_trap => same_place().filter(|_| self.next_store == Some(*stored)),
            space @ Space::Objects(_) => {
                same_place().or_else(|| self.doomed.get(&whole_object(space, stored.base.pointer)))
            }
            _ => same_place().or_else(|| self.doomed.covering(stored)),
        }
    }
}

/// A key that matches only an access to exactly `location`, and that any read of its space takes out.
fn twin(location: &Location) -> Location {
    Location { base: Base { variant: !location.base.variant, ..location.base }, ..*location }
}

/// A key for every cell of the object that `pointer` points into.
fn whole_object(space: Space, pointer: Option<u32>) -> Location {
    Location { base: Base { pointer, index: None, variant: 1, space }, offset: 0, size: 1, wrapped: 0 }
}
