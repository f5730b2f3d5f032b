//! The part of `tail-merge` that lets identical handlers be one.
//!
//! ```text
//!    call f() catch A    =>       call f() catch B
//!    call g() catch B             call g() catch B
//! A: caught any; trap
//! B: caught any; trap          B: caught any; trap
//! ```
//!
//! No jump may lead to a `caught`, so it is the edges that move. Two handlers are identical if they differ only in
//! their local registers, are in one loop and go on to the same places. Where exceptions are no values, a handler
//! belongs to one stretch of code, so all stay apart.

use quad_ir::{Block, Function, SecondaryMap};
use rustc_hash::FxHashMap;

use super::shape::Shape;
use crate::Context;
use crate::analysis::{Locals, Loops};

pub(super) fn merge_handlers(func: &mut Function, cx: &mut Context<'_>) {
    let handlers: Vec<Block> = func.blocks().rev().filter(|&block| func.landing(block).is_some()).collect();
    if handlers.len() < 2 || !cx.costs().exceptions_are_values {
        return;
    }
    let (locals, loops) = (cx.analysis::<Locals>(func), cx.analysis::<Loops>(func));
    let (mut shape, mut classes) = (Shape::default(), FxHashMap::default());
    let mut twins: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    // Outer handlers mostly come later, so they are settled before those that lead to them.
    for &handler in &handlers {
        shape.forget_numbers();
        func.quads(handler).for_each(|quad| shape.quad(func, quad, |reg| locals.contains(reg)));
        let targets = Vec::from_iter(func.successors(handler).iter().map(|&it| twins[it].unwrap_or(it)));
        let key = (std::mem::take(&mut shape.tokens), targets, loops.of(handler));
        twins[handler] = Some(*classes.entry(key).or_insert(handler)).filter(|&kept| kept != handler);
        if let Some((kept, caught)) = twins[handler].zip(func.first_quad(handler)) {
            cx.explain(func, caught, |show| {
                format!("this handler is the same as `{}`; merged", show.block(kept))
            });
            cx.count("handlers merged", 1);
        }
    }
    for block in Vec::from_iter(func.blocks()) {
        func.rewrite_successors(block, |target| twins[target].unwrap_or(target));
    }
}
