//! Follows calls and returns from the interpreter's hook, which is told only of quads.

use quad_ir::interp::Step;
use quad_ir::{FuncId, Function, Module, Op, QuadId};

/// A `T` for each call that is under way.
pub struct CallStack<T> {
    /// Each with the quad that it ran last.
    frames: Vec<(FuncId, QuadId, T)>,
}

impl<T> Default for CallStack<T> {
    fn default() -> Self {
        CallStack { frames: Vec::new() }
    }
}

impl<T> CallStack<T> {
    /// The `T` of the call that `step` is in. If it starts one, `enter` makes that, given the caller's.
    pub fn step(&mut self, module: &Module, step: &Step<'_>, enter: impl FnOnce(Option<&T>) -> T) -> &mut T {
        let body = |id| module.body(id).expect("a function that runs has a body");
        let (func, last) = (body(step.func), self.frames.last().map(|&(id, quad, _)| body(id).op(quad)));
        let has_returned = |op: Op| matches!(op, Op::Return | Op::TailCall(_));
        let may_enter =
            last.is_none_or(|op| op.callee().is_some() || has_returned(op) && self.frames.len() == 1);
        let entered = (may_enter && func.first_quad(func.entry()) == Some(step.quad))
            .then(|| enter(self.frames.last().map(|frame| &frame.2)));
        self.frames.pop_if(|_| last.is_some_and(has_returned));
        match entered {
            Some(state) => self.frames.push((step.func, step.quad, state)),
            None => {
                // An exception ends every call above the one that handles it.
                let goes_on = |&(id, last, _): &(FuncId, QuadId, T)| {
                    id == step.func && may_follow(func, last, step.quad)
                };
                self.frames.truncate(self.frames.iter().rposition(goes_on).expect("some call goes on") + 1);
            }
        }
        let frame = self.frames.last_mut().expect("a call is under way");
        frame.1 = step.quad;
        &mut frame.2
    }
}

fn may_follow(func: &Function, last: QuadId, next: QuadId) -> bool {
    let starts_successor =
        func.successors(func.block_of(last)).iter().any(|&target| func.first_quad(target) == Some(next));
    func.next_quad(last) == Some(next)
        || starts_successor && (func.is_guarded(last) || func.op(last).is_terminator())
}
