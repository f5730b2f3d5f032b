//! The lattice of gen/kill problems.

use std::fmt;
use std::ops::Range;

const WORD: usize = u64::BITS as usize;

/// A set of the numbers below a fixed size. Two sets in one operation must have the same size.
#[derive(PartialEq, Eq)]
pub struct BitSet {
    /// The bits past the size are always clear.
    words: Vec<u64>,
    size: usize,
}

impl BitSet {
    /// The empty set of numbers below `size`.
    pub fn empty(size: usize) -> BitSet {
        BitSet { words: vec![0; size.div_ceil(WORD)], size }
    }

    /// All numbers below `size`.
    pub fn full(size: usize) -> BitSet {
        BitSet { words: masks(0..size).map(|(_, mask)| mask).collect(), size }
    }

    /// The size that it was made with.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Whether `member` is in the set.
    #[inline]
    pub fn contains(&self, member: usize) -> bool {
        self.words[member / WORD] >> (member % WORD) & 1 == 1
    }

    /// Adds `member`.
    #[inline]
    pub fn insert(&mut self, member: usize) {
        debug_assert!(member < self.size);
        self.words[member / WORD] |= 1 << (member % WORD);
    }

    /// Takes `member` out.
    #[inline]
    pub fn remove(&mut self, member: usize) {
        self.words[member / WORD] &= !(1 << (member % WORD));
    }

    /// Takes a run of numbers out.
    pub fn remove_range(&mut self, range: Range<usize>) {
        masks(range).for_each(|(index, mask)| self.words[index] &= !mask);
    }

    /// Takes everything out.
    pub fn clear(&mut self) {
        self.words.fill(0);
    }

    /// Adds the members of `other`, and says whether any was new.
    #[inline]
    pub fn union_with(&mut self, other: &BitSet) -> bool {
        self.combine(other, |mine, theirs| mine | theirs)
    }

    /// Keeps only the members of `other`, and says whether any went.
    #[inline]
    pub fn intersect_with(&mut self, other: &BitSet) -> bool {
        self.combine(other, |mine, theirs| mine & theirs)
    }

    /// Takes the members of `other` out, and says whether any went.
    #[inline]
    pub fn subtract(&mut self, other: &BitSet) -> bool {
        self.combine(other, |mine, theirs| mine & !theirs)
    }

    #[inline]
    fn combine(&mut self, other: &BitSet, operation: impl Fn(u64, u64) -> u64) -> bool {
        debug_assert_eq!(self.size, other.size);
        let mut changes = 0;
        for (mine, &theirs) in self.words.iter_mut().zip(&other.words) {
            let new = operation(*mine, theirs);
            changes |= new ^ *mine;
            *mine = new;
        }
        changes != 0
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    /// How many members there are.
    pub fn count(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The least member that is not below `start`.
    #[inline]
    pub fn first_from(&self, start: usize) -> Option<usize> {
        self.first_shared_from(self, start)
    }

    /// The least member of both sets that is not below `start`.
    #[inline]
    pub fn first_shared_from(&self, other: &BitSet, start: usize) -> Option<usize> {
        let mut index = start / WORD;
        let mut word = self.words.get(index)? & other.words[index] & u64::MAX << (start % WORD);
        while word == 0 {
            index += 1;
            word = self.words.get(index)? & other.words[index];
        }
        Some(index * WORD + word.trailing_zeros() as usize)
    }

    /// The members in `range`, from the least. Only that part of the set is read.
    pub fn iter_range(&self, range: Range<usize>) -> impl Iterator<Item = usize> + '_ {
        masks(range).flat_map(|(index, mask)| {
            let without_lowest = |&word: &u64| Some(word & word.wrapping_sub(1));
            let words = std::iter::successors(Some(self.words[index] & mask), without_lowest);
            words.take_while(|&word| word != 0).map(move |word| index * WORD + word.trailing_zeros() as usize)
        })
    }

    /// The members, from the least.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(self.first_from(0), |&member| self.first_from(member + 1))
    }
}

/// The index of each word that `range` touches, with the bits of the range in it.
fn masks(range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (range.start / WORD..range.end.div_ceil(WORD)).map(move |index| {
        let from = |bit: usize| u64::MAX.unbounded_shl(bit.saturating_sub(index * WORD).min(WORD) as u32);
        (index, from(range.start) & !from(range.end))
    })
}

impl Clone for BitSet {
    fn clone(&self) -> BitSet {
        BitSet { words: self.words.clone(), size: self.size }
    }

    /// Keeps its allocation, which a derived one would not. The solver does this at every visit.
    #[inline]
    fn clone_from(&mut self, source: &BitSet) {
        self.words.clone_from(&source.words);
        self.size = source.size;
    }
}

impl fmt::Debug for BitSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

#[test]
fn ranges_are_exact_at_the_edges_of_words() {
    let edges = [0, 1, 63, 64, 65, 128, 130];
    for (start, end) in edges.into_iter().flat_map(|start| edges.map(|end| (start, end))) {
        assert!(BitSet::full(end).iter().eq(0..end));
        let mut set = BitSet::full(130);
        assert!(set.iter_range(start..end).eq(start..end));
        set.remove_range(start..end);
        assert!(set.iter().eq((0..130).filter(|member| !(start..end).contains(member))));
        assert!(!set.intersect_with(&BitSet::full(130)));
    }
}
