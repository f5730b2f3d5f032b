//! The edges into, around and out of a loop.

use std::rc::Rc;

use quad_ir::{Block, Cfg, Function, Op, Quad};

use crate::analysis::{Dominators, Loop, Loops};
use crate::{Budget, Context};

/// A function's loops as they were when a pass began.
pub(super) struct Shapes {
    pub(super) cfg: Rc<Cfg>,
    pub(super) dominators: Rc<Dominators>,
    pub(super) loops: Rc<Loops>,
    /// How many exits of a loop are searched for its counter. Each costs a step for every way into the header.
    pub(super) exit_budget: Budget,
}

impl Shapes {
    /// `None` if there are no loops.
    pub(super) fn new(func: &Function, cx: &mut Context<'_>) -> Option<Shapes> {
        let cfg = cx.analysis::<Cfg>(func);
        let goes_back =
            |&block: &Block| cfg.successors(block).iter().any(|&next| cfg.rank(next) <= cfg.rank(block));
        let loops = cfg.reverse_postorder().iter().any(goes_back).then(|| cx.analysis::<Loops>(func))?;
        let exit_budget = cx.budget(32, "a counter is looked for only at the first exits of a loop");
        (!loops.is_empty()).then(|| Shapes { cfg, dominators: cx.analysis(func), loops, exit_budget })
    }

    /// The loops that hold no other cycle and no edge to a handler: each of their blocks runs at most once an iteration.
    pub(super) fn innermost(&self, func: &Function) -> Vec<Loop> {
        let is_plain = |id: Loop| {
            self.loops.blocks(id).iter().all(|&block| {
                let is_ahead = |&next: &Block| {
                    next == self.loops.header(id)
                        || !self.loops.contains(id, next)
                        || self.cfg.rank(next) > self.cfg.rank(block)
                };
                self.cfg.successors(block).iter().all(is_ahead) && func.handlers(block).is_empty()
            })
        };
        self.loops.iter().filter(|&id| self.loops.is_innermost(id) && is_plain(id)).collect()
    }

    /// The quads of a loop and of those inside it.
    pub(super) fn quads<'a>(
        &'a self,
        func: &'a Function,
        id: Loop,
    ) -> impl Iterator<Item = Quad<'a>> + Clone {
        self.loops.blocks(id).iter().flat_map(|&block| func.quads(block))
    }

    /// The blocks of a loop that go back to its header.
    pub(super) fn latches(&self, id: Loop) -> impl Iterator<Item = Block> + Clone {
        self.cfg
            .predecessors(self.loops.header(id))
            .iter()
            .copied()
            .filter(move |&it| self.loops.contains(id, it))
    }

    /// The edges that leave a loop.
    pub(super) fn exits(&self, id: Loop) -> impl Iterator<Item = (Block, Block)> + Clone {
        let edges = |&from: &Block| self.cfg.successors(from).iter().map(move |&to| (from, to));
        self.loops.blocks(id).iter().flat_map(edges).filter(move |&(_, to)| !self.loops.contains(id, to))
    }

    /// The last block that every iteration goes through. So do all that dominate it, down from the header.
    pub(super) fn spine_end(&self, id: Loop) -> Block {
        self.latches(id).reduce(|a, b| self.dominators.common(a, b)).expect("a loop has a back edge")
    }

    /// Whether only exceptions lead to the header. Nothing can be put on their edges, so there is no preheader.
    pub(super) fn starts_with_handler(&self, func: &Function, id: Loop) -> bool {
        func.landing(self.loops.header(id)).is_some()
    }

    /// A block that runs just before each entry to a loop, and at no other time. It is made if need be,
    /// so ask once. Since the analysis, no edge into the loop may have changed.
    pub(super) fn preheader(&self, func: &mut Function, id: Loop) -> Block {
        let header = self.loops.header(id);
        let outside: Vec<Block> = self
            .cfg
            .predecessors(header)
            .iter()
            .copied()
            .filter(|&it| !self.loops.contains(id, it))
            .collect();
        if let [only] = outside[..]
            && header != func.entry()
            && func.terminator(only).op == Op::Jump(header)
        {
            return only;
        }
        let preheader = func.add_block_before(header);
        func.push(preheader, Op::Jump(header), &[], &[]);
        for source in outside {
            func.rewrite_successors(source, |target| if target == header { preheader } else { target });
        }
        preheader
    }
}
