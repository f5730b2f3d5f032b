//! The pass manager. It cuts a pipeline into module passes and stretches of function passes, keeps the
//! summaries of calls up to date between them, and skips work that cannot change anything.

use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use quad_ir::{Declarations, EntitySet, FuncId, Module, Version, verify, verify_function};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::failure::check;
use super::fix::{Stop, Subject};
use super::observe::Watcher;
use super::outcome::{Run, Tally};
use super::stretch::{Memo, PARALLEL_QUADS, Stretch, direct_callees};
use super::{Cause, Edit, Failure, Instance, Outcome, Pipeline, Progress, RunOptions, Step, catch_panic};
use crate::analysis::Summaries;
use crate::{ModuleContext, Pass, Settings};

pub(super) fn run(
    pipeline: &Pipeline,
    module: &mut Module,
    options: RunOptions<'_>,
) -> Result<Outcome, Failure> {
    let RunOptions { settings, verify_each, time_passes, bisect, observer, focus, progress } = options;
    let is_watched = bisect.is_some() || observer.is_some();
    let mut manager = Manager {
        plan: &Plan { pipeline, settings, verify_each, time_passes, focus, progress },
        module,
        watcher: is_watched.then_some(Watcher { limit: bisect, observer, changes: 0, last: None }),
        tally: Tally::new(pipeline),
        summaries: Summaries::default(),
        summaries_are_stale: true,
        digest: None,
        memos: Vec::new(),
        settled: Settled::default(),
    };
    if let Err(Stop::Failed(failure)) = manager.run_steps(&pipeline.steps) {
        return Err(failure);
    }
    let outcome = manager.tally.finish(pipeline, manager.watcher.and_then(|watcher| watcher.last));
    if outcome.changes() > 0 && !verify_each {
        verify_result(module).map_err(|cause| Failure { pass: None, function: None, cause })?;
    }
    Ok(outcome)
}

fn verify_result(module: &Module) -> Result<(), Cause> {
    let bodies_verify = || {
        let bodies: Vec<_> = module.functions().collect();
        bodies.par_iter().all(|&(id, func)| check(|| verify_function(&module.decls, id, func)).is_ok())
    };
    if module.quad_count() >= PARALLEL_QUADS && bodies_verify() { Ok(()) } else { check(|| verify(module)) }
}

/// What all threads share.
pub(super) struct Plan<'a> {
    pub(super) pipeline: &'a Pipeline,
    pub(super) settings: Settings,
    pub(super) focus: Option<&'a (dyn Fn(&str) -> bool + Sync)>,
    pub(super) progress: Option<&'a Progress>,
    verify_each: bool,
    time_passes: bool,
}

impl Plan<'_> {
    pub(super) fn verifies_after(&self, instance: &Instance) -> bool {
        self.verify_each || !instance.is_builtin
    }

    pub(super) fn timed<T>(&self, work: impl FnOnce() -> T) -> (T, Duration) {
        let start = self.time_passes.then(Instant::now);
        (work(), start.map_or(Duration::ZERO, |start| start.elapsed()))
    }

    /// How many of the first steps make a stretch. A pass that may add effects is the last of one, because
    /// what follows needs new summaries.
    fn stretch_length(&self, steps: &[Step]) -> usize {
        let length = steps.iter().take_while(|step| self.keeps_summaries(step)).count();
        let is_function_pass = |step: &Step| matches!(step, &Step::Pass(pass) if matches!(self.pipeline.passes[pass].pass, Pass::Function { .. }));
        length + usize::from(steps.get(length).is_some_and(is_function_pass))
    }

    fn keeps_summaries(&self, step: &Step) -> bool {
        match step {
            &Step::Pass(pass) => {
                matches!(self.pipeline.passes[pass].pass, Pass::Function { may_add_effects: false, .. })
            }
            Step::Fix(fix) => fix.body.iter().all(|step| self.keeps_summaries(step)),
        }
    }

    fn announce(&self, steps: &[Step], quads: usize) {
        let text = |step: &'_ Step| match step {
            &Step::Pass(pass) => self.pipeline.passes[pass].text.clone(),
            Step::Fix(fix) => fix.text.clone(),
        };
        if let Some(progress) = self.progress {
            progress.begin(steps.iter().map(text).collect::<Vec<_>>().join(","), quads);
        }
    }
}

/// The passes that have run on some code, as it is now, without changing it, and the `tidy` groups that
/// left it so. Only a pipeline's first 64 of each are remembered; later ones always run.
#[derive(Clone, Copy, Default)]
pub(super) struct Settled {
    passes: u64,
    tidies: u64,
}

impl Settled {
    fn bit(index: usize) -> u64 {
        1u64.unbounded_shl(index as u32)
    }

    pub(super) fn contains(self, pass: usize) -> bool {
        self.passes & Settled::bit(pass) != 0
    }

    pub(super) fn update(&mut self, pass: usize, changed: bool) {
        self.passes |= Settled::bit(pass);
        if changed {
            *self = Settled::default();
        }
    }

    pub(super) fn is_tidy(self, tidy: usize) -> bool {
        self.tidies & Settled::bit(tidy) != 0
    }

    pub(super) fn mark_tidy(&mut self, tidy: usize) {
        self.tidies |= Settled::bit(tidy);
    }

    pub(super) fn stay_as_tidy_as(&mut self, before: Settled) {
        self.tidies |= before.tidies;
    }
}

