//! Putting a program through a pipeline, and finding the pass at fault if that goes wrong.

use std::fmt;
use std::mem::discriminant;

use quad_ir::Module;
use quad_ir::interp::Outcome as Ending;
use quad_library::Format;
use quad_passes::Settings;
use quad_passes::pipeline::{Change, Failure, Outcome, Pipeline, RunOptions};

use crate::behaviour::{Aspect, Difference, Invocation, Verdict, compare};

/// With more changes than this, the first wrong one is found by halving and not by trying each.
const SCANNED_CHANGES: usize = 200;

/// A pipeline under test.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    /// The passes.
    pub pipeline: &'a Pipeline,
    /// The format whose cost model they are given.
    pub target: Format,
    /// Whether they may assume that nothing traps.
    pub traps_never_happen: bool,
    /// Whether they may assume a [closed world](Settings::closed_world).
    pub closed_world: bool,
}

/// How a pipeline went wrong on a program.
#[derive(Clone, Debug)]
pub enum Symptom {
    /// It did not finish.
    Crash(Failure),
    /// It changed what the program does.
    Miscompilation {
        /// The call that shows it.
        invocation: Invocation,
        /// What changed.
        difference: Difference,
        /// Whether the original faults later in that call.
        original_faults: bool,
    },
}

/// What a trial showed, if it showed nothing wrong.
#[derive(Clone, Debug)]
pub struct Success {
    /// What the passes did.
    pub outcome: Outcome,
    /// How many of the calls could be compared to their end.
    pub complete_runs: usize,
}

/// The first pass that went wrong.
#[derive(Clone, Debug)]
pub struct Culprit {
    /// Its name, with its options.
    pub pass: String,
    /// The function that it was working on, unless that was the whole module.
    pub function: Option<String>,
    /// For a miscompilation: the number of its change, and the program before and after that.
    pub change: Option<(usize, [Module; 2])>,
}

impl Symptom {
    /// The call that shows it, if it takes one.
    pub fn invocation(&self) -> Option<&Invocation> {
        match self {
            Symptom::Crash(_) => None,
            Symptom::Miscompilation { invocation, .. } => Some(invocation),
        }
    }

    /// Whether `other`, seen on a smaller program, is as good a sign of the same bug.
    pub(super) fn is_shown_by(&self, other: &Symptom) -> bool {
        match (self, other) {
            (Symptom::Crash(first), Symptom::Crash(second)) => {
                discriminant(&first.cause) == discriminant(&second.cause) && first.pass == second.pass
            }
            (
                Symptom::Miscompilation { difference: first, original_faults: faulted, .. },
                Symptom::Miscompilation { difference: second, original_faults: faults, .. },
            ) => {
                // An edit can make a loop very long, and deleting that looks like deleting an endless one.
                let is_doubtful = second.aspect == Aspect::Termination && first.aspect != Aspect::Termination;
                !is_doubtful && faults <= faulted
            }
            _ => false,
        }
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Symptom::Crash(failure) => failure.fmt(f),
            Symptom::Miscompilation { difference, .. } => difference.fmt(f),
        }
    }
}

impl Trial<'_> {
    /// Optimises a copy of `module`, and compares the two on each of `invocations`.
    pub fn run(&self, module: &Module, invocations: &[Invocation]) -> Result<Success, Box<Symptom>> {
        let crash = |failure: Failure| {
            // Verifying after every pass is slow, so it is done only to learn which one broke the IR.
            let named = failure.pass.is_none().then(|| self.optimise(module, Some(usize::MAX), None).err());
            Box::new(Symptom::Crash(named.flatten().unwrap_or(failure)))
        };
        let (optimised, outcome) = self.optimise(module, None, None).map_err(crash)?;
        let complete_runs = self.compare(module, &optimised, invocations)?;
        Ok(Success { outcome, complete_runs })
    }

    /// The first pass at fault for `symptom`, which `module` shows.
    pub fn culprit(&self, module: &Module, symptom: &Symptom) -> Option<Culprit> {
        let blame = |failure: &Failure| {
            Some(Culprit { pass: failure.pass.clone()?, function: failure.function.clone(), change: None })
        };
        let invocation = match symptom {
            Symptom::Crash(failure) => return blame(failure),
            Symptom::Miscompilation { invocation, .. } => std::slice::from_ref(invocation),
        };
        let changes = match self.optimise(module, Some(usize::MAX), None) {
            Ok((_, outcome)) => outcome.changes(),
            Err(failure) => return blame(&failure),
        };
        let after = |change: usize| self.optimise(module, Some(change), None).ok();
        let is_right = |&change: &usize| {
            after(change).is_some_and(|(it, _)| self.compare(module, &it, invocation).is_ok())
        };
        let numbers: Vec<usize> = (1..=changes).collect();
        let right = if changes <= SCANNED_CHANGES {
            numbers.iter().copied().take_while(is_right).count()
        } else {
            numbers.partition_point(is_right)
        };
        // Watching pins the names, so that the two differ only where the change did something.
        let watched = |change: usize| self.optimise(module, Some(change), Some(&mut |_| {})).ok();
        let ((before, _), (wrong, outcome)) = (watched(right)?, watched(right + 1)?);
        let (pass, function) = outcome.last_change?;
        Some(Culprit { pass, function, change: Some((right + 1, [before, wrong])) })
    }

    fn optimise(
        &self,
        module: &Module,
        bisect: Option<usize>,
        observer: Option<&mut dyn FnMut(&Change<'_>)>,
    ) -> Result<(Module, Outcome), Failure> {
        let Trial { traps_never_happen, closed_world, .. } = *self;
        let settings = Settings {
            costs: self.target.costs(module),
            traps_never_happen,
            closed_world,
            ..Settings::default()
        };
        let options = RunOptions {
            settings,
            bisect,
            observer: observer.map(|it| it as _),
            verify_each: bisect.is_some(),
            ..RunOptions::default()
        };
        let mut optimised = module.clone();
        let outcome = self.pipeline.run(&mut optimised, options)?;
        Ok((optimised, outcome))
    }

    fn compare(
        &self,
        original: &Module,
        optimised: &Module,
        invocations: &[Invocation],
    ) -> Result<usize, Box<Symptom>> {
        let mut complete_runs = 0;
        for invocation in invocations {
            let invocation = Invocation {
                traps_are_faults: self.traps_never_happen,
                closed_world: self.closed_world,
                ..invocation.clone()
            };
            let comparison = compare(original, optimised, &invocation);
            complete_runs += usize::from(comparison.verdict == Verdict::Same);
            if let Verdict::Different(difference) = comparison.verdict {
                let original_faults = matches!(comparison.before.outcome, Ending::Faulted(_));
                return Err(Box::new(Symptom::Miscompilation { invocation, difference, original_faults }));
            }
        }
        Ok(complete_runs)
    }
}
