//! Dead-store elimination: removes assignments and stores whose values nothing observes.
//!
//! Marking starts from the quads that have an observable effect, and goes from each marked quad to the
//! definitions that reach its operands. What is never marked is swept. A cycle of assignments that feeds only
//! itself is never marked, so it goes too. A quad that may trap, throw or not return is an effect, and stays.
//!
//! A store is not an effect if [`overwritten`] finds that it is replaced before anyone can look, or if its
//! object is [`private`], in which case it is marked only by a marked load that may read it.

mod overwritten;
mod private;

use quad_ir::{Cfg, EntityRef, Function, Op, Quad, QuadId};

use crate::analysis::{Needed, SafeQuads, Ssa};
use crate::{Context, FunctionPass};
use private::PrivateObjects;

/// The `dse` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dse;

impl FunctionPass for Dse {
    const NAME: &'static str = "dse";
    const SUMMARY: &'static str = "Remove assignments and stores whose values are never observed";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let (cfg, ssa) = (cx.analysis::<Cfg>(func), cx.analysis::<Ssa>(func));
        let safe = cx.analysis::<SafeQuads>(func);
        let overwritten = overwritten::find(func, cx);
        let mut private = PrivateObjects::new(func, cx);
        let reachable = || cfg.reverse_postorder().iter().flat_map(|&block| func.quads(block));

        let mut marks = Marks::new(func, &ssa);
        let mut candidates = Vec::with_capacity(func.quad_count());
        reachable().filter(|quad| !overwritten.contains_key(&quad.id)).for_each(|quad| {
            let is_effect = quad.op.is_terminator() || !safe.effects(func, quad, cx).is_removable();
            if is_effect && !private.defer(quad) {
                marks.mark(func, quad.id);
            } else {
                candidates.push(quad.id);
            }
        });
        while let Some(needed) = marks.next_definition() {
            marks.mark(func, needed);
            private.writes_needed_by(func.quad(needed), |write| marks.mark(func, write));
        }

        candidates.retain(|&id| !marks.quads[id.index()]);
        if cx.is_explaining() {
            for quad in reachable() {
                explain(func, cx, &marks, quad, overwritten.get(&quad.id).copied());
            }
        }
        cx.count("removed", candidates.len() + overwritten.len());
        candidates.into_iter().chain(overwritten.into_keys()).for_each(|id| func.remove(id));
    }
}

struct Marks<'a> {
    ssa: &'a Ssa,
    quads: Vec<bool>,
    values: Needed,
}

impl<'a> Marks<'a> {
    fn new(func: &Function, ssa: &'a Ssa) -> Self {
        Marks { ssa, quads: vec![false; func.quad_bound()], values: Needed::new(ssa) }
    }

    #[inline(always)]
    fn mark(&mut self, func: &Function, id: QuadId) {
        if !std::mem::replace(&mut self.quads[id.index()], true) {
            self.ssa.uses(func, id).for_each(|value| self.values.insert(value));
        }
    }

    /// The next quad that defines a needed value.
    #[inline]
    fn next_definition(&mut self) -> Option<QuadId> {
        loop {
            let value = self.values.take()?;
            match self.ssa.definition(value) {
                None => self.ssa.inputs(value).iter().for_each(|&input| self.values.insert(input)),
                found => return found,
            }
        }
    }
}

fn explain(
    func: &Function,
    cx: &mut Context<'_>,
    marks: &Marks<'_>,
    quad: Quad<'_>,
    overwriter: Option<QuadId>,
) {
    let is_unused = |_| !marks.values.contains(marks.ssa.def(quad.id, 0));
    let fate = match (overwriter, marks.quads[quad.id.index()], quad.op) {
        (Some(later), ..) => {
            let verb = if func.op(later) == Op::Free { "freed" } else { "overwritten" };
            return cx.explain(func, quad.id, |show| {
                format!(
                    "`{}` is {verb} on {} before anything can read it; removed",
                    show.quad(quad.id),
                    show.line(later)
                )
            });
        }
        (_, false, Op::Store) => "stores to a private object that is not read afterwards; removed",
        (_, false, Op::Free) => "frees an allocation that is never read; removed with it",
        (_, false, Op::Call(_)) => "has no effect and no result that is needed; removed",
        (_, false, _) => "gives a value that nothing observable depends on; removed",
        (_, true, Op::Call(_) | Op::Intrinsic(_)) if quad.def().is_some_and(is_unused) => {
            "gives an unused value, but may have an effect or never return; kept"
        }
        (_, true, _) if quad.def().is_some_and(is_unused) => "gives an unused value, but may trap; kept",
        _ => return,
    };
    cx.explain(func, quad.id, |show| format!("`{}` {fate}", show.quad(quad.id)));
}
