//! Runs a batch of consecutive function passes.
//!
//! Each function goes through the whole batch before the next starts, so its code and its analyses stay
//! in the cache. No function sees another's body, only summaries from before the batch, so the order
//! in which threads take them cannot show in the result.

use quad_ir::{Callee, Declarations, EntityRef, EntitySet, FuncId, Function, Module, verify_function};

use super::group::{self, LastChange, Unit};
use super::skip::{Memo, Skippable};
use super::{Config, PARALLEL_QUADS};
use crate::analysis::Summaries;
use crate::pipeline::failure::{Stop, check};
use crate::pipeline::observe::Watcher;
use crate::pipeline::outcome::{Run, Tally};
use crate::pipeline::{Cause, Edit, Failure, Step, catch_panic};
use crate::{Context, Pass, Settings, share_out};

pub(super) struct Batch<'a> {
    pub(super) config: &'a Config<'a>,
    pub(super) steps: &'a [Step],
    pub(super) summaries: &'a Summaries,
    /// The functions whose summaries have changed since the last batch, if any have. A pass that had nothing to
    /// do in one of their callers may have now.
    pub(super) changed_summaries: Option<EntitySet<FuncId>>,
}

/// A function that has yet to go through the batch.
struct Job<'m> {
    id: FuncId,
    func: &'m mut Function,
    memo: &'m mut Memo,
}

struct ThreadResult {
    tally: Tally,
    last_change: Option<usize>,
    /// Of the thread's functions that stopped the pipeline, the first in the module's order.
    stop: Option<(FuncId, Stop)>,
}

impl Batch<'_> {
    pub(super) fn run(
        &self,
        module: &mut Module,
        memos: &mut Vec<Memo>,
        tally: &mut Tally,
        watcher: Option<&mut Watcher<'_>>,
    ) -> LastChange {
        let is_large = module.quad_count() >= PARALLEL_QUADS;
        let Module { decls, bodies } = module;
        memos.resize(decls.functions.len(), Memo::default());
        let mut jobs: Vec<Job<'_>> = (bodies.iter_mut().zip(memos))
            .filter_map(|((id, body), memo)| Some(Job { id, func: body.as_mut()?, memo }))
            .filter(|job| self.config.only.is_none_or(|only| only(&decls.functions[job.id].name)))
            .collect();

        // A watcher numbers the changes, so with one the functions take their turns on this thread.
        let run = |jobs: Vec<Job<'_>>, settings: &Settings, watcher: Option<&mut Watcher<'_>>| {
            if watcher.is_none() && is_large && jobs.len() > 1 {
                share_out(
                    jobs,
                    |job| job.func.quad_count(),
                    |jobs| self.run_jobs(decls, jobs, settings, None),
                )
            } else {
                vec![self.run_jobs(decls, &mut jobs.into_iter(), settings, watcher)]
            }
        };
        let mut results = Vec::new();
        // Functions that the user did not ask about are optimised too, but unwatched and unexplained.
        if let Some(is_in_focus) = self.config.focus {
            let others = jobs.extract_if(.., |job| !is_in_focus(&decls.functions[job.id].name)).collect();
            results = run(others, &Settings { explain: false, ..self.config.settings }, None);
        }
        results.extend(run(jobs, &self.config.settings, watcher));

        // Taking the least and the greatest gives the same answer however the functions were shared out.
        let stop = results.iter_mut().filter_map(|result| result.stop.take()).min_by_key(|&(id, _)| id);
        let last_change = results.iter().filter_map(|result| result.last_change).max();
        tally.merge(results.into_iter().map(|result| result.tally));
        stop.map_or(Ok(last_change), |(_, stop)| Err(stop))
    }

    /// One thread's work.
    fn run_jobs<'m>(
        &self,
        decls: &Declarations,
        jobs: &mut dyn Iterator<Item = Job<'m>>,
        settings: &Settings,
        mut watcher: Option<&mut Watcher<'_>>,
    ) -> ThreadResult {
        let mut result =
            ThreadResult { tally: Tally::new(self.config.pipeline), last_change: None, stop: None };
        for Job { id, func, memo } in jobs {
            // Only the first failure in the module's order is reported.
            if result.stop.as_ref().is_some_and(|&(stopped, _)| stopped < id) {
                continue;
            }
            if memo.version != Some(func.version()) || self.calls_changed_summary(func) {
                memo.skippable = Skippable::default();
            }
            let size = func.quad_count();
            let outcome = FunctionRun {
                config: self.config,
                cx: Context::new(decls, id, self.summaries, settings),
                func,
                skippable: &mut memo.skippable,
                tally: &mut result.tally,
                watcher: watcher.as_deref_mut(),
                snapshot: None,
            }
            .run_steps(self.steps);

            // The function now waits for all the others, and should take little room meanwhile.
            if outcome.is_ok() && removed_quads(func) > func.quad_count() / 12 + 8 {
                _ = catch_panic(|| func.compact());
            }
            func.shrink_to_fit();
            match outcome {
                Ok(change) => result.last_change = result.last_change.max(change),
                Err(stop) => result.stop = Some((id, stop)),
            }
            memo.version = Some(func.version());
            self.config.progress.inspect(|progress| progress.advance(size));
        }
        result
    }

    fn calls_changed_summary(&self, func: &Function) -> bool {
        let Some(changed) = &self.changed_summaries else { return false };
        direct_callees(func).any(|callee| changed.contains(callee))
    }
}

