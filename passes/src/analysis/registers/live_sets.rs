//! Liveness in sparse form.
//!
//! A [`RangeFinder`] traces each register back from the blocks that read it, so the work is the total length of
//! all live ranges, and a register that stays inside one block costs nothing.

use quad_ir::{Block, Cfg, EntityRef, Function, Groups, Reg};

use super::{Mention, RangeFinder};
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
        let mut finder = RangeFinder::new(func.block_bound());
        for reg in func.regs() {
            let is_live = |(), blocks: &[Block]| entries.extend(blocks.iter().map(|&block| (block, reg)));
            finder.explore(&mentions[reg], |block| cfg.reachable_predecessors(block), |(), ()| {}, is_live);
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

/// The assignments and the upward-exposed uses of each register.
fn mentions(func: &Function, cfg: &Cfg, wanted: impl Fn(Reg) -> bool) -> Groups<Reg, Mention<Block, ()>> {
    let mut last_mentioned = vec![None; func.reg_bound()];
    let mut mentions = Vec::with_capacity(func.quad_count() / 2);
    for &block in cfg.reverse_postorder() {
        for quad in func.quads(block) {
            for reg in quad.uses().filter(|&reg| wanted(reg)) {
                if last_mentioned[reg.index()].replace(block) != Some(block) {
                    mentions.push((reg, Mention { node: block, value: (), is_exposed: true }));
                }
            }
            for &reg in quad.defs.iter().filter(|&&reg| wanted(reg)) {
                last_mentioned[reg.index()] = Some(block);
                mentions.push((reg, Mention { node: block, value: (), is_exposed: false }));
            }
        }
    }
    Groups::new(func.reg_bound(), &mentions)
}
