//! `exec(COMMAND)`: a pass in any language.
//!
//! The command reads the program on standard input and writes its result to standard output. Nothing is
//! assumed of the result: it is parsed and verified like any file. All three streams are anonymous files,
//! so a command can neither block on a full pipe nor keep us waiting by leaving a child behind.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use quad_ir::text::ParseOptions;
use quad_ir::{Module, Names};
use quad_library::{Format, Source, WriteOptions};
use quad_passes::pipeline::{ARGUMENT, Cause, Failure};
use quad_passes::{ModuleContext, ModulePass, Options};
#[cfg(unix)]
use rustix::process;

use super::interrupt::Guard;

const TIMED_OUT: &str = "the command timed out";

/// The pass `exec`, which [`main`](crate::main) adds to every registry.
#[derive(Clone, Debug)]
pub struct Exec {
    command: String,
    format: Format,
    timeout: Duration,
    /// Why the pass may not be used, if it may not.
    refusal: Option<&'static str>,
}

impl Default for Exec {
    fn default() -> Exec {
        Exec::with_timeout(Duration::from_secs(30))
    }
}

impl Exec {
    /// The pass with another default for its option `timeout`.
    pub fn with_timeout(timeout: Duration) -> Exec {
        Exec { command: String::new(), format: Format::Quad, timeout, refusal: None }
    }

    /// A pass that no pipeline may name, for this reason.
    pub fn refused(reason: &'static str) -> Exec {
        Exec { refusal: Some(reason), ..Exec::default() }
    }

    /// Whether `failure` is that of a command that ran out of time.
    pub(crate) fn timed_out(failure: &Failure) -> bool {
        matches!(&failure.cause, Cause::Error(message) if message.starts_with(TIMED_OUT))
    }
}

impl ModulePass for Exec {
    const NAME: &'static str = "exec";
    const SUMMARY: &'static str =
        "Pipes the program through a command: exec(python3 mine.py), exec<bril-json>(...)";

    fn configure(&mut self, options: &mut Options) -> Result<(), String> {
        self.refusal.map_or(Ok(()), Err)?;
        for format in Format::all().filter(|it| it.is_writable() || it.require().is_err()) {
            let mut is_chosen = false;
            options.read(format.names()[0], &mut is_chosen)?;
            if is_chosen {
                self.format = format.require().map_err(|error| error.message)?;
            }
        }
        let mut seconds = self.timeout.as_secs_f64();
        options.read("timeout", &mut seconds)?;
        self.timeout =
            Duration::try_from_secs_f64(seconds).map_err(|_| "`timeout` is a number of seconds")?;
        options.read(ARGUMENT, &mut self.command)?;
        if self.command.is_empty() {
            return Err("it needs a command, as in `exec(python3 mine.py)`".to_owned());
        }
        Ok(())
    }

    fn run(&self, module: &mut Module, _: &mut ModuleContext<'_>) -> Result<(), String> {
        let write = |module: &Module| self.format.write(module, WriteOptions::default());
        let input = write(module)
            .map_err(|errors| format!("the program cannot be {}: {}", self.format, errors[0]))?;
        let output = self.pipe(&input).map_err(|cause| cause.to_string())?;
        if output.trim_ascii().is_empty() && !module.decls.is_fragment {
            return Err("the command printed no program".to_owned());
        }
        let source = Source::new("<its output>", output, Some(self.format));
        let read = source
            .and_then(|source| source.read_with(&ParseOptions { live_out: live_out(module, &source)? }));
        let (mut result, _) =
            read.map_err(|error| format!("the command printed an invalid program\n{error}"))?;
        // A `fix` has to see when nothing has changed.
        if write(&result).is_ok_and(|again| again == input) {
            return Ok(());
        }
        result.decls.must_free = module.decls.must_free;
        // These are lines of the command's output, which would be taken for lines of the user's file.
        for (_, func) in result.functions_mut() {
            func.quad_ids().into_iter().for_each(|id| func.set_position(id, None));
        }
        *module = result;
        Ok(())
    }
}

