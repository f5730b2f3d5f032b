//! The Bril readers and writers, and the interpreter.

mod interpreter;
mod literals;
mod messages;
mod objects;
mod reading;
mod writing;

use quad_ir::interp::{Interpreter, Limits, Outcome, Value};
use quad_ir::{Const, Module};

struct Ran {
    outcome: Outcome,
    output: String,
    executed: u64,
}

fn quad(source: &str) -> Module {
    quad_ir::text::parse(source).unwrap_or_else(|errors| panic!("{}\n{source}", errors[0]))
}

fn bril(source: &str) -> Module {
    let (module, _) = quad_bril::read_text(source).unwrap_or_else(|errors| panic!("{}\n{source}", errors[0]));
    quad_ir::verify(&module).unwrap_or_else(|errors| panic!("{}\n{source}", errors[0]));
    module
}

fn run_within(module: &Module, arguments: &[Const], limits: Limits) -> Ran {
    let arguments: Vec<Value> = arguments.iter().map(|&argument| argument.into()).collect();
    let (main, mut output) = (module.decls.function_named("main").unwrap(), Vec::new());
    let run = Interpreter::new(module).limits(limits).output(&mut output).run(main, &arguments);
    Ran { outcome: run.outcome, executed: run.executed, output: String::from_utf8(output).unwrap() }
}

fn run(module: &Module, arguments: &[Const]) -> Ran {
    run_within(module, arguments, Limits::default())
}

/// The output of a run that returns.
fn output(module: &Module, arguments: &[Const]) -> String {
    let ran = run(module, arguments);
    assert!(matches!(ran.outcome, Outcome::Returned(_)), "{}", ran.outcome);
    ran.output
}
