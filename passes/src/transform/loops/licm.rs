//! Loop-invariant code motion: a quad that gives the same value in every iteration moves before the loop.
//!
//! ```text
//! L: t = a * b          =>       t = a * b
//!    i = i + t                L: i = i + t
//!    if i < n goto L             if i < n goto L
//! ```
//!
//! Its operands are made outside the loop, and nothing in the loop may write what it loads. It then runs
//! even if the loop would not have reached it, so either it can neither trap nor fault, or the first iteration
//! is sure to run it before anything that could tell the difference. If its register has other assignments,
//! or can be read on a path that misses the quad, the value goes to a new one, and a copy stays behind.

use quad_ir::{Block, Effects, EntityRef, Function, Op, Operand, Operator, Place, Quad, QuadId, Type};
use rustc_hash::FxHashMap;

use super::counting::home;
use super::shape::Shapes;
use crate::analysis::{
    Footprint, Location, Loop, MaybeUnset, PhiPlacement, Regions, SafeQuads, Ssa, Value, is_repeatable,
};
use crate::{Budget, Context, FunctionPass, Options};

/// The `licm` pass.
#[derive(Clone, Copy, Debug)]
pub struct Licm {
    /// Whether to hoist from blocks that some iterations skip.
    speculate: bool,
}

impl Default for Licm {
    fn default() -> Licm {
        Licm { speculate: true }
    }
}

impl FunctionPass for Licm {
    const NAME: &'static str = "licm";
    const SUMMARY: &'static str = "Hoist computations and loads that a loop does not change";
    const MAY_ADD_EFFECTS: bool = false;

    fn configure(&mut self, options: &mut Options) -> Result<(), String> {
        options.read("speculate", &mut self.speculate)
    }

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let Some(shapes) = Shapes::new(func, cx) else { return };
        let ssa = cx.analysis::<Ssa>(func);
        let (regions, safe, unset) = (cx.analysis(func), cx.analysis(func), cx.analysis(func));
        let mut planner = Planner {
            func,
            speculate: self.speculate,
            shapes: &shapes,
            ssa: &ssa,
            regions: &regions,
            safe: &safe,
            unset: &unset,
            levels: cx.budget(16, "a quad may stay in the outer loops of a deep nest"),
            writes: cx.budget(24, "no load leaves a loop that writes to very many places"),
            loops: Vec::new(),
            hoisted: FxHashMap::default(),
            plan: Vec::new(),
        };
        planner.summarise(cx);
        for &block in shapes.dominators.preorder() {
            if let Some(id) = shapes.loops.of(block) {
                planner.visit(cx, id, block);
            }
        }
        let plan = planner.plan;
        cx.count("hoisted", plan.len());
        if !plan.is_empty() {
            let placement = cx.analysis::<PhiPlacement>(func);
            hoist(func, &shapes, &ssa, &placement, &plan);
        }
    }
}

struct LoopFacts {
    spine_end: Block,
    /// What the loop may write; `None` if that is too much to list.
    writes: Option<Vec<(Footprint, QuadId)>>,
    /// What the first iteration may have done before the quad being visited.
    effects_so_far: Effects,
}

struct Planner<'a> {
    func: &'a Function,
    speculate: bool,
    shapes: &'a Shapes,
    ssa: &'a Ssa,
    regions: &'a Regions,
    safe: &'a SafeQuads,
    unset: &'a MaybeUnset,
    /// How many loops one quad may leave, and how many writes are told apart in one loop.
    levels: Budget,
    writes: Budget,
    loops: Vec<LoopFacts>,
    /// The outermost loop that each hoisted value leaves.
    hoisted: FxHashMap<Value, Loop>,
    plan: Vec<(QuadId, Loop)>,
}

