//! One small program for each rule that the classic examples leave out.

use serde_json::json;

use crate::command::{analyze, column};

fn blocks(arguments: &str, program: &str, key: &str) -> Vec<String> {
    column(&analyze(arguments, program)["blocks"], key)
}

const LOOP: &str = "x = a + b\ni = 0\nL: i = i + 1\nif i < n goto L\nE: y = a + b";

#[test]
fn an_expression_stays_available_around_a_loop() {
    assert_eq!(blocks("available-exprs", LOOP, "in"), ["", "a + b", "a + b"]);
}

#[test]
fn assigning_a_leaf_kills_every_tree_that_holds_it() {
    assert_eq!(blocks("available-exprs", "x = ((a + b) * c - d) / 2\nc = 0", "out"), ["a + b"]);
    assert_eq!(blocks("available-exprs", "x = (a + b) * c\ny = (a + b) * 2\na = 0", "out"), [""]);
}

#[test]
fn calls_and_allocations_are_never_shared() {
    let program = "x = (a + 1) * call f(a)\np = alloc(4)\ny = (a + 1) * call f(a)\nq = alloc(4)";
    let found = analyze("redundant", program);
    assert_eq!(column(&found["expressions"], "expression"), ["a + 1"]);
    assert_eq!(column(&found["statements"], "number"), ["3"]);
}

#[test]
fn statements_keep_the_parentheses_that_they_need() {
    let written = [
        "x = a - (b - c) - a * b",
        "y = -(a + b) * p[a + 1]",
        "z = (a | b) & c << 2",
        "p[a * 2] = udiv(a + b, c)",
    ];
    assert_eq!(column(&analyze("def-use", &written.join("\n"))["statements"], "statement"), written);
}

#[test]
fn temporaries_take_no_number_and_given_names_are_kept() {
    let program = "x = (a + b) * c\nd7: y = x\nz = (x + 1) * 2\nd1: w = 0";
    assert_eq!(blocks("reaching-defs", program, "out"), ["d2, d7, d4, d1"]);
    assert_eq!(blocks("reaching-defs", "x = (a + b) * c\ny = (x + 1) * 2", "out"), ["d1, d2"]);
    assert_eq!(blocks("liveness", "x = (a + b) * c", "kill"), ["x"]);
}

#[test]
fn very_busy_expressions_are_computed_on_every_path() {
    let program = "if c goto R\nx = b - a\ny = a - b\ngoto E\nR: y = b - a\na = 0\nx = a - b\nE: return x, y";
    assert_eq!(blocks("very-busy-exprs", program, "in"), ["b - a", "b - a, a - b", "b - a", ""]);
    assert_eq!(blocks("very-busy-exprs", "a = a + 1", "in"), ["a + 1"]);
    assert_eq!(blocks("very-busy-exprs", "p[i] = 1\nx = p[i]", "in"), [""]);
}

#[test]
fn constants_follow_only_the_edges_that_can_be_taken() {
    let program = "a = 2 * 3\nif a > 5 goto T\nF: b = 1\ngoto E\nT: b = 2\nE: c = a + b";
    assert_eq!(
        blocks("constants", program, "out"),
        ["a = 6", "unreachable", "a = 6, b = 2", "a = 6, b = 2, c = 8"]
    );
    assert_eq!(blocks("constants", LOOP, "out"), ["i = 0", "", ""]);
    assert_eq!(blocks("constants", "z = 0\nq = 1 / z", "out"), ["z = 0"]);
}

#[test]
fn constants_learn_from_equality_but_not_of_floats() {
    assert_eq!(blocks("constants", "if n != 4 goto E\nm = n + 1\nE: print n", "out")[1], "n = 4, m = 5");
    assert_eq!(blocks("constants", "if f != 0.0 goto E\ng = 1.0 / f\nE: print f", "out")[1], "");
}

#[test]
fn memory_dependences_follow_aliasing() {
    let levels = |program| analyze("deps", program)["blocks"][0]["levels"].take();
    assert_eq!(levels("p[0] = 1\np[1] = 2\nx = p[0]"), json!([[1, 2], [3]]));
    assert_eq!(levels("p[0] = 1\nx = q[1]\ny = q[2]"), json!([[1], [2, 3]]));
    assert_eq!(levels("p[i] = 1\ni = i - 1\nx = p[i + 1]"), json!([[1], [2], [3]]));
    assert_eq!(levels("L: print a\nx = a / b\nprint b\ny = 1\ngoto L"), json!([[1, 4], [2], [3], [5]]));
}

#[test]
fn dominators_and_loops_of_a_nest() {
    let program =
        "A: i = 0\nB: j = 0\nC: j = j + 1\nif j < n goto C\nD: if i < n goto B\nE: return\nF: goto E";
    assert_eq!(blocks("dominators", program, "idom"), ["null", "A", "B", "C", "D", "null"]);
    assert_eq!(blocks("dominators", program, "dominators")[3..], ["A, B, C, D", "A, B, C, D, E", ""]);
    assert_eq!(blocks("dominators", program, "frontier"), ["", "B", "B, C", "B", "", ""]);
    let outer = json!({"header": "B", "depth": 1, "parent": null, "blocks": ["B", "C", "D"], "latches": ["D"], "exits": ["E"]});
    let inner =
        json!({"header": "C", "depth": 2, "parent": "B", "blocks": ["C"], "latches": ["C"], "exits": ["D"]});
    assert_eq!(analyze("loops", program)["loops"], json!([outer, inner]));
}

#[test]
fn a_cycle_with_two_ways_in_is_no_loop() {
    let found = analyze("loops", "if c goto B\nA: print 1\nB: if d goto A\nreturn");
    assert_eq!(found["loops"], json!([]));
    assert_eq!(found["irreducible_edges"], json!([{"from": "A", "to": "B"}]));
}

#[test]
fn rounds_go_in_text_order_and_end_with_one_that_changes_nothing() {
    let steps = &analyze("reaching-defs --steps", LOOP)["steps"];
    assert_eq!(column(steps, "changed"), ["true", "true", "false"]);
    assert_eq!(column(&steps[0]["blocks"], "in"), ["", "d1, d2", "d1, d3"]);
    assert_eq!(column(&steps[1]["blocks"], "in"), ["", "d1, d2, d3", "d1, d3"]);

    let first = &analyze("liveness --steps --live-out y", LOOP)["steps"][0]["blocks"];
    assert_eq!(column(first, "label"), ["E", "L", "B1"]);
    assert_eq!(column(first, "out"), ["y", "a, b", "a, b, i, n"]);
}

#[test]
fn each_quad_has_its_facts() {
    let quads = &analyze("liveness --per-quad", "x = (a + b) * c\nreturn x")["blocks"][0]["quads"];
    assert_eq!(column(quads, "quad"), ["t1 = a + b", "x = t1 * c", "return x"]);
    assert_eq!(column(quads, "in"), ["a, b, c", "t1, c", "x"]);
    assert_eq!(column(quads, "out"), ["t1, c", "x", ""]);
}

#[test]
fn passes_run_first_and_functions_can_be_chosen() {
    let program = "func f(a: int) -> int {\n dead = a + 1\n return a\n}\nfunc g(b: int) {\n print b\n}";
    assert_eq!(blocks("liveness", program, "kill"), ["dead"]);
    assert_eq!(blocks("liveness -p dse", program, "kill"), [""]);
    assert_eq!(blocks("liveness --func g", program, "in"), ["b"]);
}
