//! Union-find over type variables, shared by inference and by the printer's model of it.

/// Disjoint classes of numbered variables, each with one fact.
#[derive(Clone, Debug)]
pub(super) struct Classes<T> {
    parents: Vec<u32>,
    facts: Vec<T>,
}

impl<T: Copy> Classes<T> {
    /// `count` variables, each in a class of its own.
    pub fn new(count: usize, fact: T) -> Self {
        Classes { parents: (0..count as u32).collect(), facts: vec![fact; count] }
    }

    /// Adds a variable in a class of its own.
    #[inline]
    pub fn add(&mut self, fact: T) -> u32 {
        let var = self.parents.len() as u32;
        self.parents.push(var);
        self.facts.push(fact);
        var
    }

    /// Adds `count` variables in a row, and gives the first.
    pub fn add_many(&mut self, count: usize, fact: T) -> u32 {
        let first = self.parents.len() as u32;
        self.parents.extend(first..first + count as u32);
        self.facts.resize(self.parents.len(), fact);
        first
    }

    /// The variable that stands for the class of `var`.
    #[inline]
    pub fn root(&mut self, mut var: u32) -> u32 {
        loop {
            let parent = self.parents[var as usize];
            if parent == var {
                return var;
            }
            let grandparent = self.parents[parent as usize];
            self.parents[var as usize] = grandparent;
            var = grandparent;
        }
    }

    #[inline]
    pub fn fact(&mut self, var: u32) -> &mut T {
        let root = self.root(var);
        &mut self.facts[root as usize]
    }

    /// Makes one class of two, with `fact`.
    #[inline]
    pub fn join(&mut self, a: u32, b: u32, fact: T) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a.max(b) as usize] = a.min(b);
        self.facts[a.min(b) as usize] = fact;
    }
}
