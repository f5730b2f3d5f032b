//! The heap of records, arrays and exceptions, with a mark-and-sweep collector.

use super::Kind;
use super::heap::{OVERHEAD_CELLS, filled_cells};
use super::outcome::{Budget, Stop};
use super::slot::Slot;

/// Below this many cells of new objects, a collection is not worth its time.
const NURSERY_CELLS: usize = 1 << 16;
/// A heap is full if a collection leaves less than one part in this many free. Going on would only collect.
const LEAST_FREE_PART: usize = 16;

pub(super) struct Object {
    pub kind: Kind,
    /// Its fields, its elements or its payload.
    pub cells: Box<[Slot]>,
}

#[derive(Default)]
pub(super) struct ManagedHeap {
    objects: Vec<Option<Object>>,
    vacant: Vec<usize>,
    /// The cells that have been made since the last collection.
    new_cells: usize,
    /// The cells and roots that it scanned. Waiting for as many new ones keeps the total time linear.
    scanned_cells: usize,
}

impl ManagedHeap {
    /// Makes an object whose cells are all `filler`.
    pub fn alloc(
        &mut self,
        kind: Kind,
        count: usize,
        filler: Slot,
        budget: &mut Budget,
    ) -> Result<Slot, Stop> {
        let object = Some(Object { kind, cells: filled_cells(count, filler, budget)? });
        self.new_cells += count + OVERHEAD_CELLS;
        if let Some(index) = self.vacant.pop() {
            self.objects[index] = object;
            return Ok(Slot::object(index));
        }
        // A row pays now for its place among the vacant ones and in a collection's work list.
        budget.take::<usize>(2)?;
        budget.reserve(&mut self.objects, 1)?;
        self.objects.push(object);
        Ok(Slot::object(self.objects.len() - 1))
    }

    /// What `reference` points to, unless it is null or no object.
    pub fn get(&self, reference: Slot) -> Option<&Object> {
        self.objects[reference.as_object()?].as_ref()
    }

    /// The cells of an object that is there.
    pub fn cells_mut(&mut self, reference: Slot) -> &mut [Slot] {
        let object = reference.as_object().and_then(|index| self.objects[index].as_mut());
        &mut object.expect("the collector keeps what can be reached").cells
    }

    /// Whether to collect before making an object of `count` cells.
    pub fn is_due(&self, count: usize, budget: &Budget) -> bool {
        let is_tight = budget.0 / size_of::<Slot>() < count.saturating_add(self.objects.len() * 2 + 8);
        self.new_cells > NURSERY_CELLS.max(self.scanned_cells)
            || is_tight && self.new_cells > self.scanned_cells / LEAST_FREE_PART
    }

    /// Frees every object that no root leads to.
    pub fn collect<'a>(&mut self, roots: impl Iterator<Item = &'a [Slot]>, budget: &mut Budget) {
        let (mut is_marked, mut pending) = (vec![false; self.objects.len()], Vec::new());
        (self.new_cells, self.scanned_cells) = (0, self.objects.len());
        let mut scan = |slots: &[Slot], pending: &mut Vec<usize>| {
            self.scanned_cells += slots.len();
            let reached = slots.iter().filter_map(|slot| slot.as_object());
            pending.extend(reached.filter(|&index| !std::mem::replace(&mut is_marked[index], true)));
        };
        roots.for_each(|slots| scan(slots, &mut pending));
        while let Some(index) = pending.pop() {
            self.objects[index].iter().for_each(|object| scan(&object.cells, &mut pending));
        }
        for (index, row) in self.objects.iter_mut().enumerate() {
            if let Some(garbage) = row.take_if(|_| !is_marked[index]) {
                budget.give_back::<Slot>(garbage.cells.len() + OVERHEAD_CELLS);
                self.vacant.push(index);
            }
        }
    }
}
