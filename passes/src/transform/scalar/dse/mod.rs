//! Dead-store elimination: removes assignments and stores whose values nothing observes.
//!
//! Marking starts from the quads that have an observable effect, and goes from each marked quad to the
//! definitions that reach its operands. What is never marked is swept. A cycle of assignments that feeds only
//! itself is never marked, so it goes too. A quad that may trap, throw or not return is an effect, and stays.
//!
//! A store is not an effect if [`overwritten`] finds that it is replaced before anyone can look, or if its
//! object is [`private`], in which case it is marked only by a marked load that may read it. With the option
//! `branches`, a branch is not an effect either if it is [idle](branches).

mod branches;
mod overwritten;
mod private;

use quad_ir::{Block, Cfg, EntityRef, Function, Op, Quad, QuadId};

use crate::analysis::{Needed, SafeQuads, Ssa};
use crate::transform::control::SimplifyCfg;
use crate::{Context, FunctionPass, Options};
use branches::IdleBranches;
use private::PrivateObjects;

/// The `dse` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dse {
    /// Whether to remove branches that guard only dead quads, and then simplify the flow graph.
    pub branches: bool,
}

impl FunctionPass for Dse {
    const NAME: &'static str = "dse";
    const SUMMARY: &'static str = "Remove assignments and stores whose values are never observed";
    const MAY_ADD_EFFECTS: bool = false;

    fn configure(&mut self, options: &mut Options) -> Result<(), String> {
        options.read("branches", &mut self.branches)
    }

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let (cfg, ssa) = (cx.analysis::<Cfg>(func), cx.analysis::<Ssa>(func));
        let safe = cx.analysis::<SafeQuads>(func);
        let overwritten = overwritten::find(func, cx);
        let mut private = PrivateObjects::new(func, cx);
        let blocks = || cfg.reverse_postorder().iter().copied();

        let mut marks = Marks::new(func, &ssa);
        let mut candidates = Vec::with_capacity(func.quad_count());
        let mut has_effect = vec![false; func.block_bound()];
        for block in blocks() {
            for quad in
                func.quads(block).filter(|it| !it.op.is_terminator() && !overwritten.contains_key(&it.id))
            {
                if safe.effects(func, quad, cx).is_removable() || private.defer(quad) {
                    candidates.push(quad.id);
                } else {
                    marks.mark(func, quad.id);
                    has_effect[block.index()] = true;
                }
            }
        }
        let find = || IdleBranches::find(func, &cfg, |block| has_effect[block.index()]);
        let mut idle = (self.branches && cfg.reverse_postorder().len() > 1).then(find).unwrap_or_default();
        let mut branches = Vec::new();
        for block in blocks() {
            match idle.meeting(block) {
                Some(meeting) => branches.push((block, meeting)),
                None => marks.mark(func, func.terminator(block).id),
            }
        }
        while let Some(needed) = marks.next_definition() {
            marks.mark_with_branches(func, &mut idle, needed);
            private.writes_needed_by(func.quad(needed), |write| {
                marks.mark_with_branches(func, &mut idle, write)
            });
        }

        candidates.retain(|&id| !marks.quads[id.index()]);
        branches.retain(|&(block, _)| !marks.quads[func.terminator(block).id.index()]);
        if cx.is_explaining() {
            for quad in blocks().flat_map(|block| func.quads(block)) {
                explain(func, cx, &marks, quad, overwritten.get(&quad.id).copied());
            }
        }
        cx.count("removed", candidates.len() + overwritten.len() + branches.len());
        candidates.into_iter().chain(overwritten.into_keys()).for_each(|id| func.remove(id));
        if !branches.is_empty() {
            branches.into_iter().for_each(|(block, meeting)| func.replace_with_jump(block, meeting));
            SimplifyCfg.run(func, cx);
        }
    }
}

struct Marks<'a> {
    ssa: &'a Ssa,
    quads: Vec<bool>,
    values: Needed,
    /// Blocks whose idle branches are about to be marked.
    deciders: Vec<Block>,
}

impl<'a> Marks<'a> {
    fn new(func: &Function, ssa: &'a Ssa) -> Self {
        Marks { ssa, quads: vec![false; func.quad_bound()], values: Needed::new(ssa), deciders: Vec::new() }
    }

    #[inline(always)]
    fn mark(&mut self, func: &Function, id: QuadId) {
        if !std::mem::replace(&mut self.quads[id.index()], true) {
            self.ssa.uses(func, id).for_each(|value| self.values.insert(value));
        }
    }

    /// Marks a quad, and the idle branches that decide whether it runs.
    #[inline]
    fn mark_with_branches(&mut self, func: &Function, idle: &mut IdleBranches, id: QuadId) {
        self.mark(func, id);
        self.deciders.extend(idle.take_deciders(func.block_of(id)));
        while let Some(block) = self.deciders.pop() {
            self.mark(func, func.terminator(block).id);
            self.deciders.extend(idle.take_deciders(block));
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
        (_, false, Op::Branch { .. } | Op::Switch(_)) => "decides nothing observable; removed",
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
