//! Says why an expression that was computed before is computed again.

use std::collections::VecDeque;

use quad_ir::{Cfg, Function, Op, Quad, QuadId};
use rustc_hash::FxHashSet;

use crate::analysis::{ExprId, Expressions};
use crate::{Context, Show};

/// How many quads back a candidate still counts as near.
const HORIZON: usize = 400;

pub(super) fn explain(func: &Function, cx: &mut Context<'_>) {
    let (cfg, table) = (cx.analysis::<Cfg>(func), cx.analysis::<Expressions>(func));
    for quad in func.all_quads().filter(|quad| !quad.defs.is_empty()) {
        if let Some(expression) = table.computed_by(quad.id).filter(|&it| table.is_repeated(it))
            && let Some(obstacle) = nearest_obstacle(func, &cfg, &table, quad.id, expression)
        {
            cx.explain(func, quad.id, |show| obstacle.describe(show, &table, quad.id, expression));
        }
    }
}

enum Obstacle<'f> {
    KilledBy(Quad<'f>),
    OnlyOnSomePaths(QuadId),
}

/// Searches back for another computation, and gives what lies between.
fn nearest_obstacle<'f>(
    func: &'f Function,
    cfg: &Cfg,
    table: &Expressions,
    start: QuadId,
    expression: ExprId,
) -> Option<Obstacle<'f>> {
    let mut seen = FxHashSet::from_iter([start]);
    let mut queue: VecDeque<(QuadId, Option<Quad<'f>>)> = VecDeque::from([(start, None)]);
    let (mut clear_source, mut has_gap) = (None, false);
    while let Some((at, killer)) = queue.pop_front().filter(|_| seen.len() < HORIZON) {
        let earlier: Vec<Quad<'f>> = match func.previous_quad(at) {
            Some(previous) => vec![func.quad(previous)],
            None => {
                has_gap |= func.block_of(at) == func.entry();
                cfg.predecessors(func.block_of(at))
                    .iter()
                    .take(HORIZON)
                    .map(|&it| func.terminator(it))
                    .collect()
            }
        };
        for quad in earlier.into_iter().filter(|quad| seen.insert(quad.id)) {
            let computes = table.computed_by(quad.id) == Some(expression);
            let kills = table.is_killed_by(expression, quad) && !(computes && quad.defs.is_empty());
            has_gap |= kills;
            match killer.or(kills.then_some(quad)) {
                Some(killer) if computes => return Some(Obstacle::KilledBy(killer)),
                None if computes => clear_source = clear_source.or(Some(quad.id)),
                killer => queue.push_back((quad.id, killer)),
            }
        }
    }
    clear_source.filter(|_| has_gap).map(Obstacle::OnlyOnSomePaths)
}

impl Obstacle<'_> {
    fn describe(&self, show: Show<'_>, table: &Expressions, id: QuadId, expression: ExprId) -> String {
        let text = show.expression(id);
        match *self {
            Obstacle::OnlyOnSomePaths(source) => {
                format!("`{text}` is computed on {}, but not on every path to here; kept", show.line(source))
            }
            Obstacle::KilledBy(killer) => {
                let line = show.line(killer.id);
                let culprit = match killer.op {
                    Op::Call(_) => "call",
                    Op::Free => "`free`",
                    Op::Intrinsic(_) => "intrinsic",
                    _ => "store",
                };
                match table.get(expression).regs().find(|reg| killer.defs.contains(reg)) {
                    Some(reg) => format!(
                        "`{text}` is out of date, as `{}` is assigned on {line}; kept",
                        show.operand(reg)
                    ),
                    None => format!("`{text}` may be overwritten by the {culprit} on {line}; kept"),
                }
            }
        }
    }
}
