//! Common-subexpression elimination, on available expressions.
//!
//! ```text
//! x = a + b          t = a + b
//!                    x = t
//! y = a + b    =>    y = t
//! ```
//!
//! An expression is available at a point if every path has computed it, and has not since assigned one of its
//! operands or overwritten what it loads. Computing it there again would give the same value, and could not trap,
//! because the earlier computation did not.
//!
//! The register that got that value may differ from path to path, or have been overwritten. So each computation
//! also saves it in one new temporary, which the redundant ones read. Copy propagation and dead-store elimination
//! then remove the copies that were not needed.

use std::collections::{BTreeMap, BTreeSet};

use quad_ir::{Cfg, Function, Op, Place, QuadId, Reg};

use crate::analysis::Expressions;
use crate::textbook::{AvailableExprs, solve_if_it_fits};
use crate::{Context, FunctionPass};

/// The `textbook-cse` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextbookCse;

impl FunctionPass for TextbookCse {
    const NAME: &'static str = "textbook-cse";
    const SUMMARY: &'static str = "Reuse each expression that is available, as the books do";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        reuse_available(func, cx, "is available");
    }
}

/// Does the pass. `fact` is what `--explain` says of each expression that it reuses.
pub fn reuse_available(func: &mut Function, cx: &mut Context<'_>, fact: &str) {
    let expressions = cx.analysis::<Expressions>(func);
    let Some(solution) = solve_if_it_fits(AvailableExprs::all(func, cx), func, cx) else { return };

    // Find the quads that compute an available expression.
    let mut redundant = BTreeSet::new();
    for &block in cx.analysis::<Cfg>(func).reverse_postorder() {
        solution.replay(func, block, |quad, available| {
            if !quad.op.is_store() && solution.analysis().is_available(available, quad) {
                cx.explain(func, quad.id, |show| format!("`{}` {fact}; reused", show.expression(quad.id)));
                redundant.insert(quad.id);
            }
        });
    }
    cx.count("reused", redundant.len());

    // Give each of their expressions a temporary.
    let mut temporaries = BTreeMap::new();
    for expression in redundant.iter().filter_map(|&id| expressions.computed_by(id)) {
        temporaries.entry(expression).or_insert_with(|| func.add_reg(expressions.get(expression).ty));
    }

    // The redundant quads read it, and all others that compute the expression write it.
    for id in func.quad_ids() {
        match expressions.computed_by(id).and_then(|expression| temporaries.get(&expression)) {
            Some(&temporary) if redundant.contains(&id) => func.replace_with_copy(id, temporary),
            Some(&temporary) => save_value(func, id, temporary),
            None => {}
        }
    }
}

/// Makes the quad `id` leave the value of its expression in `temporary` too.
fn save_value(func: &mut Function, id: QuadId, temporary: Reg) {
    let quad = func.quad(id);
    if let Some(result) = quad.def() {
        func.rewrite_defs(id, |_| temporary);
        func.insert(Place::After(id), Op::Copy, &[result], &[temporary.into()]);
    } else if let Some(&stored) = quad.operands.last() {
        // After `p[i] = v`, the load `p[i]` is available, and its value is `v`.
        func.insert(Place::After(id), Op::Copy, &[temporary], &[stored]);
    }
}
