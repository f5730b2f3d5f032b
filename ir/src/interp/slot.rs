//! How a register, a global or a cell holds its value.

use cranelift_entity::EntityRef;

use super::outcome::Stop;
use crate::{Const, FuncId, Heap, Managed, Type};

/// A value whose type is known from where it is. Tags from `SET` up are values that may be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    /// A scalar as [`Const::bits`] holds it, a reference's offset, one more than the index of a function or
    /// a managed object, or a vector's index in the store.
    pub bits: u64,
    /// From the top: 48 bits of a reference's [`Handle`], and 16 of state. In a cell, the state is the
    /// [`CellType`].
    tag: u64,
}

const UNDEF: u64 = 1;
const SET: u64 = 2;
const STATE_BITS: u32 = 16;
const STATE: u64 = (1 << STATE_BITS) - 1;

/// Names an object for ever: its index in the heap, under a count of that index's uses. Null is 0.
pub(super) type Handle = u64;

/// No object has this handle. It marks a reference into the managed heap, so the collector needs no types.
const MANAGED: Handle = 1;

/// The type of what a cell holds, as a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CellType(u16);

impl CellType {
    const NAMES: u16 = Type::NAMED.len() as u16;

    pub fn new(ty: Type) -> CellType {
        let layers = std::iter::successors(Some(ty), |ty| ty.pointee());
        let (depth, innermost) = layers.enumerate().last().unwrap_or((0, ty));
        let widest = |managed| Managed { heap: Heap::Top, is_nullable: true, ..managed }.into();
        let innermost = innermost.as_managed().map_or(innermost, widest);
        let name = Type::NAMED.iter().position(|&(_, named)| named == innermost).unwrap_or_default();
        CellType(SET as u16 + depth as u16 * CellType::NAMES + name as u16)
    }

    pub fn ty(self) -> Type {
        let code = self.0 - SET as u16;
        let (_, innermost) = Type::NAMED[usize::from(code % CellType::NAMES)];
        (0..code / CellType::NAMES).fold(innermost, |ty, _| ty.reference().unwrap_or(ty))
    }
}

impl Slot {
    pub const UNSET: Slot = Slot { bits: 0, tag: 0 };

    #[inline(always)]
    pub fn scalar(bits: u64) -> Slot {
        Slot { bits, tag: SET }
    }

    pub fn literal(value: Const) -> Slot {
        Slot { bits: value.bits(), tag: if value.is_undef() { UNDEF } else { SET } }
    }

    pub fn reference(handle: Handle, offset: i64) -> Slot {
        Slot { bits: offset as u64, tag: handle << STATE_BITS | SET }
    }

    pub fn function(id: FuncId) -> Slot {
        Slot::scalar(id.index() as u64 + 1)
    }

    pub fn as_function(self) -> Option<FuncId> {
        self.bits.checked_sub(1).map(|index| FuncId::new(index as usize))
    }

    pub fn object(index: usize) -> Slot {
        Slot::reference(MANAGED, index as i64 + 1)
    }

    pub fn as_object(self) -> Option<usize> {
        (self.handle() == MANAGED).then(|| self.bits as usize - 1)
    }

    /// Whether a managed reference is null.
    pub fn is_null(self) -> bool {
        self.bits == 0
    }

    /// What all references to the same object have in common.
    pub fn identity(self) -> Slot {
        self.as_object().map_or(Slot::reference(self.handle(), 0), Slot::object)
    }

    #[inline(always)]
    pub fn handle(self) -> Handle {
        self.tag >> STATE_BITS
    }

    #[inline(always)]
    pub fn moved_by(self, cells: u64) -> Slot {
        Slot { bits: self.bits.wrapping_add(cells), ..self }
    }

    #[inline(always)]
    pub fn is_unset(self) -> bool {
        self.tag == 0
    }

    pub fn is_undef(self) -> bool {
        self.tag == UNDEF
    }

    /// Whether it is neither unset nor `undef`.
    #[inline(always)]
    pub fn is_usable(self) -> bool {
        self.tag >= SET
    }

    /// The slot, if it may be used.
    #[inline(always)]
    pub fn usable(self) -> Result<Slot, Stop> {
        if self.is_usable() { Ok(self) } else { Err(Stop::Unset) }
    }

    /// This value as a cell holds it.
    #[inline(always)]
    pub fn in_cell(self, ty: CellType) -> Slot {
        Slot { tag: self.tag & !STATE | u64::from(ty.0), ..self }
    }

    /// Whether this cell holds a value of type `ty`.
    #[inline(always)]
    pub fn holds(self, ty: CellType) -> bool {
        self.tag as u16 == ty.0
    }

    /// The type of what this cell holds, unless it is unset.
    pub fn cell_type(self) -> Option<Type> {
        self.is_usable().then(|| CellType(self.tag as u16).ty())
    }

    /// A literal as a cell holds it. A cell cannot hold `undef`, so that leaves it unset.
    pub fn literal_cell(value: Const) -> Slot {
        Slot::literal(value).usable().map_or(Slot::UNSET, |slot| slot.in_cell(CellType::new(value.ty())))
    }
}
