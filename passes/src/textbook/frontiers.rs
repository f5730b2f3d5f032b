//! Dominance frontiers, post-dominators and control dependence.
//!
//! A block's *frontier* is where its dominance ends: the blocks that it does not strictly dominate, though it
//! dominates a predecessor of theirs. Post-dominators are the dominators of the reversed graph, and in that graph a
//! block's frontier is the branches that it is *control dependent* on: those that decide whether it runs.

use quad_ir::{Block, Cfg, EntityRef, EntitySet, Function, SecondaryMap};

use crate::analysis::Dominators;

/// The frontier of each block.
pub type Frontiers = SecondaryMap<Block, Vec<Block>>;

/// The frontiers in the graph that `tree` is of, unless they have over `limit` members in all.
pub fn frontiers<'g>(
    tree: &Dominators,
    predecessors: impl Fn(Block) -> &'g [Block],
    mut limit: usize,
) -> Option<Frontiers> {
    let mut frontiers = Frontiers::new();
    for &join in tree.preorder() {
        for &source in predecessors(join).iter().filter(|&&source| tree.dominates(source, source)) {
            // Climb from the predecessor to the join's immediate dominator.
            let above = std::iter::successors(Some(source), |&each| tree.immediate(each));
            for runner in above.take_while(|&each| Some(each) != tree.immediate(join)) {
                if frontiers[runner].last() == Some(&join) {
                    break;
                }
                frontiers[runner].push(join);
                limit = limit.checked_sub(1)?;
            }
        }
    }
    Some(frontiers)
}

/// The blocks that every path from a block to the function's exit goes through.
#[derive(Clone, Debug)]
pub struct PostDominators {
    /// Its root is [`PostDominators::exit`]. A block from which no path leaves the function is not in it.
    pub tree: Dominators,
    /// A block that is not in the function, and follows each block that has no successor.
    pub exit: Block,
    /// The successors of each block, with that exit.
    successors: SecondaryMap<Block, Vec<Block>>,
}

impl PostDominators {
    /// The post-dominators of `func`.
    pub fn new(func: &Function, cfg: &Cfg) -> PostDominators {
        let exit = Block::new(func.block_bound());
        let last_blocks: Vec<Block> =
            func.blocks().filter(|&block| cfg.successors(block).is_empty()).collect();
        let mut successors = SecondaryMap::<Block, Vec<Block>>::new();
        func.blocks().for_each(|block| successors[block] = cfg.successors(block).to_vec());
        last_blocks.iter().for_each(|&block| successors[block].push(exit));
        let predecessors = |block| if block == exit { &last_blocks[..] } else { cfg.predecessors(block) };

        // A search from the exit meets each block after its post-dominators.
        let (mut order, mut seen, mut next) = (vec![exit], EntitySet::new(), 0);
        while let Some(&block) = order.get(next) {
            order.extend(predecessors(block).iter().filter(|&&source| seen.insert(source)));
            next += 1;
        }
        let tree =
            Dominators::of_graph(exit.index() + 1, &order, predecessors, |block| &successors[block][..]);
        PostDominators { tree, exit, successors }
    }

    /// Whether some path leads from `block` out of the function.
    pub fn reaches_exit(&self, block: Block) -> bool {
        self.tree.dominates(self.exit, block)
    }

    /// For each block, the blocks whose branches it is control dependent on, unless there are over `limit` in all.
    pub fn control_dependences(&self, limit: usize) -> Option<Frontiers> {
        frontiers(&self.tree, |block| &self.successors[block][..], limit)
    }
}
