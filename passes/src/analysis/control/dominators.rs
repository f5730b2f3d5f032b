//! Dominators: the blocks that every path from the entry to a block goes through.
//!
//! The tree is found by the Semi-NCA algorithm (Georgiadis, 2005), which stays near linear on irreducible graphs.
//! Its last step climbs the tree by skew-binary leaps, because one step at a time is quadratic on a ladder.

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use quad_ir::{Block, Cfg, EntityRef, Function};

use crate::{Analysis, Context};

/// The dominator tree of the reachable blocks.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Vec<Node>,
    preorder: Vec<Block>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: PackedOption<Block>,
    /// The subtree is this run of the preorder. It is empty for an unreachable block.
    start: u32,
    size: u32,
    depth: u32,
}

impl Analysis for Dominators {
    const FLOW_ONLY: bool = true;

    fn compute(func: &Function, cx: &mut Context<'_>) -> Dominators {
        Dominators::new(func, &cx.analysis::<Cfg>(func))
    }
}

impl Dominators {
    /// The dominators of `func`.
    pub fn new(func: &Function, cfg: &Cfg) -> Dominators {
        Dominators::of_graph(
            func.block_bound(),
            cfg.reverse_postorder(),
            |it| cfg.successors(it),
            |it| cfg.predecessors(it),
        )
    }

    /// The dominators of any graph whose blocks are below `bound`. `order` has the reachable blocks in reverse
    /// postorder, or any other order that has each after its dominators.
    pub fn of_graph<'g>(
        bound: usize,
        order: &[Block],
        successors: impl Fn(Block) -> &'g [Block],
        predecessors: impl Fn(Block) -> &'g [Block],
    ) -> Dominators {
        let mut nodes = vec![Node::default(); bound];
        let visits = immediate_dominators(bound, order[0], successors, predecessors);
        // A block's dominators come before it in the search, so its subtree is complete by now.
        for visit in visits[1..].iter().rev() {
            let (node, parent) = (&mut nodes[visit.block.index()], visits[visit.parent as usize].block);
            (node.parent, node.size) = (parent.into(), node.size + 1);
            nodes[parent.index()].size += node.size;
        }
        nodes[order[0].index()].size += 1;

        // Each subtree takes the next free part of its parent's run, and `size` counts up again.
        let mut preorder = order.to_vec();
        for &block in order {
            let Node { parent, size, .. } = nodes[block.index()];
            let (start, depth) = parent.expand().map_or((0, 0), |parent| {
                let above = &mut nodes[parent.index()];
                above.size += size;
                (above.start + above.size - size, above.depth + 1)
            });
            nodes[block.index()] = Node { parent, start, size: 1, depth };
            preorder[start as usize] = block;
        }
        Dominators { nodes, preorder }
    }

    /// The nearest other block that dominates `block`. The entry and unreachable blocks have none.
    #[inline]
    pub fn immediate(&self, block: Block) -> Option<Block> {
        self.nodes[block.index()].parent.expand()
    }

    /// Whether every path from the entry to `block` goes through `dominator`. A reachable block dominates
    /// itself; an unreachable one neither dominates nor is dominated.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (outer, inner) = (self.nodes[dominator.index()], self.nodes[block.index()]);
        inner.size > 0 && inner.start.wrapping_sub(outer.start) < outer.size
    }

    /// How many other blocks dominate `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> usize {
        self.nodes[block.index()].depth as usize
    }

    /// The reachable blocks, each followed by all that it dominates. Like reverse postorder, this has a
    /// block after its predecessors, except along edges that close a cycle.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The positions in [`Dominators::preorder`] of `block` and all that it dominates.
    #[inline]
    pub fn span(&self, block: Block) -> Range<u32> {
        let Node { start, size, .. } = self.nodes[block.index()];
        start..start + size
    }

    /// The nearest block that dominates two reachable blocks. This climbs the tree from `a`.
    pub fn common(&self, mut a: Block, b: Block) -> Block {
        while let Some(parent) = self.immediate(a).filter(|_| !self.dominates(a, b)) {
            a = parent;
        }
        a
    }
}

/// A block in a depth-first search. All links are preorder numbers.
#[derive(Clone, Copy)]
struct Visit {
    block: Block,
    /// Its parent in the search, and in the end its immediate dominator.
    parent: u32,
    /// Its ancestor in the forest that path compression works on.
    ancestor: u32,
    /// The least semidominator on the compressed path.
    least: u32,
    semidominator: u32,
}

/// The reachable blocks in the order of a search, each with its immediate dominator.
fn immediate_dominators<'g>(
    bound: usize,
    entry: Block,
    successors: impl Fn(Block) -> &'g [Block],
    predecessors: impl Fn(Block) -> &'g [Block],
) -> Vec<Visit> {
    const UNSEEN: u32 = u32::MAX;
    let mut numbers = vec![UNSEEN; bound];
    let mut visits: Vec<Visit> = Vec::with_capacity(bound);
    let mut stack = Vec::with_capacity(bound);
    stack.push((entry, 0));
    while let Some((block, parent)) = stack.pop() {
        if numbers[block.index()] == UNSEEN {
            let number = visits.len() as u32;
            numbers[block.index()] = number;
            visits.push(Visit { block, parent, ancestor: parent, least: number, semidominator: number });
            stack.extend(successors(block).iter().map(|&next| (next, number)));
        }
    }

    let mut path = Vec::with_capacity(visits.len());
    for current in (1..visits.len()).rev() {
        let mut semidominator = visits[current].parent;
        for source in predecessors(visits[current].block) {
            let source = numbers[source.index()];
            if source != UNSEEN {
                semidominator =
                    semidominator.min(least_on_path(&mut visits, source as usize, current, &mut path));
            }
        }
        (visits[current].semidominator, visits[current].least) = (semidominator, semidominator);
    }
    // For each node of the dominator tree so far, an ancestor, and how many levels above it that is.
    let mut leaps: Vec<(u32, u32)> = Vec::with_capacity(visits.len());
    leaps.push((0, 0));
    for current in 1..visits.len() {
        let Visit { parent: mut dominator, semidominator, .. } = visits[current];
        while dominator > semidominator {
            let (far, _) = leaps[dominator as usize];
            dominator = if far > semidominator { far } else { visits[dominator as usize].parent };
        }
        visits[current].parent = dominator;
        let (far, first) = leaps[dominator as usize];
        let (farther, second) = leaps[far as usize];
        leaps.push(if first == second { (farther, 2 * first + 1) } else { (dominator, 1) });
    }
    visits
}

/// The least semidominator among `node` and those of its ancestors that come after `current`.
fn least_on_path(visits: &mut [Visit], node: usize, current: usize, path: &mut Vec<u32>) -> u32 {
    let mut top = node;
    while visits[top].ancestor as usize > current {
        path.push(top as u32);
        top = visits[top].ancestor as usize;
    }
    while let Some(below) = path.pop().map(|below| below as usize) {
        visits[below].least = visits[below].least.min(visits[top].least);
        visits[below].ancestor = visits[top].ancestor;
        top = below;
    }
    visits[node].least
}
