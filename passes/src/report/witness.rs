//! Why a fact holds at a point, or does not: the paths that show it.
//!
//! The search starts at the point and goes against the flow, breadth first. Each way ends at its *origin*: the
//! nearest thing that decides the fact. Facts are known only by their spelling, so this serves any analysis.

use quad_ir::{Block, Cfg, EntitySet, Op, Quad, QuadId};

use super::{DataflowReport, Facts, ReportError, Subject};
use crate::dataflow::{Direction, Solution};

/// How many ways a [`Witness`] lists.
const MOST_TRAILS: usize = 8;
/// What stands between a name and what is known of it, as in `x = 5` or `p -> o1`.
const RELATIONS: [&str; 8] = ["=", "!=", "<", "<=", ">", ">=", "in", "->"];

/// A fact at one point, to be explained. Put it in [`Subject::question`].
#[derive(Clone, Debug)]
pub struct Question {
    /// The fact, as the tables spell it.
    pub fact: String,
    /// The block that holds the point.
    pub block: Block,
    /// The quad that the point is beside, if it is not at an end of the block.
    pub quad: Option<QuadId>,
    /// Whether the point is the `out` of the block or quad, and not its `in`.
    pub is_out: bool,
}

/// The answer to a [`Question`].
#[derive(Clone, Debug)]
pub struct Witness {
    /// Whether the fact holds.
    pub holds: bool,
    /// How the trails show that.
    pub argument: Argument,
    /// The ways between the point and their origins, shortest first.
    pub trails: Vec<Trail>,
    /// How many more origins there are.
    pub left_out: usize,
}

/// How the trails of a [`Witness`] prove it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// One path is enough: a "may" fact holds, or a "must" fact does not.
    SomePath,
    /// Every path agrees: a "may" fact does not hold, or a "must" fact does.
    EveryPath,
    /// The problem has no `gen` and `kill`. What is known at the point is the join of what the trails bring.
    Join,
}

/// A path on which nothing but its origin decides the fact.
#[derive(Clone, Debug)]
pub struct Trail {
    /// Its blocks in execution order. The origin is in the first going forward, and in the last going backward.
    pub blocks: Vec<Block>,
    /// What decides the fact.
    pub origin: Origin,
    /// What the origin leaves known: the fact or nothing, or in a [`Argument::Join`] all facts about the same name.
    pub brings: Facts,
}

/// What decides a fact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A quad that generates, kills or changes it.
    Quad(QuadId),
    /// The edge from one block to another.
    Edge(Block, Block),
    /// The function's entry or, going backward, an exit.
    Boundary,
}

/// A breadth-first search's visits. Each has its block, and the index of the visit that it was reached from.
struct Visits(Vec<(Block, Option<usize>)>);

impl Visits {
    /// The blocks between visit `index` and the first, in execution order, for a search against `direction`.
    fn path(&self, index: usize, direction: Direction) -> Vec<Block> {
        let mut blocks: Vec<Block> =
            std::iter::successors(Some(index), |&each| self.0[each].1).map(|each| self.0[each].0).collect();
        if direction == Direction::Backward {
            blocks.reverse();
        }
        blocks
    }
}

fn upstream(cfg: &Cfg, block: Block, direction: Direction) -> &[Block] {
    if direction == Direction::Forward { cfg.predecessors(block) } else { cfg.successors(block) }
}

impl Subject<'_> {
    fn is_boundary(&self, cfg: &Cfg, block: Block, direction: Direction) -> bool {
        match direction {
            Direction::Forward => block == self.func.entry(),
            Direction::Backward => cfg.successors(block).is_empty(),
        }
    }

    /// A shortest path from the entry to `block` or, going backward, from `block` to an exit, that does not pass
    /// `avoided`. It shows that `avoided` does not dominate or post-dominate `block`.
    pub fn path_avoiding(
        &self,
        block: Block,
        avoided: Option<Block>,
        direction: Direction,
    ) -> Option<Vec<Block>> {
        let (cfg, mut seen) = (self.analysis::<Cfg>(), EntitySet::new());
        avoided.into_iter().for_each(|avoided| _ = seen.insert(avoided));
        let mut visits = Visits(Vec::from_iter(seen.insert(block).then_some((block, None))));
        for index in 0.. {
            let block = visits.0.get(index)?.0;
            if self.is_boundary(&cfg, block, direction) {
                return Some(visits.path(index, direction));
            }
            let unseen = upstream(&cfg, block, direction).iter().filter(|&&next| seen.insert(next));
            visits.0.extend(unseen.map(|&next| (next, Some(index))));
        }
        None
    }
}

