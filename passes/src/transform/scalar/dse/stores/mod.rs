//! Stores that may go. One that is [`overwritten`] on every path is never needed. One to a private object,
//! which only this function can reach, is needed by a load of its cell that may come after it.
//!
//! Objects are known by their *region*: the references that may point to them (see [`Regions`]). "After" is judged
//! by *time*, a quad's place in reverse postorder: a load cannot see a store from which control never gets back to
//! a time as early as the load's. Each store waits in a queue until a needed load is late enough to see it.

mod overwritten;

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use quad_ir::{Cfg, EntityRef, Function, Op, Operand, Quad, QuadId, Reg};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::analysis::{Reach, Regions, Ssa, Term};
pub(super) use overwritten::Overwriter;

/// The stores and frees that are marked only if something needs them.
pub(super) struct Stores {
    cfg: Rc<Cfg>,
    ssa: Rc<Ssa>,
    regions: Rc<Regions>,
    pub(super) overwritten: FxHashMap<QuadId, Overwriter>,
    /// The writes that nothing has needed yet, by private region, with the earliest time that each can be seen.
    waiting: FxHashMap<(Reg, Queue), EarliestFirst>,
    order: OnceCell<Order>,
}

type EarliestFirst = BinaryHeap<Reverse<(u32, QuadId)>>;

/// Which of a region's writes a queue holds. A store is in two: that of its cell, and that of all stores.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Queue {
    /// Stores to this cell, or with `None` to an unknown one.
    ToCell(Option<i64>),
    AllStores,
    Frees,
}

impl Stores {
    pub(super) fn new(func: &Function, cx: &mut Context<'_>) -> Stores {
        let (cfg, ssa, regions) = (cx.analysis(func), cx.analysis(func), cx.analysis(func));
        let overwritten = overwritten::find(func, cx);
        Stores { cfg, ssa, regions, overwritten, waiting: FxHashMap::default(), order: OnceCell::new() }
    }

    /// Takes `quad` if it is an overwritten store, or stores to a private object or frees one.
    #[inline]
    pub(super) fn set_aside(&mut self, func: &Function, quad: Quad<'_>) -> bool {
        if self.overwritten.contains_key(&quad.id) {
            return true;
        }
        let is_write = matches!(quad.op, Op::Store | Op::Free);
        let region = if is_write { self.private(func, quad.operands[0]) } else { None };
        let Some(region) = region else { return false };
        if quad.op == Op::Free {
            self.waiting.entry((region, Queue::Frees)).or_default().push(Reverse((0, quad.id)));
        } else {
            let time = self.order.get_or_init(|| Order::new(func, &self.cfg)).earliest_from(func, quad.id);
            for queue in [Queue::AllStores, Queue::ToCell(self.cell(func, quad.id))] {
                self.waiting.entry((region, queue)).or_default().push(Reverse((time, quad.id)));
            }
        }
        true
    }

    /// Gives `mark` the stores that a load may read, or the frees of what an `alloc` makes.
    #[inline]
    pub(super) fn needed_by(&mut self, func: &Function, quad: Quad<'_>, mut mark: impl FnMut(QuadId)) {
        let (reference, queues): (_, &[Queue]) = match quad.op {
            Op::Alloc => (quad.defs[0].into(), &[Queue::Frees]),
            Op::Load => match self.cell(func, quad.id) {
                None => (quad.operands[0], &[Queue::AllStores]),
                cell => (quad.operands[0], &[Queue::ToCell(cell), Queue::ToCell(None)]),
            },
            _ => return,
        };
        let Some(region) = self.private(func, reference) else { return };
        let now = self.order.get().map_or(0, |order| order.times[quad.id.index()]);
        for &queue in queues {
            let Some(writes) = self.waiting.get_mut(&(region, queue)) else { continue };
            while let Some(&Reverse((_, write))) = writes.peek().filter(|Reverse((time, _))| *time <= now) {
                writes.pop();
                mark(write);
            }
        }
    }

    /// A store to a field or an element fails on null or out of bounds. When it goes, the store that overwrites
    /// it must fail in the same way in its place.
    pub(super) fn move_checks_to_overwriters(&self, func: &mut Function) {
        for later in self.overwritten.values() {
            later.inherits.inspect(|&check| func.set_on_failure(later.quad, check));
        }
    }

    /// The region of `reference`, if no object in it escapes.
    fn private(&self, func: &Function, reference: Operand) -> Option<Reg> {
        self.regions.of(func, reference).filter(|it| it.reach == Reach::Private).map(|it| it.leader)
    }

    /// The distance of an access from the start of its object, if that is known.
    fn cell(&self, func: &Function, id: QuadId) -> Option<i64> {
        let [pointer, index] = [0, 1].map(|index| Term::of_operand(func, &self.ssa, id, index));
        let source = self.ssa.definition(pointer.value()?)?;
        (func.op(source) == Op::Alloc && index.name.is_none()).then(|| pointer.plus.wrapping_add(index.plus))
    }
}

/// Quads numbered in reverse postorder, which control goes against only along cycles.
struct Order {
    times: Vec<u32>,
    /// For each block, the least time that control can reach after leaving it.
    earliest_after: Vec<u32>,
}

impl Order {
    fn new(func: &Function, cfg: &Cfg) -> Order {
        let mut earliest_after = vec![u32::MAX; func.block_bound()];
        let (mut times, mut time, mut work) = (vec![0; func.quad_bound()], 0, Vec::new());
        for &block in cfg.reverse_postorder() {
            // Blocks that reach an earlier one were claimed by it already.
            work.extend_from_slice(cfg.predecessors(block));
            while let Some(source) = work.pop() {
                if earliest_after[source.index()] == u32::MAX {
                    earliest_after[source.index()] = time;
                    work.extend_from_slice(cfg.predecessors(source));
                }
            }
            for quad in func.quads(block) {
                times[quad.id.index()] = time;
                time += 1;
            }
        }
        Order { times, earliest_after }
    }

    /// No quad with a smaller time can run after `id`.
    fn earliest_from(&self, func: &Function, id: QuadId) -> u32 {
        self.times[id.index()].min(self.earliest_after[func.block_of(id).index()])
    }
}
