//! Constant propagation and folding, on reaching definitions.
//!
//! ```text
//! x = 4              x = 4
//! y = x + 1    =>    y = 5
//! print y            print 5
//! ```
//!
//! A register holds whatever one of the definitions that reach it gave. If each of those assigns the same
//! literal, the register is that literal. The value that a register has on entry counts as a definition too, and
//! is no literal. An operation on literals alone is then computed now, unless it would trap.
//!
//! This believes that every branch can go both ways, and never finds a constant that depends on itself around a
//! loop. `sccp` has neither weakness.

use std::collections::BTreeSet;

use quad_ir::{Cfg, Const, Function, Op, QuadId, eval};

use crate::dataflow::Dataflow;
use crate::textbook::{Definition, ReachingDefs, solve_if_it_fits};
use crate::{Context, FunctionPass};

/// The `textbook-const-prop` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextbookConstProp;

impl FunctionPass for TextbookConstProp {
    const NAME: &'static str = "textbook-const-prop";
    const SUMMARY: &'static str = "Replace a register that only one literal reaches, as the books do";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let Some(solution) = solve_if_it_fits(ReachingDefs::new(func), func, cx) else { return };
        let analysis = solution.analysis();

        // No edit adds or removes a definition, so the solution stays true. This order meets most definitions
        // before their uses, so a quad that has just been folded feeds the next.
        for &block in cx.analysis::<Cfg>(func).reverse_postorder() {
            let mut reaching = solution.block_in(func, block);
            // The end of a fragment names the registers that are live there, which must stay.
            let quads = func.quads(block).filter(|quad| quad.op != Op::End);
            for id in quads.map(|quad| quad.id).collect::<Vec<_>>() {
                for reg in func.quad(id).uses().collect::<BTreeSet<_>>() {
                    let definitions = || analysis.reaching(&reaching, reg);
                    let Some(value) = common_literal(func, definitions()) else { continue };
                    cx.explain(func, id, |show| {
                        let lines = show.lines(definitions().filter_map(|definition| definition.quad));
                        let (reg, value) = (show.operand(reg), show.constant(value));
                        format!("only `{reg} = {value}` reaches here, from {lines}; replaced")
                    });
                    cx.count("replaced", 1);
                    let literal = func.literal(value);
                    func.rewrite_uses(id, |used| if used == reg { literal } else { used.into() });
                }
                fold(func, cx, id);
                analysis.transfer(func, func.quad(id), &mut reaching);
            }
        }
    }
}

/// The literal that all of `definitions` assign, if there is one. `undef` may be copied, but not otherwise used.
fn common_literal(func: &Function, definitions: impl Iterator<Item = Definition>) -> Option<Const> {
    let mut literals = definitions.map(|definition| func.constant(func.quad(definition.quad?).as_copy()?.1));
    let first = literals.next()?.filter(|literal| !literal.is_undef())?;
    literals.all(|other| other == Some(first)).then_some(first)
}

/// Replaces an operation on literals by its result. One that a `catch` guards has to stay with it.
fn fold(func: &mut Function, cx: &mut Context<'_>, id: QuadId) {
    let quad = func.quad(id);
    if let Op::Compute(operator) = quad.op
        && let Some(literals) = quad.operands.iter().map(|&it| func.constant(it)).collect::<Option<Vec<_>>>()
        && let Some(result) = eval::fold(operator, &literals)
        && cx.is_removable(func, quad)
    {
        cx.explain(func, id, |show| {
            format!("`{}` is {}; folded", show.expression(id), show.constant(result))
        });
        cx.count("folded", 1);
        let literal = func.literal(result);
        func.replace_with_copy(id, literal);
    }
}
