//! The text format. The reader resolves labels and type names itself, and must agree with `wat`.

use crate::{engine, write};

fn error(source: &str) -> String {
    quad_wasm::read_text(source).map(drop).unwrap_err()[0].to_string()
}

fn assert_same_as_wat(source: &str) {
    assert_means(source, source);
}

fn assert_means(source: &str, standard: &str) {
    let ours = quad_wasm::read_text(source).unwrap().0;
    let theirs = quad_wasm::read(&wat::parse_str(standard).unwrap()).unwrap().0;
    assert_eq!(write(&ours, Default::default()), write(&theirs, Default::default()), "{source}");
}

#[test]
fn a_function_takes_its_signature_from_its_type() {
    assert_same_as_wat(&format!(
        r#"(func $import (import "a" "b") (type $pair))
           (rec (type $cell (struct)) (type $reader (func (param (ref $cell)))))
           (type $pair (func (param $x i32) (param $y i64) (result i32)))
           (type $long (func (param {})))
           (func (type $pair) (local $x i32) (local.tee $x (call $import (local.get 0) (local.get 1))))
           (func (type 1) (local $x i32) (local.set $x (i32.const 1)))
           (func (type $long) (local $x (ref null $cell)) (drop (local.get $x)))
           (func (local $x (ref null $cell)) (drop (local.get $x)))
           (func (type 4))"#,
        "i32 ".repeat(100)
    ));
}

#[test]
fn every_kind_of_branch_finds_its_label() {
    for inner in [
        "block $a block $a br $a end br $a end br $a",
        "local.get $n if $a br $a else $a br $b end $a br $a",
        "loop $b local.get $n br_if $b local.get $n br_table $a $b 0 $a end",
        "(if $a (block (result i32) (br_if $a (local.get $n)) (local.get $n)) (then (br $a)))",
        "try_table $a (catch $e $a) (catch_all $b) br $a end br $a",
        "try $a br $a delegate $a br $a",
        "try $c catch $e block rethrow $c end catch_all br $b end br $a",
        "local.get $r br_on_null $a drop",
        "block $c (result anyref) block local.get $r br_on_non_null $c end br $a end drop",
        "block $c (result anyref) block local.get $r br_on_cast $c anyref i31ref
         br_on_cast_fail $c anyref i31ref drop end br $b end drop",
    ] {
        let body = format!("block $a block block $b {inner} end throw $e end end");
        assert_same_as_wat(&format!("(tag $e) (func (param $n i32) (param $r anyref) {body})"));
    }
}

#[test]
fn a_wrong_label_is_an_error_at_its_place() {
    assert_eq!(error("(func block $a end\n  br $a)"), "2:6: unknown label: failed to find name `$a`");
    assert_eq!(error("(func block $a br $a\n  end $b)"), "2:7: mismatching labels between end and block");
}

#[test]
fn a_deep_nest_is_read_and_printed() {
    const DEPTH: usize = 20_000;
    let blocks: String = (0..DEPTH).map(|at| format!("block $b{at} ")).collect();
    let cases: String = (0..DEPTH).map(|at| format!("$b{at} ")).collect();
    let ends = "end (local.set 1 (i32.add (local.get 1) (i32.const 3))) ".repeat(DEPTH);
    let source = format!(
        "(func (export \"f\") (param i32) (result i32) (local i32)
           {blocks} local.get 0 br_table {cases} {ends} local.get 1)"
    );
    let text = quad_wasm::write_text(&quad_wasm::read_text(&source).unwrap().0, &Default::default()).unwrap();
    assert!(text.lines().all(|line| line.len() - line.trim_start().len() <= 100));
    let binary = wat::parse_str(text).unwrap();
    assert_eq!(engine::run(&binary, &[0, 776, -1]), [3, 3 * 777, 3 * DEPTH as i32]);
}

#[test]
fn the_notation_of_older_tools_is_read() {
    assert_means(
        r#"(module (table 1 anyfunc) (memory 1) (global $g (mut i32) (i32.const 0)) (data "get_local")
            (func (export "f") (param $x i32) (param $y f32) (result i32)
              (if (get_local $x) (set_global $g (grow_memory (current_memory))))
              (if $l (tee_local $x (get_global $g)) (then (br $l)))
              (set_local $y (f32.convert_u/i64 (i64.extend_s/i32 (i32.trunc_u:sat/f32 (get_local $y)))))
              (if (result i32) (i32.reinterpret/f32 (get_local $y))
                (if (result i32) (get_local $x)(i32.const 1)(i32.const 2)) (i32.const 3))))"#,
        r#"(module (table 1 funcref) (memory 1) (global $g (mut i32) (i32.const 0)) (data "get_local")
            (func (export "f") (param $x i32) (param $y f32) (result i32)
              (if (local.get $x) (then (global.set $g (memory.grow (memory.size)))))
              (if $l (local.tee $x (global.get $g)) (then (br $l)))
              (local.set $y (f32.convert_i64_u (i64.extend_i32_s (i32.trunc_sat_f32_u (local.get $y)))))
              (if (result i32) (i32.reinterpret_f32 (local.get $y))
                (then (if (result i32) (local.get $x) (then (i32.const 1)) (else (i32.const 2))))
                (else (i32.const 3)))))"#,
    );
    assert!(error("(func (if (current_memory) (nop)) (i32.fly))").starts_with("1:36: unknown operator"));
}

#[test]
fn a_test_script_is_refused_by_name() {
    for (source, place, cause) in [
        ("(module)\n(assert_return (invoke \"f\"))", "2:2", "the command `assert_return`"),
        (";; (module)\n(assert_invalid (module) \"x\")", "2:2", "the command `assert_invalid`"),
        ("(module $m)\n(register \"m\" $m)", "2:2", "the command `register`"),
        ("(module (func))\n(module)", "2:2", "a second module"),
        ("(module $m quote \"(func)\")", "1:12", "the command `module quote`"),
    ] {
        let start = format!("{place}: this is a test script, not one module: it has {cause} (");
        assert!(error(source).starts_with(&start), "{}", error(source));
    }
    assert!(error("(component)").contains("this is a WebAssembly component"));
    assert_same_as_wat(r#"(module binary "\00asm" "\01\00\00\00")"#);
}

#[test]
fn a_file_that_is_no_module_gets_its_cause() {
    assert!(error("").starts_with("there is no module"));
    assert!(error(";; later\n").starts_with("there is no module"));
    assert!(error("(module \x1b[32m(func))").starts_with("1:9: the text has a terminal's colour codes"));
    assert!(error("\0asm\x01\0\0\0").contains("--from wasm"));
}
