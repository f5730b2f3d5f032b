//! Valid modules that tempt the passes or the writer to need too many locals, or too many bytes.

use quad_driver::{Session, Stream};
use quad_ir::{Module, Origin};
use quad_passes::{ModuleContext, ModulePass, Registry};
use quad_wasm::{Fallback, WriteOptions};

use crate::{Route, engine};

const ARGUMENTS: [i32; 5] = [0, 1, 2, 77, -1];

fn repeat(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(|at| item(at) + " ").collect()
}

/// `f` runs `body`, and gives a digest of its calls of `$g`. Those go through a table, and are not inlined.
/// `$tidy` has a dead parameter and a sum to fold, which show whether the rest was optimised.
fn module(width: usize, body: &str) -> String {
    let body = body.replace("call $g", "i32.const 0 call_indirect (type $unary)");
    format!(
        r#"(module (type $unary (func (param i32) (result i32))) (type $wide (func (result {})))
            (memory 4) (global $sum (mut i32) (i32.const 0)) (table (export "t") funcref (elem $g))
            (func $g (type $unary)
                (global.set $sum (i32.add (i32.mul (global.get $sum) (i32.const 31)) (local.get 0)))
                (i32.const 0))
            (func $tidy (param i32 i32) (result i32) (i32.add (i32.const 1200) (i32.const 34)))
            (func (export "f") (type $unary) {body}
                (i32.add (global.get $sum) (call $tidy (local.get 0) (local.get 0)))))"#,
        "i32 ".repeat(width)
    )
}

fn table(width: usize, cases: usize) -> String {
    let (blocks, values) =
        ("block (type $wide) ".repeat(cases), repeat(width, |at| format!("i32.const {at}")));
    let (labels, ends) = (repeat(cases, |at| at.to_string()), "end call $g ".repeat(cases));
    module(
        width,
        &format!("{blocks} {values} local.get 0 br_table {labels} {ends} {}", "call $g drop ".repeat(width)),
    )
}

/// Gives the output and the warnings, having checked that it runs the same and is not bloated.
fn optimise(source: &str, passes: &str) -> (Vec<u8>, Vec<String>) {
    let (mut module, mut warnings) = quad_wasm::read_text(source).unwrap();
    let optimise = |module: &mut Module| {
        crate::optimise(module, passes);
        true
    };
    optimise(&mut module);
    let (input, options) = (|| Some(source.into()), WriteOptions::default());
    let fallback = Fallback::new(source.as_bytes(), false);
    let output = fallback.write(&module, &options, input, optimise, &mut warnings).unwrap();

    let original = wat::parse_str(source).unwrap();
    assert_eq!(engine::run(&output, &ARGUMENTS), engine::run(&original, &ARGUMENTS));
    assert!(output.len() <= original.len() * 11 / 10, "{} became {}", original.len(), output.len());
    (output, warnings.into_iter().map(|warning| warning.message).collect())
}

#[test]
fn values_that_passes_keep_live_do_not_bloat_the_module() {
    let products = repeat(600, |at| format!("local.get 0 i32.const {} i32.mul call $g drop", 2 * at + 3));
    let source = module(0, &format!("loop {products} local.get 0 call $g br_if 0 end"));
    let (output, warnings) = optimise(&source, "O2");
    let cause = "otherwise the code grows by more than a tenth";
    assert_eq!(warnings, [format!("1 of 3 functions passed through unchanged: {cause}")]);
    assert!(wasmprinter::print_bytes(output).unwrap().contains("i32.const 1234"));
}

#[test]
fn a_function_that_bloats_its_caller_is_found() {
    let stores = repeat(500, |at| format!("(f64.store offset={} (i32.const 0) (local.get 0))", 8 * at));
    let source = format!(
        r#"(memory (export "m") 1) (func $fill (param f64) {stores})
            (func (export "f") (param i32) (result i32)
                (call $fill (f64.const 1.2345678)) (i32.load (i32.const 500)))"#
    );
    assert_eq!(optimise(&source, "O2").1.len(), 1);
}

#[test]
fn more_values_on_the_stack_than_an_engine_has_locals() {
    // Each value is set aside when its local changes, and a loop keeps it there.
    let pushes = "local.get 0 i32.const 3 i32.mul local.tee 0 ".repeat(50_100);
    let source = format!(
        "(func (export \"f\") (param i32) (result i32)
            {pushes} loop (br_if 0 (i32.eqz (memory.size))) end {}) (memory 1)",
        "i32.sub ".repeat(50_099)
    );
    let original = wat::parse_str(&source).unwrap();
    let (module, mut warnings) = quad_wasm::read(&original).unwrap();
    let (input, options) = (|| Some(original.clone()), WriteOptions::default());
    let output = Fallback::new(&original, false).write(&module, &options, input, |_| true, &mut warnings);
    assert!(output.unwrap() == original);
    let cause = "otherwise `f` needs more than 50000 locals, which engines refuse";
    assert_eq!(warnings[0].message, format!("1 of 1 functions passed through unchanged: {cause}"));
}

