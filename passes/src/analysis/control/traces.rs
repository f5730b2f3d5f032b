//! Runs of blocks that fall into each other, joined bottom-up (Pettis and Hansen, "Profile Guided Code
//! Positioning", 1990).

use quad_ir::{Block, EntityRef, Function};

use super::UnionFind;

/// An order of blocks in the making. Offer it the jumps, from the most frequent down.
#[derive(Debug)]
pub struct Traces {
    next: Vec<Option<Block>>,
    is_fallen_into: Vec<bool>,
    members: UnionFind<Block>,
}

impl Traces {
    /// Each block of `func` on its own.
    pub fn new(func: &Function) -> Traces {
        let count = func.block_bound();
        Traces { next: vec![None; count], is_fallen_into: vec![false; count], members: UnionFind::new(count) }
    }

    /// Makes `to` follow `from`, which jumps to it, and says whether that was possible.
    pub fn link(&mut self, func: &Function, from: Block, to: Block) -> bool {
        if to == func.entry()
            || self.is_fallen_into[to.index()]
            || self.members.find(from) == self.members.find(to)
        {
            return false;
        }
        self.members.union(from, to);
        self.next[from.index()] = Some(to);
        self.is_fallen_into[to.index()] = true;
        true
    }

    /// The traces in the order of their first blocks, but with that of `exit` last unless it is the entry's.
    pub fn order(mut self, func: &Function, exit: Option<Block>) -> Vec<Block> {
        let last = exit.map(|exit| self.members.find(exit));
        let mut heads: Vec<Block> =
            func.blocks().filter(|block| !self.is_fallen_into[block.index()]).collect();
        heads[1..].sort_by_key(|&head| Some(self.members.find(head)) == last);
        let trace = |head| std::iter::successors(Some(head), |block: &Block| self.next[block.index()]);
        heads.into_iter().flat_map(trace).collect()
    }
}
