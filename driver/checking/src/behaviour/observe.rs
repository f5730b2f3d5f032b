//! One run, with all that it shows. A stand-in answers its external calls.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;

use quad_ir::interp::{Host, HostCall, Interpreter, Limit, Limits, Outcome, State, Step, Value};
use quad_ir::{
    Const, Declarations, Effects, FuncId, Function, Item, Member, Module, OnFailure, Op, Operator, Reg, Type,
};

use super::Invocation;
use super::state::{is_exported, is_nan, is_shared, is_visible};
use super::trace::{Counts, Digests, ExternalCall, Trace};

/// All that one run showed.
#[derive(Clone, Debug)]
pub struct Behaviour {
    /// How it ended.
    pub outcome: Outcome,
    /// How many quads it executed.
    pub executed: u64,
    /// What it printed, up to [`KEPT_OUTPUT`](super::KEPT_OUTPUT) bytes.
    pub output: Vec<u8>,
    /// Its external calls, in order; of very many, only the first.
    pub calls: Vec<ExternalCall>,
    /// What could be seen at its end.
    pub state: State,
    /// What to call each of the state's values.
    pub(super) value_names: Vec<String>,
    /// All its events, kept or not.
    pub(super) counts: Counts,
    pub(super) digests: Digests,
    /// Whether some calls could see more than was recorded.
    pub(super) has_gaps: bool,
    /// What it ran under, so that it can be repeated.
    pub(super) limits: Limits,
}

impl Behaviour {
    /// Whether the step limit stopped the run.
    pub fn was_cut_off(&self) -> bool {
        self.outcome == Outcome::LimitReached(Limit::Steps)
    }

    /// Whether the run ended in a way that passes must keep.
    pub fn is_complete(&self, invocation: &Invocation) -> bool {
        match self.outcome {
            Outcome::Returned(_) | Outcome::Exited(_) | Outcome::Threw(_) => true,
            Outcome::Trapped(_) => !invocation.traps_are_faults,
            _ => false,
        }
    }

    /// Whether `output` is all that it printed.
    pub fn has_all_output(&self) -> bool {
        self.output.len() as u64 == self.counts.bytes
    }

    pub(super) fn is_behind(&self, other: &Behaviour) -> bool {
        self.counts.min(other.counts) != other.counts
    }
}

/// How many quads run before one that can show a NaN's sign or payload, if any does within `steps`.
pub(super) fn steps_until_nan_bits_are_read(
    module: &Module,
    invocation: &Invocation,
    steps: u64,
) -> Option<u64> {
    let (mut executed, mut found) = (0, None);
    let mut hook = |step: &Step<'_>| {
        let Some(func) = module.body(step.func) else { return };
        let quad = func.quad(step.quad);
        if let Op::Compute(Operator::Bitcast | Operator::Copysign) | Op::LinearStore(_) = quad.op
            && let Some(reg) = quad.operands.last().and_then(|operand| operand.reg())
            && step.reg(reg).is_some_and(|value| is_nan(&value))
        {
            found = found.or(Some(executed));
        }
        executed += u64::from(!func.is_implicit(step.quad));
    };
    let limits = Limits { steps, ..invocation.limits };
    observe(module, module, invocation, limits, Counts::default(), Some(&mut hook));
    found
}

