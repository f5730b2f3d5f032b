//! The built-in passes, a file each.

mod coalesce;
pub mod control;
mod copy_prop;
mod cse;
mod dse;
mod loops;
pub mod program;
mod promote;
mod sccp;
mod shape;
mod simplify_cfg;
mod sink;
mod split_regs;
mod values;

pub use coalesce::Coalesce;
pub use copy_prop::CopyProp;
pub use cse::{Cse, Pre};
pub use dse::Dse;
pub use loops::{DeleteLoops, Induction, Licm, Rotate, SinkStores, Unroll};
pub use promote::Promote;
pub use sccp::Sccp;
pub use simplify_cfg::SimplifyCfg;
pub use sink::Sink;
pub use split_regs::SplitRegs;
pub use values::{Algebra, Gvn, Ranges, Values};

use crate::Registry;

pub(crate) fn register(registry: Registry) -> Registry {
    let registry = registry
        .function_pass(Dse::default())
        .function_pass(Cse)
        .function_pass(CopyProp)
        .function_pass(SimplifyCfg)
        .function_pass(Sccp)
        .function_pass(DeleteLoops)
        .function_pass(Induction)
        .function_pass(Licm::default())
        .function_pass(Rotate::default())
        .function_pass(SinkStores)
        .function_pass(Unroll::default())
        .function_pass(Pre::default())
        .function_pass(Promote)
        .function_pass(Sink)
        .function_pass(Coalesce)
        .function_pass(SplitRegs)
        .function_pass(Algebra)
        .function_pass(Gvn)
        .function_pass(Ranges)
        .function_pass(Values::default());
    program::register(control::register(registry))
}
