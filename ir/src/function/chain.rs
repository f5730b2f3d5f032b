//! Doubly linked lists of entities, for the order of blocks and of quads.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::{PackedOption, ReservedValue};

/// The first and last member of one list.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ends<K: ReservedValue>([PackedOption<K>; 2]);

impl<K: ReservedValue> Default for Ends<K> {
    fn default() -> Self {
        Ends([PackedOption::default(), PackedOption::default()])
    }
}

impl<K: ReservedValue + Copy> Ends<K> {
    #[inline]
    pub(super) fn first(self) -> Option<K> {
        self.0[0].expand()
    }

    #[inline]
    pub(super) fn last(self) -> Option<K> {
        self.0[1].expand()
    }
}

/// The previous and next member of each entity, for any number of lists.
#[derive(Clone, Debug)]
pub(super) struct Links<K: ReservedValue>(pub(super) Vec<[PackedOption<K>; 2]>);

impl<K: ReservedValue> Default for Links<K> {
    fn default() -> Self {
        Links(Vec::new())
    }
}

impl<K: EntityRef + ReservedValue> Links<K> {
    /// Makes room for one more entity, which is in no list.
    #[inline]
    pub(super) fn grow(&mut self) {
        self.0.push(Default::default());
    }

    #[inline]
    pub(super) fn previous(&self, member: K) -> Option<K> {
        self.0[member.index()][0].expand()
    }

    #[inline]
    pub(super) fn next(&self, member: K) -> Option<K> {
        self.0[member.index()][1].expand()
    }

    /// Puts `member` before `next`, or at the end.
    #[inline]
    pub(super) fn link(&mut self, list: &mut Ends<K>, member: K, next: Option<K>) {
        let previous = next.map_or(list.last(), |next| self.previous(next));
        self.join(list, previous, Some(member));
        self.join(list, Some(member), next);
    }

    #[inline]
    pub(super) fn unlink(&mut self, list: &mut Ends<K>, member: K) {
        let [previous, next] = std::mem::take(&mut self.0[member.index()]);
        self.join(list, previous.expand(), next.expand());
    }

    #[inline]
    fn join(&mut self, list: &mut Ends<K>, left: Option<K>, right: Option<K>) {
        *left.map_or(&mut list.0[0], |left| &mut self.0[left.index()][1]) = right.into();
        *right.map_or(&mut list.0[1], |right| &mut self.0[right.index()][0]) = left.into();
    }

    #[inline]
    pub(super) fn iter(&self, list: Ends<K>) -> Members<'_, K> {
        Members { links: self, rest: list.first().zip(list.last()) }
    }
}

#[derive(Clone)]
pub(super) struct Members<'a, K: ReservedValue> {
    links: &'a Links<K>,
    rest: Option<(K, K)>,
}

impl<K: EntityRef + ReservedValue> Iterator for Members<'_, K> {
    type Item = K;

    #[inline]
    fn next(&mut self) -> Option<K> {
        let (first, last) = self.rest?;
        self.rest = if first == last { None } else { self.links.next(first).map(|next| (next, last)) };
        Some(first)
    }
}

impl<K: EntityRef + ReservedValue> DoubleEndedIterator for Members<'_, K> {
    #[inline]
    fn next_back(&mut self) -> Option<K> {
        let (first, last) = self.rest?;
        self.rest =
            if first == last { None } else { self.links.previous(last).map(|before| (first, before)) };
        Some(last)
    }
}
