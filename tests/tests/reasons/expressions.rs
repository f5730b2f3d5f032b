//! `cse` and `pre`, against available expressions and a search of the paths.

use quad_ir::{Block, Cfg, Op, Quad, QuadId};
use quad_passes::analysis::{ExprId, ExpressionSets, Expressions};
use quad_passes::dataflow::{Solution, solve};
use quad_passes::textbook::AvailableExprs;

use crate::claim::Claim;
use crate::{Kind, Verdict};

pub const KINDS: &[Kind] = &[
    ("every path from `{}` to the end computes `{}`; computed on an edge into it", |c| {
        let without_it = c.reach(vec![c.top(c.block(0))], |quad| !computes(c, quad));
        let ends = |&id: &QuadId| {
            c.func().op(id).is_terminator() && c.func().successors(c.func().block_of(id)).is_empty()
        };
        Some(!without_it.iter().any(ends))
    }),
    ("`{}` is now available on every path; reused", |c| Some(is_replaced(c))),
    ("`{}` is available; reused", |c| Some(is_available(c) && is_replaced(c))),
    ("`{}` is available from {}; reused", |c| Some(is_available_from(c) && is_replaced(c))),
    ("`{}` is available on every path to here; reused", |c| Some(is_available(c) && is_replaced(c))),
    ("`{}` is available from {}, but past the work budget; kept", |c| {
        Some(is_available_from(c) && !is_replaced(c) && crate::can_meet_a_budget(c))
    }),
    ("`{}` is available from {}, but is as cheap to read again; kept", |c| {
        let is_cheap = c.settings.costs.register > 0
            && matches!(c.quad().op, Op::GetGlobal(_) | Op::Compute(quad_ir::Operator::ToInt));
        Some(is_available_from(c) && !is_replaced(c) && is_cheap)
    }),
    ("`{}` is computed on {}, but not on every path to here; kept", |c| {
        let without_it = c.reach(vec![c.top(c.func().entry())], |quad| !computes(c, quad));
        Some(without_it.contains(&c.quad().id) && are_sources(c, &c.lines(1)) && !is_replaced(c))
    }),
    ("`{}` is killed on a path to here: {} assigns `{}`; kept", |c| {
        let is_operand = |reg| c.quad().uses().any(|it| it == reg);
        is_killed_by(c, c.reg(2).is_some_and(|reg| is_operand(reg) && c.line(1).defs.contains(&reg)))
    }),
    ("`{}` is killed on a path to here: the store on {} may overwrite it; kept", |c| {
        is_killed_by(c, c.line(1).op.is_store())
    }),
    ("`{}` is killed on a path to here: the call on {} may overwrite it; kept", |c| {
        is_killed_by(c, matches!(c.line(1).op, Op::Call(_)))
    }),
    ("`{}` is killed on a path to here: the `free` on {} may overwrite it; kept", |c| {
        is_killed_by(c, c.line(1).op == Op::Free)
    }),
    ("`{}` is killed on a path to here: the intrinsic on {} may overwrite it; kept", |c| {
        is_killed_by(c, matches!(c.line(1).op, Op::Intrinsic(_)))
    }),
    ("`{}` is available except from `{}`; computed there, and reused", |c| {
        let (cfg, available) = (c.analysis::<Cfg>(), available(c));
        let lacks = |source: &&Block| !available.leaving(c.func(), **source).contains(0);
        Some(cfg.predecessors(c.home()).iter().filter(lacks).eq([&c.block(1)]) && is_replaced(c))
    }),
];

fn expression(c: &Claim<'_>) -> ExprId {
    c.analysis::<Expressions>().attempted_by(c.quad().id).unwrap()
}

fn computes(c: &Claim<'_>, quad: Quad<'_>) -> bool {
    c.analysis::<Expressions>().computed_by(quad.id) == Some(expression(c))
}

/// A store makes known the cell that it writes.
fn kills(c: &Claim<'_>, quad: Quad<'_>) -> bool {
    c.analysis::<Expressions>().is_killed_by(expression(c), quad)
        && !(quad.op.is_store() && computes(c, quad))
}

fn is_replaced(c: &Claim<'_>) -> bool {
    c.is_removed(c.quad().id) || c.after().op(c.quad().id) == Op::Copy
}

fn available(c: &Claim<'_>) -> Solution<AvailableExprs> {
    let sets = ExpressionSets::of(c.func(), c.analysis(), vec![expression(c)]);
    solve(AvailableExprs(sets), c.func(), &c.analysis::<Cfg>())
}

fn is_available(c: &Claim<'_>) -> bool {
    c.parts[0] == c.show().expression(c.quad().id) && available(c).before(c.func(), c.quad().id).contains(0)
}

/// Whether each computes the expression, and reaches the quad with no kill.
fn are_sources(c: &Claim<'_>, sources: &[Quad<'_>]) -> bool {
    let reaches =
        |source: Quad<'_>| c.reach(c.next(source.id), |quad| !kills(c, quad)).contains(&c.quad().id);
    !sources.is_empty()
        && sources.iter().all(|&it| computes(c, it) && !kills(c, it) && c.is_reachable(it.id) && reaches(it))
}

/// The lines must also be enough: every path from the entry or from a kill passes one.
fn is_available_from(c: &Claim<'_>) -> bool {
    let sources = c.lines(1);
    let killers = c.func().all_quads().filter(|&quad| kills(c, quad) && c.is_reachable(quad.id));
    let starts: Vec<QuadId> =
        killers.flat_map(|quad| c.next(quad.id)).chain([c.top(c.func().entry())]).collect();
    let uncovered = c.reach(starts, |quad| sources.iter().all(|source| source.id != quad.id));
    is_available(c)
        && are_sources(c, &sources)
        && (c.parts[1].ends_with("more") || !uncovered.contains(&c.quad().id))
}

/// Whether some path computes the expression, then has the cited kill, and comes here without computing it again.
fn is_killed_by(c: &Claim<'_>, is_as_described: bool) -> Verdict {
    let killer = c.line(1);
    let computations = c.func().all_quads().filter(|&quad| computes(c, quad) && c.is_reachable(quad.id));
    let follows_one = c.reach(computations.map(|quad| quad.id).collect(), |_| true).contains(&killer.id);
    let comes_here = c.reach(c.next(killer.id), |quad| !computes(c, quad)).contains(&c.quad().id);
    Some(is_as_described && kills(c, killer) && follows_one && comes_here && !is_replaced(c))
}
