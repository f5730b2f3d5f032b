//! Bounded unrolling of loops whose number of iterations is known.
//!
//! ```text
//!    i = 0              =>       i = 0
//! L: print i                     print i
//!    i = i + 1                   i = i + 1
//!    if i < 2 goto L             print i
//!                                i = i + 1
//! ```
//!
//! The body is copied, and each copy's back edges go to the next copy, which changes no path. The counter's
//! test is then known to pass in all copies but the last, and is dropped there. If there is a copy for every
//! iteration, it is known to fail in the last, and the loop is gone.

use quad_ir::{Block, Function, Place};
use rustc_hash::FxHashMap;

use super::counting::Counter;
use super::shape::Shapes;
use crate::analysis::{Loop, Ssa};
use crate::{Context, FunctionPass, Options};

/// The `unroll` pass.
#[derive(Clone, Copy, Debug)]
pub struct Unroll {
    /// How many quads a loop may grow to if that does away with it.
    budget: u64,
    /// How many it may grow to otherwise.
    partial: u64,
}

impl Default for Unroll {
    fn default() -> Unroll {
        Unroll { budget: 64, partial: 32 }
    }
}

/// Past this many copies, a loop that stays saves too few more tests.
const LARGEST_FACTOR: u64 = 8;

impl FunctionPass for Unroll {
    const NAME: &'static str = "unroll";
    const SUMMARY: &'static str = "Unroll small loops with a known number of iterations";
    const MAY_ADD_EFFECTS: bool = false;

    fn configure(&mut self, options: &mut Options) -> Result<(), String> {
        options.read("budget", &mut self.budget)?;
        options.read("partial", &mut self.partial)
    }

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let Some(shapes) = Shapes::new(func, cx) else { return };
        let mut plan = Vec::new();
        // However many loops there are, the function at most doubles, or grows by a few of them.
        let mut room = func.quad_count() as u64 + self.budget.saturating_mul(4);
        for id in shapes.innermost(func) {
            let size = shapes.quads(func, id).count() as u64;
            let has_literal_test =
                |(from, _)| func.terminator(from).operands.iter().any(|it| it.is_literal());
            if size > self.budget.max(self.partial) || !shapes.exits(id).any(has_literal_test) {
                continue;
            }
            let ssa = cx.analysis::<Ssa>(func);
            let Some((counter, tests)) =
                Counter::all(func, &shapes, &ssa, id).find_map(|it| Some((it, it.tests()?)))
            else {
                continue;
            };
            let divides = |&copies: &u64| tests % copies == 0 && copies * size <= self.partial;
            let copies = if tests.saturating_mul(size) <= self.budget {
                Some(tests)
            } else {
                (2..=LARGEST_FACTOR).rev().find(divides)
            };
            cx.explain(func, counter.branch, |show| {
                let header = show.block(shapes.loops.header(id));
                let bound = if shapes.exits(id).count() > 1 { "at most " } else { "" };
                let times = if tests == 1 { "once".to_owned() } else { format!("{tests} times") };
                let outcome = match copies {
                    None => format!(", but no factor from 2 to {LARGEST_FACTOR} fits the budget; kept"),
                    Some(copies) if copies * size > room => {
                        ", but the function has grown enough; kept".to_owned()
                    }
                    Some(1) => "; unrolled into one copy".to_owned(),
                    Some(copies) => format!("; unrolled into {copies} copies"),
                };
                format!("the loop at `{header}` tests its counter {bound}{times}{outcome}")
            });
            if let Some(copies) = copies.filter(|copies| copies * size <= room) {
                room -= copies * size;
                plan.push((id, counter, copies, copies == tests));
            }
        }
        cx.count("unrolled", plan.len());
        for (id, counter, copies, is_complete) in plan {
            unroll(func, &shapes, id, &counter, copies, is_complete);
        }
    }
}

fn unroll(func: &mut Function, shapes: &Shapes, id: Loop, counter: &Counter, copies: u64, is_complete: bool) {
    let (body, header, tester) =
        (shapes.loops.blocks(id), shapes.loops.header(id), func.block_of(counter.branch));
    let mut versions: Vec<FxHashMap<Block, Block>> = vec![body.iter().map(|&block| (block, block)).collect()];
    let mut last = body[body.len() - 1];
    for _ in 1..copies {
        let mut version = FxHashMap::default();
        for &block in body {
            last = func.add_block_after(last);
            let mut next = func.first_quad(block);
            while let Some(quad) = next {
                func.duplicate(quad, Place::End(last));
                next = func.next_quad(quad);
            }
            version.insert(block, last);
        }
        versions.push(version);
    }
    for (number, version) in versions.iter().enumerate() {
        let following = versions.get(number + 1);
        match (following, is_complete) {
            (Some(_), _) => func.replace_with_jump(version[&tester], counter.stay),
            (None, true) => func.replace_with_jump(version[&tester], counter.leave),
            (None, false) => {}
        }
        let next_header = following.map_or(header, |next| next[&header]);
        let counterpart = |target| {
            if target == header { next_header } else { version.get(&target).copied().unwrap_or(target) }
        };
        body.iter().for_each(|block| func.rewrite_successors(version[block], counterpart));
    }
}
