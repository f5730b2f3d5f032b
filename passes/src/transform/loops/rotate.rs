//! Loop rotation: turns `while` into `do … while` under a guard.
//!
//! ```text
//! L: if i >= n goto E    =>       if i >= n goto E
//!    i = i + 1                 L: i = i + 1
//!    goto L                       if i < n goto L
//! E:                           E:
//! ```
//!
//! Each jump back to a header that tests for the exit is replaced by a copy of that header, so every path runs
//! the same quads, less the jump. The old header is left as the guard. The body then starts the loop and is
//! sure to run, which lets `licm` hoist its loads and divisions.

use quad_ir::{Block, Function, Op, Place};

use super::shape::Shapes;
use crate::{Context, FunctionPass, Options};

/// The `rotate` pass.
#[derive(Clone, Copy, Debug)]
pub struct Rotate {
    /// How many quads may be added for one loop.
    budget: usize,
}

impl Default for Rotate {
    fn default() -> Rotate {
        Rotate { budget: 16 }
    }
}

impl FunctionPass for Rotate {
    const NAME: &'static str = "rotate";
    const SUMMARY: &'static str = "Move a loop's exit test to its bottom";
    const MAY_ADD_EFFECTS: bool = false;

    fn configure(&mut self, options: &mut Options) -> Result<(), String> {
        options.read("budget", &mut self.budget)
    }

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let Some(shapes) = Shapes::new(func, cx) else { return };
        for id in shapes.loops.iter() {
            let header = shapes.loops.header(id);
            let stays = |target: Block| shapes.loops.contains(id, target);
            let is_exit_test = |block| matches!(func.terminator(block).op, Op::Branch { targets: [yes, no], .. } if stays(yes) != stays(no));
            let latches: Vec<Block> = shapes.latches(id).collect();
            // A loop that can leave from a latch is tested at the bottom already.
            let is_plain = |&latch: &Block| {
                func.terminator(latch).op == Op::Jump(header)
                    || shapes.loops.of(latch) != Some(id)
                    || !is_exit_test(latch)
            };
            if !is_exit_test(header) || shapes.starts_with_handler(func, id) || !latches.iter().all(is_plain)
            {
                continue;
            }
            let test: Vec<_> = func.quads(header).take(self.budget + 1).map(|quad| quad.id).collect();
            if test.len() > self.budget {
                continue;
            }
            cx.explain(func, func.terminator(header).id, |show| {
                format!(
                    "the loop at `{}` jumps back to its test; tested at the bottom instead",
                    show.block(header)
                )
            });
            cx.count("rotated", 1);

            let copy_test = |func: &mut Function, block| {
                test.iter().for_each(|&quad| _ = func.duplicate(quad, Place::End(block)))
            };
            let affords_each = test.len() * latches.len() <= self.budget;
            let mut shared = None;
            for &latch in latches.iter().rev() {
                if func.terminator(latch).op == Op::Jump(header) && (affords_each || latches.len() == 1) {
                    func.remove(func.terminator(latch).id);
                    copy_test(func, latch);
                } else {
                    let bottom = *shared.get_or_insert_with(|| {
                        let bottom = func.add_block_after(latch);
                        copy_test(func, bottom);
                        bottom
                    });
                    func.rewrite_successors(latch, |target| if target == header { bottom } else { target });
                }
            }
        }
    }
}
