//! Available copies: those that every path has gone through, assigning neither side since.
//!
//! As in the books, two statements that both say `x = y` are two copies.

use quad_ir::{Function, Groups, Quad, QuadId, Reg};

use crate::dataflow::{BitSet, Dataflow, Direction};

/// A quad that copies one register to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterCopy {
    /// Which quad.
    pub quad: QuadId,
    /// Its left side.
    pub target: Reg,
    /// Its right side.
    pub source: Reg,
}

/// The textbook analysis. A fact is a set of indices into [`AvailableCopies::copies`].
#[derive(Clone, Debug)]
pub struct AvailableCopies {
    /// In order of their quads' identifiers.
    copies: Vec<RegisterCopy>,
    /// The copies that have a register on either side, which an assignment to it kills.
    mentioning: Groups<Reg, usize>,
}

impl AvailableCopies {
    /// The problem for every copy in `func`.
    pub fn new(func: &Function) -> AvailableCopies {
        let as_copy = |quad: Quad<'_>| {
            let (target, source) = quad.as_copy()?;
            Some(RegisterCopy { quad: quad.id, target, source: source.reg().filter(|&it| it != target)? })
        };
        let mut copies: Vec<_> = func.all_quads().filter_map(as_copy).collect();
        copies.sort_by_key(|copy| copy.quad);
        let sides =
            copies.iter().enumerate().flat_map(|(index, it)| [(it.target, index), (it.source, index)]);
        AvailableCopies { mentioning: Groups::new(func.reg_bound(), &sides.collect::<Vec<_>>()), copies }
    }

    /// What each index stands for.
    pub fn copies(&self) -> &[RegisterCopy] {
        &self.copies
    }

    /// The copy into `target` that is in `fact`. Where control can come, there is at most one.
    pub fn copy_into(&self, fact: &BitSet, target: Reg) -> Option<RegisterCopy> {
        let available = self.mentioning[target].iter().filter(|&&index| fact.contains(index));
        available.map(|&index| self.copies[index]).find(|copy| copy.target == target)
    }
}

impl Dataflow for AvailableCopies {
    type Fact = BitSet;
    const DIRECTION: Direction = Direction::Forward;
    const HAS_FINITE_HEIGHT: bool = true;

    fn bottom(&self, _: &Function) -> BitSet {
        BitSet::full(self.copies.len())
    }

    fn boundary(&self, _: &Function) -> BitSet {
        BitSet::empty(self.copies.len())
    }

    fn join(&self, available: &mut BitSet, other: &BitSet) -> bool {
        available.intersect_with(other)
    }

    fn transfer(&self, _: &Function, quad: Quad<'_>, available: &mut BitSet) {
        for &reg in quad.defs {
            self.mentioning[reg].iter().for_each(|&index| available.remove(index));
        }
        if let Ok(index) = self.copies.binary_search_by_key(&quad.id, |copy| copy.quad) {
            available.insert(index);
        }
    }
}