#[test]
fn branches_with_values_do_not_bloat_the_module() {
    let (values, drops) = ("local.get 0 ".repeat(1000), "call $g drop ".repeat(1000));
    let branches = repeat(50, |at| format!("local.get 0 i32.const {at} i32.eq br_if 0"));
    let wide_branches = module(1000, &format!("block (type $wide) {values} {branches} end {drops}"));
    for source in [table(1, 500), table(3, 300), table(20, 400), wide_branches] {
        for passes in ["O0", "O2"] {
            optimise(&source, passes);
        }
    }
}

#[test]
fn the_labels_of_a_table_share_their_locals() {
    let original = wat::parse_str(table(3, 300)).unwrap();
    let trip = Route::Passes("O0").take(&original).unwrap();
    assert_eq!(engine::run(&trip.binary, &ARGUMENTS), engine::run(&original, &ARGUMENTS));
    let text = wasmprinter::print_bytes(&trip.binary).unwrap();
    assert!(trip.untranslated == 0 && text.contains("(local i32)\n"));
}

/// The inner label's value is still needed when a branch to the outer one is prepared, and not taken.
#[test]
fn a_shared_label_keeps_its_value_past_a_branch_to_another() {
    let original = wat::parse_str(
        r#"(func (export "f") (param i32) (result i32)
            block (result i32)
                block (result i32) i32.const 5 local.get 0 br_table 1 0 end
                i32.const 100 (i32.eq (local.get 0) (i32.const 2)) br_if 0
                i32.add
            end)"#,
    )
    .unwrap();
    for passes in ["O0", "O2"] {
        assert_eq!(
            engine::run(&Route::Passes(passes).take(&original).unwrap().binary, &[0, 1, 2]),
            [5, 105, 100]
        );
    }
}

#[test]
fn a_function_that_would_need_many_quads_for_each_byte_is_not_translated() {
    let (module, warnings) = quad_wasm::read_text(&table(1000, 100)).unwrap();
    let cause = "their branches and calls carry too many values";
    assert_eq!(warnings[0].message, format!("1 of 3 functions passed through unchanged: {cause}"));
    assert!(matches!(module.decls.functions.values().last().unwrap().origin, Origin::Untranslated(_)));
}

#[test]
fn growth_that_the_pipeline_asks_for_stays() {
    let steps = repeat(20, |at| format!("(global.set $sum (i32.rotl (global.get $sum) (i32.const {at})))"));
    let source = format!(
        "(global $sum (export \"sum\") (mut i32) (i32.const 1)) (func $step {steps}) (func (export \"f\") {})",
        "call $step ".repeat(30)
    );
    let (mut module, mut warnings) = quad_wasm::read_text(&source).unwrap();
    crate::optimise(&mut module, "inline<budget=1000,slack=10000>");
    let (input, options) = (|| Some(source.clone().into()), WriteOptions::default());
    let output =
        Fallback::new(source.as_bytes(), false).write(&module, &options, input, |_| true, &mut warnings);
    assert!(output.unwrap().len() > 10 * wat::parse_str(&source).unwrap().len() && warnings.is_empty());
}

/// Stands for a user's pass, which may have instrumented the code.
#[derive(Clone)]
struct Foreign;

impl ModulePass for Foreign {
    const NAME: &'static str = "foreign";
    const SUMMARY: &'static str = "Do nothing";

    fn run(&self, _: &mut Module, _: &mut ModuleContext<'_>) -> Result<(), String> {
        Ok(())
    }
}

#[test]
fn the_command_falls_back_unless_a_pass_is_not_built_in() {
    let (folder, source) = (tempfile::tempdir().unwrap(), table(1, 500));
    let original = wat::parse_str(&source).unwrap();
    let registry = Registry::builtin().module_pass(Foreign);
    for (name, contents) in [("in.wat", source.as_bytes()), ("in.wasm", &original)] {
        let path = folder.path().join(name);
        std::fs::write(&path, contents).unwrap();
        for (passes, falls_back) in [("O0", true), ("foreign", false)] {
            let (mut out, mut err) = (Vec::new(), Vec::new());
            let mut session = Session::new(&registry, Stream::plain(&mut out), Stream::plain(&mut err));
            quad_driver::run(&mut session, &["opt", path.to_str().unwrap(), "-p", passes]).unwrap();
            drop(session);
            assert_eq!(out.starts_with(b"\0asm"), name == "in.wasm");
            let output = wat::parse_bytes(&out).unwrap();
            assert_eq!(engine::run(&output, &ARGUMENTS), engine::run(&original, &ARGUMENTS));
            assert_eq!(output.len() <= original.len() * 11 / 10, falls_back);
            assert_eq!(
                String::from_utf8(err).unwrap().contains("1 of 3 functions passed through"),
                falls_back
            );
        }
    }
}
