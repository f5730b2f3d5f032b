//! A run from start to end: entering and leaving functions.

use cranelift_entity::EntityRef;

use super::Value;
use super::code::{Code, Program};
use super::exceptions::Exceptions;
use super::execute::Exit;
use super::host::{Hook, World};
use super::instantiate::Given;
use super::outcome::{Limits, Outcome, Site, Stop};
use super::slot::Slot;
use super::stack::{Frame, Stack};
use super::store::Store;
use crate::{FuncId, Origin, Type};

/// Values with their types.
type Results = Vec<(Slot, Type)>;

pub(super) struct Machine<'p, 'm, 'io> {
    pub program: &'p Program<'m>,
    pub store: &'p mut Store<'m>,
    pub world: World<'io>,
    /// How many more quads may run.
    pub fuel: u64,
    pub reached_end: bool,
    pub stack: Stack<'p>,
    /// Arguments or results on their way from one frame to another.
    pub passed: Vec<Slot>,
    pub exceptions: Exceptions,
}

/// What to do after a rare quad.
pub(super) enum Flow {
    Continue,
    /// Leave the function, with the passed values as its results.
    Return,
}

impl<'p, 'm, 'io> Machine<'p, 'm, 'io> {
    pub fn new(
        program: &'p Program<'m>,
        store: &'p mut Store<'m>,
        world: World<'io>,
        limits: Limits,
    ) -> Self {
        let (stack, passed, exceptions) = (Stack::new(limits.depth), Vec::new(), Exceptions::default());
        Machine { program, store, world, fuel: limits.steps, reached_end: false, stack, passed, exceptions }
    }

    pub fn run_module(
        &mut self,
        func: FuncId,
        arguments: &[Value],
        given: &Given,
        hook: &mut impl Hook,
    ) -> Result<Results, Outcome> {
        let module = self.store.module;
        self.store.instantiate(self.world.host.is_some()).map_err(|stop| stop.at(None))?;
        self.store.adopt(given)?;
        if let Some(start) = module.decls.start.filter(|&start| start != func) {
            self.run_function(start, &[], hook)?;
        }
        let results = self.run_function(func, arguments, hook)?;
        if module.decls.must_free
            && module.decls.functions[func].name == "main"
            && let Some((func, quad)) = self.store.heap.leaks().next()
        {
            let message =
                format!("memory is never freed (objects left: {})", self.store.heap.leaks().count());
            return Err(Stop::fault(message).at(Some(Site::new(module, func, quad))));
        }
        Ok(results)
    }

    fn run_function(
        &mut self,
        id: FuncId,
        arguments: &[Value],
        hook: &mut impl Hook,
    ) -> Result<Results, Outcome> {
        self.pass_arguments(id, arguments).map_err(Outcome::BadArguments)?;
        let Some(code) = self.program.code(id) else {
            self.call_bodiless(id).map_err(|stop| self.conclude(stop, None))?;
            return Ok(self.results(id));
        };
        let mut frame = self.enter(code, 0).map_err(|stop| stop.at(None))?;
        loop {
            match self.run_frames(&mut frame, hook) {
                Ok(true) => {
                    self.reached_end = true;
                    return Ok(self.live_registers(frame));
                }
                Ok(false) => return Ok(self.results(id)),
                Err(stop) => {
                    let site = Site::new(self.store.module, frame.code.id, frame.quad().id);
                    let stop = self.explain(stop, frame);
                    self.recover(stop, &mut frame).map_err(|stop| self.conclude(stop, Some(site)))?;
                }
            }
        }
    }

    fn pass_arguments(&mut self, id: FuncId, arguments: &[Value]) -> Result<(), String> {
        let decls = &self.store.module.decls;
        let (name, params) = (&decls.functions[id].name, &decls.signature(id).params);
        if arguments.len() != params.len() {
            let plural = if params.len() == 1 { "" } else { "s" };
            return Err(format!("`{name}` takes {} argument{plural}, not {}", params.len(), arguments.len()));
        }
        self.passed.clear();
        for (number, (argument, &ty)) in (1..).zip(arguments.iter().zip(params)) {
            let slot = self.store.slot(argument, ty);
            self.passed.push(slot.ok_or_else(|| format!("argument {number} of `{name}` must be {ty}"))?);
        }
        Ok(())
    }

