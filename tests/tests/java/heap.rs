//! Methods that use objects, arrays, static fields and exceptions give what they gave under `java`.

use quad_ir::interp::{Interpreter, Outcome, Value};
use quad_ir::{Const, Module, text};

use crate::{fixture, fixtures, jar, optimised};

const EXPECTED: &str = include_str!("../../fixtures/java/expected-heap.txt");

/// What `method` gives for each argument: a number, the class that it throws, or why it stopped.
fn results(module: &Module, method: &str, arguments: impl Iterator<Item = i32>) -> Vec<String> {
    let (mut module, id) = (module.clone(), quad_jvm::find_method(&module.decls, method).unwrap());
    quad_jvm::prepare_to_run(&mut module, id);
    quad_ir::verify(&module).unwrap();
    let result = |argument| match Interpreter::new(&module).run(id, &[Const::int(argument).into()]).outcome {
        Outcome::Returned(ref values) if let [Some(value @ Value::Const(_))] = &values[..] => {
            value.to_string()
        }
        Outcome::Threw(problem) => problem.message.split([':', '(']).next().unwrap().to_owned(),
        other => other.to_string(),
    };
    arguments.map(result).collect()
}

fn check(module: &Module) {
    assert!(EXPECTED.lines().count() > 20);
    for (method, expected) in EXPECTED.lines().map(|line| line.split_once(' ').unwrap()) {
        assert_eq!(results(module, &format!("Heap.{method}"), -1..=7).join(" "), expected, "{method}");
    }
}

#[test]
fn as_read() {
    check(&fixtures());
}

#[test]
fn optimised_at_every_level_and_printed() {
    for level in ["O0", "O1", "O2", "Os"] {
        check(&text::parse(&text::print(&optimised(fixtures(), level))).unwrap());
    }
}

fn read(entries: &[&str]) -> Module {
    let classes: Vec<_> =
        entries.iter().map(|name| (format!("{name}.class"), fixture(&format!("{name}.class")))).collect();
    let entries: Vec<_> = classes.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice())).collect();
    quad_jvm::read_jar(&jar(&entries), u64::MAX).unwrap().0
}

#[test]
fn a_class_whose_superclass_is_missing_is_not_taken_to_be_unrelated() {
    let module = read(&["Heap", "Heap$Named", "Heap$Renamed", "Heap$Shape", "Heap$Cube", "Heap$Worse"]);
    let is_record = |name: &str| module.decls.types.values().any(|decl| decl.name == name);
    assert_eq!(["Heap$Shape", "Heap$Cube", "Heap$Worse"].map(is_record), [true, false, false]);
    let module = optimised(module, "O2");
    let id = quad_jvm::find_method(&module.decls, "handlersInOrder").unwrap();
    let printed = text::print_function(&module.decls, id, module.body(id).unwrap());
    assert!((20..=25).all(|code| printed.contains(&format!("-{code}"))), "{printed}");
}

#[test]
fn a_run_stops_at_what_is_not_in_the_input() {
    let stopped = results(&read(&["Heap", "Heap$Log"]), "aliases", 1..2);
    assert_eq!(stopped, ["reached `new`, which is defined elsewhere"]);
    assert_eq!(
        results(&fixtures(), "Shapes.make", -1..0),
        ["reached `invokedynamic`, which is defined elsewhere"]
    );
}

#[test]
fn an_initializer_that_cannot_run_stops_only_a_run_that_needs_it() {
    assert_eq!(
        results(&fixtures(), "magnitude", -1..2),
        ["reached `getstatic`, which is defined elsewhere", "0", "1"]
    );
}

#[test]
fn a_field_is_read_again_only_after_a_barrier() {
    let module = optimised(fixtures(), "O2");
    let reads = |method| {
        let id = quad_jvm::find_method(&module.decls, method).unwrap();
        let printed = text::print_function(&module.decls, id, module.body(id).unwrap());
        [".b ", ".shared`"].map(|field| printed.matches(field).count())
    };
    assert_eq!(reads("plainTwice"), [1, 1]);
    assert_eq!(["aroundVolatile", "aroundInitializer", "aroundMonitor"].map(reads), [[2, 2]; 3]);
}
