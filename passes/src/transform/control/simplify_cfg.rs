//! Flow-graph clean-up: settles branches that go one way, skips empty blocks, removes unreachable ones and
//! merges a block into its only predecessor.
//!
//! ```text
//!    if 1 < 2 goto L    =>
//!    print a
//! L: print b                     print b
//! ```
//!
//! Every path executes the same quads in the same order as before, less some jumps and branches, which have
//! no effects. An empty loop keeps one block, so that it still never ends. `handlers` sees to the edges
//! that exceptions take.

use quad_ir::{Block, Cfg, Function, Op, Operator, eval};

use super::handlers;
use crate::analysis::JumpChains;
use crate::{Context, FunctionPass};

/// The `simplify-cfg` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct SimplifyCfg;

impl FunctionPass for SimplifyCfg {
    const NAME: &'static str = "simplify-cfg";
    const SUMMARY: &'static str =
        "Settle constant branches, drop unreachable and empty blocks, merge straight lines";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        if func.next_block(func.entry()).is_none() && func.successors(func.entry()).is_empty() {
            return;
        }
        let blocks: Vec<Block> = func.blocks().collect();
        let has_handlers = blocks.iter().any(|&block| !func.handlers(block).is_empty());
        if has_handlers {
            handlers::trim(func, cx, &blocks);
        }
        // Skipping empty blocks can give a branch equal targets, which empties its block in turn.
        let mut rounds = cx.budget(8, "some empty blocks may stay");
        while rounds.spend(1) && shorten_edges(func, cx, &blocks) {}
        remove_unreachable(func, cx, &blocks);
        merge_straight_lines(func, cx);
        if has_handlers {
            handlers::shortcut_throws(func, cx);
        }
    }
}

/// Goes up the layout, so that a nest of empty conditionals falls in one sweep. Says whether another
/// sweep may find more.
fn shorten_edges(func: &mut Function, cx: &mut Context<'_>, blocks: &[Block]) -> bool {
    let mut chains = JumpChains::new(func);
    let mut may_find_more = false;
    let mut targets = Vec::new();
    for &block in blocks.iter().rev() {
        targets.clear();
        targets.extend(func.successors(block).iter().map(|&target| chains.destination(func, target)));
        if targets != func.successors(block) {
            cx.explain(func, func.terminator(block).id, |show| {
                format!("`{}` leads to a block that only jumps on; skipped it", show.block(block))
            });
            let mut targets = targets.iter();
            func.rewrite_successors(block, |old| targets.next().copied().unwrap_or(old));
        }
        if settle(func, cx, block) {
            may_find_more |= chains.forget(block);
        }
    }
    may_find_more
}

/// Simplifies a terminator that has fewer ways to go than it seems to. Says whether it became a jump.
fn settle(func: &mut Function, cx: &mut Context<'_>, block: Block) -> bool {
    let (quad, targets) = (func.terminator(block), func.successors(block));
    let literal = |index: usize| func.constant(quad.operands[index]);
    let only = match quad.op {
        Op::Branch { .. } | Op::Switch(_) if targets.iter().all(|&it| it == targets[0]) => Some(targets[0]),
        Op::Branch { test, .. } => literal(0)
            .zip(literal(1))
            .and_then(|(a, b)| eval::fold(test, &[a, b])?.as_bool())
            .map(|holds| targets[usize::from(!holds)]),
        Op::Switch(_) => func.integer(quad.operands[0]).map(|index| switch_target(targets, index)),
        _ => None,
    };
    if let Some(target) = only {
        settle_on(func, cx, block, target);
    } else if let (Op::Switch(_), [cases @ .., default]) = (quad.op, targets)
        && let mut others = cases.iter().enumerate().filter(|(_, case)| *case != default)
        && let (Some((value, &case)), None) = (others.next(), others.next())
    {
        cx.explain(func, quad.id, |_| "only one case differs from the default; made a branch".to_owned());
        let (id, index, targets) = (quad.id, quad.operands[0], [case, *default]);
        let value = func.literal(quad_ir::Const::integer(func.type_of(index), value as i64));
        func.replace(id, Op::Branch { test: Operator::Eq, targets }, &[], &[index, value]);
    }
    only.is_some()
}

/// Replaces the branch or switch that ends `block` by a jump to the one target that it ever takes.
pub(crate) fn settle_on(func: &mut Function, cx: &mut Context<'_>, block: Block, target: Block) {
    cx.explain(func, func.terminator(block).id, |show| {
        format!("the branch always goes to `{}`; settled", show.block(target))
    });
    cx.count("branches settled", 1);
    func.replace_with_jump(block, target);
}

/// Where a switch with these targets goes for `index`.
pub(crate) fn switch_target(targets: &[Block], index: i64) -> Block {
    targets[usize::try_from(index).unwrap_or(usize::MAX).min(targets.len() - 1)]
}

fn remove_unreachable(func: &mut Function, cx: &mut Context<'_>, blocks: &[Block]) {
    let cfg = cx.analysis::<Cfg>(func);
    let unreachable = || blocks.iter().copied().filter(|&block| !cfg.is_reachable(block));
    for block in unreachable() {
        // Paths did reach an empty block or a handler that has been passed over, and their edges say why.
        let is_passage = |id| matches!(func.op(id), Op::Jump(_) | Op::Caught(_));
        if let Some(first) = func.first_quad(block).filter(|&first| !is_passage(first)) {
            cx.explain(func, first, |show| format!("no path reaches `{}`; removed", show.block(block)));
        }
    }
    cx.count("blocks removed", unreachable().count());
    unreachable().for_each(|block| func.remove_block(block));
}

fn merge_straight_lines(func: &mut Function, cx: &mut Context<'_>) {
    // Merging moves edges but changes no block's number of predecessors.
    let cfg = cx.analysis::<Cfg>(func);
    for &block in cfg.reverse_postorder() {
        while func.has_block(block)
            && let Op::Jump(next) = func.terminator(block).op
            && cfg.sole_predecessor(next).is_some()
        {
            cx.explain(func, func.terminator(block).id, |show| {
                format!("`{}` is entered only from `{}`; merged", show.block(next), show.block(block))
            });
            cx.count("blocks merged", 1);
            func.merge_blocks(block, next);
        }
    }
}
