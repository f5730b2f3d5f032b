//! The immediates of quads on records and arrays.

use super::Effects;
use crate::TypeId;

/// One field of a record, or the elements of an array.
///
/// The object's register may have a wider type than `owner`. It is then a fault if the object is no `owner`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// A type that has the field, or the type of the array.
    pub owner: TypeId,
    /// The position of the field, counting those that the record inherits. 0 for an array.
    pub index: u16,
    /// Whether reading a packed one extends the sign. False for every other access.
    pub signed: bool,
    /// What happens on null, or out of bounds.
    pub on_failure: OnFailure,
}

/// What a quad on objects does if it meets null, an index out of bounds, a negative length or the wrong type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OnFailure {
    /// It traps.
    Trap,
    /// It throws.
    Throw,
    /// It is a fault, so the quad checks nothing. A pass that proves that a quad cannot fail makes it so.
    Fault,
}

impl OnFailure {
    /// The effect of a quad that may fail in this way.
    pub fn effects(self) -> Effects {
        match self {
            OnFailure::Trap => Effects::MAY_TRAP,
            OnFailure::Throw => Effects::MAY_THROW,
            OnFailure::Fault => Effects::MAY_FAULT,
        }
    }
}