pub(super) fn find<A: DataflowReport>(
    subject: &Subject<'_>,
    solution: &Solution<A>,
    question: &Question,
) -> Result<Witness, ReportError> {
    let (analysis, func, fact) = (solution.analysis(), subject.func, &question.fact[..]);
    let has_gen_kill = analysis.gen_kill(subject, |_| {}).is_some();
    let bottom = analysis.show(&analysis.bottom(func), subject);
    let is_in_bottom = bottom.iter().any(|each| each == fact);
    let topic = topic(fact).filter(|_| !has_gen_kill && !is_in_bottom);
    let search = Search { subject, solution, fact, topic, has_gen_kill };

    let passed = search.quads_before(question);
    let mut state = solution.entering(question.block).clone();
    search.quads(question.block)[..passed].iter().for_each(|&quad| analysis.transfer(func, quad, &mut state));
    let holds = search.known(&state)?.iter().any(|each| each == fact);
    // A "must" problem starts from the full set.
    let mut argument = match has_gen_kill {
        true if holds == bottom.is_empty() => Argument::SomePath,
        true => Argument::EveryPath,
        false => Argument::Join,
    };

    let is_proof = |brings: &Facts| argument == Argument::SomePath && brings.is_empty() != holds;
    let (visits, mut origins) = search.origins(question.block, passed, is_proof)?;
    match origins.iter().position(|(_, _, brings)| is_proof(brings)) {
        Some(first) => origins = vec![origins.swap_remove(first)],
        // A fact that the analysis does not track is not even in a block that nothing leads to.
        None if argument == Argument::SomePath => argument = Argument::EveryPath,
        None => {}
    }
    let left_out = origins.len().saturating_sub(MOST_TRAILS);
    let trail = |(visit, origin, brings)| Trail { blocks: visits.path(visit, A::DIRECTION), origin, brings };
    Ok(Witness {
        holds,
        argument,
        trails: origins.into_iter().take(MOST_TRAILS).map(trail).collect(),
        left_out,
    })
}

/// The name that `fact` is about, if it has the form of `x = 5`.
fn topic(fact: &str) -> Option<&str> {
    let mut words = fact.split(' ');
    words.next().filter(|_| words.next().is_some_and(|word| RELATIONS.contains(&word)))
}

/// An origin, after the index of the visit that found it, and before what it brings.
type Found = (usize, Origin, Facts);

struct Search<'s, 'a, A: DataflowReport> {
    subject: &'s Subject<'a>,
    solution: &'s Solution<A>,
    fact: &'s str,
    topic: Option<&'s str>,
    has_gen_kill: bool,
}

