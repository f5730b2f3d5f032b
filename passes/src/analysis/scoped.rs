//! A table for facts that hold in a subtree of the dominator tree.

use quad_ir::EntityRef;

/// A table whose changes are undone when a preorder walk of a tree leaves the node that made them.
#[derive(Clone, Debug)]
pub struct Scoped<K, V> {
    values: Vec<V>,
    default: V,
    overwritten: Vec<(K, V)>,
    /// For each node on the current path, how much had been overwritten before it.
    marks: Vec<usize>,
}

impl<K: EntityRef, V: Copy> Scoped<K, V> {
    /// A table in which every key has the value `default`, with room for `capacity` keys.
    pub fn new(capacity: usize, default: V) -> Self {
        Scoped {
            values: vec![default; capacity],
            default,
            overwritten: Vec::with_capacity(capacity.min(1024) / 2),
            marks: Vec::new(),
        }
    }

    /// Moves to the next node, which has `depth` ancestors.
    #[inline]
    pub fn enter(&mut self, depth: usize) {
        if let Some(&mark) = self.marks.get(depth) {
            self.overwritten.drain(mark..).rev().for_each(|(key, value)| self.values[key.index()] = value);
            self.marks.truncate(depth);
        }
        self.marks.push(self.overwritten.len());
    }

    /// The value of `key` here.
    #[inline]
    pub fn get(&self, key: K) -> V {
        self.values.get(key.index()).copied().unwrap_or(self.default)
    }

    /// Sets the value of `key` for the rest of this node and for all below it.
    #[inline]
    pub fn set(&mut self, key: K, value: V) {
        if key.index() >= self.values.len() {
            self.values.resize(key.index() * 2 + 1, self.default);
        }
        let old = std::mem::replace(&mut self.values[key.index()], value);
        // The root is never left.
        if self.marks.len() > 1 {
            self.overwritten.push((key, old));
        }
    }
}
