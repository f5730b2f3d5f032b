//! A worked example for each analysis of the later part of a course. Each answer follows from the definition, by
//! the steps in the comment above it.

use serde_json::Value;

use crate::command::{analyze, column, run};

/// Some columns of a table, a row at a time.
fn rows(table: &Value, keys: &[&str]) -> Vec<String> {
    let columns: Vec<_> = keys.iter().map(|key| column(table, key)).collect();
    (0..columns[0].len())
        .map(|row| Vec::from_iter(columns.iter().map(|it| &it[row][..])).join(" | "))
        .collect()
}

/// 10 is first. 11 and 15 are jumped to. 13 and 15 follow jumps. Falling off the end makes no block.
#[test]
fn leaders_are_found_by_the_three_rules() {
    let program =
        "10: i = 0\n11: t = i * 2\n12: if t > n goto 15\n13: i = i + 1\n14: goto 11\n15: if i > 3 goto 11";
    let found = analyze("blocks", program);
    let expected = [
        "10 | first statement | 10",
        "11 | target of a jump | 11, 12",
        "13 | follows a jump | 13, 14",
        "15 | target of a jump, follows a jump | 15",
    ];
    assert_eq!(rows(&found["blocks"], &["leader", "rule", "statements"]), expected);
    assert_eq!(column(&found["edges"], "to").iter().filter(|to| *to == "EXIT").count(), 1);
    assert_eq!(column(&analyze("blocks", "x = 1\nL: y = 2")["blocks"], "rule")[1], "has a label");
}

/// `d` repeats `b`, since `a` and `d` are unchanged. `c` does not repeat `a`, since `b` has changed. The store may
/// overwrite `p[i]`, so the second load is a node of its own.
#[test]
fn a_dag_shares_values_and_not_spellings() {
    let found = analyze("dag", "a = b + c\nb = a - d\nc = c + b\nd = a - d");
    let expected = ["b | ", "c | ", "n1 + n2 | a", "d | ", "n3 - n4 | b, d", "n2 + n5 | c"];
    assert_eq!(rows(&found["nodes"], &["value", "names"]), expected);
    let found = analyze("dag", "x = p[i]\ny = p[i]\np[j] = 0\nz = p[i]");
    let named: Vec<_> = column(&found["nodes"], "names").into_iter().filter(|it| !it.is_empty()).collect();
    assert_eq!(named, ["x, y", "z"]);
}

/// From the bottom: temporaries are dead at the end, and the others live. In 2, `a` is read, but 3 assigns it first.
#[test]
fn next_uses_are_found_from_the_bottom() {
    let found = analyze("next-use", "t1 = a - b\nt2 = a - c\na = t1 + t2\nd = a + t2");
    let expected = [
        "t1: 3, a: 2, b: live",
        "t2: 3, a: dead, c: live",
        "a: 4, t1: dead, t2: 4",
        "d: live, a: live, t2: dead",
    ];
    assert_eq!(column(&found["statements"], "next_use"), expected);
}

/// The frontier of `T` is `J`, and that of `J` is `H`. So `x` and `t` get a φ in `J`, and because of that in `H`. `t`
/// is never read outside `T`, so the pruned form has none for it.
#[test]
fn phis_go_to_the_iterated_frontier() {
    let program = "A: x = 0\nH: if x > n goto J\nT: t = x * 2\nx = t + 1\nJ: if x < 9 goto H\nE: return x";
    let found = analyze("ssa", program);
    let expected = ["H | x | J | true", "H | t | J | false", "J | x | T | true", "J | t | T | false"];
    assert_eq!(rows(&found["phis"], &["block", "register", "from", "in_pruned"]), expected);
    let pruned = [
        "x_1 = 0",
        "x_2 = φ(x_1, x_4)",
        "if x_2 > n goto J",
        "t_1 = x_2 * 2",
        "x_3 = t_1 + 1",
        "x_4 = φ(x_2, x_3)",
        "if x_4 < 9 goto H",
        "return x_4",
    ];
    assert_eq!(column(&found["pruned"], "statement"), pruned);
    assert!(column(&found["minimal"], "statement").contains(&"t_1 = φ(t, t_3)".to_owned()));
    assert_eq!(
        column(&analyze("ssa", "x = 1\nx_1 = x")["pruned"], "statement"),
        ["x__1 = 1", "x_1__1 = x__1"]
    );
}

