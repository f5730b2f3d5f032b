//! The flow graph.

use cranelift_entity::EntityRef;

use crate::{Block, Function};

const UNREACHABLE: u32 = u32::MAX;
/// Blocks whose numbers differ by more than this are unlikely to be in the cache together.
const FAR: usize = 2000;

/// The edges between a function's blocks, and an order to visit them in.
///
/// An edge is listed once, however many targets of a terminator share it. Edges that leave
/// unreachable blocks are listed too. The entry block may have predecessors.
#[derive(Clone, Debug)]
pub struct Cfg {
    nodes: Vec<Node>,
    /// The successors of every block, and then the predecessors of every block.
    neighbours: Vec<Block>,
    reverse_postorder: Vec<Block>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    /// Where these start and end among the neighbours.
    successors: [u32; 2],
    predecessors: [u32; 2],
    rank: u32,
}

const ISOLATED: Node = Node { successors: [0; 2], predecessors: [0; 2], rank: UNREACHABLE };

impl Cfg {
    /// The flow graph of `func` as it is now.
    pub fn new(func: &Function) -> Cfg {
        let count = func.block_bound();
        let mut cfg = Cfg {
            nodes: vec![ISOLATED; count],
            neighbours: Vec::with_capacity(count * 4),
            reverse_postorder: Vec::with_capacity(count),
        };
        cfg.list_edges(func);
        cfg.search(func.entry());
        cfg
    }

    fn list_edges(&mut self, func: &Function) {
        let Cfg { nodes, neighbours, .. } = self;
        for from in func.blocks() {
            let start = neighbours.len() as u32;
            for &to in func.successors(from) {
                // For now, these say where the last edge into the block ends, and how many there are.
                let [last_edge, count] = &mut nodes[to.index()].predecessors;
                if *last_edge <= start {
                    neighbours.push(to);
                    (*last_edge, *count) = (neighbours.len() as u32, *count + 1);
                }
            }
            // Going to a near block first keeps the order of the search close to the order in memory.
            let is_far = |to: &Block| to.index().abs_diff(from.index()) > FAR;
            if let [first, second] = &mut neighbours[start as usize..]
                && is_far(first)
                && !is_far(second)
            {
                std::mem::swap(first, second);
            }
            nodes[from.index()].successors = [start, neighbours.len() as u32];
        }

        let mut next = neighbours.len() as u32;
        for node in nodes.iter_mut() {
            next += std::mem::replace(&mut node.predecessors, [next; 2])[1];
        }
        neighbours.resize(next as usize, func.entry());
        for from in func.blocks() {
            let [start, end] = nodes[from.index()].successors;
            for edge in start..end {
                let [_, filled] = &mut nodes[neighbours[edge as usize].index()].predecessors;
                neighbours[*filled as usize] = from;
                *filled += 1;
            }
        }
    }

    fn search(&mut self, entry: Block) {
        let Cfg { nodes, neighbours, reverse_postorder: order } = self;
        let mut path = Vec::with_capacity(nodes.len());
        let (mut block, [mut edge, mut end]) = (entry, nodes[entry.index()].successors);
        nodes[entry.index()].rank = 0;
        loop {
            if edge < end {
                let next = neighbours[edge as usize];
                edge += 1;
                if std::mem::replace(&mut nodes[next.index()].rank, 0) == UNREACHABLE {
                    path.push((block, [edge, end]));
                    (block, [edge, end]) = (next, nodes[next.index()].successors);
                }
            } else {
                order.push(block);
                let Some(above) = path.pop() else { break };
                (block, [edge, end]) = above;
            }
        }
        order.reverse();
        (0..).zip(order).for_each(|(rank, block)| nodes[block.index()].rank = rank);
    }

    /// A block that was added since has no edges.
    #[inline]
    fn node(&self, block: Block) -> &Node {
        self.nodes.get(block.index()).unwrap_or(&ISOLATED)
    }

    /// The blocks that `block` may go to, in no promised order.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        let [start, end] = self.node(block).successors;
        &self.neighbours[start as usize..end as usize]
    }

    /// The blocks that may go to `block`, in layout order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        let [start, end] = self.node(block).predecessors;
        &self.neighbours[start as usize..end as usize]
    }

    /// The predecessors of `block` that some path from the entry leads to.
    #[inline]
    pub fn reachable_predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.predecessors(block).iter().copied().filter(|&from| self.is_reachable(from))
    }

    /// The reachable blocks, each before its successors except along back edges.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// The position of a reachable block in [`Cfg::reverse_postorder`].
    #[inline]
    pub fn rank(&self, block: Block) -> usize {
        self.node(block).rank as usize
    }

    /// Whether some path leads from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.node(block).rank != UNREACHABLE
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
