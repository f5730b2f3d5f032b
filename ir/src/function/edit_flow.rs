//! Edits to blocks, their order and their edges.

use super::packed::NOWHERE;
use super::{Ends, Function, Targets};
use crate::{Block, JumpTable, Op, QuadId};

impl Function {
    /// Adds an empty block at the end of the layout. It needs a terminator.
    #[inline]
    pub fn add_block(&mut self) -> Block {
        self.add_block_before(None)
    }

    /// Adds an empty block just after `previous` in the layout.
    pub fn add_block_after(&mut self, previous: Block) -> Block {
        self.add_block_before(self.next_block(previous))
    }

    /// Adds an empty block just before `next` in the layout, or at its end. One that is added before the
    /// entry becomes the entry.
    #[inline]
    pub fn add_block_before(&mut self, next: impl Into<Option<Block>>) -> Block {
        assert!(self.block_bound() < NOWHERE as usize, "a function has too many blocks");
        let block = self.blocks.push(Ends::default());
        self.block_links.grow();
        self.block_links.link(&mut self.layout, block, next.into());
        self.edits.record(true);
        block
    }

    /// Moves `block` to just after `previous` in the layout. The entry must not be moved.
    pub fn move_block_after(&mut self, block: Block, previous: Block) {
        if block != previous && self.next_block(previous) != Some(block) {
            assert!(block != self.entry(), "the entry block stays first");
            self.block_links.unlink(&mut self.layout, block);
            let next = self.next_block(previous);
            self.block_links.link(&mut self.layout, block, next);
            self.edits.record(true);
        }
    }

    /// Lays the blocks out in `order`, which starts with the entry. Any that it leaves out follow.
    pub fn set_block_order(&mut self, order: &[Block]) {
        for pair in order.windows(2) {
            self.move_block_after(pair[1], pair[0]);
        }
    }

    /// Removes a block and its quads. Nothing may jump to it afterwards, and it must not be the entry.
    pub fn remove_block(&mut self, block: Block) {
        assert!(block != self.entry(), "the entry block cannot be removed");
        while let Some(id) = self.first_quad(block) {
            self.detach(id);
        }
        self.block_links.unlink(&mut self.layout, block);
        self.edits.record(true);
    }

    /// Makes the list of targets for a [`Op::Switch`], a [`Op::Catch`] or a [`Op::Throw`].
    pub fn add_jump_table(&mut self, blocks: Vec<Block>) -> JumpTable {
        self.tables.push(Targets { blocks, taken: false })
    }

    /// Replaces each target of a block's terminator.
    pub fn rewrite_successors(&mut self, block: Block, mut rewrite: impl FnMut(Block) -> Block) {
        let Some(last) = self.last_quad(block) else { return };
        let targets: &mut [Block] = match &mut self.quads[last].op {
            Op::Jump(target) => std::slice::from_mut(target),
            Op::Branch { targets, .. } => targets,
            Op::Switch(table) | Op::Catch(table) | Op::Throw(_, table) => &mut self.tables[*table].blocks,
            _ => &mut [],
        };
        for target in targets {
            let new = rewrite(*target);
            if std::mem::replace(target, new) != new {
                self.edits.record(true);
            }
        }
    }

    /// Makes `block` end in a jump to `target`, in place of its terminator.
    pub fn replace_with_jump(&mut self, block: Block, target: Block) {
        self.replace(self.terminator(block).id, Op::Jump(target), &[], &[]);
    }

    /// Puts a new block on the edge from `from` to `to`, and returns it. A handler's edge cannot be split. This looks at every target of
    /// `from`, so split many edges of one `switch` with a single [`Function::rewrite_successors`].
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let middle = if to == self.entry() { self.add_block_after(from) } else { self.add_block_before(to) };
        self.push(middle, Op::Jump(to), &[], &[]);
        self.rewrite_successors(from, |target| if target == to { middle } else { target });
        middle
    }

    /// Moves `first` and the quads after it into a new block, which the old one falls into. This takes
    /// time for each quad that moves, so split a block in several places from its end backwards.
    pub fn split_block(&mut self, first: QuadId) -> Block {
        let block = self.block_of(first);
        let tail = self.add_block_after(block);
        self.move_rest(Some(first), tail);
        self.push(block, Op::Jump(tail), &[], &[]);
        tail
    }

    /// Replaces the terminator of `block` by the quads of `tail`, and removes `tail`.
    pub fn merge_blocks(&mut self, block: Block, tail: Block) {
        self.remove(self.terminator(block).id);
        self.move_rest(self.first_quad(tail), block);
        self.remove_block(tail);
    }

    fn move_rest(&mut self, mut next: Option<QuadId>, to: Block) {
        while let Some(id) = next {
            next = self.next_quad(id);
            self.detach(id);
            self.attach(id, to, None);
        }
    }

    #[inline]
    pub(super) fn with_own_table(&mut self, mut op: Op) -> Op {
        if let Some(table) = op.table_mut()
            && std::mem::replace(&mut self.tables[*table].taken, true)
        {
            *table = self.tables.push(self.tables[*table].clone());
        }
        op
    }
}
