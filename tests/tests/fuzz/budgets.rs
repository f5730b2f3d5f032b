//! The built-in passes when `Joins` runs out of budget, which otherwise takes a huge function.

use quad_driver::behaviour::compare;
use quad_driver::fuzz::{Features, TARGETS, generate, invocations};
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
