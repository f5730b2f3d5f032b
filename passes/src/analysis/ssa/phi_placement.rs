//! Phi placement: the first half of SSA construction, after Cytron et al.
//!
//! A register needs a phi where different assignments to it meet: in each block of their iterated dominance
//! frontier. With those, [one walk](super::Renaming) down the dominator tree sees exactly one meaning of a
//! register at each point, however often it is assigned.
//!
//! The form is semi-pruned, as in Briggs et al.: a register that never carries a value from block to block gets no
//! phis. Nor does one get any outside the subtree of an assignment that dominates every read after it.
//!
//! Those registers, and any whose phis would exceed the budget, are *untracked*: the walk forgets what they hold
//! wherever paths meet, which is always safe.

use cranelift_entity::packed_option::PackedOption;
use quad_ir::{Block, Cfg, EntityRef, Function, Groups, Op, Reg};

use super::assignments::{Assignment, Assignments};
use crate::analysis::Dominators;
use crate::{Analysis, Budget, Context};

const UNTRACKED: &str = "some registers are followed only as far as the next join";

/// Where the phis go, for all of a function's registers.
#[derive(Clone, Debug)]
pub struct PhiPlacement {
    phis: Groups<Block, Reg>,
    tracked: Vec<bool>,
    entry_regs: Vec<Reg>,
    over_budget: Vec<Reg>,
}

impl Analysis for PhiPlacement {
    fn compute(func: &Function, cx: &mut Context<'_>) -> PhiPlacement {
        PhiPlacement::new(func, cx, |_| false)
    }
}

impl PhiPlacement {
    /// Also tracks the operands of each quad that `extends_reads`, for a pass that may read them further on.
    pub fn new(func: &Function, cx: &mut Context<'_>, extends_reads: impl Fn(Op) -> bool) -> PhiPlacement {
        let assignments = Assignments::new(func, &cx.analysis::<Dominators>(func), extends_reads);
        let mut tracked: Vec<bool> = assignments.regs().map(|(_, seen)| seen.has_one_source()).collect();
        let (mut entry_regs, mut need_phis) = (func.params().to_vec(), Vec::new());
        for (reg, seen) in assignments.regs().filter(|(_, seen)| seen.crosses_blocks) {
            if !seen.has_one_source() {
                need_phis.push(reg);
            }
            if seen.may_be_unset {
                entry_regs.push(reg);
            }
        }

        let (mut phis, mut over_budget) = (Vec::new(), Vec::new());
        if !need_phis.is_empty() {
            let frontiers = cx.analysis::<Frontiers>(func);
            let budget = cx.budget(6 * func.quad_count() + 300_000, UNTRACKED);
            let allowed = budget.left();
            let mut placer = Placer {
                frontiers: &frontiers,
                has_phi: vec![None.into(); func.block_bound()],
                phis: Vec::with_capacity(func.block_bound() * 2),
                budget,
            };
            let (mut done, total) = (0, need_phis.iter().map(|&reg| assignments.count(reg)).sum::<usize>());
            for reg in need_phis {
                // At this rate most registers will not fit, and following a few is not worth the time.
                if allowed - placer.budget.left() > allowed / 8 && done < total / 32 {
                    placer.budget.forfeit();
                }
                done += assignments.count(reg);
                let placed = placer.phis.len();
                if assignments.of(reg).all(|assignment| placer.place(reg, assignment)) {
                    tracked[reg.index()] = true;
                } else {
                    placer.phis.truncate(placed);
                    over_budget.push(reg);
                }
            }
            phis = placer.phis;
        }
        PhiPlacement { phis: Groups::new(func.block_bound(), &phis), tracked, entry_regs, over_budget }
    }

    /// The registers whose assignments meet at the top of `block`.
    #[inline]
    pub fn at(&self, block: Block) -> &[Reg] {
        &self.phis[block]
    }

