//! The surroundings of one command.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Once;

use quad_ir::Diagnostic;
use quad_library::{Listing, Source};
use quad_passes::Registry;
use quad_passes::pipeline::locate_panic;
use rayon::ThreadPoolBuilder;

use super::{Error, Result, Stream, write_file};

/// With a smaller input than this, starting threads takes longer than the work.
const PARALLEL_BYTES: usize = 8 << 10;
const MAX_THREADS: usize = 256;
/// A thread reserves up to half of this address space for its heap and its stack.
#[cfg(unix)]
const ROOM_PER_THREAD: u64 = 256 << 20;

/// What a command runs in: the real process, or a `# RUN:` line whose output is being captured.
pub struct Session<'a> {
    /// The passes and analyses that it knows.
    pub registry: &'a Registry,
    /// Where results go.
    pub out: Stream<'a>,
    /// Where diagnostics go.
    pub err: Stream<'a>,
    /// Under a `# RUN:` line, the folder of its file. Such a command writes no files.
    pub(crate) test_folder: Option<&'a Path>,
    /// Whether the process is this one command, so that its threads and its memory are the command's own.
    owns_process: bool,
}

impl<'a> Session<'a> {
    /// A session that writes to `out` and `err`.
    pub fn new(registry: &'a Registry, out: Stream<'a>, err: Stream<'a>) -> Session<'a> {
        Session { registry, out, err, test_folder: None, owns_process: false }
    }

    /// Runs `command` on the standard streams, reports its error, and gives the exit status.
    pub(crate) fn run_standard(
        registry: &Registry,
        command: impl FnOnce(&mut Session<'_>) -> Result<()>,
    ) -> u8 {
        install_panic_hook();
        // Standard output flushes at each line, which only a terminal needs.
        let (mut lines, mut blocks) = (io::stdout(), BufWriter::with_capacity(64 << 10, io::stdout()));
        let out: &mut dyn Write = if lines.is_terminal() { &mut lines } else { &mut blocks };
        let mut err = io::LineWriter::new(io::stderr());
        let mut session =
            Session::new(registry, Stream::onto(&io::stdout(), out), Stream::onto(&io::stderr(), &mut err));
        session.owns_process = true;

        let result = command(&mut session);
        super::interrupt::wind_down();
        let flushed = session.out.flush();
        let Err(error) = result.and_then(|()| Ok(flushed?)) else { return 0 };
        session.report(&error);
        error.status()
    }

    /// Shows an error without ending the command.
    pub fn report(&mut self, error: &Error) {
        let text = error.messages.render(self.err.has_colour);
        // If standard error is closed, there is nowhere to say so.
        let _ = self.err.verbatim().write_all(text.as_bytes());
    }

    /// Shows warnings about `source`.
    pub fn warn(&mut self, source: &Listing, warnings: impl IntoIterator<Item = Diagnostic>) {
        self.report(&source.error(Vec::from_iter(warnings)).into());
    }

    /// Writes a result to `path` all at once, or to standard output if that is `None` or `-`.
    pub fn write_output(&mut self, path: Option<&Path>, bytes: &[u8]) -> Result<()> {
        match path.filter(|&path| path != "-") {
            None if self.out.is_terminal => Ok(self.out.write_all(bytes)?),
            None => Ok(self.out.verbatim().write_all(bytes)?),
            Some(_) if self.test_folder.is_some() => Err(Error::usage("a `# RUN:` line may not write files")),
            Some(path) => {
                self.out.flush()?;
                write_file(path, bytes)
            }
        }
    }

    /// Sets up the threads for work on `source`: `jobs` of them, or one per core, and this one alone for a
    /// small input. Without this call, there is one per core.
    pub fn start_threads(&self, jobs: Option<NonZeroUsize>, source: &Source) {
        let count = || if source.bytes().len() < PARALLEL_BYTES { 1 } else { thread_count(jobs) };
        self.start_pool(|| ThreadPoolBuilder::new().num_threads(count()).use_current_thread());
    }

    /// Sets up the threads for a command with many inputs, and gives their number. This one is not among them,
    /// since it may only wait.
    pub(crate) fn start_shared_threads(&self, jobs: Option<NonZeroUsize>) -> usize {
        let count = thread_count(jobs);
        self.start_pool(|| ThreadPoolBuilder::new().num_threads(count));
        count
    }

    /// Only the first call counts.
    fn start_pool(&self, pool: impl FnOnce() -> ThreadPoolBuilder) {
        static STARTED: Once = Once::new();
        if self.owns_process {
            // This fails if a program that embeds us has set up its own, which then serve.
            STARTED.call_once(|| drop(pool().build_global()));
        }
    }

    /// Lets go of something large. The process is about to end, so freeing it would only take time.
    pub fn discard<T>(&self, value: T) {
        if self.owns_process {
            std::mem::forget(value);
        }
    }
}

/// A plug-in's panic is reported as an error with its place, so it is not printed too, unless for its backtrace.
fn install_panic_hook() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        if !locate_panic(info) || std::env::var_os("RUST_BACKTRACE").is_some_and(|level| level != "0") {
            print(info);
        }
    }));
}

/// What `-j` asked for, or else one per core; but no more than `ulimit -v` leaves room for.
fn thread_count(jobs: Option<NonZeroUsize>) -> usize {
    let wanted = jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    #[cfg(unix)]
    if let Some(bytes) = rustix::process::getrlimit(rustix::process::Resource::As).current {
        return wanted.min((bytes / ROOM_PER_THREAD).clamp(1, MAX_THREADS as u64) as usize);
    }
    wanted.min(MAX_THREADS)
}
