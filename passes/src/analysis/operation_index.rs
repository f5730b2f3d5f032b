//! Finding an operation among those that have been seen, without leaving the cache.

use cranelift_entity::packed_option::{PackedOption, ReservedValue};
use hashbrown::HashTable;

/// An index of operations, which are kept elsewhere under numbers of type `N`.
///
/// Each is filed under an *anchor*: the index of one of its operands, such as the newest. Most values are read
/// once, soon after they are made, so the first operation of each anchor lies in a plain table, which is
/// read in order. Only the rest are hashed.
#[derive(Clone, Debug)]
pub struct OperationIndex<N: ReservedValue> {
    /// For each anchor, its first operation, and whether it has more.
    firsts: Vec<(PackedOption<N>, bool)>,
    others: HashTable<N>,
}

impl<N: ReservedValue + Copy> OperationIndex<N> {
    /// An empty index, with room for this many anchors.
    pub fn new(anchors: usize) -> Self {
        OperationIndex {
            firsts: vec![(None.into(), false); anchors],
            others: HashTable::with_capacity(anchors / 8),
        }
    }

    /// The operation under `anchor` that `is_it`.
    #[inline]
    pub fn find(&self, anchor: usize, hash: impl Fn() -> u64, is_it: impl Fn(&N) -> bool) -> Option<N> {
        let &(first, has_more) = self.firsts.get(anchor)?;
        let search = || has_more.then(|| self.others.find(hash(), &is_it).copied())?;
        first.expand().filter(&is_it).or_else(search)
    }

    /// Adds an operation that is not there yet.
    #[inline]
    pub fn insert(&mut self, anchor: usize, number: N, hash: impl Fn(&N) -> u64) {
        if anchor >= self.firsts.len() {
            self.firsts.resize(anchor + anchor / 4 + 16, (None.into(), false));
        }
        let (first, has_more) = &mut self.firsts[anchor];
        if first.is_none() {
            *first = number.into();
        } else {
            *has_more = true;
            self.others.insert_unique(hash(&number), number, hash);
        }
    }
}