    fn results(&self, id: FuncId) -> Results {
        let types = &self.store.module.decls.signature(id).results;
        self.passed.iter().copied().zip(types.iter().copied()).collect()
    }

    fn live_registers(&self, Frame { code, base, .. }: Frame<'p>) -> Results {
        let live = code.func.live_out().iter();
        live.map(|&reg| (code.operand(&self.stack.slots[base..], reg), code.func.type_of(reg))).collect()
    }

    /// Runs until the outermost function leaves, and says whether it did so at a fragment's end.
    fn run_frames(&mut self, current: &mut Frame<'p>, hook: &mut impl Hook) -> Result<bool, Stop> {
        loop {
            if let Exit::End = self.execute(current, hook)? {
                return Ok(true);
            }
            if let Flow::Return = self.rare(current)? {
                if !self.leave(current) {
                    return Ok(false);
                }
                self.receive(*current);
            }
        }
    }

    /// Gives the passed values to the registers that the current quad of `frame` defines.
    pub fn receive(&mut self, frame: Frame<'p>) {
        for (def, &value) in frame.quad().defs.iter().zip(&self.passed) {
            self.stack.slots[frame.base + def.index()] = value;
        }
    }

    /// Makes a frame for `code` at `base`, with the passed values as its arguments.
    fn enter(&mut self, code: &'p Code<'p>, base: usize) -> Result<Frame<'p>, Stop> {
        let frame = self.stack.open(code, base, &mut self.store.budget)?;
        for (param, &value) in code.func.params().iter().zip(&self.passed) {
            self.stack.slots[base + param.index()] = value;
        }
        Ok(frame)
    }

    /// Goes back to the caller, if there is one.
    pub fn leave(&mut self, current: &mut Frame<'p>) -> bool {
        self.stack.callers.pop().map(|caller| *current = caller).is_some()
    }

    /// Calls `callee` with the passed values.
    pub fn call(&mut self, current: &mut Frame<'p>, callee: FuncId) -> Result<(), Stop> {
        let Some(code) = self.program.code(callee) else {
            self.call_bodiless(callee)?;
            self.receive(*current);
            return Ok(());
        };
        self.stack.suspend(*current, &mut self.store.budget)?;
        *current = self.enter(code, current.top())?;
        Ok(())
    }

    pub fn tail_call(&mut self, current: &mut Frame<'p>, callee: FuncId) -> Result<Flow, Stop> {
        let Some(code) = self.program.code(callee) else {
            return self.call_bodiless(callee).map(|()| Flow::Return);
        };
        *current = self.enter(code, current.base)?;
        Ok(Flow::Continue)
    }

    /// Replaces the passed arguments by the results of a function that has no body.
    #[inline(never)]
    fn call_bodiless(&mut self, id: FuncId) -> Result<(), Stop> {
        let decls = &self.store.module.decls;
        let (decl, signature) = (&decls.functions[id], decls.signature(id));
        self.passed = match decl.origin {
            Origin::Builtin(builtin) => self.world.builtin(builtin, signature, &self.passed)?,
            _ => self.world.ask_host(self.store, (&decl.name, signature), false, &self.passed)?,
        };
        Ok(())
    }

    /// Names the operand that was unset.
    fn explain(&self, stop: Stop, frame: Frame<'p>) -> Stop {
        let Stop::Unset = stop else { return stop };
        let culprit = frame.quad().operands.iter().find_map(|&operand| {
            let slot = frame.code.operand(&self.stack.slots[frame.base..], operand);
            (!slot.is_usable())
                .then(|| Stop::unset(frame.code.func, frame.quad().op, operand, slot.is_undef()))
        });
        culprit.unwrap_or(stop)
    }
}
