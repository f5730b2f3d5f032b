//! A witness is a claim: on random programs each path is real, and replaying it gives what is claimed.

use quad_ir::{Block, Cfg, Op, Quad};
use quad_passes::analysis::{Dominators, Summaries};
use quad_passes::dataflow::Direction;
use quad_passes::report::{Argument, DataflowReport, Limit, Origin, Question, Request, Subject, Trail};
use quad_passes::textbook::*;
use quad_passes::{Context, Settings};

use crate::random::programs;

fn each_subject(mut check: impl FnMut(&mut Subject<'_>, &mut fastrand::Rng)) {
    for (seed, module) in programs().step_by(10) {
        let (summaries, settings) = (Summaries::new(&module), Settings::default());
        let request = Request { as_written: true, entry: seed % 20 == 0, ..Request::default() };
        for (id, func) in module.functions() {
            let (cx, limit) =
                (Context::new(&module.decls, id, &summaries, &settings), Limit::new(usize::MAX));
            check(&mut Subject::new(func, cx, request, &limit), &mut fastrand::Rng::with_seed(seed));
        }
    }
}

fn assert_is_path(blocks: &[Block], cfg: &Cfg) {
    assert!(blocks.windows(2).all(|pair| cfg.successors(pair[0]).contains(&pair[1])), "{blocks:?}");
}

/// The quads that the flow passes on `trail`, from its origin to the question's point.
fn passed<'a, A: DataflowReport>(trail: &Trail, question: &Question, subject: &Subject<'a>) -> Vec<Quad<'a>> {
    let (func, cfg, is_forward) = (subject.func, Cfg::new(subject.func), A::DIRECTION == Direction::Forward);
    assert_is_path(&trail.blocks, &cfg);
    let mut blocks = Vec::from_iter(trail.blocks.iter().map(|&it| (it, Vec::from_iter(func.quads(it)))));
    if !is_forward {
        blocks.reverse();
        blocks.iter_mut().for_each(|(_, quads)| quads.reverse());
    }
    let (last, quads) = blocks.last_mut().unwrap();
    assert_eq!(*last, question.block);
    if question.is_out != is_forward {
        quads.retain(|quad| !is_forward && quad.op == Op::End);
    }
    let (first, quads) = &mut blocks[0];
    match trail.origin {
        Origin::Quad(id) => _ = quads.drain(..quads.iter().position(|quad| quad.id == id).unwrap()),
        Origin::Edge(source, _) => assert_eq!((source, std::mem::take(quads).is_empty()), (*first, false)),
        Origin::Boundary if is_forward => assert_eq!(*first, func.entry()),
        Origin::Boundary => assert!(cfg.successors(*first).is_empty()),
    }
    blocks.into_iter().flat_map(|(_, quads)| quads).collect()
}

/// Asks about facts from all over the tables at random points, and gives `check` each trail with its quads.
fn each_trail<A: DataflowReport>(
    mut check: impl FnMut(&Subject<'_>, &str, bool, Argument, &Trail, &[Quad<'_>]),
) {
    each_subject(|subject, rng| {
        let flow = subject.flow(A::new(subject)).unwrap().0;
        let facts = Vec::from_iter(flow.blocks.iter().flat_map(|block| block.facts.after.iter()));
        for _ in 0..facts.len().min(4) {
            let (found, fact, is_out) =
                (rng.choice(&flow.blocks).unwrap(), *rng.choice(&facts).unwrap(), rng.bool());
            let question = Question { fact: fact.to_owned(), block: found.block, quad: None, is_out };
            subject.question = Some(question.clone());
            let witness = subject.flow(A::new(subject)).unwrap().0.witness.unwrap();
            let cell = if is_out { &found.facts.after } else { &found.facts.before };
            assert_eq!(witness.holds, cell.iter().any(|each| each == fact));
            assert!(witness.argument != Argument::SomePath || witness.trails.len() == 1);
            for trail in &witness.trails {
                check(
                    subject,
                    fact,
                    witness.holds,
                    witness.argument,
                    trail,
                    &passed::<A>(trail, &question, subject),
                );
            }
        }
    });
}

fn replays<A: DataflowReport>(is_may: bool) {
    let mut counts = [0; 2];
    each_trail::<A>(|subject, fact, holds, argument, trail, quads| {
        assert_eq!(
            argument,
            if holds == is_may { Argument::SomePath } else { Argument::EveryPath },
            "{fact}"
        );
        assert_eq!(trail.brings.is_empty(), !holds, "{fact}");
        let (analysis, func) = (A::new(subject), subject.func);
        // A quad decides the fact whatever held before it.
        let starts = match trail.origin {
            Origin::Boundary => vec![analysis.boundary(func)],
            _ => vec![analysis.boundary(func), analysis.bottom(func)],
        };
        for mut state in starts {
            quads.iter().for_each(|&quad| analysis.transfer(func, quad, &mut state));
            assert_eq!(analysis.show(&state, subject).iter().any(|each| each == fact), holds, "{fact}");
        }
        counts[usize::from(holds)] += 1;
    });
    assert!(counts.iter().all(|&count| count > 3), "{}: {counts:?}", A::NAME);
}

#[test]
fn a_path_of_a_may_problem_replays() {
    replays::<ReachingDefs>(true);
    replays::<Liveness>(true);
}

#[test]
fn a_path_of_a_must_problem_replays() {
    replays::<AvailableExprs>(false);
    replays::<VeryBusyExprs>(false);
}

#[test]
fn a_constant_comes_unchanged_along_every_path() {
    let mut count = 0;
    each_trail::<Constants>(|subject, fact, holds, _, trail, quads| {
        let name = fact.split(' ').next().unwrap();
        let mut later = quads.iter().skip(usize::from(matches!(trail.origin, Origin::Quad(_))));
        assert!(later.all(|quad| quad.defs.iter().all(|&reg| subject.reg(reg) != name)) || name == fact);
        if holds && name != fact {
            let is_unset = trail.brings.is_empty() && trail.origin == Origin::Boundary;
            assert!(
                is_unset || trail.brings.iter().any(|it| it == fact || it == "unreachable"),
                "{fact}: {trail:?}"
            );
            count += 1;
        }
    });
    assert!(count > 20, "{count}");
}

#[test]
fn a_path_avoids_exactly_the_blocks_that_do_not_dominate() {
    each_subject(|subject, _| {
        let (func, cfg) = (subject.func, Cfg::new(subject.func));
        let (before, after) = (subject.analysis::<Dominators>(), PostDominators::new(func, &cfg).tree);
        for (tree, direction) in [(&*before, Direction::Forward), (&after, Direction::Backward)] {
            for (block, other) in
                func.blocks().flat_map(|block| func.blocks().map(move |other| (block, other)))
            {
                let path = subject.path_avoiding(block, Some(other), direction);
                assert_eq!(path.is_some(), tree.dominates(block, block) && !tree.dominates(other, block));
                let Some(path) = path else { continue };
                assert_is_path(&path, &cfg);
                assert!(!path.contains(&other));
                let (first, last) = (path[0], path[path.len() - 1]);
                match direction {
                    Direction::Forward => assert_eq!((first, last), (func.entry(), block)),
                    Direction::Backward => assert!(first == block && cfg.successors(last).is_empty()),
                }
            }
        }
    });
}
