//! Liveness in sparse form.
//!
//! Each register is traced back from the blocks that read it to the blocks that assign it, so the work is
//! the total length of all live ranges, and a register that stays inside one block costs nothing.

use quad_ir::{Block, Cfg, EntityRef, Function, Groups, Reg};

use super::mentions::Mentions;

/// The registers that are live into each reachable block.
#[derive(Clone, Debug)]
pub struct LiveSets {
    live_in: Groups<Block, Reg>,
}

impl LiveSets {
    /// The live sets of the registers that are `wanted`, unless they would be far larger than the function.
    pub fn new(func: &Function, cfg: &Cfg, wanted: impl Fn(Reg) -> bool) -> Option<LiveSets> {
        let budget = 4 * func.quad_count() + 400_000;
        let mentions = Mentions::new(func, cfg);
        let mut entries = Vec::new();
        let mut assigns = vec![None; func.block_bound()];
        let mut is_live_in = vec![None; func.block_bound()];
        for (reg, exposed_in, assigned_in) in mentions.iter().filter(|&(reg, ..)| wanted(reg)) {
            assigned_in.iter().for_each(|block| assigns[block.index()] = Some(reg));
            let mut next = entries.len();
            for &block in exposed_in {
                is_live_in[block.index()] = Some(reg);
                entries.push((block, reg));
            }
            while let Some(&(block, _)) = entries.get(next) {
                next += 1;
                for &source in cfg.predecessors(block) {
                    if assigns[source.index()] != Some(reg)
                        && is_live_in[source.index()].replace(reg) != Some(reg)
                        && cfg.is_reachable(source)
                    {
                        entries.push((source, reg));
                    }
                }
            }
            if entries.len() > budget {
                return None;
            }
        }
        Some(LiveSets { live_in: Groups::new(func.block_bound(), &entries) })
    }

    /// The registers that are live at the top of `block`, in increasing order. What is live at its bottom
    /// is the union of these over its successors.
    #[inline]
    pub fn live_in(&self, block: Block) -> &[Reg] {
        &self.live_in[block]
    }

    /// Whether `reg` is live at the top of `block`.
    #[inline]
    pub fn is_live_in(&self, block: Block, reg: Reg) -> bool {
        self.live_in(block).binary_search(&reg).is_ok()
    }
}
