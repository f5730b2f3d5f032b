//! Testing files in parallel, each under a time limit.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use quad_passes::pipeline::catch_panic;

use super::Args;
use crate::shell::Session;

/// Time for `exec`, which has the same limit, to stop its command and say so.
const GRACE: Duration = Duration::from_millis(500);
/// As much as the main thread has.
const STACK: usize = 8 << 20;

/// Why a job gave no result.
pub(super) struct Aborted {
    pub(super) has_timed_out: bool,
    pub(super) message: String,
}

/// The result of `job` for each file, in order.
pub(super) fn map<T: Send + 'static>(
    args: &Args,
    files: &[PathBuf],
    session: &Session<'_>,
    job: impl Fn(&Path) -> T + Send + Sync + 'static,
) -> Vec<Result<T, Aborted>> {
    let job = Arc::new(job);
    let workers = session.start_shared_threads(args.jobs);
    let mut results: Vec<_> = files.iter().map(|_| None).collect();
    let queue = Mutex::new(files.iter().zip(&mut results));
    let next = || queue.lock().expect("nothing panics under the lock").next();
    session.with_progress(|progress| {
        progress.begin(format!("testing {} files", files.len()), files.len());
        let work = || {
            while let Some((file, result)) = next() {
                let (job, file) = (Arc::clone(&job), file.clone());
                *result = Some(within(args.timeout, move || job(&file)));
                progress.advance(1);
            }
        };
        // Not rayon's threads: these wait for jobs that need rayon's themselves.
        thread::scope(|scope| {
            (1..workers.min(files.len())).for_each(|_| drop(scope.spawn(work)));
            work();
        });
    });
    results.into_iter().flatten().collect()
}

/// A thread cannot be stopped, so one that overruns is left to end with the process.
fn within<T: Send + 'static>(
    limit: Duration,
    job: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Aborted> {
    let (sender, receiver) = mpsc::channel();
    let spawned = thread::Builder::new().stack_size(STACK).spawn(move || drop(sender.send(catch_panic(job))));
    let crashed = |cause: String| Aborted { has_timed_out: false, message: format!("crashed: {cause}") };
    spawned.map_err(|cause| crashed(cause.to_string()))?;
    let message = format!("timed out after {limit:?}; `--timeout` sets the limit");
    let ended = receiver.recv_timeout(limit.saturating_add(GRACE));
    ended.map_err(|_| Aborted { has_timed_out: true, message })?.map_err(crashed)
}
