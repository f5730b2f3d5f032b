//! Saying why a fragment that assigns only temporaries optimises to nothing.

use indexmap::IndexSet;
use quad_ir::{Diagnostic, EntitySet, Function, Module, Op, Reg, is_temporary_name};

/// The names of what a fragment seems meant to compute, though none of it is live at its end.
pub struct UnusedResults(Vec<String>);

impl UnusedResults {
    /// There are some only if `module` is a fragment with no effect, which assigns only dead temporaries.
    pub fn find(module: &Module) -> Option<UnusedResults> {
        let (_, func) = module.functions().next().filter(|_| module.decls.is_fragment)?;
        let is_effect = |op: Op| {
            op.is_store() || op.callee().is_some() || matches!(op, Op::Print | Op::Return | Op::Intrinsic(_))
        };
        let assigned: IndexSet<Reg> = assignments(func).collect();
        let mut live = func.live_out().iter().filter_map(|operand| operand.reg());
        let is_variable = |&reg: &Reg| func.reg_name(reg).is_some_and(|name| !is_temporary_name(name));
        if func.all_quads().any(|quad| is_effect(quad.op))
            || assigned.iter().any(is_variable)
            || live.any(|reg| assigned.contains(&reg))
        {
            return None;
        }
        let mut unread = EntitySet::new();
        for quad in func.all_quads() {
            quad.uses().for_each(|reg| _ = unread.remove(reg));
            quad.defs.iter().for_each(|&reg| _ = unread.insert(reg));
        }
        let results: Vec<Reg> = assigned.into_iter().filter(|&reg| unread.contains(reg)).collect();
        // A loop may read all that it assigns.
        let results = if results.is_empty() { vec![assignments(func).last()?] } else { results };
        Some(UnusedResults(
            results.into_iter().filter_map(|reg| func.reg_name(reg)).map(str::to_owned).collect(),
        ))
    }

    /// A warning, if `optimised` has lost one of them.
    pub fn warning(&self, optimised: &Module) -> Option<Diagnostic> {
        let (_, func) = optimised.functions().next()?;
        let kept: IndexSet<&str> = assignments(func).filter_map(|reg| func.reg_name(reg)).collect();
        self.0.iter().any(|name| !kept.contains(name.as_str())).then(|| {
            Diagnostic::warning("nothing is live among the registers that this fragment assigns").with_hint(
                format!(
                    "temporaries are dead at its end; `--live-out {}` keeps the result",
                    self.0.join(",")
                ),
            )
        })
    }
}

fn assignments(func: &Function) -> impl Iterator<Item = Reg> {
    func.all_quads().flat_map(|quad| quad.defs.iter().copied())
}
