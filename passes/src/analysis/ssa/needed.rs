//! A worklist for following values back to what they are made of.

use quad_ir::EntityRef;

use crate::analysis::{Ssa, Value};

/// A growing set of values that gives each member once.
///
/// Values mostly depend on earlier ones, so it sweeps from the last to the first, and reads memory in order
/// where a stack would chase one register after another through the whole function.
#[derive(Clone, Debug)]
pub struct Needed {
    members: Vec<bool>,
    /// The sweep has yet to see the values before this.
    unswept: usize,
    /// Members that were added behind the sweep.
    late: Vec<Value>,
}

impl Needed {
    /// An empty set of the values of `ssa`.
    pub fn new(ssa: &Ssa) -> Needed {
        Needed { members: vec![false; ssa.value_count()], unswept: ssa.value_count(), late: Vec::new() }
    }

    /// The values that some quad reads, directly or through phis. `link` is given each such phi, or unknown value,
    /// with each of its inputs.
    #[inline]
    pub fn read_values(ssa: &Ssa, mut link: impl FnMut(Value, Value)) -> Needed {
        let mut read = Needed::new(ssa);
        ssa.all_uses().for_each(|value| read.insert(value));
        while let Some(value) = read.take() {
            for &input in ssa.inputs(value) {
                link(value, input);
                read.insert(input);
            }
        }
        read
    }

    /// Adds `value`.
    #[inline]
    pub fn insert(&mut self, value: Value) {
        if !std::mem::replace(&mut self.members[value.index()], true) & (value.index() >= self.unswept) {
            self.late.push(value);
        }
    }

    /// Whether `value` has been added.
    #[inline]
    pub fn contains(&self, value: Value) -> bool {
        self.members[value.index()]
    }

    /// A member that has not been given yet.
    #[inline]
    pub fn take(&mut self) -> Option<Value> {
        self.late.pop().or_else(|| {
            let found = self.members[..self.unswept].iter().rposition(|&is_member| is_member);
            self.unswept = found.unwrap_or(0);
            found.map(Value::new)
        })
    }
}
