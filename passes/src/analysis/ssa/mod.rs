//! What registers hold: SSA form as an overlay, and what follows from it.

mod assignments;
mod contents;
mod joins;
mod live_sets;
mod locals;
mod needed;
mod overlay;
mod range;
mod safe_quads;
mod scoped;
mod users;

pub use contents::Contents;
pub use joins::Joins;
pub use live_sets::LiveSets;
pub use locals::Locals;
pub use needed::Needed;
pub use overlay::{Source, Ssa, Value};
pub use range::Range;
pub use safe_quads::SafeQuads;
pub use scoped::Scoped;
pub use users::{MaybeUnset, User, Users};
