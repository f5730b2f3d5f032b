//! The pass manager: runs a pipeline's steps on a module.
//!
//! ```text
//! cse, dse,  inline,  values, fix(sccp, dse),  dead-decls
//! └─batch─┘  module   └────────batch───────┘   module
//! ```
//!
//! Read it in this order:
//!
//! 1. `module` goes through the steps. It runs each module pass itself, and cuts the function passes between them
//!    into *batches*.
//! 2. `function` takes each function through a whole batch, many functions at once.
//! 3. `group` repeats the body of a `fix`, on the module or on one function.
//! 4. `skip` remembers which passes have nothing to do, so that they need not run.
//! 5. `confine` keeps a module pass to the functions that the user chose.
//!
//! Throughout, a pass is an index into `Pipeline::passes`. The `Tally` adds up the statistics and remarks. There is
//! a `Watcher` only under `--bisect`, `--print-changed` and the like: it numbers the changes, shows each to an
//! observer, and may stop the run.

mod confine;
mod function;
mod group;
mod module;
mod skip;

use std::time::{Duration, Instant};

use quad_ir::{Module, verify, verify_function};
use rayon::prelude::*;

use super::failure::{Stop, check};
use super::observe::Watcher;
use super::{Cause, Failure, Instance, Outcome, Pipeline, Progress, RunOptions, Step};
use crate::Settings;
use group::Unit;
use module::ModuleRun;

/// With fewer quads than this, waking another thread costs more than it saves.
const PARALLEL_QUADS: usize = 1000;

pub(super) fn run(
    pipeline: &Pipeline,
    module: &mut Module,
    options: RunOptions<'_>,
) -> Result<Outcome, Failure> {
    let RunOptions { mut settings, verify_each, time_passes, bisect, observer, focus, only, progress } =
        options;
    settings.goal = pipeline.goal().unwrap_or(settings.goal);
    let config = Config { pipeline, settings, verify_each, time_passes, focus, only, progress };
    let is_watched = bisect.is_some() || observer.is_some();
    let watcher = is_watched.then_some(Watcher { limit: bisect, observer, changes: 0, last: None });

    let mut run = ModuleRun::new(&config, module, watcher);
    // The watcher may also stop the run, which is no failure.
    if let Err(Stop::Failed(failure)) = run.run_steps(&pipeline.steps) {
        return Err(failure);
    }
    let outcome = run.finish();
    if outcome.changes() > 0 && !verify_each {
        verify_result(module).map_err(|cause| Failure { pass: None, function: None, cause })?;
    }
    Ok(outcome)
}

/// A large module's bodies are checked in parallel. The whole verifier runs only to put the errors in order.
fn verify_result(module: &Module) -> Result<(), Cause> {
    let bodies_verify = || {
        let bodies: Vec<_> = module.functions().collect();
        bodies.par_iter().all(|&(id, func)| check(|| verify_function(&module.decls, id, func)).is_ok())
    };
    if module.quad_count() >= PARALLEL_QUADS && bodies_verify() { Ok(()) } else { check(|| verify(module)) }
}

/// The pipeline, and those of the [`RunOptions`] that all threads share.
struct Config<'a> {
    pipeline: &'a Pipeline,
    settings: Settings,
    focus: Option<&'a (dyn Fn(&str) -> bool + Sync)>,
    only: Option<&'a (dyn Fn(&str) -> bool + Sync)>,
    progress: Option<&'a Progress>,
    verify_each: bool,
    time_passes: bool,
}

impl Config<'_> {
    fn verifies_after(&self, instance: &Instance) -> bool {
        self.verify_each || !instance.is_builtin
    }

    /// The clock is read only on request, since some platforms have none.
    fn timed<T>(&self, work: impl FnOnce() -> T) -> (T, Duration) {
        let start = self.time_passes.then(Instant::now);
        (work(), start.map_or(Duration::ZERO, |start| start.elapsed()))
    }

    /// Tells the progress display that `steps` are about to run on this many quads.
    fn announce(&self, steps: &[Step], quads: usize) {
        let text = |step: &'_ Step| match step {
            &Step::Pass(pass) => self.pipeline.passes[pass].text.clone(),
            Step::Group(group) => group.text.clone(),
        };
        if let Some(progress) = self.progress {
            progress.begin(steps.iter().map(text).collect::<Vec<_>>().join(","), quads);
        }
    }
}
