//! Renaming: the second half of SSA construction, after Cytron et al. It is a walk down the dominator tree that
//! knows the latest definition of each register. What stands for a definition is up to the client.

use std::rc::Rc;

use quad_ir::{Block, Cfg, Function, Reg};

use crate::Context;
use crate::analysis::{Dominators, PhiPlacement, Scoped};

/// What each register holds, as a `T`, during a walk of the blocks in [`Dominators::preorder`].
///
/// In each block, call [`Renaming::enter`], then [`Renaming::set`] for the block's [phis](PhiPlacement::at) and,
/// quad by quad, for every register that is assigned. Set the [entry registers](PhiPlacement::entry_regs) first.
pub struct Renaming<T> {
    placement: Rc<PhiPlacement>,
    cfg: Rc<Cfg>,
    dominators: Rc<Dominators>,
    /// Each with the extended basic block that it was set in, past which an untracked register is forgotten.
    held: Scoped<Reg, Option<(T, u32)>>,
    /// For each depth of the current path, its extended basic block: a tree of blocks with only one way into each.
    extended_blocks: Vec<u32>,
    extended_block: u32,
}

impl<T: Copy> Renaming<T> {
    /// A walk of `func` that has not yet entered a block.
    pub fn new(func: &Function, cx: &mut Context<'_>, placement: &Rc<PhiPlacement>) -> Renaming<T> {
        Renaming {
            placement: Rc::clone(placement),
            cfg: cx.analysis(func),
            dominators: cx.analysis(func),
            held: Scoped::new(func.reg_bound(), None),
            extended_blocks: Vec::with_capacity(func.block_bound()),
            extended_block: 0,
        }
    }

    /// Moves to the top of `block`, where what was set at the end of its immediate dominator holds.
    #[inline]
    pub fn enter(&mut self, block: Block) {
        self.held.enter(self.dominators.span(block));
        self.extended_blocks.truncate(self.dominators.depth(block));
        self.extended_block = match self.extended_blocks.last() {
            Some(&extended_block) if self.cfg.sole_predecessor(block).is_some() => extended_block,
            None if self.cfg.predecessors(block).is_empty() => 0,
            _ => block.as_u32() + 1,
        };
        self.extended_blocks.push(self.extended_block);
    }

    /// What `reg` holds here, unless it is unset or has been forgotten.
    #[inline]
    pub fn get(&self, reg: Reg) -> Option<T> {
        let (content, extended_block) = self.held.get(reg)?;
        // Neither side can be predicted, but the outcome can, so this is one branch.
        ((extended_block == self.extended_block) | self.placement.is_tracked(reg)).then_some(content)
    }

    /// Records what `reg` holds from here on.
    #[inline]
    pub fn set(&mut self, reg: Reg, content: T) {
        self.held.set(reg, Some((content, self.extended_block)));
    }
}
