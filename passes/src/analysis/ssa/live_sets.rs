//! Liveness in sparse form.
//!
//! Each register is traced back from the blocks that read it to the blocks that assign it, so the work is
//! the total length of all live ranges, and a register that stays inside one block costs nothing.

use quad_ir::{Block, Cfg, EntityRef, Function, Groups, Reg};

use crate::{Budget, Context};

/// The registers that are live into each reachable block.
#[derive(Clone, Debug)]
pub struct LiveSets {
    live_in: Groups<Block, Reg>,
}

impl LiveSets {
    /// How large the sets may grow in all: a few times the function's size. `consequence` is as in [`Context::budget`].
    pub fn budget(func: &Function, cx: &Context<'_>, consequence: &'static str) -> Budget {
        cx.budget(4 * func.quad_count() + 400_000, consequence)
    }

    /// The live sets of the registers that are `wanted`, unless they would exceed the budget.
    pub fn new(
        func: &Function,
        cfg: &Cfg,
        budget: &Budget,
        wanted: impl Fn(Reg) -> bool,
    ) -> Option<LiveSets> {
        let mentions = mentions(func, cfg, wanted);
        let mut entries = Vec::with_capacity(func.block_bound() * 2);
        let mut assigns = vec![None; func.block_bound()];
        let mut is_live_in = vec![None; func.block_bound()];
        for reg in func.regs() {
            let mut next = entries.len();
            for &mention in &mentions[reg] {
                match mention {
                    Mention::Assigned(block) => assigns[block.index()] = Some(reg),
                    Mention::Exposed(block) => {
                        is_live_in[block.index()] = Some(reg);
                        entries.push((block, reg));
                    }
                }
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
            if !budget.allows(entries.len()) {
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

#[derive(Clone, Copy)]
enum Mention {
    /// The block reads the register before it assigns it.
    Exposed(Block),
    Assigned(Block),
}

fn mentions(func: &Function, cfg: &Cfg, wanted: impl Fn(Reg) -> bool) -> Groups<Reg, Mention> {
    let mut last_mentioned = vec![None; func.reg_bound()];
    let mut mentions = Vec::with_capacity(func.quad_count() / 2);
    for &block in cfg.reverse_postorder() {
        for quad in func.quads(block) {
            for reg in quad.uses().filter(|&reg| wanted(reg)) {
                if last_mentioned[reg.index()].replace(block) != Some(block) {
                    mentions.push((reg, Mention::Exposed(block)));
                }
            }
            for &reg in quad.defs.iter().filter(|&&reg| wanted(reg)) {
                last_mentioned[reg.index()] = Some(block);
                mentions.push((reg, Mention::Assigned(block)));
            }
        }
    }
    Groups::new(func.reg_bound(), &mentions)
}
