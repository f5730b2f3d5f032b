//! The command line, with a file or folder for each command. They read flags, call the libraries, and print.

mod analyze;
mod check;
mod flags;
mod fmt;
mod fuzz;
mod opt;
mod passes;
mod reduce;
mod run;
pub mod test;
#[cfg(feature = "page")]
mod view;
mod wasm_opt;
mod witness;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use quad_library::printable::printable;
use quad_passes::Registry;

use crate::shell::{Error, Exec, Result, Session};

const EXAMPLES: &str = "\
Examples:
  quad opt prog.quad --diff --explain    What the optimiser changes, and why
  quad opt app.wasm -Os -o small.wasm    Make a WebAssembly module smaller
  quad run prog.quad 10 --count          Run main(10) and count the quads executed
  quad analyze liveness prog.quad        A dataflow table
  quad test tests/ --bless               Record a snapshot for each `# RUN:` line

Exit status: 0 success, 1 bad input or a failed check, 2 bad usage, 3 the program trapped or faulted.";

/// The commands that a build may leave out: each with its Cargo feature, and whether that is on.
const OPTIONAL: [(&str, &str, bool); 2] =
    [("view", "page", cfg!(feature = "page")), ("completions", "completions", cfg!(feature = "completions"))];

/// Optimises, analyses and runs three-address code, Bril and WebAssembly, and reads Java classes
#[derive(Parser)]
#[command(name = "quad", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Optimise a program
    Opt(opt::Args),
    /// Run a program in the interpreter
    Run(run::Args),
    /// Print what an analysis finds, as tables, JSON or a graph
    Analyze(analyze::Args),
    /// Write one web page with the flow graphs, the facts and each pass's changes
    #[cfg(feature = "page")]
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
    #[cfg(feature = "completions")]
    #[command(after_help = "Example:\n  source <(quad completions bash)")]
    Completions {
        /// Which shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// Reads the words that follow the program's name.
    fn parse(words: impl IntoIterator<Item = impl Into<OsString>>) -> clap::error::Result<Command> {
        let mut words: Vec<OsString> = words.into_iter().map(Into::into).collect();
        if words.first().is_some_and(|name| name == "run") {
            words.iter_mut().take_while(|word| *word != "--").for_each(run::shield_negative_number);
        }
        let name = Some(program_name()).filter(|name| name != wasm_opt::NAME).unwrap_or("quad".to_owned());
        words.insert(0, printable(&name).into_owned().into());
        let lacking = OPTIONAL
            .iter()
            .find(|(name, _, is_built)| !is_built && words.get(1).is_some_and(|it| it == name));
        if let Some((name, feature, _)) = lacking {
            let message = format!("`{name}` needs the Cargo feature `{feature}`, which this build lacks\n");
            return Err(clap::Error::raw(clap::error::ErrorKind::InvalidSubcommand, message));
        }
        let parsed = Cli::try_parse_from(&words).map_err(|error| {
            // clap quotes a word as it is, so the error that is shown comes from printable words.
            let words = words.iter().map(|word| printable(&word.to_string_lossy()).into_owned());
            Cli::try_parse_from(words).err().unwrap_or(error)
        });
        Ok(parsed?.command)
    }

    fn run(&self, session: &mut Session<'_>) -> Result<()> {
        match self {
            Command::Opt(args) => args.run(session),
            Command::Run(args) => args.run(session),
            Command::Analyze(args) => args.run(session),
            #[cfg(feature = "page")]
            Command::View(args) => args.run(session),
            Command::Check(args) => args.run(session),
            Command::Fmt(args) => args.run(session),
            Command::Test(args) => args.run(session),
            Command::Fuzz(args) => args.run(session),
            Command::Reduce(args) => args.run(session),
            Command::Passes => passes::run(session),
            #[cfg(feature = "completions")]
            Command::Completions { shell } => print_completions(*shell, session),
        }
    }
}

#[cfg(feature = "completions")]
fn print_completions(shell: clap_complete::Shell, session: &mut Session<'_>) -> Result<()> {
    let analyses: Vec<_> = session.registry.analyses().map(|entry| entry.name).collect();
    let mut command = <Cli as clap::CommandFactory>::command().mut_subcommand("analyze", |it| {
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
    let usage = |error: clap::Error| Error::new(Error::USAGE, quad_library::Error::new(&error.to_string()));
    Command::parse(arguments).map_err(usage)?.run(session)
}

/// The name that the process was started under.
fn program_name() -> String {
    let path = std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default());
    path.file_stem().map_or("quad".into(), |stem| stem.to_string_lossy().into_owned())
}

/// Does `job` for every file, even after one has failed.
fn for_each_file(
    files: &[PathBuf],
    session: &mut Session<'_>,
    mut job: impl FnMut(&Path, &mut Session<'_>) -> Result<()>,
) -> Result<()> {
    let mut status = 0;
    for file in files {
        if let Err(error) = job(file, session) {
            session.report(&error);
            status = status.max(error.status());
        }
    }
    if status == 0 { Ok(()) } else { Err(Error::quiet(status)) }
}
