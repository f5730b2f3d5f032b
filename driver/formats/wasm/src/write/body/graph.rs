//! The flow graph that is left after coalescing, in the terms that structuring needs.
//!
//! A block that only jumps is skipped, and one that only returns nothing is the *exit*, which is a node of
//! its own. Without the edges that go back to a loop's header the graph has no cycles, so one pass in
//! topological order finds its dominator tree.

use quad_ir::{Block, EntityRef, Function, Groups, Op};

use super::inst::Blocks;

const UNSEEN: u32 = u32::MAX;

/// What is known of one block.
#[derive(Clone, Copy)]
pub struct Node {
    /// Its place in a topological order.
    pub rank: u32,
    /// How many blocks go forward to it, and how many go back to it.
    pub entries: u32,
    pub repeats: u32,
    /// Whether a `br_table` goes to it, so that it needs a label.
    pub is_case: bool,
    /// Its place in a preorder of the dominator tree, and how many blocks it dominates.
    first: u32,
    pub size: u32,
    /// The least rank of a loop header that a block which it dominates goes back to.
    pub returns_to: u32,
    parent: Block,
    /// An ancestor, chosen so that any other is a logarithmic number of steps away.
    skip: Block,
    depth: u32,
}

pub struct Graph {
    pub entry: Block,
    /// Stands for the way out of the function.
    pub exit: Block,
    /// Where a jump to each block really goes.
    resolved: Vec<Block>,
    nodes: Vec<Node>,
    /// The children in the dominator tree that need a label, in topological order.
    pub merges: Groups<Block, Block>,
    /// The preorder places of the blocks that go forward to each, sorted.
    sources: Groups<Block, u32>,
}

impl std::ops::Index<Block> for Graph {
    type Output = Node;

    #[inline]
    fn index(&self, block: Block) -> &Node {
        &self.nodes[block.index()]
    }
}

impl Graph {
    /// Gives `None` if a loop has several entries.
    pub fn new(func: &Function, blocks: &Blocks) -> Option<Graph> {
        let (count, exit) = (func.block_bound() + 1, Block::new(func.block_bound()));
        let resolved = resolve(func, blocks, exit);
        let entry = resolved[func.entry().index()];
        let blank = Node {
            rank: UNSEEN,
            entries: 0,
            repeats: 0,
            is_case: false,
            first: 0,
            size: 1,
            returns_to: UNSEEN,
            parent: exit,
            skip: entry,
            depth: 0,
        };
        let (merges, sources) = (Groups::new(0, &[]), Groups::new(0, &[]));
        let mut graph = Graph { entry, exit, resolved, nodes: vec![blank; count], merges, sources };
        if entry == exit {
            return Some(graph);
        }
        let (forward, backward) = graph.classify_edges(func);
        let forward = Groups::new(count, &forward);
        let order = graph.sort(&forward);
        let preorder = graph.number_tree(&order, &backward);
        if !backward.iter().all(|&(from, to)| graph.dominates(to, from)) {
            return None;
        }
        let merges = order[1..].iter().filter(|&&block| !graph.is_inline(block));
        graph.merges =
            Groups::new(count, &merges.map(|&block| (graph[block].parent, block)).collect::<Vec<_>>());
        let edges =
            (0..).zip(preorder).flat_map(|(place, from)| forward[from].iter().map(move |&to| (to, place)));
        graph.sources = Groups::new(count, &edges.collect::<Vec<_>>());
        Some(graph)
    }

    /// Where a jump to `block` really goes.
    #[inline]
    pub fn resolve(&self, block: Block) -> Block {
        self.resolved[block.index()]
    }

    /// Whether the code of `block` can stand in place of the one forward branch to it.
    #[inline]
    pub fn is_inline(&self, block: Block) -> bool {
        self[block].entries == 1 && !self[block].is_case
    }

    /// Whether an edge goes back to the header of a loop.
    #[inline]
    pub fn is_backward(&self, from: Block, to: Block) -> bool {
        self[to].rank <= self[from].rank
    }

    /// Whether some block that `root` dominates goes forward to `target`.
    pub fn leads_to(&self, root: Block, target: Block) -> bool {
        let (sources, Node { first, size, .. }) = (&self.sources[target], self[root]);
        sources
            .get(sources.partition_point(|&place| place < first))
            .is_some_and(|&place| place < first + size)
    }

    fn dominates(&self, a: Block, b: Block) -> bool {
        (self[a].first..self[a].first + self[a].size).contains(&self[b].first)
    }

