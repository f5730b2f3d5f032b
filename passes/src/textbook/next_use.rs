//! Next-use information, which a simple code generator reads to choose the register to give up.
//!
//! One scan goes up a block. At each statement it records what is known of the registers that the statement
//! mentions, then marks its results dead, and then marks its operands as next used here.

use quad_ir::{EntityRef, Function, QuadId, Reg};
use rustc_hash::FxHashMap;

use crate::dataflow::BitSet;

/// What becomes of a register's value after a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextUse {
    /// The statement with this index in the block reads it next.
    At(usize),
    /// The block does not read it again, but it is live at the block's end.
    LiveOut,
    /// Nothing reads it again.
    Dead,
}

/// For each of a block's `statements`, which are lists of quads, the next use of each register that it mentions.
/// `live_out` has the registers that are live after the last.
pub fn next_uses(func: &Function, statements: &[Vec<QuadId>], live_out: &BitSet) -> Vec<Vec<(Reg, NextUse)>> {
    let mut known = FxHashMap::<Reg, NextUse>::default();
    let mut rows = vec![Vec::new(); statements.len()];
    for (index, statement) in statements.iter().enumerate().rev() {
        let quads = statement.iter().map(|&id| func.quad(id));
        for reg in quads
            .clone()
            .flat_map(|quad| quad.defs.iter().copied())
            .chain(quads.clone().flat_map(|it| it.uses()))
        {
            let at_end = if live_out.contains(reg.index()) { NextUse::LiveOut } else { NextUse::Dead };
            rows[index].push((reg, known.get(&reg).copied().unwrap_or(at_end)));
        }
        for quad in quads.rev() {
            known.extend(quad.defs.iter().map(|&reg| (reg, NextUse::Dead)));
            known.extend(quad.uses().map(|reg| (reg, NextUse::At(index))));
        }
    }
    rows
}
