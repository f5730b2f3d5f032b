//! Where different assignments to a register meet.
//!
//! This is the placement half of SSA construction: a register has a join, or phi, in each block of the
//! iterated dominance frontier of its assignments. With those, [one walk](super::Contents) down the dominator
//! tree sees exactly one meaning of a register at each point, however often it is assigned.
//!
//! Where an assignment dominates every read that follows it, the register holds nothing outside that
//! block's subtree, and needs no joins there. That spares most of the joins that nothing would read.
//!
//! A register gets no joins if it never carries a value from block to block, or if placing them would
//! exceed the budget. It is then *untracked*: the walk forgets it wherever paths meet, which is always safe.

use cranelift_entity::packed_option::PackedOption;
use quad_ir::{Block, Cfg, EntityRef, Function, Groups, Reg};

use super::assignments::{Assignment, Assignments};
use crate::analysis::Dominators;
use crate::{Analysis, Context};

/// The joins of a function's registers.
#[derive(Clone, Debug)]
pub struct Joins {
    joined: Groups<Block, Reg>,
    tracked: Vec<bool>,
    entry_regs: Vec<Reg>,
    over_budget: Vec<Reg>,
}

impl Analysis for Joins {
    fn compute(func: &Function, cx: &mut Context<'_>) -> Joins {
        let assignments = Assignments::new(func, &cx.analysis::<Dominators>(func));
        let mut tracked: Vec<bool> = assignments.regs().map(|(_, seen)| seen.has_one_source()).collect();
        let (mut entry_regs, mut need_joins) = (func.params().to_vec(), Vec::new());
        for (reg, seen) in assignments.regs().filter(|(_, seen)| seen.crosses_blocks) {
            if !seen.has_one_source() {
                need_joins.push(reg);
            }
            if seen.may_be_unset {
                entry_regs.push(reg);
            }
        }

        let (mut joined, mut over_budget) = (Vec::new(), Vec::new());
        if !need_joins.is_empty() {
            let frontiers = cx.analysis::<Frontiers>(func);
            let allowed = cx.budget(budget(func), "").left();
            let mut placer = Placer {
                frontiers: &frontiers,
                has_join: vec![None.into(); func.block_bound()],
                joined: Vec::with_capacity(func.block_bound() * 2),
                budget: allowed,
            };
            let (mut done, total) = (0, need_joins.iter().map(|&reg| assignments.count(reg)).sum::<usize>());
            for reg in need_joins {
                // At this rate most registers will not fit, and following a few is not worth the time.
                if allowed - placer.budget > allowed / 8 && done < total / 32 {
                    placer.budget = 0;
                }
                done += assignments.count(reg);
                let placed = placer.joined.len();
                if assignments.of(reg).try_for_each(|assignment| placer.place(reg, assignment)).is_some() {
                    tracked[reg.index()] = true;
                } else {
                    placer.joined.truncate(placed);
                    placer.budget = 0;
                    over_budget.push(reg);
                }
            }
            joined = placer.joined;
        }
        if !over_budget.is_empty() {
            cx.explain_budget(&format!("{} registers are followed only between joins", over_budget.len()));
        }
        Joins { joined: Groups::new(func.block_bound(), &joined), tracked, entry_regs, over_budget }
    }
}

fn budget(func: &Function) -> usize {
    6 * func.quad_count() + 300_000
}

impl Joins {
    /// The registers whose assignments meet at the top of `block`.
    #[inline]
    pub fn at(&self, block: Block) -> &[Reg] {
        &self.joined[block]
    }

    /// The numbers of the joins of `block`, for a table that has [`Joins::count`] rows.
    #[inline]
    pub fn numbers(&self, block: Block) -> std::ops::Range<usize> {
        self.joined.range(block)
    }

    /// How many joins there are.
    pub fn count(&self) -> usize {
        self.joined.values().len()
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

/// For each block, the nearest blocks that it reaches but does not strictly dominate; `None` if there are
/// too many.
struct Frontiers(Option<Groups<Block, Meeting>>);

/// A block where paths meet, with all that placing a join asks of it, so that no other table is read.
#[derive(Clone, Copy)]
struct Meeting {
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
        let mut last_added = vec![None; func.block_bound()];
        for &join in cfg.reverse_postorder().iter().filter(|&&it| cfg.sole_predecessor(it).is_none()) {
            let stop = dominators.immediate(join);
            let (position, ways_in) = (dominators.span(join).start, cfg.predecessors(join).len() as u32);
            for &source in cfg.predecessors(join).iter().filter(|&&source| cfg.is_reachable(source)) {
                let mut runner = Some(source);
                while let Some(block) = runner.filter(|_| runner != stop)
                    && last_added[block.index()].replace(join) != Some(join)
                {
                    pairs.push((block, Meeting { block: join, position, ways_in }));
                    runner = dominators.immediate(block);
                }
            }
            if pairs.len() > 8 * func.block_bound() + 1_000_000 {
                return Frontiers(None);
            }
        }
        Frontiers(Some(Groups::new(func.block_bound(), &pairs)))
    }
}

struct Placer<'a> {
    frontiers: &'a Frontiers,
    /// For each block, the last register to get a join there.
    has_join: Vec<PackedOption<Reg>>,
    joined: Vec<(Block, Reg)>,
    budget: usize,
}

impl Placer<'_> {
    /// Adds a join of `reg` to each block in the iterated frontier of an assignment, unless the budget runs out.
    #[inline]
    fn place(&mut self, reg: Reg, Assignment { mut block, scope: [start, end] }: Assignment) -> Option<()> {
        let frontiers = self.frontiers.0.as_ref()?;
        let mut next_join = self.joined.len();
        loop {
            self.budget = self.budget.checked_sub(frontiers[block].len() / 4)?;
            for &Meeting { block: join, position, ways_in } in &frontiers[block] {
                if (start..end).contains(&position)
                    && std::mem::replace(&mut self.has_join[join.index()], reg.into()) != reg.into()
                {
                    self.budget = self.budget.checked_sub(1 + ways_in as usize)?;
                    self.joined.push((join, reg));
                }
            }
            let Some(&(join, _)) = self.joined.get(next_join) else { return Some(()) };
            (block, next_join) = (join, next_join + 1);
        }
    }
}
