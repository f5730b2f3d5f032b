//! Which blocks read and assign each register: the first step of liveness and of placing joins.

use quad_ir::{Block, Cfg, EntityRef, Function, Groups, Reg};

/// The reachable blocks that mention each register.
pub(super) struct Mentions {
    /// The registers that some block reads before it assigns them. No others carry a value between blocks.
    exposed: Vec<Reg>,
    /// For each of those, by its position, the blocks that read it so and that assign it, in reverse postorder.
    exposed_in: Groups<Exposed, Block>,
    assigned_in: Groups<Exposed, Block>,
    regs: Vec<Seen>,
}

/// A position in [`Mentions::exposed`].
#[derive(Clone, Copy, PartialEq, Eq)]
struct Exposed(u32);
cranelift_entity::entity_impl!(Exposed);

/// Blocks are stamped from 1, in order.
#[derive(Clone, Copy, Default)]
struct Seen {
    last_mentioned: u32,
    last_assigned: u32,
    /// One more than its position among the exposed registers, if it has one.
    position: u32,
    assigning_blocks: u32,
}

impl Mentions {
    pub(super) fn new(func: &Function, cfg: &Cfg) -> Mentions {
        let mut regs = vec![Seen::default(); func.reg_bound()];
        let mut assigned = Vec::with_capacity(func.quad_count());
        let mut reads = Vec::with_capacity(func.quad_count() / 2);
        for (stamp, &block) in (1..).zip(cfg.reverse_postorder()) {
            for quad in func.quads(block) {
                for reg in quad.uses() {
                    let seen = &mut regs[reg.index()];
                    if std::mem::replace(&mut seen.last_mentioned, stamp) != stamp {
                        seen.position = 1;
                        reads.push((Exposed(reg.as_u32()), block));
                    }
                }
                for &reg in quad.defs {
                    let seen = &mut regs[reg.index()];
                    seen.last_mentioned = stamp;
                    if std::mem::replace(&mut seen.last_assigned, stamp) != stamp {
                        seen.assigning_blocks += 1;
                        assigned.push((Exposed(reg.as_u32()), block));
                    }
                }
            }
        }

        let exposed: Vec<Reg> = func.regs().filter(|reg| regs[reg.index()].position > 0).collect();
        (1..).zip(&exposed).for_each(|(position, reg)| regs[reg.index()].position = position);
        let [exposed_in, assigned_in] = [reads, assigned].map(|mut pairs| {
            // Until now each key was the register's own index.
            pairs.retain_mut(|(key, _)| {
                regs[key.index()].position.checked_sub(1).map(|it| *key = Exposed(it)).is_some()
            });
            Groups::new(exposed.len(), &pairs)
        });
        Mentions { exposed, exposed_in, assigned_in, regs }
    }

    /// Each exposed register, with the blocks that expose it and those that assign it.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Reg, &[Block], &[Block])> {
        (0..)
            .map(Exposed)
            .zip(&self.exposed)
            .map(|(key, &reg)| (reg, &self.exposed_in[key], &self.assigned_in[key]))
    }

    /// For each register, how many blocks assign it.
    pub(super) fn assigning_blocks(&self) -> impl Iterator<Item = u32> {
        self.regs.iter().map(|seen| seen.assigning_blocks)
    }
}
