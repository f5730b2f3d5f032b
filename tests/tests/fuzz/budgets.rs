//! The built-in passes past their limits, which random programs are too small to reach.

use std::fmt::Write;

use quad_driver::behaviour::{Invocation, Verdict, compare};
use quad_driver::fuzz::{Features, TARGETS, generate, invocations};
use quad_ir::{Const, text};
use quad_passes::pipeline::{LEVELS, Pipeline, RunOptions};
use quad_passes::{Registry, Settings};
use rayon::prelude::*;

/// The first leaves no register with joins, and the others leave some.
const BUDGETS: [usize; 4] = [0, 6, 20, 60];

/// Gives whether the small budget changed the result.
fn assert_sound(passes: &str, seed: u64) -> bool {
    let pipeline = Pipeline::parse(passes, &Registry::builtin()).unwrap();
    let module = generate(seed, Features::ALL);
    let costs = TARGETS[seed as usize % TARGETS.len()].costs(&module);
    let [starved, usual] = [Some(BUDGETS[seed as usize % BUDGETS.len()]), None].map(|join_budget| {
        let settings = Settings { costs, join_budget, ..Settings::default() };
        let mut optimised = module.clone();
        let outcome = pipeline.run(&mut optimised, RunOptions { settings, ..RunOptions::default() });
        outcome.unwrap_or_else(|failure| panic!("{passes}, seed {seed}: {failure:?}"));
        optimised
    });
    for invocation in invocations(&module, seed) {
        let comparison = compare(&module, &starved, &invocation);
        assert_eq!(comparison.verdict.difference(), None, "{passes}, seed {seed}");
    }
    starved.quad_count() != usual.quad_count()
}

#[test]
fn every_level_keeps_behaviour_with_untracked_registers() {
    for level in LEVELS.iter().filter(|level| !level.pipeline.is_empty()) {
        let hindered = (0..120u64).into_par_iter().filter(|&seed| assert_sound(level.name, seed)).count();
        assert!(hindered > 30, "the budget held {} back in only {hindered} programs", level.name);
    }
}

#[test]
fn every_pass_keeps_behaviour_with_untracked_registers() {
    for pass in Registry::builtin().passes() {
        (0..48u64).into_par_iter().for_each(|seed| _ = assert_sound(pass.name, seed));
    }
}

/// Runs of `length` accesses, with branches between them, through `pointers` references that may alias.
fn crowded_memory(seed: u64, pointers: usize, cells: usize, runs: usize, length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let size = cells + 4;
    let mut text = format!(
        "func main(n: int) {{ a: ref<int> = alloc({size}); i = 0
        fill: a[i] = i; i = i + 1; if i < {size} goto fill
        sum = n\n"
    );
    (0..pointers).for_each(|k| _ = writeln!(text, "p{k} = a + ((n >> {}) + {k} & 3)", k % 8));
    for run in 0..runs {
        _ = writeln!(text, "if (sum & 4) == 0 goto after{run}");
        // A store forgets the other pointers, so only a run with few stores gathers many.
        let stores_in_100 = [0, 2, 50, 95][(run + seed as usize) % 4];
        for _ in 0..length {
            let cell = format!("p{}[{}]", rng.usize(..pointers), rng.usize(..cells));
            _ = match rng.u32(..100) < stores_in_100 {
                true => writeln!(text, "{cell} = sum"),
                false => writeln!(text, "sum = sum * 3 + {cell}"),
            };
        }
        _ = writeln!(text, "{}after{run}:", if rng.bool() { "print sum\n" } else { "" });
    }
    text + &format!("i = 0\nshow: sum = sum * 3 + a[i]; i = i + 1; if i < {size} goto show\nprint sum }}")
}

/// More pointers, more cells at the end of a block, and more cells in one, than `MemoryFacts` keeps.
#[test]
fn memory_passes_keep_behaviour_when_they_must_forget() {
    let sizes =
        [(70, 2, 6, 150), (2, 100, 6, 150)].into_iter().cycle().take(8).chain([(1, 20_000, 1, 12_000)]);
    for (seed, (pointers, cells, runs, length)) in (0..).zip(sizes) {
        let module = text::parse(&crowded_memory(seed, pointers, cells, runs, length)).unwrap();
        for passes in ["cse", "pre", "gvn", "dse", "gvn,dse"] {
            let mut optimised = module.clone();
            let pipeline = Pipeline::parse(passes, &Registry::builtin()).unwrap();
            pipeline.run(&mut optimised, RunOptions::default()).unwrap();
            for n in [4, 0x5a7, 0x3c1] {
                let call = Invocation::new("main", vec![Const::int(n).into()]);
                assert_eq!(
                    compare(&module, &optimised, &call).verdict,
                    Verdict::Same,
                    "{passes}, seed {seed}"
                );
            }
        }
    }
}

#[test]
fn values_reuses_nearby_operations_among_very_many_literals() {
    let step = |number: u32| format!("a = x ^ {number}\nprint a\nb = x ^ {}\nprint b\n", (number - 1).max(2));
    let body: String = (2..70_000).map(step).collect();
    let mut module = text::parse(&format!("func main(x: int) {{\n{body}}}")).unwrap();
    let pipeline = Pipeline::parse("split-regs,values,dse", &Registry::builtin()).unwrap();
    pipeline.run(&mut module, RunOptions::default()).unwrap();
    assert_eq!(text::print(&module).matches('^').count(), 69_998);
}
