//! A table for facts that hold in a subtree of the dominator tree.

use std::ops::Range;

use quad_ir::EntityRef;

/// A table whose entries lapse when a preorder walk of a tree leaves the node that made them.
///
/// Each entry carries the position at which its node's subtree ends, so most need no undoing.
#[derive(Clone, Debug)]
pub struct Scoped<K, V> {
    entries: Vec<(V, u32)>,
    default: V,
    /// The entries that a deeper node has overwritten, each with the end of that node's subtree.
    hidden: Vec<(K, (V, u32), u32)>,
    /// The positions of the current node and all below it.
    span: Range<u32>,
}

impl<K: EntityRef, V: Copy> Scoped<K, V> {
    /// A table in which every key has the value `default`, with room for `capacity` keys.
    pub fn new(capacity: usize, default: V) -> Self {
        Scoped { entries: vec![(default, 0); capacity], default, hidden: Vec::new(), span: 0..u32::MAX }
    }

    /// Moves to the next node, given its [span](super::Dominators::span).
    #[inline]
    pub fn enter(&mut self, span: Range<u32>) {
        while let Some((key, entry, _)) = self.hidden.pop_if(|&mut (.., until)| until <= span.start) {
            self.entries[key.index()] = entry;
        }
        self.span = span;
    }

    /// The value of `key` here.
    #[inline]
    pub fn get(&self, key: K) -> V {
        match self.entries.get(key.index()) {
            Some(&(value, until)) if until > self.span.start => value,
            _ => self.default,
        }
    }

    /// Sets the value of `key` for the rest of this node and for all below it.
    #[inline]
    pub fn set(&mut self, key: K, value: V) {
        if key.index() >= self.entries.len() {
            self.grow(key);
        }
        let old = std::mem::replace(&mut self.entries[key.index()], (value, self.span.end));
        if old.1 > self.span.end {
            self.hidden.push((key, old, self.span.end));
        }
    }

    #[cold]
    fn grow(&mut self, key: K) {
        self.entries.resize(key.index() + key.index() / 4 + 32, (self.default, 0));
    }
}
