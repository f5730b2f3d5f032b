//! Pipelines: passes in order, written as text, and the manager that runs them.
//!
//! ```text
//! pipeline = [step {"," step}]
//! step     = "fix" ["<max=" N ">"] "(" pipeline ")"     repeat until nothing changes
//!          | "tidy" ["<max=" N ">"] "(" pipeline ")"    run once, on what has changed since it last ran
//!          | "neat" ["<max=" N ">"] "(" pipeline ")"    run once, and give no `tidy` a reason to run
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
mod fix;
mod levels;
mod manager;
mod observe;
mod outcome;
mod parse;
mod stretch;

pub use failure::{Cause, Failure, catch_panic};
pub use levels::{LEVELS, Level};
pub use observe::{Change, Edit, Progress};
pub use outcome::{Outcome, PassStats};
pub use parse::ARGUMENT;

use quad_ir::{Diagnostic, Module};

use crate::{Pass, Registry, Settings};
use fix::Fix;

/// Passes in order, with their options set. One pipeline can run on many modules, from many threads.
#[derive(Clone, Default)]
pub struct Pipeline {
    text: String,
    steps: Vec<Step>,
    /// Each distinct pass, in order of first appearance.
    passes: Vec<Instance>,
    aims_at_size: bool,
    only_shrinks: bool,
}

#[derive(Clone, PartialEq)]
enum Step {
    /// An index into the pipeline's passes.
    Pass(usize),
    Fix(Fix),
}

#[derive(Clone)]
struct Instance {
    /// Its name with its options.
    text: String,
    name: &'static str,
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

    /// Whether it holds the level `Os`, by name or pasted, so that a writer too should favour size.
    pub fn aims_at_size(&self) -> bool {
        self.aims_at_size
    }

    /// Whether it is the level `Os` and nothing else, so that its input would serve if that were smaller.
    pub fn only_shrinks(&self) -> bool {
        self.only_shrinks
    }

    /// The name of each pass that it may run.
    pub fn pass_names(&self) -> impl Iterator<Item = &'static str> {
        self.passes.iter().map(|instance| instance.name)
    }
}

impl std::fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Pipeline").field(&self.text).finish()
    }
}
