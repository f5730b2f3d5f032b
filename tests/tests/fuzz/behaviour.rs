//! The rules for comparing two runs, each on a pair that differs in just that way.

use quad_driver::behaviour::{Aspect, Invocation, KEPT_OUTPUT, Verdict, compare};
use quad_driver::fuzz::invocations;
use quad_ir::interp::Limits;
use quad_ir::text;

const DECLARATIONS: &str = "global g: int = 0\nextern func look(int)\nextern func other(int)\n";

fn verdict_on(before: &str, after: &str) -> Verdict {
    let limits = Limits { steps: 1000, depth: 20, ..Limits::default() };
    let main = Invocation { limits, long_means_endless: true, ..Invocation::new("main", Vec::new()) };
    let [before, after] = [before, after].map(|program| text::parse(program).unwrap());
    compare(&before, &after, &main).verdict
}

fn verdict(before: &str, after: &str) -> Verdict {
    let [before, after] = [before, after].map(|body| format!("{DECLARATIONS}func main() {{\n{body}\n}}"));
    verdict_on(&before, &after)
}

fn aspect(verdict: Verdict) -> Option<Aspect> {
    verdict.difference().map(|difference| difference.aspect)
}

#[test]
fn each_visible_change_is_a_difference() {
    for (before, after, expected) in [
        ("print 1", "print 2", Aspect::Output),
        ("print 1", "print 1; print 1", Aspect::Output),
        ("@g = 1", "@g = 2", Aspect::State),
        ("@g = 1; trap", "trap", Aspect::State),
        ("print 1; trap", "trap", Aspect::Output),
        ("x = 0; y = 1 / x", "x = 0", Aspect::Ending),
        ("p = alloc(1); p[0] = 1", "p = alloc(1); p[1] = 1", Aspect::Ending),
        ("call look(1)", "call look(2)", Aspect::Calls),
        ("call look(1); call other(1)", "call other(1); call look(1)", Aspect::Calls),
        ("call look(1); print 1", "print 1; call look(1)", Aspect::Calls),
        ("@g = 1; call look(1); @g = 2", "call look(1); @g = 2", Aspect::Calls),
        ("L: goto L", "return", Aspect::Termination),
        ("return", "L: goto L", Aspect::Termination),
        ("print 1\nL: goto L", "L: goto L", Aspect::Output),
        ("print 1; p = alloc(1); p[1] = 1", "print 2", Aspect::Output),
    ] {
        assert_eq!(aspect(verdict(before, after)), Some(expected), "`{before}` against `{after}`");
    }
}

#[test]
fn what_is_free_may_change() {
    for (before, after) in [
        ("x = 0; y = 1 / x; trap", "trap"),
        ("print 1; p = alloc(1); p[1] = 1; print 2", "print 1; print 3; trap"),
        ("p = alloc(1); p[0] = 1", "return"),
        ("L: print 1; x = 1; goto L", "L: print 1; goto L"),
        ("i = 0\nL: i = i + 1; if i < 5000 goto L", "return"),
        ("x = 0.0 / 0.0; print bitcast(x)", "x = 0.0 / 0.0; y = -x; print bitcast(y)"),
    ] {
        assert_eq!(aspect(verdict(before, after)), None, "`{before}` against `{after}`");
    }
}

#[test]
fn objects_are_compared_by_shape() {
    let program = |body| {
        format!(
            "func main() -> ref<int>, ref<int> {{\np = alloc(1); q = alloc(1); p[0] = 1; q[0] = 1\n{body}\n}}"
        )
    };
    assert_eq!(verdict_on(&program("return p, q"), &program("return q, p")), Verdict::Same);
    assert_eq!(aspect(verdict_on(&program("return p, q"), &program("return p, p"))), Some(Aspect::State));
    assert_eq!(
        aspect(verdict_on(&program("return p, q"), &program("q[0] = 2; return p, q"))),
        Some(Aspect::State)
    );
}

#[test]
fn a_global_may_go_altogether() {
    assert_eq!(
        verdict_on("global g: int = 0\nfunc main() {\n@g = 1\n}", "func main() {\nreturn\n}"),
        Verdict::Same
    );
}

#[test]
fn a_tail_call_must_not_grow_the_stack() {
    let program = |call| {
        format!(
            "func f(n: int) {{\nif n == 0 goto done\n{call} f(n - 1)\ndone:\nreturn\n}}\nfunc main() {{\ncall f(100)\n}}"
        )
    };
    assert_eq!(aspect(verdict_on(&program("tail call"), &program("call"))), Some(Aspect::Ending));
    assert_eq!(aspect(verdict_on(&program("call"), &program("tail call"))), None);
}

/// Compares two programs that do `event` more often than a run has room for, and then their own endings.
fn verdict_after_many(event: &str, count: usize, before: &str, after: &str) -> Verdict {
    let program = |ending| {
        let body = format!("i = 0\nL: {event}; i = i + 1; if i < {count} goto L\n{ending}");
        text::parse(&format!("{DECLARATIONS}func main() {{\n{body}\n}}")).unwrap()
    };
    let run = compare(&program(before), &program(after), &Invocation::new("main", Vec::new()));
    assert!(run.before.output.len() == KEPT_OUTPUT || (1..count).contains(&run.before.calls.len()));
    run.verdict
}

const FAULT: &str = "p = alloc(1); p[1] = 1";

