//! Passes over the values that a function computes.

mod coalesce;
mod copy_prop;
mod cse;
mod dse;
mod pre;
mod sccp;
mod sink;
mod split_regs;
mod values;

pub use coalesce::Coalesce;
pub use copy_prop::CopyProp;
pub use cse::Cse;
pub use dse::Dse;
pub use pre::Pre;
pub use sccp::Sccp;
pub use sink::Sink;
pub use split_regs::SplitRegs;
pub use values::{Algebra, Checks, Gvn, Ranges, Values};
