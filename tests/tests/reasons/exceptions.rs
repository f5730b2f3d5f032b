//! What passes say of handlers and of calls that never return, against where runs go next.

use quad_ir::{Callee, Op, QuadId};

use crate::claim::{Claim, given};
use crate::{Kind, Verdict};

pub const KINDS: &[Kind] = &[
    ("this cannot throw; removed its `catch`", |c| {
        let handlers = c.func().handlers(c.home());
        // The way on may be the same block as a handler that has no `caught`.
        let is_handler = |next| handlers.iter().any(|&it| c.top(it) == next) && next != c.top(way_on(c));
        given(!handlers.is_empty(), each_next(c, |next| !is_handler(next)))
    }),
    ("no exception from here can reach `{}`; removed the edge", |c| {
        let is_listed_twice = c.func().handlers(c.home()).iter().filter(|&&it| it == c.block(0)).count() > 1;
        each_exit(c, |next| is_listed_twice || next != c.top(c.block(0)))
    }),
    ("`{}` only throws the exception again; passed over it", |c| {
        // The pass may first have removed dead quads from the handler.
        let stays = |quad: &quad_ir::Quad<'_>| c.effects(*quad).is_observable() || !c.is_removed(quad.id);
        let quads = Vec::from_iter(c.func().quads(c.block(0)).filter(stays));
        Some(matches!(quads[..], [caught, throw] if matches!(throw.op, Op::Throw(tag, _) if tag.is_none())
            && throw.uses().eq(caught.defs.last().copied())))
    }),
    ("`{}` always takes this; made a jump", |c| {
        // The exception may get there by way of handlers that only throw it again.
        c.in_runs(|call, at| {
            let is_in_flight = |id: &QuadId| matches!(c.func().op(*id), Op::Caught(_) | Op::Throw(..));
            let mut flight = call.events[at + 1..].iter().map(|it| it.quad).take_while(is_in_flight);
            call.events.get(at + 2).map(|_| flight.any(|id| id == c.top(c.block(0))))
        })
    }),
    ("this handler is the same as `{}`; merged", |c| {
        let kinds = |block| Vec::from_iter(c.func().quads(block).map(|it| std::mem::discriminant(&it.op)));
        let (own, kept) = (c.home(), c.block(0));
        Some(own != kept && c.quad().op == c.func().op(c.top(kept)) && kinds(own) == kinds(kept))
    }),
    ("`{}` never returns; removed what follows", |c| {
        let is_that_call = c.quad().op == Op::Call(Callee::Direct(c.function(0)));
        let next = c.func().next_quad(c.quad().id);
        given(is_that_call, c.in_runs(|call, at| Some(call.events.get(at + 1).map(|it| it.quad) != next)))
    }),
];

fn way_on(c: &Claim<'_>) -> quad_ir::Block {
    c.func().successors(c.home())[0]
}

/// Checks the quad that ran after the remark's, each time.
fn each_next(c: &Claim<'_>, check: impl Fn(QuadId) -> bool) -> Verdict {
    c.in_runs(|call, at| Some(check(call.events.get(at + 1)?.quad)))
}

/// Checks the quad that ran after the remark's `throw` or the quad that its `catch` guards, each time.
fn each_exit(c: &Claim<'_>, check: impl Fn(QuadId) -> bool) -> Verdict {
    let last = c.func().terminator(c.home());
    let source = if let Op::Catch(_) = last.op { c.func().previous_quad(last.id)? } else { last.id };
    let steps = c.own_calls().flat_map(|call| call.events.windows(2));
    steps.filter(|pair| pair[0].quad == source).map(|pair| check(pair[1].quad)).min()
}
