//! Where different assignments to a register meet, and a walk that knows what each register holds.
//!
//! This is the placement half of SSA construction: a register has a join, or phi, in each block of the
//! iterated dominance frontier of its assignments. With those, one walk down the dominator tree sees
//! exactly one meaning of a register at each point, however often it is assigned.
//!
//! A register gets no joins if it never carries a value from block to block, or if placing them would
//! exceed the budget. It is then *untracked*: the walk forgets it wherever paths meet, which is always safe.

use std::rc::Rc;

use quad_ir::{Block, Cfg, EntityRef, Function, Groups, Reg};

use super::mentions::Mentions;
use super::{Dominators, Scoped};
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
        let (cfg, dominators) = (cx.analysis::<Cfg>(func), cx.analysis::<Dominators>(func));
        let mentions = Mentions::new(func, &cfg);
        let mut is_param = vec![false; func.reg_bound()];
        func.params().iter().for_each(|param| is_param[param.index()] = true);
        let is_assigned_once = |(blocks, &is_param)| blocks + u32::from(is_param) <= 1;
        let mut tracked: Vec<bool> =
            mentions.assigning_blocks().zip(&is_param).map(is_assigned_once).collect();

        let (mut entry_regs, mut need_joins) = (func.params().to_vec(), Vec::new());
        for (reg, exposed, assigned) in mentions.iter() {
            if let [home] = *assigned {
                tracked[reg.index()] &=
                    exposed.iter().all(|&reader| reader != home && dominators.dominates(home, reader));
            }
            if !tracked[reg.index()] {
                need_joins.push((reg, assigned));
            }
            if !is_param[reg.index()] && (assigned.is_empty() || !tracked[reg.index()]) {
                entry_regs.push(reg);
            }
        }

        let (mut joined, mut over_budget) = (Vec::new(), Vec::new());
        if !need_joins.is_empty() {
            let frontiers = cx.analysis::<Frontiers>(func);
            let allowed = cx.join_budget().unwrap_or_else(|| budget(func));
            let mut budget = allowed;
            let mut has_join = vec![None; func.block_bound()];
            for (done, &(reg, assigned)) in need_joins.iter().enumerate() {
                // At this rate most registers will not fit, and following a few is not worth the time.
                if allowed - budget > allowed / 8 && done < need_joins.len() / 32 {
                    budget = 0;
                }
                let placed = joined.len();
                if frontiers.iterate(&cfg, reg, assigned, &mut has_join, &mut joined, &mut budget).is_some() {
                    tracked[reg.index()] = true;
                } else {
                    joined.truncate(placed);
                    budget = 0;
                    over_budget.push(reg);
                }
            }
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
}

/// For each block, the nearest blocks that it reaches but does not strictly dominate; `None` if there are
/// too many.
struct Frontiers(Option<Groups<Block, Block>>);

impl Analysis for Frontiers {
    const FLOW_ONLY: bool = true;

    fn compute(func: &Function, cx: &mut Context<'_>) -> Frontiers {
        let (cfg, dominators) = (cx.analysis::<Cfg>(func), cx.analysis::<Dominators>(func));
        let mut pairs = Vec::new();
        let mut last_added = vec![None; func.block_bound()];
        for &join in cfg.reverse_postorder() {
            let stop = dominators.immediate(join);
            for &source in cfg.predecessors(join).iter().filter(|&&source| cfg.is_reachable(source)) {
                let mut runner = Some(source);
                while let Some(block) = runner.filter(|_| runner != stop)
                    && last_added[block.index()].replace(join) != Some(join)
                {
                    pairs.push((block, join));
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

impl Frontiers {
    /// Adds a join of `reg` to each block in the iterated frontier of `assigned`, unless the budget runs out.
    fn iterate(
        &self,
        cfg: &Cfg,
        reg: Reg,
        assigned: &[Block],
        has_join: &mut [Option<Reg>],
        joined: &mut Vec<(Block, Reg)>,
        budget: &mut usize,
    ) -> Option<()> {
        let frontiers = self.0.as_ref()?;
        let (mut assigned, mut next_join) = (assigned.iter().copied(), joined.len());
        loop {
            let Some(block) = assigned.next().or_else(|| {
                next_join += 1;
                joined.get(next_join - 1).map(|&(block, _)| block)
            }) else {
                return Some(());
            };
            *budget = budget.checked_sub(frontiers[block].len() / 4)?;
            for &join in &frontiers[block] {
                if has_join[join.index()].replace(reg) != Some(reg) {
                    *budget = budget.checked_sub(1 + cfg.predecessors(join).len())?;
                    joined.push((join, reg));
                }
            }
        }
    }
}

/// What each register holds, as a `T`, during a walk of the blocks in [`Dominators::preorder`].
///
/// In each block, call [`Contents::enter`], then [`Contents::set`] for the block's [joins](Joins::at) and,
/// quad by quad, for every register that is assigned. Set the [entry registers](Joins::entry_regs) first.
pub struct Contents<T> {
    joins: Rc<Joins>,
    cfg: Rc<Cfg>,
    dominators: Rc<Dominators>,
    /// Each with the number of the stretch that it was set in.
    held: Scoped<Reg, Option<(T, u32)>>,
    /// For each depth of the current path, its stretch: a tree of blocks with only one way into each.
    stretches: Vec<u32>,
    stretch: u32,
}

impl<T: Copy> Contents<T> {
    /// A walk of `func` that has not yet entered a block.
    pub fn new(func: &Function, cx: &mut Context<'_>) -> Contents<T> {
        Contents {
            joins: cx.analysis(func),
            cfg: cx.analysis(func),
            dominators: cx.analysis(func),
            held: Scoped::new(func.reg_bound(), None),
            stretches: Vec::new(),
            stretch: 0,
        }
    }

    /// Moves to the top of `block`, where what was set at the end of its immediate dominator holds.
    pub fn enter(&mut self, block: Block) {
        let depth = self.dominators.depth(block);
        self.held.enter(depth);
        self.stretches.truncate(depth);
        self.stretch = match self.stretches.last() {
            Some(&stretch) if self.cfg.sole_predecessor(block).is_some() => stretch,
            None if self.cfg.predecessors(block).is_empty() => 0,
            _ => block.as_u32() + 1,
        };
        self.stretches.push(self.stretch);
    }

    /// What `reg` holds here, unless it is unset or has been forgotten.
    #[inline]
    pub fn get(&self, reg: Reg) -> Option<T> {
        let (content, stretch) = self.held.get(reg)?;
        // A register that a pass adds during the walk is assigned once.
        (stretch == self.stretch || self.joins.tracked.get(reg.index()) != Some(&false)).then_some(content)
    }

    /// Records what `reg` holds from here on.
    #[inline]
    pub fn set(&mut self, reg: Reg, content: T) {
        self.held.set(reg, Some((content, self.stretch)));
    }
}
