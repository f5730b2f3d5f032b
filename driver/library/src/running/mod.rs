//! One run of a program, as `quad run` makes it: with a trace, a profile, a call stack and a little of WASI.

mod profile;
mod trace;
mod wasi;

use std::cell::RefCell;
use std::io::{self, Read, Write};

use quad_ir::interp::{Callers, Interpreter, Limits, Outcome, Site};
use quad_ir::{FuncId, Module};

pub use wasi::wasi_start;

use crate::Listing;
use crate::arguments::{Inputs, show_results};
use crate::printable::printable;
use profile::Profile;
use trace::Trace;
use wasi::Wasi;

/// What to run, and how.
pub struct Call<'a> {
    /// The program.
    pub module: &'a Module,
    /// What it was read from.
    pub source: &'a Listing,
    /// The function to call.
    pub func: FuncId,
    /// Its arguments.
    pub inputs: &'a Inputs,
    /// The words that a WASI command finds after its name.
    pub command_line: &'a [String],
    /// How much it may use.
    pub limits: Limits,
    /// Whether to write each quad to the stream for errors as it runs.
    pub trace: bool,
    /// Whether to fill in [`Ending::profile`].
    pub profile: bool,
}

/// How a [`Call`] went.
pub struct Ending {
    /// How it ended.
    pub outcome: Outcome,
    /// How many quads it executed.
    pub executed: u64,
    /// Tables of those quads, by function and by line.
    pub profile: Option<String>,
    callers: Callers,
}

/// A stream that the interpreter, the host and the trace all write to.
#[derive(Clone, Copy)]
struct Shared<'a> {
    stream: &'a RefCell<dyn Write + 'a>,
    /// Whether each write is flushed, so that it keeps its place among the lines of a trace.
    is_prompt: bool,
}

impl Write for Shared<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.borrow_mut().write_all(bytes)?;
        if self.is_prompt {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.borrow_mut().flush()
    }
}

impl Call<'_> {
    /// Runs the function, and prints its results to `output`.
    pub fn run(
        &self,
        input: &mut dyn Read,
        output: &mut dyn Write,
        errors: &mut dyn Write,
    ) -> io::Result<Ending> {
        let Call { module, source, func, inputs, .. } = *self;
        let (output, errors) = (RefCell::new(output), RefCell::new(errors));
        let mut output = Shared { stream: &output, is_prompt: self.trace };
        let errors = Shared { stream: &errors, is_prompt: false };
        let (mut printed, mut host) = (output, None);
        let interpreter = Interpreter::new(module).limits(self.limits).output(&mut printed);
        let mut interpreter = match wasi::can_serve(module) {
            true => interpreter.host(host.insert(Wasi::new(self, input, output, errors))),
            false => interpreter.input(input),
        };
        for array in &inputs.arrays {
            interpreter.array(array.iter().copied());
        }

        let mut trace = self.trace.then(|| Trace::new(module, source, errors));
        let mut profile = self.profile.then(|| Profile::new(module));
        let run = if self.trace || self.profile {
            interpreter.run_with_hook(func, &inputs.values, |step| {
                profile.iter_mut().for_each(|profile| profile.count(step));
                if let Some(Err(error)) = trace.as_mut().map(|trace| trace.step(step)) {
                    step.fail(error.kind());
                }
            })
        } else {
            interpreter.run(func, &inputs.values)
        };
        trace.map_or(Ok(()), Trace::finish)?;
        if matches!(&run.outcome, Outcome::Returned(values) if !values.is_empty()) {
            output.write_all(show_results(module, func, &run.results()).as_bytes())?;
        }
        let outcome = host.and_then(|host| host.ending).unwrap_or(run.outcome);
        let profile = profile.map(|profile| profile.tables(source));
        Ok(Ending { outcome, executed: run.executed, profile, callers: run.callers })
    }
}

impl Ending {
    /// The quad that it stopped at, if one is to blame.
    pub fn site(&self) -> Option<Site> {
        match &self.outcome {
            Outcome::Trapped(problem) | Outcome::Faulted(problem) | Outcome::Threw(problem) => problem.site,
            Outcome::External { site, .. } => *site,
            _ => None,
        }
    }

    /// The calls in progress when it stopped, from the innermost out. A fragment has none.
    pub fn call_stack(&self, module: &Module, source: &Listing) -> Option<String> {
        let describe = |site: &Site| {
            let name = printable(&module.decls.functions[site.func].name);
            match site.position {
                Some(_) if source.text().is_some() => {
                    format!("`{name}` at {}", source.place(None, site.position))
                }
                Some(position) => format!("`{name}` at line {}", position.line),
                None => format!("`{name}`"),
            }
        };
        let Callers { inner, omitted, outer } = &self.callers;
        let caller = |site: &Site| format!("called from {}", describe(site));
        let mut lines: Vec<_> = self.site().iter().map(|site| format!("in {}", describe(site))).collect();
        lines.extend(inner.iter().map(caller));
        lines.extend((*omitted > 0).then(|| format!("... {omitted} more ...")));
        lines.extend(outer.iter().map(caller));
        (!lines.is_empty() && !module.decls.is_fragment).then(|| lines.join("\n"))
    }

    /// What to say if it stopped at a part of WASI that is not provided.
    pub fn unprovided(&self, module: &Module) -> Option<String> {
        let Outcome::External { name, .. } = &self.outcome else { return None };
        wasi::imports(module).find(|(own, _)| own == name).map(|_| {
            format!("of WASI, only {} are provided; a WebAssembly engine has the rest", wasi::PROVIDED)
        })
    }
}
