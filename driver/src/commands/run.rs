//! `quad run`: the interpreter.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{self, Read, Write};

use quad_ir::interp::{Limit, Limits, Outcome};
use quad_ir::text::Printer;
use quad_ir::{Diagnostic, Module, Names};
use quad_library::Source;
use quad_library::arguments;
use quad_library::running::{self, Call, Ending};

use super::flags::{InputArgs, LimitArgs};
use crate::shell::{Error, Result, Session};

const EXAMPLES: &str = "\
Examples:
  quad run gcd.quad -8                        Call main(-8)
  quad run gcd.quad --func gcd 36 -8 --count  Call gcd(36, -8), and count the quads executed
  quad run gcd.quad 12 --trace --profile      Each quad with its values, and where they were spent
  quad run array-sum.quad n=3 'a=[4,5,6]'     Run a fragment, and print its live registers";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The function to call [default: main]
    #[arg(long, value_name = "NAME")]
    func: Option<String>,

    /// Print the number of quads executed on standard error
    #[arg(long)]
    count: bool,

    /// Print each quad as it runs, with its line and the values that it reads and assigns
    #[arg(long)]
    trace: bool,

    /// Print the quads executed, by function and by line
    #[arg(long)]
    profile: bool,

    #[command(flatten)]
    limits: LimitArgs,

    #[command(flatten)]
    input: InputArgs,

    /// A value for each parameter, or name=value for each input of a fragment; an array is [1,2,3]
    #[arg(value_name = "ARG", value_parser = unshield)]
    arguments: Vec<String>,
}

fn is_negative_number(word: &str) -> bool {
    let is_number =
        |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit()) || rest.parse::<f64>().is_ok();
    word.strip_prefix('-').is_some_and(is_number)
}

/// Puts a space before a negative number, or clap would take `-1e-3`, `-5L` and `-inf` for flags.
pub(crate) fn shield_negative_number(word: &mut OsString) {
    if let Some(number) = word.to_str().filter(|word| is_negative_number(word)) {
        *word = format!(" {number}").into();
    }
}

fn unshield(word: &str) -> Result<String, Infallible> {
    Ok(word.strip_prefix(' ').filter(|rest| is_negative_number(rest)).unwrap_or(word).to_owned())
}

impl Args {
    pub(crate) fn run(&self, session: &mut Session<'_>) -> Result<()> {
        let (source, mut module) = self.input.load(None, session)?;
        // A WASI command reads its own arguments, and then calls its `main`.
        let start = running::wasi_start(&module);
        let func = match start.filter(|_| self.func.is_none()) {
            Some(start) => start,
            None => {
                arguments::entry(&module, self.func.as_deref()).map_err(|error| source.error(vec![error]))?
            }
        };
        let is_command = start == Some(func);
        let (words, command_line) =
            self.arguments.split_at(if is_command { 0 } else { self.arguments.len() });
        let inputs =
            arguments::parse(&module, func, words).map_err(|error| Error::new(Error::USAGE, error))?;
        let unused =
            inputs.unused.iter().map(|name| format!("`{name}` is not an input, so its value is ignored"));
        session.warn(&source, unused.map(Diagnostic::warning));

        arguments::prepare_to_run(&mut module, func);
        let limits = self.limits.limits(u64::MAX);
        let mut stdin = io::stdin().take(if session.test_folder.is_some() { 0 } else { u64::MAX });
        let (trace, profile) = (self.trace, self.profile);
        let call = Call {
            module: &module,
            source: &source,
            func,
            inputs: &inputs,
            command_line,
            limits,
            trace,
            profile,
        };
        let ending = call.run(&mut stdin, session.out.verbatim(), session.err.verbatim())?;
        session.out.flush()?;
        if let Some(profile) = &ending.profile {
            session.err.write_all(profile.as_bytes())?;
        }
        if self.count {
            writeln!(session.err, "{}", ending.executed)?;
        }
        let conclusion = conclude(&ending, limits, &module, &source);
        session.discard(module);
        conclusion
    }
}

fn conclude(ending: &Ending, limits: Limits, module: &Module, source: &Source) -> Result<()> {
    let outcome = &ending.outcome;
    let limit = match *outcome {
        Outcome::Exited(status) if status as u8 != 0 => return Err(Error::quiet(status as u8)),
        Outcome::IoFailed(kind) => return Err(io::Error::from(kind).into()),
        Outcome::BadArguments(ref reason) => return Err(Error::usage(reason)),
        Outcome::LimitReached(Limit::Steps) => Some((limits.steps.to_string(), "steps")),
        Outcome::LimitReached(Limit::Depth) => Some((limits.depth.to_string(), "depth")),
        Outcome::LimitReached(Limit::Memory) => {
            Some((format!("{} bytes, or what the system gives", limits.memory), "memory"))
        }
        _ => None,
    };
    let hint = limit.map(|(amount, name)| format!("the limit is {amount}; `--max-{name}` sets it"));
    let Some(diagnostic) = outcome.diagnostic() else { return Ok(()) };
    let error = match ending.site().filter(|_| source.text().is_none()) {
        // A binary has no line to quote, and its line numbers are those of many source files.
        Some(site) => {
            let func = module.body(site.func).expect("a function that ran has a body");
            let quad = Printer::new(&module.decls, func, &Names::new(func, false)).quad(site.quad);
            let place = source.place(Some(&module.decls.functions[site.func].name), site.position);
            let hint = format!("it stopped at `{quad}`");
            quad_library::Error::in_file(&place, None, vec![diagnostic.at(None).with_hint(hint)])
        }
        None => source.error(vec![Diagnostic { hint, ..diagnostic }]),
    };
    let notes: Vec<_> =
        ending.unprovided(module).into_iter().chain(ending.call_stack(module, source)).collect();
    Err(Error::new(Error::STOPPED, if notes.is_empty() { error } else { error.with_note(notes.join("\n")) }))
}
