//! Solving a dataflow problem within the limit.

use std::hint::black_box;

use quad_ir::{Block, Cfg, SecondaryMap};

use super::{DataflowReport, ReportError, Subject};
use crate::dataflow::{Direction, Solution};

// Work is counted in the time that it takes to copy or join one byte of a fact.
const WORK_PER_QUAD: usize = 128;
const WORK_PER_STEP: usize = 4;
/// For less state than this, the system is not asked beforehand.
const LARGE_STATE: usize = 16 << 20;

impl Subject<'_> {
    /// Solves a dataflow problem on the function, with its state and its work counted against the limit.
    pub fn solve<A: DataflowReport>(&self, analysis: A) -> Result<Solution<A>, ReportError> {
        let steps = analysis.transfer_steps(self);
        self.solve_in_steps(analysis, steps)
    }

    /// The same, for a caller that has its [`DataflowReport::transfer_steps`] already.
    pub(super) fn solve_in_steps<A: DataflowReport>(
        &self,
        analysis: A,
        steps: usize,
    ) -> Result<Solution<A>, ReportError> {
        let (func, cfg) = (self.func, self.analysis::<Cfg>());
        let (blocks, fact_bytes) = (func.blocks().count(), analysis.fact_bytes(self));
        self.limit.allow_states(blocks, fact_bytes)?;
        let work = work_of_visits::<A>(self, fact_bytes, steps)?;
        check_memory(blocks * fact_bytes)?;
        Solution::metered(analysis, func, &cfg, !A::MAY_WIDEN, |block| self.limit.spend_work(work[block]))
    }
}

/// What a visit to each block takes: a copy of its fact, a transfer across each quad and a join on each edge.
fn work_of_visits<A: DataflowReport>(
    subject: &Subject<'_>,
    fact_bytes: usize,
    steps: usize,
) -> Result<SecondaryMap<Block, usize>, ReportError> {
    let (func, cfg) = (subject.func, subject.analysis::<Cfg>());
    subject.limit.allow_states(1, steps)?;
    let per_quad = WORK_PER_QUAD + (steps / func.quad_count().max(1)).saturating_mul(WORK_PER_STEP);
    let mut work = SecondaryMap::new();
    for block in func.blocks() {
        let next =
            if A::DIRECTION == Direction::Forward { cfg.successors(block) } else { cfg.predecessors(block) };
        let across = per_quad.saturating_mul(func.quads(block).count());
        work[block] = fact_bytes.saturating_mul(1 + next.len()).saturating_add(across);
    }
    Ok(work)
}

/// Facts are allocated one by one, and the first that the system refused would end the process.
fn check_memory(bytes: usize) -> Result<(), ReportError> {
    let mut trial = Vec::<u8>::new();
    let is_granted = bytes < LARGE_STATE || black_box(&mut trial).try_reserve_exact(bytes).is_ok();
    if is_granted { Ok(()) } else { Err(ReportError::OutOfMemory(bytes)) }
}
