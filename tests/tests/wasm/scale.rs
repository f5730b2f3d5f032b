//! Large and deep functions. Tests run on small stacks, so recursion would show here.

use quad_ir::Const;
use quad_tests::shapes::Shape;

use crate::{Route, engine, programs};

fn assert_kept(locals: usize, body: &str, arguments: &[i32]) {
    let locals = "i32 ".repeat(locals);
    let source = format!("(module (func (export \"f\") (param i32) (result i32) (local {locals}) {body}))");
    let original = wat::parse_str(source).unwrap();
    let result = Route::Passes("O0").take(&original).unwrap().binary;
    assert_eq!(engine::run(&result, arguments), engine::run(&original, arguments));
}

#[test]
fn blocks_nested_20000_deep() {
    let cases: String = (0..20_000).map(|case| format!("{case} ")).collect();
    let ends = "end local.get 1 i32.const 3 i32.add local.set 1 ".repeat(20_000);
    assert_kept(
        1,
        &format!("{} local.get 0 br_table {cases} {ends} local.get 1", "block ".repeat(20_000)),
        &[0, 777, -1],
    );
}

#[test]
fn an_expression_nested_50000_deep() {
    let pushes = "local.get 0 i32.const 3 i32.mul local.tee 0 ".repeat(50_000);
    assert_kept(0, &format!("{pushes} {}", "i32.sub ".repeat(49_999)), &[5]);
}

/// There are too many conflicts to list, and many more registers than an engine allows locals.
#[test]
fn thousands_of_locals_live_through_a_loop() {
    let step = |at: usize| {
        let (a, b) = (at % 2500 + 1, at * 7 % 2500 + 1);
        format!(
            "local.get {a} local.get 0 i32.gt_u if (result i32) local.get {a} else local.get {b} local.get 0 i32.add end local.set {b} "
        )
    };
    let steps: String = (0..5000).map(step).collect();
    let sum: String = (1..=2500).map(|local| format!("local.get {local} i32.add ")).collect();
    let repeat = "local.get 0 i32.const 1 i32.sub local.tee 0 br_if 0";
    assert_kept(2500, &format!("loop {steps} {repeat} end i32.const 0 {sum}"), &[1, 4]);
}

#[test]
fn few_of_many_locals_are_used() {
    assert_kept(20_000, "(local.set 9000 (local.get 0)) (i32.sub (local.get 20000) (local.get 9000))", &[5]);
}

#[test]
fn shapes_of_flow() {
    use Shape::*;
    for shape in
        [Straight, Diamonds, Nested, DeepNest, Irreducible, FarJumps, Ladder, Switch, ManyLive, CopyChain]
    {
        let mut module = shape.build(20_000);
        programs::digest_output(&mut module);
        let arguments = [Const::int(12345).into(), Const::int(1).into()];
        assert!(programs::compare(&module, "main", &arguments, false, &format!("{shape:?}")));
    }
}

#[test]
fn more_live_values_than_an_engine_has_locals_are_refused() {
    let loads: String = (0..51_000).map(|at| format!("x{at} = call g()\n")).collect();
    let calls: String = (0..51_000).map(|at| format!("call h(x{at}, x{at})\n")).collect();
    let source = format!("extern func g() -> int\nextern func h(int, int)\nfunc f() {{\n{loads}{calls}}}");
    let errors = quad_wasm::write(&quad_ir::text::parse(&source).unwrap(), &Default::default()).unwrap_err();
    assert_eq!(errors[0].message, "`f` needs more than 50000 locals, which engines refuse");
}
