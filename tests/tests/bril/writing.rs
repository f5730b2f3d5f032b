//! The writer keeps meaning, and executes little.

use quad_bril::{read_json, write_json, write_text};
use quad_driver::fuzz::{Features, generate, invocations};
use quad_ir::interp::{Limits, Outcome, Value};
use quad_ir::{Const, Module, Operator, Spelling, Type, eval, text};

use crate::literals::portable;
use crate::{bril, output, quad, run, run_within};

fn rewritten(module: &Module) -> Module {
    bril(&write_text(module).unwrap_or_else(|errors| panic!("{}\n{}", errors[0], text::print(module))))
}

/// A value as Bril holds it.
fn widened(value: Const) -> Const {
    value.as_integer().map_or(value, Const::long)
}

/// How many Bril instructions `main(n)` executes.
fn cost(source: &str, n: i64) -> u64 {
    let (module, argument) = (quad(source), [Const::long(n)]);
    let written = rewritten(&module);
    assert_eq!(output(&written, &argument), output(&module, &argument));
    // Falling off the end of `main` is a quad, but no instruction.
    run(&written, &argument).executed - 1
}

#[test]
fn constants_leave_loops_and_jumps_go() {
    let source =
        "func main(n: long) { i = 0L; top: if i >= n goto end; print i; i = i + 3; goto top; end: return }";
    assert_eq!(cost(source, 300) - cost(source, 150), 50 * 4);
    assert_eq!(cost(source, 0), 3);
}

#[test]
fn a_constant_that_must_be_computed_leaves_its_loop() {
    let source = "func main(n: long) {
        top: x = 9007199254740993; print x, n * 6364136223846793005, inf; n = n - 1; if n > 0 goto top }";
    assert_eq!(cost(source, 20) - cost(source, 10), 10 * 6);
}

#[test]
fn a_constant_stays_off_paths_that_do_not_need_it() {
    let source = "func main(n: long) { if n == 0 goto end; print n * 7, n * 7 + 7; end: return }";
    assert_eq!((cost(source, 0), cost(source, 1)), (3, 8));
}

#[test]
fn one_constant_serves_several_spellings() {
    assert_eq!(cost("func main(n: long) { print n + -1, n + 1, n < 2, n * 2 }", 5), 6);
    assert_eq!(cost("func main(n: long) { i = 9L; print i, n + 9 }", 5), 3);
}

#[test]
fn an_indexed_update_has_one_ptradd() {
    let source = "module must_free
        func main(n: long) { p: ref<long> = alloc(n + n); p[n] = n; p[n] = p[n] + n; print p[n]; free(p) }";
    assert_eq!(write_text(&quad(source)).unwrap().matches("ptradd").count(), 1);
    assert_eq!(cost(source, 4), 10);
}

fn samples(ty: Type) -> Vec<Const> {
    let integers =
        [0, 1, -1, 2, 7, -7, 31, 33, 63, 255, 1 << 31, (1 << 31) - 1, (1 << 53) + 1, i64::MIN, i64::MAX];
    let doubles =
        [0.0, -0.0, -2.5, 0.9, 2147483648.0, -2147483648.5, 1e18, 9.3e18, i64::MIN as f64, f64::NAN];
    match ty {
        Type::DOUBLE => doubles.map(Const::double).to_vec(),
        Type::BOOL => [false, true].map(Const::bool).to_vec(),
        Type::CHAR => ['a', '🐶'].map(Const::char).to_vec(),
        _ => integers.map(|value| Const::integer(ty, value)).to_vec(),
    }
}

/// `main(a, b)` prints `operator` on them, or on `a` and `literal`.
fn applying(operator: Operator, ty: Type, literal: Option<Const>) -> Module {
    let b = literal.and_then(Const::as_integer).map_or("b".to_owned(), |value| value.to_string());
    let expression = match operator.info().spelling {
        Spelling::Prefix(symbol) => format!("{symbol}a"),
        Spelling::Infix(symbol) => format!("a {symbol} {b}"),
        Spelling::Named(name) if operator.info().arity == 1 => format!("{name}(a)"),
        Spelling::Named(name) => format!("{name}(a, {b})"),
    };
    quad(&format!("func main(a: {ty}, b: {ty}) {{ x = {expression}; print x }}"))
}

