//! What registers hold: SSA form as an overlay, and what follows from it.

mod assignments;
mod locals;
mod needed;
mod overlay;
mod phi_placement;
mod range;
mod renaming;
mod safe_quads;
mod scoped;
mod users;

pub(crate) use locals::Locals;
pub(crate) use needed::Needed;
pub use overlay::{Source, Ssa, Value};
pub use phi_placement::PhiPlacement;
pub use range::Range;
pub use renaming::Renaming;
pub use safe_quads::SafeQuads;
pub(crate) use scoped::Scoped;
pub use users::{MaybeUnset, User, Users};
