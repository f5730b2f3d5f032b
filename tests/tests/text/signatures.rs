//! The types that a function's header leaves out.

use quad_ir::text;

use crate::common::{assert_formats, assert_round_trips, parse};

/// Checks the printed headers of all functions but `main`.
#[track_caller]
fn assert_headers(source: &str, expected: &[&str]) {
    let module = parse(source);
    let printed = text::print(&module);
    let headers = printed.lines().filter_map(|line| line.strip_prefix("func ")?.strip_suffix(" {"));
    assert_eq!(
        headers.filter(|header| !header.starts_with("main")).collect::<Vec<_>>(),
        expected,
        "{source}"
    );
    assert_round_trips(&module);
    assert_formats(source, &module);
}

#[test]
fn a_parameter_is_typed_by_its_uses() {
    assert_headers("func f(a, b) { print a }", &["f(a: int, b: int)"]);
    assert_headers(
        "func f(p, g, x) { p[0] = x * 0.5; call *g() }",
        &["f(p: ref<double>, g: funcref, x: double)"],
    );
    assert_headers("func main() { call f(2) }\nfunc f(x) { print x * 0.5 }", &["f(x: double)"]);
}

#[test]
fn a_parameter_is_typed_by_its_arguments() {
    assert_headers("func f(a, b) { print a, b }\nfunc main() { call f(1L, true) }", &["f(a: long, b: bool)"]);
    assert_headers(
        "func f(a, b) { return a + b }\nfunc main() { print call f(1.5, 2) }",
        &["f(a: double, b: double) -> double"],
    );
    assert_headers(
        "func f(r) { r[1] = 0.5 }\nfunc main() { p = alloc(2); p[0] = 1; call f(p) }",
        &["f(r: ref)"],
    );
    assert_headers(
        "func at(p, i) { return p + i }\nfunc main() { q = call at(alloc(2), 1); q[0] = 0.5 }",
        &["at(p: ref<double>, i: int) -> ref<double>"],
    );
}

#[test]
fn a_string_is_followed_through_calls() {
    assert_headers(
        "data s = \"a\"\nfunc put(c) { call putchar(c) }\n\
         func first(s) { c = s[0]; if c == 0 goto E; call put(c); E: return c }\n\
         func main() { call first(@s) }",
        &["put(c: char)", "first(s: ref<char>) -> char"],
    );
}

#[test]
fn results_are_inferred_where_they_are_meant() {
    assert_headers("func f(a) { return a, a < 0 }", &["f(a: int) -> int, bool"]);
    assert_headers("func f() { return 0.5 }\nfunc main() { print call f() }", &["f() -> double"]);
    assert_headers(
        "func fact(n) { if n > 1 goto R; return 1; R: return n * call fact(n - 1) }\nfunc main() { call fact(20L) }",
        &["fact(n: long) -> long"],
    );
}

#[test]
fn a_conflict_is_reported_once() {
    for (source, words) in [
        ("func f(a) {}\nfunc main() { call f(true); call f('c') }", "parameter 1 of `f` is bool"),
        ("func f(a) -> void { return a }", "the function gives 0"),
        ("func f() { return 1 }\nfunc main() { call f() }", "the function gives 0"),
        ("func f(a) { if a goto L; return; L: return 1 }", "the function gives 1"),
    ] {
        let errors = text::parse(source).map(drop).expect_err(source);
        assert!(matches!(&errors[..], [only] if only.to_string().contains(words)), "{source}: {errors:?}");
    }
}
