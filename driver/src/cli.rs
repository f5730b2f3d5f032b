//! The command line, and the list of commands.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use quad_passes::Registry;

use crate::commands::{check, fmt, opt, passes, run};
use crate::shell::{Kind, printable};
use crate::{Error, Exec, Result, Session, analyze, fuzz, reduce, test, view, wasm_opt};

const EXAMPLES: &str = "\
Examples:
  quad opt prog.quad --diff --explain    What the optimiser changes, and why
  quad opt app.wasm -Os -o small.wasm    Make a WebAssembly module smaller
  quad run prog.quad 10 --count          Run main(10) and count the quads executed
  quad analyze liveness prog.quad        A dataflow table
  quad test tests/ --bless               Record a snapshot for each `# RUN:` line

Exit status: 0 success, 1 bad input or a failed check, 2 bad usage, 3 the program trapped or faulted.";

/// Optimises, analyses and runs three-address code, Bril and WebAssembly, and reads Java classes
#[derive(Parser)]
#[command(name = "quad", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Optimise a program
    Opt(opt::Args),
    /// Run a program in the interpreter
    Run(run::Args),
    /// Print what an analysis finds, as tables, JSON or a graph
    Analyze(analyze::Args),
    /// Write one web page with the flow graphs, the facts and each pass's changes
    View(view::Args),
    /// Parse and verify files, and warn of registers that may be read unset
    Check(check::Args),
    /// Rewrite .quad files in canonical spelling and layout, keeping comments
    Fmt(fmt::Args),
    /// Compare `# RUN:` lines with their snapshots, or grade a pipeline by behaviour
    Test(test::Args),
    /// Compare random programs before and after a pipeline, and shrink a failure
    Fuzz(fuzz::Args),
    /// Shrink a file on which a pipeline crashes or changes behaviour
    Reduce(reduce::Args),
    /// List the passes, analyses and levels
    Passes,
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(quad completions bash)")]
    Completions {
        /// Which shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// Reads the words that follow the program's name.
    pub(crate) fn parse(
        words: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> clap::error::Result<Command> {
        let mut words: Vec<OsString> = words.into_iter().map(Into::into).collect();
        if words.first().is_some_and(|name| name == "run") {
            words.iter_mut().take_while(|word| *word != "--").for_each(run::shield_negative_number);
        }
        let name = Some(program_name()).filter(|name| name != wasm_opt::NAME).unwrap_or("quad".to_owned());
        words.insert(0, printable(&name).into_owned().into());
        let parsed = Cli::try_parse_from(&words).map_err(|error| {
            // clap quotes a word as it is, so the error that is shown comes from printable words.
            let words = words.iter().map(|word| printable(&word.to_string_lossy()).into_owned());
            Cli::try_parse_from(words).err().unwrap_or(error)
        });
        Ok(parsed?.command)
    }

    pub(crate) fn run(&self, session: &mut Session<'_>) -> Result<()> {
        match self {
            Command::Opt(args) => args.run(session),
            Command::Run(args) => args.run(session),
            Command::Analyze(args) => args.run(session),
            Command::View(args) => args.run(session),
            Command::Check(args) => args.run(session),
            Command::Fmt(args) => args.run(session),
            Command::Test(args) => args.run(session),
            Command::Fuzz(args) => args.run(session),
            Command::Reduce(args) => args.run(session),
            Command::Passes => passes::run(session),
            Command::Completions { shell } => print_completions(*shell, session),
        }
    }
}

fn print_completions(shell: clap_complete::Shell, session: &mut Session<'_>) -> Result<()> {
    let analyses: Vec<_> = session.registry.analyses().map(|entry| entry.name).collect();
    let mut command = Cli::command().mut_subcommand("analyze", |it| {
        it.mut_args(|arg| if arg.get_id() == "name" { arg.value_parser(analyses.clone()) } else { arg })
    });
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, program_name(), &mut script);
    session.write_output(None, &script)
}

/// Runs the command that the process's arguments name, with the passes and analyses of `registry`.
pub fn main(registry: Registry) -> ExitCode {
    let registry = registry.module_pass(Exec::default());
    ExitCode::from(Session::run_standard(&registry, |session| {
        let mut words: Vec<_> = std::env::args_os().skip(1).collect();
        if program_name() == wasm_opt::NAME {
            if words.iter().any(|word| word == "-h" || word == "--help") {
                return session.write_output(None, wasm_opt::HELP.as_bytes());
            }
            words = wasm_opt::translate(words.into_iter())?;
        }
        Command::parse(words).unwrap_or_else(|error| error.exit()).run(session)
    }))
}

/// Runs one command in `session`, such as `["analyze", "liveness", "a.quad"]`.
pub fn run(session: &mut Session<'_>, arguments: &[&str]) -> Result<()> {
    Command::parse(arguments)
        .map_err(|error| Error::with_details(&error.to_string()).of_kind(Kind::Usage))?
        .run(session)
}

/// The name that the process was started under.
pub(crate) fn program_name() -> String {
    let path = std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default());
    path.file_stem().map_or("quad".into(), |stem| stem.to_string_lossy().into_owned())
}
