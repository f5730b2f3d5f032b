//! A printed fragment has the inputs and the live registers that the program had.

use std::collections::BTreeMap;

use quad_driver::behaviour::compare;
use quad_driver::fuzz::{Features, generate, invocations};
use quad_ir::text::{self, ParseOptions};
use quad_ir::{Function, Module, Names, Reg, Type};
use quad_passes::Registry;
use quad_passes::pipeline::{Pipeline, RunOptions};

use crate::common::*;

fn optimised(source: &str, live_out: Option<Vec<String>>, passes: &str) -> Module {
    let mut module = text::parse_with(source, &ParseOptions { live_out }).unwrap();
    Pipeline::parse(passes, &Registry::builtin()).unwrap().run(&mut module, RunOptions::default()).unwrap();
    module
}

fn body(module: &Module) -> &Function {
    module.functions().next().unwrap().1
}

/// The inputs, and the live registers that can have a value.
fn interface(module: &Module) -> [BTreeMap<String, Type>; 2] {
    let (func, names) = (body(module), Names::new(body(module), true));
    let is_set =
        |reg: &Reg| func.params().contains(reg) || func.all_quads().any(|quad| quad.defs.contains(reg));
    let live: Vec<Reg> = func.live_out().iter().filter_map(|it| it.reg()).filter(is_set).collect();
    [func.params(), &live]
        .map(|regs| regs.iter().map(|&reg| (names.reg(reg).to_owned(), func.type_of(reg))).collect())
}

#[test]
fn optimised_fragments_read_back_with_the_same_meaning() {
    let cases = std::env::var("QUAD_FRAGMENT_CASES").map_or(120, |cases| cases.parse().unwrap());
    let fragments =
        (0..).map(|seed| (seed, generate(seed, Features::ALL))).filter(|it| it.1.decls.is_fragment);
    for (seed, generated) in fragments.take(cases) {
        let (mut random, source) = (fastrand::Rng::with_seed(seed), text::print(&generated));
        let read = parse(&source);
        let names = body(&read).regs().filter_map(|reg| body(&read).reg_name(reg));
        let share = random.choice([0, 10, 50]).unwrap();
        let chosen = names.filter(|_| random.u8(..100) < share).map(str::to_owned).collect();
        let passes =
            random.choice(["O0", "O1", "O2", "Os", "split-regs", "split-regs,pre,licm,sink"]).unwrap();
        let module = optimised(&source, (seed % 4 > 0).then_some(chosen), passes);

        let printed = text::print(&module);
        let again = parse(&printed);
        assert_eq!(interface(&again), interface(&module), "seed {seed}\n{printed}");
        assert_formats(&printed, &again);
        for invocation in invocations(&module, 0) {
            let comparison = compare(&module, &again, &invocation);
            assert!(
                comparison.verdict.difference().is_none(),
                "seed {seed}: {:?}\n{printed}",
                comparison.verdict.difference()
            );
        }
    }
}

#[test]
fn a_live_line_is_written_only_where_the_reader_would_guess_wrong() {
    for (source, live_out, expected) in [
        ("t1 = a + b; x = t1 * 2", None, "t1 = a + b; x = t1 * 2"),
        ("t1 = a + b; x = 1", Some(vec!["t1"]), "t1 = a + b; live out: t1"),
        ("a[0] = b", Some(vec![]), "a[0] = b; live out: none"),
        ("none = a + 1", Some(vec!["none"]), "none = a + 1; live out: `none`"),
        ("a: long; t1 = a + b; x = b", None, "live in: a, b; a: long; x: long = b"),
        ("x = a + b; return x", Some(vec!["a"]), "x = a + b; return x"),
        ("global g: int = 0; t1 = 1", None, "global g: int = 0; ; live out: none"),
    ] {
        let live_out = live_out.map(|names| names.into_iter().map(str::to_owned).collect());
        let printed = text::print(&optimised(source, live_out, "dse"));
        assert_eq!(printed.lines().map(str::trim).collect::<Vec<_>>().join("; "), expected);
        assert!(parse(&printed).decls.is_fragment);
    }
}

#[test]
fn the_option_overrides_the_text_and_every_name_stays_usable() {
    let module = optimised("t1 = a; x = a; live out: t1", Some(vec!["x".to_owned()]), "dse");
    assert_eq!(text::print(&module), "    x = a\n    live out: x\n");
    let names = "live = in + out; live:; none = live; goto live";
    assert_eq!(lowered(names), names);
    assert_eq!(lowered("live in: a; x = a + b"), "x = a + b");
    assert!(text::parse("func f() { live out: none }").is_err());
}
