//! Block layout: orders the blocks, and copies short ones, so that the fewest jumps run.
//!
//! ```text
//!    goto M      =>       print a
//! L: return a             return a
//! M: print a
//!    goto L
//! ```
//!
//! A jump to the next block is free, while a branch costs the same wherever its targets are. So the jumps
//! are taken from the most frequent down, and each becomes a fall-through unless its target already follows
//! another block. One that is left is replaced by a copy of its target, if that is short. Neither changes
//! which other quads run. Blocks otherwise keep their order.
//!
//! Where the writer chooses the order of blocks, this only copies.

use quad_ir::{Block, Cfg, Function, Op, QuadId};

use super::{duplicate_before, is_straight, short_block};
use crate::analysis::{Frequencies, Locals, Loops, Traces};
use crate::{Context, FunctionPass, Options};

/// How many times over a jump in a loop gets the budget, at most.
const HOTTEST: f32 = 3.0;

/// The `layout` pass.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// How many quads may be copied to save a jump that runs once. One in a loop gets up to three times this.
    pub budget: usize,
}

impl Default for Layout {
    fn default() -> Layout {
        Layout { budget: 4 }
    }
}

impl FunctionPass for Layout {
    const NAME: &'static str = "layout";
    const SUMMARY: &'static str = "Order blocks, and copy short ones, so that the fewest jumps run";
    const MAY_ADD_EFFECTS: bool = false;

    fn configure(&mut self, options: &mut Options) -> Result<(), String> {
        options.read("budget", &mut self.budget)
    }

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        if is_straight(func) {
            return;
        }
        let (cfg, loops) = (cx.analysis::<Cfg>(func), cx.analysis::<Loops>(func));
        let frequencies = cx.analysis::<Frequencies>(func);
        let only_copies = !cx.costs().keeps_block_order;
        let mut traces = Traces::new(func);
        let mut copies = Vec::new();
        let mut room = func.quad_count() / 4 + 32;
        for (from, to) in jumps(func, &cfg, &frequencies) {
            let budget = (self.budget as f32 * (2.0 * frequencies.of(from)).min(HOTTEST)) as usize;
            let copy = || quads_to_copy(func, &loops, from, to, (budget + 1).min(room), only_copies);
            if only_copies && !saves_structured_jump(func, &cfg, &loops, from, to) {
                continue;
            }
            // Copying a loop's test to its end also leaves the way into the loop free.
            let early = if loops.headed_by(to).is_some() { copy() } else { None };
            if early.is_none() && !only_copies && traces.link(func, from, to) {
                continue;
            }
            let jump = func.terminator(from).id;
            if let Some(quads) = early.or_else(copy) {
                cx.explain(func, jump, |show| {
                    format!("`{}` is short; copied it to save this jump", show.block(to))
                });
                room -= quads.len();
                copies.push((jump, quads));
            }
        }

        if !copies.is_empty() {
            let locals = cx.analysis::<Locals>(func);
            cx.count("jumps replaced by copies", copies.len());
            for (jump, quads) in &copies {
                duplicate_before(func, *jump, quads, &locals);
            }
            // One jump may be among the quads that are copied for another.
            copies.iter().for_each(|&(jump, _)| func.remove(jump));
        }
        if !only_copies {
            reorder(func, &traces.order(func, hottest_bare_exit(func, &frequencies)), cx);
        }
    }
}

/// The source and target of each reachable jump, the most frequent first.
fn jumps(func: &Function, cfg: &Cfg, frequencies: &Frequencies) -> Vec<(Block, Block)> {
    let target = |block| {
        if let Op::Jump(target) = func.terminator(block).op { Some((block, target)) } else { None }
    };
    let mut jumps: Vec<_> =
        func.blocks().filter(|&block| cfg.is_reachable(block)).filter_map(target).collect();
    // Among equals, one that is a fall-through already stays so.
    let key = |&(from, to): &(Block, Block)| (frequencies.of(from), func.next_block(from) == Some(to));
    jumps.sort_by(|a, b| key(b).partial_cmp(&key(a)).expect("frequencies are numbers"));
    jumps
}

fn reorder(func: &mut Function, order: &[Block], cx: &mut Context<'_>) {
    for pair in order.windows(2).filter(|pair| func.next_block(pair[0]) != Some(pair[1])) {
        if func.terminator(pair[0]).op == Op::Jump(pair[1]) {
            cx.explain(func, func.terminator(pair[0]).id, |show| {
                format!("`{}` now follows, so this jump is free", show.block(pair[1]))
            });
            cx.count("jumps made fall-throughs", 1);
        }
    }
    func.set_block_order(order);
}

/// Whether copying `to` saves a jump in structured code, where a branch has only one target and falls
/// through or jumps for the other.
fn saves_structured_jump(func: &Function, cfg: &Cfg, loops: &Loops, from: Block, to: Block) -> bool {
    let goes_round = |&target: &Block| loops.headed_by(target).is_some_and(|id| loops.contains(id, to));
    let last = func.terminator(to);
    let ends_well = match last.op {
        Op::Branch { targets, .. } => targets.iter().any(goes_round),
        op => op != Op::Trap && !func.is_implicit(last.id),
    };
    let is_join = cfg.predecessors(to).len() > 1 && loops.headed_by(to).is_none();
    is_join && ends_well && func.next_block(from) != Some(to)
}

/// What the jump from `from` to `block` leads to, up to the next terminator that is not a jump, if that is
/// at most `limit` quads and copying it gives no loop a second entry. With `stops_at_jump`, a jump that is
/// no fall-through ends it too.
fn quads_to_copy(
    func: &Function,
    loops: &Loops,
    from: Block,
    mut block: Block,
    limit: usize,
    stops_at_jump: bool,
) -> Option<Vec<QuadId>> {
    let (mut quads, mut entered) = (Vec::new(), None);
    for _ in 0..limit {
        entered = loops.headed_by(block).or(entered);
        if let Some(id) = entered {
            let inside = func.successors(block).iter().take(3).filter(|&&next| loops.contains(id, next));
            if !loops.contains(id, from) || inside.count() > 1 {
                return None;
            }
        }
        quads.extend(short_block(func, block, limit + 1)?);
        match func.terminator(block).op {
            Op::Jump(_) if stops_at_jump && !func.is_implicit(func.terminator(block).id) => {
                return (quads.len() <= limit).then_some(quads);
            }
            Op::Jump(next) if next != from => block = next,
            Op::Branch { .. } | Op::Return | Op::Trap | Op::TailCall(_) => {
                return (quads.len() <= limit).then_some(quads);
            }
            _ => return None,
        }
        quads.pop();
    }
    None
}

/// The block that most often leaves with no result. It goes last, since falling off a function's end is free too.
fn hottest_bare_exit(func: &Function, frequencies: &Frequencies) -> Option<Block> {
    let is_bare_exit = |&block: &Block| {
        let last = func.terminator(block);
        last.op == Op::End || last.op == Op::Return && last.operands.is_empty()
    };
    func.blocks().filter(is_bare_exit).max_by(|&a, &b| frequencies.of(a).total_cmp(&frequencies.of(b)))
}
