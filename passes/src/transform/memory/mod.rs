//! Passes that move values between memory and registers.

mod fold_stores;
mod promote;

pub use fold_stores::FoldStores;
pub use promote::Promote;
