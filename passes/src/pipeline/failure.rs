//! The ways in which a pass can go wrong.

use std::cell::Cell;
use std::fmt;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};

use quad_ir::Diagnostic;

/// Why a pipeline did not finish.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The pass or the `fix` at fault. It is `None` if only the final check found the program broken; a
    /// run with [`verify_each`](super::RunOptions::verify_each) then names it.
    pub pass: Option<String>,
    /// The function that it was working on, unless that was the whole module.
    pub function: Option<String>,
    /// What happened.
    pub cause: Cause,
}

/// What happened in a [`Failure`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The pass panicked, with this message.
    Panicked(String),
    /// The pass left a program that the verifier refuses, for these reasons.
    BrokeIr(Vec<Diagnostic>),
    /// A module pass returned this error.
    Error(String),
    /// A `fix` kept changing the program.
    Unsettled {
        /// How often it went round.
        rounds: usize,
        /// The pass that made the last change.
        changer: String,
    },
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.function.as_ref().map(|name| format!(" in function `{name}`")).unwrap_or_default();
        let text = self.pass.as_deref().unwrap_or_default();
        let pass = if text.is_empty() { "a pass".to_owned() } else { format!("pass `{text}`") };
        match &self.cause {
            Cause::Panicked(message) => write!(f, "{pass} panicked{place}: {message}"),
            Cause::Error(message) => write!(f, "{pass} failed{place}: {message}"),
            Cause::BrokeIr(errors) => {
                write!(f, "{pass} broke the IR{place}")?;
                errors.iter().take(1).try_for_each(|error| write!(f, ": {}", error.message))
            }
            Cause::Unsettled { rounds, changer } => {
                write!(
                    f,
                    "`{text}` never settles{place}: `{changer}` still makes changes after {rounds} rounds"
                )
            }
        }
    }
}

impl std::error::Error for Failure {}

/// Why a pipeline ends early.
pub(super) enum Stop {
    /// It has made as many changes as `bisect` allows.
    Bisected,
    Failed(Failure),
}

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// For an application's panic hook, which alone learns where a panic happened: adds that place to the message that
/// [`catch_panic`] gives. Says whether the panic will be caught so, in which case the hook need not print it.
pub fn locate_panic(info: &PanicHookInfo<'_>) -> bool {
    LOCATION.set(info.location().filter(|_| CATCHING.get()).map(ToString::to_string));
    CATCHING.get()
}

/// Runs `work`, and turns a panic into its message.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    let outer = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(outer);
    result.map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        LOCATION.take().map_or_else(|| message.to_owned(), |location| format!("{message} (at {location})"))
    })
}

/// Runs a verifier, which a badly broken program can make panic.
pub(super) fn check(verify: impl FnOnce() -> Result<(), Vec<Diagnostic>>) -> Result<(), Cause> {
    catch_panic(verify)
        .unwrap_or_else(|message| Err(vec![Diagnostic::error(message)]))
        .map_err(Cause::BrokeIr)
}
