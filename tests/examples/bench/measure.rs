//! Running a process, for its output or for its time and peak memory.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::{Bench, Result};

/// Runs are repeated until they have taken this many seconds together, or there are [`MOST_RUNS`].
const REPEAT_SECONDS: f64 = 1.0;
const MOST_RUNS: u32 = 15;
/// One run is a poor match for the best of several, so all but the slowest are repeated this often.
const LEAST_RUNS: u32 = 3;
const SLOWEST_REPEATED: f64 = 6.0;
/// The status that `timeout` ends with when time is up.
const TIMED_OUT: i32 = 124;

/// A command line.
#[derive(Clone, Default)]
pub struct Process {
    pub words: Vec<OsString>,
    pub input: Option<PathBuf>,
    pub environment: Vec<(&'static str, &'static str)>,
}

/// Makes a [`Process`] from strings and paths.
macro_rules! process {
    ($($word:expr),+ $(,)?) => {
        $crate::measure::Process { words: vec![$(std::ffi::OsString::from(&$word)),+], ..Default::default() }
    };
}
pub(crate) use process;

impl Process {
    pub fn with(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Process {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }

    fn command(&self, wrapper: &[OsString]) -> Result<Command> {
        let mut words = wrapper.iter().chain(&self.words);
        let mut command = Command::new(words.next().ok_or("a command has no words")?);
        let input = self.input.as_ref().map(File::open).transpose()?.map_or(Stdio::null(), Stdio::from);
        command.args(words).envs(self.environment.iter().copied()).stdin(input);
        Ok(command)
    }

    fn failure(&self, status: std::process::ExitStatus, errors: &[u8]) -> String {
        let errors = String::from_utf8_lossy(errors);
        let line = self.words.join(" ".as_ref());
        format!(
            "`{}` failed ({status}): {}",
            line.display(),
            errors.lines().find(|it| !it.is_empty()).unwrap_or_default()
        )
    }

    /// What it prints. It is an error if it fails, or takes more than `seconds`.
    pub fn output(&self, seconds: u32) -> Result<Vec<u8>> {
        Ok(self.outputs(seconds)?.stdout)
    }

    /// The same, with its standard error.
    pub fn outputs(&self, seconds: u32) -> Result<std::process::Output> {
        let output = self.command(&process!["timeout", seconds.to_string()].words)?.output()?;
        if output.status.success() {
            Ok(output)
        } else {
            Err(self.failure(output.status, &output.stderr).into())
        }
    }
}

/// What a process used.
#[derive(Clone, Copy)]
pub struct Usage {
    /// The shortest wall time, or NaN if it failed.
    pub seconds: f64,
    /// The peak resident memory, or NaN if it failed.
    pub megabytes: f64,
    /// Whether it was stopped, so that both figures are lower bounds.
    pub timed_out: bool,
}

impl Bench {
    /// Measures `process`. If it fails, that is said on standard error and the benchmark goes on.
    pub fn measure(&self, process: &Process) -> Result<Usage> {
        // A child's peak memory starts at its parent's, so the parent must be small: `time`, and not this.
        let report = self.file("usage");
        let wrapper =
            process!["time", "-q", "-f", "%M", "-o", report, "timeout", self.options.timeout.to_string()];
        let started = Instant::now();
        let output = process.command(&wrapper.words)?.stdout(Stdio::null()).output();
        let output = output.map_err(|cause| format!("cannot run GNU `time`: {cause}"))?;
        let mut seconds = started.elapsed().as_secs_f64();
        let timed_out = output.status.code() == Some(TIMED_OUT);
        if !output.status.success() && !timed_out {
            eprintln!("{}", process.failure(output.status, &output.stderr));
            return Ok(Usage { seconds: f64::NAN, megabytes: f64::NAN, timed_out });
        }
        let megabytes = fs::read_to_string(report)?.trim().parse::<f64>()? * 1024.0 / 1e6;

        // The wrappers take a millisecond or two, so short processes are timed again without them.
        for runs in 1..=if self.options.quick { 1 } else { MOST_RUNS } {
            let has_enough = runs >= LEAST_RUNS && started.elapsed().as_secs_f64() > REPEAT_SECONDS;
            if timed_out || seconds > SLOWEST_REPEATED || has_enough {
                break;
            }
            let mut command = process.command(&[])?;
            let started = Instant::now();
            command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
            seconds = seconds.min(started.elapsed().as_secs_f64());
        }
        Ok(Usage { seconds, megabytes, timed_out })
    }
}
