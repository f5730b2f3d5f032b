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

impl<K: EntityRef, V: Copy> Groups<K, V> {
    /// Groups `pairs`, whose keys are below `key_count`, keeping each group in the order given.
    pub fn new(key_count: usize, pairs: &[(K, V)]) -> Self {
        let mut starts = vec![0u32; key_count + 2];
        for (key, _) in pairs {
            starts[key.index() + 2] += 1;
        }
        for i in 2..starts.len() {
            starts[i] += starts[i - 1];
        }
        let mut values = pairs.first().map_or(Vec::new(), |&(_, filler)| vec![filler; pairs.len()]);
        for &(key, value) in pairs {
            let next = &mut starts[key.index() + 1];
            values[*next as usize] = value;
            *next += 1;
        }
        starts.pop();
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
