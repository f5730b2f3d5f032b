//! The record of edits.

use std::sync::atomic::{AtomicU64, Ordering};

/// The state of a function at one moment. Equal versions mean that nothing was edited in between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    function: u64,
    quads: u64,
    flow: u64,
}

impl Version {
    /// Whether the blocks, their order and their edges are the same in both versions.
    pub fn same_flow(self, other: Version) -> bool {
        (self.function, self.flow) == (other.function, other.flow)
    }
}

/// Each function counts under its own number, so that replacing one by another is seen as an edit.
#[derive(Debug)]
pub(super) struct Edits(Version);

impl Edits {
    pub(super) fn version(&self) -> Version {
        self.0
    }

    #[inline]
    pub(super) fn record(&mut self, changes_flow: bool) {
        self.0.quads += 1;
        self.0.flow += u64::from(changes_flow);
    }
}

impl Default for Edits {
    fn default() -> Edits {
        static FUNCTIONS: AtomicU64 = AtomicU64::new(0);
        Edits(Version { function: FUNCTIONS.fetch_add(1, Ordering::Relaxed), quads: 0, flow: 0 })
    }
}

impl Clone for Edits {
    fn clone(&self) -> Edits {
        Edits::default()
    }
}
