//! Finding an operation among those that have been seen, without leaving the cache.

use std::hash::{BuildHasher, Hash};

use cranelift_entity::packed_option::{PackedOption, ReservedValue};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// An index of operations, which are kept elsewhere under numbers of type `N`.
///
/// Each is filed under an *anchor*: the index of one of its operands, such as the newest. Most values are read
/// once, soon after they are made, so the first operation of each anchor lies in a plain table, which is
/// read in order. Only the rest are hashed.
#[derive(Clone, Debug)]
pub struct OperationIndex<N: ReservedValue> {
    /// For each anchor, its first operation, and whether it has more.
    firsts: Vec<(PackedOption<N>, bool)>,
    /// Each with its hash, so that growing the table reads nothing else.
    others: HashTable<(N, u32)>,
}

impl<N: ReservedValue + Copy> OperationIndex<N> {
    /// An empty index, with room for this many anchors.
    pub fn new(anchors: usize) -> Self {
        OperationIndex {
            firsts: vec![(None.into(), false); anchors],
            others: HashTable::with_capacity(anchors / 8),
        }
    }

    /// The number of `operation`, which `is_it` recognises.
    #[inline]
    pub fn find(&self, anchor: usize, operation: impl Hash, is_it: impl Fn(N) -> bool) -> Option<N> {
        let &(first, has_more) = self.firsts.get(anchor)?;
        first.expand().filter(|&first| is_it(first)).or_else(|| {
            let hash = has_more.then(|| FxBuildHasher.hash_one(operation) as u32)?;
            Some(self.others.find(widen(hash), |&(number, known)| known == hash && is_it(number))?.0)
        })
    }

    /// Adds an operation that is not there yet.
    #[inline]
    pub fn insert(&mut self, anchor: usize, operation: impl Hash, number: N) {
        if anchor >= self.firsts.len() {
            self.firsts.resize(anchor + anchor / 4 + 16, (None.into(), false));
        }
        let (first, has_more) = &mut self.firsts[anchor];
        if first.is_none() {
            *first = number.into();
        } else {
            *has_more = true;
            let hash = FxBuildHasher.hash_one(operation) as u32;
            self.others.insert_unique(widen(hash), (number, hash), |&(_, hash)| widen(hash));
        }
    }
}

/// The table reads both ends of a hash.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
