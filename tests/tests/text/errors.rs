//! What is refused, where, and with which hint.

use quad_ir::text;

pub fn errors(source: &str) -> Vec<String> {
    text::parse(source).map(drop).expect_err(source).iter().map(ToString::to_string).collect()
}

/// Each case is a text, where its one error is, and words of its message or hint.
#[track_caller]
pub fn refused(cases: &[(&str, &str, &str)]) {
    let is_wrong = |&&(source, place, words): &&(&str, &str, &str)| !matches!(&errors(source)[..], [only] if only.starts_with(&format!("{place}: ")) && only.contains(words));
    let wrong: Vec<_> = cases.iter().filter(is_wrong).map(|case| (case, errors(case.0))).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn misspellings() {
    refused(&[
        ("loop: goto lop", "1:12", "did you mean `loop`?"),
        ("func gcd() {}\nfunc main() { call gdc() }", "2:20", "did you mean `gcd`?"),
        ("func f(y: double) { x = sqr(y) }", "1:25", "did you mean `sqrt`?"),
        ("func f(y: int) { x = fib(y) }", "1:22", "`extern func fib(…)`"),
        ("global total = 0\nx = @totl", "2:5", "did you mean `total`?"),
        ("retrun x", "1:1", "did you mean `return`?"),
        ("func f(a: itn) {}", "1:11", "did you mean `int`?"),
        ("x: i64 = 1", "1:4", "`long`"),
        ("1. goto 3", "1:9", "a jump to 2 ends"),
    ]);
}

#[test]
fn forms_of_other_languages() {
    refused(&[
        ("p = &1", "1:5", "has an address"),
        ("x = a ** b", "1:7", "no `**` operator"),
        ("x = i++", "1:6", "`x = x + 1`"),
        ("x = --i", "1:5", "no `--` operator"),
        ("L: if a < b L", "1:13", "write `goto L`"),
        ("while x < 1:", "1:12", "indentation makes no block"),
        ("goto = 1", "1:1", "backquotes"),
        ("x = \"hi\"", "1:5", "data msg"),
        ("x = a[i, j]", "1:8", "one index"),
        ("x = 2y", "1:5", "not a number"),
        ("x = (float) i", "1:6", "`float(x)`"),
        ("x = inttofloat(60)", "1:5", "`double(…)`"),
        ("call print, 0", "1:6", "`print a, b`"),
        ("t' = 1", "1:1", "`t'`"),
        ("5 = x", "1:1", "cannot be assigned"),
    ]);
}

#[test]
fn ambiguities() {
    refused(&[
        ("return #0", "1:8", "looks like an operand"),
        ("x = a + #1", "1:9", "looks like an operand"),
        ("x = a // b", "1:7", "write `/ b` to divide"),
        ("count = 1; x = total // count", "1:22", "looks like a division"),
        ("([]=, a, i, x)", "1:1", "`a[i] = x`"),
        ("(+, a, t1)", "1:1", "op, arg1, arg2, result"),
        ("(+, (0), b, t1)", "1:5", "as a triple does"),
        ("c = i < n && a[i] > 0", "1:11", "always be computed"),
        ("1. x = 1\n1. goto 1", "2:1", "two lines are numbered 1"),
        ("x = call f(call g()) catch H; H:", "1:22", "an inner one may throw"),
    ]);
    assert!(text::parse("i = n // counter\nprint i // 10\nx = a; // b").is_ok());
}

#[test]
fn types() {
    refused(&[
        ("a = 1; b = 2.5; c = a + b", "1:23", "`double(a)`"),
        ("a: int = 1; b: long = 2; c = b * a", "1:32", "`long(a)`"),
        ("x = 7 / 2; y = x + 0.5", "1:18", "`double(x)`"),
        ("x = 0.5; x = 7 / 2", "1:14", "`double(7 / 2)`"),
        ("y = d * 0.5 * (1 / 2)", "1:13", "`double(1 / 2)`"),
        ("x: int = 2.5", "1:10", "`int(2.5)`"),
        ("x: int = 2147483648", "1:10", "does not fit in an int"),
        ("x: float = 1e300", "1:12", "does not fit in a float"),
        ("x = 1; y = x[0]", "1:12", "is ref"),
        ("L: if 0.5 goto L", "1:7", "`0.5 != 0`"),
        ("c = a < b; c = 0", "1:16", "write `false`"),
        ("c = a < b; c = a & 1", "1:16", "`(a & 1) != 0`"),
        ("x = 1; y = !x", "1:12", "`x == 0`"),
        ("c = 'a'; d = c + 1", "1:16", "`int(c)`"),
        ("x: int = 1; x: long = 2", "1:13", "already int"),
        ("func f(a: long) {}\nfunc main(n: int) { call f(n) }", "2:28", "`long(n)`"),
        ("data s = \"a\"\n@s = null", "2:1", "constant"),
    ]);
}

#[test]
fn structure() {
    refused(&[
        ("func f(a: int) { call f(1, 2) }", "1:23", "takes 1 argument, not 2"),
        ("func f() { x = call f() }", "1:21", "`f` gives no result"),
        ("x = min(a)", "1:5", "takes 2 operands, not 1"),
        ("param a; x = call f, 2", "1:19", "1 came before it"),
        ("param a", "1:1", "no call takes"),
        ("a, b = 1", "1:4", "only a call"),
        ("a, a = call f()", "1:4", "two results at once"),
        ("func f() -> int {\n  x = 1\n}", "3:1", "without returning"),
        ("func f() { return 1 }", "1:12", "-> int"),
        ("func f() {\n  x = 1", "1:10", "never closed"),
        ("func f() {}\nfunc f() {}", "2:1", "declared twice"),
        ("func f() {}\nx = 1", "2:1", "outside any function"),
        ("L: L:", "1:4", "defined twice"),
        ("x = 1 catch H; H:", "1:7", "may throw"),
        ("x = load32(a)", "1:5", "memory m"),
        ("x = 1 /* open", "1:7", "never closed"),
        ("x = \0", "1:5", "unexpected character"),
    ]);
}

#[test]
fn errors_of_every_kind_are_reported_together() {
    let errors = errors("x = 1 +\ngoto nowhere\ny: int = 0.5\nz = )");
    let lines: Vec<_> = errors.iter().map(|error| &error[..2]).collect();
    assert_eq!(lines, ["1:", "2:", "3:", "4:"]);
}

#[test]
fn junk_gives_a_bounded_number_of_errors() {
    assert_eq!(errors(&"?\n".repeat(10_000)).len(), 101);
}
