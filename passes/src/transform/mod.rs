//! The built-in passes, a file each.

pub mod control;
pub mod loops;
pub mod memory;
pub mod program;
pub mod scalar;

use control::SimplifyCfg;
use loops::{DeleteLoops, Induction, Licm, Rotate, SinkStores, Unroll};
use memory::Promote;
use scalar::{Algebra, Coalesce, CopyProp, Cse, Dse, Gvn, Pre, Ranges, Sccp, Sink, SplitRegs, Values};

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
