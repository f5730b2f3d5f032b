//! What passes say of the flow graph, against its paths and the ways that runs go.
//!
//! A pass that edits as it goes speaks of the graph as it is by then, so a check looks past jumps and branches.

use std::collections::HashSet;

use quad_ir::{Block, Cfg, Effects, Op, Quad, QuadId};
use quad_passes::textbook::{Chains, Definition};

use crate::claim::{Claim, all, given};
use crate::runs::Event;
use crate::{Kind, Verdict};

pub const KINDS: &[Kind] = &[
    // simplify-cfg, and the passes that settle branches
    ("the branch always goes to `{}`; settled", |c| {
        c.in_runs(|call, at| leads_to(c, &call.events[at + 1..], c.block(0)))
    }),
    ("no path reaches `{}`; removed", |c| {
        let is_entered =
            c.own_calls().flat_map(|call| &call.events).any(|event| event.quad == c.top(c.block(0)));
        Some(!is_entered && !c.after().has_block(c.block(0)))
    }),
    ("`{}` leads to a block that only jumps on; skipped it", |c| {
        let is_empty = |&block: &Block| c.func().quads(block).all(|quad| is_passage(c, quad.id));
        Some(c.func().successors(c.block(0)).iter().any(is_empty))
    }),
    ("`{}` is entered only from `{}`; merged", |c| {
        let (entered, from) = (c.top(c.block(0)), c.top(c.block(1)));
        let visits = |events: &[Event]| {
            Vec::from_iter(events.iter().map(|it| it.quad).filter(|&it| it == entered || it == from))
        };
        let alternate = |visits: Vec<QuadId>| {
            visits.contains(&entered).then(|| visits.iter().step_by(2).all(|&it| it == from))
        };
        all(c.own_calls().map(|call| alternate(visits(&call.events))))
    }),
    ("only one case differs from the default; made a branch", |c| {
        let mut ends: Vec<_> = c.func().successors(c.home()).iter().map(|&it| next_kept(c, it)).collect();
        let default = ends.pop().unwrap();
        Some(ends.iter().filter(|&end| *end != default).count() <= 1)
    }),
    // dse<branches>
    ("`{}` decides nothing observable; removed", |c| {
        let ends: Vec<_> = c.func().successors(c.home()).iter().map(|&it| next_kept(c, it)).collect();
        Some(ends.iter().all(|end| *end == ends[0]))
    }),
    // jump-thread
    ("after the edge from `{}` to `{}`, this always goes to `{}`; threaded", |c| {
        all(targets_after_edge(c).into_iter().map(|target| Some(target == c.block(2))))
    }),
    ("after the edge from `{}` to `{}`, this is settled, but there is too much to copy; left", is_settled),
    (
        "after the edge from `{}` to `{}`, this is settled, but a jump there might give a loop a second entry; left",
        |c| {
            let is_on_cycle = |quad: Quad<'_>| c.reach(c.next(quad.id), |_| true).contains(&quad.id);
            given(c.func().blocks().any(|block| is_on_cycle(c.func().terminator(block))), is_settled(c))
        },
    ),
    // select
    ("the branch only chooses between `{}` and `{}`; made straight", |c| {
        Some(
            arms(c).iter().any(|arm| arm.iter().all(|&quad| c.effects(quad).is_empty()))
                && !matches!(c.after().op(c.quad().id), Op::Branch { .. }),
        )
    }),
    ("the branch only chooses between `{}` and `{}`, but an arm may trap or throw; left", |c| {
        Some(
            arms(c)
                .concat()
                .iter()
                .any(|&quad| c.effects(quad).intersects(Effects::MAY_TRAP | Effects::MAY_THROW)),
        )
    }),
    ("the branch only chooses between `{}` and `{}`, but an arm assigns something else too; left", |c| {
        Some(arms(c).iter().any(|arm| {
            HashSet::<_>::from_iter(arm.iter().flat_map(|quad| quad.defs)).len() > 1
                || arm.len() > 2
                || returns(arm)
        }))
    }),
    ("the branch only chooses between `{}` and `{}`, but a value is not known to be set; left", |c| {
        let chains = c.analysis::<Chains>();
        // Nothing is known of a register that is dead at the join, or past the budget.
        let is_dead = |quad: &Quad<'_>| {
            quad.def().is_some_and(|reg| chains.users(Definition::by(quad.id, reg)).next().is_none())
        };
        let reads_unset = |id| {
            chains.definitions(id).iter().any(|it| it.quad.is_none() && !c.func().params().contains(&it.reg))
        };
        let has_undef = |quad: Quad<'_>| {
            quad.operands.iter().any(|&it| c.func().constant(it).is_some_and(|it| it.is_undef()))
        };
        let is_doubtful =
            |quad: Quad<'_>| reads_unset(quad.id) || has_undef(quad) || c.func().is_guarded(quad.id);
        let is_unknown = arms(c).concat().iter().any(is_dead) || c.settings.budget_ceiling.is_some();
        Some(is_unknown || c.func().all_quads().any(is_doubtful))
    }),
    // head-merge and tail-merge
    ("both arms start with `{}`; moved above the branch", |c| {
        let is_twin =
            |quad: Quad<'_>| quad.id != c.quad().id && are_alike(quad, c.quad()) && !c.is_removed(quad.id);
        let is_beside = |quad: Quad<'_>| {
            c.func().block_of(quad.id) != c.home()
                && c.after().block_of(quad.id) != c.func().block_of(quad.id)
        };
        Some(c.is_removed(c.quad().id) && c.func().all_quads().any(|quad| is_twin(quad) && is_beside(quad)))
    }),
    ("from here the block is the same as from {}; merged", |c| {
        Some(c.line(0).id != c.quad().id && are_alike(c.quad(), c.line(0)))
    }),
    // layout
    ("`{}` is short; copied it to save this jump", |c| {
        Some(
            c.func().quads(c.block(0)).count() <= 13
                && !c.analysis::<Cfg>().predecessors(c.block(0)).is_empty(),
        )
    }),
    ("`{}` now follows, so this jump is free", |c| {
        let previous = c.after().previous_block(c.block(0));
        Some(previous.is_some_and(|block| c.after().terminator(block).op == Op::Jump(c.block(0))))
    }),
];

