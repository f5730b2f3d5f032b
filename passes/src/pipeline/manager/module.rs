//! Runs steps on the whole module, and keeps the summaries of calls up to date between them.

use std::hash::BuildHasher;

use quad_ir::{Declarations, EntitySet, FuncId, Module, Version, verify};
use rustc_hash::FxBuildHasher;

use super::Config;
use super::confine::confine;
use super::function::{Batch, direct_callees};
use super::group::{self, LastChange, Unit};
use super::skip::{Memo, Skippable};
use crate::analysis::Summaries;
use crate::pipeline::failure::{Stop, check};
use crate::pipeline::observe::Watcher;
use crate::pipeline::outcome::{Run, Tally};
use crate::pipeline::{Cause, Edit, Failure, Outcome, Pipeline, Step, catch_panic};
use crate::{ModuleContext, Pass};

/// A module on its way through a pipeline.
pub(super) struct ModuleRun<'a, 'w> {
    config: &'a Config<'a>,
    module: &'a mut Module,
    watcher: Option<Watcher<'w>>,
    tally: Tally,
    /// What calling each function may do. Function passes rely on these in place of other functions' bodies.
    summaries: Summaries,
    summaries_are_stale: bool,
    /// The declarations as the last module pass left them. No other pass can change them.
    digest: Option<Digest>,
    /// What can be skipped on each function, and on the module.
    memos: Vec<Memo>,
    skippable: Skippable,
}

impl Unit for ModuleRun<'_, '_> {
    fn run_steps(&mut self, mut steps: &[Step]) -> LastChange {
        let mut last_change = None;
        while let Some(first) = steps.first() {
            if matches!(first, Step::Group(group) if group.is_void(&self.module.decls)) {
                steps = &steps[1..];
                continue;
            }
            let batch = &steps[..batch_length(self.config.pipeline, &self.module.decls, steps)];
            let change = match first {
                _ if !batch.is_empty() => self.run_batch(batch)?,
                &Step::Pass(pass) => self.run_module_pass(pass)?.then_some(pass),
                Step::Group(group) => group::run(group, self.config.pipeline, self)?,
            };
            last_change = change.or(last_change);
            steps = &steps[batch.len().max(1)..];
        }
        Ok(last_change)
    }

    fn decls(&self) -> &Declarations {
        &self.module.decls
    }

    fn quad_count(&self) -> usize {
        self.module.quad_count()
    }

    fn skippable(&mut self) -> &mut Skippable {
        &mut self.skippable
    }

    fn function_name(&self) -> Option<String> {
        None
    }
}

/// How many of the first steps make a batch. A function pass that may add effects is the last of one, because
/// what follows needs new summaries.
fn batch_length(pipeline: &Pipeline, decls: &Declarations, steps: &[Step]) -> usize {
    let length = steps.iter().take_while(|step| keeps_summaries(pipeline, decls, step)).count();
    match steps.get(length) {
        Some(&Step::Pass(pass)) if matches!(pipeline.passes[pass].pass, Pass::Function { .. }) => length + 1,
        _ => length,
    }
}

fn keeps_summaries(pipeline: &Pipeline, decls: &Declarations, step: &Step) -> bool {
    match step {
        &Step::Pass(pass) => {
            matches!(pipeline.passes[pass].pass, Pass::Function { may_add_effects: false, .. })
        }
        Step::Group(group) => {
            group.is_void(decls) || group.body.iter().all(|step| keeps_summaries(pipeline, decls, step))
        }
    }
}

impl<'a, 'w> ModuleRun<'a, 'w> {
    pub(super) fn new(config: &'a Config<'a>, module: &'a mut Module, watcher: Option<Watcher<'w>>) -> Self {
        ModuleRun {
            config,
            module,
            watcher,
            tally: Tally::new(config.pipeline),
            summaries: Summaries::default(),
            summaries_are_stale: true,
            digest: None,
            memos: Vec::new(),
            skippable: Skippable::default(),
        }
    }

    pub(super) fn finish(self) -> Outcome {
        self.tally.finish(self.config.pipeline, self.watcher.and_then(|watcher| watcher.last))
    }

    fn run_batch(&mut self, steps: &[Step]) -> LastChange {
        self.config.announce(steps, self.module.quad_count());
        let changed_summaries = self.refresh_summaries();
        let batch = Batch { config: self.config, steps, summaries: &self.summaries, changed_summaries };
        let change = batch.run(self.module, &mut self.memos, &mut self.tally, self.watcher.as_mut())?;
        if change.is_some() {
            self.summaries_are_stale = true;
            self.skippable = Skippable::default();
        }
        Ok(change)
    }

