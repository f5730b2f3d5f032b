//! Facts about functions and modules.
//!
//! The textbook analyses are written on the [dataflow framework](crate::dataflow), are exact, and take
//! space for every block times every fact. Beside them are sparse forms that passes use on functions of
//! any size.

mod dominators;
mod live_sets;
mod liveness;
mod loops;
mod summaries;

pub use dominators::Dominators;
pub use live_sets::LiveSets;
pub use liveness::Liveness;
pub use loops::{Loop, Loops};
pub use summaries::Summaries;

use quad_ir::{Cfg, Function};

use crate::{Analysis, Context};

impl Analysis for Cfg {
    const FLOW_ONLY: bool = true;

    fn compute(func: &Function, _: &mut Context<'_>) -> Cfg {
        Cfg::new(func)
    }
}
