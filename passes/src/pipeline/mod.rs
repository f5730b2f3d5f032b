//! Pipelines: passes in order, written as text, and the manager that runs them.
//!
//! ```text
//! pipeline = [step {"," step}]
//! step     = "fix" ["<max=" N ">"] "(" pipeline ")"     repeat until nothing changes
//!          | "tidy" ["<max=" N ">"] "(" pipeline ")"    run once, on what has changed since it last ran
//!          | "neat" ["<max=" N ">"] "(" pipeline ")"    run once, and give no `tidy` a reason to run
//!          | "objects" ["<max=" N ">"] "(" pipeline ")" run once, if the module declares types
//!          | "goal<speed>" | "goal<size>"               what the whole run favours; the last one counts
//!          | level                                      as in `O2`; see `LEVELS`
//!          | pass ["<" option {"," option} ">"] ["(" argument ")"]
//! option   = name ["=" value]
//! ```
//!
//! ```
//! use quad_passes::Registry;
//! use quad_passes::pipeline::{Pipeline, RunOptions};
//!
//! let mut module = quad_ir::Module::default();
//! let pipeline = Pipeline::parse("O1", &Registry::builtin())?;
//! let outcome = pipeline.run(&mut module, RunOptions::default())?;
//! assert_eq!(outcome.changes(), 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod failure;
mod levels;
mod manager;
mod observe;
mod outcome;
mod parse;

pub use failure::{Cause, Failure, catch_panic, locate_panic};
pub use levels::{LEVELS, Level};
pub use observe::{Change, Edit, Progress};
pub use outcome::{Outcome, PassStats};
pub use parse::ARGUMENT;

use quad_ir::{Diagnostic, Module};

use crate::{Goal, Pass, Registry, Settings};

/// Passes in order, with their options set. One pipeline can run on many modules, from many threads.
#[derive(Clone, Default)]
pub struct Pipeline {
    text: String,
    steps: Vec<Step>,
    /// Each distinct pass, in order of first appearance.
    passes: Vec<Instance>,
    goal: Option<Goal>,
}

#[derive(Clone)]
enum Step {
    /// An index into the pipeline's passes.
    Pass(usize),
    Group(Group),
}

#[derive(Clone)]
struct Group {
    kind: GroupKind,
    body: Vec<Step>,
    /// From `<max=N>`. Reaching it is no error.
    max_rounds: usize,
    text: String,
}

#[derive(Clone, Copy)]
enum GroupKind {
    /// Repeats until nothing changes.
    Fix,
    /// Is skipped while the code is as it last left it. Groups with the same text have the same number.
    Tidy(usize),
    /// Its changes are no reason to run a `tidy` again.
    Neat,
    /// Is skipped if the module declares no types.
    Objects,
}

/// A pass with its options set.
#[derive(Clone)]
struct Instance {
    /// Its name with its options.
    text: String,
    name: String,
    pass: Pass,
    is_builtin: bool,
}

/// How to run a pipeline. The result never depends on the number of threads.
#[derive(Default)]
pub struct RunOptions<'a> {
    /// What the passes are told.
    pub settings: Settings,
    /// Whether to verify after built-in passes too. Other passes and the result are always verified.
    pub verify_each: bool,
    /// Whether to fill in [`PassStats::time`].
    pub time_passes: bool,
    /// Stops after this many changes. A change is one run of a pass that edits a function, or the module.
    pub bisect: Option<usize>,
    /// Is shown each change, in the order that `bisect` counts them.
    pub observer: Option<&'a mut dyn FnMut(&Change<'_>)>,
    /// Chooses functions by name. What a function pass does to any other is not explained, observed or numbered.
    pub focus: Option<&'a (dyn Fn(&str) -> bool + Sync)>,
    /// Chooses the only functions that may change, by name. The declarations then stay as they are too.
    pub only: Option<&'a (dyn Fn(&str) -> bool + Sync)>,
    /// Is kept up to date, for another thread to display.
    pub progress: Option<&'a Progress>,
}

impl Pipeline {
    /// Reads a pipeline that names passes of `registry`. An error's position is in `text`.
    pub fn parse(text: &str, registry: &Registry) -> Result<Pipeline, Diagnostic> {
        parse::parse(text, registry)
    }

    /// Runs the passes on `module`, which must verify. After a failure the module may be broken.
    pub fn run(&self, module: &mut Module, options: RunOptions<'_>) -> Result<Outcome, Failure> {
        manager::run(self, module, options)
    }

    /// The text that it was read from.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The goal that it names, as the levels `O2` and `Os` do.
    pub fn goal(&self) -> Option<Goal> {
        self.goal
    }

    /// Whether it does nothing but make a program smaller, so that its input would serve if that were smaller
    /// still. A pass that does not come with `quad` may have other work, such as instrumenting.
    pub fn only_shrinks(&self) -> bool {
        self.goal == Some(Goal::Size) && self.is_builtin()
    }

    /// Whether all of its passes come with `quad`.
    pub fn is_builtin(&self) -> bool {
        self.passes.iter().all(|instance| instance.is_builtin)
    }

    /// The name of each pass that it may run.
    pub fn pass_names(&self) -> impl Iterator<Item = &str> {
        self.passes.iter().map(|instance| instance.name.as_str())
    }
}

impl std::fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Pipeline").field(&self.text).finish()
    }
}
