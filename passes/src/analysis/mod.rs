//! Facts about functions and modules.
//!
//! The textbook analyses are written on the [dataflow framework](crate::dataflow), are exact, and take
//! space for every block times every fact. Beside them are sparse forms that passes use on functions of
//! any size.

mod control;
mod expressions;
mod memory;
mod program;
mod ssa;

pub use control::*;
pub use expressions::*;
pub use memory::*;
pub use program::*;
pub use ssa::*;

use quad_ir::{Cfg, Function};

use crate::{Analysis, Context};

impl Analysis for Cfg {
    const FLOW_ONLY: bool = true;

    fn compute(func: &Function, _: &mut Context<'_>) -> Cfg {
        Cfg::new(func)
    }
}
