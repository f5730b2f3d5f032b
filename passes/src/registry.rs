//! The passes that a pipeline can name.

use std::sync::Arc;

use indexmap::IndexMap;
use quad_ir::{Function, Module};

use crate::report::{AnalysisEntry, DataflowReport, Report};
use crate::{Context, FunctionPass, ModuleContext, ModulePass, Options};

type RunOnFunction = dyn Fn(&mut Function, &mut Context<'_>) + Send + Sync;
type RunOnModule = dyn Fn(&mut Module, &mut ModuleContext<'_>) -> Result<(), String> + Send + Sync;
type Instantiate = dyn Fn(&mut Options) -> Result<Pass, String> + Send + Sync;

/// A pass with its options set, ready to run.
#[derive(Clone)]
pub enum Pass {
    /// A [`FunctionPass`].
    Function {
        /// Its `run`.
        run: Arc<RunOnFunction>,
        /// Its `MAY_ADD_EFFECTS`.
        may_add_effects: bool,
    },
    /// A [`ModulePass`].
    Module(Arc<RunOnModule>),
}

impl Pass {
    /// A function pass that is a closure. It is taken to add effects.
    pub fn function(run: impl Fn(&mut Function, &mut Context<'_>) + Send + Sync + 'static) -> Pass {
        Pass::Function { run: Arc::new(run), may_add_effects: true }
    }

    /// A module pass that is a closure.
    pub fn module(
        run: impl Fn(&mut Module, &mut ModuleContext<'_>) -> Result<(), String> + Send + Sync + 'static,
    ) -> Pass {
        Pass::Module(Arc::new(run))
    }
}

/// A registered pass.
#[derive(Clone)]
pub struct PassEntry {
    /// Its name in a pipeline.
    pub name: String,
    /// What it does, in a line.
    pub summary: String,
    /// Whether it comes with `quad`. The manager verifies after every other pass.
    pub is_builtin: bool,
    instantiate: Arc<Instantiate>,
}

impl PassEntry {
    /// The pass with `options` set.
    pub fn instantiate(&self, options: &mut Options) -> Result<Pass, String> {
        (self.instantiate)(options)
    }
}

/// Passes and analyses by name. A later one replaces an earlier one of the same name.
#[derive(Clone, Default)]
pub struct Registry {
    passes: IndexMap<String, PassEntry>,
    analyses: IndexMap<&'static str, AnalysisEntry>,
}

impl Registry {
    /// Marks the passes so far as those that come with `quad`.
    pub(crate) fn marked_builtin(mut self) -> Registry {
        self.passes.values_mut().for_each(|entry| entry.is_builtin = true);
        self
    }

    /// Adds a function pass. `pass` holds the defaults of its options.
    pub fn function_pass<P: FunctionPass>(self, pass: P) -> Registry {
        self.dynamic_pass(P::NAME, P::SUMMARY, move |options| {
            let mut pass = pass.clone();
            pass.configure(options)?;
            let run: Arc<RunOnFunction> = Arc::new(move |func, cx| pass.run(func, cx));
            Ok(Pass::Function { run, may_add_effects: P::MAY_ADD_EFFECTS })
        })
    }

    /// Adds a module pass. `pass` holds the defaults of its options.
    pub fn module_pass<P: ModulePass>(self, pass: P) -> Registry {
        self.dynamic_pass(P::NAME, P::SUMMARY, move |options| {
            let mut pass = pass.clone();
            pass.configure(options)?;
            Ok(Pass::module(move |module, cx| pass.run(module, cx)))
        })
    }

    /// Adds a pass whose name is known only at run time, such as one that a script defines. `instantiate` reads
    /// its options and makes it, with [`Pass::function`] or [`Pass::module`].
    pub fn dynamic_pass(
        mut self,
        name: impl Into<String>,
        summary: impl Into<String>,
        instantiate: impl Fn(&mut Options) -> Result<Pass, String> + Send + Sync + 'static,
    ) -> Registry {
        let (name, summary, instantiate) = (name.into(), summary.into(), Arc::new(instantiate));
        self.passes.insert(name.clone(), PassEntry { name, summary, is_builtin: false, instantiate });
        self
    }

    /// Adds a dataflow analysis for `quad analyze` and `quad view`.
    pub fn dataflow<A: DataflowReport>(mut self) -> Registry {
        self.analyses.insert(A::NAME, AnalysisEntry::dataflow::<A>());
        self
    }

    /// Adds any other analysis for `quad analyze` and `quad view`.
    pub fn report<R: Report>(mut self) -> Registry {
        self.analyses.insert(R::NAME, AnalysisEntry::report::<R>());
        self
    }

    /// The analysis called `name`.
    pub fn analysis(&self, name: &str) -> Option<&AnalysisEntry> {
        self.analyses.get(name)
    }

    /// Every analysis, in the order of registration.
    pub fn analyses(&self) -> impl Iterator<Item = &AnalysisEntry> {
        self.analyses.values()
    }

    /// The pass called `name`.
    pub fn pass(&self, name: &str) -> Option<&PassEntry> {
        self.passes.get(name)
    }

    /// Every pass, in the order of registration.
    pub fn passes(&self) -> impl Iterator<Item = &PassEntry> {
        self.passes.values()
    }
}
