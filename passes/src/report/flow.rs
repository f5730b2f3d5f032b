//! The facts of any dataflow analysis: at blocks, at quads, and round by round.

use quad_ir::{Block, Cfg, Op, QuadId, SecondaryMap};

use super::{DataflowReport, Facts, Findings, ReportError, Subject, Witness, witness};
use crate::dataflow::{Dataflow, Direction, Solution};

/// The spelled solution of a dataflow problem.
#[derive(Clone, Debug)]
pub struct Flow {
    /// Which way its facts flow.
    pub direction: Direction,
    /// The fixed point, for each block in layout order.
    pub blocks: Vec<BlockFacts>,
    /// If steps were requested, the facts of each block in layout order: at first the initial guess, and then
    /// after each round. The last round is the one that changes nothing.
    pub rounds: Vec<Vec<InOut>>,
    /// The answer to [`Subject::question`], if there is one.
    pub witness: Option<Witness>,
}

impl Flow {
    /// The blocks in the order that a round visits them, each with its facts after round `number`, counted
    /// from 1, and whether that round changed them.
    pub fn round(&self, number: usize) -> impl Iterator<Item = (Block, &InOut, bool)> {
        let (count, old, new) = (self.blocks.len(), &self.rounds[number - 1], &self.rounds[number]);
        let place = move |turn| if self.direction == Direction::Forward { turn } else { count - 1 - turn };
        (0..count).map(place).map(|place| (self.blocks[place].block, &new[place], new[place] != old[place]))
    }
}

/// The facts at both ends of a block or a quad, in execution order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InOut {
    /// A textbook's `in`.
    pub before: Facts,
    /// A textbook's `out`.
    pub after: Facts,
}

/// The fixed point at one block.
#[derive(Clone, Debug)]
pub struct BlockFacts {
    /// Which block.
    pub block: Block,
    /// Its `gen` and `kill`, if the problem is on sets.
    pub gen_kill: Option<[Facts; 2]>,
    /// The facts at its ends.
    pub facts: InOut,
    /// If they were requested, the facts at each of its [quads](Subject::quads).
    pub quads: Vec<(QuadId, InOut)>,
}

pub(super) fn report<A: DataflowReport>(subject: &Subject<'_>) -> Result<Findings, ReportError> {
    let (flow, solution) = subject.flow(A::new(subject))?;
    Ok(Findings { flow: Some(flow), ..Findings::of(solution.analysis().legend(subject)) })
}

impl Subject<'_> {
    /// Solves a dataflow problem, and spells all that the request asks of it.
    pub fn flow<A: DataflowReport>(&self, analysis: A) -> Result<(Flow, Solution<A>), ReportError> {
        let (func, request) = (self.func, self.request);
        let points = if request.per_quad { func.quad_count() } else { func.blocks().count() };
        self.limit.allow_states(points, analysis.fact_bytes(self))?;
        let steps = analysis.transfer_steps(self);
        self.limit.allow_states(1, steps)?;
        let cfg = self.analysis::<Cfg>();
        let unsolved = Problem { analysis: &analysis, subject: self, cfg: &cfg };
        self.refuse_by_sample(|block| {
            let sets = unsolved.gen_kill_facts(block);
            sets.iter().flatten().map(|set| analysis.show(set, self).len()).sum()
        })?;
        let solution = self.solve_in_steps(analysis, steps)?;

        let analysis = solution.analysis();
        let problem = Problem { analysis, subject: self, cfg: &cfg };
        self.refuse_by_sample(|block| analysis.show(&solution.leaving(func, block), self).len())?;
        let mut blocks = Vec::new();
        for block in func.blocks() {
            let entering = solution.entering(block);
            blocks.push(BlockFacts {
                block,
                facts: problem.ends(block, entering, &solution.leaving(func, block))?,
                gen_kill: problem.gen_kill(block)?,
                quads: if request.per_quad { problem.quads(block, entering)? } else { Vec::new() },
            });
        }
        let rounds = if request.steps { problem.rounds()? } else { Vec::new() };
        let witness = self.question.as_ref().map(|it| witness::find(self, &solution, it)).transpose()?;
        Ok((Flow { direction: A::DIRECTION, blocks, rounds, witness }, solution))
    }
}

struct Problem<'p, 'a, A> {
    analysis: &'p A,
    subject: &'p Subject<'a>,
    cfg: &'p Cfg,
}

impl<A: DataflowReport> Problem<'_, '_, A> {
    const IS_FORWARD: bool = matches!(A::DIRECTION, Direction::Forward);

    fn show(&self, fact: &A::Fact) -> Result<Facts, ReportError> {
        let facts = self.analysis.show(fact, self.subject);
        self.subject.limit.spend(facts.len().max(1)).map(|()| facts)
    }