/// Enough of a module's declarations to tell whether a pass changed them.
#[derive(Clone, Copy, PartialEq)]
struct Digest {
    all: u64,
    /// The declarations that function passes draw conclusions from, beside those of functions.
    state: u64,
}

impl Digest {
    fn of(decls: &Declarations) -> Digest {
        let state = FxBuildHasher.hash_one((&decls.globals, &decls.data, &decls.memories, &decls.tables));
        Digest { all: FxBuildHasher.hash_one(decls), state }
    }
}

fn versions(module: &Module) -> impl Iterator<Item = (FuncId, Version)> {
    module.functions().map(|(id, func)| (id, func.version()))
}

struct Manager<'a, 'w> {
    plan: &'a Plan<'a>,
    module: &'a mut Module,
    watcher: Option<Watcher<'w>>,
    tally: Tally,
    summaries: Summaries,
    summaries_are_stale: bool,
    /// As the last module pass left them. No other pass can change the declarations.
    digest: Option<Digest>,
    /// For each function, the passes that are done with it.
    memos: Vec<Memo>,
    /// The module passes that are done.
    settled: Settled,
}

impl Manager<'_, '_> {
    fn run_stretch(&mut self, steps: &[Step]) -> Result<Option<usize>, Stop> {
        self.plan.announce(steps, self.module.quad_count());
        let resummarised = self.refresh_summaries();
        let stretch = Stretch { plan: self.plan, steps, summaries: &self.summaries, resummarised };
        let changer = stretch.run(self.module, &mut self.memos, &mut self.tally, self.watcher.as_mut())?;
        if changer.is_some() {
            self.summaries_are_stale = true;
            self.settled = Settled::default();
        }
        Ok(changer)
    }

    /// Gives the functions whose summaries differ from those that the memos rest on, if there are any.
    fn refresh_summaries(&mut self) -> Option<EntitySet<FuncId>> {
        if !std::mem::take(&mut self.summaries_are_stale) {
            return None;
        }
        let module = &*self.module;
        let mut callees = module.functions().flat_map(|(_, func)| direct_callees(func));
        let are_needed = callees.any(|callee| module.body(callee).is_some());
        let new = if are_needed { Summaries::new(module) } else { Summaries::default() };
        let old = std::mem::replace(&mut self.summaries, new);
        let mut news = None;
        if !self.memos.is_empty() {
            for id in module.decls.functions.keys().filter(|&id| old.of(id) != self.summaries.of(id)) {
                news.get_or_insert_with(EntitySet::new).insert(id);
            }
        }
        news
    }

    /// Says whether the pass changed the module.
    fn run_module_pass(&mut self, pass: usize) -> Result<bool, Stop> {
        let instance = &self.plan.pipeline.passes[pass];
        let Pass::Module(run) = &instance.pass else { unreachable!("function passes run in stretches") };
        if self.settled.contains(pass) {
            return Ok(false);
        }
        self.plan.announce(&[Step::Pass(pass)], 0);
        let is_observed = self.watcher.as_ref().map_or(Ok(false), Watcher::admit)?;
        let before = is_observed.then(|| self.module.clone());
        let fail = |cause| Stop::Failed(Failure { pass: Some(instance.text.clone()), function: None, cause });

        let old = self.digest.unwrap_or_else(|| Digest::of(&self.module.decls));
        let (bodies, size) = (Vec::from_iter(versions(self.module)), self.module.quad_count());
        let mut cx = ModuleContext::new(&self.plan.settings);
        let (result, time) = self.plan.timed(|| catch_panic(|| run(self.module, &mut cx)));
        result.map_err(Cause::Panicked).and_then(|result| result.map_err(Cause::Error)).map_err(fail)?;
        let new = *self.digest.insert(Digest::of(&self.module.decls));
        let changed = new != old || !versions(self.module).eq(bodies);
        if changed && self.plan.verifies_after(instance) {
            check(|| verify(self.module)).map_err(fail)?;
        }
        if changed && let Some(watcher) = &mut self.watcher {
            let edit = before.as_ref().map(|before| Edit::Module { before, after: self.module });
            watcher.count(&instance.text, None, edit, &cx.record.remarks);
        }
        if new.state != old.state {
            self.memos.clear();
        }
        self.summaries_are_stale |= changed;
        self.settled.update(pass, changed);
        let growth = self.module.quad_count() as isize - size as isize;
        self.tally.add(Run { pass, order: 0, changed, growth, time, record: cx.record });
        Ok(changed)
    }
}

impl Subject for Manager<'_, '_> {
    fn run_steps(&mut self, mut steps: &[Step]) -> Result<Option<usize>, Stop> {
        let mut last_changer = None;
        while let Some(first) = steps.first() {
            let length = self.plan.stretch_length(steps);
            let changer = match first {
                _ if length > 0 => self.run_stretch(&steps[..length])?,
                &Step::Pass(pass) => self.run_module_pass(pass)?.then_some(pass),
                Step::Fix(fix) => fix.run(self)?,
            };
            last_changer = changer.or(last_changer);
            steps = &steps[length.max(1)..];
        }
        Ok(last_changer)
    }

    fn quad_count(&self) -> usize {
        self.module.quad_count()
    }

    fn settled(&mut self) -> &mut Settled {
        &mut self.settled
    }

    fn pass_text(&self, pass: usize) -> &str {
        &self.plan.pipeline.passes[pass].text
    }

    fn function(&self) -> Option<String> {
        None
    }
}
