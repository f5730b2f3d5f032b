//! Throwing and catching. Only a division by zero makes an exception, which is Java's `ArithmeticException`.
//!
//! A Java handler takes it with the intrinsic `exception`, which names the classes that it catches, and may
//! throw it again with `athrow`. A handler with no such intrinsic catches everything.

use rustc_hash::FxHashSet;

use super::calls::Machine;
use super::heap::Owner;
use super::intrinsics::Known;
use super::outcome::Stop;
use super::slot::{Handle, Slot};
use super::stack::Frame;
use crate::eval::EvalError;
use crate::{Block, Function, Op};

/// The exceptions that handlers have taken, as objects.
#[derive(Default)]
pub(super) struct Exceptions {
    taken: FxHashSet<Handle>,
    /// The one that has been thrown again, until a handler takes it.
    rethrown: Option<Slot>,
}

/// Whether a Java handler for `class`, which is `any` for a `finally`, catches a division by zero.
pub fn catches_division(class: &str) -> bool {
    let name = class.strip_prefix("java.lang.");
    class == "any"
        || matches!(name, Some("ArithmeticException" | "RuntimeException" | "Exception" | "Throwable"))
}

impl Exceptions {
    pub fn was_taken(&self, exception: Slot) -> bool {
        self.taken.contains(&exception.handle())
    }

    /// Throws an exception that a handler has taken.
    pub fn rethrow(&mut self, exception: Slot) -> Stop {
        self.rethrown = Some(exception);
        Stop::Throw(EvalError::DivisionByZero)
    }
}

impl<'p> Machine<'p, '_, '_> {
    /// Goes to the first handler that catches the exception, in this frame or a caller's, if there is one.
    pub fn unwind(&mut self, current: &mut Frame<'p>) -> bool {
        loop {
            let func = current.code.func;
            if let Some(Op::Catch(table)) = func.next_quad(current.quad().id).map(|next| func.op(next))
                && let Some(&handler) = func.targets(table)[1..].iter().find(|&&it| self.catches(func, it))
            {
                current.next = current.code.starts[handler] as usize;
                return true;
            }
            if !self.leave(current) {
                return false;
            }
        }
    }

    /// A pass may have put quads and jumps before the handler's `exception`, but nothing that throws.
    fn catches(&self, func: &Function, handler: Block) -> bool {
        let next = |&block: &Block| match func.terminator(block).op {
            Op::Jump(target) => Some(target),
            _ => None,
        };
        let intrinsics = &self.store.module.decls.intrinsics;
        let path = std::iter::successors(Some(handler), next).take(func.block_bound());
        let mut known = path.flat_map(|block| func.quads(block)).filter_map(|quad| match quad.op {
            Op::Intrinsic(id) => Known::of(&intrinsics[id]),
            _ => None,
        });
        let verdict =
            |it| if let Known::Exception { catches_division } = it { Some(catches_division) } else { None };
        known.find_map(verdict).unwrap_or(true)
    }

    /// Gives a handler the exception that it has caught.
    pub fn take_exception(&mut self) -> Result<Slot, Stop> {
        let exception = match self.exceptions.rethrown.take() {
            Some(exception) => exception,
            None => self.store.heap.alloc(1, Owner::Caller, &mut self.store.budget)?,
        };
        self.exceptions.taken.insert(exception.handle());
        Ok(exception)
    }
}
