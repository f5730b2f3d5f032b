//! Putting off Ctrl-C, `kill` and a hang-up until a temporary file is gone or a child process is stopped.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

static GUARDS: Mutex<usize> = Mutex::new(0);
static IS_ENDING: AtomicBool = AtomicBool::new(false);

struct Signals {
    is_unguarded: Arc<AtomicBool>,
    pending: Arc<AtomicUsize>,
}

// A handler that cannot be installed only leaves the signal as fatal as it was.
static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { is_unguarded: Arc::new(true.into()), pending: Arc::default() };
    for signal in fatal_signals() {
        let _ = flag::register_usize(signal, signals.pending.clone(), signal as usize);
        let _ = flag::register_conditional_default(signal, signals.is_unguarded.clone());
    }
    // With a handler, a write past `ulimit -f` fails as it would on a full disk.
    #[cfg(unix)]
    let _ = flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
    signals
});

/// The signals that ask the process to end. One that it was started to ignore, as by `nohup`, must get no handler.
fn fatal_signals() -> Vec<i32> {
    #[cfg(target_os = "linux")]
    if let Some(ignored) = ignored_signals() {
        use signal_hook::consts::{SIGHUP, SIGQUIT};
        let is_heeded = |signal: &i32| ignored >> (signal - 1) & 1 == 0;
        return [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(is_heeded).collect();
    }
    vec![SIGINT, SIGTERM]
}

/// A bit for each signal, from 1. Asking `sigaction` instead would take `unsafe`.
#[cfg(target_os = "linux")]
fn ignored_signals() -> Option<u128> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    u128::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?.trim(), 16).ok()
}

/// While any guard lives, an interrupt waits. It ends the process when the last one is dropped.
pub(crate) struct Guard(());

impl Guard {
    pub(crate) fn new() -> Guard {
        let mut guards = GUARDS.lock().expect("nothing panics under the lock");
        *guards += 1;
        SIGNALS.is_unguarded.store(false, SeqCst);
        Guard(())
    }

    /// Whether an interrupt is waiting, so that the holder should clean up now.
    pub(crate) fn is_interrupted(&self) -> bool {
        SIGNALS.pending.load(SeqCst) != 0 || IS_ENDING.load(SeqCst)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let mut guards = GUARDS.lock().expect("nothing panics under the lock");
        *guards -= 1;
        SIGNALS.is_unguarded.store(*guards == 0, SeqCst);
        let signal = SIGNALS.pending.load(SeqCst);
        if *guards == 0 && signal != 0 {
            let _ = low_level::emulate_default_handler(signal as i32);
        }
    }
}

/// Before the process ends, has the threads that a timeout left behind stop their child processes.
pub(crate) fn wind_down() {
    IS_ENDING.store(true, SeqCst);
    while *GUARDS.lock().expect("nothing panics under the lock") > 0 {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    IS_ENDING.store(false, SeqCst);
}
