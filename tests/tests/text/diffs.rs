//! A line that no pass changed is the same on both sides of a diff.

use quad_driver::Format;
use quad_driver::fuzz::{Features, generate, invocations};
use quad_driver::reduce::Trial;
use quad_ir::text::{self, Printer};
use quad_ir::{Function, Module, Names, Op};
use quad_passes::pipeline::{Change, Edit, Pipeline, RunOptions};
use quad_passes::{Context, FunctionPass, Registry};

use crate::common::*;

fn run(module: &mut Module, passes: &str, observer: Option<&mut dyn FnMut(&Change<'_>)>) {
    let options = RunOptions { observer: observer.map(|it| it as _), ..RunOptions::default() };
    Pipeline::parse(passes, &Registry::builtin()).unwrap().run(module, options).unwrap();
}

#[test]
fn made_up_names_and_written_types_stay_where_they_were() {
    let source = "func f(a: int) -> int {
        1. x: long = 1
        2. u = (a + 1) * 2
        3. goto 5
        4. print u
        5. x = 2
        6. print x, (a + 2) * 3
        7. if a < 0 goto 5
        8. return a
    }";
    let mut module = parse(source);
    text::pin(&mut module);
    let before = text::print_code(&module);
    run(&mut module, "simplify-cfg,dse", None);
    module.functions_mut().for_each(|(_, func)| func.compact());
    let after = text::print_code(&module);
    let added: Vec<&str> = after.lines().filter(|line| !before.lines().any(|old| old == *line)).collect();
    // The type has lost the line that carried it, and the first block its last quad.
    assert_eq!(added, ["    x: long", "B1:"], "{before}{after}");
    assert!(after.contains("t2 = a + 2") && after.contains("goto B3"), "{after}");
}

#[test]
fn watching_renames_nothing_and_changes_no_result() {
    let mut unchanged = 0;
    for seed in 0..25 {
        let mut plain = generate(seed, Features::ALL);
        let mut watched = plain.clone();
        let mut check = |change: &Change<'_>| {
            let Edit::Function { decls, before, after, .. } = change.edit else { return };
            let names = [before, after].map(|func| Names::new(func, decls.is_fragment));
            let printers = [Printer::new(decls, before, &names[0]), Printer::new(decls, after, &names[1])];
            for old in before.all_quads().filter(|quad| after.has_quad(quad.id)) {
                let new = after.quad(old.id);
                let is_same = (old.op, old.defs, old.operands) == (new.op, new.defs, new.operands);
                // An access names its record only where the register's own type does not.
                let keeps_types = || old.uses().all(|reg| before.type_of(reg) == after.type_of(reg));
                if is_same && keeps_types() && (!old.op.is_terminator() || matches!(old.op, Op::Jump(_))) {
                    assert_eq!(printers[0].quad(old.id), printers[1].quad(old.id), "{}", change.pass);
                    unchanged += 1;
                }
            }
        };
        run(&mut watched, "O2", Some(&mut check));
        parse(&text::print(&watched));
        run(&mut plain, "O2", None);
        watched.functions_mut().for_each(|(_, func)| func.unpin());
        assert_same_text(&text::print(&watched), &text::print(&plain), "watching");
    }
    assert!(unchanged > 1000);
}

/// Wrongly drops the first `print`, with what it printed.
#[derive(Clone)]
struct Mute;

impl FunctionPass for Mute {
    const NAME: &'static str = "mute";
    const SUMMARY: &'static str = "Is wrong";

    fn run(&self, func: &mut Function, _: &mut Context<'_>) {
        func.quad_ids()[..2].iter().for_each(|&id| func.remove(id));
    }
}

#[test]
fn the_change_that_a_fuzzer_blames_keeps_its_names() {
    let module = parse("func main(a: int) { print a + 1; print a + 2 }");
    let pipeline = Pipeline::parse("mute", &Registry::builtin().function_pass(Mute)).unwrap();
    let trial =
        Trial { pipeline: &pipeline, target: Format::Quad, traps_never_happen: false, closed_world: false };
    let Err(symptom) = trial.run(&module, &invocations(&module, 0)) else { panic!("the pass is wrong") };
    let (_, sides) = trial.culprit(&module, &symptom).unwrap().change.unwrap();
    assert!(sides.iter().all(|side| text::print_code(side).contains("t2 = a + 2")));
}
