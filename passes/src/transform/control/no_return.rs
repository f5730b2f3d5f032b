//! Removes the code after a call that never returns.
//!
//! ```text
//! call fail()    =>    call fail()
//! print a              trap
//! goto L
//! ```
//!
//! A function that has no `return` and no tail call leaves only by trapping, throwing or ending the program, so
//! what follows its call never runs, and nor does the `trap`. Handlers of the call stay. `simplify-cfg` then removes
//! the blocks that only this code led to.

use quad_ir::{Block, Callee, Function, Op, Place, QuadId};

use crate::{Context, FunctionPass};

/// The `no-return` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoReturn;

impl FunctionPass for NoReturn {
    const NAME: &'static str = "no-return";
    const SUMMARY: &'static str = "Remove the code after a call that never returns";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let mut next = Some(func.entry());
        while let Some(block) = next {
            next = func.next_block(block);
            let last_call = func.quads(block).find_map(|quad| match quad.op {
                Op::Call(Callee::Direct(callee)) if cx.never_returns(callee) => Some((quad.id, callee)),
                _ => None,
            });
            // A fragment keeps its end.
            if let Some((call, callee)) = last_call
                && !cx.decls().is_fragment
                && !is_at_an_end(func, block, call)
            {
                let name = &cx.decls().functions[callee].name;
                cx.explain(func, call, |_| format!("`{name}` never returns; removed what follows"));
                cx.count("calls that never return", 1);
                cut_after(func, block, call);
            }
        }
    }
}

/// Whether what follows `call` is no more than a `trap` would be.
fn is_at_an_end(func: &Function, block: Block, call: QuadId) -> bool {
    let next =
        if func.is_guarded(call) { func.first_quad(func.successors(block)[0]) } else { func.next_quad(call) };
    next.map(|id| func.quad(id))
        .is_some_and(|it| matches!(it.op, Op::Trap | Op::Return) && it.operands.is_empty())
}

fn cut_after(func: &mut Function, block: Block, call: QuadId) {
    if func.is_guarded(call) {
        let mut end = Some(func.add_block_after(block));
        end.inspect(|&end| _ = func.push(end, Op::Trap, &[], &[]));
        func.rewrite_successors(block, |target| end.take().unwrap_or(target));
    } else {
        let trap = func.insert(Place::After(call), Op::Trap, &[], &[]);
        while let Some(next) = func.next_quad(trap) {
            func.remove(next);
        }
    }
}