impl Planner<'_> {
    fn location(&self, cx: &Context<'_>, quad: Quad<'_>) -> Option<Location> {
        Location::in_ssa(self.func, cx.decls(), self.regions, self.ssa, quad)
    }

    fn summarise(&mut self, cx: &Context<'_>) {
        let (func, loops) = (self.func, &self.shapes.loops);
        // Inside an irreducible cycle, order says nothing of what has run.
        let effects_so_far = if loops.is_reducible() { Effects::empty() } else { Effects::all() };
        let start =
            |id| LoopFacts { spine_end: self.shapes.spine_end(id), writes: Some(Vec::new()), effects_so_far };
        self.loops = loops.iter().map(start).collect();
        for id in loops.iter().rev() {
            let mut writes = self.loops[id.index()].writes.take();
            for quad in loops.own_blocks(id).iter().flat_map(|&block| func.quads(block)) {
                let effects = cx.effects(func, quad);
                if writes.is_some() && effects.intersects(Effects::WRITES) {
                    let written =
                        Footprint::written(func, self.regions, quad, effects, self.location(cx, quad));
                    add_write(&mut writes, (written, quad.id), &self.writes);
                }
            }
            if let Some(parent) = loops.parent(id) {
                let outer = &mut self.loops[parent.index()].writes;
                match &writes {
                    Some(inner) => inner.iter().for_each(|&write| add_write(outer, write, &self.writes)),
                    None => *outer = None,
                }
            }
            self.loops[id.index()].writes = writes;
        }
    }

    fn visit(&mut self, cx: &mut Context<'_>, id: Loop, block: Block) {
        let is_on_spine = self.shapes.dominators.dominates(block, self.loops[id.index()].spine_end);
        for quad in self.func.quads(block) {
            let target = (is_on_spine || self.speculate && cx.costs().is_keeping_free())
                .then(|| self.outermost(cx, quad, id, is_on_spine));
            match target.flatten() {
                Some(left) => {
                    cx.explain(self.func, quad.id, |show| {
                        let header = show.block(self.shapes.loops.header(left));
                        format!("`{}` does not change in the loop at `{header}`; hoisted", show.quad(quad.id))
                    });
                    self.hoisted.extend(quad.def().map(|_| (self.ssa.def(quad.id, 0), left)));
                    self.plan.push((quad.id, left));
                }
                None => self.loops[id.index()].effects_so_far |= cx.effects(self.func, quad),
            }
        }
        // Past an exit or an inner loop, nothing is sure to run.
        if self.shapes.cfg.successors(block).iter().any(|&next| self.shapes.loops.of(next) != Some(id)) {
            self.loops[id.index()].effects_so_far = Effects::all();
        }
    }

    fn is_invariant(&self, value: Value, id: Loop) -> bool {
        let loops = &self.shapes.loops;
        let is_outside = |block| !loops.contains(id, block);
        match self.hoisted.get(&value) {
            Some(&left) => left == id || is_outside(loops.header(left)),
            None => home(self.func, self.ssa, value).is_some_and(|home| home.is_none_or(is_outside)),
        }
    }

    /// The outermost loop that `quad` can leave.
    fn outermost(
        &self,
        cx: &mut Context<'_>,
        quad: Quad<'_>,
        innermost: Loop,
        is_on_spine: bool,
    ) -> Option<Loop> {
        let (func, loops) = (self.func, &self.shapes.loops);
        let is_invariant = |id| self.ssa.uses(func, quad.id).all(|value| self.is_invariant(value, id));
        let effects = cx.effects(func, quad);
        if !is_worth_hoisting(func, cx, quad)
            || !is_repeatable(quad.op, effects)
            || func.is_guarded(quad.id)
            || !is_invariant(innermost)
        {
            return None;
        }
        let read = Footprint::read(func, self.regions, quad, effects, self.location(cx, quad));
        let doubt = if self.unset.has_sure_operands(func, self.ssa, quad.id) {
            Effects::empty()
        } else {
            Effects::MAY_FAULT
        };

        let mut left = None;
        let nest = std::iter::successors(Some(innermost), |&id| loops.parent(id));
        for (_, id) in (1..).zip(nest).take_while(|&(level, _)| self.levels.allows(level)) {
            let facts = &self.loops[id.index()];
            let is_proven = self.safe.witness(quad.id).is_some_and(|witness| !loops.contains(id, witness));
            let risk = (effects | doubt) & (Effects::MAY_LEAVE | Effects::MAY_FAULT);
            let risk = if is_proven { risk - Effects::MAY_TRAP } else { risk };
            let runs_first = id == innermost
                && is_on_spine
                && !facts.effects_so_far.is_all()
                && !risk.conflicts_with(facts.effects_so_far);
            let writer = facts
                .writes
                .as_ref()
                .map(|writes| writes.iter().find(|(written, _)| written.may_overlap(&read)));
            let obstacle = match writer {
                _ if !is_invariant(id) || self.shapes.starts_with_handler(func, id) => break,
                Some(Some(&(_, writer))) => Some(Some(writer)),
                None if !read.is_empty() => break,
                _ => (!risk.is_empty() && !runs_first).then_some(None),
            };
            if let Some(writer) = obstacle {
                if left.is_none() {
                    cx.explain(func, quad.id, |show| match writer {
                        Some(writer) => format!(
                            "what `{}` reads may be overwritten in the loop, on {}; kept",
                            show.expression(quad.id),
                            show.line(writer)
                        ),
                        None => format!(
                            "`{}` is invariant, but may fail and is not known to run first; kept",
                            show.quad(quad.id)
                        ),
                    });
                }
                break;
            }
            left = Some(id);
        }
        left
    }
}

