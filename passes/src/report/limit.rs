//! The bound on how much a report may hold.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::ReportError;

/// How many facts the reports of one command may hold in all.
///
/// Exact tables grow as blocks times facts. So each fact is counted as it is spelled, and a problem whose
/// bit sets alone would be out of proportion is refused before it is solved. The solver's work is counted
/// as it is done, because the number of sweeps is not known beforehand.
#[derive(Debug)]
pub struct Limit {
    facts: usize,
    spent: AtomicUsize,
    work: AtomicUsize,
}

impl Limit {
    /// The limit unless the user sets one.
    pub const DEFAULT_FACTS: usize = 10_000_000;
    /// How many bytes of working state count as one fact.
    pub const BYTES_PER_FACT: usize = 64;
    /// How many bytes the solver may copy and join for one fact.
    const WORK_PER_FACT: usize = 2048;

    /// A limit of this many facts.
    pub fn new(facts: usize) -> Limit {
        Limit { facts, spent: AtomicUsize::new(0), work: AtomicUsize::new(0) }
    }

    /// Counts `facts` more.
    pub fn spend(&self, facts: usize) -> Result<(), ReportError> {
        let before = self.spent.fetch_add(facts, Ordering::Relaxed);
        if before.saturating_add(facts) > self.facts { Err(self.exceeded()) } else { Ok(()) }
    }

    /// Counts work that takes as long as joining facts of `bytes`.
    pub(super) fn spend_work(&self, bytes: usize) -> Result<(), ReportError> {
        let total = self.work.fetch_add(bytes, Ordering::Relaxed).saturating_add(bytes);
        if total > self.facts.saturating_mul(Limit::WORK_PER_FACT) { Err(self.exceeded()) } else { Ok(()) }
    }

    /// Checks that `points` states of `bytes` each are in proportion. They are freed again, so they do not
    /// add to the count.
    pub fn allow_states(&self, points: usize, bytes: usize) -> Result<(), ReportError> {
        let most = self.facts.saturating_mul(Limit::BYTES_PER_FACT);
        if points.saturating_mul(bytes) > most { Err(self.exceeded()) } else { Ok(()) }
    }

    /// How many more facts it allows.
    pub fn left(&self) -> usize {
        self.facts.saturating_sub(self.spent.load(Ordering::Relaxed))
    }

    /// The error that names this limit.
    pub fn exceeded(&self) -> ReportError {
        ReportError::TooLarge(self.facts)
    }
}

impl Default for Limit {
    fn default() -> Limit {
        Limit::new(Limit::DEFAULT_FACTS)
    }
}
