//! Runs many cases on several threads, and hands back their results in order.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use quad_ir::Module;
use quad_library::Format;
use quad_passes::pipeline::Pipeline;

use super::{Features, generate, invocations};
use crate::reduce::{Success, Symptom, Trial};

/// The formats whose cost models the cases take turns with.
pub const TARGETS: [Format; 3] = [Format::Quad, Format::Bril, Format::Wasm];

/// Those of the [`TARGETS`] that this build has.
pub fn targets() -> Vec<Format> {
    TARGETS.into_iter().filter_map(|format| format.require().ok()).collect()
}

/// How many sets of inputs each program is run with.
const INPUTS_PER_CASE: u64 = 3;

/// A pipeline, and the kind of programs to try it on.
#[derive(Clone, Debug)]
pub struct Campaign {
    /// The passes under test.
    pub pipeline: Pipeline,
    /// What the programs may contain.
    pub features: Features,
    /// The format whose cost model the passes get. By default each case draws one of the [`TARGETS`].
    pub target: Option<Format>,
    /// Whether the passes may assume that nothing traps.
    pub traps_never_happen: bool,
    /// Whether they may assume a [closed world](quad_passes::Settings::closed_world).
    pub closed_world: bool,
}

/// One program's turn.
#[derive(Clone, Debug)]
pub struct Case {
    /// The seed that gives its program, inputs and cost model.
    pub seed: u64,
    /// How many calls of it were compared.
    pub runs: usize,
    /// What that showed, or `None` if the pipeline was still running when the time was up.
    pub result: Option<Result<Success, Box<Symptom>>>,
}

/// The seed of a campaign's `index`th case. Campaigns with different small seeds share no cases.
pub fn case_seed(seed: u64, index: u64) -> u64 {
    seed.wrapping_add(index.rotate_left(32))
}

impl Campaign {
    /// A campaign with every feature and cost model.
    pub fn new(pipeline: Pipeline) -> Campaign {
        Campaign {
            pipeline,
            features: Features::ALL,
            target: None,
            traps_never_happen: false,
            closed_world: false,
        }
    }

    /// The program of the case `seed`.
    pub fn program(&self, seed: u64) -> Module {
        generate(seed, self.features)
    }

    /// The trial that the case `seed` gets.
    pub fn trial(&self, seed: u64) -> Trial<'_> {
        let targets = targets();
        let target = self.target.unwrap_or(targets[(seed % 1009) as usize % targets.len()]);
        let Campaign { ref pipeline, traps_never_happen, closed_world, .. } = *self;
        Trial { pipeline, target, traps_never_happen, closed_world }
    }

    /// Runs the case `seed` on this thread.
    pub fn run_case(&self, seed: u64) -> Case {
        let module = self.program(seed);
        let mut rng = fastrand::Rng::with_seed(!seed);
        let calls: Vec<_> = (0..INPUTS_PER_CASE).flat_map(|_| invocations(&module, rng.u64(..))).collect();
        Case { seed, runs: calls.len(), result: Some(self.trial(seed).run(&module, &calls)) }
    }

    /// Starts `count` cases on `threads` threads, which stop when the result is dropped. A case that takes
    /// longer than `patience` is the last, and its thread is left running.
    pub fn start(&self, seed: u64, count: u64, threads: usize, patience: Duration) -> Cases {
        let (sender, finished) = channel();
        let shared = Arc::new((self.clone(), AtomicU64::new(0)));
        for _ in 0..threads {
            let (shared, sender) = (Arc::clone(&shared), sender.clone());
            std::thread::spawn(move || {
                let (campaign, next) = &*shared;
                let indices =
                    std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&index| index < count);
                indices
                    .map(|index| campaign.run_case(case_seed(seed, index)))
                    .try_for_each(|case| sender.send(case).ok())
            });
        }
        Cases { finished, early: HashMap::new(), seed, indices: 0..count, patience }
    }
}

/// The cases of a running [`Campaign`], in the same order for any number of threads.
pub struct Cases {
    finished: Receiver<Case>,
    /// Those that finished before their turn.
    early: HashMap<u64, Case>,
    seed: u64,
    indices: std::ops::Range<u64>,
    patience: Duration,
}

impl Iterator for Cases {
    type Item = Case;

    fn next(&mut self) -> Option<Case> {
        let seed = case_seed(self.seed, self.indices.next()?);
        let deadline = Instant::now() + self.patience;
        while !self.early.contains_key(&seed) {
            let wait = deadline.checked_duration_since(Instant::now());
            let Some(case) = wait.and_then(|wait| self.finished.recv_timeout(wait).ok()) else {
                self.indices = 0..0;
                return Some(Case { seed, runs: 0, result: None });
            };
            self.early.insert(case.seed, case);
        }
        self.early.remove(&seed)
    }
}
