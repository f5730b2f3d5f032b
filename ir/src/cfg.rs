//! The flow graph.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::{Block, Function, Groups};

const UNREACHABLE: u32 = u32::MAX;

/// The edges between a function's blocks, and an order to visit them in.
///
/// An edge is listed once, however many targets of a terminator share it. Edges that leave
/// unreachable blocks are listed too. The entry block may have predecessors.
#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Groups<Block, Block>,
    predecessors: Groups<Block, Block>,
    reverse_postorder: Vec<Block>,
    rank: SecondaryMap<Block, u32>,
}

impl Cfg {
    /// The flow graph of `func` as it is now.
    pub fn new(func: &Function) -> Cfg {
        let count = func.block_bound();
        let mut edges = Vec::with_capacity(count * 2);
        let mut last_source = vec![None; count];
        for from in func.blocks() {
            for &to in func.successors(from) {
                if last_source[to.index()].replace(from) != Some(from) {
                    edges.push((from, to));
                }
            }
        }
        let successors = Groups::new(count, &edges);
        edges.iter_mut().for_each(|edge| *edge = (edge.1, edge.0));
        let predecessors = Groups::new(count, &edges);

        let mut rank = SecondaryMap::with_default(UNREACHABLE);
        rank.resize(count);
        let mut order = Vec::with_capacity(count);
        let mut stack = vec![(func.entry(), successors[func.entry()].iter())];
        rank[func.entry()] = 0;
        while let Some((block, unvisited)) = stack.last_mut() {
            match unvisited.next() {
                Some(&next) if rank[next] == UNREACHABLE => {
                    rank[next] = 0;
                    stack.push((next, successors[next].iter()));
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        for (position, &block) in order.iter().enumerate() {
            rank[block] = position as u32;
        }
        Cfg { successors, predecessors, reverse_postorder: order, rank }
    }

    /// The blocks that `block` may go to.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.successors[block]
    }

    /// The blocks that may go to `block`, in layout order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// The reachable blocks, each before its successors except along back edges.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// The position of a reachable block in [`Cfg::reverse_postorder`].
    #[inline]
    pub fn rank(&self, block: Block) -> usize {
        self.rank[block] as usize
    }

    /// Whether some path leads from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank[block] != UNREACHABLE
    }

    /// The only way into `block`, if there is just one. The entry has none: the caller is a way in.
    #[inline]
    pub fn sole_predecessor(&self, block: Block) -> Option<Block> {
        match self.predecessors(block) {
            &[only] if self.rank(block) != 0 => Some(only),
            _ => None,
        }
    }
}
