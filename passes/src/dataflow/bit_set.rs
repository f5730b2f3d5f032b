//! The lattice of gen/kill problems.

use std::fmt;
use std::ops::Range;

use bitvec::order::Lsb0;
use bitvec::vec::BitVec;

const WORD: usize = usize::BITS as usize;

/// A set of the numbers below a fixed size. Two sets in one operation must have the same size.
///
/// Set algebra runs on whole words, because `bitvec`'s own operators are many times slower. The bits past
/// the size are always clear.
pub struct BitSet(BitVec<usize, Lsb0>);

impl BitSet {
    /// The empty set of numbers below `size`.
    pub fn empty(size: usize) -> BitSet {
        BitSet::from_words(vec![0; size.div_ceil(WORD)], size)
    }

    /// All numbers below `size`.
    pub fn full(size: usize) -> BitSet {
        let mut words = vec![usize::MAX; size.div_ceil(WORD)];
        if let Some(last) = words.last_mut() {
            *last >>= size.next_multiple_of(WORD) - size;
        }
        BitSet::from_words(words, size)
    }

    fn from_words(words: Vec<usize>, size: usize) -> BitSet {
        let mut bits = BitVec::from_vec(words);
        bits.truncate(size);
        BitSet(bits)
    }

    /// The size that it was made with.
    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// Whether `member` is in the set.
    #[inline]
    pub fn contains(&self, member: usize) -> bool {
        self.0.as_raw_slice()[member / WORD] >> (member % WORD) & 1 == 1
    }

    /// Adds `member`.
    #[inline]
    pub fn insert(&mut self, member: usize) {
        debug_assert!(member < self.size());
        self.0.as_raw_mut_slice()[member / WORD] |= 1 << (member % WORD);
    }

    /// Takes `member` out.
    #[inline]
    pub fn remove(&mut self, member: usize) {
        self.0.as_raw_mut_slice()[member / WORD] &= !(1 << (member % WORD));
    }

    /// Takes a run of numbers out.
    pub fn remove_range(&mut self, range: Range<usize>) {
        self.0[range].fill(false);
    }

    /// Takes everything out.
    pub fn clear(&mut self) {
        self.0.as_raw_mut_slice().fill(0);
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
    fn combine(&mut self, other: &BitSet, operation: impl Fn(usize, usize) -> usize) -> bool {
        debug_assert_eq!(self.size(), other.size());
        let mut changes = 0;
        for (mine, &theirs) in self.0.as_raw_mut_slice().iter_mut().zip(other.0.as_raw_slice()) {
            let new = operation(*mine, theirs);
            changes |= new ^ *mine;
            *mine = new;
        }
        changes != 0
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.0.as_raw_slice().iter().all(|&word| word == 0)
    }

    /// How many members there are.
    pub fn count(&self) -> usize {
        self.0.as_raw_slice().iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The least member that is not below `start`.
    #[inline]
    pub fn first_from(&self, start: usize) -> Option<usize> {
        self.first_shared_from(self, start)
    }

    /// The least member of both sets that is not below `start`.
    #[inline]
    pub fn first_shared_from(&self, other: &BitSet, start: usize) -> Option<usize> {
        let (mine, theirs) = (self.0.as_raw_slice(), other.0.as_raw_slice());
        let mut index = start / WORD;
        let mut word = mine.get(index)? & theirs[index] & usize::MAX << (start % WORD);
        while word == 0 {
            index += 1;
            word = mine.get(index)? & theirs[index];
        }
        Some(index * WORD + word.trailing_zeros() as usize)
    }

    /// The members in `range`, from the least. Only that part of the set is read.
    pub fn iter_range(&self, range: Range<usize>) -> impl Iterator<Item = usize> + '_ {
        let start = range.start;
        self.0[range].iter_ones().map(move |offset| start + offset)
    }

    /// The members, from the least.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(self.first_from(0), |&member| self.first_from(member + 1))
    }
}

impl Clone for BitSet {
    fn clone(&self) -> BitSet {
        BitSet::from_words(self.0.as_raw_slice().to_vec(), self.size())
    }

    #[inline]
    fn clone_from(&mut self, source: &BitSet) {
        if self.size() == source.size() {
            self.0.as_raw_mut_slice().copy_from_slice(source.0.as_raw_slice());
        } else {
            *self = source.clone();
        }
    }
}

impl PartialEq for BitSet {
    fn eq(&self, other: &BitSet) -> bool {
        self.0.as_raw_slice() == other.0.as_raw_slice()
    }
}

impl Eq for BitSet {}

impl fmt::Debug for BitSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

#[test]
fn members_stay_below_the_size() {
    for size in [0, 1, 63, 64, 65, 128] {
        assert!(BitSet::full(size).iter().eq(0..size));
    }
    let mut set = BitSet::full(130);
    set.remove_range(1..129);
    assert!(set.iter().eq([0, 129]));
    assert!(!set.intersect_with(&BitSet::full(130)));
    assert!(set.subtract(&BitSet::full(130)) && set.is_empty());
}
