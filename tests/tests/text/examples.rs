//! The programs in `examples/` print what their comments say.

use quad_ir::Const;
use quad_ir::interp::{Interpreter, Outcome, Value};

use crate::common::*;

#[track_caller]
fn output(name: &str, arguments: &[i32], input: &str) -> String {
    let source =
        std::fs::read_to_string(format!("{}/../examples/{name}.quad", env!("CARGO_MANIFEST_DIR"))).unwrap();
    assert_eq!(quad_ir::text::format(&source).unwrap(), source);
    let module = parse(&source);
    assert_round_trips(&module);
    let arguments: Vec<Value> = arguments.iter().map(|&argument| Const::int(argument).into()).collect();
    let (main, mut input, mut output) =
        (module.decls.function_named("main").unwrap(), input.as_bytes(), Vec::new());
    let outcome =
        Interpreter::new(&module).input(&mut input).output(&mut output).run(main, &arguments).outcome;
    assert_eq!(outcome, Outcome::Returned(Vec::new()));
    String::from_utf8(output).unwrap()
}

#[test]
fn examples_run() {
    assert_eq!(output("intro", &[3, 4], ""), "49\n");
    assert_eq!(output("gcd", &[18], ""), "6 1\n");
    assert_eq!(output("strings", &[], ""), "Hello, world!\n!dlrow ,olleH\n");
    assert_eq!(output("records", &[4], ""), "4 5.00000000000000000\n");
    assert_eq!(output("function-pointers", &[5], ""), "15 120\n");
    assert_eq!(output("objects", &[3], ""), "9 6 3 150\n");
    assert_eq!(output("word-count", &[], "one two\n  three\n"), "2 3 16\n");
}
