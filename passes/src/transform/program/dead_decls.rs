//! Removes the functions, imports, globals and data that nothing can reach.
//!
//! ```text
//! func unused() { … }        =>
//! func main() { print 1 }          func main() { print 1 }
//! ```
//!
//! Marking starts from what the outside can name and what segments hold, and follows every mention in a
//! marked body or initial value. What stays unmarked has no part in any run.

use quad_ir::{
    Callee, DataId, Declarations, FuncId, GlobalId, GlobalSource, Groups, Init, Module, Op, Placement,
    Selection,
};

use super::{name, scan_bodies};
use crate::analysis::{Exposure, segment_inits};
use crate::{ModuleContext, ModulePass};

/// The `dead-decls` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeadDecls;

impl ModulePass for DeadDecls {
    const NAME: &'static str = "dead-decls";
    const SUMMARY: &'static str = "Remove the functions, imports, globals and data that nothing can reach";

    fn run(&self, module: &mut Module, cx: &mut ModuleContext<'_>) -> Result<(), String> {
        if module.decls.is_sealed {
            cx.explain(|| "every declaration stays, because unread parts may refer to it".to_owned());
            return Ok(());
        }
        let kept = mark(module, &Exposure::new(&module.decls));
        if report(&module.decls, &kept, cx) > 0 {
            let segments = module.decls.segments.elements.iter_mut();
            for segment in segments.filter(|segment| segment.placement == Placement::Declared) {
                segment.items.retain(|item| match *item {
                    Init::Func(id) => kept.functions.contains(id),
                    Init::Global(id) => kept.globals.contains(id),
                    _ => true,
                });
            }
            module.retain(&kept);
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Mention {
    Function(FuncId),
    Global(GlobalId),
    Data(DataId),
}

impl Mention {
    fn in_op(op: Op) -> Option<Mention> {
        match op {
            Op::Call(Callee::Direct(id)) | Op::TailCall(Callee::Direct(id)) | Op::FuncRef(id) => {
                Some(Mention::Function(id))
            }
            Op::GetGlobal(id) | Op::SetGlobal(id) => Some(Mention::Global(id)),
            Op::DataRef(id) => Some(Mention::Data(id)),
            _ => None,
        }
    }

    fn in_init(init: &Init) -> Option<Mention> {
        match *init {
            Init::Func(id) => Some(Mention::Function(id)),
            Init::Global(id) => Some(Mention::Global(id)),
            Init::Const(_) | Init::Untranslated(_) => None,
            Init::Expression(_) => todo!(),
        }
    }
}

fn mark(module: &Module, exposure: &Exposure) -> Selection {
    let decls = &module.decls;
    let mentions = scan_bodies(module, |id, func, found| {
        found.extend(func.all_quads().filter_map(|quad| Some((id, Mention::in_op(quad.op)?))));
    });
    let mentions = Groups::new(decls.functions.len(), &mentions);

    let mut work: Vec<_> = segment_inits(decls).filter_map(Mention::in_init).collect();
    work.extend(decls.functions.keys().filter(|&id| exposure.has_function(id)).map(Mention::Function));
    work.extend(decls.globals.keys().filter(|&id| exposure.has_global(id)).map(Mention::Global));
    work.extend(decls.data.keys().filter(|&id| exposure.has_data(id)).map(Mention::Data));
    let mut kept = Selection::default();
    while let Some(mention) = work.pop() {
        match mention {
            Mention::Function(id) if kept.functions.insert(id) => work.extend(&mentions[id]),
            Mention::Global(id) if kept.globals.insert(id) => {
                if let GlobalSource::Defined(init) = &decls.globals[id].source {
                    work.extend(Mention::in_init(init));
                }
            }
            Mention::Data(id) => kept.data.extend([id]),
            Mention::Function(_) | Mention::Global(_) => {}
        }
    }
    kept
}

/// Explains and counts what is not `kept`, and gives how much that is.
fn report(decls: &Declarations, kept: &Selection, cx: &mut ModuleContext<'_>) -> usize {
    let mut total = 0;
    let mut removed = |counter, sigil, name: &str| {
        cx.explain(|| format!("nothing that can run mentions `{sigil}{name}`"));
        cx.count(counter, 1);
        total += 1;
    };
    for id in decls.functions.keys().filter(|&id| !kept.functions.contains(id)) {
        removed("functions removed", "", name(decls, id));
    }
    for (_, global) in decls.globals.iter().filter(|&(id, _)| !kept.globals.contains(id)) {
        removed("globals removed", "@", &global.name);
    }
    for (_, data) in decls.data.iter().filter(|&(id, _)| !kept.data.contains(id)) {
        removed("data removed", "@", &data.name);
    }
    total
}
