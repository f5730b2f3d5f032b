//! Register allocation by graph colouring: Chaitin's algorithm, with Briggs's optimistic spilling.
//!
//! Two registers *interfere* if one is assigned while the other is live, unless that is by a copy of the other.
//! Registers that interfere need different colours. A node with fewer than K neighbours can always be coloured, so
//! *simplify* takes such nodes out of the graph; if none is left, the one with the most neighbours goes, as a
//! candidate for spilling. *Select* puts them back in reverse, and spills a node whose neighbours have every colour.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use quad_ir::{EntityRef, Function, Reg, SecondaryMap};

use super::Liveness;
use crate::dataflow::Solution;

/// Which registers interfere. Its nodes are numbered as the registers that it was given.
#[derive(Clone, Debug)]
pub struct InterferenceGraph {
    /// The neighbours of each node.
    pub neighbours: Vec<BTreeSet<usize>>,
}

/// One step of [`InterferenceGraph::colour`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColouringStep {
    /// The node is taken out while it has this many neighbours. With K or more it is a candidate for spilling.
    Remove(usize, usize),
    /// The node is put back with this colour, counted from 0, or is spilled.
    Select(usize, Option<usize>),
}

impl InterferenceGraph {
    /// The graph on `regs`, unless it takes over `limit` steps to build.
    pub fn new(
        func: &Function,
        regs: &[Reg],
        liveness: &Solution<Liveness>,
        mut limit: usize,
    ) -> Option<Self> {
        let mut nodes = SecondaryMap::<Reg, Option<usize>>::new();
        regs.iter().enumerate().for_each(|(node, &reg)| nodes[reg] = Some(node));
        let mut neighbours = vec![BTreeSet::new(); regs.len()];
        let mut assign = |defs: &[Reg], live: &mut dyn Iterator<Item = Reg>| {
            // Results that are given at once interfere with each other too.
            for other in live.chain(defs.iter().copied()).filter_map(|reg| nodes[reg]) {
                limit = limit.checked_sub(defs.len())?;
                for node in defs.iter().filter_map(|&reg| nodes[reg]).filter(|&node| node != other) {
                    neighbours[node].insert(other);
                    neighbours[other].insert(node);
                }
            }
            Some(())
        };

        // The caller assigns the parameters, and whatever else is live on entry.
        let on_entry = liveness.block_in(func, func.entry());
        let given: BTreeSet<Reg> =
            on_entry.iter().map(Reg::new).chain(func.params().iter().copied()).collect();
        let mut fits = assign(&Vec::from_iter(given), &mut std::iter::empty());
        for block in func.blocks() {
            liveness.replay(func, block, |quad, live| {
                let copied = quad.as_copy().and_then(|(_, source)| source.reg());
                let mut others = live.iter().map(Reg::new).filter(|&reg| Some(reg) != copied);
                if !quad.defs.is_empty() {
                    fits = fits.and_then(|()| assign(quad.defs, &mut others));
                }
            });
            fits?;
        }
        Some(InterferenceGraph { neighbours })
    }

    /// The steps of colouring it with `k` colours. Among equals the first node is taken, and the first colour.
    pub fn colour(&self, k: usize) -> Vec<ColouringStep> {
        let mut degrees: Vec<usize> = self.neighbours.iter().map(BTreeSet::len).collect();
        // The nodes that are left, in the order in which they would go.
        let rank =
            |node: usize, degree: usize| (degree >= k, Reverse(if degree < k { 0 } else { degree }), node);
        let mut left: BTreeSet<_> = degrees.iter().enumerate().map(|(node, &it)| rank(node, it)).collect();
        let (mut steps, mut stack) = (Vec::new(), Vec::new());
        while let Some((.., node)) = left.pop_first() {
            steps.push(ColouringStep::Remove(node, degrees[node]));
            stack.push(node);
            for &other in &self.neighbours[node] {
                if left.remove(&rank(other, degrees[other])) {
                    degrees[other] -= 1;
                    left.insert(rank(other, degrees[other]));
                }
            }
        }

        let mut colours = vec![None; degrees.len()];
        while let Some(node) = stack.pop() {
            let taken: BTreeSet<usize> = self.neighbours[node].iter().filter_map(|&it| colours[it]).collect();
            colours[node] = (0..k).find(|colour| !taken.contains(colour));
            steps.push(ColouringStep::Select(node, colours[node]));
        }
        steps
    }
}
