//! The quads that the reader makes, and the code that the writer makes, for one small case at a time.

use quad_ir::text;
use quad_wasm::WriteOptions;

/// The instructions for the body of `f(a, b) -> int`, on one line.
fn code(body: &str) -> String {
    code_with(body, WriteOptions { strip: true, small: true, ..WriteOptions::default() })
}

fn code_with(body: &str, options: WriteOptions) -> String {
    let source =
        format!("memory m (min=1)\nextern func g(int) -> int\nfunc f(a: int, b: int) -> int {{\n{body}\n}}");
    instructions(&crate::write(&text::parse(&source).unwrap(), options))
}

/// The instructions in a binary, on one line.
pub fn instructions(binary: &[u8]) -> String {
    let text = wasmprinter::print_bytes(binary).unwrap();
    let lines = text.lines().filter(|line| line.starts_with("    "));
    let words = lines.flat_map(|line| line.split(" ;;").next().unwrap().split_whitespace());
    let words: Vec<_> = words.filter(|word| !word.starts_with("(;") || word.ends_with("))")).collect();
    words.join(" ").replace(" (;@1;))", ")").replace("local.", "").replace("i32.", "")
}

/// The quads for the body of a function from two `i32` to one.
fn quads(body: &str) -> String {
    let source = format!("(module (func (param $a i32) (param $b i32) (result i32) (local $x i32) {body}))");
    let printed = text::print(&quad_wasm::read_text(&source).unwrap().0);
    let lines =
        printed.lines().skip_while(|line| !line.contains("func ")).skip(1).take_while(|&line| line != "}");
    lines.map(str::trim).collect::<Vec<_>>().join("; ")
}

#[test]
fn locals_and_constants_are_operands() {
    assert_eq!(
        quads("(local.set $x (i32.add (local.get $a) (i32.const 1))) local.get $x"),
        "x = a + 1; return x"
    );
    assert_eq!(
        quads("local.get $a (local.set $a (i32.div_s (local.get $a) (local.get $b))) local.get $a i32.sub"),
        "t1 = a; a = sdiv(a, b); t2 = t1 - a; return t2"
    );
}

#[test]
fn comparisons_fuse_into_branches() {
    assert_eq!(
        quads(
            "(if (i32.eqz (i32.lt_s (local.get $a) (local.get $b))) (then unreachable)) (i32.eqz (local.get $a))"
        ),
        "if a >= b goto B2 else B3; B2:; trap; B3:; t1 = a == 0; t2 = int(t1); return t2"
    );
}

#[test]
fn only_locals_that_may_be_read_unset_are_zeroed() {
    let set = "(local.set $x (local.get $b))";
    assert!(quads(&format!("(if (local.get $a) (then {set})) local.get $x")).starts_with("x = 0;"));
    assert!(!quads(&format!("(if (local.get $a) (then {set}) (else {set})) local.get $x")).contains("x = 0"));
}

#[test]
fn a_register_that_is_reused_stays_on_the_stack() {
    assert_eq!(code("x = a + 1; x = x * b; x = call g(x); return x"), "get 0 const 1 add get 1 mul call 0");
}

#[test]
fn a_second_use_takes_a_tee_and_a_dead_parameter() {
    assert_eq!(code("x = call g(a); y = x * x; return y"), "get 0 call 0 tee 0 get 0 mul");
}

#[test]
fn a_load_waits_on_the_stack_while_a_store_runs() {
    assert_eq!(code("x = load32(a); store32(b, 1); return x"), "get 0 load get 1 const 1 store");
}

#[test]
fn calls_keep_their_order() {
    let calls = "x = call g(a); y = call g(b)";
    assert_eq!(code(&format!("{calls}; return int(y < x)")), "get 0 call 0 get 1 call 0 gt_s");
}

#[test]
fn arms_give_a_result() {
    assert_eq!(
        code("if a goto yes; x = 1; goto join\nyes: x = call g(a)\njoin: y = b - x; return y"),
        "get 1 get 0 if (result i32) get 0 call 0 else const 1 end sub"
    );
}

#[test]
fn a_loop_needs_no_block_no_copy_and_no_zeroing() {
    assert_eq!(
        code("i = 0\nagain: j = i + a; i = j; if i < b goto again\nreturn i"),
        "(local i32) loop get 2 get 0 add tee 2 get 1 lt_s br_if 0 end get 2"
    );
}

#[test]
fn only_an_irreducible_loop_has_a_dispatcher() {
    let rest = "one: a = call g(a)\ntwo: b = call g(b); if b goto one\nreturn a";
    assert!(code(&format!("if a goto two\n{rest}")).contains("br_table"));
    assert!(!code(rest).contains("br_table"));
}

#[test]
fn constants_take_their_shortest_form() {
    assert_eq!(code("x = load32(1048576); return x + 64"), "const 0 load offset=1048576 const -64 sub");
}

#[test]
fn a_repeated_constant_is_shared_only_for_size() {
    let body =
        "store64(a, 0.1); if a goto next; store64(b, 0.1); store64(8, 0.1)\nnext: store64(b, 2.0); return 0";
    assert_eq!(code(body).matches("f64.const").count(), 1);
    assert!(code(body).contains("const 2 f64.convert_i32_s"));
    assert_eq!(code_with(body, WriteOptions::default()).matches("f64.const").count(), 4);
}

#[test]
fn a_switch_pads_its_table_rather_than_subtract() {
    assert_eq!(
        code("x = a - 2; switch x goto one else other\none: return 1\nother: return b"),
        "block block get 0 br_table 1 1 0 1 end const 1 return end get 1"
    );
}

#[test]
fn a_branch_in_a_loop_avoids_its_eqz_only_for_speed() {
    let body = "again: if a == 0 goto again; a = call g(a); if a < b goto again; return a";
    assert!(code(body).contains("eqz") && !code_with(body, WriteOptions::default()).contains("eqz"));
}
