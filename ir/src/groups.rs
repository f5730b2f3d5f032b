//! A list per entity, in two allocations.

use std::marker::PhantomData;
use std::ops::{Index, Range};

use cranelift_entity::EntityRef;

/// A read-only map from each key to a slice of values.
#[derive(Clone, Debug)]
pub struct Groups<K, V> {
    starts: Vec<u32>,
    values: Vec<V>,
    keys: PhantomData<K>,
}

impl<K, V> Default for Groups<K, V> {
    fn default() -> Self {
        Groups { starts: Vec::new(), values: Vec::new(), keys: PhantomData }
    }
}

impl<K: EntityRef, V: Copy> Groups<K, V> {
    /// Groups `pairs`, whose keys are below `key_count`, keeping each group in the order given.
    pub fn new(key_count: usize, pairs: &[(K, V)]) -> Self {
        if pairs.is_empty() {
            return Groups::default();
        }
        let mut starts = vec![0u32; key_count + 1];
        pairs.iter().for_each(|(key, _)| starts[key.index()] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        // Each group is filled from its end, which leaves its start behind.
        let mut values = vec![pairs[0].1; pairs.len()];
        for &(key, value) in pairs.iter().rev() {
            starts[key.index()] -= 1;
            values[starts[key.index()] as usize] = value;
        }
        Groups { starts, values, keys: PhantomData }
    }

    /// Where the group of `key` lies in [`Groups::values`]. It is empty for a key past the count.
    #[inline]
    pub fn range(&self, key: K) -> Range<usize> {
        match self.starts.get(key.index()..key.index() + 2) {
            Some(&[start, end]) => start as usize..end as usize,
            _ => 0..0,
        }
    }

    /// All groups, one after another.
    pub fn values(&self) -> &[V] {
        &self.values
    }

    /// All groups, to rewrite their values in place.
    pub fn values_mut(&mut self) -> &mut [V] {
        &mut self.values
    }
}

impl<K: EntityRef, V: Copy> Index<K> for Groups<K, V> {
    type Output = [V];

    #[inline]
    fn index(&self, key: K) -> &[V] {
        &self.values[self.range(key)]
    }
}