/// Runs `module`, which is `original` or was made from it. The digests of its events stop at `horizon`.
pub(super) fn observe(
    module: &Module,
    original: &Module,
    invocation: &Invocation,
    limits: Limits,
    horizon: Counts,
    hook: Option<&mut dyn FnMut(&Step<'_>)>,
) -> Behaviour {
    let Some(entry) = Entry::find(module, original, invocation) else {
        let outcome = Outcome::BadArguments(format!("there is no function `{}`", invocation.function));
        let (output, calls, state, value_names, counts, digests, has_gaps) = Default::default();
        return Behaviour {
            outcome,
            executed: 0,
            output,
            calls,
            state,
            value_names,
            counts,
            digests,
            has_gaps,
            limits,
        };
    };
    let trace = RefCell::new(Trace::until(horizon));
    let (mut sink, mut input) = (Sink(&trace), &invocation.input[..]);
    let mut host = StandIn { decls: &module.decls, original: &original.decls, trace: &trace };
    let mut interpreter =
        Interpreter::new(module).limits(limits).output(&mut sink).input(&mut input).host(&mut host);
    for array in &invocation.arrays {
        interpreter.array(array.iter().copied());
    }
    for (name, members) in &invocation.objects {
        // Without its type an object is missing, and the arguments do not fit.
        let Some((id, _)) = module.decls.types.iter().find(|(_, decl)| decl.name == *name) else { break };
        interpreter.object(id, members.clone());
    }
    let run = match hook {
        Some(hook) => interpreter.run_with_hook(entry.id, &entry.arguments(), hook),
        None => interpreter.run(entry.id, &entry.arguments()),
    };
    let mut state = run.state();
    let value_names = match run.outcome {
        Outcome::Threw(_) => vec!["the exception".to_owned()],
        _ => entry.name_results(state.reached_end, &mut state.values),
    };
    let trace = trace.take();
    Behaviour {
        outcome: run.outcome,
        executed: run.executed,
        counts: trace.counts,
        digests: trace.digests(),
        has_gaps: trace.has_gaps,
        output: trace.output,
        calls: trace.calls,
        limits,
        state,
        value_names,
    }
}

/// The function that a run starts in.
struct Entry<'a> {
    id: FuncId,
    invocation: &'a Invocation,
    /// The original's body and this one's, if they are fragments. A fragment that went through text may
    /// list its inputs and live registers in another order, so they are matched by name.
    fragments: Option<(&'a Function, &'a Function)>,
}

impl<'a> Entry<'a> {
    fn find(module: &'a Module, original: &'a Module, invocation: &'a Invocation) -> Option<Entry<'a>> {
        let id = module.decls.function_named(&invocation.function)?;
        let model = original.decls.function_named(&invocation.function).and_then(|id| original.body(id));
        let is_named = |func: &Function| func.params().iter().all(|&reg| func.reg_name(reg).is_some());
        let fragments =
            model.zip(module.body(id)).filter(|(model, _)| original.decls.is_fragment && is_named(model));
        Some(Entry { id, invocation, fragments })
    }

    fn argument_named(&self, model: &Function, name: Option<&str>) -> Option<Value> {
        let index = model.params().iter().position(|&param| model.reg_name(param) == name)?;
        self.invocation.arguments.get(index).cloned()
    }

    fn arguments(&self) -> Vec<Value> {
        let Some((model, func)) = self.fragments else { return self.invocation.arguments.clone() };
        let argument = |&param: &Reg| {
            let given = self.argument_named(model, func.reg_name(param));
            given.unwrap_or(Const::undef(func.type_of(param)).into())
        };
        func.params().iter().map(argument).collect()
    }

    /// Puts `values` in the original's order, and says what to call each.
    fn name_results(&self, reached_end: bool, values: &mut Vec<Option<Value>>) -> Vec<String> {
        fn live(func: &Function) -> Option<Vec<&str>> {
            func.live_out().iter().map(|operand| func.reg_name(operand.reg()?)).collect()
        }
        if let Some((model, func)) = self.fragments
            && let Some((wanted, found)) = live(model).zip(live(func))
            && reached_end
        {
            // An input that is no longer read stops being one in text, but keeps its value until assigned.
            let value = |name: &&str| {
                let assigned = found.iter().position(|other| other == name).and_then(|at| values[at].clone());
                assigned.or_else(|| self.argument_named(model, Some(name)))
            };
            *values = wanted.iter().map(value).collect();
            return wanted.iter().map(|name| format!("`{name}`")).collect();
        }
        (1..=values.len()).map(|number| format!("result {number}")).collect()
    }
}

struct Sink<'a>(&'a RefCell<Trace>);