    /// Searches depth first. Gives the forward edges and the backward ones, each once, and none to the exit.
    #[expect(clippy::type_complexity)]
    fn classify_edges(&mut self, func: &Function) -> (Vec<(Block, Block)>, Vec<(Block, Block)>) {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            New,
            Open,
            Done,
        }
        let mut states = vec![State::New; self.nodes.len()];
        let mut last_source = vec![self.exit; self.nodes.len()];
        let (mut forward, mut backward) = (Vec::with_capacity(2 * self.nodes.len()), Vec::new());
        let mut path = Vec::new();
        let mut next = Some(self.entry);
        loop {
            if let Some(from) = next.take() {
                states[from.index()] = State::Open;
                let (start, is_switch) = (forward.len(), matches!(func.terminator(from).op, Op::Switch(_)));
                for to in func.successors(from).iter().map(|&to| self.resolved[to.index()]) {
                    if to == self.exit || std::mem::replace(&mut last_source[to.index()], from) == from {
                        continue;
                    }
                    let node = &mut self.nodes[to.index()];
                    if states[to.index()] == State::Open {
                        node.repeats += 1;
                        backward.push((from, to));
                    } else {
                        (node.entries, node.is_case) = (node.entries + 1, node.is_case || is_switch);
                        forward.push((from, to));
                    }
                }
                path.push((from, start..forward.len()));
            }
            let Some((from, edges)) = path.last_mut() else { return (forward, backward) };
            next = edges.map(|edge| forward[edge].1).find(|to| states[to.index()] == State::New);
            if next.is_none() {
                states[from.index()] = State::Done;
                path.pop();
            }
        }
    }

    /// Orders the blocks topologically, each as soon as can be after its last predecessor, so that it may
    /// be fallen into. Finds their dominators on the way.
    fn sort(&mut self, forward: &Groups<Block, Block>) -> Vec<Block> {
        let mut waiting: Vec<u32> = self.nodes.iter().map(|node| node.entries).collect();
        let (mut order, mut ready) = (Vec::with_capacity(waiting.len()), vec![self.entry]);
        while let Some(block) = ready.pop() {
            self.nodes[block.index()].rank = order.len() as u32;
            if block != self.entry {
                self.link(block);
            }
            order.push(block);
            let start = ready.len();
            for &to in &forward[block] {
                let known = self[to].parent;
                self.nodes[to.index()].parent =
                    if known == self.exit { block } else { self.ancestor(known, block) };
                waiting[to.index()] -= 1;
                if waiting[to.index()] == 0 {
                    ready.push(to);
                }
            }
            // A merge that becomes ready waits for the arms beside it.
            ready[start..].sort_by_key(|&to| (self[to].entries == 1, std::cmp::Reverse(to)));
        }
        order
    }

    /// Adds a block to the tree, under its parent.
    fn link(&mut self, block: Block) {
        let parent = self[block].parent;
        let (near, far) = (self[parent].skip, self[self[parent].skip].skip);
        let is_even = self[parent].depth - self[near].depth == self[near].depth - self[far].depth;
        let depth = self[parent].depth + 1;
        let node = &mut self.nodes[block.index()];
        (node.depth, node.skip) = (depth, if is_even { far } else { parent });
    }

    /// The nearest block that dominates both.
    fn ancestor(&self, mut a: Block, mut b: Block) -> Block {
        if self[a].depth < self[b].depth {
            (a, b) = (b, a);
        }
        while self[a].depth > self[b].depth {
            a = if self[self[a].skip].depth >= self[b].depth { self[a].skip } else { self[a].parent };
        }
        while a != b {
            (a, b) = if self[a].skip == self[b].skip {
                (self[a].parent, self[b].parent)
            } else {
                (self[a].skip, self[b].skip)
            };
        }
        a
    }

    /// Works out what each subtree holds, and gives the blocks in preorder.
    fn number_tree(&mut self, order: &[Block], backward: &[(Block, Block)]) -> Vec<Block> {
        for &(from, to) in backward {
            self.nodes[from.index()].returns_to = self[from].returns_to.min(self[to].rank);
        }
        for &block in order[1..].iter().rev() {
            let Node { parent, size, returns_to, .. } = self[block];
            let parent = &mut self.nodes[parent.index()];
            // For now, `first` counts from the parent's.
            let first = parent.size;
            (parent.size, parent.returns_to) = (first + size, parent.returns_to.min(returns_to));
            self.nodes[block.index()].first = first;
        }
        let mut preorder = vec![self.entry; order.len()];
        for &block in &order[1..] {
            self.nodes[block.index()].first += self[self[block].parent].first;
            preorder[self[block].first as usize] = block;
        }
        preorder
    }
}

/// For each block, the first that does something when control goes there.
fn resolve(func: &Function, blocks: &Blocks, exit: Block) -> Vec<Block> {
    let mut resolved: Vec<Option<Block>> = vec![None; exit.index()];
    let mut path = Vec::new();
    for mut block in func.blocks() {
        let end = loop {
            if let Some(known) = resolved[block.index()] {
                break known;
            }
            // Should the path come back here, this block is the endless loop.
            resolved[block.index()] = Some(block);
            path.push(block);
            match func.terminator(block).op {
                _ if !blocks.spans[block].range().is_empty() => break block,
                Op::Jump(next) => block = next,
                Op::Return => break exit,
                _ => break block,
            }
        };
        path.drain(..).for_each(|skipped| resolved[skipped.index()] = Some(end));
    }
    resolved.into_iter().map(|block| block.unwrap_or(exit)).collect()
}
