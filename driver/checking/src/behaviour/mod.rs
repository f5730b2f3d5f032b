//! Whether an optimised program behaves as the original does.
//!
//! Both are run in the interpreter. They must agree on output, results, external calls and their order, the
//! globals and memory that can be seen from outside, on an exception that nothing catches, and on whether they
//! end. Objects are compared by their types, their contents and which are one and the same. A trap is
//! behaviour, but which trap it was is not. A fault is not behaviour: where the original faults, only what
//! it did before must be kept.
//!
//! ```
//! use quad_checking::behaviour::{Invocation, Verdict, compare};
//! use quad_ir::{Builder, Function, Module, Op, Operand};
//!
//! let printing = |number| {
//!     let (mut module, mut func) = (Module::default(), Function::new());
//!     let mut build = Builder::new(&mut func);
//!     build.push(Op::Print, &[], &[Operand::int(number)]);
//!     build.ret(&[]);
//!     module.define("main", &[], func);
//!     module
//! };
//! let main = Invocation::new("main", Vec::new());
//! assert_eq!(compare(&printing(1), &printing(1), &main).verdict, Verdict::Same);
//! assert!(compare(&printing(1), &printing(2), &main).verdict.difference().is_some());
//! ```

mod endless;
mod nameable;
mod observe;
mod state;
mod trace;

use std::fmt;

use quad_ir::Module;
use quad_ir::interp::{Limit, Limits, Outcome, Step, Value};

use nameable::nameable_types;
pub use observe::Behaviour;
use observe::{observe, steps_until_nan_bits_are_read};
use state::Visible;
use trace::{Counts, Digests, MOST_OUTPUT};
pub use trace::{ExternalCall, KEPT_OUTPUT};

/// An optimised program that needs this many times the original's steps, plus [`SPARE_STEPS`], is endless.
const SLOWDOWN: u64 = 10;
const SPARE_STEPS: u64 = 20_000;
/// How many times the limit an original that should be endless gets to show that it is not.
const PATIENCE: u64 = 100;

/// What to run, and with which inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    /// The name of the function.
    pub function: String,
    /// A value for each parameter of the original. A [`Value::Ref`] indexes `arrays`, and a [`Value::Object`]
    /// `objects`.
    pub arguments: Vec<Value>,
    /// Arrays that the caller owns.
    pub arrays: Vec<Vec<quad_ir::Const>>,
    /// Records and arrays of declared types that the caller owns: the name of each one's type, and its members.
    pub objects: Vec<(String, Vec<Value>)>,
    /// What `getchar` reads.
    pub input: Vec<u8>,
    /// What the original may use.
    pub limits: Limits,
    /// Whether an original that runs far past the step limit is taken never to end. If not, the optimised
    /// program may end where the original was stopped, unless the original is seen to repeat itself.
    pub long_means_endless: bool,
    /// Whether the passes were told that traps never happen, which makes one a fault.
    pub traps_are_faults: bool,
    /// Whether they were told that the outside sees nothing of an object whose type it cannot name.
    pub closed_world: bool,
}

impl Invocation {
    /// A call with no arrays, no input and the interpreter's default limits.
    pub fn new(function: &str, arguments: Vec<Value>) -> Invocation {
        Invocation {
            function: function.to_owned(),
            arguments,
            arrays: Vec::new(),
            objects: Vec::new(),
            input: Vec::new(),
            limits: Limits::default(),
            long_means_endless: false,
            traps_are_faults: false,
            closed_world: false,
        }
    }
}

/// The runs of two programs, and what they show.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// What the original did.
    pub before: Behaviour,
    /// What the optimised program did.
    pub after: Behaviour,
    /// Whether that is the same.
    pub verdict: Verdict,
}

/// Whether two programs behave alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Both ran to their end, and agree.
    Same,
    /// They agree as far as they can be compared, which stops early for this reason.
    SameSoFar(String),
    /// They disagree.
    Different(Difference),
}

impl Verdict {
    /// The disagreement, if there is one.
    pub fn difference(&self) -> Option<&Difference> {
        if let Verdict::Different(difference) = self { Some(difference) } else { None }
    }
}

/// The first thing that two runs disagree on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// What kind of thing it is.
    pub aspect: Aspect,
    /// Both sides of it.
    pub message: String,
}

/// A part of behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// What is printed.
    Output,
    /// External calls, or what they can see.
    Calls,
    /// Whether the run returns, traps, throws, exits or faults.
    Ending,
    /// Whether it ends at all.
    Termination,
    /// Results, globals and memory at the end.
    State,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Runs one verified module. External functions get made-up answers that are the same on every run.
pub fn run(module: &Module, invocation: &Invocation) -> Behaviour {
    observe(module, module, invocation, invocation.limits, Counts::ALL, None)
}

