//! Linear memory.

use std::ops::Range;

use cranelift_entity::EntityRef;

use super::intrinsics::MemoryOp;
use super::outcome::Stop;
use super::slot::Slot;
use super::store::Store;
use crate::{Access, Const, MemoryId, Type, Width};

/// An address, a length or an index of type `ty`, which has no sign.
#[inline]
pub(super) fn unsigned(slot: Slot, ty: Type) -> u64 {
    if ty == Type::INT { u64::from(slot.bits as u32) } else { slot.bits }
}

/// The range of `length` items at `start`, if it is within `size`.
#[inline]
pub(super) fn within(size: usize, start: u64, length: u64) -> Result<Range<usize>, Stop> {
    match start.checked_add(length) {
        Some(end) if end <= size as u64 => Ok(start as usize..end as usize),
        _ => Err(Stop::Trap("access out of bounds")),
    }
}

impl Store<'_> {
    #[inline]
    fn accessed(&mut self, access: Access, address: Slot) -> Result<&mut [u8], Stop> {
        let address = unsigned(address, self.module.decls.memories[access.memory].address);
        let bytes = &mut self.memories[access.memory.index()];
        let range =
            within(bytes.len(), address.saturating_add(access.offset.into()), access.width.bytes().into())?;
        Ok(&mut bytes[range])
    }

    pub fn load_linear(&mut self, access: Access, address: Slot, ty: Type) -> Result<Slot, Stop> {
        let bytes = self.accessed(access, address)?;
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        if access.width == Width::Bits128 {
            return self.vector(bits);
        }
        let spare = if access.signed { 64 - access.width.bytes() * 8 } else { 0 };
        Ok(Slot::literal(Const::from_bits(ty, ((bits as i64) << spare >> spare) as u64)))
    }

    pub fn store_linear(&mut self, access: Access, address: Slot, value: Slot) -> Result<(), Stop> {
        let bits = if access.width == Width::Bits128 { self.vector_bits(value) } else { value.bits.into() };
        let bytes = self.accessed(access, address)?;
        bytes.copy_from_slice(&bits.to_le_bytes()[..bytes.len()]);
        Ok(())
    }

    /// Runs `op` on the first memory, and gives its result if it has one.
    pub fn run_memory_op(&mut self, op: MemoryOp, operands: &[Slot]) -> Result<Option<Slot>, Stop> {
        let (bytes, memory) = (&mut self.memories[0], &self.module.decls.memories[MemoryId(0)]);
        let operand = |index: usize| unsigned(operands[index], memory.address);
        let result = |value: u64| Some(Slot::literal(Const::from_bits(memory.address, value)));
        let pages = bytes.len() as u64 / memory.page;
        Ok(match op {
            MemoryOp::Size => result(pages),
            MemoryOp::Grow => {
                // The size has to fit in an address too.
                let highest = if memory.address == Type::INT { u32::MAX.into() } else { u64::MAX };
                let addressable = (highest / memory.page).saturating_add(1).min(highest);
                if pages.saturating_add(operand(0)) > memory.limits.max.unwrap_or(addressable) {
                    return Ok(result(u64::MAX));
                }
                self.budget.extend(bytes, operand(0).saturating_mul(memory.page), 0)?;
                result(pages)
            }
            MemoryOp::Fill => {
                let range = within(bytes.len(), operand(0), operand(2))?;
                bytes[range].fill(operand(1) as u8);
                None
            }
            MemoryOp::Copy => {
                let to = within(bytes.len(), operand(0), operand(2))?;
                let from = within(bytes.len(), operand(1), operand(2))?;
                bytes.copy_within(from, to.start);
                None
            }
        })
    }
}
