//! The built-in passes, a file each.

mod copy_prop;
mod cse;
mod dse;
mod sccp;
mod simplify_cfg;

pub use copy_prop::CopyProp;
pub use cse::Cse;
pub use dse::Dse;
pub use sccp::Sccp;
pub use simplify_cfg::SimplifyCfg;

use crate::Registry;

pub(crate) fn register(registry: Registry) -> Registry {
    registry
        .function_pass(Dse)
        .function_pass(Cse)
        .function_pass(CopyProp)
        .function_pass(SimplifyCfg)
        .function_pass(Sccp)
}
