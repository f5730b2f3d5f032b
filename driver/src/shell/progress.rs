//! A line on the terminal that says what long work is doing.

use quad_passes::pipeline::Progress;

use super::Session;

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
        #[cfg(feature = "progress")]
        if self.err.is_terminal {
            return show_during(progress, work);
        }
        work(progress)
    }
}

#[cfg(feature = "progress")]
fn show_during<T>(progress: &Progress, work: impl FnOnce(&Progress) -> T) -> T {
    use std::sync::mpsc::{self, RecvTimeoutError};
    use std::time::Duration;

    use indicatif::{ProgressBar, ProgressStyle};
    use quad_library::printable::printable;

    /// Work that ends sooner than this shows nothing.
    const DELAY: Duration = Duration::from_millis(500);
    const REFRESH: Duration = Duration::from_millis(100);

    let (working, finished) = mpsc::channel::<()>();
    let show = move || {
        let is_working_after = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
        if !is_working_after(DELAY) {
            return;
        }
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}");
        let bar = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
        while is_working_after(REFRESH) {
            bar.set_message(match progress.now() {
                (stage, Some(percent)) => format!("{percent:>3}% {}", printable(&stage)),
                (stage, None) => printable(&stage).into_owned(),
            });
            bar.tick();
        }
        bar.finish_and_clear();
    };
    std::thread::scope(|scope| {
        let _until_done = working;
        scope.spawn(show);
        work(progress)
    })
}
