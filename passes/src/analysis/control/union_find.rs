//! Disjoint sets of entities.

use quad_ir::EntityRef;

/// A partition of the entities below a bound, each alone at first.
#[derive(Clone, Debug)]
pub struct UnionFind<K>(Vec<K>);

impl<K: EntityRef> UnionFind<K> {
    /// `count` sets of one.
    pub fn new(count: usize) -> Self {
        UnionFind((0..count).map(K::new).collect())
    }

    /// The member that stands for the set of `member`.
    #[inline]
    pub fn find(&mut self, mut member: K) -> K {
        while self.0[member.index()] != member {
            self.0[member.index()] = self.0[self.0[member.index()].index()];
            member = self.0[member.index()];
        }
        member
    }

    /// Merges the set of `from` into that of `into`, whose leader stays.
    #[inline]
    pub fn union(&mut self, from: K, into: K) {
        let (from, into) = (self.find(from), self.find(into));
        self.0[from.index()] = into;
    }
}
