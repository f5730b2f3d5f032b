//! Random modules must behave the same after a trip, call by call.

use std::collections::BTreeMap;

use rayon::prelude::*;
use wasm_encoder::EntityType;

use super::driver::{Driver, Interface};
use super::session::{Engine, Session, Step};
use crate::smith::Blame;
use crate::{Route, seeds};

/// The global that a subject exports, counts down in each call and loop, and traps on when it is 0.
pub const FUEL: (&str, i32) = ("quad-fuel", 100);
/// How many modules one process of an engine runs.
const BATCH: usize = 250;
/// Wasmtime compiles far more slowly than V8, so it runs one module in this many as well.
const WASMTIME_SHARE: usize = 51;

/// Runs the module for each seed as it is, and after a route that the seed picks.
pub fn compare(generate: impl Fn(u64) -> Vec<u8> + Sync, routes: &[Route], engines: &[Engine]) {
    for &engine in engines {
        let seeds: Vec<_> = seeds().step_by(if engine == Engine::V8 { 1 } else { WASMTIME_SHARE }).collect();
        let batches = seeds.par_chunks(BATCH).map(|seeds| run_batch(seeds, &generate, routes, engine));
        let (mut counts, mut failures) = (BTreeMap::<_, usize>::new(), Vec::new());
        for result in batches.flatten().collect::<Vec<_>>() {
            match result {
                Ok(outcomes) => outcomes.into_iter().for_each(|it| *counts.entry(it).or_default() += 1),
                Err(failure) => failures.push(failure),
            }
        }
        println!("{engine:?}: {} modules, whose calls ended so: {counts:?}", seeds.len());
        assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
        let count = |outcome: &str| counts.get(outcome).copied().unwrap_or(0);
        assert!(
            seeds.len() < 100 || count("ok").min(10 * count("exception")) > seeds.len() / 2,
            "too few calls get far"
        );
    }
}

/// Gives how the calls of each module ended, or else what differed.
fn run_batch(
    seeds: &[u64],
    generate: &impl Fn(u64) -> Vec<u8>,
    routes: &[Route],
    engine: Engine,
) -> Vec<Result<Vec<String>, String>> {
    let mut session = Session::default();
    let plan = |&seed: &u64| {
        let (original, route) =
            (generate(seed), routes[fastrand::Rng::with_seed(seed).usize(..routes.len())]);
        let trip = {
            let _blame = Blame { seed, route, original: &original };
            route.take(&original).unwrap()
        };
        assert_eq!(trip.untranslated, 0, "seed {seed}");
        let driver = session.compile("driver", &driver(&original, route, seed));
        let steps = [&original, &trip.binary].map(|binary| observe(&mut session, binary));
        (seed, route, original, driver, steps)
    };
    let cases: Vec<_> = seeds.iter().map(plan).collect();
    let answers = session.run(engine);
    let judge = |(seed, route, original, driver, steps): (u64, Route, Vec<u8>, Step, [[Step; 3]; 2])| {
        let [before, after] =
            steps.map(|steps| steps.iter().flat_map(|&it| answers[it].split(',')).collect::<Vec<_>>());
        // Passes may remove an allocation that is too large, so nothing is promised from there on.
        let known = before.iter().position(|it| it.starts_with("exhausted")).unwrap_or(usize::MAX);
        let is_runnable = answers[driver] == "ok" && before[0] == "ok" && before[1] != "unlinkable";
        if is_runnable && before.iter().take(known).eq(after.iter().take(known)) {
            let calls = before[2..].iter().step_by(2).filter_map(|it| it.split_once(' '));
            return Ok(calls.map(|(outcome, _)| outcome.to_owned()).collect());
        }
        let path = Blame { seed, route, original: &original }.save();
        Err(format!(
            "{} on {route:?}, driver {}:\n  {before:?}\n  {after:?}",
            path.display(),
            answers[driver]
        ))
    };
    cases.into_iter().map(judge).collect()
}

fn observe(session: &mut Session, binary: &[u8]) -> [Step; 3] {
    session.reset();
    [session.compile("subject", binary), session.instantiate("subject", "subject"), session.drive()]
}

/// A driver that calls each function twice, and notes the state after each call. The host calls back the next one.
fn driver(subject: &[u8], route: Route, seed: u64) -> Vec<u8> {
    let (mut interface, mut random) = (Interface::of(subject), fastrand::Rng::with_seed(seed));
    interface.is_closed = matches!(route, Route::Closed(_));
    let mut driver = Driver::new(&interface, |_| true);
    let functions = interface.exports.iter().filter(|(_, ty)| matches!(ty, EntityType::Function(_)));
    let add_call = |(name, _): (&String, _)| {
        let [params, _] = interface.signature(name);
        let mut number = || [0, 1, -1, random.i64(0..100), random.i64(..)][random.usize(..5)];
        let arguments: Option<Vec<_>> =
            params.into_iter().map(|ty| interface.any_value(ty, number())).collect();
        Some(driver.call(name, arguments?.concat()))
    };
    let calls: Vec<_> = functions.clone().chain(functions).filter_map(add_call).collect();
    let state = driver.state();
    for (&call, &callback) in calls.iter().zip(calls.iter().cycle().skip(1)) {
        let attempt = driver.attempt(FUEL, call, callback);
        driver.step(attempt);
        driver.step(state);
    }
    driver.finish()
}
