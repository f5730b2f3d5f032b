//! When a `fix` goes round again and when it has to give up, and when a `tidy` is skipped.

use super::manager::Settled;
use super::{Cause, Failure, Step};

/// Rounds in a row that may leave the code no smaller than it has been. Rounds that shrink it are free,
/// since they cannot go on for ever.
const PATIENCE: usize = 100;

#[derive(Clone, PartialEq)]
pub(super) struct Fix {
    pub(super) body: Vec<Step>,
    /// From `fix<max=N>`: a budget, which it is no error to reach.
    pub(super) max_rounds: usize,
    pub(super) kind: Kind,
    pub(super) text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Fix,
    /// With its number among the pipeline's distinct ones.
    Tidy(usize),
    /// Its changes are no reason to run a `tidy` again.
    Neat,
}

/// What a list of steps can run on: the module, or one function.
pub(super) trait Subject {
    /// Runs `steps` once, and gives the index of the last pass that changed something.
    fn run_steps(&mut self, steps: &[Step]) -> Result<Option<usize>, Stop>;

    fn quad_count(&self) -> usize;

    /// What is done with it, as it is now.
    fn settled(&mut self) -> &mut Settled;

    /// The text of a pass.
    fn pass_text(&self, pass: usize) -> &str;

    /// The name of the function, if it is one.
    fn function(&self) -> Option<String>;
}

/// Why a pipeline ends early.
pub(super) enum Stop {
    /// It has made as many changes as `bisect` allows.
    Bisected,
    Failed(Failure),
}

impl Fix {
    /// Repeats the body until it changes nothing, and gives the last pass that changed something.
    pub(super) fn run(&self, subject: &mut impl Subject) -> Result<Option<usize>, Stop> {
        let before = *subject.settled();
        if matches!(self.kind, Kind::Tidy(tidy) if before.is_tidy(tidy)) {
            return Ok(None);
        }
        let mut smallest = subject.quad_count();
        let runaway_size = smallest * 16 + 100_000;
        let (mut last_changer, mut idle_rounds) = (None, 0);
        for round in 1..=self.max_rounds {
            let Some(changer) = subject.run_steps(&self.body)? else { break };
            last_changer = Some(changer);
            let size = subject.quad_count();
            idle_rounds = if size < smallest { 0 } else { idle_rounds + 1 };
            smallest = smallest.min(size);
            if self.max_rounds == usize::MAX && (idle_rounds == PATIENCE || size > runaway_size) {
                let cause =
                    Cause::Unsettled { rounds: round, changer: subject.pass_text(changer).to_owned() };
                let failure = Failure { pass: Some(self.text.clone()), function: subject.function(), cause };
                return Err(Stop::Failed(failure));
            }
        }
        match self.kind {
            Kind::Fix => {}
            Kind::Tidy(tidy) => subject.settled().mark_tidy(tidy),
            Kind::Neat => subject.settled().stay_as_tidy_as(before),
        }
        Ok(last_changer)
    }
}
