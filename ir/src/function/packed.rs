//! How a quad is stored: 32 bytes, with long lists in the function's pools.

use std::ops::Range;

use crate::{Op, Operand, Quad, QuadId, Reg};

const INLINE_OPERANDS: usize = 3;

#[derive(Clone, Copy, Debug)]
pub(super) struct PackedQuad {
    pub(super) op: Op,
    /// The operands; if there are too many, the start and end of their run in the pool.
    operands: [Operand; INLINE_OPERANDS],
    /// The defined register; if there are several, the index of their list in the pool.
    def: Reg,
    // Each count stops at one more than fits inline.
    operand_count: u8,
    def_count: u8,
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
        let operand_count = operands.len().min(INLINE_OPERANDS + 1) as u8;
        PackedQuad { op, operands: inline, def, operand_count, def_count: defs.len().min(2) as u8 }
    }

    fn pooled_operands(&self) -> Range<usize> {
        self.operands[0].0 as usize..self.operands[1].0 as usize
    }

    #[inline(always)]
    pub(super) fn unpack<'f>(&'f self, id: QuadId, pools: &'f Pools) -> Quad<'f> {
        let operands = match self.operands.get(..self.operand_count.into()) {
            Some(inline) => inline,
            None => pools.operands.get(self.pooled_operands()).unwrap_or_default(),
        };
        let defs = match std::slice::from_ref(&self.def).get(..self.def_count.into()) {
            Some(inline) => inline,
            None => pools.defs.get(self.def.as_u32() as usize).map_or(&[][..], |defs| defs),
        };
        Quad { id, op: self.op, defs, operands }
    }

    #[inline]
    pub(super) fn operands_mut<'f>(&'f mut self, pools: &'f mut Pools) -> &'f mut [Operand] {
        match usize::from(self.operand_count) {
            count @ ..=INLINE_OPERANDS => &mut self.operands[..count],
            _ => &mut pools.operands[self.pooled_operands()],
        }
    }

    #[inline]
    pub(super) fn defs_mut<'f>(&'f mut self, pools: &'f mut Pools) -> &'f mut [Reg] {
        match self.def_count {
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
