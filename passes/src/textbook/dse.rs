//! Dead-store elimination, on liveness.
//!
//! ```text
//! x = a * b
//! x = a + b    =>    x = a + b
//! print x            print x
//! ```
//!
//! A register is live at a point if some path from there reads it before assigning it. If none of a quad's
//! results is live after it, nothing can ever see them. The quad can go, unless it does something else as well:
//! an unused division stays, because it may trap.
//!
//! Removing a quad can make its operands dead in another block, which `fix(textbook-dse)` then finds. Liveness
//! never finds a counter that only feeds itself, nor a store to memory. `dse` does.

use quad_ir::{Cfg, EntityRef, Function, Quad};

use crate::dataflow::Dataflow;
use crate::textbook::{Liveness, solve_if_it_fits};
use crate::{Context, FunctionPass, Show};

/// The `textbook-dse` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextbookDse;

impl FunctionPass for TextbookDse {
    const NAME: &'static str = "textbook-dse";
    const SUMMARY: &'static str = "Remove assignments to registers that are not live, as the books do";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        // This gives the registers that are live at the ends of each block, unless the function is huge.
        let Some(liveness) = solve_if_it_fits(Liveness, func, cx) else { return };

        let mut dead = Vec::new();
        for &block in cx.analysis::<Cfg>(func).reverse_postorder() {
            // Walk up the block, keeping the set of registers that are live below the current quad.
            let mut live = liveness.block_out(func, block);
            for quad in func.quads(block).rev() {
                let is_needed = quad.defs.iter().any(|reg| live.contains(reg.index()));
                if is_needed || !cx.is_removable(func, quad) {
                    // The quad stays: above it, its results are dead and its operands are live.
                    Liveness.transfer(func, quad, &mut live);
                } else {
                    // A dead quad makes nothing live, so what fed only it is found dead in turn.
                    cx.explain(func, quad.id, |show| reason(show, quad));
                    dead.push(quad.id);
                }
            }
        }

        cx.count("removed", dead.len());
        for id in dead {
            func.remove(id);
        }
    }
}

fn reason(show: Show<'_>, quad: Quad<'_>) -> String {
    match quad.def() {
        Some(reg) => format!("`{}` is not live after `{}`; removed", show.operand(reg), show.quad(quad.id)),
        None => format!("`{}` has no effect and no live result; removed", show.quad(quad.id)),
    }
}
