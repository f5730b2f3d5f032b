//! The built-in passes, the printers and the readers, on random programs.

use std::time::Duration;

use quad_driver::behaviour::compare;
use quad_driver::fuzz::{Campaign, Features, generate, invocations};
use quad_ir::{Diagnostic, Module, text};
use quad_passes::Registry;
use quad_passes::pipeline::{LEVELS, Pipeline};

/// Gives how many of the programs were changed.
fn assert_sound(pipeline: &str, cases: u64) -> usize {
    assert_sound_in(false, pipeline, cases)
}

fn assert_sound_in(closed_world: bool, pipeline: &str, cases: u64) -> usize {
    let campaign =
        Campaign { closed_world, ..Campaign::new(Pipeline::parse(pipeline, &Registry::builtin()).unwrap()) };
    let flag = if closed_world { " --closed-world" } else { "" };
    let changed = campaign.start(1, cases, 2, Duration::from_secs(600)).filter(|case| match &case.result {
        Some(Ok(success)) => success.outcome.changes() > 0,
        failure => panic!("quad fuzz -p '{pipeline}'{flag} --seed {} --cases 1: {failure:?}", case.seed),
    });
    changed.count()
}

#[test]
fn every_level_keeps_behaviour() {
    for level in LEVELS.iter().filter(|level| !level.pipeline.is_empty()) {
        assert!(assert_sound(level.name, 600) > 500, "{} changes too little", level.name);
    }
}

#[test]
fn every_pass_keeps_behaviour_alone() {
    for pass in Registry::builtin().passes() {
        assert_sound(&pass.name, 200);
    }
}

#[test]
fn a_closed_world_keeps_what_the_outside_can_name() {
    assert!(assert_sound_in(true, "object-flow,dead-fields,merge-types", 600) > 100);
    assert_sound_in(true, "Os", 200);
}

#[test]
fn an_unused_import_keeps_its_types_public() {
    let source =
        "type A = record { x: int }\ntype B extends A = record { secret: int }\nextern func unused(B)
        func main() -> A { return new B(1, 2) }";
    let mut module = quad_ir::text::parse(source).unwrap();
    let settings = quad_passes::Settings { closed_world: true, ..Default::default() };
    let options = quad_passes::pipeline::RunOptions { settings, ..Default::default() };
    Pipeline::parse("O2", &Registry::builtin()).unwrap().run(&mut module, options).unwrap();
    assert!(quad_ir::text::print(&module).contains("secret"));
}

fn assert_round_trips(features: Features, trip: fn(&Module) -> Result<Module, Vec<Diagnostic>>) {
    for seed in 0..1000 {
        let module = generate(seed, features);
        let back = trip(&module).unwrap_or_else(|errors| panic!("seed {seed}: {}", errors[0]));
        for invocation in invocations(&module, seed) {
            assert_eq!(compare(&module, &back, &invocation).verdict.difference(), None, "seed {seed}");
        }
    }
}

#[test]
fn printing_and_parsing_gives_the_same_program() {
    assert_round_trips(Features::ALL, |module| {
        let printed = text::print(module);
        let back = text::parse(&printed)?;
        assert_eq!(text::print(&back), printed);
        Ok(back)
    });
}

#[test]
fn bril_text_keeps_behaviour() {
    assert_round_trips(Features::BRIL, |module| Ok(quad_bril::read_text(&quad_bril::write_text(module)?)?.0));
}

#[test]
fn bril_json_keeps_behaviour() {
    assert_round_trips(Features::BRIL, |module| Ok(quad_bril::read_json(&quad_bril::write_json(module)?)?.0));
}
