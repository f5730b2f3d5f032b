use quad_ir::{Module, text};
use quad_passes::Settings;
use quad_passes::pipeline::{Cause, Change, Failure, Outcome, Pipeline, RunOptions};

use crate::passes::registry;

fn run_with(pipeline: &str, source: &str, options: RunOptions<'_>) -> Result<(String, Outcome), Failure> {
    let mut module: Module = text::parse(source).unwrap();
    let outcome = Pipeline::parse(pipeline, &registry()).unwrap().run(&mut module, options)?;
    Ok((text::print(&module), outcome))
}

fn run(pipeline: &str, source: &str) -> Result<(String, Outcome), Failure> {
    run_with(pipeline, source, RunOptions::default())
}

/// Enough functions, of mixed sizes, to be shared between threads.
fn many_functions(prefix: &str) -> String {
    let body = |size| "x = a + b\ny = b + a\nz = x * y\nprint y\n".repeat(size);
    (0..120).map(|n| format!("func {prefix}{n}(a: int, b: int) {{\n{}}}\n", body(1 + n % 7))).collect()
}

fn on_threads<T: Send>(count: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap().install(work)
}

#[test]
fn the_result_and_the_remarks_do_not_depend_on_threads_or_watching() {
    let source = many_functions("f");
    let account = |bisect| {
        let settings = Settings { explain: true, ..Settings::default() };
        let (text, outcome) =
            run_with("O2", &source, RunOptions { settings, bisect, ..RunOptions::default() }).unwrap();
        assert!(!outcome.remarks.is_empty());
        (text, outcome.remarks, format!("{:?}", outcome.passes))
    };
    let alone = on_threads(1, || account(None));
    assert!(alone == on_threads(4, || account(None)));
    assert!(alone == on_threads(4, || account(Some(usize::MAX))));
}

#[test]
fn a_panic_is_reported_for_the_first_function_that_has_it() {
    let source = many_functions("good") + &many_functions("bad");
    let failure = on_threads(4, || run("cse,panics", &source)).unwrap_err();
    assert!(
        failure.to_string().starts_with("pass `panics` panicked in function `bad0`: no luck"),
        "{failure}"
    );
}

#[test]
fn a_pass_from_outside_is_verified_unasked() {
    let failure = run("breaks,dse", "func f() {\nprint 1\n}").unwrap_err();
    assert_eq!((failure.pass.as_deref(), failure.function.as_deref()), (Some("breaks"), Some("f")));
    assert!(matches!(failure.cause, Cause::BrokeIr(_)));
}

#[test]
fn a_fix_that_never_settles_is_stopped_and_named() {
    let source = "global g: int = 0\nfunc f() {\nprint 1\n}";
    for (pipeline, changer) in [
        ("fix(trace,nibbles,idle)", "nibbles"),
        ("fix(doubles)", "doubles"),
        ("fix(rename<to=a>,rename<to=b>)", "rename<to=b>"),
    ] {
        let message = run(pipeline, source).unwrap_err().to_string();
        assert!(message.starts_with(&format!("`{pipeline}` never settles: `{changer}` still")), "{message}");
    }
    assert_eq!(run("fix<max=3>(trace)", source).unwrap().0.matches("print 7").count(), 3);
}

#[test]
fn a_fix_may_take_any_number_of_rounds_while_the_code_shrinks() {
    let (text, outcome) =
        run("fix(nibbles)", &format!("func f() {{\n{}}}", "print 1\n".repeat(500))).unwrap();
    assert_eq!((text.contains("print"), outcome.changes(), outcome.passes[0].growth), (false, 500, -500));
}

#[test]
fn a_pass_runs_again_only_after_a_change() {
    let source = "global g: int = 0\nfunc f() {\nprint 1\n}\nfunc h() {\n}";
    let runs = |pipeline| run(pipeline, source).unwrap().1.passes[0].runs;
    assert_eq!(runs("idle,idle,rename<to=g>,idle"), 2);
    assert_eq!(runs("idle,nibbles,idle"), 3);
    assert_eq!(runs("idle,rename<to=other>,idle"), 4);
}

