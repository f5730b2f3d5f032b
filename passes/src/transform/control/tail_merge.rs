//! Tail merging: blocks that end in the same quads and go to the same places share one copy of them.
//!
//! ```text
//!    if c goto L    =>       if c goto L
//!    print 1                 print 1
//!    print a                 goto M
//!    return               L: print 2
//! L: print 2              M: print a
//!    print a                 return
//!    return
//! ```
//!
//! Quads are the same if they differ only in registers that are local to their blocks and are assigned
//! within the tail. Every path still runs the same quads, and at most one more jump. Only blocks of one loop
//! are merged, so no loop gets a second entry.
//!
//! A block is read from its end in *statements*: the shortest runs of quads that need no local register from above them.
//! Blocks are split into groups statement by statement, so each quad is looked at about once. A `catch` is in one
//! statement with the quad that it guards, and a `caught` is in none, since no jump may lead to it.

use indexmap::IndexMap;
use quad_ir::{Block, Cfg, Function, Op, QuadId, Reg};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::handler_merge::merge_handlers;
use super::is_straight;
use crate::analysis::{Locals, Loops};
use crate::transform::control::shape::{Shape, Token};
use crate::{Budget, Context, FunctionPass, Options};

type Ordered<K, V> = IndexMap<K, V, FxBuildHasher>;

/// The `tail-merge` pass.
#[derive(Clone, Copy, Debug)]
pub struct TailMerge {
    /// The fewest quads that a tail must have. A whole block may have fewer, since it needs no new jump.
    pub min: usize,
}

impl Default for TailMerge {
    fn default() -> TailMerge {
        TailMerge { min: 1 }
    }
}

/// Blocks whose last `length` quads are the same, not counting jumps. Each is known by the first of those.
struct Group {
    tops: Vec<QuadId>,
    length: usize,
}

impl FunctionPass for TailMerge {
    const NAME: &'static str = "tail-merge";
    const SUMMARY: &'static str = "Share the quads that several blocks end in";
    const MAY_ADD_EFFECTS: bool = false;

    fn configure(&mut self, options: &mut Options) -> Result<(), String> {
        options.read("min", &mut self.min)
    }

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        if is_straight(func) {
            return;
        }
        merge_handlers(func, cx);
        let endings = same_endings(func, cx);
        if endings.is_empty() {
            return;
        }
        let open = cx.budget(32, "a tail with very many temporaries is not merged");
        let mut reader = Reader { locals: &cx.analysis::<Locals>(func), shape: Shape::default(), open };
        let mut work = Vec::new();
        for lasts in endings {
            work.extend(reader.split(func, &lasts, 0));
        }
        while let Some(group) = work.pop() {
            let mut longer = reader.split(func, &above(func, &group.tops), group.length);
            let goes_on_whole = longer.first().is_some_and(|it| it.tops.len() == group.tops.len());
            if !goes_on_whole && self.pays(func, &group, cx) {
                let jumps = merge(func, &group, cx);
                longer = reader.split(func, &above(func, &jumps), 0);
            }
            work.extend(longer);
        }
    }
}

impl TailMerge {
    fn pays(&self, func: &Function, group: &Group, cx: &Context<'_>) -> bool {
        let top = group.tops[0];
        let ends_in_jump = matches!(func.terminator(func.block_of(top)).op, Op::Jump(_));
        let whole = group.tops.iter().filter(|&&top| func.previous_quad(top).is_none()).count();
        let Some(bytes) = cx.costs().bytes else {
            // A terminator that is merged is replaced by a jump, which saves nothing.
            let least = if whole == group.tops.len() {
                1
            } else {
                self.min.saturating_add(usize::from(!ends_in_jump))
            };
            return group.length >= least.max(1);
        };
        let quads =
            std::iter::successors(Some(top), |&id| func.next_quad(id)).take(16).map(|id| func.quad(id));
        // A new place to jump to takes a label, and a way out of the function was shorter than a jump.
        let (label, jump) = (3, if ends_in_jump { 0 } else { 2 });
        let saved = quads.map(bytes).sum::<usize>().saturating_sub(jump) * (group.tops.len() - 1);
        saved > label && (group.length >= self.min || whole == group.tops.len())
    }
}

