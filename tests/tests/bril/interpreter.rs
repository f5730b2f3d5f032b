//! How runs end, and what they show.

use quad_ir::interp::{Host, HostCall, Interpreter, Limit, Limits, Outcome, Value};
use quad_ir::{Const, Module};

use crate::{output, quad, run, run_within};

fn main_with(body: &str) -> Module {
    quad(&format!("func main() {{\n{}\n}}\ndata text = \"hi\"\nextern func far()", body.replace("; ", "\n")))
}

fn int(value: i32) -> Value {
    Const::int(value).into()
}

#[test]
fn each_failure_is_named_with_its_line() {
    let cases = [
        ("goto L; x = 1; L: y = x", "4", "fault: `x` is read before it is set"),
        ("x: int = undef; y = x; print y", "4", "fault: `y` is `undef`"),
        ("p = alloc(0)", "2", "fault: `alloc` of 0 cells"),
        ("p = alloc(2); p[2] = 1", "3", "fault: access out of bounds: cell 2"),
        ("p = alloc(2); p[-1] = 1", "3", "fault: access out of bounds: cell -1"),
        ("p = alloc(2); x = p[0]", "3", "fault: cell 0 is read before"),
        (
            "p: ref = alloc(1); p[0] = 1.5; x: long = p[0]",
            "4",
            "fault: cell 0 holds double, but is read as long",
        ),
        ("p = alloc(1); free(p); q = alloc(1); p[0] = 1", "5", "fault: access after `free`"),
        ("p = alloc(1); free(p); q = alloc(1); free(p)", "5", "fault: `free` of an object that is already"),
        ("p = alloc(2); free(p + 1)", "3", "fault: `free` of cell 1"),
        ("p: ref = null; p[0] = 1", "3", "fault: access through null"),
        ("p = @text; p[0] = 'x'", "3", "fault: store to constant data"),
        ("p = @text; free(p)", "3", "fault: `free` of constant data"),
        ("x = 0; y = 1 / x", "3", "trap: division by zero"),
        ("x = int(1e30)", "2", "trap: failed conversion"),
        ("f: funcref = null; call *f()", "3", "trap: call of null"),
        ("f = func main; call *f(1)", "3", "trap: call of a function with another signature"),
        ("x = throwing_div(1, 0)", "2", "uncaught exception: division by zero"),
        ("call far()", "2", "reached `far`"),
    ];
    for (body, line, message) in cases {
        let error = run(&main_with(body), &[]).outcome.diagnostic().expect(body);
        assert!(error.message.starts_with(message), "{body}: {error}");
        assert_eq!(error.position.unwrap().line.to_string(), line, "{body}");
    }
}

#[test]
fn a_leak_is_a_fault_only_where_memory_must_be_freed() {
    let mut module = main_with("p = alloc(1); free(p); q = alloc(1)");
    assert_eq!(run(&module, &[]).outcome, Outcome::Returned(vec![]));
    module.decls.must_free = true;
    let error = run(&module, &[]).outcome.diagnostic().unwrap();
    assert_eq!((error.position.unwrap().line.get(), error.message.contains("never freed")), (4, true));
}

#[test]
fn each_limit_stops_a_run() {
    let limits = Limits { steps: 1000, depth: 50, memory: 1 << 20 };
    let stopped = |body| run_within(&main_with(body), &[], limits).outcome;
    assert_eq!(stopped("A:; B:; goto A"), Outcome::LimitReached(Limit::Steps));
    assert_eq!(stopped("call main()"), Outcome::LimitReached(Limit::Depth));
    assert_eq!(stopped("tail call main()"), Outcome::LimitReached(Limit::Steps));
    assert_eq!(stopped("p = alloc(9223372036854775807L)"), Outcome::LimitReached(Limit::Memory));
    assert_eq!(stopped("L: p = alloc(10000); goto L"), Outcome::LimitReached(Limit::Memory));
    assert_eq!(stopped("L: p = alloc(10000); free(p); goto L"), Outcome::LimitReached(Limit::Steps));
}