/// Every path from `A` passes `H`, `J` and `E`. `H` decides whether `T` runs, and `J` whether the loop runs again.
#[test]
fn control_dependence_is_the_reversed_frontier() {
    let program = "A: x = 0\nH: if x > n goto J\nT: x = x + 1\nJ: if x < 9 goto H\nE: return x";
    let expected = ["H | A, H, J, E | ", "J | H, J, E | J", "J | T, J, E | H", "E | J, E | J", "null | E | "];
    let found = analyze("post-dominators", program);
    assert_eq!(rows(&found["blocks"], &["ipdom", "post_dominators", "depends_on"]), expected);
}

#[test]
fn past_the_limit_the_trees_are_still_printed() {
    let program: String = (0..30).map(|step| format!("L{step}: print {step}\n")).collect();
    for (name, parent, expected) in [("dominators", "idom", "L4"), ("post-dominators", "ipdom", "L6")] {
        let found = analyze(&format!("{name} --max-facts 100"), &program);
        assert_eq!(column(&found["blocks"], parent)[5], expected);
        assert_eq!(column(&found["left_out"], "column").len(), 2);
    }
}

/// `a + b` is anticipated from the entry, so that edge is earliest. It is put off into `L` and `R`. `L` computes it,
/// so it cannot be put off into `J`: it is inserted on the edge from `R`, and deleted in `J`.
#[test]
fn lazy_code_motion_inserts_on_the_edge_that_lacks_the_expression() {
    let program = "A: if c goto R\nL: x = a + b\ngoto J\nR: x = 0\nJ: y = a + b";
    let found = analyze("lcm", program);
    let expected = [
        "ENTRY | A | a + b | a + b | ",
        "A | R |  | a + b | ",
        "A | L |  | a + b | ",
        "L | J |  |  | ",
        "R | J |  | a + b | a + b",
    ];
    assert_eq!(rows(&found["edges"], &["from", "to", "earliest", "later", "insert"]), expected);
    assert_eq!(column(&found["sets"], "delete"), ["", "", "", "a + b"]);
    assert_eq!(analyze("lcm --steps", program)["steps"][0]["round"], 1);
    let moved = run("opt -p lcm", program).unwrap();
    assert!(
        moved
            .split_once("J:")
            .is_some_and(|(before, after)| before.matches("a + b").count() == 2 && !after.contains('+'))
    );
}

/// `i` only grows by 2, through `t`. Then `j = 4i`, `k = 4i + base` and `m = (4i + base)n - 1`. `s` grows by what varies.
#[test]
fn induction_variables_have_a_factor_and_an_offset() {
    let program = "L: j = i * 4\nk = base + j\nm = k * n - 1\ns = s + m\nt = i + 2\ni = t\nif i < 99 goto L";
    let expected = [
        "j | derived | i | 4 | 0",
        "k | derived | i | 4 | base",
        "m | derived | i | 4 * n | base * n - 1",
        "t | derived | i | 1 | 2",
        "i | basic | i | 1 | 2",
    ];
    let found = analyze("induction", program);
    assert_eq!(rows(&found["variables"], &["variable", "kind", "family", "factor", "offset"]), expected);
}