#[test]
fn a_tidy_runs_once_and_again_only_after_another_change() {
    let source = "func f() {\nprint 1\nprint 2\nprint 3\nprint 4\nprint 5\n}";
    let left = |pipeline| run(pipeline, source).unwrap().0.matches("print").count();
    assert_eq!(left("nibbles,nibbles"), 3);
    assert_eq!(left("tidy(nibbles),idle,tidy(nibbles)"), 4);
    assert_eq!(left("tidy(nibbles),nibbles,tidy(nibbles)"), 2);
    assert_eq!(left("tidy(nibbles),tidy(idle,nibbles)"), 3);
    assert_eq!(left("tidy(nibbles),neat(nibbles),tidy(nibbles)"), 3);
    assert_eq!(left("tidy(nibbles),nibbles,neat(nibbles),tidy(nibbles)"), 1);
    assert_eq!(left("tidy<max=3>(nibbles),tidy<max=3>(nibbles)"), 2);
}

#[test]
fn callers_see_the_effects_that_a_pass_adds_or_takes_away() {
    let source = |body| format!("func f() {{\n{body}\n}}\nfunc main() {{\ncall f()\n}}");
    let keeps_call = |pipeline, body| run(pipeline, &source(body)).unwrap().0.contains("call f");
    assert!(!keeps_call("dse", ""));
    assert!(keeps_call("idle,trace,dse", ""));
    // `exec(cat)` changes nothing, but ends the stretch. `main` is unchanged too, yet is looked at again.
    assert!(keeps_call("dse", "print 1"));
    assert!(!keeps_call("dse,nibbles,exec(cat),dse", "print 1"));
}

#[test]
fn a_focus_hides_the_other_functions_but_still_optimises_them() {
    let source = "func f(a: int) {\nx = a\n}\nfunc g(a: int) {\ny = a\n}";
    let mut seen = Vec::new();
    let mut observe = |change: &Change<'_>| seen.extend(change.remarks.iter().map(|it| it.function.clone()));
    let options = RunOptions {
        settings: quad_passes::Settings { explain: true, ..Default::default() },
        observer: Some(&mut observe),
        focus: Some(&|name| name == "g"),
        ..RunOptions::default()
    };
    let (text, outcome) = run_with("dse", source, options).unwrap();
    assert_eq!((text.contains('='), outcome.remarks.len()), (false, 1));
    assert_eq!(seen, [Some("g".to_owned())]);
}

#[test]
fn bisect_stops_after_the_change_that_the_observer_numbers() {
    let source = "func f() {\nprint 1\nprint 2\n}\nfunc g() {\nprint 3\n}";
    let mut seen = Vec::new();
    let mut observe = |change: &Change<'_>| {
        let [before, after] = change.edit.texts().map(|text| text.matches("print").count());
        seen.push((change.number, change.edit.function_name().unwrap().to_owned(), before, after));
    };
    run_with(
        "fix(idle,nibbles)",
        source,
        RunOptions { observer: Some(&mut observe), ..RunOptions::default() },
    )
    .unwrap();
    assert_eq!(seen, [(1, "f".into(), 2, 1), (2, "f".into(), 1, 0), (3, "g".into(), 1, 0)]);

    for limit in 0..=3 {
        let options = RunOptions { bisect: Some(limit), ..RunOptions::default() };
        let (text, outcome) = run_with("fix(idle,nibbles)", source, options).unwrap();
        assert_eq!(text.matches("print").count(), 3 - limit);
        assert_eq!(
            outcome.last_change.and_then(|(_, function)| function),
            seen[..limit].last().map(|it| it.1.clone())
        );
    }
}

#[test]
fn a_pass_can_be_named_at_run_time() {
    let mut registry = quad_passes::Registry::default();
    for number in 1..3 {
        registry = registry.dynamic_pass(format!("print-{number}"), "Prints a number first", move |_| {
            Ok(quad_passes::Pass::function(move |func, _| {
                let (start, number) = (quad_ir::Place::Start(func.entry()), quad_ir::Operand::int(number));
                func.insert(start, quad_ir::Op::Print, &[], &[number]);
            }))
        });
    }
    let mut module = quad_ir::text::parse("print 0").unwrap();
    Pipeline::parse("print-1,print-2", &registry).unwrap().run(&mut module, RunOptions::default()).unwrap();
    assert_eq!(quad_ir::text::print(&module), "    print 2\n    print 1\n    print 0\n");
}
