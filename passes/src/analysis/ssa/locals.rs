//! The registers that live and die inside one block.

use quad_ir::{EntityRef, Function, Op, Reg};

use crate::{Analysis, Context};

/// The registers that only one block mentions, and that it assigns before it reads. They are dead outside
/// it, so they can be renamed there alone. A register that was added since is not among them.
#[derive(Clone, Debug)]
pub struct Locals {
    /// The number of the one block that mentions each register, from 1.
    homes: Vec<u32>,
}

const UNSEEN: u32 = 0;
const SHARED: u32 = u32::MAX;

impl Analysis for Locals {
    fn compute(func: &Function, _: &mut Context<'_>) -> Locals {
        let mut homes = vec![UNSEEN; func.reg_bound()];
        func.params().iter().for_each(|param| homes[param.index()] = SHARED);
        for (number, block) in (1..).zip(func.blocks()) {
            for quad in func.quads(block) {
                for reg in quad.uses() {
                    if homes[reg.index()] != number || matches!(quad.op, Op::End) {
                        homes[reg.index()] = SHARED;
                    }
                }
                for def in quad.defs {
                    let home = &mut homes[def.index()];
                    *home = if *home == UNSEEN || *home == number { number } else { SHARED };
                }
            }
        }
        Locals { homes }
    }
}

impl Locals {
    /// Whether `reg` stays inside one block.
    #[inline]
    pub fn contains(&self, reg: Reg) -> bool {
        self.homes.get(reg.index()).is_some_and(|&home| home != SHARED)
    }

    /// Records that an edit has made `reg` cross from one block to another.
    pub fn remove(&mut self, reg: Reg) {
        if let Some(home) = self.homes.get_mut(reg.index()) {
            *home = SHARED;
        }
    }
}
