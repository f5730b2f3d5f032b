//! Programs compiled to WASI commands do on `wasmi` what they do in the interpreter.

mod host;
mod numbers;
mod programs;

use quad_driver::behaviour::{self, Invocation};
use quad_driver::{Format, WriteOptions};
use quad_ir::interp::{Outcome, Value};
use quad_ir::{Module, text};

use host::End;

fn parse(source: &str) -> Module {
    text::parse(source).unwrap()
}

fn compile(module: &Module) -> Vec<u8> {
    quad_ir::verify(&quad_wasm::command::lower(module).unwrap()).unwrap();
    Format::Wasm.write(module, WriteOptions::default()).unwrap()
}

/// What a command prints, given that it succeeds.
fn output(binary: &[u8], arguments: &[&str]) -> String {
    let (end, world) = host::run(binary, arguments, b"");
    assert_eq!(end, End::Exited(0), "{arguments:?}: {}", world.errors.escape_ascii());
    String::from_utf8(world.output).unwrap()
}

/// Checks the command against the interpreter. Gives false for a run that a command need not match: one
/// that faults, is cut off, calls an external function or has an argument that no command line can hold.
fn matches_interpreter(module: &Module, invocation: &Invocation, context: &str) -> bool {
    let behaviour = behaviour::run(module, invocation);
    let mut expected = behaviour.output;
    let end = match behaviour.outcome {
        _ if !behaviour.calls.is_empty() => return false,
        Outcome::Returned(results) => {
            let results: Vec<_> = results.iter().flatten().map(Value::to_string).collect();
            if !results.is_empty() {
                expected.extend((results.join(" ") + "\n").bytes());
            }
            End::Exited(0)
        }
        Outcome::Exited(status) => End::Exited(status & 0xff),
        Outcome::Trapped(_) | Outcome::Threw(_) => End::Trapped,
        _ => return false,
    };
    let Some(arguments) = invocation.arguments.iter().map(spell).collect::<Option<Vec<_>>>() else {
        return false;
    };
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let (actual_end, world) = host::run(&compile(module), &arguments, &invocation.input);
    let show = |bytes: &[u8]| bytes.escape_ascii().to_string();
    assert_eq!((actual_end, show(&world.output)), (end, show(&expected)), "{context} {arguments:?}");
    true
}

fn spell(value: &Value) -> Option<String> {
    let Value::Const(constant) = value else { return None };
    match constant.as_floating() {
        Some(number) => (!number.is_nan()).then(|| format!("{number:e}")),
        None => Some(value.to_string()).filter(|text| text != "\0"),
    }
}