/// `a`, `b` and `c` are live together, and `d` is assigned while only `c` is. With two colours `d` simplifies, the
/// triangle leaves `a` as a candidate, and `c` and `b` then take both colours.
#[test]
fn a_triangle_spills_with_two_registers() {
    let program = "a = 1\nb = 2\nc = 3\nd = a + b\nreturn c, d";
    let found = analyze("interference --registers 2", program);
    let expected = ["a | b, c | spilled", "b | a, c | R2", "c | a, b, d | R1", "d | c | R2"];
    assert_eq!(rows(&found["registers"], &["register", "neighbours", "colour"]), expected);
    let steps = rows(&found["colouring"], &["action", "register"]);
    assert_eq!(steps[..4], ["simplify | d", "potential spill | a", "simplify | b", "simplify | c"]);
    assert!(
        !column(&analyze("interference --registers 3", program)["registers"], "colour")
            .contains(&"spilled".into())
    );
}

/// `r` is `p` or `q` at `L`, so the store may put `p` into either object. Assigning `r` again forgets both.
#[test]
fn a_store_adds_to_every_object_that_it_may_reach() {
    let program = "p: ref = alloc(1)\nq: ref = alloc(1)\nr = p\nif c goto L\nr = q\nL: r[0] = p\nr = q";
    let found = analyze("points-to", program);
    assert_eq!(column(&found["blocks"], "in")[2], "p -> o1, q -> o2, r -> o1, r -> o2");
    assert_eq!(column(&found["blocks"], "out")[2], "p -> o1, q -> o2, r -> o2, o1 -> o1, o2 -> o1");
}

/// Negative times negative is positive, unless it wraps. `n` is negative where `n >= 0` has failed.
#[test]
fn signs_respect_overflow_unless_the_books_are_asked_for() {
    let program = "if n >= 0 goto E\nB: s = n * n\nz = 0\nE: return";
    assert_eq!(column(&analyze("signs --textbook", program)["blocks"], "out")[1], "n < 0, s > 0, z = 0");
    assert_eq!(column(&analyze("signs", program)["blocks"], "out")[1], "n < 0, z = 0");
}

/// `i` is 0 to 9 in the body, so 1 to 10 after it, and 10 on the way out. Nothing bounds `k`.
#[test]
fn intervals_find_the_bounds_of_a_counted_loop() {
    let program = "A: i = 0\nk = 0\nH: if i >= 10 goto E\nB: i = i + 1\nk = k + 2\ngoto H\nE: return i, k";
    let expected =
        ["", "i in [0, 10], k in [0, +inf]", "i in [0, 9], k in [0, +inf]", "i in [10, 10], k in [0, +inf]"];
    assert_eq!(column(&analyze("intervals --textbook", program)["blocks"], "in"), expected);
    assert_eq!(column(&analyze("intervals", program)["blocks"], "in")[3], "i in [10, 10]");
}

/// The plain lattice takes the edge that never runs, so `x` is 1 or 2. `y` is UNDEF on one edge and 3 on the other.
#[test]
fn the_plain_lattice_has_undef_and_nac() {
    let program = "A: x = 1\nif x == 1 goto J\nB: x = 2\ny = 3\nJ: return x";
    let expected = ["x = UNDEF, y = UNDEF", "x = 1, y = UNDEF", "x = NAC, y = 3"];
    assert_eq!(column(&analyze("constants --textbook", program)["blocks"], "in"), expected);
    assert_eq!(column(&analyze("constants", program)["blocks"], "in")[2], "x = 1");
}

/// `a` is 7 at the end, which no analysis of registers can see.
#[test]
fn a_variable_in_memory_gets_no_facts_about_registers() {
    for analysis in ["constants", "intervals", "liveness", "available-exprs"] {
        let refusal = run(&format!("analyze {analysis}"), "a = 1\np = &a\n*p = 7\nM: print a").unwrap_err();
        assert!(format!("{refusal:?}").contains("`a` lives in memory"), "{analysis}");
    }
    let found = analyze("points-to", "p = &a\nr = &p\np = &b\nM: skip").to_string();
    assert_eq!(found.matches("p -> b").count(), found.matches("r -> p").count());
}

#[test]
fn a_labelled_statement_is_listed_once() {
    let found = analyze("blocks", "[x:=1]1; while [x<3]2 do [x:=x+1]3");
    assert_eq!(column(&found["blocks"], "statements"), ["1", "2", "3"]);
}
