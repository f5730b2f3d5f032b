//! A list of steps, which one process of an engine then does.
//!
//! Each step is a line of JSON, and its answer is a line too: `ok`, `trap`, `exception`, `exhausted`, `unlinkable`, or
//! `invalid` with a cause. Modules import from instances by their names. The engines' scripts know no types, so all
//! that looks at values is WebAssembly: `host.wat`, and the [drivers](super::driver).

use std::io::{Read, Seek, Write};
use std::process::Command;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    V8,
    Wasmtime,
}

pub struct Session {
    steps: Vec<u8>,
    count: usize,
}

/// The number of a step, and so of its answer.
pub type Step = usize;

impl Default for Session {
    fn default() -> Session {
        let mut session = Session { steps: Vec::new(), count: 0 };
        session.compile("host", &wat::parse_str(include_str!("host.wat")).unwrap());
        session
    }
}

impl Session {
    /// Forgets all instances, and makes a new `host`. Compiled modules stay.
    pub fn reset(&mut self) {
        self.add(&["reset"]);
        self.instantiate("host", "host");
    }

    pub fn compile(&mut self, module: &str, binary: &[u8]) -> Step {
        let digits = binary.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        let code: String = digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect();
        self.add(&["compile", module, &code])
    }

    pub fn instantiate(&mut self, instance: &str, module: &str) -> Step {
        self.add(&["instantiate", instance, module])
    }

    pub fn alias(&mut self, name: &str, instance: &str) {
        self.add(&["alias", name, instance]);
    }

    /// Runs the module `driver` on the instance `subject`. The answer has, for each export of the driver, how a call
    /// ended and then the host's digest, with commas between.
    pub fn drive(&mut self) -> Step {
        self.alias("driver", "nothing");
        self.instantiate("driver", "driver");
        self.add(&["run", "driver"])
    }

    fn add(&mut self, step: &[&str]) -> Step {
        serde_json::to_writer(&mut self.steps, step).unwrap();
        self.steps.push(b'\n');
        self.count += 1;
        self.count - 1
    }

    /// The answer to each step.
    pub fn run(&self, engine: Engine) -> Vec<String> {
        let (variable, default, script) = match engine {
            Engine::V8 => ("QUAD_NODE", "node", "v8.mjs"),
            Engine::Wasmtime => ("QUAD_PYTHON", "python3", "wasmtime_runner.py"),
        };
        let [mut input, mut output] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        input.write_all(&self.steps).and_then(|()| input.rewind()).unwrap();
        let status = Command::new(std::env::var_os(variable).unwrap_or(default.into()))
            .arg(format!("{}/tests/wasm/engines/{script}", env!("CARGO_MANIFEST_DIR")))
            .stdin(input)
            .stdout(output.try_clone().unwrap())
            .status()
            .expect("the engine is installed; `.ci/engines` does that");
        let mut answers = String::new();
        output.rewind().and_then(|()| output.read_to_string(&mut answers)).unwrap();
        let answers: Vec<_> = answers.lines().map(str::to_owned).collect();
        assert!(status.success(), "{engine:?} stopped at step {} of {}: {status}", answers.len(), self.count);
        assert_eq!(answers[0], "ok", "{engine:?} is too old for the host");
        answers
    }
}

/// The host's digest once it has been given these values.
pub fn digest(values: impl IntoIterator<Item = i64>) -> i64 {
    values
        .into_iter()
        .fold(0, |digest, value| (digest.rotate_left(5) ^ value).wrapping_mul(0x0100_0000_01b3) ^ 1)
}
