//! The interference graph, and coalescing on it (Chaitin, "Register Allocation and Spilling via Graph
//! Coloring", 1982).
//!
//! Two variables interfere if one is assigned while the other is live, unless the assignment copies that other.
//! Variables that do not interfere hold the same value wherever both matter, so they can be merged into one.

use quad_ir::EntityRef;

use super::Runs;
use crate::Budget;
use crate::analysis::UnionFind;

/// Builds the graph while its caller walks each block from the end to the start.
///
/// Edges are recorded only within a *family* of variables, so a caller pays only for pairs that it may ask about.
#[derive(Debug)]
pub struct InterferenceBuilder<K, F> {
    family_of: F,
    /// The live members of each family, as a sparse set (Briggs and Torczon) with `places`.
    live: Vec<Vec<K>>,
    places: Vec<u32>,
    /// The families that may have live members.
    touched: Vec<usize>,
    /// Each assigned variable, with those that it interferes with there.
    edges: Runs<K, K>,
    budget: Budget,
}

impl<K: EntityRef, F: Fn(K) -> Option<usize>> InterferenceBuilder<K, F> {
    /// For `count` variables in `families` families. One that has no family is ignored. `budget` bounds the edges.
    pub fn new(count: usize, families: usize, family_of: F, budget: Budget) -> Self {
        let (live, places, edges) =
            (vec![Vec::new(); families], vec![0; count], Runs::with_capacity(4 * count));
        InterferenceBuilder { family_of, live, places, touched: Vec::new(), edges, budget }
    }

    /// Goes to the end of a block, where exactly `live_out` are live.
    #[inline]
    pub fn start_block(&mut self, live_out: impl Iterator<Item = K>) {
        self.touched.drain(..).for_each(|family| self.live[family].clear());
        live_out.for_each(|var| self.read(var));
    }

    /// Steps back over a use of `var`.
    #[inline]
    pub fn read(&mut self, var: K) {
        let Some(family) = (self.family_of)(var) else { return };
        let (live, place) = (&mut self.live[family], &mut self.places[var.index()]);
        if live.get(*place as usize) != Some(&var) {
            if live.is_empty() {
                self.touched.push(family);
            }
            *place = live.len() as u32;
            live.push(var);
        }
    }

    /// Steps back over an assignment of `var`, which is a copy of each of `copied`. Gives `None` if the budget
    /// runs out.
    #[inline]
    pub fn assign(&mut self, var: K, copied: &[K]) -> Option<()> {
        let Some(family) = (self.family_of)(var) else { return Some(()) };
        let (live, place) = (&mut self.live[family], self.places[var.index()]);
        if live.get(place as usize) == Some(&var) {
            live.swap_remove(place as usize);
            live.get(place as usize).inspect(|moved| self.places[moved.index()] = place);
        }
        self.budget.spend(live.len()).then_some(())?;
        match copied {
            [] => self.edges.push(var, live.iter()),
            _ => self.edges.push(var, live.iter().filter(|other| !copied.contains(other))),
        }
        Some(())
    }

    /// Lists each edge under both of its variables, by a counting sort.
    pub fn finish(self) -> Interference<K> {
        let (edges, count) = (self.edges, self.places.len());
        let mut starts = vec![0u32; count + 1];
        edges.values().iter().for_each(|other| starts[other.index()] += 1);
        edges.iter().for_each(|(var, others)| starts[var.index()] += others.len() as u32);
        let weights = starts[..count].iter().map(|degree| 1 + degree).collect();
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        // Each list is filled from its end, which leaves its start behind.
        let mut neighbours = vec![K::new(0); 2 * edges.values().len()];
        for (var, others) in edges.iter() {
            starts[var.index()] -= others.len() as u32;
            neighbours[starts[var.index()] as usize..][..others.len()].copy_from_slice(others);
            for other in others {
                starts[other.index()] -= 1;
                neighbours[starts[other.index()] as usize] = var;
            }
        }
        let next = (0..count).map(K::new).collect();
        Interference { starts, neighbours, leaders: UnionFind::new(count), next, weights }
    }
}

/// Which variables interfere, and the groups that they have been merged into.
#[derive(Debug)]
pub struct Interference<K> {
    /// Where the neighbours of each variable start.
    starts: Vec<u32>,
    neighbours: Vec<K>,
    leaders: UnionFind<K>,
    /// The members of a group form a ring.
    next: Vec<K>,
    /// For each leader, what it costs to look through the neighbours of its group.
    weights: Vec<u32>,
}

impl<K: EntityRef> Interference<K> {
    /// The variables that `var` itself interferes with, with repeats.
    #[inline]
    pub fn neighbours(&self, var: K) -> &[K] {
        &self.neighbours[self.starts[var.index()] as usize..self.starts[var.index() + 1] as usize]
    }

    /// The members of the group of `var`.
    #[inline]
    pub fn group(&self, var: K) -> impl Iterator<Item = K> {
        let next = move |member: &K| Some(self.next[member.index()]).filter(|&next| next != var);
        std::iter::successors(Some(var), next)
    }

    /// The variable that stands for the group of `var`.
    #[inline]
    pub fn leader(&mut self, var: K) -> K {
        self.leaders.find(var)
    }

    /// How many steps all calls of [`Interference::try_merge`] together should be allowed.
    pub fn merge_allowance(&self) -> usize {
        1_000_000 + 16 * (self.next.len() + self.neighbours.len())
    }

    /// Merges the groups of two different leaders under `kept`, unless they interfere, and says whether it did.
    /// Gives `None` if the budget does not cover finding out.
    pub fn try_merge(&mut self, kept: K, dropped: K, budget: &mut Budget) -> Option<bool> {
        let weight = |var: K| self.weights[var.index()] as usize;
        let (small, large) = if weight(kept) < weight(dropped) { (kept, dropped) } else { (dropped, kept) };
        (budget.allows(weight(small)) && budget.spend(weight(small))).then_some(())?;
        let mut member = small;
        loop {
            let edges = self.starts[member.index()] as usize..self.starts[member.index() + 1] as usize;
            if self.neighbours[edges].iter().any(|&other| self.leaders.find(other) == large) {
                return Some(false);
            }
            member = self.next[member.index()];
            if member == small {
                break;
            }
        }
        self.leaders.union(dropped, kept);
        self.next.swap(kept.index(), dropped.index());
        self.weights[kept.index()] += self.weights[dropped.index()];
        Some(true)
    }
}
