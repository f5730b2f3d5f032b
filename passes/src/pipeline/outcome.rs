//! What a run of a pipeline did.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Pipeline;
use crate::{Record, Remark};

/// The account of one run.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Every distinct pass of the pipeline, in order of first appearance.
    pub passes: Vec<PassStats>,
    /// Each remark with the text of its pass, in the order of the changes.
    pub remarks: Vec<(String, Remark)>,
    /// Under `bisect`, the pass that made the last change and the function that it was working on.
    pub last_change: Option<(String, Option<String>)>,
}

impl Outcome {
    /// How many changes were made, as `bisect` counts them.
    pub fn changes(&self) -> usize {
        self.passes.iter().map(|pass| pass.changes).sum()
    }
}

/// The totals of one pass.
#[derive(Clone, Debug, Default)]
pub struct PassStats {
    /// Its name with its options.
    pub pass: String,
    /// How often it ran, on a function or on the module.
    pub runs: usize,
    /// How many of those runs changed something.
    pub changes: usize,
    /// The quads that it added, less those that it removed.
    pub growth: isize,
    /// Its time on all threads together, with the analyses that it was first to ask for.
    pub time: Duration,
    /// Its own counters.
    pub counters: BTreeMap<&'static str, u64>,
}

/// One run of one pass.
pub(super) struct Run {
    pub(super) pass: usize,
    /// The position of its function in the module, or 0.
    pub(super) order: usize,
    pub(super) changed: bool,
    pub(super) growth: isize,
    pub(super) time: Duration,
    pub(super) record: Record,
}

struct Note {
    pass: usize,
    order: usize,
    changed: bool,
    remark: Remark,
}

/// The runs of one thread, or of several once they are merged.
pub(super) struct Tally {
    passes: Vec<PassStats>,
    notes: Vec<Note>,
}

impl Tally {
    pub(super) fn new(pipeline: &Pipeline) -> Tally {
        Tally { passes: vec![PassStats::default(); pipeline.passes.len()], notes: Vec::new() }
    }

    pub(super) fn add(&mut self, Run { pass, order, changed, growth, time, record }: Run) {
        self.passes[pass].add(1, changed.into(), growth, time, record.counters);
        self.notes.extend(record.remarks.into_iter().map(|remark| Note { pass, order, changed, remark }));
    }

    /// Takes over the tallies of the threads of one batch, with their remarks in the module's order.
    pub(super) fn merge(&mut self, others: impl IntoIterator<Item = Tally>) {
        let start = self.notes.len();
        for other in others {
            for (own, more) in self.passes.iter_mut().zip(other.passes) {
                own.add(more.runs, more.changes, more.growth, more.time, more.counters);
            }
            self.notes.extend(other.notes);
        }
        self.notes[start..].sort_by_key(|note| note.order);
    }

    pub(super) fn finish(
        mut self,
        pipeline: &Pipeline,
        last_change: Option<(String, Option<String>)>,
    ) -> Outcome {
        for (stats, instance) in self.passes.iter_mut().zip(&pipeline.passes) {
            stats.pass.clone_from(&instance.text);
        }
        // A pass that leaves something alone says so again in every round.
        let mut said = rustc_hash::FxHashSet::default();
        let remarks = (self.notes.iter())
            .filter(|Note { pass, changed, remark, .. }| {
                said.insert((pass, &remark.function, remark.position, &remark.message)) || *changed
            })
            .map(|note| (self.passes[note.pass].pass.clone(), note.remark.clone()))
            .collect();
        Outcome { passes: self.passes, remarks, last_change }
    }
}

impl PassStats {
    fn add(
        &mut self,
        runs: usize,
        changes: usize,
        growth: isize,
        time: Duration,
        counters: impl IntoIterator<Item = (&'static str, u64)>,
    ) {
        self.runs += runs;
        self.changes += changes;
        self.growth += growth;
        self.time += time;
        counters.into_iter().for_each(|(name, amount)| *self.counters.entry(name).or_default() += amount);
    }
}
