//! The flow graph that is left after coalescing, in the terms that structuring needs.
//!
//! A block that only jumps is skipped, and one that only returns nothing is the *exit*, which is a node of
//! its own. Without the edges that go back to a loop's header the graph has no cycles, and if it is reducible it
//! has the same dominators.

use std::collections::VecDeque;

use quad_ir::{Block, EntityRef, Function, Groups, Op};
use quad_passes::analysis::{Dominators, JumpChains};

use super::inst::{Blocks, Source};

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
    pub is_handler: bool,
    /// In the legacy form: whether a block that it dominates may throw.
    pub may_throw: bool,
    /// Its place in a preorder of the dominator tree, and how many blocks it dominates.
    first: u32,
    pub size: u32,
    /// The least rank of a loop header that a block which it dominates goes back to.
    pub returns_to: u32,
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
    /// Gives `None` if a loop has several entries, or starts with a handler.
    pub fn new(source: Source<'_>, blocks: &Blocks) -> Option<Graph> {
        let func = source.func;
        let (count, exit) = (func.block_bound() + 1, Block::new(func.block_bound()));
        let resolved = resolve(func, blocks, exit);
        let entry = resolved[func.entry().index()];
        let blank = Node {
            rank: UNSEEN,
            entries: 0,
            repeats: 0,
            is_case: false,
            is_handler: false,
            may_throw: false,
            first: 0,
            size: 1,
            returns_to: UNSEEN,
        };
        let (merges, sources) = (Groups::default(), Groups::default());
        let mut graph = Graph { entry, exit, resolved, nodes: vec![blank; count], merges, sources };
        if entry == exit {
            return Some(graph);
        }
        if let Some(exceptions) = source.exceptions {
            for block in func.blocks() {
                let (node, insts) =
                    (&mut graph.nodes[block.index()], &blocks.insts[blocks.spans[block].range()]);
                node.is_handler = func.landing(block).is_some();
                node.may_throw = exceptions.is_legacy && insts.iter().any(|inst| inst.may_throw(exceptions));
            }
        }
        let (forward, backward) = graph.classify_edges(func);
        let predecessors = Groups::from_pairs(count, || forward.iter().map(|&(from, to)| (to, from)));
        let successors = Groups::new(count, &forward);
        let order = graph.sort(&successors);
        let tree = Dominators::of_graph(count, &order, |it| &successors[it], |it| &predecessors[it]);
        if !backward.iter().all(|&(from, to)| tree.dominates(to, from) && !graph[to].is_handler) {
            return None;
        }
        graph.summarise_subtrees(&tree, &backward);
        let merges = order.iter().filter(|&&block| !graph.is_inline(block));
        let merges: Vec<_> = merges.filter_map(|&block| Some((tree.immediate(block)?, block))).collect();
        graph.merges = Groups::new(count, &merges);
        let mut sources = Vec::with_capacity(forward.len());
        for (place, &from) in (0..).zip(tree.preorder()) {
            sources.extend(successors[from].iter().map(|&to| (to, place)));
        }
        graph.sources = Groups::new(count, &sources);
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
        self[block].entries == 1 && !self[block].is_case && !self[block].is_handler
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
    /// be fallen into. A handler comes before all else that is ready, so that its scope is short.
    fn sort(&mut self, forward: &Groups<Block, Block>) -> Vec<Block> {
        let mut waiting: Vec<u32> = self.nodes.iter().map(|node| node.entries).collect();
        let (mut order, mut ready) = (Vec::with_capacity(waiting.len()), vec![self.entry]);
        let mut handlers = VecDeque::new();
        while let Some(block) = handlers.pop_front().or_else(|| ready.pop()) {
            self.nodes[block.index()].rank = order.len() as u32;
            order.push(block);
            let start = ready.len();
            for &to in &forward[block] {
                waiting[to.index()] -= 1;
                match waiting[to.index()] {
                    0 if self[to].is_handler => handlers.push_back(to),
                    0 => ready.push(to),
                    _ => {}
                }
            }
            // A merge that becomes ready waits for the arms beside it.
            ready[start..].sort_by_key(|&to| (self[to].entries == 1, std::cmp::Reverse(to)));
        }
        order
    }

    /// Works out what each block's subtree of the dominator tree holds.
    fn summarise_subtrees(&mut self, tree: &Dominators, backward: &[(Block, Block)]) {
        for &(from, to) in backward {
            self.nodes[from.index()].returns_to = self[from].returns_to.min(self[to].rank);
        }
        for &block in tree.preorder().iter().rev() {
            let (node, span) = (&mut self.nodes[block.index()], tree.span(block));
            (node.first, node.size) = (span.start, span.end - span.start);
            if let Some(parent) = tree.immediate(block) {
                self.nodes[parent.index()].returns_to = self[parent].returns_to.min(self[block].returns_to);
                self.nodes[parent.index()].may_throw |= self[block].may_throw;
            }
        }
    }
}

/// For each block, the first that does something when control goes there.
fn resolve(func: &Function, blocks: &Blocks, exit: Block) -> Vec<Block> {
    let sole_op = |block: Block| blocks.spans[block].range().is_empty().then(|| func.terminator(block).op);
    let forward = |block| if let Op::Jump(next) = sole_op(block)? { Some(next) } else { None };
    let (mut chains, mut resolved) = (JumpChains::new(func), vec![exit; exit.index()]);
    for block in func.blocks() {
        let end = chains.follow(block, forward);
        if sole_op(end) != Some(Op::Return) {
            resolved[block.index()] = end;
        }
    }
    resolved
}
