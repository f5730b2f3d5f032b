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
        Groups::from_pairs(key_count, || pairs.iter().copied())
    }

    /// The same, without a list: `pairs` is asked for them more than once.
    #[inline]
    pub fn from_pairs<I: Iterator<Item = (K, V)>>(key_count: usize, pairs: impl Fn() -> I) -> Self {
        let Some((_, filler)) = pairs().next() else { return Groups::default() };
        let mut starts = vec![0u32; key_count + 1];
        pairs().for_each(|(key, _)| starts[key.index() + 1] += 1);
        let mut total = 0;
        for count in &mut starts {
            total += std::mem::replace(count, total);
        }
        // Each group's start is one place late for now. Filling the group makes it the start of the next.
        let mut values = vec![filler; total as usize];
        pairs().for_each(|(key, value)| {
            let next = &mut starts[key.index() + 1];
            values[*next as usize] = value;
            *next += 1;
        });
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
