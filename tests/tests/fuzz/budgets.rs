//! The built-in passes past their limits, which random programs are too small to reach.

use std::fmt::Write;

use quad_driver::behaviour::{Invocation, Verdict, compare};
use quad_driver::fuzz::{Features, TARGETS, generate, invocations};
use quad_ir::{Const, text};
use quad_passes::pipeline::{LEVELS, Pipeline, RunOptions};
use quad_passes::{Registry, Settings};
use rayon::prelude::*;

/// Every budget is cut to one of these. The first allows no work at all.
const BUDGETS: [usize; 6] = [0, 1, 2, 6, 20, 60];

/// Gives whether the small budget changed the result.
fn assert_sound(passes: &str, seed: u64) -> bool {
    let pipeline = Pipeline::parse(passes, &Registry::builtin()).unwrap();
    let module = generate(seed, Features::ALL);
    let costs = TARGETS[seed as usize % TARGETS.len()].costs(&module);
    let [starved, usual] = [Some(BUDGETS[seed as usize % BUDGETS.len()]), None].map(|budget_ceiling| {
        let settings = Settings { costs, budget_ceiling, ..Settings::default() };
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
fn every_level_keeps_behaviour_on_small_budgets() {
    for level in LEVELS.iter().filter(|level| !level.pipeline.is_empty()) {
        let hindered = (0..120u64).into_par_iter().filter(|&seed| assert_sound(level.name, seed)).count();
        assert!(hindered > 30, "the budget held {} back in only {hindered} programs", level.name);
    }
}

#[test]
fn every_pass_keeps_behaviour_on_small_budgets() {
    for pass in Registry::builtin().passes() {
        (0..48u64).into_par_iter().for_each(|seed| _ = assert_sound(&pass.name, seed));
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

/// Like [`crowded_memory`], in linear memory, with accesses of every width that overlap in part.
fn crowded_bytes(seed: u64, bytes: usize, runs: usize, length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut text =
        "memory m (min=1)\nfunc main(n: int) { sum = long(n); a = n & 7; b = n >> 4 & 7\n".to_owned();
    for run in 0..runs {
        _ = writeln!(text, "if (sum & 4) == 0 && n != 4 goto after{run}");
        for _ in 0..length {
            let (base, offset) = (if rng.usize(..length) == 0 { "b" } else { "a" }, rng.usize(..bytes));
            let (bits, sign) = rng.choice([(8, "_u"), (16, "_s"), (32, "_u"), (64, "")]).unwrap();
            _ = match rng.bool() {
                true => writeln!(text, "store{bits}({base}, sum, offset={offset})"),
                false => {
                    writeln!(text, "v: long = load{bits}{sign}({base}, offset={offset}); sum = sum * 3 + v")
                }
            };
        }
        _ = writeln!(text, "after{run}:");
    }
    text + "print sum }"
}

fn assert_memory_passes_sound(source: &str, seed: u64) {
    let module = text::parse(source).unwrap();
    for passes in ["cse", "pre", "gvn", "dse", "gvn,dse"] {
        let mut optimised = module.clone();
        let pipeline = Pipeline::parse(passes, &Registry::builtin()).unwrap();
        pipeline.run(&mut optimised, RunOptions::default()).unwrap();
        for n in [4, 0x5a7, 0x3c1] {
            let call = Invocation::new("main", vec![Const::int(n).into()]);
            assert_eq!(compare(&module, &optimised, &call).verdict, Verdict::Same, "{passes}, seed {seed}");
        }
    }
}

/// More pointers, more cells at the end of a block, and more cells in one, than `MemoryFacts` lists.
#[test]
fn memory_passes_keep_behaviour_when_they_must_forget() {
    let sizes =
        [(70, 2, 6, 150), (2, 100, 6, 150)].into_iter().cycle().take(8).chain([(1, 20_000, 1, 12_000)]);
    for (seed, (pointers, cells, runs, length)) in (0..).zip(sizes) {
        assert_memory_passes_sound(&crowded_memory(seed, pointers, cells, runs, length), seed);
    }
}

#[test]
fn memory_passes_keep_behaviour_among_many_overlapping_accesses() {
    let sizes = [(60, 40, 8); 6].into_iter().chain([(4000, 2, 6000); 2]);
    for (seed, (bytes, runs, length)) in (0..).zip(sizes) {
        assert_memory_passes_sound(&crowded_bytes(seed, bytes, runs, length), seed);
    }
}

fn optimised(source: &str, passes: &str) -> String {
    let mut module = text::parse(source).unwrap();
    Pipeline::parse(passes, &Registry::builtin()).unwrap().run(&mut module, RunOptions::default()).unwrap();
    text::print(&module)
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[test]
fn dead_stores_and_repeated_loads_go_among_very_many_cells() {
    let stores = |value: &str| lines(20_000, |cell| format!("p[{cell}] = {value}"));
    let loads = lines(20_000, |cell| format!("print p[{cell}]"));
    let source = format!("func f(p: ref<int>, a: int) {{\n{}{}{loads}}}", stores("77777"), stores("a"));
    let result = optimised(&source, "O1");
    assert_eq!((result.matches("p[").count(), result.matches("] = a").count()), (20_000, 20_000));
}

#[test]
fn many_loads_do_not_crowd_out_what_is_reused_in_the_next_block() {
    let loads = lines(600, |cell| format!("x = p[{cell}]; print x"));
    let source = format!("func f(p: ref<int>, a: int) {{\n{loads}if a > 0 goto end\nprint p[599]\nend: }}");
    assert_eq!(optimised(&source, "gvn").matches("p[599]").count(), 1);

    let pointers = lines(900, |index| format!("p{index}: ref<int> = table[{index}]"));
    let loads = lines(900, |index| format!("x = p{index}[0]; print x"));
    let body = format!("{pointers}{loads}print a * a\nif a > 0 goto end\n{loads}print a * a\nend:");
    let source = format!("func f(table: ref<ref<int>>, a: int) {{\n{body} }}");
    assert_eq!(optimised(&source, "cse").matches("a * a").count(), 1);
}

#[test]
fn branches_that_guard_only_dead_quads_go_however_deep() {
    let tests = lines(5000, |depth| format!("x = x * b\nif x > {depth} goto end{depth}"));
    let ends = lines(5000, |depth| format!("end{}: x = x + a", 4999 - depth));
    let source = format!("func main(a: int, b: int) {{\nx = a\n{tests}{ends}print a }}");
    assert_eq!(optimised(&source, "O1"), "func main(a: int, b: int) {\n    print a\n}\n");
}

#[test]
fn split_regs_renames_very_many_results_of_one_call() {
    let names: Vec<String> = (0..50_000).map(|index| format!("r{index}")).collect();
    let (types, names) = (vec!["int"; names.len()].join(", "), names.join(", "));
    let step = format!("{names} = call many()\nprint {names}\n");
    let result =
        optimised(&format!("extern func many() -> ({types})\nfunc main() {{\n{step}{step}}}"), "split-regs");
    assert_eq!(result.matches("_2").count(), 2 * 50_000);
}

#[test]
fn values_reuses_nearby_operations_among_very_many_literals() {
    let step = |number: u32| format!("a = x ^ {number}\nprint a\nb = x ^ {}\nprint b\n", (number - 1).max(2));
    let body: String = (2..70_000).map(step).collect();
    let result = optimised(&format!("func main(x: int) {{\n{body}}}"), "split-regs,values,dse");
    assert_eq!(result.matches('^').count(), 69_998);
}
