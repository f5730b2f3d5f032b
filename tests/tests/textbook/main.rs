//! The textbook transforms, as the specification of the fast ones.
//!
//! Their source is compiled again here, outside its crate, which shows that it needs only the public API.

#[path = "../../../passes/src/textbook/const_prop.rs"]
mod const_prop;
#[path = "../../../passes/src/textbook/copy_prop.rs"]
mod copy_prop;
#[path = "../../../passes/src/textbook/cse.rs"]
mod cse;
#[path = "../../../passes/src/textbook/dse.rs"]
mod dse;

use quad_driver::fuzz::{Features, generate};
use quad_ir::{Cfg, Function, Op, Quad, text};
use quad_passes::analysis::Summaries;
use quad_passes::pipeline::{Pipeline, RunOptions};
use quad_passes::transform::scalar::{CopyProp, Cse, Dse, Sccp};
use quad_passes::{Context, FunctionPass, Registry, Settings, Show, analysis, dataflow, textbook};

fn cases() -> u64 {
    std::env::var("QUAD_ANALYSIS_CASES").map_or(600, |cases| cases.parse().unwrap())
}

fn for_each_function(mut check: impl FnMut(u64, &Function, &mut Context<'_>)) {
    for seed in 0..cases() {
        let module = generate(seed, Features::ALL);
        let (summaries, settings) = (Summaries::new(&module), Settings::default());
        for (id, func) in module.functions() {
            check(seed, func, &mut Context::new(&module.decls, id, &summaries, &settings));
        }
    }
}

/// Runs each pass on its own copy of random functions, the textbook's up to `rounds` times. Wherever that changed
/// a quad, `keeps_up` is given the quad as it was, and the two results. Identifiers are the same in all three.
fn compare(
    textbook: impl FunctionPass,
    rounds: usize,
    fast: impl FunctionPass,
    keeps_up: impl Fn(Quad<'_>, &Function, &Function) -> bool,
) {
    let mut changes = 0;
    for_each_function(|seed, original, cx| {
        let (mut by_book, mut by_fast) = (original.clone(), original.clone());
        (0..rounds).for_each(|_| textbook.run(&mut by_book, cx));
        fast.run(&mut by_fast, cx);
        let cfg = Cfg::new(original);
        for quad in cfg.reverse_postorder().iter().flat_map(|&block| original.quads(block)) {
            let now = by_book.has_quad(quad.id).then(|| by_book.quad(quad.id));
            if now.is_none_or(|now| (now.op, now.operands) != (quad.op, quad.operands)) {
                changes += 1;
                let print = |func| text::print_function(cx.decls(), cx.func_id(), func);
                let is_matched = keeps_up(quad, &by_book, &by_fast);
                assert!(
                    is_matched,
                    "seed {seed}, {quad:?}
{}
{}",
                    print(&by_book),
                    print(&by_fast)
                );
            }
        }
    });
    assert!(changes > cases(), "the textbook's pass made only {changes} changes to compare with");
}

#[test]
fn one_run_of_dse_removes_all_that_liveness_ever_finds() {
    compare(dse::TextbookDse, 10, Dse::default(), |quad, _, fast| !fast.has_quad(quad.id));
}

#[test]
fn cse_reuses_every_available_expression() {
    compare(cse::TextbookCse, 1, Cse, |quad, _, fast| {
        !fast.has_quad(quad.id) || fast.op(quad.id) == Op::Copy
    });
}

#[test]
fn copy_prop_replaces_every_use_of_an_available_copy() {
    compare(copy_prop::TextbookCopyProp, 1, CopyProp, |quad, book, fast| {
        let is_kept =
            |func: &Function, index: usize| func.quad(quad.id).operands[index] == quad.operands[index];
        // After `y = x`, the fast pass goes one better: it removes `x = y`, and then `x` is no copy.
        let lost_its_copy = |index: usize| {
            let mut removed = book.all_quads().filter(|it| !fast.has_quad(it.id));
            removed.any(|it| it.def() == quad.operands[index].reg())
        };
        let keeps_up = |index| is_kept(book, index) || !is_kept(fast, index) || lost_its_copy(index);
        !fast.has_quad(quad.id) || (0..quad.operands.len()).all(keeps_up)
    });
}

#[test]
fn sccp_finds_every_constant_that_reaching_definitions_do() {
    compare(const_prop::TextbookConstProp, 10, Sccp, |quad, book, fast| {
        // `sccp` leaves alone a block that it has shown never to run.
        if !Cfg::new(fast).is_reachable(fast.block_of(quad.id)) {
            return true;
        }
        let (theirs, ours) = (book.quad(quad.id), fast.quad(quad.id));
        if theirs.op != ours.op {
            return matches!(ours.op, Op::Copy | Op::Jump(_)) && ours.uses().next().is_none();
        }
        let mut pairs = theirs.operands.iter().zip(ours.operands);
        pairs.all(|(&their, &our)| book.constant(their).is_none_or(|value| fast.constant(our) == Some(value)))
    });
}

#[test]
fn a_function_whose_sets_would_not_fit_is_left_with_a_reason() {
    let source = "x = a + b\ny = a + b\nz = y\nunused = 4\nreturn z, unused + 1";
    for pass in ["textbook-const-prop", "textbook-cse", "textbook-copy-prop", "textbook-dse"] {
        let pipeline = Pipeline::parse(pass, &Registry::builtin()).unwrap();
        let run = |budget_ceiling| {
            let settings = Settings { explain: true, budget_ceiling, ..Settings::default() };
            let options = RunOptions { settings, ..RunOptions::default() };
            pipeline.run(&mut text::parse(source).unwrap(), options).unwrap()
        };
        assert_eq!((run(None).changes(), run(Some(0)).changes()), (1, 0), "{pass}");
        assert_eq!(
            run(Some(0)).remarks[0].1.message,
            "over the work budget, so the function is left as it is"
        );
    }
}
