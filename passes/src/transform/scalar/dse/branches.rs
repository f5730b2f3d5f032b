//! Branches that decide nothing but which dead quads run.
//!
//! A branch is *idle* if all paths from it meet again, having passed no effect and closed no cycle, which
//! might never end. It is then marked only along with a quad on one of those paths. If it is not, they are all
//! empty after the sweep, and it may as well jump to where they meet.

use cranelift_entity::packed_option::PackedOption;
use quad_ir::{Block, Cfg, EntityRef, EntitySet, Function, Groups, Op, SecondaryMap};

/// How many blocks the search may pass, for each block of the function.
const STEPS_PER_BLOCK: usize = 16;

/// The idle branches of a function.
#[derive(Default)]
pub(super) struct IdleBranches {
    /// For the block of each, where its paths meet.
    meetings: SecondaryMap<Block, PackedOption<Block>>,
    /// For each block, those that decide directly whether it runs.
    deciders: Groups<Block, Block>,
    taken: EntitySet<Block>,
}

impl IdleBranches {
    pub(super) fn find(func: &Function, cfg: &Cfg, has_effect: impl Fn(Block) -> bool) -> IdleBranches {
        // For a block with no effect, the next that every path comes to by way of such blocks alone.
        let mut onward: Vec<PackedOption<Block>> = vec![None.into(); func.block_bound()];
        let (mut meetings, mut deciders) = (SecondaryMap::new(), Vec::new());
        let mut budget = STEPS_PER_BLOCK * func.block_bound() + 1000;
        for &block in cfg.reverse_postorder().iter().rev() {
            let (successors, known) = (cfg.successors(block), deciders.len());
            let mut meet = |mut a: Block, mut b: Block| {
                while a != b {
                    let earlier = if cfg.rank(a) < cfg.rank(b) { &mut a } else { &mut b };
                    budget = budget.checked_sub(1)?;
                    deciders.push((*earlier, block));
                    *earlier = onward[earlier.index()].expand()?;
                }
                Some(a)
            };
            let goes_forward = successors.iter().all(|&next| cfg.rank(next) > cfg.rank(block));
            let op = func.terminator(block).op;
            let meeting = match (op, successors) {
                (Op::Jump(_) | Op::Branch { .. } | Op::Switch(_), [first, rest @ ..]) if goes_forward => {
                    rest.iter().copied().try_fold(*first, &mut meet)
                }
                _ => None,
            };
            match meeting {
                Some(meeting) if !matches!(op, Op::Jump(_)) => meetings[block] = meeting.into(),
                _ => deciders.truncate(known),
            }
            onward[block.index()] = meeting.filter(|_| !has_effect(block)).into();
        }
        IdleBranches {
            meetings,
            deciders: Groups::new(func.block_bound(), &deciders),
            taken: EntitySet::new(),
        }
    }

    /// Where the paths from `block` meet, if it ends in an idle branch.
    #[inline]
    pub(super) fn meeting(&self, block: Block) -> Option<Block> {
        self.meetings[block].expand()
    }

    /// The blocks whose branches must stay if anything in `block` does. They are given only once.
    #[inline]
    pub(super) fn take_deciders(&mut self, block: Block) -> &[Block] {
        let deciders = &self.deciders[block];
        if !deciders.is_empty() && self.taken.insert(block) { deciders } else { &[] }
    }
}
