//! Passes that move values between memory and registers.

mod promote;

pub use promote::Promote;
