//! The built-in passes, a file each.

use crate::Registry;

pub(crate) fn register(registry: Registry) -> Registry {
    registry
}
