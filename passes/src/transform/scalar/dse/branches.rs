//! Branches that may go: the control dependences of Cytron's algorithm, for acyclic regions only.
//!
//! A branch is *optional* if its paths reach their postdominator with no effect and no cycle, which might never
//! end. It is marked only with a quad on one of them. Otherwise it may as well jump to the postdominator.

use cranelift_entity::packed_option::PackedOption;
use quad_ir::{Block, Cfg, EntityRef, EntitySet, Function, Groups, Op, QuadId, SecondaryMap};

use super::assignments::Marks;
use crate::Context;

/// The optional branches of a function, each known by its block.
#[derive(Default)]
pub(super) struct Branches {
    postdominators: SecondaryMap<Block, PackedOption<Block>>,
    /// For each block, the optional branches that it is control dependent on.
    controllers: Groups<Block, Block>,
    /// The blocks whose controllers have been marked.
    visited: EntitySet<Block>,
    work: Vec<Block>,
}

impl Branches {
    /// Builds the postdominator tree from the last block up. A block's postdominator is the common ancestor of its
    /// successors, found as Cooper, Harvey and Kennedy do: climb from whichever is earlier in reverse postorder.
    pub(super) fn new(func: &Function, cx: &mut Context<'_>, has_effect: &[bool]) -> Branches {
        let cfg = cx.analysis::<Cfg>(func);
        // The postdominator tree, cut at each block that has an effect or closes a cycle.
        let mut parent: Vec<PackedOption<Block>> = vec![None.into(); func.block_bound()];
        let (mut postdominators, mut controllers) = (SecondaryMap::new(), Vec::new());
        let mut budget =
            cx.budget(16 * func.block_bound() + 1000, "some branches stay that may decide nothing");
        for &block in cfg.reverse_postorder().iter().rev() {
            let (op, targets, known) = (func.terminator(block).op, cfg.successors(block), controllers.len());
            // Each block that is passed on the way to the common ancestor depends on this branch.
            let common_ancestor = |mut a: Block, mut b: Block| {
                while a != b {
                    let earlier = if cfg.rank(a) < cfg.rank(b) { &mut a } else { &mut b };
                    budget.spend(1).then_some(())?;
                    controllers.push((*earlier, block));
                    *earlier = parent[earlier.index()].expand()?;
                }
                Some(a)
            };
            let goes_forward = targets.iter().all(|&next| cfg.rank(next) > cfg.rank(block));
            let first = targets.first().filter(|_| goes_forward && func.handlers(block).is_empty());
            let postdominator = first.and_then(|&it| targets.iter().copied().try_fold(it, common_ancestor));
            match postdominator {
                Some(found) if !matches!(op, Op::Jump(_)) => postdominators[block] = found.into(),
                // No optional branch ends this block, so forget the dependences that the climb noted.
                _ => controllers.truncate(known),
            }
            parent[block.index()] = postdominator.filter(|_| !has_effect[block.index()]).into();
        }
        let controllers = Groups::new(func.block_bound(), &controllers);
        Branches { postdominators, controllers, ..Branches::default() }
    }

    #[inline]
    pub(super) fn is_optional(&self, block: Block) -> bool {
        self.postdominators[block].is_some()
    }

    /// Gives `mark` the optional branches that decide whether `id` runs, directly or through other branches.
    #[inline]
    pub(super) fn controlling(&mut self, func: &Function, id: QuadId, mut mark: impl FnMut(QuadId)) {
        let mut next = Some(func.block_of(id));
        while let Some(block) = next {
            if !self.controllers[block].is_empty() && self.visited.insert(block) {
                self.controllers[block].iter().for_each(|&branch| mark(func.terminator(branch).id));
                self.work.extend(&self.controllers[block]);
            }
            next = self.work.pop();
        }
    }

    /// Replaces each unmarked branch by a jump to its postdominator, and gives their number.
    pub(super) fn sweep(self, func: &mut Function, marks: &Marks) -> usize {
        let all = self.postdominators.iter().filter_map(|(block, to)| Some((block, to.expand()?)));
        let dead = Vec::from_iter(all.filter(|&(block, _)| !marks.contains(func.terminator(block).id)));
        dead.iter().for_each(|&(block, to)| func.replace_with_jump(block, to));
        dead.len()
    }
}
