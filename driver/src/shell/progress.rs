//! A line on the terminal that says what long work is doing.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use quad_passes::pipeline::Progress;

use super::{Session, printable};

/// Work that ends sooner than this shows nothing.
const DELAY: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);

impl Session<'_> {
    /// As [`Session::with_progress`], for work that is one stage of unknown length.
    pub(crate) fn with_stage<T>(&self, stage: String, work: impl FnOnce() -> T) -> T {
        self.with_progress(|progress| {
            progress.begin(stage, 0);
            work()
        })
    }

    /// Runs `work`, which should print nothing. If it takes long and standard error is a terminal, a line
    /// there shows what `work` reports of itself.
    pub fn with_progress<T>(&self, work: impl FnOnce(&Progress) -> T) -> T {
        let progress = &Progress::default();
        if !self.err.is_terminal {
            return work(progress);
        }
        std::thread::scope(|scope| {
            let (_working, finished) = mpsc::channel::<()>();
            scope.spawn(move || {
                show(progress, |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout))
            });
            work(progress)
        })
    }
}

fn show(progress: &Progress, is_working_after: impl Fn(Duration) -> bool) {
    if !is_working_after(DELAY) {
        return;
    }
    let style =
        ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("the template is valid");
    let bar = ProgressBar::new_spinner().with_style(style);
    while is_working_after(REFRESH) {
        bar.set_message(match progress.now() {
            (stage, Some(percent)) => format!("{percent:>3}% {}", printable(&stage)),
            (stage, None) => printable(&stage).into_owned(),
        });
        bar.tick();
    }
    bar.finish_and_clear();
}
