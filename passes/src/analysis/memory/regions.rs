//! Escape analysis: which objects a reference may point into, and who else can reach them.
//!
//! Registers that may be copied, offset or selected into one another share a region, whatever the order of
//! the quads. Reading a cell as another type is a fault, so `ref<T>` regions of different types never
//! overlap. A plain `ref` may be any of them, since a caller can pass one object as both.

use quad_ir::{EntityRef, Function, Op, Operand, Operator, Reg, Type};

use crate::analysis::UnionFind;
use crate::{Analysis, Context};

/// Who can reach the objects of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reach {
    /// They are allocated here, and only the region's registers ever point to them.
    Private,
    /// They are allocated here, but a reference is stored, passed on or returned.
    Escaped,
    /// They come from the caller, so they were there before any allocation here.
    Given,
    /// They may be any objects that are not private.
    Anywhere,
}

/// A set of objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Region {
    /// One of its registers, which stands for all.
    pub leader: Reg,
    /// Who can reach its objects.
    pub reach: Reach,
    /// The type of its references.
    pub ty: Type,
}

impl Region {
    /// Whether an object may be in both regions.
    #[inline]
    pub fn may_overlap(self, other: Region) -> bool {
        use Reach::*;
        let reaches_meet = match (self.reach, other.reach) {
            (Private, _) | (_, Private) => false,
            (Anywhere, _) | (_, Anywhere) | (Given, Given) => true,
            _ => false,
        };
        let types_meet = self.ty == other.ty || self.ty == Type::REF || other.ty == Type::REF;
        self.leader == other.leader || types_meet && reaches_meet
    }
}

/// The region of each reference register.
#[derive(Clone, Debug)]
pub struct Regions {
    /// Empty if the function has no references.
    regions: Vec<(Reg, Reach)>,
}

const ALLOCATED: u8 = 1;
const ESCAPES: u8 = 2;
const GIVEN: u8 = 4;
const FOREIGN: u8 = 8;

impl Analysis for Regions {
    fn compute(func: &Function, _: &mut Context<'_>) -> Regions {
        Regions::new(func)
    }
}

impl Regions {
    /// The regions of `func`.
    pub fn new(func: &Function) -> Regions {
        if !func.regs().any(|reg| func.type_of(reg).is_ref()) {
            return Regions { regions: Vec::new() };
        }
        let mut sets = UnionFind::new(func.reg_bound());
        let mut flags = vec![0; func.reg_bound()];
        func.params().iter().for_each(|param| flags[param.index()] |= GIVEN);
        let is_ref = |&reg: &Reg| func.type_of(reg).is_ref();
        for quad in func.all_quads() {
            let (origin, passed_on) = match quad.op {
                Op::Copy | Op::Compute(Operator::Offset | Operator::Select) => {
                    quad.uses().filter(is_ref).for_each(|source| sets.union(quad.defs[0], source));
                    continue;
                }
                Op::Alloc => (ALLOCATED, &[][..]),
                Op::Compute(_) | Op::Branch { .. } | Op::Free | Op::Load => (FOREIGN, &[][..]),
                Op::Store => (FOREIGN, &quad.operands[2..]),
                _ => (FOREIGN, quad.operands),
            };
            quad.defs.iter().for_each(|reg| flags[reg.index()] |= origin);
            passed_on.iter().filter_map(|it| it.reg()).for_each(|reg| flags[reg.index()] |= ESCAPES);
        }
        for reg in func.regs() {
            flags[sets.find(reg).index()] |= flags[reg.index()];
        }
        let region = |reg| {
            let leader = sets.find(reg);
            let reach = match flags[leader.index()] {
                ALLOCATED => Reach::Private,
                flags if flags == ALLOCATED | ESCAPES => Reach::Escaped,
                flags if flags & !ESCAPES == GIVEN => Reach::Given,
                _ => Reach::Anywhere,
            };
            (leader, reach)
        };
        Regions { regions: func.regs().map(region).collect() }
    }

    /// The region that `reference` points into. `null` has none, nor has a register that was added since.
    #[inline]
    pub fn of(&self, func: &Function, reference: impl Into<Operand>) -> Option<Region> {
        let reg = reference.into().reg()?;
        let &(leader, reach) = self.regions.get(reg.index())?;
        Some(Region { leader, reach, ty: func.type_of(reg) })
    }
}
