//! Partial-redundancy elimination, by [lazy code motion](super::Later).
//!
//! ```text
//!    if c goto L              if c goto M
//!    x = a + b                t = a + b; x = t; goto L
//!                    =>    M: t = a + b
//! L: y = a + b             L: y = t
//! ```
//!
//! The expression is computed on each edge that the analysis names, which makes its other computations fully
//! redundant, and common-subexpression elimination then removes those. Every path from such an edge was going to
//! compute it with the same operands, so no path computes it more often than before.
//!
//! The books stop there. But a path can also trap, or never end, before it gets to the expression. So only an
//! expression that can neither trap nor fault is moved.

use std::rc::Rc;

use quad_ir::{Block, Cfg, Effects, Function, Op, Place, QuadId, SecondaryMap};

use super::{Anticipated, AvailableExprs, Later, reuse_available, solve_if_it_fits};
use crate::analysis::{ExprId, ExpressionSets, Expressions, MaybeUnset, Ssa};
use crate::dataflow::BitSet;
use crate::{Context, FunctionPass};

/// The `lcm` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lcm;

/// An edge, with the quads to copy onto it. The edge into the function has no source.
type Insertion = (Option<Block>, Block, Vec<QuadId>);

impl FunctionPass for Lcm {
    const NAME: &'static str = "lcm";
    const SUMMARY: &'static str = "Remove partial redundancies by lazy code motion, as the books do";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let Some(insertions) = plan(func, cx) else { return };
        for (_, target, quads) in &insertions {
            cx.count("inserted", quads.len());
            for &id in quads {
                cx.explain(func, id, |show| {
                    let (text, target) = (show.expression(id), show.block(*target));
                    format!(
                        "every path from `{target}` to the end computes `{text}`; computed on an edge into it"
                    )
                });
            }
        }
        for (source, target, quads) in insertions {
            let block = match source {
                Some(source) if func.terminator(source).op == Op::Jump(target) => source,
                Some(source) => func.split_edge(source, target),
                None => {
                    let entry = func.add_block_before(target);
                    func.push(entry, Op::Jump(target), &[], &[]);
                    entry
                }
            };
            for id in quads {
                let (copy, ty) = (func.duplicate(id, Place::End(block)), func.type_of(func.quad(id).defs[0]));
                let temporary = func.add_reg(ty);
                func.rewrite_defs(copy, |_| temporary);
            }
        }
        reuse_available(func, cx, "is now available on every path");
    }
}

fn plan(func: &Function, cx: &mut Context<'_>) -> Option<Vec<Insertion>> {
    let (cfg, table) = (cx.analysis::<Cfg>(func), cx.analysis::<Expressions>(func));
    let models = movable(func, cx, &table);
    let members = table.iter().filter(|&id| models[id].is_some()).collect();
    let sets = ExpressionSets::of(func, Rc::clone(&table), members);

    let anticipated = solve_if_it_fits(Anticipated::new(func, &cfg, sets.clone()), func, cx)?;
    let available = solve_if_it_fits(AvailableExprs(sets.clone()), func, cx)?;
    let later = solve_if_it_fits(Later::new(func, &anticipated, &available), func, cx)?;

    // Nothing can be put on an edge to a handler, so an expression that needs that stays as it is. So does one that
    // only code that cannot run would gain from.
    let (mut stuck, mut gains) = (BitSet::empty(sets.members().len()), BitSet::empty(sets.members().len()));
    let mut edges = vec![(None, func.entry())];
    for &block in cfg.reverse_postorder() {
        func.handlers(block).iter().for_each(|&it| _ = stuck.union_with(&later.insertions(Some(block), it)));
        edges.extend(cfg.successors(block).iter().map(|&target| (Some(block), target)));
        gains.union_with(&later.deletions(block));
    }
    gains.subtract(&stuck);
    let insertions = edges.into_iter().map(|(source, target)| {
        let inserted = later.insertions(source, target);
        let bits = inserted.iter().filter(|&bit| gains.contains(bit));
        (source, target, Vec::from_iter(bits.filter_map(|bit| models[sets.members()[bit]])))
    });
    Some(insertions.filter(|(.., quads)| !quads.is_empty()).collect())
}

/// For each expression that may run early, a quad that computes it.
fn movable(
    func: &Function,
    cx: &mut Context<'_>,
    table: &Expressions,
) -> SecondaryMap<ExprId, Option<QuadId>> {
    let (cfg, ssa, unset) =
        (cx.analysis::<Cfg>(func), cx.analysis::<Ssa>(func), cx.analysis::<MaybeUnset>(func));
    let (mut models, mut risky) = (SecondaryMap::new(), Vec::new());
    for quad in cfg.reverse_postorder().iter().flat_map(|&block| func.quads(block)) {
        let Some(expression) = table.computed_by(quad.id).filter(|_| quad.def().is_some()) else { continue };
        models[expression] = Some(quad.id);
        if !Effects::READS.contains(cx.effects(func, quad)) || !unset.has_sure_operands(func, &ssa, quad.id) {
            risky.push(expression);
        }
    }
    risky.into_iter().for_each(|expression| models[expression] = None);
    models
}
