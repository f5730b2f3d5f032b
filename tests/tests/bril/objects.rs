//! The interpreter on records, arrays and exceptions.

use quad_ir::interp::{Interpreter, Limit, Limits, Outcome};
use quad_ir::{Const, Module};

use crate::{output, quad, run, run_within};

const DECLARATIONS: &str = "\
type Shape = record { size: int }
type Circle extends Shape = record { next: Shape? }
type Square extends Shape = record {}
type Bytes = array of int8
type Ints = array of int
type Error = record { code: int }
type NullError extends Error = record {}
on null throw NullError
tag Oops(int, bool)
tag Other()
";

fn main_with(body: &str, rest: &str) -> Module {
    quad(&format!("{DECLARATIONS}{rest}\nfunc main() {{\n{}\n}}", body.replace("; ", "\n")))
}

fn prints(body: &str, rest: &str) -> String {
    output(&main_with(body, rest), &[]).trim_end().replace('\n', "; ")
}

#[test]
fn members_are_shared_by_all_references_and_packed_ones_keep_their_low_bits() {
    assert_eq!(
        prints("c = new Circle(1, null); s: Shape = c; s.size = 7; x = c.size; print x, c", ""),
        "7 object"
    );
    let packed = "a = new Bytes[3] of 511; a[1] = 384; n = length(a); x = a[0]; y = a[1]; z = a[1] signed";
    assert_eq!(prints(&format!("{packed}; print n, x, y, z"), ""), "3 255 128 -128");
    assert_eq!(prints("a = new Square(1); b = new Square(1); c = a; print a == b, a == c", ""), "false true");
}

#[test]
fn tests_go_by_the_declared_hierarchy() {
    let tests = "a = p is Shape; b = p is Circle; c = p is Square?; d = p is structref!; e = p is arrayref";
    for (value, expected) in [
        ("new Shape(1)", "true false false true false"),
        ("new Square(1)", "true false true true false"),
        ("new Ints(1)", "false false false false true"),
        ("null", "false false true false true"),
    ] {
        assert_eq!(prints(&format!("p: anyref = {value}; {tests}; print a, b, c, d, e"), ""), expected);
    }
}

#[test]
fn each_failure_traps_throws_or_faults_as_its_quad_says() {
    let setup = "none: Shape? = null; some = new Shape(1); a = new Ints(1, 2)";
    for (failing, cause) in [
        ("x = none.size", "null reference"),
        ("none.size = 1", "null reference"),
        ("x = none as Shape", "null reference"),
        ("x = some as Circle?", "failed cast"),
        ("x = a[2]", "array index out of bounds"),
        ("a[-1] = 0", "array index out of bounds"),
        ("x = new Ints[-1] of 0", "negative array length"),
    ] {
        let ending =
            |mode| run(&main_with(&format!("{setup}; {failing}{mode}"), ""), &[]).outcome.to_string();
        let class = if cause == "null reference" { "NullError: " } else { "" };
        assert_eq!(ending(""), format!("trap: {cause}"));
        assert_eq!(ending(" else throw"), format!("uncaught exception: {class}{cause}"));
        assert_eq!(ending(" else fault"), format!("fault: {cause} in a quad that is unchecked"));
    }
    let wrong = run(&main_with("p: anyref = new Ints(1); x = (p: Shape).size else throw", ""), &[]).outcome;
    assert_eq!(wrong.to_string(), "fault: an object of type `Ints` is accessed as `Shape`");
}

#[test]
fn the_first_matching_handler_of_the_nearest_caller_gets_the_exception() {
    let middle = "func middle() {\ncall inner() catch A, B\nreturn\n\
        A: caught Other\nprint 1\nreturn\nB: e = caught any\nprint 2\nthrow e\n}";
    let main = "call middle() catch A, B, C, D; return; A: x, y = caught Oops; print x, y; return; \
        B: n = caught NullError; print 3; return; C: e = caught Error; k = e.code; print k; return; \
        D: caught any; print 4";
    for (inner, expected) in [
        ("throw Other()", "1"),
        ("throw Oops(9, true)", "2; 9 true"),
        ("p: Shape? = null\nx = p.size else throw", "2; 3"),
        ("p: Error? = null\nthrow p", "2; 3"),
        ("p = new Error(8)\nthrow p", "2; 8"),
        ("x = throwing_div(1, 0)", "2; 4"),
    ] {
        assert_eq!(prints(main, &format!("{middle}\nfunc inner() {{\n{inner}\n}}")), expected, "{inner}");
    }
    let trapping = main_with(main, &format!("{middle}\nfunc inner() {{\ne: exnref = null\nthrow e\n}}"));
    assert!(matches!(run(&trapping, &[]).outcome, Outcome::Trapped(_)));
}

#[test]
fn results_and_uncaught_exceptions_show_their_contents() {
    let ending = |body| run(&main_with(body, ""), &[]).outcome.to_string();
    assert_eq!(ending("throw Oops(7, false)"), "uncaught exception: Oops(7, false)");
    assert_eq!(
        ending("c = new Circle(1, null); c.next = c; throw c"),
        "uncaught exception: Circle(size: 1, next: Circle(size: 1, next: Circle(size: 1, next: Circle(...))))"
    );
    let module = quad(&format!("{DECLARATIONS}func main() -> Ints {{\na = new Ints[2] of 5\nreturn a\n}}"));
    let state = Interpreter::new(&module).run(module.decls.function_named("main").unwrap(), &[]).results();
    assert_eq!(state.show(state.values[0].as_ref().unwrap(), &module.decls), "Ints[5, 5]");
}

#[test]
fn a_call_through_a_reference_takes_a_subtype_and_initialisers_make_objects() {
    let rest = "type Get = func() -> int\ntype Fast extends Get = func() -> int\n\
        type Table = record { get: const Get, count: int }\n\
        global table: const Table = new Table(func seven, 2 * 3)\nfunc seven() -> int type Fast {\nreturn 7\n}";
    assert_eq!(prints("t = @table; f = t.get; x = call *f(); n = t.count; print x, n", rest), "7 6");
}

#[test]
fn garbage_is_collected_and_what_can_be_reached_is_not() {
    let source = "global kept: Shape? = null\nfunc main(keeps: bool) {
        first = new Square(5)
        @kept = first
        cell: ref<Shape> = alloc(1)
        second = new Square(6)
        cell[0] = second
        first = new Square(0)
        second = first
        list: Shape? = null
        i = 0
    L:  c = new Circle(i, list)
        if keeps goto K else N
    K:  list = c
    N:  i = i + 1
        if i < 100000 goto L
        p = @kept
        q = cell[0]
        x = p.size
        y = q.size
        print x, y
    }";
    let module = quad(&format!("{DECLARATIONS}{source}"));
    let within =
        |keeps, memory| run_within(&module, &[Const::bool(keeps)], Limits { memory, ..Limits::default() });
    assert_eq!(within(false, 20_000).output, "5 6\n");
    assert_eq!(within(true, 1 << 20).outcome, Outcome::LimitReached(Limit::Memory));
    assert_eq!(within(true, 32 << 20).output, "5 6\n");
}

#[test]
fn the_verifier_refuses_an_initialiser_that_no_longer_fits() {
    let mut module = main_with("return", "global only: const Shape = new Shape(1)");
    let shape = module.decls.types.values_mut().next().unwrap();
    shape.shape = quad_ir::Shape::Record(Vec::new());
    let errors = quad_ir::verify(&module).unwrap_err();
    assert!(errors[0].to_string().contains("in `@only`"), "{errors:?}");
}
