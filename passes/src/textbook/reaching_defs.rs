//! Reaching definitions: the assignments from which some path arrives with the register not assigned again.

use quad_ir::{Block, Function, Groups, Quad, QuadId, Reg};

use crate::dataflow::{BitSet, Dataflow, Direction};

/// A place where a register gets a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Definition {
    /// The register.
    pub reg: Reg,
    /// The quad that assigns it. `None` is the register as it is on entry: an argument, or unset.
    pub quad: Option<QuadId>,
}

impl Definition {
    /// The value that the quad `id` gives to `reg`.
    pub fn by(id: QuadId, reg: Reg) -> Definition {
        Definition { reg, quad: Some(id) }
    }

    /// The value that `reg` has on entry.
    pub fn on_entry(reg: Reg) -> Definition {
        Definition { reg, quad: None }
    }
}

/// The textbook analysis. A fact is a set of indices into [`ReachingDefs::definitions`].
///
/// Each register's definitions have consecutive indices, so a kill clears a range and no kill sets are
/// stored.
#[derive(Clone, Debug)]
pub struct ReachingDefs {
    /// Each register's definition on entry, and then its others in layout order.
    by_reg: Groups<Reg, Definition>,
    by_quad: Groups<QuadId, usize>,
    /// The definitions that nothing later in their block kills.
    by_block: Groups<Block, usize>,
}

impl ReachingDefs {
    /// The problem for every register of `func`.
    pub fn new(func: &Function) -> ReachingDefs {
        ReachingDefs::tracking(func, |_| true)
    }

    /// The problem for only some registers, which makes the sets smaller.
    pub fn tracking(func: &Function, is_tracked: impl Fn(Reg) -> bool) -> ReachingDefs {
        let on_entry = func.regs().map(Definition::on_entry);
        let assigned =
            func.all_quads().flat_map(|quad| quad.defs.iter().map(move |&reg| Definition::by(quad.id, reg)));
        let all = on_entry.chain(assigned).filter(|definition| is_tracked(definition.reg));
        let by_reg = Groups::new(func.reg_bound(), &all.map(|each| (each.reg, each)).collect::<Vec<_>>());

        let (mut by_quad, mut by_block) = (Vec::new(), Vec::new());
        let home = |definition: &Definition| Some((definition.reg, func.block_of(definition.quad?)));
        for (index, definition) in by_reg.values().iter().enumerate() {
            let Some(id) = definition.quad else { continue };
            by_quad.push((id, index));
            if by_reg.values().get(index + 1).and_then(home) != home(definition) {
                by_block.push((func.block_of(id), index));
            }
        }
        let by_quad = Groups::new(func.quad_bound(), &by_quad);
        ReachingDefs { by_reg, by_quad, by_block: Groups::new(func.block_bound(), &by_block) }
    }

    /// What each index stands for.
    pub fn definitions(&self) -> &[Definition] {
        self.by_reg.values()
    }

    /// The definitions of `reg` that are in `fact`.
    pub fn reaching<'s>(&'s self, fact: &'s BitSet, reg: Reg) -> impl Iterator<Item = Definition> + 's {
        fact.iter_range(self.by_reg.range(reg)).map(|index| self.definitions()[index])
    }

    fn apply(&self, indices: &[usize], fact: &mut BitSet) {
        for &index in indices {
            fact.remove_range(self.by_reg.range(self.definitions()[index].reg));
            fact.insert(index);
        }
    }
}

impl Dataflow for ReachingDefs {
    type Fact = BitSet;
    const DIRECTION: Direction = Direction::Forward;
    const HAS_FINITE_HEIGHT: bool = true;

    fn bottom(&self, _: &Function) -> BitSet {
        BitSet::empty(self.definitions().len())
    }

    fn boundary(&self, func: &Function) -> BitSet {
        let mut on_entry = self.bottom(func);
        let ranges = func.regs().map(|reg| self.by_reg.range(reg));
        ranges.filter(|range| !range.is_empty()).for_each(|range| on_entry.insert(range.start));
        on_entry
    }

    fn join(&self, fact: &mut BitSet, other: &BitSet) -> bool {
        fact.union_with(other)
    }

    fn transfer(&self, _: &Function, quad: Quad<'_>, fact: &mut BitSet) {
        self.apply(&self.by_quad[quad.id], fact);
    }

    fn transfer_block(&self, _: &Function, block: Block, fact: &mut BitSet) {
        self.apply(&self.by_block[block], fact);
    }
}
