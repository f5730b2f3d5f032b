//! The comment lines that make a file a test.
//!
//! ```text
//! # RUN: opt -p cse        a command, whose output is the snapshot
//! # ARGS: --func gcd 4 6   a call to compare before and after; `--func` is optional
//! # INPUT: abc             a line that the call reads
//! # OUTPUT: 2              a line that `quad run` prints for the call
//! ```
//!
//! Each may be repeated. `INPUT` and `OUTPUT` belong to the `ARGS` above them.

use quad_ir::interp::Limits;
use quad_ir::{Diagnostic, FuncId, Module};
use quad_library::{arguments, directive};

use crate::behaviour::Invocation;

/// What a file's comments ask for.
#[derive(Clone, Debug, Default)]
pub struct Directives {
    /// The text of each `RUN` line.
    pub runs: Vec<String>,
    /// The calls to make.
    pub calls: Vec<Call>,
}

/// An `ARGS` line, with what follows it.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// The arguments, as they would follow `quad run FILE`.
    pub arguments: String,
    /// Standard input.
    pub input: String,
    /// The right output, if that is stated.
    pub output: Option<String>,
}

impl Directives {
    /// Finds the directives in `text`, after `#`, `//` or `;;` at the start of a line.
    pub fn read(text: &str) -> Directives {
        let mut found = Directives::default();
        for (key, value) in text.lines().filter_map(directive) {
            if key == "ARGS" || found.calls.is_empty() && matches!(key, "INPUT" | "OUTPUT") {
                found.calls.push(Call::default());
            }
            let line = || format!("{}\n", value.strip_prefix(' ').unwrap_or(value));
            match (key, found.calls.last_mut()) {
                ("RUN", _) => found.runs.push(value.trim().to_owned()),
                ("ARGS", Some(call)) => call.arguments = value.trim().to_owned(),
                ("INPUT", Some(call)) => call.input += &line(),
                ("OUTPUT", Some(call)) => *call.output.get_or_insert_default() += &line(),
                _ => {}
            }
        }
        found
    }
}

impl Call {
    /// The function that `--func` names, if any, and the other arguments.
    pub fn split(&self) -> Result<(Option<String>, Vec<String>), Diagnostic> {
        let mut words = split_words(&self.arguments)?;
        let flag = words.iter().position(|word| word == "--func").filter(|&at| at + 1 < words.len());
        let function = flag.and_then(|at| words.drain(at..at + 2).next_back());
        Ok((function, words))
    }

    /// The function of `module` that it calls, and how.
    pub fn invocation(&self, module: &Module, limits: Limits) -> Result<(FuncId, Invocation), Diagnostic> {
        let (function, words) = self.split()?;
        let id = arguments::entry(module, function.as_deref())?;
        let inputs = arguments::parse(module, id, &words)?;
        let plain = Invocation::new(&module.decls.functions[id].name, inputs.values);
        Ok((id, Invocation { arrays: inputs.arrays, input: self.input.clone().into(), limits, ..plain }))
    }
}

/// Splits a line into words as a shell would, with no expansion.
pub fn split_words(line: &str) -> Result<Vec<String>, Diagnostic> {
    shlex::split(line).ok_or_else(|| Diagnostic::error(format!("a quote is not closed in `{line}`")))
}