    fn oriented(entering: Facts, leaving: Facts) -> InOut {
        let (before, after) = if Self::IS_FORWARD { (entering, leaving) } else { (leaving, entering) };
        InOut { before, after }
    }

    /// Whether flow enters `block` through the end of a fragment. That is a quad which reads the live
    /// registers, but a textbook has them in the block's `out`, and not in its `gen`.
    fn starts_at_the_end(&self, block: Block) -> bool {
        !Self::IS_FORWARD && self.subject.func.terminator(block).op == Op::End
    }

    fn past_the_end(&self, block: Block, entering: &A::Fact) -> A::Fact {
        let (func, mut fact) = (self.subject.func, entering.clone());
        if self.starts_at_the_end(block) {
            self.analysis.transfer(func, func.terminator(block), &mut fact);
        }
        fact
    }

    fn ends(&self, block: Block, entering: &A::Fact, leaving: &A::Fact) -> Result<InOut, ReportError> {
        Ok(Self::oriented(self.show(&self.past_the_end(block, entering))?, self.show(leaving)?))
    }

    fn quads(&self, block: Block, entering: &A::Fact) -> Result<Vec<(QuadId, InOut)>, ReportError> {
        let (func, mut fact) = (self.subject.func, self.past_the_end(block, entering));
        let mut ids: Vec<QuadId> = self.subject.quads(block).map(|quad| quad.id).collect();
        if !Self::IS_FORWARD {
            ids.reverse();
        }
        let mut rows = Vec::new();
        for id in ids {
            let entering = self.show(&fact)?;
            self.analysis.transfer(func, func.quad(id), &mut fact);
            rows.push((id, Self::oriented(entering, self.show(&fact)?)));
        }
        if !Self::IS_FORWARD {
            rows.reverse();
        }
        Ok(rows)
    }

    fn gen_kill(&self, block: Block) -> Result<Option<[Facts; 2]>, ReportError> {
        let sets = self.gen_kill_facts(block);
        sets.map(|[generated, killed]| Ok([self.show(&generated)?, self.show(&killed)?])).transpose()
    }

    fn gen_kill_facts(&self, block: Block) -> Option<[A::Fact; 2]> {
        let (analysis, func) = (self.analysis, self.subject.func);
        analysis.gen_kill(self.subject, |fact| {
            if self.starts_at_the_end(block) {
                self.subject.quads(block).rev().for_each(|quad| analysis.transfer(func, quad, fact));
            } else {
                analysis.transfer_block(func, block, fact);
            }
        })
    }

    /// The round-robin algorithm: every block in text order, or in reverse, until a round changes nothing.
    fn rounds(&self) -> Result<Vec<Vec<InOut>>, ReportError> {
        let (analysis, func) = (self.analysis, self.subject.func);
        let mut order: Vec<Block> = func.blocks().collect();
        if !Self::IS_FORWARD {
            order.reverse();
        }
        let mut entering = SecondaryMap::with_default(analysis.bottom(func));
        let mut leaving = entering.clone();
        for &block in &order {
            if if Self::IS_FORWARD { block == func.entry() } else { self.cfg.successors(block).is_empty() } {
                entering[block] = analysis.boundary(func);
            }
        }
        let mut rounds = Vec::new();
        let mut has_changed = true;
        loop {
            let round = func.blocks().map(|block| self.ends(block, &entering[block], &leaving[block]));
            rounds.push(round.collect::<Result<_, _>>()?);
            if !std::mem::take(&mut has_changed) {
                return Ok(rounds);
            }
            self.subject.limit.allow_states(rounds.len() * order.len(), analysis.fact_bytes(self.subject))?;
            for &block in &order {
                has_changed |= self.gather(block, &mut entering[block], &leaving);
                let mut fact = entering[block].clone();
                analysis.transfer_block(func, block, &mut fact);
                has_changed |= fact != leaving[block];
                leaving[block] = fact;
            }
        }
    }

    /// Joins what flows into `block` from its neighbours, and says whether that changed `fact`.
    fn gather(&self, block: Block, fact: &mut A::Fact, leaving: &SecondaryMap<Block, A::Fact>) -> bool {
        let (analysis, cfg) = (self.analysis, self.cfg);
        let mut has_changed = false;
        for &neighbour in if Self::IS_FORWARD { cfg.predecessors(block) } else { cfg.successors(block) } {
            let (source, target) = if Self::IS_FORWARD { (neighbour, block) } else { (block, neighbour) };
            let refined = analysis.transfer_edge(self.subject.func, source, target, &leaving[neighbour]);
            let merge = if cfg.rank(target) <= cfg.rank(source) { Dataflow::widen } else { Dataflow::join };
            has_changed |= merge(analysis, fact, refined.as_ref().unwrap_or(&leaving[neighbour]));
        }
        has_changed
    }
}
