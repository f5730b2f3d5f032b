//! How a quad is stored: 32 bytes, with long lists in the function's pools.

use std::ops::Range;

use crate::{Block, Op, Operand, Quad, QuadId, Reg};

const INLINE_OPERANDS: usize = 3;
const COUNT_BITS: u32 = 5;
const COUNTS: u32 = (1 << COUNT_BITS) - 1;
/// The home of a quad that is in no block. A function has fewer blocks than this.
pub(super) const NOWHERE: u32 = u32::MAX >> COUNT_BITS;

#[derive(Clone, Copy, Debug)]
pub(super) struct PackedQuad {
    pub(super) op: Op,
    /// The operands; if there are too many, the start and end of their run in the pool.
    operands: [Operand; INLINE_OPERANDS],
    /// The defined register; if there are several, the index of their list in the pool.
    def: Reg,
    /// From the top: its block, two bits that count its defined registers, and three that count its operands.
    /// Each count stops at one more than fits inline.
    home_and_counts: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Pools {
    operands: Vec<Operand>,
    defs: Vec<Box<[Reg]>>,
}

impl PackedQuad {
    #[inline(always)]
    pub(super) fn new(op: Op, defs: &[Reg], operands: &[Operand], pools: &mut Pools) -> PackedQuad {
        let unused = Operand(0);
        let inline = match *operands {
            [] => [unused; 3],
            [a] => [a, unused, unused],
            [a, b] => [a, b, unused],
            [a, b, c] => [a, b, c],
            _ => {
                let start = pools.operands.len() as u32;
                pools.operands.extend_from_slice(operands);
                [Operand(start), Operand(pools.operands.len() as u32), unused]
            }
        };
        let def = match *defs {
            [] => Reg::from_u32(0),
            [only] => only,
            _ => {
                pools.defs.push(defs.into());
                Reg::from_u32(pools.defs.len() as u32 - 1)
            }
        };
        let counts = defs.len().min(2) << 3 | operands.len().min(INLINE_OPERANDS + 1);
        PackedQuad { op, operands: inline, def, home_and_counts: NOWHERE << COUNT_BITS | counts as u32 }
    }

    #[inline]
    pub(super) fn home(&self) -> Option<Block> {
        Some(self.home_and_counts >> COUNT_BITS).filter(|&home| home != NOWHERE).map(Block::from_bits)
    }

    #[inline]
    pub(super) fn set_home(&mut self, home: Option<Block>) {
        self.home_and_counts =
            home.map_or(NOWHERE, Block::as_u32) << COUNT_BITS | self.home_and_counts & COUNTS;
    }

    #[inline]
    fn operand_count(&self) -> usize {
        self.home_and_counts as usize & 7
    }

    #[inline]
    fn def_count(&self) -> usize {
        self.home_and_counts as usize >> 3 & 3
    }

    fn pooled_operands(&self) -> Range<usize> {
        self.operands[0].0 as usize..self.operands[1].0 as usize
    }

    #[inline(always)]
    pub(super) fn unpack<'f>(&'f self, id: QuadId, pools: &'f Pools) -> Quad<'f> {
        let operands = match self.operands.get(..self.operand_count()) {
            Some(inline) => inline,
            None => pools.operands.get(self.pooled_operands()).unwrap_or_default(),
        };
        let defs = match std::slice::from_ref(&self.def).get(..self.def_count()) {
            Some(inline) => inline,
            None => pools.defs.get(self.def.as_u32() as usize).map_or(&[][..], |defs| defs),
        };
        Quad { id, op: self.op, defs, operands }
    }

    #[inline]
    pub(super) fn operands_mut<'f>(&'f mut self, pools: &'f mut Pools) -> &'f mut [Operand] {
        match self.operand_count() {
            count @ ..=INLINE_OPERANDS => &mut self.operands[..count],
            _ => &mut pools.operands[self.pooled_operands()],
        }
    }

    #[inline]
    pub(super) fn defs_mut<'f>(&'f mut self, pools: &'f mut Pools) -> &'f mut [Reg] {
        match self.def_count() {
            0 => &mut [],
            1 => std::slice::from_mut(&mut self.def),
            _ => &mut pools.defs[self.def.as_u32() as usize],
        }
    }
}

#[test]
fn a_quad_is_32_bytes() {
    assert_eq!(size_of::<PackedQuad>(), 32);
}