/// As [`run`], but calls `hook` before each quad.
pub fn run_with_hook(module: &Module, invocation: &Invocation, hook: &mut dyn FnMut(&Step<'_>)) -> Behaviour {
    observe(module, module, invocation, invocation.limits, Counts::ALL, Some(hook))
}

/// Runs two verified modules and compares what they do.
pub fn compare(original: &Module, optimised: &Module, invocation: &Invocation) -> Comparison {
    let pair = Pair { original, optimised, invocation };
    let comparison = pair.compare(run(original, invocation), invocation.long_means_endless);
    if comparison.verdict.difference().is_none() {
        return comparison;
    }
    // A NaN's payload is free, and so is all that follows from reading it.
    let Some(steps) = steps_until_nan_bits_are_read(original, invocation, comparison.before.executed) else {
        return comparison;
    };
    let until_then = pair.run_original(steps);
    let verdict = match pair.events(&until_then, &comparison.after, Extent::Prefix) {
        Ok(()) => Verdict::SameSoFar("the original reads the bits of a NaN".to_owned()),
        Err(difference) => Verdict::Different(difference),
    };
    Comparison { verdict, ..comparison }
}

/// How much of the output and the calls of two runs must match.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    /// All that either did.
    Whole,
    /// All that the original did.
    Prefix,
    /// As much as both did.
    Common,
}

impl Extent {
    /// How many events of each run must be equal.
    fn of(self, before: Counts, after: Counts) -> (Counts, Counts) {
        let common = before.min(after);
        match self {
            Extent::Whole => (before, after),
            Extent::Prefix => (before, common),
            Extent::Common => (common, common),
        }
    }
}

struct Pair<'a> {
    original: &'a Module,
    optimised: &'a Module,
    invocation: &'a Invocation,
}

