//! An analysis from another crate gets all that a built-in one does.

use quad_ir::{Function, Quad};
use quad_passes::Registry;
use quad_passes::dataflow::{Dataflow, Direction};
use quad_passes::report::{DataflowReport, Facts, Subject};
use serde_json::Value;

use crate::command::{column, run_with};

/// The most assignments on any path. Without widening, a loop keeps it growing.
struct Assignments<const WIDENS: bool>;

impl<const WIDENS: bool> Dataflow for Assignments<WIDENS> {
    type Fact = u32;
    const DIRECTION: Direction = Direction::Forward;

    fn bottom(&self, _: &Function) -> u32 {
        0
    }

    fn join(&self, most: &mut u32, other: &u32) -> bool {
        std::mem::replace(most, *other.max(most)) < *other
    }

    fn transfer(&self, _: &Function, quad: Quad<'_>, most: &mut u32) {
        assert!(quad.op != quad_ir::Op::Trap, "no traps, please");
        *most = most.saturating_add(quad.defs.len() as u32);
    }

    fn widen(&self, most: &mut u32, other: &u32) -> bool {
        self.join(most, if WIDENS && other > most { &u32::MAX } else { other })
    }
}

impl<const WIDENS: bool> DataflowReport for Assignments<WIDENS> {
    const NAME: &'static str = if WIDENS { "assignments" } else { "endless" };
    const SUMMARY: &'static str = "The most assignments on any path";

    fn new(_: &Subject<'_>) -> Self {
        Assignments
    }

    fn show(&self, &most: &u32, _: &Subject<'_>) -> Facts {
        [if most == u32::MAX { "unbounded".to_owned() } else { most.to_string() }].into_iter().collect()
    }
}

const LOOP: &str = "i = 0\nL: i = i + 1\nif i < n goto L\nprint i";

fn run(command: &str, program: &str) -> Result<String, quad_driver::Error> {
    run_with(
        &Registry::builtin().dataflow::<Assignments<true>>().dataflow::<Assignments<false>>(),
        command,
        program,
    )
}

#[test]
fn it_gets_every_form_of_output() {
    let printed: Value =
        serde_json::from_str(&run("analyze assignments --steps --json", LOOP).unwrap()).unwrap();
    let function = &printed["functions"][0];
    assert_eq!(column(&function["blocks"], "out"), ["1", "unbounded", "unbounded"]);
    assert_eq!(column(&function["steps"][0]["blocks"], "out"), ["1", "2", "2"]);
    for command in
        ["analyze assignments", "analyze assignments --per-quad", "analyze assignments --dot", "view"]
    {
        assert!(run(command, LOOP).unwrap().contains("unbounded"), "{command}");
    }
}

#[test]
fn one_that_never_settles_or_panics_is_named() {
    let message = |command, program| run(command, program).unwrap_err().to_string();
    assert!(message("analyze endless", LOOP).contains("`endless`, on `main`, never settles"));
    assert!(message("analyze assignments", "trap").contains("panicked: no traps, please"));
    assert!(run("view", LOOP).unwrap().contains("The analysis never settles"));
}
