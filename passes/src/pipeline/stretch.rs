//! Runs a stretch of consecutive function passes.
//!
//! Each function goes through the whole stretch before the next starts, so its code and its analyses stay
//! in the cache. No function sees another's body, only summaries from before the stretch, so the order
//! in which threads take them cannot show in the result.

use quad_ir::{
    Callee, Declarations, EntityRef, EntitySet, FuncId, Function, Module, Version, verify_function,
};

use super::failure::check;
use super::fix::{Stop, Subject};
use super::manager::{Plan, Settled};
use super::observe::Watcher;
use super::outcome::{Run, Tally};
use super::{Cause, Edit, Failure, Step, catch_panic};
use crate::analysis::Summaries;
use crate::{Context, Pass, Settings, share_out};

/// With fewer quads than this, waking another thread costs more than it saves.
pub(super) const PARALLEL_QUADS: usize = 1000;

/// The passes that have nothing to do in one function for as long as it has this version.
#[derive(Clone, Copy, Default)]
pub(super) struct Memo {
    version: Option<Version>,
    settled: Settled,
}

pub(super) struct Stretch<'a> {
    pub(super) plan: &'a Plan<'a>,
    pub(super) steps: &'a [Step],
    pub(super) summaries: &'a Summaries,
    /// The functions whose summaries are news, if there are any. Their callers' memos are void.
    pub(super) resummarised: Option<EntitySet<FuncId>>,
}

struct Job<'m> {
    id: FuncId,
    func: &'m mut Function,
    memo: &'m mut Memo,
}

/// What one thread has done.
struct Share {
    tally: Tally,
    last_changer: Option<usize>,
    /// The first function, in the module's order, that stopped the pipeline.
    stop: Option<(FuncId, Stop)>,
}

impl Stretch<'_> {
    /// Gives a pass that changed something, if any did.
    pub(super) fn run(
        &self,
        module: &mut Module,
        memos: &mut Vec<Memo>,
        tally: &mut Tally,
        watcher: Option<&mut Watcher<'_>>,
    ) -> Result<Option<usize>, Stop> {
        let is_large = module.quad_count() >= PARALLEL_QUADS;
        let Module { decls, bodies } = module;
        memos.resize(decls.functions.len(), Memo::default());
        let mut jobs: Vec<Job<'_>> = (bodies.iter_mut().zip(memos))
            .filter_map(|((id, body), memo)| Some(Job { id, func: body.as_mut()?, memo }))
            .collect();
        let run = |jobs: Vec<Job<'_>>, settings: &Settings, watcher: Option<&mut Watcher<'_>>| {
            if watcher.is_none() && is_large && jobs.len() > 1 {
                share_out(jobs, |job| job.func.quad_count(), |jobs| self.work(decls, jobs, settings, None))
            } else {
                vec![self.work(decls, &mut jobs.into_iter(), settings, watcher)]
            }
        };

        let mut shares = Vec::new();
        if let Some(is_chosen) = self.plan.focus {
            let others = jobs.extract_if(.., |job| !is_chosen(&decls.functions[job.id].name)).collect();
            shares = run(others, &Settings { explain: false, ..self.plan.settings }, None);
        }
        shares.extend(run(jobs, &self.plan.settings, watcher));

        let stop = shares.iter_mut().filter_map(|share| share.stop.take()).min_by_key(|&(id, _)| id);
        let changer = shares.iter().filter_map(|share| share.last_changer).max();
        tally.merge(shares.into_iter().map(|share| share.tally));
        stop.map_or(Ok(changer), |(_, stop)| Err(stop))
    }

    fn work<'m>(
        &self,
        decls: &Declarations,
        jobs: &mut dyn Iterator<Item = Job<'m>>,
        settings: &Settings,
        mut watcher: Option<&mut Watcher<'_>>,
    ) -> Share {
        let mut share = Share { tally: Tally::new(self.plan.pipeline), last_changer: None, stop: None };
        for Job { id, func, memo } in jobs {
            if share.stop.as_ref().is_some_and(|&(stopped, _)| stopped < id) {
                continue;
            }
            if memo.version != Some(func.version()) || self.has_news_for(func) {
                memo.settled = Settled::default();
            }
            let size = func.quad_count();
            let mut subject = FunctionRun {
                plan: self.plan,
                cx: Context::new(decls, id, self.summaries, settings),
                func,
                settled: &mut memo.settled,
                tally: &mut share.tally,
                watcher: watcher.as_deref_mut(),
                snapshot: None,
            };
            let outcome = subject.run_steps(self.steps);
            drop(subject);
            // The function now waits for all the others, and should take little room meanwhile.
            if outcome.is_ok() && has_holes(func) {
                _ = catch_panic(|| func.compact());
            }
            func.shrink_to_fit();
            match outcome {
                Ok(changer) => share.last_changer = share.last_changer.max(changer),
                Err(stop) => share.stop = Some((id, stop)),
            }
            memo.version = Some(func.version());
            self.plan.progress.inspect(|progress| progress.advance(size));
        }
        share
    }

    fn has_news_for(&self, func: &Function) -> bool {
        self.resummarised
            .as_ref()
            .is_some_and(|news| direct_callees(func).any(|callee| news.contains(callee)))
    }
}

