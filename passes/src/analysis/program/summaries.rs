//! What a call to each function may do.
//!
//! A function may do whatever its quads and its callees may. One that has a loop, or can reach recursion,
//! may also never return. An exception that a handler is sure to take does not count, and nor does taking it.

use quad_ir::{
    Block, Callee, Declarations, Effects, EntityRef, EntitySet, FuncId, Function, Groups, Handles, Module,
    Op, Origin,
};
use rayon::prelude::*;

/// The effects of calling each function that has a body. The default knows of none.
#[derive(Clone, Debug, Default)]
pub struct Summaries {
    effects: Vec<Option<Effects>>,
    never_returning: EntitySet<FuncId>,
}

impl Summaries {
    /// Summarises every body in `module`.
    pub fn new(module: &Module) -> Summaries {
        let count = module.decls.functions.len();
        let bodies: Vec<_> = module.functions().collect();
        let own: Vec<_> =
            bodies.par_iter().with_min_len(64).map(|(_, func)| scan(func, &module.decls)).collect();

        let mut effects = vec![None; count];
        let mut calls = Vec::new();
        let mut open_calls = vec![0; count];
        let mut never_returning = EntitySet::new();
        for (&(id, func), (own, callees)) in bodies.iter().zip(own) {
            let returns = |block| matches!(func.terminator(block).op, Op::Return | Op::TailCall(_) | Op::End);
            never_returning.extend((!func.blocks().rev().any(returns)).then_some(id));
            effects[id.index()] = Some(own);
            open_calls[id.index()] = callees.len();
            calls.extend(callees.into_iter().map(|(callee, stopped)| (callee, (id, stopped))));
        }
        let callers = Groups::new(count, &calls);

        // Peel the call graph from its leaves. What is left reaches a cycle.
        let ids = || bodies.iter().map(|&(id, _)| id);
        let mut work: Vec<FuncId> = ids().filter(|id| open_calls[id.index()] == 0).collect();
        while let Some(callee) = work.pop() {
            for &(caller, _) in &callers[callee] {
                open_calls[caller.index()] -= 1;
                work.extend((open_calls[caller.index()] == 0).then_some(caller));
            }
        }
        for id in ids().filter(|id| open_calls[id.index()] > 0) {
            effects[id.index()] = effects[id.index()].map(|own| own | Effects::MAY_NOT_RETURN);
        }

        work.extend(ids());
        while let Some(callee) = work.pop() {
            let of_callee = effects[callee.index()].unwrap_or_default();
            for &(caller, stopped) in &callers[callee] {
                let inherited = of_callee - stopped;
                if let Some(own) = effects[caller.index()].as_mut().filter(|own| !own.contains(inherited)) {
                    *own |= inherited;
                    work.push(caller);
                }
            }
        }
        Summaries { effects, never_returning }
    }

    /// What calling `id` may do, if it has been summarised.
    #[inline]
    pub fn of(&self, id: FuncId) -> Option<Effects> {
        *self.effects.get(id.index())?
    }

    /// Whether a call of `id` is known not to come back, other than by an exception.
    #[inline]
    pub fn never_returns(&self, id: FuncId) -> bool {
        self.never_returning.contains(id)
    }
}

/// The effects of a function's own quads, and the callees with bodies that may add to them, each with the effects
/// that stop at its call.
fn scan(func: &Function, decls: &Declarations) -> (Effects, Vec<(FuncId, Effects)>) {
    // Any quad may read an unset register, so no call may be run where it was not.
    let mut effects = Effects::MAY_FAULT;
    let mut callees = Vec::new();
    let mut seen = EntitySet::new();
    for block in func.blocks() {
        seen.insert(block);
        // Every cycle has an edge that goes up the layout.
        if func.successors(block).iter().any(|&target| seen.contains(target)) {
            effects |= Effects::MAY_NOT_RETURN;
        }
        let catches_all = catches_all(func, block);
        for quad in func.quads(block) {
            let is_caught = catches_all && (quad.op.is_terminator() || func.is_guarded(quad.id));
            let stopped = if is_caught { Effects::MAY_THROW } else { Effects::empty() };
            match quad.op.callee() {
                Some(Callee::Direct(callee)) => match &decls.functions[callee].origin {
                    Origin::Defined => callees.push((callee, stopped)),
                    origin => effects |= origin.effects() - stopped,
                },
                // What a failure throws is a new object.
                _ if let Op::Caught(_) = quad.op => {
                    if quad.defs.iter().any(|&def| func.type_of(def).as_managed().is_some()) {
                        effects |= Effects::ALLOCATES;
                    }
                }
                _ => effects |= func.effects(quad, decls) - stopped,
            }
        }
        if effects.is_all() {
            return (effects, Vec::new());
        }
    }
    (effects, callees)
}

fn catches_all(func: &Function, block: Block) -> bool {
    let mut landings = func.handlers(block).iter().filter_map(|&handler| func.landing(handler));
    landings.any(|caught| caught.op == Op::Caught(Handles::Any))
}
