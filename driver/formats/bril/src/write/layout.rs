//! Orders and copies blocks so that few jumps are executed.
//!
//! A `br` names both its labels, so only jumps care about the order. Of all jumps to a block, one can be
//! a free fall-through, and each other can be saved by a copy of the block. A `ret` with no value is a
//! jump to the end of the function.

use quad_ir::{Block, Cfg, EntityRef, EntitySet, Function, Op, Place};
use quad_passes::analysis::{JumpChains, Traces};

use super::flow::Flow;

/// How many quads may be copied to save a jump: in a loop, and outside one.
const COPIED_IN_LOOP: usize = 12;
const COPIED_ELSEWHERE: usize = 4;

/// With `is_cautious`, no path gets longer, whatever the estimates, and the code does not grow.
pub fn arrange(func: &mut Function, is_cautious: bool) {
    let end = gather_returns(func);
    let was_free = skip_empty_blocks(func);
    let flow = remove_unreachable(func);
    let mut jumps: Vec<(Block, Block)> =
        func.blocks().filter_map(|from| Some((from, jump_target(func, from)?))).collect();
    let priority =
        |from: Block| (is_cautious && was_free.contains(from), flow.frequency(from), was_free.contains(from));
    jumps.sort_by(|a, b| priority(b.0).partial_cmp(&priority(a.0)).unwrap_or(std::cmp::Ordering::Equal));
    let mut traces = Traces::new(func);
    for &(from, to) in &jumps {
        traces.link(func, from, to);
    }
    func.set_block_order(&traces.order(func, end));
    for &(from, _) in &jumps {
        let in_loop = flow.loops.of(from).is_some();
        let limit = if in_loop { COPIED_IN_LOOP } else { COPIED_ELSEWHERE };
        copy_target(func, from, if is_cautious { 1 } else { limit });
    }
}

pub fn jump_target(func: &Function, block: Block) -> Option<Block> {
    match func.terminator(block).op {
        Op::Jump(target) => Some(target),
        _ => None,
    }
}

/// Makes every `return` with no value a jump to one last block, if there is such a `return`.
fn gather_returns(func: &mut Function) -> Option<Block> {
    let is_bare_return = |&block: &Block| matches!(func.terminator(block), quad if quad.op == Op::Return && quad.operands.is_empty());
    let returns: Vec<Block> = func.blocks().filter(is_bare_return).collect();
    let existing = func
        .blocks()
        .next_back()
        .filter(|last| returns.last() == Some(last) && func.quads(*last).count() == 1);
    let end = existing.or_else(|| (!returns.is_empty()).then(|| func.add_block()))?;
    if existing.is_none() {
        func.push(end, Op::Return, &[], &[]);
    }
    returns.into_iter().filter(|&block| block != end).for_each(|block| func.replace_with_jump(block, end));
    Some(end)
}

/// Sends every edge past the blocks that only jump. Gives the blocks whose jump cost nothing before.
fn skip_empty_blocks(func: &mut Function) -> EntitySet<Block> {
    let forward = |func: &Function, block| {
        jump_target(func, block).filter(|_| func.first_quad(block) == func.last_quad(block))
    };
    let blocks: Vec<Block> = func.blocks().collect();
    let mut was_free = EntitySet::with_capacity(func.block_bound());
    for &block in blocks.iter().rev() {
        let next = jump_target(func, block).filter(|&target| func.next_block(block) == Some(target));
        if next.is_some_and(|next| forward(func, next).is_none() || was_free.contains(next)) {
            was_free.insert(block);
        }
    }
    let mut chains = JumpChains::new(func);
    let mut destinations = vec![func.entry(); func.block_bound()];
    blocks.iter().for_each(|&block| destinations[block.index()] = chains.destination(func, block));
    for block in blocks {
        func.rewrite_successors(block, |target| destinations[target.index()]);
    }
    was_free
}

fn remove_unreachable(func: &mut Function) -> Flow {
    let cfg = Cfg::new(func);
    let dead: Vec<Block> = func.blocks().filter(|&block| !cfg.is_reachable(block)).collect();
    dead.into_iter().for_each(|block| func.remove_block(block));
    Flow::new(func)
}

/// Replaces the jump that ends `block` by the code that it leads to, up to a branch or a return, if that
/// is at most `limit` quads.
fn copy_target(func: &mut Function, block: Block, limit: usize) {
    let jump = func.terminator(block).id;
    let Some(target) = jump_target(func, block).filter(|_| !func.is_implicit(jump)) else { return };
    let path = std::iter::successors(Some(target), |&block| jump_target(func, block)).take(limit);
    let quads = path.flat_map(|block| func.quads(block)).filter(|quad| !matches!(quad.op, Op::Jump(_)));
    let quads: Vec<_> = quads.map(|quad| quad.id).take(limit).collect();
    if quads.last().is_some_and(|&last| func.op(last).is_terminator()) {
        quads.into_iter().for_each(|quad| _ = func.duplicate(quad, Place::Before(jump)));
        func.remove(jump);
    }
}

/// Gives each loop that nothing falls into an empty block to be entered through, where its constants can
/// go. That block falls into the loop, so it is free.
pub fn add_preheaders(func: &mut Function) {
    let flow = remove_unreachable(func);
    for id in flow.loops.iter() {
        let header = flow.loops.header(id);
        if func.previous_block(header).is_some_and(|previous| jump_target(func, previous) != Some(header)) {
            let preheader = func.add_block_before(header);
            func.push(preheader, Op::Jump(header), &[], &[]);
            for &from in flow.cfg.predecessors(header).iter().filter(|&&from| !flow.loops.contains(id, from))
            {
                func.rewrite_successors(from, |target| if target == header { preheader } else { target });
            }
        }
    }
}
