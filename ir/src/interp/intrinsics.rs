//! The intrinsics that the interpreter can run. This is the one place that knows their names.

use super::calls::Machine;
use super::exceptions::catches_division;
use super::outcome::Stop;
use super::slot::Slot;
use crate::{Const, Intrinsic, IntrinsicId, Type};

/// What an intrinsic does.
#[derive(Clone, Copy)]
pub(super) enum Known {
    /// Gives a constant that passes cannot see.
    Opaque(Const),
    /// Starts a Java handler, and gives it the exception.
    Exception {
        catches_division: bool,
    },
    /// Java's `athrow`.
    Throw,
    Memory(MemoryOp),
}

/// An operation on a whole linear memory.
#[derive(Clone, Copy)]
pub(super) enum MemoryOp {
    Size,
    Grow,
    Fill,
    Copy,
}

impl Known {
    /// Goes by the name and the number of operands and results. Any other intrinsic is the host's to run.
    pub fn of(intrinsic: &Intrinsic) -> Option<Known> {
        let Intrinsic { name, immediates, signature, .. } = intrinsic;
        Some(match (name.as_str(), signature.params.len(), &signature.results[..]) {
            ("exception", 0, [Type::REF]) => {
                Known::Exception { catches_division: immediates.split(" | ").any(catches_division) }
            }
            ("athrow", 1, _) => Known::Throw,
            ("memory.size", 0, [_]) => Known::Memory(MemoryOp::Size),
            ("memory.grow", 1, [_]) => Known::Memory(MemoryOp::Grow),
            ("memory.fill", 3, []) => Known::Memory(MemoryOp::Fill),
            ("memory.copy", 3, []) => Known::Memory(MemoryOp::Copy),
            _ => Known::Opaque(intrinsic.as_opaque()?),
        })
    }
}

impl Machine<'_, '_, '_> {
    /// Runs an intrinsic on the passed values, and gives its results.
    pub fn intrinsic(&mut self, id: IntrinsicId) -> Result<Vec<Slot>, Stop> {
        let intrinsic = &self.store.module.decls.intrinsics[id];
        match Known::of(intrinsic) {
            Some(Known::Opaque(value)) => Ok(vec![Slot::literal(value)]),
            Some(Known::Exception { catches_division: true }) => Ok(vec![self.take_exception()?]),
            Some(Known::Throw) if self.exceptions.was_taken(self.passed[0]) => {
                Err(self.exceptions.rethrow(self.passed[0]))
            }
            // Only formats understand the immediates that choose among several memories.
            Some(Known::Memory(op)) if self.store.memories.len() == 1 => {
                Ok(self.store.run_memory_op(op, &self.passed)?.into_iter().collect())
            }
            _ => self.world.ask_host(self.store, (&intrinsic.name, &intrinsic.signature), true, &self.passed),
        }
    }
}