#[test]
fn output_past_what_is_kept_is_still_compared() {
    let line = format!("print {}", ["-1000000000000000000L"; 50].join(", "));
    let verdict = |before: &str, after: &str| verdict_after_many(&line, KEPT_OUTPUT / 1000, before, after);
    let message = |verdict: Verdict| verdict.difference().unwrap().to_string();
    assert_eq!(verdict("print 1", "print 1"), Verdict::Same);
    assert_eq!(message(verdict("print 1", "print 2")), "the output differs after its first 16777216 bytes");
    assert_eq!(message(verdict("print 1", "return")), "17615852 bytes of output before, 17615850 after");
    assert_eq!(aspect(verdict(&format!("print 1; {FAULT}"), "print 1; print 2")), None);
    assert_eq!(aspect(verdict(&format!("print 1; {FAULT}"), "print 2; print 2")), Some(Aspect::Output));
    // Here the result stops first, so the original has to run again.
    assert_eq!(aspect(verdict("print 1; print 2", "print 1; p = alloc(2000000000)")), None);
    assert_eq!(aspect(verdict("print 1; print 2", "print 2; p = alloc(2000000000)")), Some(Aspect::Output));
}

#[test]
fn calls_past_those_that_are_kept_are_still_compared() {
    let verdict = |before: &str, after: &str| verdict_after_many("call look(i)", 450_000, before, after);
    assert_eq!(aspect(verdict(&format!("call look(1); {FAULT}"), "call look(1); call look(2)")), None);
    assert_eq!(aspect(verdict("call look(1)", "call look(2)")), Some(Aspect::Calls));
}

#[test]
fn a_run_whose_calls_see_more_than_is_recorded_is_not_called_the_same() {
    let program = |ending: &str| {
        let calls = "p = alloc(500000); q = alloc(1); i = 0\nL: call see(p, p); i = i + 1; if i < 8 goto L";
        let source = format!("extern func see(ref, ref)\nfunc main() {{\n{calls}\n{ending}\n}}");
        text::parse(&source).unwrap()
    };
    let main = Invocation::new("main", Vec::new());
    let verdict = |after: &str| compare(&program("p[0] = 1; call see(p, p)"), &program(after), &main).verdict;
    assert!(matches!(verdict("p[0] = 2; call see(p, p)"), Verdict::SameSoFar(_)));
    assert_eq!(aspect(verdict("p[0] = 1; call see(p, q)")), Some(Aspect::Calls));
}

const CLASSES: &str = "type P = record { x: int }\ntype Q extends P = record { y: int }\n\
    type R extends P = record { y: int }\ntag T(int)\ntag U(int)\n";

#[test]
fn records_are_compared_by_type_contents_and_identity() {
    let program = |body: &str| format!("{CLASSES}func main() -> P, P {{\n{}\n}}", body.replace("; ", "\n"));
    let original = program("p = new Q(1, 2); q = new Q(1, 2); return p, q");
    // Whether each differs in an open world, and in a closed one, where the outside can name only `P`.
    for (body, expected) in [
        ("q = new Q(1, 2); p = new Q(1, 2); return p, q", [false, false]),
        ("p = new Q(1, 2); return p, p", [true, true]),
        ("p = new Q(1, 2); q = new Q(3, 2); return p, q", [true, true]),
        ("p = new Q(1, 2); q = new Q(1, 3); return p, q", [true, false]),
        ("p = new Q(1, 2); q = new R(1, 2); return p, q", [true, false]),
    ] {
        let [before, after] = [&original, &program(body)].map(|program| text::parse(program).unwrap());
        let differs = |closed_world| {
            let main = Invocation { closed_world, ..Invocation::new("main", Vec::new()) };
            compare(&before, &after, &main).verdict.difference().is_some()
        };
        assert_eq!([false, true].map(differs), expected, "{body}");
    }
}

#[test]
fn an_uncaught_exception_is_compared_by_tag_and_payload() {
    let program = |body| format!("{CLASSES}func main() {{\n{body}\n}}");
    let verdict = |body| aspect(verdict_on(&program("throw T(1)"), &program(body)));
    assert_eq!(verdict("x = 1; throw T(x)"), None);
    for body in ["throw T(2)", "throw U(1)", "p = new P(1); throw p", "x = throwing_div(1, 0)"] {
        assert_eq!(verdict(body), Some(Aspect::State), "{body}");
    }
}

#[test]
fn external_calls_throw_both_shared_tags_and_foreign_exceptions() {
    let program = |tagged, foreign| {
        format!(
            "tag T(int) from \"env\" \"T\"\nextern func far()\nfunc main() {{\ni = 0\n\
             L: call far() catch A, B else N\nA: x = caught T\nprint {tagged}\ngoto N\nB: caught any\nprint {foreign}\n\
             N: i = i + 1\nif i < 80 goto L\n}}"
        )
    };
    assert_eq!(verdict_on(&program(1, 2), &program(1, 2)), Verdict::Same);
    assert_eq!(aspect(verdict_on(&program(1, 2), &program(0, 2))), Some(Aspect::Output));
    assert_eq!(aspect(verdict_on(&program(1, 2), &program(1, 0))), Some(Aspect::Output));
}

#[test]
fn made_up_arguments_are_objects_that_sometimes_alias_and_that_the_caller_sees() {
    let program = |body| text::parse(&format!("{CLASSES}func main(q: Q, p: P) {{\n{body}\n}}")).unwrap();
    let differs = |before, after| {
        let (before, after) = (program(before), program(after));
        let calls = (0..16).flat_map(|set| invocations(&before, set));
        calls.filter(|call| compare(&before, &after, call).verdict != Verdict::Same).count()
    };
    assert_eq!(differs("q.y = 12345", "q.y = 12345"), 0);
    assert_eq!(differs("q.y = 12345", "return"), 16);
    assert!((1..16).contains(&differs("p.x = 1; q.x = 2", "q.x = 2; p.x = 1")));
}
