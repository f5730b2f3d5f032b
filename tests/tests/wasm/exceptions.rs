//! The code that is written for exceptions. `engines` tests what it does.

use quad_ir::text;
use quad_wasm::WriteOptions;

use crate::Route;
use crate::writer::instructions;

fn module(body: &str) -> Vec<u8> {
    let source = format!(
        r#"(module (import "a" "f" (func $f (param i32) (result i32))) (import "a" "g" (func $g))
        (tag $t (param i32)) (tag $u) (func $quiet) (func (param i32) (result i32) {body}))"#
    );
    wat::parse_str(source).unwrap()
}

/// The instructions for the body of a function from an `i32` to an `i32`.
fn code(route: Route, body: &str) -> String {
    let trip = route.take(&module(body)).unwrap();
    assert_eq!(trip.untranslated, 0);
    instructions(&trip.binary)
}

fn legacy(body: &str) -> String {
    code(Route::Passes("O0"), body)
}

fn table(body: &str) -> String {
    code(Route::Exnref("O0"), body)
}

#[test]
fn many_calls_share_a_try_and_values_stay_on_the_stack() {
    let body = "try (result i32) call $g local.get 0 call $f call $f catch $t call $f end";
    assert_eq!(legacy(body), "try (result i32) call $g get 0 call $f call $f catch $t call $f end");
    assert_eq!(
        table(body),
        "block (result i32) try_table (result i32) (catch $t 0) call $g get 0 call $f call $f end return end call $f"
    );
}

#[test]
fn the_clauses_of_a_try_stay_together() {
    let body = "try call $g catch $u call $g catch_all call $g rethrow 0 end i32.const 1";
    assert_eq!(legacy(body), "try call $g catch $u call $g catch_all call $g rethrow 0 end const 1");
}

#[test]
fn a_try_ends_with_its_last_call() {
    let body = "try call $g catch_all unreachable end local.get 0 call $f";
    assert_eq!(legacy(body), "try call $g catch_all unreachable end get 0 call $f");
}

#[test]
fn only_a_call_that_may_throw_is_shielded() {
    let body =
        |calls| format!("try call $g try {calls} delegate 1 call $g catch_all unreachable end i32.const 1");
    assert_eq!(
        legacy(&body("call $g call $g")),
        "try (result i32) call $g try call $g call $g delegate 1 call $g const 1 catch_all unreachable end"
    );
    assert_eq!(table(&body("call $g")).matches("try_table").count(), 2);
    assert_eq!(table(&body("call $quiet")).matches("try_table").count(), 1);
    assert!(!legacy(&body("call $quiet")).contains("delegate"));
}

#[test]
fn an_exception_is_kept_only_if_it_is_read() {
    let body = |end| {
        format!("block (result i32 exnref) try_table (catch_ref $t 0) call $g end unreachable end {end}")
    };
    assert!(!table(&body("drop")).contains("ref"));
    assert!(table(&body("throw_ref")).contains("(result i32 exnref) try_table (catch_ref $t 0)"));
}

#[test]
fn passes_are_told_whether_exceptions_are_values() {
    let (mut module, _) = quad_wasm::read(&module("try call $g catch_all end i32.const 1")).unwrap();
    assert!(!quad_wasm::costs(&module).exceptions_are_values);
    assert!(quad_wasm::emit_exnref(&mut module));
    assert!(quad_wasm::costs(&module).exceptions_are_values);
}

#[test]
fn tries_nested_5000_deep_stay_small() {
    const DEPTH: usize = 5000;
    let tags: String = (0..DEPTH).map(|tag| format!("(tag $t{tag})")).collect();
    let legacy: String = (0..DEPTH).map(|tag| format!("catch $t{tag} call $g end ")).collect();
    let tables: String =
        (0..DEPTH).map(|tag| format!("block try_table (catch $t{tag} 0) call $g ")).collect();
    let bodies = [
        "try call $g ".repeat(DEPTH) + &legacy,
        "try call $g ".repeat(DEPTH) + &"catch_all call $g rethrow 0 end ".repeat(DEPTH),
        "try call $g ".repeat(DEPTH) + &"catch $t0 call $g end ".repeat(DEPTH),
        tables + &"end end call $g ".repeat(DEPTH),
        "try ".to_owned() + &"call $g ".repeat(DEPTH) + &legacy.replace("end", "") + "end",
    ];
    // Only `try_table`s with ever new tags grow much, for the handlers that shorten their lists.
    for (index, (body, percent)) in bodies.iter().zip([110, 101, 101, 135, 101]).enumerate() {
        let original = wat::parse_str(format!(r#"(import "a" "g" (func $g)) {tags} (func {body})"#)).unwrap();
        let (module, _) = quad_wasm::read(&original).unwrap();
        let (_, func) = module.functions().next().unwrap();
        assert!(func.blocks().map(|block| func.handlers(block).len()).sum::<usize>() < 10 * DEPTH);
        let written = crate::write(&module, WriteOptions::default());
        assert!(written.len() < original.len() * percent / 100, "{index}: {} bytes", written.len());
    }
}

#[test]
fn a_command_catches_with_a_table() {
    let module = text::parse(include_str!("../../../examples/objects.quad")).unwrap();
    let binary = crate::write(&quad_wasm::command::lower(&module).unwrap(), WriteOptions::default());
    assert!(instructions(&binary).contains("(catch $TooLarge"));
}

#[test]
fn what_cannot_be_written_is_refused() {
    let error = |source: &str, features: &str| {
        let mut module = text::parse(source).unwrap();
        module
            .decls
            .custom_sections
            .push(quad_ir::CustomSection { name: "quad.features".into(), bytes: features.into() });
        quad_wasm::write(&module, &WriteOptions::default()).err().map(|errors| errors[0].message.clone())
    };
    let keeps = "extern func g()
        func f() {
            call g() catch first
            call g() catch second
            return
        first:
            e = caught any
            goto both
        second:
            e = caught any
        both:
            throw e
        }";
    assert_eq!(error(keeps, "exnref"), None);
    assert!(error(keeps, "legacy-exceptions").unwrap().contains("the legacy `try` cannot express"));
    let divides =
        "func f(a: int) -> int {\nq = throwing_div(a, a) catch failed\nreturn q\nfailed:\nreturn 0\n}";
    assert!(error(divides, "exnref").unwrap().contains("no `catch` for this quad's failure"));
    let throws_an_object = "type E = record { }\nfunc f() {\ne = new E()\nthrow e\n}";
    assert_eq!(
        error(throws_an_object, "gc").unwrap(),
        "in `f`: WebAssembly has no exceptions that are objects"
    );
}
