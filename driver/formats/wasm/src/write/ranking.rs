//! Gives the short indices to the busiest of things that must come after what they mention.
//!
//! Choosing the best set is a knapsack problem with precedences. This is greedy: it takes next whatever gains most
//! for each index, counting all that has to come with it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use quad_passes::Budget;

/// A global, a type or a group of types.
#[derive(Default)]
pub struct Entry {
    /// How many indices it takes.
    pub size: usize,
    /// How often its index is written as an unsigned number, and as a signed one.
    pub uses: [u64; 2],
    /// The positions of the earlier entries that it must follow.
    pub needs: Vec<usize>,
}

/// Each index at which a number takes one more byte, and whether that is a signed one.
const BOUNDS: [(usize, bool); 4] = [(1 << 6, true), (1 << 7, false), (1 << 13, true), (1 << 14, false)];

/// Orders some of the `entries`, for the indices from `first` on. The others are taken to be before those.
/// Among indices of one size the order is kept, because neighbours compress well together.
pub fn rank(entries: &[Entry], mut chosen: Vec<usize>, first: usize) -> Vec<usize> {
    let mut this = Ranker { entries, tiers: vec![0; entries.len()], seen: vec![0; entries.len()], search: 0 };
    chosen.iter().for_each(|&position| this.tiers[position] = UNPLACED);
    let (mut next, end) = (first, first + chosen.iter().map(|&it| entries[it].size).sum::<usize>());
    for (tier, (bound, is_signed)) in (0..).zip(BOUNDS).filter(|&(_, (bound, _))| bound < end) {
        next += this.fill(&chosen, tier, bound.saturating_sub(next), is_signed);
    }
    chosen.sort_unstable_by_key(|&position| (this.tiers[position], position));
    chosen
}

const UNPLACED: u8 = u8::MAX;

struct Ranker<'a> {
    entries: &'a [Entry],
    tiers: Vec<u8>,
    /// The last search that came to each entry.
    seen: Vec<u32>,
    search: u32,
}

impl Ranker<'_> {
    /// Puts entries in a tier that has `room` indices, and gives how many they take.
    fn fill(&mut self, candidates: &[usize], tier: u8, room: usize, is_signed: bool) -> usize {
        let entries = self.entries;
        let uses = |position: usize| entries[position].uses[usize::from(is_signed)];
        let gain = |uses: u64, size: usize| (uses << 16) / size as u64;
        let used = candidates.iter().filter(|&&it| uses(it) > 0);
        let mut queue: BinaryHeap<_> =
            used.map(|&it| (gain(uses(it), entries[it].size), Reverse(it))).collect();
        let mut budget = Budget::unreported(100_000 + 32 * candidates.len());
        let mut left = room;
        while let Some((hoped, Reverse(position))) = queue.pop().filter(|_| left > 0) {
            let Some((needed, size)) = self.unplaced_for(position, left, &mut budget) else { continue };
            let actual = gain(needed.iter().map(|&it| uses(it)).sum(), size);
            if actual < hoped {
                queue.push((actual, Reverse(position)));
            } else {
                needed.into_iter().for_each(|it| self.tiers[it] = tier);
                left -= size;
            }
        }
        room - left
    }

    /// An entry and all that it still needs, with their size, unless it is placed or they take more than `room`.
    fn unplaced_for(&mut self, root: usize, room: usize, budget: &mut Budget) -> Option<(Vec<usize>, usize)> {
        self.search += 1;
        let (mut found, mut size, mut next) = (vec![root], 0, 0);
        while let Some(&position) = found.get(next) {
            let entry = &self.entries[position];
            (size, next) = (size + entry.size, next + 1);
            if self.tiers[position] != UNPLACED || size > room || !budget.spend(1 + entry.needs.len()) {
                return None;
            }
            for &need in entry.needs.iter().filter(|&&need| self.tiers[need] == UNPLACED) {
                if std::mem::replace(&mut self.seen[need], self.search) != self.search {
                    found.push(need);
                }
            }
        }
        Some((found, size))
    }
}