/// The terminators of blocks that are in the same loop and have the same targets, in sets of two or more.
fn same_endings(func: &Function, cx: &mut Context<'_>) -> Vec<Vec<QuadId>> {
    let (cfg, loops) = (cx.analysis::<Cfg>(func), cx.analysis::<Loops>(func));
    let mut sets: Ordered<_, SmallVec<[QuadId; 2]>> = Ordered::default();
    for block in func.blocks().filter(|&block| cfg.is_reachable(block)) {
        let (last, targets) = (func.terminator(block), func.successors(block));
        let are_joins = || targets.iter().all(|&target| cfg.predecessors(target).len() > 1);
        if last.op != Op::End && are_joins() {
            sets.entry((targets, loops.of(block))).or_default().push(last.id);
        }
    }
    sets.into_values().filter(|set| set.len() > 1).map(SmallVec::into_vec).collect()
}

fn above(func: &Function, quads: &[QuadId]) -> Vec<QuadId> {
    quads.iter().filter_map(|&id| func.previous_quad(id)).collect()
}

struct Reader<'a> {
    locals: &'a Locals,
    shape: Shape,
    /// How many local registers a statement may have read and not yet defined, going up.
    open: Budget,
}

impl Reader<'_> {
    /// Groups blocks by the statements that end in `ends`. They have `length` quads in common below those.
    fn split(&mut self, func: &Function, ends: &[QuadId], length: usize) -> Vec<Group> {
        self.shape.tokens.clear();
        let statements: Vec<_> = (ends.iter())
            .filter_map(|&end| {
                let start = self.shape.tokens.len();
                let (top, quads) = self.spell_statement(func, end)?;
                Some((start..self.shape.tokens.len(), top, quads))
            })
            .collect();
        let mut groups: Ordered<&[Token], (SmallVec<[QuadId; 2]>, usize)> = Ordered::default();
        for (range, top, quads) in statements {
            groups.entry(&self.shape.tokens[range]).or_insert((SmallVec::new(), length + quads)).0.push(top);
        }
        let groups = groups.into_values().filter(|(tops, _)| tops.len() > 1);
        groups.map(|(tops, length)| Group { tops: tops.into_vec(), length }).collect()
    }

    /// Gives the statement's first quad, and how many it has that are not jumps.
    fn spell_statement(&mut self, func: &Function, mut id: QuadId) -> Option<(QuadId, usize)> {
        let mut open: SmallVec<[Reg; 8]> = SmallVec::new();
        let mut quads = 0;
        self.shape.forget_numbers();
        loop {
            let quad = func.quad(id);
            if let Op::Caught(_) = quad.op {
                return None;
            }
            self.shape.quad(func, quad, |reg| self.locals.contains(reg));
            quads += usize::from(!matches!(quad.op, Op::Jump(_)));
            open.retain(|reg| !quad.defs.contains(reg));
            for reg in quad.uses().filter(|&reg| self.locals.contains(reg)) {
                open.extend((!open.contains(&reg)).then_some(reg));
                if !self.open.allows(open.len()) {
                    return None;
                }
            }
            if open.is_empty() && !matches!(quad.op, Op::Catch(_)) {
                return Some((id, quads));
            }
            id = func.previous_quad(id)?;
        }
    }
}

/// Makes the last block's tail a block of its own, and gives the jumps that now lead to it.
fn merge(func: &mut Function, group: &Group, cx: &mut Context<'_>) -> Vec<QuadId> {
    let (&kept, others) = group.tops.split_last().expect("a group has two blocks or more");
    let home: Block = func.block_of(kept);
    for &top in others {
        cx.explain(func, top, |show| {
            format!("from here the block is the same as from {}; merged", show.line(kept))
        });
    }
    cx.count("quads merged", group.length * others.len());
    let shared = func.split_block(kept);
    for &top in others {
        while let Some(next) = func.next_quad(top) {
            func.remove(next);
        }
        func.replace(top, Op::Jump(shared), &[], &[]);
    }
    others.iter().copied().chain([func.terminator(home).id]).collect()
}