/// Whether a quad only passes control on, or is one that the pass removed.
fn is_passage(c: &Claim<'_>, id: QuadId) -> bool {
    matches!(c.func().op(id), Op::Jump(_) | Op::Branch { .. } | Op::Switch(_)) || c.is_removed(id)
}

fn leads_to(c: &Claim<'_>, events: &[Event], block: Block) -> Verdict {
    Some(
        events.iter().find(|event| event.quad == c.top(block) || !is_passage(c, event.quad))?.quad
            == c.top(block),
    )
}

/// The first quads on the paths from `block` that the pass left, apart from jumps.
fn next_kept(c: &Claim<'_>, block: Block) -> HashSet<QuadId> {
    let is_passed = |id| c.is_removed(id) || matches!(c.after().op(id), Op::Jump(_));
    c.reach(vec![c.top(block)], |quad| is_passed(quad.id)).into_iter().filter(|&id| !is_passed(id)).collect()
}

/// Where the branch went, each time that it was next run after the edge.
fn targets_after_edge(c: &Claim<'_>) -> Vec<Block> {
    let (edge, branch) = ([c.func().terminator(c.block(0)).id, c.top(c.block(1))], c.quad().id);
    let mut targets = Vec::new();
    for events in c.own_calls().map(|call| &call.events) {
        for at in (1..events.len()).filter(|&at| [events[at - 1].quad, events[at].quad] == edge) {
            let next = events[at..].iter().skip_while(|event| event.quad != branch).nth(1);
            targets.extend(next.map(|event| c.func().block_of(event.quad)));
        }
    }
    targets
}

fn is_settled(c: &Claim<'_>) -> Verdict {
    let targets = targets_after_edge(c);
    all(targets.iter().map(|&target| Some(target == targets[0])))
}

/// The quads of each target that only the branch leads to.
fn arms<'a>(c: &Claim<'a>) -> Vec<Vec<Quad<'a>>> {
    let cfg = c.analysis::<Cfg>();
    let own = cfg.successors(c.home()).iter().filter(|&&arm| cfg.sole_predecessor(arm).is_some());
    own.map(|&arm| c.func().quads(arm).collect()).collect()
}

fn returns(arm: &[Quad<'_>]) -> bool {
    arm.len() > 1 && arm[arm.len() - 1].op == Op::Return
}

/// Whether two quads differ at most in their registers and targets.
fn are_alike(a: Quad<'_>, b: Quad<'_>) -> bool {
    let literals =
        |quad: Quad<'_>| Vec::from_iter(quad.operands.iter().map(|&it| it.is_literal().then_some(it)));
    (a.op == b.op || a.op.is_terminator() && b.op.is_terminator()) && literals(a) == literals(b)
}
