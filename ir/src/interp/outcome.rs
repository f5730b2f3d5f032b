//! The ways in which a run ends.

use std::{fmt, io};

use super::Value;
use super::slot::Slot;
use crate::eval::EvalError;
use crate::{Diagnostic, Failure, FuncId, Module, OnFailure, Op, Operand, Position, QuadId};

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The function returned these values. For a fragment that reached its end they are its
    /// [live registers](crate::Function::live_out), in order, and `None` is one that is unset.
    Returned(Vec<Option<Value>>),
    /// The program called `exit`.
    Exited(i32),
    /// The program trapped, which is behaviour that passes keep.
    Trapped(Problem),
    /// The program has a bug, which passes may remove.
    Faulted(Problem),
    /// Nothing caught an exception. It is the one value of the run's [state](super::Run::state).
    Threw(Problem),
    /// The run reached an external function, an imported global or an intrinsic that nothing provides.
    External {
        /// Its name.
        name: String,
        /// Where it was needed.
        site: Option<Site>,
    },
    /// The run was stopped at one of its [`Limits`].
    LimitReached(Limit),
    /// The output could not be written, or the input read.
    IoFailed(io::ErrorKind),
    /// The arguments do not fit the function, for this reason.
    BadArguments(String),
}

impl Outcome {
    /// What to tell the user, unless the program returned or exited.
    pub fn diagnostic(&self) -> Option<Diagnostic> {
        let site = match self {
            Outcome::Returned(_) | Outcome::Exited(_) => return None,
            Outcome::Trapped(problem) | Outcome::Faulted(problem) | Outcome::Threw(problem) => problem.site,
            Outcome::External { site, .. } => *site,
            _ => None,
        };
        Some(Diagnostic::error(self.to_string()).at(site.and_then(|site| site.position)))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Outcome::Returned(_) => f.write_str("returned"),
            Outcome::Exited(status) => write!(f, "exited with status {status}"),
            Outcome::Trapped(problem) => write!(f, "trap: {}", problem.message),
            Outcome::Faulted(problem) => write!(f, "fault: {}", problem.message),
            Outcome::Threw(problem) => write!(f, "uncaught exception: {}", problem.message),
            Outcome::External { name, .. } => write!(f, "reached `{name}`, which is defined elsewhere"),
            Outcome::LimitReached(Limit::Steps) => f.write_str("reached the limit on steps"),
            Outcome::LimitReached(Limit::Depth) => f.write_str("reached the limit on call depth"),
            Outcome::LimitReached(Limit::Memory) => f.write_str("reached the limit on memory"),
            Outcome::IoFailed(kind) => write!(f, "input or output failed: {kind}"),
            Outcome::BadArguments(reason) => f.write_str(reason),
        }
    }
}

/// A trap, a fault or an exception.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The cause.
    pub message: String,
    /// The quad at fault; for a leak, the allocation. There is none while the module is being set up.
    pub site: Option<Site>,
}

/// A quad of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// Its function.
    pub func: FuncId,
    /// The quad.
    pub quad: QuadId,
    /// Where it is in the source.
    pub position: Option<Position>,
}

impl Site {
    pub(super) fn new(module: &Module, func: FuncId, quad: QuadId) -> Site {
        Site { func, quad, position: module.body(func).and_then(|body| body.position(quad)) }
    }
}

/// One of the [`Limits`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// [`Limits::steps`]
    Steps,
    /// [`Limits::depth`]
    Depth,
    /// [`Limits::memory`], or all that the system would give.
    Memory,
}

/// How much a run may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Executed quads. By default there is no limit.
    pub steps: u64,
    /// Calls in progress; 10 million by default.
    pub depth: usize,
    /// Bytes of cells, registers, linear memory and tables; 2 GiB by default. A cell or a register takes 16,
    /// and an object 64 more. A field or an element counts as a cell, for as long as it can be reached.
    pub memory: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { steps: u64::MAX, depth: 10_000_000, memory: 2 << 30 }
    }
}

