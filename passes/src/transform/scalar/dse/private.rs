//! Stores to objects that only this function can reach.
//!
//! Such a store matters only to a load of the same region that may come after it and may read its cell. A
//! `free` matters only if an allocation of its region stays, and then it keeps all that it may free.

use std::rc::Rc;

use quad_ir::{Cfg, EntityRef, Function, Op, Quad, QuadId, Reg};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::analysis::{Reach, Regions, Ssa, Term};

/// The stores and frees that are waiting for something to need them, by region.
pub(super) struct PrivateObjects<'f> {
    func: &'f Function,
    cfg: Rc<Cfg>,
    ssa: Rc<Ssa>,
    regions: Rc<Regions>,
    waiting: FxHashMap<Reg, Waiting>,
    /// Filled in with the first store.
    order: Option<Order>,
}

#[derive(Default)]
struct Waiting {
    frees: Vec<QuadId>,
    by_cell: FxHashMap<i64, Stores>,
    to_unknown_cells: Stores,
    /// All of them, for a load of an unknown cell.
    all: Stores,
}

/// Stores, the one that can be read earliest first.
type Stores = std::collections::BinaryHeap<std::cmp::Reverse<(u32, QuadId)>>;

impl<'f> PrivateObjects<'f> {
    pub(super) fn new(func: &'f Function, cx: &mut Context<'_>) -> Self {
        let (cfg, ssa, regions) = (cx.analysis(func), cx.analysis(func), cx.analysis(func));
        PrivateObjects { func, cfg, ssa, regions, waiting: FxHashMap::default(), order: None }
    }

    fn region(&self, reference: impl Into<quad_ir::Operand>) -> Option<Reg> {
        self.regions.of(self.func, reference).filter(|it| it.reach == Reach::Private).map(|it| it.leader)
    }

    /// The distance of an access from the start of its object, if that is known.
    fn cell(&self, id: QuadId) -> Option<i64> {
        let [pointer, index] = [0, 1].map(|index| Term::of_operand(self.func, &self.ssa, id, index));
        let source = self.ssa.definition(pointer.value()?)?;
        (self.func.op(source) == Op::Alloc && index.name.is_none())
            .then(|| pointer.plus.wrapping_add(index.plus))
    }

    /// Takes `quad` if it is a store to a private object or frees one.
    #[inline]
    pub(super) fn defer(&mut self, quad: Quad<'_>) -> bool {
        let Some(region) =
            matches!(quad.op, Op::Store | Op::Free).then(|| self.region(quad.operands[0])).flatten()
        else {
            return false;
        };
        if quad.op == Op::Free {
            self.waiting.entry(region).or_default().frees.push(quad.id);
            return true;
        }
        let cell = self.cell(quad.id);
        let order = self.order.get_or_insert_with(|| Order::new(self.func, &self.cfg));
        let store = std::cmp::Reverse((order.earliest_from(self.func, quad.id), quad.id));
        let waiting = self.waiting.entry(region).or_default();
        waiting.all.push(store);
        cell.map_or(&mut waiting.to_unknown_cells, |cell| waiting.by_cell.entry(cell).or_default())
            .push(store);
        true
    }

    /// Gives `mark` the waiting quads that must stay because `quad` does.
    #[inline]
    pub(super) fn writes_needed_by(&mut self, quad: Quad<'_>, mut mark: impl FnMut(QuadId)) {
        let (region, cell) = match quad.op {
            Op::Alloc => (self.region(quad.defs[0]), None),
            Op::Load => (self.region(quad.operands[0]), self.cell(quad.id)),
            _ => return,
        };
        let Some(waiting) = region.and_then(|region| self.waiting.get_mut(&region)) else { return };
        if quad.op == Op::Alloc {
            return waiting.frees.drain(..).for_each(mark);
        }
        let Some(time) = self.order.as_ref().map(|order| order.times[quad.id.index()]) else { return };
        let readable = match cell {
            Some(cell) => [waiting.by_cell.get_mut(&cell), Some(&mut waiting.to_unknown_cells)],
            None => [Some(&mut waiting.all), None],
        };
        for stores in readable.into_iter().flatten() {
            while let Some(&std::cmp::Reverse((_, store))) = stores.peek().filter(|first| first.0.0 <= time) {
                stores.pop();
                mark(store);
            }
        }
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
        let mut order =
            Order { times: vec![0; func.quad_bound()], earliest_after: vec![u32::MAX; func.block_bound()] };
        let mut time = 0;
        let mut work = Vec::new();
        for &block in cfg.reverse_postorder() {
            // Blocks that reach an earlier one were claimed by it already.
            work.push(block);
            while let Some(next) = work.pop() {
                for &source in cfg.predecessors(next) {
                    if order.earliest_after[source.index()] == u32::MAX {
                        order.earliest_after[source.index()] = time;
                        work.push(source);
                    }
                }
            }
            for quad in func.quads(block) {
                order.times[quad.id.index()] = time;
                time += 1;
            }
        }
        order
    }

    /// No quad with a smaller time can run after `id`.
    fn earliest_from(&self, func: &Function, id: QuadId) -> u32 {
        self.times[id.index()].min(self.earliest_after[func.block_of(id).index()])
    }
}
