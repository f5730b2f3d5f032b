//! Watching a pipeline while it runs.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use quad_ir::{Declarations, FuncId, Function, Module, text};

use super::failure::Stop;
use crate::Remark;

/// One run of a pass that changed something.
pub struct Change<'a> {
    /// Its number, from 1: `bisect` with this number stops right after it.
    pub number: usize,
    /// The pass, with its options.
    pub pass: &'a str,
    /// What it changed.
    pub edit: Edit<'a>,
    /// Its reasons, if [`Settings::explain`](crate::Settings::explain) is set.
    pub remarks: &'a [Remark],
}

/// The code before and after a [`Change`].
#[derive(Clone, Copy)]
pub enum Edit<'a> {
    /// By a function pass. Identifiers mean the same in both versions.
    Function {
        /// The module's declarations.
        decls: &'a Declarations,
        /// Which function.
        id: FuncId,
        /// Its body before.
        before: &'a Function,
        /// Its body after.
        after: &'a Function,
    },
    /// By a module pass.
    Module {
        /// The module before.
        before: &'a Module,
        /// The module after.
        after: &'a Module,
    },
}

impl<'a> Edit<'a> {
    /// The name of the function, if only one was open to change.
    pub fn function_name(self) -> Option<&'a str> {
        match self {
            Edit::Function { decls, id, .. } => Some(&decls.functions[id].name),
            Edit::Module { .. } => None,
        }
    }

    /// The text before and after. Watched functions are [pinned](text::pin), so only edited lines differ.
    pub fn texts(self) -> [String; 2] {
        match self {
            Edit::Function { decls, id, before, after } => {
                [before, after].map(|func| text::print_function(decls, id, func))
            }
            Edit::Module { before, after } => [before, after].map(text::print_code),
        }
    }
}

/// Numbers the changes, for `bisect` and the observer. With one, functions take their turns in order.
pub(super) struct Watcher<'a> {
    pub(super) limit: Option<usize>,
    pub(super) observer: Option<&'a mut dyn FnMut(&Change<'_>)>,
    pub(super) changes: usize,
    pub(super) last: Option<(String, Option<String>)>,
}

impl Watcher<'_> {
    /// Call before a pass. Says whether the observer will want the code as it is now.
    pub(super) fn admit(&self) -> Result<bool, Stop> {
        if self.limit == Some(self.changes) { Err(Stop::Bisected) } else { Ok(self.observer.is_some()) }
    }

    /// Call after a pass that changed something.
    pub(super) fn count(
        &mut self,
        pass: &str,
        function: Option<String>,
        edit: Option<Edit<'_>>,
        remarks: &[Remark],
    ) {
        self.changes += 1;
        self.last = Some((pass.to_owned(), function));
        if let (Some(observer), Some(edit)) = (&mut self.observer, edit) {
            observer(&Change { number: self.changes, pass, edit, remarks });
        }
    }
}

/// How far a run has come.
#[derive(Debug, Default)]
pub struct Progress {
    stage: Mutex<(String, usize)>,
    done: AtomicUsize,
}

impl Progress {
    /// Starts a stage that has to get through `total` units of work; 0 if that is unknown.
    pub fn begin(&self, stage: String, total: usize) {
        *self.stage.lock().expect("nothing panics under the lock") = (stage, total);
        self.done.store(0, Relaxed);
    }

    /// Records that some units of the stage are done.
    pub fn advance(&self, units: usize) {
        self.done.fetch_add(units, Relaxed);
    }

    /// The stage, and the percentage of it that is done if that is known.
    pub fn now(&self) -> (String, Option<usize>) {
        let (stage, total) = self.stage.lock().expect("nothing panics under the lock").clone();
        (stage, (self.done.load(Relaxed) * 100).checked_div(total))
    }
}