#[test]
fn expanded_operators_agree_with_the_evaluator() {
    let mut expressible = 0;
    for ty in [Type::INT, Type::LONG, Type::DOUBLE, Type::BOOL, Type::CHAR] {
        let operators =
            Operator::ALL.iter().filter(|it| it.info().accepts.contains(ty) && it.info().arity < 3);
        for &operator in operators.filter(|&&operator| write_text(&applying(operator, ty, None)).is_ok()) {
            expressible += 1;
            for (b, literal) in samples(ty).into_iter().flat_map(|b| [(b, None), (b, Some(b))]) {
                let written = portable(&applying(operator, ty, literal)).unwrap();
                for a in samples(ty) {
                    let expected = eval::fold(operator, &[a, b][..operator.info().arity]);
                    let expected =
                        expected.map_or(String::new(), |value| format!("{}\n", Value::Const(value)));
                    let ran = run(&written, &[widened(a), widened(b)]);
                    assert_eq!(ran.output, expected, "{operator:?} of {a:?} and {b:?}");
                    assert_eq!(matches!(ran.outcome, Outcome::Trapped(_)), expected.is_empty());
                }
            }
        }
    }
    assert!(expressible >= 90, "{expressible}");
}

#[test]
fn globals_data_results_and_leaks_are_kept() {
    let module = quad(
        r#"global calls: int = 5
           data name = "hi"
           func divmod(a: int, b: int) -> int, int { @calls = @calls + 1; return a / b, a % b }
           func main() {
               i = 0
           more:
               p = alloc(2)
               q, r = call divmod(17 + i, 5)
               p[1] = r
               i = i + 1
               if i < 9 goto more
               s = @name
               print q, p[1], @calls, s[1]
           }"#,
    );
    assert_eq!(output(&rewritten(&module), &[]), "5 0 14 i\n");
}

#[test]
fn what_bril_lacks_is_named_with_its_line() {
    let cases = [
        ("x = sqrt(2.0)", "`sqrt` on double"),
        ("x = 1.5f", "the type `float`"),
        ("call putchar('a')", "`putchar`"),
        ("f = func main", "the type `funcref`"),
        ("p: ref = alloc(2); p[0] = 1; p[1] = true", "cells have several types"),
    ];
    for (body, named) in cases {
        let errors = write_text(&quad(&format!("func main() {{\n{body}\n}}"))).unwrap_err();
        assert!(errors[0].message.contains(named), "{errors:?}");
        assert_eq!(errors[0].position.unwrap().line.get(), 2);
    }
}

/// Gives how many of the programs could be written and compared.
fn compare_random(features: &str, seeds: std::ops::Range<u64>) -> usize {
    let features: Features = features.parse().unwrap();
    let compared = seeds.filter(|&seed| {
        let module = generate(seed, features);
        let main = invocations(&module, seed).pop().unwrap();
        let constant = |value: &Value| if let Value::Const(value) = value { Some(*value) } else { None };
        let arguments: Vec<Const> = main.arguments.iter().filter_map(constant).collect();
        let before = run_within(&module, &arguments, Limits { steps: 20_000, ..Limits::default() });
        let Ok(json) = write_json(&module) else { return false };
        let (written, _) = read_json(&json).unwrap_or_else(|errors| panic!("seed {seed}: {}", errors[0]));
        if !matches!(before.outcome, Outcome::Returned(_) | Outcome::Trapped(_)) {
            return false;
        }
        let arguments: Vec<Const> = arguments.into_iter().map(widened).collect();
        let (once, twice) = (run(&written, &arguments), run(&rewritten(&written), &arguments));
        for after in [&once, &twice] {
            assert_eq!(after.output, before.output, "seed {seed}");
            assert_eq!(
                std::mem::discriminant(&after.outcome),
                std::mem::discriminant(&before.outcome),
                "seed {seed}"
            );
        }
        assert!(twice.executed <= once.executed, "seed {seed}: Bril got slower");
        true
    });
    compared.count()
}

#[test]
fn random_programs_keep_their_behaviour() {
    assert!(compare_random("bril", 0..1500) > 1200);
    assert!(compare_random("bril,no-floats,int,switches,globals,data,leaks,undef", 0..1000) > 700);
}

#[test]
#[ignore = "takes a minute"]
fn many_random_programs_keep_their_behaviour() {
    assert!(compare_random("bril", 0..30_000) > 24_000);
    assert!(
        compare_random("bril,no-floats,int,switches,globals,data,leaks,undef,results,tail-calls", 0..30_000)
            > 5_000
    );
}