#[test]
fn implicit_quads_are_hooked_but_not_counted() {
    let module = quad("x = 1\nL: y = x + 1");
    let (id, func) = module.functions().next().unwrap();
    let x = func.all_quads().next().unwrap().defs[0];
    let mut seen = Vec::new();
    let limits = Limits { steps: 2, ..Limits::default() };
    let run = Interpreter::new(&module).limits(limits).run_with_hook(id, &[], |step| seen.push(step.reg(x)));
    assert_eq!((run.outcome, run.executed), (Outcome::Returned(vec![Some(int(1)), Some(int(2))]), 2));
    assert_eq!(seen, [None, Some(int(1)), Some(int(1)), Some(int(1))]);
}

#[test]
fn recursion_goes_a_million_deep() {
    let module = quad(
        "func depth(n: int) -> int { if n == 0 goto end; d = call depth(n - 1); return d + 1; end: return 0 }
         func main() { d = call depth(1000000); print d }",
    );
    assert_eq!(output(&module, &[]), "1000000\n");
}

#[test]
fn array_arguments_alias_and_are_visible_afterwards() {
    let module = quad("a[1] = 7\nx = b[0] + 1\nreturn x");
    let mut interpreter = Interpreter::new(&module);
    let a = interpreter.array([1, 2].map(Const::int));
    let run =
        interpreter.run(module.functions().next().unwrap().0, &[a, Value::Ref { object: 0, offset: 1 }]);
    assert_eq!(run.outcome, Outcome::Returned(vec![Some(int(8))]));
    assert_eq!(run.state().objects, [Some(vec![Some(int(1)), Some(int(7))])]);
}

#[test]
fn a_throw_unwinds_to_the_nearest_catch() {
    let module = quad(
        "func inner(n: int) -> int { q = throwing_div(6, n); return q }
         func main(n: int) {
             q = call inner(n) catch failed
             print q
             return
         failed:
             print false
         }",
    );
    assert_eq!([2, 0].map(|n| output(&module, &[Const::int(n)])), ["3\n", "false\n"]);
}

#[test]
fn linear_memory_and_tables_start_from_their_segments() {
    let module = quad(
        r#"memory m (min=1)
           table t: funcref (min=2)
           segment in m at 16 = "\xfe\xff"
           elements in t at 1: funcref = [func show]
           func show(x: int) { print x }
           func main() {
               call t[1](load16_s(12, offset=4))
               store8(17, 1)
               call t[1](load16_u(16))
               x = load32(65533)
           }"#,
    );
    let ran = run(&module, &[]);
    assert_eq!((&*ran.output, &*ran.outcome.to_string()), ("-2\n510\n", "trap: access out of bounds"));
}

#[test]
fn builtins_read_write_and_exit() {
    let module =
        main_with("L: c = call getchar(); if c < 0 goto E; call putchar(c + 1); goto L; E: call exit(4)");
    let (main, mut input, mut output) =
        (module.decls.function_named("main").unwrap(), &b"HAL"[..], Vec::new());
    let run = Interpreter::new(&module).input(&mut input).output(&mut output).run(main, &[]);
    assert_eq!((run.outcome, &output[..]), (Outcome::Exited(4), &b"IBM"[..]));
}

#[test]
fn a_host_answers_external_calls() {
    struct Recorder(Vec<Value>);
    impl Host for Recorder {
        fn call(&mut self, call: &mut HostCall<'_, '_>) -> Option<Vec<Value>> {
            self.0.extend(call.arguments());
            Some(vec![int(9)])
        }
    }
    let module = quad("extern func ask(n: int) -> int\nfunc main() -> int { x = call ask(3); return x }");
    let (main, mut host) = (module.decls.function_named("main").unwrap(), Recorder(Vec::new()));
    let run = Interpreter::new(&module).host(&mut host).run(main, &[]);
    assert_eq!((run.outcome, host.0), (Outcome::Returned(vec![Some(int(9))]), vec![int(3)]));
}
