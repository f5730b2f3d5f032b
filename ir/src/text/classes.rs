//! Union-find over type variables, shared by inference and by the printer's model of it.

/// Disjoint classes of numbered variables, each with one fact.
#[derive(Clone, Debug)]
pub(super) struct Classes<T> {
    /// The parent of each variable and, if that is itself, the fact of its class.
    vars: Vec<(u32, T)>,
}

impl<T: Copy> Classes<T> {
    /// No variables, with room for `count`.
    pub fn with_capacity(count: usize) -> Self {
        Classes { vars: Vec::with_capacity(count) }
    }

    /// Adds a variable in a class of its own.
    #[inline]
    pub fn add(&mut self, fact: T) -> u32 {
        let var = self.vars.len() as u32;
        self.vars.push((var, fact));
        var
    }

    /// Adds `count` variables in a row, and gives the first.
    pub fn add_many(&mut self, count: usize, fact: T) -> u32 {
        let first = self.vars.len() as u32;
        self.vars.extend((first..first + count as u32).map(|var| (var, fact)));
        first
    }

    /// The variable that stands for the class of `var`.
    #[inline]
    pub fn root(&mut self, mut var: u32) -> u32 {
        loop {
            let parent = self.vars[var as usize].0;
            let grandparent = self.vars[parent as usize].0;
            if parent == grandparent {
                return parent;
            }
            self.vars[var as usize].0 = grandparent;
            var = grandparent;
        }
    }

    #[inline]
    pub fn fact(&mut self, var: u32) -> &mut T {
        let root = self.root(var);
        &mut self.vars[root as usize].1
    }

    /// For every variable, what `convert` makes of its class's fact.
    pub fn map<U: Copy>(&self, convert: impl Fn(T) -> U) -> Vec<U> {
        let mut results = Vec::with_capacity(self.vars.len());
        for &(parent, fact) in &self.vars {
            // A parent comes before its children.
            results.push(results.get(parent as usize).copied().unwrap_or_else(|| convert(fact)));
        }
        results
    }

    /// Makes one class of two, if their facts `meet`. Says whether they are one now.
    #[inline(always)]
    pub fn join(&mut self, a: u32, b: u32, meet: impl FnOnce(T, T) -> Option<T>) -> bool {
        let (a, b) = (self.root(a), self.root(b));
        if a != b {
            let Some(both) = meet(self.vars[a as usize].1, self.vars[b as usize].1) else { return false };
            self.vars[a.max(b) as usize].0 = a.min(b);
            self.vars[a.min(b) as usize].1 = both;
        }
        true
    }
}
