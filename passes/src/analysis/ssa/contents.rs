//! A walk down the dominator tree that knows what each register holds.

use std::rc::Rc;

use quad_ir::{Block, Cfg, Function, Reg};

use crate::Context;
use crate::analysis::{Dominators, Joins, Scoped};

/// What each register holds, as a `T`, during a walk of the blocks in [`Dominators::preorder`].
///
/// In each block, call [`Contents::enter`], then [`Contents::set`] for the block's [joins](Joins::at) and,
/// quad by quad, for every register that is assigned. Set the [entry registers](Joins::entry_regs) first.
pub struct Contents<T> {
    joins: Rc<Joins>,
    cfg: Rc<Cfg>,
    dominators: Rc<Dominators>,
    /// Each with the number of the stretch that it was set in.
    held: Scoped<Reg, Option<(T, u32)>>,
    /// For each depth of the current path, its stretch: a tree of blocks with only one way into each.
    stretches: Vec<u32>,
    stretch: u32,
}

impl<T: Copy> Contents<T> {
    /// A walk of `func` that has not yet entered a block.
    pub fn new(func: &Function, cx: &mut Context<'_>) -> Contents<T> {
        Contents {
            joins: cx.analysis(func),
            cfg: cx.analysis(func),
            dominators: cx.analysis(func),
            held: Scoped::new(func.reg_bound(), None),
            stretches: Vec::with_capacity(func.block_bound()),
            stretch: 0,
        }
    }

    /// Moves to the top of `block`, where what was set at the end of its immediate dominator holds.
    #[inline]
    pub fn enter(&mut self, block: Block) {
        self.held.enter(self.dominators.span(block));
        self.stretches.truncate(self.dominators.depth(block));
        self.stretch = match self.stretches.last() {
            Some(&stretch) if self.cfg.sole_predecessor(block).is_some() => stretch,
            None if self.cfg.predecessors(block).is_empty() => 0,
            _ => block.as_u32() + 1,
        };
        self.stretches.push(self.stretch);
    }

    /// What `reg` holds here, unless it is unset or has been forgotten.
    #[inline]
    pub fn get(&self, reg: Reg) -> Option<T> {
        let (content, stretch) = self.held.get(reg)?;
        // Neither side can be predicted, but the outcome can, so this is one branch.
        ((stretch == self.stretch) | self.joins.is_tracked(reg)).then_some(content)
    }

    /// Records what `reg` holds from here on.
    #[inline]
    pub fn set(&mut self, reg: Reg, content: T) {
        self.held.set(reg, Some((content, self.stretch)));
    }
}
