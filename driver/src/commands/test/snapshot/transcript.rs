//! Running the `# RUN:` lines of one file, inside this process.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use quad_checking::behaviour::KEPT_OUTPUT;
use quad_checking::directives::{Directives, split_words};
use quad_checking::versions::{Objection, Versions};
use quad_ir::Module;
use quad_ir::interp::Limits;
use quad_library::Source;
use quad_passes::Registry;
use quad_passes::Settings;

use crate::commands::Command;
use crate::shell::{Error, Result, Session, Stream};

/// The commands that a `# RUN:` line may name.
const COMMANDS: [&str; 5] = ["opt", "run", "analyze", "check", "fmt"];

/// What a test file's commands printed.
#[derive(Clone, Debug)]
pub struct Transcript {
    /// Each command, then its standard output, its standard error and any exit status but 0.
    pub text: String,
    /// Where the snapshot of it belongs.
    pub snapshot: PathBuf,
}

/// Runs the `# RUN:` lines of `file`, and compares its behaviour before and after each `opt`.
///
/// Bad input and a program that traps are part of the transcript. It is an error if a line is no valid
/// command, a pipeline fails, behaviour changes or an `# OUTPUT:` line is wrong.
pub fn transcript(file: &Path, registry: &Registry) -> Result<Transcript> {
    within(file, registry, Limits { steps: super::STEPS, ..Limits::default() })
}

pub(super) fn within(file: &Path, registry: &Registry, limits: Limits) -> Result<Transcript> {
    let source = Source::open(file)?;
    let directives = Directives::read(source.text().unwrap_or_default());
    if directives.runs.is_empty() {
        return Err(
            Error::failed("it has no `# RUN:` line").with_hint("add one, such as `# RUN: opt -p cse`")
        );
    }
    let mut test = Test { file, registry, limits, directives: &directives, has_made_calls: false };
    let sections: Result<Vec<_>> = directives.runs.iter().map(|line| test.run_line(line)).collect();
    let text = normalise(&sections?.join("\n"));
    if !test.has_made_calls && !directives.calls.is_empty() {
        let module = source.read()?;
        test.make_calls(&module, &module, Settings::default())?;
    }
    Ok(Transcript { text, snapshot: file.with_added_extension("snap") })
}

/// Evens out what editors and version control change: line ends, and space at the end of the file.
pub(super) fn normalise(text: &str) -> String {
    text.replace("\r\n", "\n").trim_end().to_owned() + "\n"
}

/// What a command prints. A write past the limit fails, which stops an endless program.
#[derive(Default)]
struct Capture {
    bytes: Vec<u8>,
    has_overflowed: bool,
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.has_overflowed |= self.bytes.len() + bytes.len() > KEPT_OUTPUT;
        if self.has_overflowed { Err(io::ErrorKind::StorageFull.into()) } else { self.bytes.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Test<'a> {
    file: &'a Path,
    registry: &'a Registry,
    limits: Limits,
    directives: &'a Directives,
    has_made_calls: bool,
}

impl Test<'_> {
    fn run_line(&mut self, line: &str) -> Result<String> {
        let command = self.parse(line)?;
        let (mut out, mut err) = (Capture::default(), Capture::default());
        let mut session = Session::new(self.registry, Stream::plain(&mut out), Stream::plain(&mut err));
        session.test_folder = Some(self.file.parent().unwrap_or(Path::new("")));
        let result = match &command {
            Command::Opt(args) => match args.optimise(&mut session) {
                Ok(after) => Ok(self.make_calls(
                    &args.original(&session)?,
                    &after,
                    args.passes.settings(Default::default()),
                )?),
                Err(error) => Err(error),
            },
            other => other.run(&mut session),
        };
        let status = match result {
            Ok(()) => 0,
            Err(error) if error.blames_command() => return Err(error),
            Err(error) => {
                session.report(&error);
                error.status()
            }
        };

        if out.has_overflowed || err.has_overflowed {
            return Err(Error::failed(format!(
                "`# RUN: {line}` printed over {KEPT_OUTPUT} bytes, which is the limit for a snapshot"
            )));
        }
        let (out, err) = (out.bytes, err.bytes);
        let mut section = format!("$ {line}\n{}", String::from_utf8_lossy(&out));
        if !err.is_empty() {
            section += &format!("--- stderr\n{}", String::from_utf8_lossy(&err));
        }
        if status != 0 {
            section += &format!("--- exit status {status}\n");
        }
        Ok(section)
    }

    /// The file goes where the line says `%s`. Otherwise it is first for `run`, and last for the rest.
    fn parse(&self, line: &str) -> Result<Command> {
        let words = split_words(line).map_err(quad_library::Error::from)?;
        let words = words.strip_prefix(&["quad".to_owned()]).unwrap_or(&words);
        if !words.first().is_some_and(|name| COMMANDS.contains(&name.as_str())) {
            return Err(Error::usage(format!(
                "`# RUN: {line}` must start with one of {}",
                COMMANDS.join(", ")
            )));
        }
        // Only the name, so that a snapshot does not depend on where the tests were started from.
        let name = self.file.file_name().unwrap_or_default();
        let name = if name.as_encoded_bytes().starts_with(b"-") {
            Path::new(".").join(name).into()
        } else {
            name.to_owned()
        };
        let mut arguments: Vec<OsString> =
            words.iter().map(|word| if word == "%s" { name.clone() } else { word.into() }).collect();
        if !words.iter().any(|word| word == "%s") {
            arguments.insert(if words[0] == "run" { 1 } else { words.len() }, name);
        }
        Command::parse(arguments).map_err(|error| {
            let text = error.to_string();
            let cause = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
            Error::usage(format!("in `# RUN: {line}`: {cause}"))
        })
    }

    fn make_calls(&mut self, original: &Module, optimised: &Module, settings: Settings) -> Result<()> {
        self.has_made_calls = true;
        let (assumes_no_traps, closed_world) = (settings.traps_never_happen, settings.closed_world);
        let versions = Versions { original, optimised, limits: self.limits, assumes_no_traps, closed_world };
        let refuse = |(Objection::BadCall(message) | Objection::Differs(message))| Error::failed(message);
        versions.run(&self.directives.calls).map(drop).map_err(refuse)
    }
}
