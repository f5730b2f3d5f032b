//! Which steps can be skipped.
//!
//! A pass depends only on the code and its context. So once it has run and changed nothing, it will change
//! nothing until something else does. A `tidy` group is skipped on a looser rule: whenever the code is as that
//! group last left it.

use quad_ir::Version;

/// The passes and the `tidy` groups that need not run on the module, or on one function, until it is edited.
///
/// Each is a bit, by its index in the pipeline. Any past the first 64 always run.
#[derive(Clone, Copy, Default)]
pub(super) struct Skippable {
    passes: u64,
    tidies: u64,
}

fn bit(index: usize) -> u64 {
    1u64.unbounded_shl(index as u32)
}

impl Skippable {
    pub(super) fn has_pass(self, pass: usize) -> bool {
        self.passes & bit(pass) != 0
    }

    /// After a change any step may find new work, the pass that made it included.
    pub(super) fn record_pass(&mut self, pass: usize, changed: bool) {
        *self = if changed {
            Skippable::default()
        } else {
            Skippable { passes: self.passes | bit(pass), ..*self }
        };
    }

    pub(super) fn has_tidy(self, tidy: usize) -> bool {
        self.tidies & bit(tidy) != 0
    }

    pub(super) fn record_tidy(&mut self, tidy: usize) {
        self.tidies |= bit(tidy);
    }

    /// Lets the groups that could be skipped `before` some changes still be skipped.
    pub(super) fn restore_tidies(&mut self, before: Skippable) {
        self.tidies |= before.tidies;
    }
}

/// What could be skipped on one function when its last batch ended. It holds while the version is the same.
#[derive(Clone, Copy, Default)]
pub(super) struct Memo {
    pub(super) version: Option<Version>,
    pub(super) skippable: Skippable,
}
