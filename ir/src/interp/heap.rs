//! The memory of `alloc` and `free`.

use super::outcome::{Budget, Limit, Stop};
use super::slot::{CellType, Handle, Slot};
use crate::{FuncId, QuadId};

const INDEX_BITS: u32 = 30;
/// What to add to a handle for the next use of its index.
const NEXT_USE: Handle = 1 << INDEX_BITS;
const HANDLE_BOUND: Handle = 1 << 48;

/// What the allocator adds to a block, as a number of cells.
pub(super) const OVERHEAD_CELLS: usize = 1;

/// Who made an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    /// This `alloc`.
    Program(FuncId, QuadId),
    /// The caller, for an argument.
    Caller,
    /// A `data` declaration.
    Data,
}

struct Object {
    /// Empty once freed.
    cells: Box<[Slot]>,
    handle: Handle,
    owner: Owner,
    is_freed: bool,
}

#[derive(Default)]
pub(super) struct Heap {
    objects: Vec<Object>,
    /// Handles whose indices are free, so that a long run needs only as many rows as it has live objects.
    reusable: Vec<Handle>,
}

#[inline(always)]
fn index(handle: Handle) -> usize {
    (handle % NEXT_USE) as usize
}

/// Exactly `count` cells. A `Vec` that grew to that size would have room for at least four.
pub(super) fn filled_cells(count: usize, filler: Slot, budget: &mut Budget) -> Result<Box<[Slot]>, Stop> {
    budget.take::<Slot>(count.saturating_add(OVERHEAD_CELLS))?;
    let mut cells = Vec::new();
    cells.try_reserve_exact(count).map_err(|_| Stop::Limit(Limit::Memory))?;
    cells.resize(count, filler);
    Ok(cells.into_boxed_slice())
}

impl Heap {
    /// Makes an object of `count` unset cells.
    pub fn alloc(&mut self, count: u64, owner: Owner, budget: &mut Budget) -> Result<Slot, Stop> {
        let cells = filled_cells(usize::try_from(count).unwrap_or(usize::MAX), Slot::UNSET, budget)?;
        let fresh = self.objects.len() as Handle;
        let handle = match self.reusable.pop() {
            Some(handle) => handle,
            None if fresh < NEXT_USE => NEXT_USE + fresh,
            None => return Err(Stop::Limit(Limit::Memory)),
        };
        let object = Object { cells, handle, owner, is_freed: false };
        if let Some(row) = self.objects.get_mut(index(handle)) {
            *row = object;
        } else {
            // A row pays for its place among the reusable ones now, so that `free` never lacks memory.
            budget.take::<Handle>(1)?;
            budget.reserve(&mut self.objects, 1)?;
            self.objects.push(object);
        }
        Ok(Slot::reference(handle, 0))
    }

    /// Makes an object that holds `cells`.
    pub fn add(&mut self, cells: &[Slot], owner: Owner, budget: &mut Budget) -> Result<Slot, Stop> {
        let reference = self.alloc(cells.len() as u64, owner, budget)?;
        self.objects[index(reference.handle())].cells.copy_from_slice(cells);
        Ok(reference)
    }

    pub fn free(&mut self, reference: Slot, budget: &mut Budget) -> Result<(), Stop> {
        let handle = reference.handle();
        match self.live(handle) {
            None if handle == 0 => return Err(Stop::fault("`free` of null")),
            None => return Err(Stop::fault("`free` of an object that is already freed")),
            Some(object) if object.owner == Owner::Data => {
                return Err(Stop::fault("`free` of constant data"));
            }
            Some(_) if reference.bits != 0 => {
                let offset = reference.bits as i64;
                return Err(Stop::fault(format!("`free` of cell {offset} of an object, not of its start")));
            }
            Some(_) => {}
        }
        let object = &mut self.objects[index(handle)];
        object.is_freed = true;
        budget.give_back::<Slot>(std::mem::take(&mut object.cells).len() + OVERHEAD_CELLS);
        self.reusable.extend(Some(handle + NEXT_USE).filter(|&next| next < HANDLE_BOUND));
        Ok(())
    }

    fn live(&self, handle: Handle) -> Option<&Object> {
        self.objects.get(index(handle)).filter(|object| object.handle == handle && !object.is_freed)
    }

    /// The cells of an object, unless it was freed.
    pub fn cells(&self, handle: Handle) -> Option<&[Slot]> {
        self.live(handle).map(|object| &object.cells[..])
    }

    /// The cells of every object.
    pub fn all_cells(&self) -> impl Iterator<Item = &[Slot]> {
        self.objects.iter().map(|object| &object.cells[..])
    }

    #[inline(always)]
    pub fn load(&self, at: Slot, ty: CellType) -> Result<Slot, Stop> {
        if let Some(object) = self.objects.get(index(at.handle()))
            && object.handle == at.handle()
            && let Some(&cell) = usize::try_from(at.bits).ok().and_then(|at| object.cells.get(at))
            && cell.holds(ty)
        {
            return Ok(cell);
        }
        Err(self.bad_access(at, Some(ty)))
    }

    #[inline(always)]
    pub fn store(&mut self, at: Slot, cell: Slot) -> Result<(), Stop> {
        if let Some(object) = self.objects.get_mut(index(at.handle()))
            && object.handle == at.handle()
            && object.owner != Owner::Data
            && let Some(place) = usize::try_from(at.bits).ok().and_then(|at| object.cells.get_mut(at))
        {
            *place = cell;
            return Ok(());
        }
        Err(self.bad_access(at, None))
    }

    /// Says why a load of type `loaded`, or else a store, failed.
    #[cold]
    fn bad_access(&self, at: Slot, loaded: Option<CellType>) -> Stop {
        let Some(cells) = self.cells(at.handle()) else {
            return Stop::fault(if at.handle() == 0 { "access through null" } else { "access after `free`" });
        };
        let (offset, count) = (at.bits as i64, cells.len());
        let cell = usize::try_from(offset).ok().and_then(|offset| cells.get(offset));
        Stop::fault(match (cell.map(|cell| cell.cell_type()), loaded) {
            (None, _) => format!("access out of bounds: cell {offset} of an object of {count}"),
            (_, None) => "store to constant data".to_owned(),
            (Some(None), _) => format!("cell {offset} is read before it is set"),
            (Some(Some(held)), Some(ty)) => format!("cell {offset} holds {held}, but is read as {}", ty.ty()),
        })
    }

    /// The `alloc` of each object that the program made and has not freed.
    pub fn leaks(&self) -> impl Iterator<Item = (FuncId, QuadId)> {
        self.objects.iter().filter_map(|object| match object.owner {
            Owner::Program(func, quad) if !object.is_freed => Some((func, quad)),
            _ => None,
        })
    }
}
