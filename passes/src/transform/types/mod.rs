//! Passes over the types of managed references, which make casts needless and then remove them.

mod drop_casts;
mod narrow_regs;

use quad_ir::{Callee, Declarations, Function};

pub use drop_casts::DropCasts;
pub use narrow_regs::NarrowRegs;

/// The signature that an indirect call expects, or that of the function that a direct one calls.
fn signature_of(decls: &Declarations, callee: Callee) -> &quad_ir::Signature {
    match callee {
        Callee::Direct(id) => decls.signature(id),
        Callee::Ref(signature) | Callee::Table(_, signature) => &decls.signatures[signature],
    }
}

/// Whether these passes can have anything to do.
fn has_objects(func: &Function, decls: &Declarations) -> bool {
    !decls.types.is_empty() && func.regs().any(|reg| func.type_of(reg).as_managed().is_some())
}
