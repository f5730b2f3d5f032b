//! What is wrong with a class.

use std::fmt;

use noak::error::DecodeError;

/// Why a class cannot be read.
#[derive(Clone, Debug)]
pub struct Damage(pub String);

pub type Result<T> = std::result::Result<T, Damage>;

impl Damage {
    /// Says where the damage is, from the inside out.
    pub fn within(self, place: impl fmt::Display) -> Damage {
        Damage(format!("{place}: {}", self.0))
    }

    /// Says at which offset of a method's bytecode the damage is.
    pub fn at(self, offset: u32) -> Damage {
        self.within(format_args!("at offset {offset}"))
    }
}

impl From<DecodeError> for Damage {
    fn from(error: DecodeError) -> Damage {
        match error.position() {
            Some(position) => Damage(format!("{} at byte {position}", error.kind())),
            None => Damage(error.kind().to_string()),
        }
    }
}

/// Returns a [`Damage`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::damage::Damage(format!($($message)*)))
    };
}

pub(crate) use refuse;
