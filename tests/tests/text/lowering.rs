//! What the text means: quads, blocks, types and a fragment's inputs.

use quad_ir::text::{self, ParseOptions};
use quad_ir::{Function, Module, Position};

use crate::common::*;

fn body(module: &Module) -> &Function {
    module.functions().next().unwrap().1
}

fn types(source: &str) -> String {
    let module = parse(source);
    assert_round_trips(&module);
    let func = body(&module);
    let named = func.regs().filter_map(|reg| Some(format!("{}: {}", func.reg_name(reg)?, func.type_of(reg))));
    named.collect::<Vec<_>>().join(", ")
}

fn inputs(source: &str) -> String {
    let module = parse(source);
    body(&module).params().iter().filter_map(|&reg| body(&module).reg_name(reg)).collect::<Vec<_>>().join(" ")
}

#[test]
fn precedence_is_that_of_c() {
    assert_eq!(lowered("x = a - b - c * d"), "t1 = a - b; t2 = c * d; x = t1 - t2");
    assert_eq!(lowered("x = a | b ^ c & d << 1"), "t1 = d << 1; t2 = c & t1; t3 = b ^ t2; x = a | t3");
    assert_eq!(lowered("x = -a[i] * *p"), "t1 = a[i]; t2 = -t1; t3 = p[0]; x = t2 * t3");
}

#[test]
fn a_subexpression_has_one_temporary_and_is_computed_each_time() {
    assert_eq!(lowered("x = (a + b) * (a + b)"), "t1 = a + b; t1 = a + b; x = t1 * t1");
    assert_eq!(lowered("x = call f() + call f()"), "t1 = call f(); t2 = call f(); x = t1 + t2");
}

#[test]
fn a_read_on_each_side_of_a_call_keeps_both_values() {
    let expected = "t1 = p[0]; t2 = call f(); t3 = p[0]; t4 = t2 + t3; x = t1 - t4";
    assert_eq!(lowered("x = *p - (call f() + *p)"), expected);
}

#[test]
fn conditions_short_circuit() {
    assert_eq!(
        lowered("if a < b and c < d or e goto L; x = 1; L:"),
        "if a >= b goto B3; if c < d goto L; B3:; if e != 0 goto L; x = 1; L:"
    );
    // A NaN fails both `<` and `>=`.
    assert_eq!(lowered("if not a < 1.0 goto L; x = 1; L:"), "if a < 1.0 goto B2 else L; B2:; x = 1; L:");
}

#[test]
fn blocks_are_those_that_the_text_shows() {
    for (source, count) in [
        ("", 1),
        ("L: goto L", 1),
        ("A: B: C:", 3),
        ("1. x = 1\n2. y = 2\n3. goto 2", 2),
        ("d1: x = 1\nd2: y = 2", 1),
        ("d1: x = 1\nd2: y = 2\ngoto d2", 2),
        ("L: if c goto L", 2),
        ("return\nx = 1", 2),
    ] {
        let module = parse(source);
        assert_eq!(body(&module).blocks().count(), count, "{source}");
        assert_round_trips(&module);
    }
}

#[test]
fn types_are_inferred() {
    assert_eq!(types("x = 7 / 2"), "x: int");
    assert_eq!(types("x: double = 7 / 2; y = x * 2; y = 0"), "x: double, y: double");
    assert_eq!(types("i = 0; if i < 5000000000 goto L; L:"), "i: long");
    assert_eq!(types("y = x + 1; x: float = 0.1"), "y: float, x: float");
    assert_eq!(types("q = p + i; x = *q"), "q: ref<int>, p: ref<int>, i: int, x: int");
    assert_eq!(types("p = alloc(2); p[0] = 0.5; x = p[1]"), "p: ref<double>, x: double");
    assert_eq!(types("p = alloc(2); p[0] = 1; p[1] = 0.5"), "p: ref");
    assert_eq!(types("p[0] = p"), "p: ref");
    assert_eq!(types("m[0] = r; r[0] = 'a'; c = m[1][2]"), "m: ref<ref<char>>, r: ref<char>, c: char");
}

#[test]
fn refs_move_both_ways() {
    assert_eq!(
        lowered("x = *p; q = p - 1; q = i + p; q = p - i"),
        "x = p[0]; q = p + -1; q = p + i; t1 = -i; q = p + t1"
    );
}

#[test]
fn inputs_are_what_some_path_reads_first() {
    assert_eq!(inputs("x = b + a; b = x + c"), "b a c");
    assert_eq!(inputs("if c goto L; x = 1; L: print x"), "c x");
    assert_eq!(inputs("if c goto L; x = 1; goto M; L: x = 2; M: print x"), "c");
    assert_eq!(inputs("goto B; A: print x; return; B: x = 1; goto A"), "");
    assert_eq!(inputs("if c goto L; x = 1; L:"), "c");
    assert_eq!(inputs("return; print x"), "");
}

#[test]
fn inputs_are_exact_past_one_batch_of_registers() {
    let arm = |step: usize| (0..200).step_by(step).map(|i| format!("x{i} = 1\n")).collect::<String>();
    let uses: String = (0..200).map(|i| format!("print x{i}\n")).collect();
    let expected: Vec<_> = (1..200).step_by(2).map(|i| format!("x{i}")).collect();
    let source = format!("if c goto L\n{}goto M\nL: {}M: {uses}", arm(1), arm(2));
    assert_eq!(inputs(&source), format!("c {}", expected.join(" ")));
}

#[test]
fn live_registers_are_all_but_temporaries_unless_chosen() {
    let live = |live_out: Option<Vec<String>>| {
        let module = text::parse_with("t1 = a; T2 = 1; _t3 = 1; x = t1", &ParseOptions { live_out })?;
        let names = body(&module).live_out().iter().filter_map(|it| body(&module).reg_name(it.reg()?));
        Ok::<_, Vec<_>>(names.collect::<Vec<_>>().join(" "))
    };
    assert_eq!(live(None).unwrap(), "a x");
    assert_eq!(live(Some(vec!["t1".into()])).unwrap(), "t1");
    assert!(live(Some(vec!["y".into()])).unwrap_err()[0].message.contains("`y`"));
}

#[test]
fn a_handler_sees_the_value_from_before_the_call() {
    let source = "x = 1; x = call f() catch H; return x; H: return";
    assert_eq!(lowered(&format!("{source} 0")), "x = 1; x = call f() catch H; return x; H:; return 0");
    assert_eq!(
        lowered(&format!("{source} x")),
        "x = 1; t1 = call f() catch H; x = t1; return x; H:; return x"
    );
    assert_eq!(lowered("x = 1; x = call f() catch H; H:"), "x = 1; t1 = call f() catch H; x = t1; H:");
}

#[test]
fn every_quad_has_the_position_of_its_statement() {
    let module = parse("é = 1;  y = é * 2 + 1\r\n\tprint y");
    let positions: Vec<_> = body(&module).all_quads().map(|quad| body(&module).position(quad.id)).collect();
    assert_eq!(positions, [(1, 1), (1, 9), (1, 9), (2, 2), (2, 2)].map(|(l, c)| Some(Position::new(l, c))));
}

#[test]
fn nesting_takes_no_stack() {
    let depth = 30_000;
    for source in [
        format!("x = {}a{}", "(1 + ".repeat(depth), ")".repeat(depth)),
        format!("x = {}i{}", "a[abs(".repeat(depth), ")]".repeat(depth)),
        format!("L: if {}a goto L", "not a and ".repeat(depth)),
    ] {
        assert!(parse(&source).quad_count() > depth);
        assert!(text::format(&source).unwrap().len() > depth);
    }
}