pub(super) fn direct_callees(func: &Function) -> impl Iterator<Item = FuncId> {
    func.all_quads().filter_map(|quad| match quad.op.callee()? {
        Callee::Direct(callee) => Some(callee),
        _ => None,
    })
}

/// The rows of the function's tables that are empty until it is compacted.
fn removed_quads(func: &Function) -> usize {
    func.quad_bound() - func.quad_count()
}

/// One function on its way through a batch.
struct FunctionRun<'a, 'w> {
    config: &'a Config<'a>,
    cx: Context<'a>,
    func: &'a mut Function,
    skippable: &'a mut Skippable,
    tally: &'a mut Tally,
    watcher: Option<&'a mut Watcher<'w>>,
    /// For the observer, a copy of the function from before the next pass.
    snapshot: Option<Function>,
}

impl Unit for FunctionRun<'_, '_> {
    fn run_steps(&mut self, steps: &[Step]) -> LastChange {
        let mut last_change = None;
        for step in steps {
            let change = match step {
                &Step::Pass(pass) => self.run_pass(pass)?.then_some(pass),
                Step::Group(group) => group::run(group, self.config.pipeline, self)?,
            };
            last_change = change.or(last_change);
        }
        Ok(last_change)
    }

    fn decls(&self) -> &Declarations {
        self.cx.decls()
    }

    fn quad_count(&self) -> usize {
        self.func.quad_count()
    }

    fn skippable(&mut self) -> &mut Skippable {
        self.skippable
    }

    fn function_name(&self) -> Option<String> {
        Some(self.cx.decls().functions[self.cx.func_id()].name.clone())
    }
}

impl FunctionRun<'_, '_> {
    /// Says whether the pass changed the function.
    fn run_pass(&mut self, pass: usize) -> Result<bool, Stop> {
        let instance = &self.config.pipeline.passes[pass];
        let Pass::Function { run, .. } = &instance.pass else {
            unreachable!("a batch has only function passes")
        };
        if self.skippable.has_pass(pass) {
            return Ok(false);
        }

        // Analyses keep tables by quad, which would be mostly empty. Compacting can panic only if an earlier
        // pass, which was not verified, has broken the function.
        if removed_quads(self.func) > self.func.quad_count() + 16 {
            catch_panic(|| self.func.compact()).map_err(|_| self.fail(None, Cause::BrokeIr(Vec::new())))?;
            self.snapshot = None;
        }
        let is_observed = self.watcher.as_ref().map_or(Ok(false), |watcher| watcher.admit())?;
        if is_observed {
            // Fix the printed names of temporaries, so that a diff shows only what this pass does.
            quad_ir::text::pin_function(self.cx.decls(), self.func);
            self.snapshot.get_or_insert_with(|| self.func.clone());
        }

        let (version, size) = (self.func.version(), self.func.quad_count());
        let (result, time) = self.config.timed(|| catch_panic(|| run(self.func, &mut self.cx)));
        result.map_err(|message| self.fail(Some(&instance.text), Cause::Panicked(message)))?;

        // Every edit moves the version on, so the pass need not say whether it made any.
        let (changed, record) = (self.func.version() != version, self.cx.take_record());
        let (decls, id) = (self.cx.decls(), self.cx.func_id());
        if changed && self.config.verifies_after(instance) {
            let verdict = check(|| verify_function(decls, id, self.func));
            verdict.map_err(|cause| self.fail(Some(&instance.text), cause))?;
        }
        if changed && let Some(watcher) = &mut self.watcher {
            let (before, after) = (self.snapshot.take(), &*self.func);
            let edit = before.as_ref().map(|before| Edit::Function { decls, id, before, after });
            watcher.count(&instance.text, Some(decls.functions[id].name.clone()), edit, &record.remarks);
        }
        self.skippable.record_pass(pass, changed);
        let growth = self.func.quad_count() as isize - size as isize;
        self.tally.add(Run { pass, order: id.index(), changed, growth, time, record });
        Ok(changed)
    }

    fn fail(&self, pass: Option<&str>, cause: Cause) -> Stop {
        Stop::Failed(Failure { pass: pass.map(str::to_owned), function: self.function_name(), cause })
    }
}
