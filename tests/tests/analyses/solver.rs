//! The worklist solver, and the rounds of `--steps`, against the plainest solver there is.

use quad_ir::{Block, Cfg, Function, SecondaryMap};
use quad_passes::analysis::ExpressionSets;
use quad_passes::dataflow::{Dataflow, Direction, solve};
use quad_passes::report::{DataflowReport, Limit, Request, Subject};
use quad_passes::textbook::{AvailableExprs, Constants, Liveness, ReachingDefs, VeryBusyExprs};
use quad_passes::{Context, Registry, Settings};

use crate::command::{analyze, column, run};
use crate::random::{for_all, programs};

/// What flows into each block. Every round works all of them out afresh from the round before, quad by quad.
fn naive<A: Dataflow>(analysis: &A, func: &Function) -> SecondaryMap<Block, A::Fact> {
    let is_forward = A::DIRECTION == Direction::Forward;
    let mut start = SecondaryMap::with_default(analysis.bottom(func));
    for block in func.blocks() {
        if if is_forward { block == func.entry() } else { func.successors(block).is_empty() } {
            start[block] = analysis.boundary(func);
        }
    }
    let mut old = start.clone();
    loop {
        let mut new = start.clone();
        for source in func.blocks() {
            for &target in func.successors(source) {
                let (from, to) = if is_forward { (source, target) } else { (target, source) };
                let (mut fact, mut quads) = (old[from].clone(), func.quads(from));
                while let Some(quad) = if is_forward { quads.next() } else { quads.next_back() } {
                    analysis.transfer(func, quad, &mut fact);
                }
                analysis
                    .join(&mut new[to], &analysis.transfer_edge(func, source, target, &fact).unwrap_or(fact));
            }
        }
        if func.blocks().all(|block| new[block] == old[block]) {
            return new;
        }
        old = new;
    }
}

fn agrees<A: Dataflow>(analysis: A, func: &Function) -> bool {
    let expected = naive(&analysis, func);
    let solution = solve(analysis, func, &Cfg::new(func));
    func.blocks().all(|block| *solution.entering(block) == expected[block])
}

#[test]
fn the_solver_finds_the_least_fixed_point() {
    for_all(|seed, func, cx| {
        let sets = ExpressionSets::as_written(func, cx.analysis(func));
        assert!(agrees(Liveness, func), "seed {seed}");
        assert!(agrees(ReachingDefs::new(func), func), "seed {seed}");
        assert!(agrees(Constants, func), "seed {seed}");
        assert!(agrees(AvailableExprs(sets.clone()), func), "seed {seed}");
        assert!(agrees(VeryBusyExprs(sets), func), "seed {seed}");
    });
}

#[test]
fn the_last_round_is_the_solution() {
    let (registry, summaries, settings) = (Registry::builtin(), Default::default(), Settings::default());
    let request = Request {
        steps: true,
        per_quad: true,
        graph: true,
        entry: true,
        as_written: true,
        ..Request::default()
    };
    for (seed, module) in programs().step_by(4) {
        for (id, func) in module.functions() {
            let limit = Limit::default();
            let subject =
                Subject::new(func, Context::new(&module.decls, id, &summaries, &settings), request, &limit);
            // Where a lattice widens, the order of visits decides which solution is found.
            let exact = registry.analyses().filter(|analysis| analysis.name != "intervals");
            for flow in exact.filter_map(|analysis| analysis.run(&subject).unwrap().flow) {
                assert!(
                    flow.blocks.iter().map(|block| &block.facts).eq(flow.rounds.last().unwrap()),
                    "seed {seed}"
                );
            }
        }
    }
}

/// Loops nested `depth` deep, each with a counter of its own, and a constant that only the innermost spoils.
fn nest(depth: usize) -> String {
    let heads = (0..depth).map(|n| format!("i{n} = 0\nH{n}: if i{n} >= b goto X{n}\n"));
    let latches = (0..depth).rev().map(|n| format!("i{n} = i{n} + 1\ngoto H{n}\nX{n}:\n"));
    let (heads, latches): (String, String) = (heads.collect(), latches.collect());
    format!("func main(b: int) {{\nkept = 7\nx = 1\n{heads}x = x + kept\n{latches}print x\n}}")
}

#[test]
fn the_quicker_order_finds_the_same_solution() {
    fn agrees<A: DataflowReport>(subject: &Subject<'_>) -> bool {
        let (func, cfg) = (subject.func, Cfg::new(subject.func));
        let (plain, quick) = (solve(A::new(subject), func, &cfg), subject.solve(A::new(subject)).unwrap());
        func.blocks().all(|block| plain.entering(block) == quick.entering(block))
    }
    let (summaries, settings) = (Default::default(), Settings::default());
    for (seed, module) in programs().chain([(0, quad_ir::text::parse(&nest(30)).unwrap())]) {
        for (id, func) in module.functions() {
            let (cx, limit) = (Context::new(&module.decls, id, &summaries, &settings), Limit::default());
            let subject = &Subject::new(func, cx, Request::default(), &limit);
            assert!(agrees::<Liveness>(subject) && agrees::<ReachingDefs>(subject), "seed {seed}");
            assert!(agrees::<AvailableExprs>(subject) && agrees::<VeryBusyExprs>(subject), "seed {seed}");
            assert!(agrees::<Constants>(subject), "seed {seed}");
        }
    }
}

#[test]
fn deep_loops_take_few_sweeps() {
    // The limit has work for about twenty sweeps.
    let found = analyze("constants --max-facts 60000", &nest(200));
    assert_eq!(column(&found["blocks"], "out").last().unwrap(), "kept = 7");
}

#[test]
fn sweeps_count_against_the_limit() {
    // Each sweep spoils one more constant, and few facts are left to print.
    let lines = |line: fn(usize) -> String| (0..500).map(line).collect::<String>();
    let (zeros, shifts) = (lines(|n| format!("v{n} = 0\n")), lines(|n| format!("v{n} = v{}\n", n + 1)));
    let program = format!("func main(v500: int) {{\n{zeros}L: {shifts}if v500 > 0 goto L\n}}");
    let message = run("analyze constants --max-facts 5000", &program).unwrap_err().to_string();
    assert!(message.contains("limit of 5000 facts") && message.contains("--max-facts"), "{message}");
    assert!(run("analyze constants --max-facts 50000", &program).is_ok());
}