fn add_write(writes: &mut Option<Vec<(Footprint, QuadId)>>, write: (Footprint, QuadId), budget: &Budget) {
    match writes {
        Some(known) if known.iter().any(|it| it.0 == write.0) => {}
        Some(known) if budget.allows(known.len() + 1) => known.push(write),
        _ => *writes = None,
    }
}

fn is_worth_hoisting(func: &Function, cx: &Context<'_>, quad: Quad<'_>) -> bool {
    let costs = cx.costs();
    match quad.op {
        // Only the comparison moves.
        Op::Branch { .. } => {
            costs.branch_comparison > costs.keeping && func.type_of(quad.operands[0]) != Type::BOOL
        }
        // Other passes see through copies.
        Op::Copy => false,
        _ => quad.def().is_some() && costs.is_worth_keeping(func, quad),
    }
}

fn hoist(func: &mut Function, shapes: &Shapes, ssa: &Ssa, placement: &PhiPlacement, plan: &[(QuadId, Loop)]) {
    let mut assignments = vec![0u32; func.reg_bound()];
    // The entry counts as one. A read that it reaches may see what an earlier run of the loop assigned.
    (placement.entry_regs().iter().copied())
        .chain(func.all_quads().flat_map(|quad| quad.defs.iter().copied()))
        .for_each(|reg| assignments[reg.index()] += 1);

    let mut preheaders = FxHashMap::default();
    let mut moved_to = FxHashMap::default();
    for &(id, left) in plan {
        let place = Place::End(*preheaders.entry(left).or_insert_with(|| shapes.preheader(func, left)));
        for index in 0..func.quad(id).operands.len() {
            if let Some(&reg) = ssa.operand(id, index).and_then(|value| moved_to.get(&value)) {
                func.set_operand(id, index, reg);
            }
        }
        let quad = func.quad(id);
        match (quad.op, quad.def()) {
            (Op::Branch { test, targets }, _) => {
                let operands = [quad.operands[0], quad.operands[1]];
                let holds = func.add_reg(Type::BOOL);
                func.insert(place, Op::Compute(test), &[holds], &operands);
                func.replace(
                    id,
                    Op::Branch { test: Operator::Ne, targets },
                    &[],
                    &[holds.into(), Operand::bool(false)],
                );
            }
            (_, Some(result)) if assignments[result.index()] > 1 => {
                let (copy, temporary) = (func.duplicate(id, place), func.add_reg(func.type_of(result)));
                func.rewrite_defs(copy, |_| temporary);
                func.replace_with_copy(id, temporary);
                moved_to.insert(ssa.def(id, 0), temporary);
            }
            _ => func.move_quad(id, place),
        }
    }
}
