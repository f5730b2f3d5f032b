//! Keeps a module pass to some of the functions.
//!
//! The pass runs on a sealed copy of the module. There unseen code may call any function and touch any global, so
//! each function must keep its behaviour by itself, and any of the new bodies is right beside the old ones.

use std::hash::BuildHasher;

use quad_ir::Module;
use rustc_hash::FxBuildHasher;

use crate::{ModuleContext, Settings};

/// Takes from what `run` makes of `module` only the bodies that `is_chosen`, with the remarks about them.
///
/// New bodies need their declarations. So if those change, a built-in pass is left out and any other fails.
pub(super) fn confine(
    module: &mut Module,
    cx: &mut ModuleContext<'_>,
    is_chosen: &dyn Fn(&str) -> bool,
    is_builtin: bool,
    run: impl FnOnce(&mut Module, &mut ModuleContext<'_>) -> Result<(), String>,
) -> Result<(), String> {
    let settings = Settings { closed_world: false, ..*cx.settings };
    let (mut copy, mut own) = (module.clone(), ModuleContext::new(&settings));
    copy.decls.is_sealed = true;
    let chosen = copy.functions().filter(|&(id, _)| is_chosen(&module.decls.functions[id].name));
    let versions: Vec<_> = chosen.map(|(id, func)| (id, func.version())).collect();
    run(&mut copy, &mut own)?;

    copy.decls.is_sealed = module.decls.is_sealed;
    if FxBuildHasher.hash_one(&copy.decls) != FxBuildHasher.hash_one(&module.decls) {
        let reason = "it changes the declarations, so it cannot be kept to some functions";
        return if is_builtin { Ok(()) } else { Err(reason.to_owned()) };
    }
    for (id, version) in versions {
        if let Some(body) = copy.bodies[id].take().filter(|body| body.version() != version) {
            module.bodies[id] = Some(body);
        }
    }
    let remarks = own.record.remarks.into_iter();
    cx.record.remarks.extend(remarks.filter(|it| it.function.as_deref().map_or(!is_builtin, is_chosen)));
    Ok(())
}
