//! Throwing and catching. Only a division by zero makes an exception, which is Java's `ArithmeticException`.
//!
//! A Java handler takes it with the intrinsic `exception`, which names the classes that it catches, and may
//! throw it again with `athrow`. A handler with no such intrinsic catches everything.

use rustc_hash::FxHashSet;

use super::calls::Machine;
use super::heap::Owner;
use super::outcome::Stop;
use super::slot::{Handle, Slot};
use super::stack::Frame;
use crate::eval::EvalError;
use crate::{Block, Function, Intrinsic, Op, Type};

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

/// Whether `intrinsic` takes a division by zero, if it takes an exception at all.
fn takes_division(intrinsic: &Intrinsic) -> Option<bool> {
    (intrinsic.name == "exception" && intrinsic.signature.results == [Type::REF])
        .then(|| intrinsic.immediates.split(" | ").any(catches_division))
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
        path.flat_map(|block| func.quads(block))
            .find_map(
                |quad| if let Op::Intrinsic(id) = quad.op { takes_division(&intrinsics[id]) } else { None },
            )
            .unwrap_or(true)
    }

    /// Gives the exception, if `intrinsic` takes it. Throws, if `intrinsic` throws one that was taken.
    pub fn handle_exception(&mut self, intrinsic: &Intrinsic) -> Result<Option<Slot>, Stop> {
        let exceptions = &mut self.exceptions;
        match self.passed[..] {
            [thrown] if intrinsic.name == "athrow" && exceptions.taken.contains(&thrown.handle()) => {
                exceptions.rethrown = Some(thrown);
                Err(Stop::Throw(EvalError::DivisionByZero))
            }
            [] if takes_division(intrinsic) == Some(true) => {
                let exception = match exceptions.rethrown.take() {
                    Some(exception) => exception,
                    None => self.store.heap.alloc(1, Owner::Caller, &mut self.store.budget)?,
                };
                exceptions.taken.insert(exception.handle());
                Ok(Some(exception))
            }
            _ => Ok(None),
        }
    }
}
