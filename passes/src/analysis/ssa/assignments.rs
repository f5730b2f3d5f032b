//! Which blocks assign each register, and where it can be live: the first step of placing phis.
//!
//! Blocks are walked down the dominator tree. An assignment that no earlier one dominates starts a *scope*:
//! the blocks that it strictly dominates. If every read comes after an assignment in its block or lies in
//! a scope, then the register is dead on entry to every block outside its scopes.

use std::ops::Range;

use cranelift_entity::packed_option::ReservedValue;
use quad_ir::{Block, EntityRef, Function, Groups, Op, Reg};

use crate::analysis::Dominators;

const EVERYWHERE: [u32; 2] = [0, u32::MAX];

pub(super) struct Assignments {
    regs: Vec<Seen>,
    /// Every assigning block but each register's last.
    earlier: Groups<Reg, Assignment>,
}

/// What is known of one register.
#[derive(Clone, Copy)]
pub(super) struct Seen {
    last: Assignment,
    has_earlier: bool,
    /// Whether some block reads it before assigning it.
    pub(super) crosses_blocks: bool,
    /// Whether such a read lies outside its scopes.
    pub(super) may_be_unset: bool,
}

/// A block that assigns a register, and where in the dominator preorder that may need a phi.
#[derive(Clone, Copy)]
pub(super) struct Assignment {
    pub(super) block: Block,
    pub(super) scope: [u32; 2],
}

impl Seen {
    /// Whether its values all come from the caller, or all from one block that dominates its reads.
    #[inline]
    pub(super) fn has_one_source(&self) -> bool {
        let Assignment { block, scope } = self.last;
        block.is_reserved_value() || !self.has_earlier && scope != EVERYWHERE && !self.may_be_unset
    }
}

impl Assignments {
    /// What a quad reads counts as crossing blocks if the quad `extends_reads`.
    pub(super) fn new(
        func: &Function,
        dominators: &Dominators,
        extends_reads: impl Fn(Op) -> bool,
    ) -> Assignments {
        let last = Assignment { block: Block::reserved_value(), scope: [0, 0] };
        let unseen = Seen { last, has_earlier: false, crosses_blocks: false, may_be_unset: false };
        let mut regs = vec![unseen; func.reg_bound()];
        func.params().iter().for_each(|param| regs[param.index()].last.scope = EVERYWHERE);
        let mut earlier = Vec::with_capacity(func.quad_count() / 4);
        for &block in dominators.preorder() {
            let Range { start: position, end } = dominators.span(block);
            for quad in func.quads(block) {
                for reg in quad.uses() {
                    let seen = &mut regs[reg.index()];
                    seen.crosses_blocks |= seen.last.block != block || extends_reads(quad.op);
                    seen.may_be_unset |= position >= seen.last.scope[1];
                }
                for &reg in quad.defs {
                    let Seen { last, has_earlier, .. } = &mut regs[reg.index()];
                    if !last.block.is_reserved_value() && last.block != block {
                        earlier.push((reg, *last));
                        *has_earlier = true;
                    }
                    let scope = if position < last.scope[1] { last.scope } else { [position + 1, end] };
                    *last = Assignment { block, scope };
                }
            }
        }
        earlier.retain(|(reg, _)| regs[reg.index()].crosses_blocks);
        Assignments { earlier: Groups::new(func.reg_bound(), &earlier), regs }
    }

    pub(super) fn regs(&self) -> impl Iterator<Item = (Reg, &Seen)> {
        self.regs.iter().enumerate().map(|(index, seen)| (Reg::new(index), seen))
    }

    /// How many blocks assign a register that is assigned and crosses blocks.
    pub(super) fn count(&self, reg: Reg) -> usize {
        self.earlier[reg].len() + 1
    }

    /// Those blocks.
    pub(super) fn of(&self, reg: Reg) -> impl Iterator<Item = Assignment> {
        let seen = &self.regs[reg.index()];
        let widened = |&it| if seen.may_be_unset { Assignment { scope: EVERYWHERE, ..it } } else { it };
        self.earlier[reg].iter().chain([&seen.last]).map(widened)
    }
}