pub(super) fn direct_callees(func: &Function) -> impl Iterator<Item = FuncId> {
    func.all_quads().filter_map(|quad| match quad.op.callee()? {
        Callee::Direct(callee) => Some(callee),
        _ => None,
    })
}

/// Whether tables that are indexed by quad would be mostly holes.
fn is_sparse(func: &Function) -> bool {
    func.quad_bound() > 2 * func.quad_count() + 16
}

fn has_holes(func: &Function) -> bool {
    func.quad_bound() > func.quad_count() + func.quad_count() / 12 + 8
}

/// One function on its way through a stretch.
struct FunctionRun<'a, 'w> {
    plan: &'a Plan<'a>,
    cx: Context<'a>,
    func: &'a mut Function,
    settled: &'a mut Settled,
    tally: &'a mut Tally,
    watcher: Option<&'a mut Watcher<'w>>,
    /// For the observer, a copy of the function as it is now.
    snapshot: Option<Function>,
}

impl FunctionRun<'_, '_> {
    /// Says whether the pass changed the function.
    fn run_pass(&mut self, pass: usize) -> Result<bool, Stop> {
        let instance = &self.plan.pipeline.passes[pass];
        let Pass::Function { run, .. } = &instance.pass else {
            unreachable!("a stretch has only function passes")
        };
        if self.settled.contains(pass) {
            return Ok(false);
        }
        if is_sparse(self.func) {
            catch_panic(|| self.func.compact()).map_err(|_| Stop::Failed(self.broken_earlier()))?;
            self.snapshot = None;
        }
        if self.watcher.as_ref().map_or(Ok(false), |watcher| watcher.admit())? {
            self.snapshot.get_or_insert_with(|| self.func.clone());
        }

        let (decls, id) = (self.cx.decls(), self.cx.func_id());
        let (version, size) = (self.func.version(), self.func.quad_count());
        let (result, time) = self.plan.timed(|| catch_panic(|| run(self.func, &mut self.cx)));
        result.map_err(|message| self.fail(pass, Cause::Panicked(message)))?;
        let (changed, record) = (self.func.version() != version, self.cx.take_record());
        if changed && self.plan.verifies_after(instance) {
            check(|| verify_function(decls, id, self.func)).map_err(|cause| self.fail(pass, cause))?;
        }
        if changed && let Some(watcher) = &mut self.watcher {
            let (before, after) = (self.snapshot.take(), &*self.func);
            let edit = before.as_ref().map(|before| Edit::Function { decls, id, before, after });
            watcher.count(&instance.text, Some(decls.functions[id].name.clone()), edit, &record.remarks);
        }
        self.settled.update(pass, changed);
        let growth = self.func.quad_count() as isize - size as isize;
        self.tally.add(Run { pass, order: id.index(), changed, growth, time, record });
        Ok(changed)
    }

    fn fail(&self, pass: usize, cause: Cause) -> Stop {
        Stop::Failed(Failure {
            pass: Some(self.pass_text(pass).to_owned()),
            function: self.function(),
            cause,
        })
    }

    fn broken_earlier(&self) -> Failure {
        Failure { pass: None, function: self.function(), cause: Cause::BrokeIr(Vec::new()) }
    }
}

impl Subject for FunctionRun<'_, '_> {
    fn run_steps(&mut self, steps: &[Step]) -> Result<Option<usize>, Stop> {
        steps.iter().try_fold(None, |earlier, step| {
            Ok(match step {
                &Step::Pass(pass) => self.run_pass(pass)?.then_some(pass).or(earlier),
                Step::Fix(fix) => fix.run(self)?.or(earlier),
            })
        })
    }

    fn quad_count(&self) -> usize {
        self.func.quad_count()
    }

    fn settled(&mut self) -> &mut Settled {
        self.settled
    }

    fn pass_text(&self, pass: usize) -> &str {
        &self.plan.pipeline.passes[pass].text
    }

    fn function(&self) -> Option<String> {
        Some(self.cx.decls().functions[self.cx.func_id()].name.clone())
    }
}