impl io::Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(self.0.borrow_mut().print(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// About one external call in this many throws.
const CALLS_PER_THROW: u64 = 5;

/// Plays external code that uses its freedom: it gives new results each time, and overwrites some of the
/// globals, cells, fields and bytes that it can reach. In a program that declares tags, it sometimes throws.
struct StandIn<'a> {
    decls: &'a Declarations,
    original: &'a Declarations,
    trace: &'a RefCell<Trace>,
}

impl Host for StandIn<'_> {
    fn call(&mut self, call: &mut HostCall<'_, '_>) -> Option<Vec<Value>> {
        let mut intrinsics = self.decls.intrinsics.iter().map(|(_, intrinsic)| intrinsic);
        let is_quiet = call.is_intrinsic
            && intrinsics
                .all(|it| it.name != call.name || !it.effects.intersects(Effects::WRITES | Effects::IO));
        let seed = if is_quiet {
            // Passes may merge and move these, so the answer depends on the operands alone.
            let is_stable =
                |it: &Value| !is_nan(it) && !matches!(it, Value::Ref { .. } | Value::Object { .. });
            let arguments = call.arguments().into_iter().filter(is_stable);
            hash((call.name, arguments.collect::<Vec<_>>()))
        } else {
            let mut trace = self.trace.borrow_mut();
            trace.call(call);
            hash((call.name, trace.counts.calls))
        };
        if !call.is_intrinsic {
            self.scribble(call, seed);
            if !self.original.tags.is_empty() && hash((seed, "throws")).is_multiple_of(CALLS_PER_THROW) {
                self.throw(call, seed);
            }
        }
        let results = call.signature.results.iter().enumerate();
        Some(results.map(|(index, &ty)| made_up(ty, hash((seed, index))).into()).collect())
    }
}

impl StandIn<'_> {
    fn scribble(&self, call: &mut HostCall<'_, '_>, seed: u64) {
        for (id, global) in self.decls.globals.iter() {
            let choice = hash((seed, &global.name));
            if global.ty.is_integer() && choice.is_multiple_of(2) && is_visible(self.decls, id) {
                call.set_global(id, made_up(global.ty, choice / 2));
            }
        }
        for id in self.decls.memories.keys().filter(|&id| is_exported(self.decls, Item::Memory(id))) {
            call.memory(id).iter_mut().skip((seed % 16) as usize).take(4).for_each(|byte| *byte ^= 1);
        }
        for (index, param) in call.signature.params.iter().enumerate() {
            if let Some(ty) = param.pointee().filter(|ty| ty.is_integer()) {
                call.store(index, (seed % 2) as i64, made_up(ty, hash((seed, index, ty))));
            }
            let Some(owner) = param.declared() else { continue };
            for (position, field) in (0..).zip(self.decls.types[owner].shape.fields()) {
                let member = Member { owner, index: position, signed: false, on_failure: OnFailure::Trap };
                let choice = hash((seed, index, position));
                if field.ty.is_integer() && choice.is_multiple_of(2) {
                    call.set_member(index, member, made_up(field.ty, choice / 2));
                }
            }
        }
    }

    /// Throws a tag that the original shares with the outside, or an exception that it knows nothing of.
    fn throw(&self, call: &mut HostCall<'_, '_>, seed: u64) {
        let shared: Vec<_> =
            self.original.tags.iter().filter(|&(id, _)| is_shared(self.original, id)).collect();
        let chosen = shared.get((seed % (shared.len() as u64 + 1)) as usize);
        let found =
            chosen.and_then(|(_, chosen)| self.decls.tags.iter().find(|(_, it)| it.name == chosen.name));
        let is_thrown = found.is_some_and(|(id, tag)| {
            let types = self.decls.signatures[tag.signature].params.iter().enumerate();
            let payload: Vec<_> = types.map(|(index, &ty)| made_up(ty, hash((seed, index))).into()).collect();
            call.throw(Some(id), &payload)
        });
        if !is_thrown {
            call.throw(None, &[]);
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn made_up(ty: Type, seed: u64) -> Const {
    let number = (seed % 23) as i8 - 3;
    match ty {
        Type::FLOAT => Const::float(f32::from(number) / 4.0),
        Type::DOUBLE => Const::double(f64::from(number) / 4.0),
        Type::CHAR => Const::char(char::from(b'a' + number.unsigned_abs())),
        _ => Const::from_bits(ty, i64::from(number) as u64),
    }
}