    /// The numbers of the phis of `block`, for a table that has [`PhiPlacement::count`] rows.
    #[inline]
    pub fn numbers(&self, block: Block) -> std::ops::Range<usize> {
        self.phis.range(block)
    }

    /// How many phis there are.
    pub fn count(&self) -> usize {
        self.phis.values().len()
    }

    /// The parameters, and the registers that may be read before any assignment.
    pub fn entry_regs(&self) -> &[Reg] {
        &self.entry_regs
    }

    /// The registers that carry values between blocks but are untracked.
    pub fn over_budget(&self) -> &[Reg] {
        &self.over_budget
    }

    /// Whether a walk may go on trusting what `reg` holds where paths meet. One that was added since is
    /// taken to be assigned once.
    #[inline]
    pub(super) fn is_tracked(&self, reg: Reg) -> bool {
        self.tracked.get(reg.index()) != Some(&false)
    }
}

/// Dominance frontiers, by the method of Cooper, Harvey and Kennedy: for each block, the nearest blocks that it
/// reaches but does not strictly dominate. `None` if there are too many.
struct Frontiers(Option<Groups<Block, FrontierBlock>>);

/// A block where paths meet, with all that placing a phi asks of it, so that no other table is read.
#[derive(Clone, Copy)]
struct FrontierBlock {
    block: Block,
    /// Its position in the dominator preorder.
    position: u32,
    ways_in: u32,
}

impl Analysis for Frontiers {
    const FLOW_ONLY: bool = true;

    fn compute(func: &Function, cx: &mut Context<'_>) -> Frontiers {
        let (cfg, dominators) = (cx.analysis::<Cfg>(func), cx.analysis::<Dominators>(func));
        let mut pairs = Vec::with_capacity(func.block_bound() * 2);
        let budget = cx.budget(8 * func.block_bound() + 1_000_000, UNTRACKED);
        let mut last_added = vec![None; func.block_bound()];
        for &join in cfg.reverse_postorder().iter().filter(|&&it| cfg.sole_predecessor(it).is_none()) {
            let stop = dominators.immediate(join);
            let (position, ways_in) = (dominators.span(join).start, cfg.predecessors(join).len() as u32);
            for source in cfg.reachable_predecessors(join) {
                let mut runner = Some(source);
                while let Some(block) = runner.filter(|_| runner != stop)
                    && last_added[block.index()].replace(join) != Some(join)
                {
                    pairs.push((block, FrontierBlock { block: join, position, ways_in }));
                    runner = dominators.immediate(block);
                }
            }
            if !budget.allows(pairs.len()) {
                return Frontiers(None);
            }
        }
        Frontiers(Some(Groups::new(func.block_bound(), &pairs)))
    }
}

struct Placer<'a> {
    frontiers: &'a Frontiers,
    /// For each block, the last register to get a phi there.
    has_phi: Vec<PackedOption<Reg>>,
    phis: Vec<(Block, Reg)>,
    budget: Budget,
}

impl Placer<'_> {
    /// Adds a phi of `reg` to each block in the iterated frontier of an assignment, and says whether the budget lasted.
    #[inline]
    fn place(&mut self, reg: Reg, Assignment { mut block, scope: [start, end] }: Assignment) -> bool {
        let Some(frontiers) = &self.frontiers.0 else { return false };
        // The phis that have just been added are the worklist, since each is an assignment too.
        let mut next_phi = self.phis.len();
        while self.budget.spend(frontiers[block].len() / 4) {
            for &FrontierBlock { block: join, position, ways_in } in &frontiers[block] {
                if (start..end).contains(&position)
                    && std::mem::replace(&mut self.has_phi[join.index()], reg.into()) != reg.into()
                {
                    if !self.budget.spend(1 + ways_in as usize) {
                        return false;
                    }
                    self.phis.push((join, reg));
                }
            }
            let Some(&(join, _)) = self.phis.get(next_phi) else { return true };
            (block, next_phi) = (join, next_phi + 1);
        }
        false
    }
}