    /// Brings the summaries up to date, and gives the functions whose summaries differ since the last batch.
    fn refresh_summaries(&mut self) -> Option<EntitySet<FuncId>> {
        if !std::mem::take(&mut self.summaries_are_stale) {
            return None;
        }
        let module = &*self.module;
        let mut callees = module.functions().flat_map(|(_, func)| direct_callees(func));
        let are_needed = callees.any(|callee| module.body(callee).is_some());
        let new = if are_needed { Summaries::new(module) } else { Summaries::default() };
        let old = std::mem::replace(&mut self.summaries, new);

        let facts = |summaries: &Summaries, id| (summaries.of(id), summaries.never_returns(id));
        let changed =
            module.decls.functions.keys().filter(|&id| facts(&old, id) != facts(&self.summaries, id));
        let mut changed = changed.peekable();
        // Before the first batch nothing is skipped, so nobody needs to know.
        (!self.memos.is_empty() && changed.peek().is_some()).then(|| {
            let mut set = EntitySet::new();
            set.extend(changed);
            set
        })
    }

    /// Says whether the pass changed the module.
    fn run_module_pass(&mut self, pass: usize) -> Result<bool, Stop> {
        let instance = &self.config.pipeline.passes[pass];
        let Pass::Module(run) = &instance.pass else { unreachable!("function passes run in batches") };
        if self.skippable.has_pass(pass) {
            return Ok(false);
        }
        self.config.announce(&[Step::Pass(pass)], 0);
        let fail = |cause| Stop::Failed(Failure { pass: Some(instance.text.clone()), function: None, cause });

        // A pass does not say what it changed, so note enough to tell afterwards.
        let is_observed = self.watcher.as_ref().map_or(Ok(false), Watcher::admit)?;
        let snapshot = is_observed.then(|| self.snapshot());
        let old = self.digest.unwrap_or_else(|| Digest::of(&self.module.decls));
        let (bodies, size) = (Vec::from_iter(versions(self.module)), self.module.quad_count());

        let mut cx = ModuleContext::new(&self.config.settings);
        let work = || match self.config.only {
            Some(only) => {
                confine(self.module, &mut cx, only, instance.is_builtin, |module, cx| run(module, cx))
            }
            None => run(self.module, &mut cx),
        };
        let (result, time) = self.config.timed(|| catch_panic(work));
        result.map_err(Cause::Panicked).and_then(|result| result.map_err(Cause::Error)).map_err(fail)?;

        let new = *self.digest.insert(Digest::of(&self.module.decls));
        let changed = new != old || !versions(self.module).eq(bodies);
        if changed && self.config.verifies_after(instance) {
            check(|| verify(self.module)).map_err(fail)?;
        }
        if changed && let Some(watcher) = &mut self.watcher {
            let edit = snapshot.as_ref().map(|before| Edit::Module { before, after: self.module });
            watcher.count(&instance.text, None, edit, &cx.record.remarks);
        }
        if new.storage != old.storage {
            self.memos.clear();
        }
        self.summaries_are_stale |= changed;
        self.skippable.record_pass(pass, changed);
        let growth = self.module.quad_count() as isize - size as isize;
        self.tally.add(Run { pass, order: 0, changed, growth, time, record: cx.record });
        Ok(changed)
    }

    /// A copy of the module for the observer to compare with.
    fn snapshot(&mut self) -> Module {
        let Module { decls, bodies } = &mut *self.module;
        let is_watched = |id: FuncId| self.config.focus.is_none_or(|focus| focus(&decls.functions[id].name));
        let watched = bodies.iter_mut().filter_map(|(id, body)| body.as_mut().filter(|_| is_watched(id)));
        watched.for_each(|func| quad_ir::text::pin_function(decls, func));
        self.module.clone()
    }
}

/// Hashes of a module's declarations, to tell whether a pass changed them.
#[derive(Clone, Copy, PartialEq)]
struct Digest {
    all: u64,
    /// Of its types, globals, data, memories and tables. Function passes draw conclusions from these, so after a change
    /// to them every function has to be looked at again.
    storage: u64,
}

impl Digest {
    fn of(decls: &Declarations) -> Digest {
        let storage = FxBuildHasher.hash_one((
            &decls.types,
            &decls.globals,
            &decls.data,
            &decls.memories,
            &decls.tables,
        ));
        Digest { all: FxBuildHasher.hash_one(decls), storage }
    }
}

fn versions(module: &Module) -> impl Iterator<Item = (FuncId, Version)> {
    module.functions().map(|(id, func)| (id, func.version()))
}