impl<'a, A: DataflowReport> Search<'_, 'a, A> {
    const IS_FORWARD: bool = matches!(A::DIRECTION, Direction::Forward);

    /// The quads of `block`, in the order of the flow.
    fn quads(&self, block: Block) -> Vec<Quad<'a>> {
        let quads = self.subject.func.quads(block);
        if Self::IS_FORWARD { quads.collect() } else { quads.rev().collect() }
    }

    /// How many quads of its block the flow has passed at the question's point.
    fn quads_before(&self, question: &Question) -> usize {
        let (quads, is_past) = (self.quads(question.block), question.is_out == Self::IS_FORWARD);
        match quads.iter().position(|quad| Some(quad.id) == question.quad) {
            Some(place) => place + usize::from(is_past),
            None if is_past => quads.len(),
            // What the end of a fragment reads is in its block's `out`.
            None => usize::from(!Self::IS_FORWARD && quads[0].op == Op::End),
        }
    }

    /// The part of `state` that bears on the question.
    fn known(&self, state: &A::Fact) -> Result<Facts, ReportError> {
        let facts = self.solution.analysis().show(state, self.subject);
        self.subject.limit.spend(facts.len())?;
        let is_related =
            |each: &str| each == "unreachable" || self.topic.is_some_and(|it| topic(each) == Some(it));
        Ok(facts.iter().filter(|&each| each == self.fact || !self.has_gen_kill && is_related(each)).collect())
    }

    /// Whether `quad` decides the fact even where that changes nothing, as a second read of a live register does.
    fn decides(&self, quad: Quad<'_>) -> Result<bool, ReportError> {
        let (analysis, subject) = (self.solution.analysis(), self.subject);
        match analysis.gen_kill(subject, |fact| analysis.transfer(subject.func, quad, fact)) {
            Some([generated, killed]) => {
                Ok(!self.known(&generated)?.is_empty() || !self.known(&killed)?.is_empty())
            }
            None => Ok(quad.defs.iter().any(|&reg| Some(subject.reg(reg)) == self.topic)),
        }
    }

    /// The last of the first `count` quads of `block` that decides the fact, with what it leaves known.
    fn last_decider(&self, block: Block, count: usize) -> Result<Option<(QuadId, Facts)>, ReportError> {
        let mut state = self.solution.entering(block).clone();
        let (mut before, mut last) = (self.known(&state)?, None);
        for quad in self.quads(block).into_iter().take(count) {
            self.solution.analysis().transfer(self.subject.func, quad, &mut state);
            let after = self.known(&state)?;
            if after != before || self.decides(quad)? {
                last = Some((quad.id, after.clone()));
            }
            before = after;
        }
        Ok(last)
    }

    /// What the edge between `block` and its neighbour upstream leaves known, if it changes that.
    fn edge_decider(&self, neighbour: Block, block: Block) -> Result<Option<(Origin, Facts)>, ReportError> {
        let func = self.subject.func;
        let (source, target) = if Self::IS_FORWARD { (neighbour, block) } else { (block, neighbour) };
        let leaving = self.solution.leaving(func, neighbour);
        let Some(refined) = self.solution.analysis().transfer_edge(func, source, target, &leaving) else {
            return Ok(None);
        };
        let brings = self.known(&refined)?;
        Ok((brings != self.known(&leaving)?).then_some((Origin::Edge(source, target), brings)))
    }

    /// The origins of the ways to the point after `passed` quads of `start`, nearest first, until one `is_enough`.
    fn origins(
        &self,
        start: Block,
        passed: usize,
        is_enough: impl Fn(&Facts) -> bool,
    ) -> Result<(Visits, Vec<Found>), ReportError> {
        let (subject, cfg) = (self.subject, self.subject.analysis::<Cfg>());
        let (mut visits, mut seen) = (Visits(vec![(start, None)]), EntitySet::new());
        // Each visit that waits, with the edge that ends it, if one does.
        let (mut found, mut waiting) = (Vec::<Found>::new(), std::collections::VecDeque::from([(0, None)]));
        while let Some((index, edge)) = waiting.pop_front() {
            let block = visits.0[index].0;
            if found.last().is_some_and(|(_, _, brings)| is_enough(brings)) {
                break;
            } else if let Some((origin, brings)) = edge {
                found.push((index, origin, brings));
            } else if let Some((id, brings)) =
                self.last_decider(block, if index == 0 { passed } else { usize::MAX })?
            {
                found.push((index, Origin::Quad(id), brings));
            } else if index == 0 || block != start {
                if subject.is_boundary(&cfg, block, A::DIRECTION) {
                    let boundary = self.solution.analysis().boundary(subject.func);
                    found.push((index, Origin::Boundary, self.known(&boundary)?));
                }
                for &neighbour in upstream(&cfg, block, A::DIRECTION) {
                    let edge = self.edge_decider(neighbour, block)?;
                    if edge.is_some() || seen.insert(neighbour) {
                        waiting.push_back((visits.0.len(), edge));
                        visits.0.push((neighbour, Some(index)));
                    }
                }
            }
        }
        Ok((visits, found))
    }
}
