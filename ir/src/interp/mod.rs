//! Runs programs. This is the definition that passes are tested against, so it checks every fault.
//!
//! ```
//! use quad_ir::interp::{Interpreter, Outcome};
//! use quad_ir::{Builder, Const, Function, Module, Op, Operand, Operator, Type};
//!
//! let mut func = Function::new();
//! let x = func.add_param(Type::INT);
//! let mut build = Builder::new(&mut func);
//! let doubled = build.compute(Operator::Mul, &[x.into(), Operand::int(2)]);
//! build.push(Op::Print, &[], &[doubled.into()]);
//! build.ret(&[]);
//! let mut module = Module::default();
//! let main = module.define("main", &[], func);
//!
//! let mut output = Vec::new();
//! let run = Interpreter::new(&module).output(&mut output).run(main, &[Const::int(21).into()]);
//! assert_eq!((run.outcome, run.executed), (Outcome::Returned(vec![]), 3));
//! assert_eq!(output, b"42\n");
//! ```
//!
//! A function is decoded into a flat array (`code`) when it is first called. `execute` runs the common
//! quads from that array, and `rare` runs all other quads straight from the function. `calls` joins
//! the two, `stack` holds their frames, and `exceptions` unwinds them. `intrinsics` lists those that can
//! run. `heap` holds cells, and `managed` the records and arrays that `objects` works on. The module must
//! have passed [`verify`](crate::verify).

mod calls;
mod code;
mod exceptions;
mod execute;
mod heap;
mod host;
mod instantiate;
mod intrinsics;
mod linear;
mod managed;
mod objects;
mod outcome;
mod rare;
mod show;
mod slot;
mod stack;
mod store;
mod value;

use std::io::{BufReader, Read, Write};

pub use exceptions::catches_division;
pub use host::{Host, HostCall, Step};
pub use outcome::{Limit, Limits, Outcome, Problem, Site};
pub use stack::Callers;
pub use store::State;
pub use value::{Bril, Kind, Value};

use crate::{Const, FuncId, Module, Type, TypeId};
use calls::Machine;
use code::Program;
use host::{Hook, NoHook, World};
use instantiate::Given;
use store::Store;

/// Sets up one run of a module. By default output is dropped and the input is empty.
pub struct Interpreter<'m, 'io> {
    module: &'m Module,
    limits: Limits,
    world: World<'io>,
    given: Given,
}

/// A run that has ended.
pub struct Run<'m> {
    /// How it ended.
    pub outcome: Outcome,
    /// How many quads it executed, not counting [implicit](crate::Function::is_implicit) ones.
    pub executed: u64,
    /// The calls that were in progress, if it did not return.
    pub callers: Callers,
    store: Store<'m>,
    results: Vec<(slot::Slot, Type)>,
    reached_end: bool,
}

impl Run<'_> {
    /// All that the caller can see now. Its values are the results, or the exception that nothing caught.
    pub fn state(&self) -> State {
        State { reached_end: self.reached_end, ..self.store.state(&self.results) }
    }

    /// As [`Run::state`], but with only the results and their objects, so that no other memory is copied.
    pub fn results(&self) -> State {
        State { reached_end: self.reached_end, ..self.store.reached_from(&self.results) }
    }
}

impl<'m, 'io> Interpreter<'m, 'io> {
    /// Prepares to run a verified module.
    pub fn new(module: &'m Module) -> Self {
        Interpreter { module, limits: Limits::default(), world: World::default(), given: Given::default() }
    }

    /// Sets the limits.
    pub fn limits(self, limits: Limits) -> Self {
        Interpreter { limits, ..self }
    }

    /// Sends `print` and `putchar` to `output`, which is flushed only before waiting for input.
    pub fn output(mut self, output: &'io mut dyn Write) -> Self {
        self.world.output = Some(output);
        self
    }

    /// Makes `getchar` read from `input`.
    pub fn input(mut self, input: &'io mut dyn Read) -> Self {
        self.world.input = Some(BufReader::new(input));
        self
    }

    /// Lets `host` answer what would end the run as [`Outcome::External`]. Imported globals start as zero.
    pub fn host(mut self, host: &'io mut dyn Host) -> Self {
        self.world.host = Some(host);
        self
    }

    /// Adds an array that the caller owns, and gives a reference to pass as an argument. Pass it twice,
    /// or at another offset, to alias it. The arrays are the first of [`State::objects`], in order.
    /// A parameter of a declared array type gets a copy.
    pub fn array(&mut self, cells: impl IntoIterator<Item = Const>) -> Value {
        self.given.arrays.push(cells.into_iter().collect());
        Value::Ref { object: self.given.arrays.len() as u32 - 1, offset: 0 }
    }

    /// Adds a record or an array of a declared type that the caller owns, and gives a reference to pass as an
    /// argument or to put in a later object. These objects follow the arrays in [`State::objects`], in order.
    pub fn object(&mut self, ty: TypeId, members: Vec<Value>) -> Value {
        self.given.objects.push((ty, members));
        Value::Object { object: self.given.objects.len() as u32 - 1, kind: Kind::Instance(ty) }
    }

    /// Runs the module's start function, if it has one, and then `func`.
    pub fn run(self, func: FuncId, arguments: &[Value]) -> Run<'m> {
        self.run_hooked(func, arguments, NoHook)
    }

    /// As [`Interpreter::run`], but calls `hook` before each quad, implicit ones included.
    pub fn run_with_hook(self, func: FuncId, arguments: &[Value], hook: impl FnMut(&Step<'_>)) -> Run<'m> {
        self.run_hooked(func, arguments, hook)
    }

    fn run_hooked<H: Hook>(self, func: FuncId, arguments: &[Value], mut hook: H) -> Run<'m> {
        let program = Program::new(self.module, H::IS_USED);
        let mut store = Store::new(self.module, self.limits.memory);
        let mut machine = Machine::new(&program, &mut store, self.world, self.limits);
        let ended = machine.run_module(func, arguments, &self.given, &mut hook);
        let (executed, reached_end) = (self.limits.steps - machine.fuel, machine.reached_end);
        let thrown = machine.exceptions.in_flight.map(|exception| (exception, Type::EXNREF));
        let callers = machine.stack.describe(self.module);
        match ended {
            Ok(results) => Run {
                outcome: Outcome::Returned(store.values(&results)),
                executed,
                callers,
                store,
                results,
                reached_end,
            },
            Err(outcome) => {
                let results = thrown.filter(|_| matches!(outcome, Outcome::Threw(_))).into_iter().collect();
                Run { outcome, executed, callers, store, results, reached_end: false }
            }
        }
    }
}