/// Why execution cannot go on: an [`Outcome`] that is cheap to pass around, and has no site yet.
#[derive(Clone, Debug)]
pub(super) enum Stop {
    /// An operand of the current quad is unset or `undef`.
    Unset,
    Trap(&'static str),
    Arithmetic(EvalError),
    /// The current quad fails in a way that throws. The exception is yet to be made.
    Fail(Failure),
    /// This exception is thrown.
    Throw(Slot),
    Fault(Box<str>),
    External(Box<str>),
    Exit(i32),
    Limit(Limit),
    Io(io::ErrorKind),
}

/// A failure, as a message names it.
pub(super) fn cause(failure: Failure) -> &'static str {
    match failure {
        Failure::Null => "null reference",
        Failure::Bounds => "array index out of bounds",
        Failure::NegativeLength => "negative array length",
        Failure::Cast => "failed cast",
        Failure::Division => "division by zero",
    }
}

impl Stop {
    #[cold]
    pub(super) fn failed(failure: Failure, on_failure: OnFailure) -> Stop {
        match on_failure {
            OnFailure::Trap => Stop::Trap(cause(failure)),
            OnFailure::Throw => Stop::Fail(failure),
            OnFailure::Fault => Stop::fault(format!("{} in a quad that is unchecked", cause(failure))),
        }
    }

    #[cold]
    pub(super) fn fault(message: impl Into<Box<str>>) -> Stop {
        Stop::Fault(message.into())
    }

    #[cold]
    pub(super) fn unset(func: &crate::Function, op: Op, operand: Operand, is_undef: bool) -> Stop {
        let subject = match operand.reg().and_then(|reg| func.reg_name(reg)) {
            Some(name) => format!("`{name}`"),
            None if op == Op::Return && !is_undef => {
                return Stop::fault("the function ends without returning a value");
            }
            None => "an operand".to_owned(),
        };
        let state =
            if is_undef { "is `undef`, which may only be copied" } else { "is read before it is set" };
        Stop::fault(format!("{subject} {state}"))
    }

    pub(super) fn at(self, site: Option<Site>) -> Outcome {
        let problem = |message: &dyn fmt::Display| Problem { message: message.to_string(), site };
        match self {
            Stop::Unset => Outcome::Faulted(problem(&"an operand is unset")),
            Stop::Trap(message) => Outcome::Trapped(problem(&message)),
            Stop::Arithmetic(error) => Outcome::Trapped(problem(&error)),
            Stop::Fail(_) | Stop::Throw(_) => unreachable!("an exception is described from the store"),
            Stop::Fault(message) => Outcome::Faulted(problem(&message)),
            Stop::External(name) => Outcome::External { name: name.into(), site },
            Stop::Exit(status) => Outcome::Exited(status),
            Stop::Limit(limit) => Outcome::LimitReached(limit),
            Stop::Io(kind) => Outcome::IoFailed(kind),
        }
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Stop {
        Stop::Io(error.kind())
    }
}

/// Allocators grow a table of this many bytes in place, by remapping it. A smaller one is copied.
const REMAPPED_BYTES: usize = 32 << 20;

/// The bytes that a run may still take.
pub(super) struct Budget(pub usize);

impl Budget {
    /// Takes the bytes of `count` values of `T`.
    #[inline]
    pub(super) fn take<T>(&mut self, count: usize) -> Result<(), Stop> {
        match count.checked_mul(size_of::<T>()).and_then(|bytes| self.0.checked_sub(bytes)) {
            Some(rest) => self.0 = rest,
            None => return Err(Stop::Limit(Limit::Memory)),
        }
        Ok(())
    }

    #[inline]
    pub(super) fn give_back<T>(&mut self, count: usize) {
        self.0 += count * size_of::<T>();
    }

    /// Takes the bytes of `count` more items, and makes room for them.
    #[inline]
    pub(super) fn reserve<T>(&mut self, items: &mut Vec<T>, count: usize) -> Result<(), Stop> {
        self.take::<T>(count)?;
        if items.capacity() - items.len() >= count {
            return Ok(());
        }
        // The block that a copy leaves behind stays resident.
        self.take::<u8>(Some(size_of_val(&items[..])).filter(|&bytes| bytes < REMAPPED_BYTES).unwrap_or(0))?;
        items.try_reserve(count).map_err(|_| Stop::Limit(Limit::Memory))
    }

    /// Appends `count` copies of `filler`.
    pub(super) fn extend<T: Clone>(&mut self, items: &mut Vec<T>, count: u64, filler: T) -> Result<(), Stop> {
        let count = usize::try_from(count).unwrap_or(usize::MAX);
        self.reserve(items, count)?;
        items.resize(items.len() + count, filler);
        Ok(())
    }
}
