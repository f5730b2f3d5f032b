//! Running a test's calls before and after optimisation.

use quad_ir::interp::{Limits, Outcome};
use quad_ir::{Diagnostic, FuncId, Module};

use crate::arguments;
use crate::behaviour::{Behaviour, Invocation, KEPT_OUTPUT, Verdict, compare};
use crate::directives::Call;
use crate::fuzz;

/// How many sets of made-up inputs a program without `# ARGS:` gets, and how long it may run on one.
const SAMPLES: u64 = 8;
const SAMPLE_STEPS: u64 = 100_000;

/// What calls that agree have shown.
#[derive(Default)]
pub(super) struct Agreement {
    /// The quads executed before and after, in the calls that could be compared to their end.
    pub(super) executed: Option<(u64, u64)>,
    /// Why a call could not be compared to its end, if one could not.
    pub(super) doubt: Option<String>,
}

/// Why calls do not show that all is well.
pub(super) enum Objection {
    /// The directives do not fit the program.
    BadCall(Diagnostic),
    Differs(String),
}

impl From<Diagnostic> for Objection {
    fn from(error: Diagnostic) -> Objection {
        Objection::BadCall(error)
    }
}

/// A program before and after.
pub(super) struct Versions<'a> {
    pub(super) original: &'a Module,
    pub(super) optimised: &'a Module,
    pub(super) limits: Limits,
    pub(super) assumes_no_traps: bool,
}

impl Versions<'_> {
    /// Makes `calls`; if there are none, calls each entry with made-up inputs.
    pub(super) fn run(&self, calls: &[Call]) -> Result<Agreement, Objection> {
        let mut agreement = Agreement::default();
        for call in calls {
            let (id, invocation) = call.invocation(self.original, self.limits)?;
            let title = format!("with `# ARGS: {}`", call.arguments);
            let before = self.compare(&invocation, &title, &mut agreement)?;
            let Some(expected) = &call.output else { continue };
            if !before.has_all_output() {
                return Err(Objection::Differs(format!(
                    "{title}, the original printed over {KEPT_OUTPUT} bytes, which is the limit for `# OUTPUT:`"
                )));
            }
            let printed = self.printed(id, &before);
            if !printed.lines().map(str::trim_end).eq(expected.lines().map(str::trim_end)) {
                let ending = &before.outcome;
                let message = format!(
                    "{title}, `# OUTPUT:` says {expected:?}, but the original printed {printed:?} ({ending})"
                );
                return Err(Objection::Differs(message));
            }
        }
        for invocation in if calls.is_empty() { self.samples() } else { Vec::new() } {
            let arguments: Vec<_> = invocation.arguments.iter().map(ToString::to_string).collect();
            self.compare(
                &invocation,
                &format!("in `{}({})`", invocation.function, arguments.join(", ")),
                &mut agreement,
            )?;
        }
        Ok(agreement)
    }

    fn samples(&self) -> Vec<Invocation> {
        let sets = (0..SAMPLES)
            .flat_map(|set| fuzz::invocations(self.original, set).into_iter().map(move |it| (set, it)));
        let adjusted = sets.filter_map(|(set, sample)| {
            if sample.arguments.is_empty() {
                // There is nothing to make up, so this is the run that the author meant.
                return (set == 0).then(|| Invocation {
                    limits: self.limits,
                    ..Invocation::new(&sample.function, Vec::new())
                });
            }
            let limits = Limits { steps: self.limits.steps.min(SAMPLE_STEPS), ..self.limits };
            Some(Invocation { limits, long_means_endless: false, ..sample })
        });
        adjusted.collect()
    }

    /// Adds one call to `agreement`, and gives what the original did.
    fn compare(
        &self,
        invocation: &Invocation,
        title: &str,
        agreement: &mut Agreement,
    ) -> Result<Behaviour, Objection> {
        let comparison = compare(self.original, self.optimised, invocation);
        match comparison.verdict {
            _ if self.assumes_no_traps && matches!(comparison.before.outcome, Outcome::Trapped(_)) => {
                agreement.doubt = Some("the original traps".to_owned());
            }
            Verdict::Different(difference) => {
                return Err(Objection::Differs(format!("behaviour changed {title}: {difference}")));
            }
            Verdict::SameSoFar(reason) => agreement.doubt = Some(reason),
            Verdict::Same => {
                let (before, after) = agreement.executed.get_or_insert_default();
                *before += comparison.before.executed;
                *after += comparison.after.executed;
            }
        }
        Ok(comparison.before)
    }

    /// What `quad run` would have printed.
    fn printed(&self, id: FuncId, behaviour: &Behaviour) -> String {
        let output = String::from_utf8_lossy(&behaviour.output).into_owned();
        match behaviour.outcome {
            Outcome::Returned(_) => output + &arguments::show_results(self.original, id, &behaviour.state),
            _ => output,
        }
    }
}
