//! Throwing and catching.
//!
//! An exception is an object in the managed heap, and an `exnref` refers to that. A thrown record is its own
//! exception.
//!
//! In a file of format 1, a Java handler has no `caught`. It takes a division by zero with the intrinsic
//! `exception`, which names the classes that it catches, and may throw it again with `athrow`.

use rustc_hash::FxHashSet;

use super::Kind;
use super::calls::Machine;
use super::heap::Owner;
use super::intrinsics::Known;
use super::outcome::{Outcome, Problem, Site, Stop, cause};
use super::slot::{Handle, Slot};
use super::stack::Frame;
use crate::{Block, Failure, Family, Function, Handles, Op, TagId, Type};

#[derive(Default)]
pub(super) struct Exceptions {
    /// The last one that was thrown. It is no root: nothing is allocated before its `caught` or the run's end.
    pub in_flight: Option<Slot>,
    /// What the intrinsic `exception` has given.
    taken: FxHashSet<Handle>,
    /// The one of those that has been thrown again, until a handler takes it.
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
        Stop::Fail(Failure::Division)
    }
}

impl<'p> Machine<'p, '_, '_> {
    /// Makes the exception that the current quad of `frame`, a `throw`, throws.
    pub fn throw(&mut self, frame: Frame<'p>, tag: Option<TagId>) -> Result<Stop, Stop> {
        if let Some(tag) = tag {
            self.make_room(frame, self.passed.len());
            return self.store.new_object(Kind::Tagged(tag), &self.passed).map(Stop::Throw);
        }
        let ty = frame.code.func.type_of(frame.quad().operands[0]);
        Ok(match self.passed[0] {
            thrown if !thrown.is_null() => Stop::Throw(thrown),
            _ if ty.as_managed().is_some_and(|it| it.family == Family::Object) => Stop::Fail(Failure::Null),
            _ => Stop::Trap("`throw` of a null exception"),
        })
    }

    /// If `stop` throws, goes to the first handler that catches it, in this frame or a caller's. Gives back
    /// whatever ends the run, and then leaves the stack as it was.
    pub fn recover(&mut self, stop: Stop, current: &mut Frame<'p>) -> Result<(), Stop> {
        let exception = match stop {
            Stop::Throw(exception) => exception,
            Stop::Fail(failure) => self.exception_for(failure, *current)?,
            _ => return Err(stop),
        };
        self.exceptions.in_flight = Some(exception);
        let (mut frame, mut depth) = (*current, self.stack.callers.len());
        loop {
            let (func, quad) = (frame.code.func, frame.quad());
            let is_covered = quad.op.is_terminator() || func.is_guarded(quad.id);
            let handlers = if is_covered { func.handlers(func.block_of(quad.id)) } else { &[] };
            if let Some(&handler) = handlers.iter().find(|&&it| self.catches(func, it, exception)) {
                *current = Frame { next: frame.code.starts[handler] as usize, ..frame };
                self.stack.callers.truncate(depth);
                return Ok(());
            }
            if depth == 0 {
                return Err(stop);
            }
            depth -= 1;
            frame = self.stack.callers[depth];
        }
    }

    fn exception_for(&mut self, failure: Failure, frame: Frame<'p>) -> Result<Slot, Stop> {
        let decls = &self.store.module.decls;
        let (kind, count) = match decls.failures.get(&failure) {
            Some(&id) => (Kind::Instance(id), decls.types[id].shape.fields().len()),
            None => (Kind::Failure(failure), 0),
        };
        self.make_room(frame, count);
        self.store.managed.alloc(kind, count, Slot::scalar(0), &mut self.store.budget)
    }

    /// The outcome of a run that `stop` ends.
    pub fn conclude(&mut self, stop: Stop, site: Option<Site>) -> Outcome {
        let decls = &self.store.module.decls;
        let message = match stop {
            Stop::Fail(failure) => match decls.failures.get(&failure) {
                Some(&id) => format!("{}: {}", decls.types[id].name, cause(failure)),
                None => cause(failure).to_owned(),
            },
            Stop::Throw(exception) => {
                self.exceptions.in_flight = Some(exception);
                let state = self.store.reached_from(&[(exception, Type::EXNREF)]);
                state.values.iter().flatten().map(|value| state.show(value, decls)).collect()
            }
            _ => return stop.at(site),
        };
        Outcome::Threw(Problem { message, site })
    }

    /// Runs the `caught` that is the current quad of `frame`.
    pub fn land(&mut self, frame: Frame<'p>, handles: Handles) {
        let exception = self.exceptions.in_flight.expect("only an exception leads to a `caught`");
        if let (Handles::Tag(_), Some(object)) = (handles, self.store.managed.get(exception)) {
            self.passed.extend_from_slice(&object.cells);
        }
        self.passed.push(exception);
        self.receive(frame);
    }

    fn catches(&self, func: &Function, handler: Block, exception: Slot) -> bool {
        let Some(Op::Caught(handles)) = func.landing(handler).map(|landing| landing.op) else {
            return self.catches_by_intrinsic(func, handler);
        };
        let decls = &self.store.module.decls;
        match (handles, self.store.managed.get(exception).map(|object| object.kind)) {
            (Handles::Any, _) => true,
            (Handles::Tag(wanted), Some(Kind::Tagged(thrown))) => {
                // A host gives one tag for one name.
                let name = |id: TagId| Some((decls.tags[id].import.as_ref()?, decls.tags[id].signature));
                wanted == thrown || name(wanted).is_some() && name(wanted) == name(thrown)
            }
            (Handles::Instance(wanted), Some(Kind::Instance(thrown))) => {
                decls.ancestors(thrown).any(|id| id == wanted)
            }
            _ => false,
        }
    }

    /// A pass may have put quads and jumps before the handler's `exception`, but nothing that throws. A handler
    /// with none catches everything.
    fn catches_by_intrinsic(&self, func: &Function, handler: Block) -> bool {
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
