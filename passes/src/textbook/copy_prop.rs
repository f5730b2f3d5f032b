//! Copy propagation, on available copies.
//!
//! ```text
//! x = y              x = y
//! z = x + 1    =>    z = y + 1
//! ```
//!
//! The copy `x = y` is available at a point if every path has gone through it, and has assigned neither `x` nor `y`
//! since. The two registers are then equal, so a quad there may read `y` in place of `x`. Reaching definitions
//! would not do: they say that `x` was last assigned by the copy, but not that `y` is unchanged.
//!
//! The copy itself stays. If nothing reads `x` any more, dead-store elimination removes it. Each run moves a use
//! back by one copy, so `fix(textbook-copy-prop)` follows a chain of them to its start.

use quad_ir::{Cfg, Function, Op};

use crate::textbook::{AvailableCopies, solve_if_it_fits};
use crate::{Context, FunctionPass};

/// The `textbook-copy-prop` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextbookCopyProp;

impl FunctionPass for TextbookCopyProp {
    const NAME: &'static str = "textbook-copy-prop";
    const SUMMARY: &'static str = "Read the source of an available copy, as the books do";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let Some(solution) = solve_if_it_fits(AvailableCopies::new(func), func, cx) else { return };

        // Find every use before changing any, since the solution describes the function as it was.
        let mut uses = Vec::new();
        for &block in cx.analysis::<Cfg>(func).reverse_postorder() {
            solution.replay(func, block, |quad, available| {
                // The end of a fragment names the registers that are live there, which must stay.
                if quad.op == Op::End {
                    return;
                }
                for (index, operand) in quad.operands.iter().enumerate() {
                    if let Some(target) = operand.reg()
                        && let Some(copy) = solution.analysis().copy_into(available, target)
                    {
                        uses.push((quad.id, index, copy));
                    }
                }
            });
        }

        cx.count("replaced", uses.len());
        for (id, index, copy) in uses {
            cx.explain(func, id, |show| {
                let (target, source) = (show.operand(copy.target), show.operand(copy.source));
                format!("the copy `{target} = {source}` is available from {}; replaced", show.line(copy.quad))
            });
            func.set_operand(id, index, copy.source);
        }
    }
}
