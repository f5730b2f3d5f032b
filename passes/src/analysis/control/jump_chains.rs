//! Where a jump really goes, once the blocks that only jump on are skipped.

use quad_ir::{Block, EntityRef, Function, Op};

/// Follows chains of jumps, and remembers where each ends, so that no block is walked twice.
#[derive(Debug)]
pub struct JumpChains {
    known: Vec<Option<Block>>,
    path: Vec<Block>,
}

impl JumpChains {
    /// Knows nothing yet of the blocks of `func`.
    pub fn new(func: &Function) -> JumpChains {
        JumpChains { known: vec![None; func.block_bound()], path: Vec::new() }
    }

    /// The first block from `block` on that has a quad besides a jump, or a block of an endless loop.
    #[inline]
    pub fn destination(&mut self, func: &Function, block: Block) -> Block {
        self.follow(block, |block| match func.op(func.first_quad(block)?) {
            Op::Jump(next) => Some(next),
            _ => None,
        })
    }

    /// The same, where `forward` says which blocks only jump, and where to.
    #[inline]
    pub fn follow(&mut self, mut block: Block, forward: impl Fn(Block) -> Option<Block>) -> Block {
        // A block stands for itself while it is on the path, which ends the walk at a cycle.
        while self.known[block.index()].is_none() {
            self.known[block.index()] = Some(block);
            self.path.push(block);
            block = forward(block).unwrap_or(block);
        }
        let end = self.known[block.index()];
        self.path.drain(..).for_each(|passed| self.known[passed.index()] = end);
        end.unwrap_or(block)
    }

    /// Forgets the destination of a block that has changed, and says whether it had been asked for.
    pub fn forget(&mut self, block: Block) -> bool {
        self.known[block.index()].take().is_some()
    }
}