/// What is live at the end of the fragment `original`. The text of its `result` cannot be asked: the command may
/// have dropped the `live out:` line, or added a register that would count as live by its name.
fn live_out(original: &Module, result: &Source) -> quad_library::Result<Option<Vec<String>>> {
    let Some((_, func)) = original.functions().next().filter(|_| original.decls.is_fragment) else {
        return Ok(None);
    };
    let result = result.read()?;
    let mut mentioned = HashSet::new();
    for (_, func) in result.functions() {
        let regs = func.all_quads().flat_map(|quad| quad.uses().chain(quad.defs.iter().copied()));
        mentioned.extend(regs.filter_map(|reg| func.reg_name(reg)));
    }
    // A name that the result never mentions is no register there: it keeps its input value, or stays unset.
    let names = Names::new(func, true);
    let live = func.live_out().iter().filter_map(|operand| Some(names.reg(operand.reg()?)));
    Ok(Some(live.filter(|name| mentioned.contains(name)).map(str::to_owned).collect()))
}

impl Exec {
    /// What the command prints when it is given `input`. What it says on standard error is passed on.
    fn pipe(&self, input: &[u8]) -> io::Result<Vec<u8>> {
        let (mut stdin, stdout, stderr) =
            (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        stdin.write_all(input)?;
        stdin.rewind()?;
        let guard = Guard::new();
        let mut shell = shell(&self.command);
        let mut child = shell.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
        let ended = self.wait(&mut child, [&stdout, &stderr], &guard);
        if ended.is_err() {
            kill(&mut child)?;
            child.wait()?;
        }
        drop(guard);

        let said = tail(stderr, 16 << 10)?;
        let cause = match ended {
            Ok(status) if status.success() => {
                let _ = io::stderr().write_all(&said);
                return tail(stdout, Source::MAX_SIZE);
            }
            Ok(status) => format!("the command ended with {status}"),
            Err(cause) => cause.to_string(),
        };
        Err(io::Error::other(format!("{cause}\n{}", String::from_utf8_lossy(&said)).trim_end()))
    }

    fn wait(&self, child: &mut Child, outputs: [&File; 2], guard: &Guard) -> io::Result<ExitStatus> {
        let start = Instant::now();
        loop {
            let status = child.try_wait()?;
            if outputs[0].metadata()?.len().max(outputs[1].metadata()?.len()) > Source::MAX_SIZE {
                return Err(io::Error::other(format!("the command printed over {} bytes", Source::MAX_SIZE)));
            }
            match status {
                Some(status) => return Ok(status),
                None if guard.is_interrupted() => return Err(io::ErrorKind::Interrupted.into()),
                None if start.elapsed() > self.timeout => {
                    let hint = "`exec<timeout=SECONDS>(...)` sets the limit";
                    return Err(io::Error::other(format!("{TIMED_OUT} after {:?}; {hint}", self.timeout)));
                }
                None => std::thread::sleep((start.elapsed() / 8).min(Duration::from_millis(20))),
            }
        }
    }
}

/// The last `limit` bytes of `file`.
fn tail(mut file: File, limit: u64) -> io::Result<Vec<u8>> {
    file.seek(io::SeekFrom::Start(file.metadata()?.len().saturating_sub(limit)))?;
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// On Unix the command gets a process group of its own, so that all that it starts can be stopped with it.
fn shell(command: &str) -> Command {
    let mut shell = Command::new(if cfg!(windows) { "cmd" } else { "sh" });
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(shell.args(["-c", command]), 0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::raw_arg(shell.arg("/C"), command);
    shell
}

fn kill(child: &mut Child) -> io::Result<()> {
    #[cfg(unix)]
    if process::kill_process_group(process::Pid::from_child(child), process::Signal::KILL).is_ok() {
        return Ok(());
    }
    child.kill()
}
