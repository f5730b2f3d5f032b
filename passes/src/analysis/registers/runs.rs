//! A list of slices in two allocations.

/// Slices of `V` in the order that they were added, each with a key. Keys may repeat.
#[derive(Clone, Debug)]
pub struct Runs<K, V> {
    /// Each key, and where its run of the values ends.
    ends: Vec<(K, u32)>,
    values: Vec<V>,
}

impl<K: Copy, V> Runs<K, V> {
    /// No runs, with room for `capacity` values in short runs.
    pub fn with_capacity(capacity: usize) -> Self {
        Runs { ends: Vec::with_capacity(capacity / 4), values: Vec::with_capacity(capacity) }
    }

    /// Adds a run.
    #[inline]
    pub fn push<T>(&mut self, key: K, run: impl IntoIterator<Item = T>)
    where
        Vec<V>: Extend<T>,
    {
        self.values.extend(run);
        self.ends.push((key, self.values.len() as u32));
    }

    /// All runs, one after another.
    pub fn values(&self) -> &[V] {
        &self.values
    }

    /// Each key with its run.
    pub fn iter(&self) -> impl Iterator<Item = (K, &[V])> {
        self.ends.iter().scan(0, |start, &(key, end)| {
            Some((key, &self.values[std::mem::replace(start, end) as usize..end as usize]))
        })
    }
}
