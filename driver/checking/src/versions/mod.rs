//! Running a test's calls before and after optimisation.

mod made_up;

use quad_ir::interp::{Limits, Outcome};
use quad_ir::{FuncId, Module};
use quad_library::arguments;

use crate::behaviour::{Behaviour, Invocation, KEPT_OUTPUT, Verdict, compare};
use crate::directives::Call;

/// Edge cases are tried until the original has executed this many quads in them.
const EDGE_CASE_STEPS: u64 = 1_000_000;

/// What calls that agree have shown.
#[derive(Default)]
pub struct Agreement {
    /// The quads executed before and after, in the calls that could be compared to their end.
    pub executed: Option<(u64, u64)>,
    /// Why a call could not be compared to its end, if one could not.
    pub doubt: Option<String>,
}

/// Why calls do not show that all is well.
pub enum Objection {
    /// The directives do not fit the program.
    BadCall(String),
    /// A run is not what it should be, as this says.
    Differs(String),
}

/// A program before and after.
pub struct Versions<'a> {
    /// As it was read.
    pub original: &'a Module,
    /// After the passes.
    pub optimised: &'a Module,
    /// What a stated call may use.
    pub limits: Limits,
    /// Whether the passes were told that traps never happen.
    pub assumes_no_traps: bool,
    /// Whether they were told that the world is closed.
    pub closed_world: bool,
}

impl Versions<'_> {
    /// Makes `calls`, and then calls each entry with made-up inputs.
    pub fn run(&self, calls: &[Call]) -> Result<Agreement, Objection> {
        let (mut agreement, mut stated) = (Agreement::default(), Vec::new());
        for call in calls {
            let bad_call = |error| Objection::BadCall(format!("in `# ARGS:`: {error}"));
            let (id, invocation) = call.invocation(self.original, self.limits).map_err(bad_call)?;
            let title = format!("with `# ARGS: {}`", call.arguments);
            let before = self.compare(&invocation, &title, &mut agreement)?;
            stated.push(invocation);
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
        // A program needs no comparing with itself.
        if !std::ptr::eq(self.original, self.optimised) {
            self.compare_made_up(&stated, &mut agreement)?;
        }
        Ok(agreement)
    }

    fn compare_made_up(&self, stated: &[Invocation], agreement: &mut Agreement) -> Result<(), Objection> {
        let title = |invocation: &Invocation| {
            let arguments: Vec<_> = invocation.arguments.iter().map(ToString::to_string).collect();
            format!("in `{}({})`", invocation.function, arguments.join(", "))
        };
        // Beside the author's calls, these can show a difference, but add no doubt and no count.
        let mut uncounted = Agreement::default();
        let samples = made_up::samples(self.original, stated, self.limits);
        let counted = if stated.is_empty() { agreement } else { &mut uncounted };
        for invocation in &samples {
            self.compare(invocation, &title(invocation), counted)?;
        }
        let mut steps = 0;
        for invocation in made_up::edge_cases(self.original, stated, &samples, self.limits) {
            steps += self.compare(&invocation, &title(&invocation), &mut uncounted)?.executed;
            if steps > EDGE_CASE_STEPS {
                break;
            }
        }
        Ok(())
    }

    /// Adds one call to `agreement`, and gives what the original did.
    fn compare(
        &self,
        invocation: &Invocation,
        title: &str,
        agreement: &mut Agreement,
    ) -> Result<Behaviour, Objection> {
        let invocation = Invocation { closed_world: self.closed_world, ..invocation.clone() };
        let comparison = compare(self.original, self.optimised, &invocation);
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