impl Pair<'_> {
    fn run_original(&self, steps: u64) -> Behaviour {
        let limits = Limits { steps, ..self.invocation.limits };
        observe(self.original, self.original, self.invocation, limits, Counts::ALL, None)
    }

    fn run_optimised(&self, steps: u64, before: &Behaviour) -> Behaviour {
        let limits = self.invocation.limits;
        let limits = Limits { steps, depth: limits.depth.saturating_mul(2), ..limits };
        observe(self.optimised, self.original, self.invocation, limits, before.counts, None)
    }

    fn compare(&self, mut before: Behaviour, long_means_endless: bool) -> Comparison {
        let ample = before.executed.saturating_mul(SLOWDOWN).saturating_add(SPARE_STEPS);
        let mut after =
            self.run_optimised(if before.was_cut_off() { before.executed } else { ample }, &before);
        if before.was_cut_off() && after.was_cut_off() && after.is_behind(&before) {
            after = self.run_optimised(ample, &before);
        }
        let only_optimised_ends = before.was_cut_off() && !after.was_cut_off();
        if only_optimised_ends && long_means_endless {
            before = self.run_original(before.executed.saturating_mul(PATIENCE));
        }
        let is_endless = long_means_endless
            || only_optimised_ends && endless::repeats_itself(self.original, self.invocation);
        let verdict = self.judge(&before, &after, is_endless).unwrap_or_else(Verdict::Different);
        Comparison { before, after, verdict }
    }

    fn judge(&self, before: &Behaviour, after: &Behaviour, endless: bool) -> Result<Verdict, Difference> {
        use Outcome::*;
        let ending = |aspect| Difference {
            aspect,
            message: format!("before: {}; after: {}", before.outcome, after.outcome),
        };
        match (&before.outcome, &after.outcome) {
            (_, LimitReached(Limit::Memory)) => {
                self.events(before, after, Extent::Common)?;
                Ok(Verdict::SameSoFar(format!("the result {}", after.outcome)))
            }
            // Only the limit on output makes a write fail.
            (IoFailed(_), _) => {
                self.events(before, after, Extent::Prefix)?;
                Ok(Verdict::SameSoFar(format!(
                    "the original reached the limit of {MOST_OUTPUT} bytes on output"
                )))
            }
            (_, IoFailed(_)) if before.is_complete(self.invocation) => {
                self.events(before, after, Extent::Whole)?;
                Err(ending(Aspect::Ending))
            }
            (LimitReached(Limit::Steps), _) if endless && !after.was_cut_off() => {
                let message = format!(
                    "before: still running after {} steps; after: {}",
                    before.executed, after.outcome
                );
                Err(Difference { aspect: Aspect::Termination, message })
            }
            _ if !before.is_complete(self.invocation) => {
                self.events(before, after, Extent::Prefix)?;
                Ok(Verdict::SameSoFar(format!("the original ended early ({})", before.outcome)))
            }
            (_, LimitReached(Limit::Steps)) => Err(ending(Aspect::Termination)),
            (Exited(first), Exited(second)) if first != second => Err(ending(Aspect::Ending)),
            (Returned(_), Returned(_))
            | (Exited(_), Exited(_))
            | (Trapped(_), Trapped(_))
            | (Threw(_), Threw(_)) => {
                self.events(before, after, Extent::Whole)?;
                let states = self.visible().compare(&before.state, &after.state, &before.value_names);
                states.map_err(|message| Difference { aspect: Aspect::State, message })?;
                if before.has_gaps || after.has_gaps {
                    return Ok(Verdict::SameSoFar(
                        "the external calls see more than can be recorded".to_owned(),
                    ));
                }
                Ok(Verdict::Same)
            }
            _ => Err(ending(Aspect::Ending)),
        }
    }

    fn visible(&self) -> Visible<'_> {
        let arrays = self.invocation.arrays.len();
        let objects = self.invocation.objects.len();
        let (original, optimised) = (&self.original.decls, &self.optimised.decls);
        let nameable =
            self.invocation.closed_world.then(|| nameable_types(original, &self.invocation.function));
        Visible { original, optimised, arrays, objects, nameable }
    }

    /// Compares output and external calls.
    fn events(&self, before: &Behaviour, after: &Behaviour, extent: Extent) -> Result<(), Difference> {
        let (expected, found) = extent.of(before.counts, after.counts);
        let outputs = (first(&before.output, expected.bytes), first(&after.output, found.bytes));
        if outputs.0 != outputs.1 {
            let message = first_differing_line(outputs.0, outputs.1);
            return Err(Difference { aspect: Aspect::Output, message });
        }
        // The runs may have had room for different numbers of calls.
        let partly_kept =
            [before, after].into_iter().filter(|run| (run.calls.len() as u64) < run.counts.calls);
        let kept = partly_kept.map(|run| run.calls.len() as u64).min().unwrap_or(u64::MAX);
        let calls =
            (first(&before.calls, expected.calls.min(kept)), first(&after.calls, found.calls.min(kept)));
        for index in 0..calls.0.len().max(calls.1.len()) {
            self.call(calls.0.get(index), calls.1.get(index)).map_err(|cause| Difference {
                aspect: Aspect::Calls,
                message: format!("external call {}: {cause}", index + 1),
            })?;
        }
        self.later_events([(before, expected), (after, found)], kept)
    }

    /// Compares the events that are not kept, up to the given counts.
    fn later_events(&self, runs: [(&Behaviour, Counts); 2], kept_calls: u64) -> Result<(), Difference> {
        let [(before, expected), (after, found)] = runs;
        let differ = |aspect, message| Err(Difference { aspect, message });
        if expected.bytes != found.bytes {
            return differ(
                Aspect::Output,
                format!("{} bytes of output before, {} after", expected.bytes, found.bytes),
            );
        }
        if expected.calls != found.calls {
            return differ(
                Aspect::Calls,
                format!("{} external calls before, {} after", expected.calls, found.calls),
            );
        }
        if expected.bytes <= KEPT_OUTPUT as u64 && expected.calls <= kept_calls {
            return Ok(());
        }
        let (before, after) =
            (self.digests(self.original, before, expected), self.digests(self.optimised, after, found));
        if before.output != after.output {
            return differ(Aspect::Output, format!("the output differs after its first {KEPT_OUTPUT} bytes"));
        }
        if expected.calls > kept_calls && before.calls != after.calls {
            return differ(Aspect::Calls, format!("the external calls differ after the first {kept_calls}"));
        }
        Ok(())
    }

    /// The digests of just the first events of a `run` of `module`. Runs are repeatable, so it may run again.
    fn digests(&self, module: &Module, run: &Behaviour, horizon: Counts) -> Digests {
        if run.digests.covered == horizon {
            return run.digests;
        }
        observe(module, self.original, self.invocation, run.limits, horizon, None).digests
    }

    fn call(&self, before: Option<&ExternalCall>, after: Option<&ExternalCall>) -> Result<(), String> {
        match (before, after) {
            (Some(before), Some(after)) if before.name == after.name => {
                if before.output_before != after.output_before {
                    return Err(format!("`{}` changed places with output", before.name));
                }
                let names: Vec<_> =
                    (1..=before.state.values.len()).map(|it| format!("argument {it}")).collect();
                self.visible().compare(&before.state, &after.state, &names)
            }
            _ => {
                let name =
                    |call: Option<&ExternalCall>| call.map_or("none".into(), |it| format!("`{}`", it.name));
                Err(format!("{} before, {} after", name(before), name(after)))
            }
        }
    }
}

/// The first `count` events, as far as they are kept.
fn first<T>(kept: &[T], count: u64) -> &[T] {
    &kept[..count.min(kept.len() as u64) as usize]
}

fn first_differing_line(expected: &[u8], found: &[u8]) -> String {
    let common = expected.iter().zip(found).take_while(|(a, b)| a == b).count();
    let lines = expected[..common].iter().filter(|&&byte| byte == b'\n').count();
    let line = |text: &[u8]| match text.split_inclusive(|&byte| byte == b'\n').nth(lines) {
        Some(line) => format!("{:?}", String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(line))),
        None => "missing".to_owned(),
    };
    format!("line {} of the output: {} before, {} after", lines + 1, line(expected), line(found))
}
