//! Partial-redundancy elimination: where an expression is available along all edges into a block but one,
//! it is computed on that edge too, and then `cse` removes it from the block.
//!
//! ```text
//! if c { x = a + b }    =>    if c { t = a + b; x = t } else { t = a + b }
//! y = a + b                   y = t
//! ```
//!
//! The block computes the expression before anything kills it, so every path computes it at most as often as
//! before, and with the same operands. One that may trap or fault moves only past quads that could not tell.
//! At a loop's header, this takes a load that the loop itself keeps up to date out of the loop.

use std::rc::Rc;

use indexmap::IndexMap;
use quad_ir::{Block, Cfg, Effects, Function, Op, Place, QuadId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::cse::{self, InBlock, Occurrence, Occurrences};
use crate::analysis::{Loops, MaybeUnset, Ssa};
use crate::{Context, FunctionPass, Options};

/// The `pre` pass.
#[derive(Clone, Copy, Debug)]
pub struct Pre {
    /// How many expressions it takes to justify a new block on an edge, other than one that enters a loop.
    split: usize,
    /// Whether to work at every join, or only at the headers of loops.
    joins: bool,
}

impl Default for Pre {
    fn default() -> Pre {
        Pre { split: 1, joins: true }
    }
}

impl FunctionPass for Pre {
    const NAME: &'static str = "pre";
    const SUMMARY: &'static str =
        "Compute an expression on the one edge that lacks it, and reuse it after the join";
    const MAY_ADD_EFFECTS: bool = false;

    fn configure(&mut self, options: &mut Options) -> Result<(), String> {
        options.read("split", &mut self.split)?;
        options.read("joins", &mut self.joins)
    }

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let loops = cx.analysis::<Loops>(func);
        let mut moved = Vec::new();
        for ((source, join), quads) in self.lacking_edges(func, cx, &loops) {
            let is_jump = matches!(func.terminator(source).op, Op::Jump(_));
            if !is_jump && quads.len() < self.split && loops.headed_by(join).is_none() {
                continue;
            }
            cx.count("inserted", quads.len());
            for &id in &quads {
                cx.explain(func, id, |show| {
                    let (text, source) = (show.expression(id), show.block(source));
                    format!("`{text}` is available except from `{source}`; computed there, and reused")
                });
            }
            let edge = if is_jump { source } else { func.split_edge(source, join) };
            for id in quads {
                let copy = func.duplicate(id, Place::End(edge));
                let temporary = func.add_reg(func.type_of(func.quad(id).defs[0]));
                func.rewrite_defs(copy, |_| temporary);
                moved.extend([id, copy]);
            }
        }
        if !moved.is_empty() {
            cse::eliminate(func, cx, &moved);
        }
    }
}

/// Edges into joins, each with the quads of its join whose expressions only that edge lacks.
type Insertions = IndexMap<(Block, Block), Vec<QuadId>, FxBuildHasher>;

impl Pre {
    fn lacking_edges(&self, func: &Function, cx: &mut Context<'_>, loops: &Loops) -> Insertions {
        let mut insertions = Insertions::default();
        // Where operands take instructions, keeping the value costs about what it saves, except around a loop.
        let everywhere = self.joins && cx.costs().literal == 0;
        if loops.is_empty() && !everywhere {
            return insertions;
        }
        let (cfg, occurrences) = (cx.analysis::<Cfg>(func), cx.analysis::<Occurrences>(func));
        let Some(available) = &occurrences.available else { return insertions };
        // A switch leads to many joins, and its block is replayed for only the first.
        let mut after_switch = FxHashMap::default();
        let mut leaving = |source: Block| {
            let replay = || Rc::new(available.leaving(func, source));
            match cfg.successors(source).len() {
                ..=2 => replay(),
                _ => Rc::clone(after_switch.entry(source).or_insert_with(replay)),
            }
        };
        let edges = cx.budget(16, "nothing is computed on the edges into a wide join");
        for in_block in occurrences.all.chunk_by(|a, b| a.block == b.block) {
            let (block, sources) = (in_block[0].block, cfg.predecessors(in_block[0].block));
            let is_header = loops.headed_by(block);
            let is_exposed =
                |at: &&Occurrence| at.in_block == InBlock::UpwardExposed && !func.is_guarded(at.quad);
            let mut exposed = in_block.iter().filter(is_exposed).peekable();
            if sources.len() < 2
                || block == func.entry()
                || func.landing(block).is_some()
                || exposed.peek().is_none()
                || is_header.is_none() && !everywhere
                || !edges.allows(sources.len())
            {
                continue;
            }
            let outs: Vec<_> = sources.iter().map(|&source| leaving(source)).collect();
            let mut passed = (func.first_quad(block), Effects::empty());
            for at in exposed {
                let Some(bit) = available.analysis().0.bit(at.expression) else { continue };
                let mut lacking = sources.iter().zip(&outs).filter(|(_, out)| !out.contains(bit));
                if let (Some((&source, _)), None) = (lacking.next(), lacking.next())
                    && !is_header.is_some_and(|id| loops.contains(id, source))
                    && !matches!(func.terminator(source).op, Op::Switch(_) | Op::Catch(_) | Op::Throw(..))
                    && may_lead_block(func, cx, at.quad, &mut passed)
                {
                    insertions.entry((source, block)).or_default().push(at.quad);
                }
            }
        }

        insertions
    }
}

/// Whether the quad could run first in its block. `passed` is how far the block has been read, and the
/// effects up to there.
fn may_lead_block(
    func: &Function,
    cx: &mut Context<'_>,
    id: QuadId,
    passed: &mut (Option<QuadId>, Effects),
) -> bool {
    while let Some(earlier) = passed.0.filter(|&earlier| earlier != id) {
        *passed = (func.next_quad(earlier), passed.1 | cx.effects(func, func.quad(earlier)));
    }
    // That the quad is exposed already means that nothing before it writes what it reads.
    let own = cx.effects(func, func.quad(id)) - Effects::READS;
    let mut is_set =
        || cx.analysis::<MaybeUnset>(func).has_sure_operands(func, &cx.analysis::<Ssa>(func), id);
    !own.conflicts_with(passed.1) && (!Effects::MAY_FAULT.conflicts_with(passed.1) || is_set())
}
