//! Runs `quad analyze` and `quad view` in this process.

use quad_driver::{Error, Session, Stream};
use quad_passes::Registry;
use serde_json::Value;

/// The standard output of a command, such as `analyze loops --json`, on `program`.
pub fn run_with(registry: &Registry, command: &str, program: &str) -> Result<String, Error> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("program.quad");
    std::fs::write(&file, program).unwrap();
    let arguments: Vec<&str> = command.split(' ').chain(file.to_str()).collect();
    let (mut out, mut err) = (Vec::new(), Vec::new());
    quad_driver::run(
        &mut Session::new(registry, Stream::plain(&mut out), Stream::plain(&mut err)),
        &arguments,
    )?;
    Ok(String::from_utf8(out).unwrap())
}

pub fn run(command: &str, program: &str) -> Result<String, Error> {
    run_with(&Registry::builtin(), command, program)
}

/// The JSON of the first function.
pub fn analyze(arguments: &str, program: &str) -> Value {
    let printed = run(&format!("analyze {arguments} --json"), program).unwrap();
    serde_json::from_str::<Value>(&printed).unwrap()["functions"][0].take()
}

/// One column of a table. The members of a set have commas between them.
pub fn column(table: &Value, key: &str) -> Vec<String> {
    table.as_array().unwrap().iter().map(|row| plain(row.get(key).unwrap())).collect()
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
