//! The live range of one variable, by path exploration (Brandner and others, "Computing Liveness Sets for
//! SSA-Form Programs", 2011).
//!
//! The search walks back from each use until it meets the variable again. The nodes that it passes are where
//! the variable is live, and the mentions that it meets are those that reach the use. So it gives both liveness
//! and webs, in time proportional to the live range.

use quad_ir::EntityRef;

/// A use or a definition of a variable, in a node of a flow graph.
#[derive(Clone, Copy, Debug)]
pub struct Mention<N, V> {
    /// The block or instruction that it is in.
    pub node: N,
    /// The caller's name for what the variable holds from here on.
    pub value: V,
    /// Whether it is an upward-exposed use, which reads what the variable held when the node began.
    pub is_exposed: bool,
}

/// The tables for finding live ranges in one graph, one variable after another.
#[derive(Debug)]
pub struct RangeFinder<N, V> {
    /// What the variable holds at the end of each node. It counts only if its stamp is the current one.
    at_end: Vec<(u32, V)>,
    stamp: u32,
    /// The nodes that one search has found, which is also its queue.
    live: Vec<N>,
}

impl<N: EntityRef, V: Copy + Default + PartialEq> RangeFinder<N, V> {
    /// For a graph whose nodes are below `node_bound`.
    pub fn new(node_bound: usize) -> Self {
        RangeFinder { at_end: vec![(0, V::default()); node_bound], stamp: 0, live: Vec::new() }
    }

    /// Explores the variable that has these `mentions`, which are in order within each node. Gives the number
    /// of edges that it followed.
    ///
    /// For each exposed use, `reaches(value, use)` is told of the other values that flow into it, and
    /// `is_live(use, nodes)` of nodes at whose start the variable is live. No node is listed twice.
    #[inline]
    pub fn explore<I: Iterator<Item = N>>(
        &mut self,
        mentions: &[Mention<N, V>],
        predecessors: impl Fn(N) -> I,
        mut reaches: impl FnMut(V, V),
        mut is_live: impl FnMut(V, &[N]),
    ) -> usize {
        self.stamp += 1;
        let (stamp, at_end, live) = (self.stamp, &mut self.at_end[..], &mut self.live);
        mentions.iter().for_each(|mention| at_end[mention.node.index()] = (stamp, mention.value));
        let mut edges = 0;
        for exposed in mentions.iter().filter(|mention| mention.is_exposed) {
            live.clear();
            live.push(exposed.node);
            let mut next = 0;
            while let Some(&node) = live.get(next) {
                next += 1;
                for previous in predecessors(node) {
                    edges += 1;
                    let known = &mut at_end[previous.index()];
                    if known.0 != stamp {
                        *known = (stamp, exposed.value);
                        live.push(previous);
                    } else if known.1 != exposed.value {
                        reaches(known.1, exposed.value);
                    }
                }
            }
            is_live(exposed.value, live);
        }
        edges
    }
}
