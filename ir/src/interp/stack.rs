//! The calls in progress and their slots. They are on the heap, so nothing here recurses.

use super::code::Code;
use super::outcome::{Budget, Limit, Site, Stop};
use super::slot::Slot;
use crate::{Module, Quad};

/// The calls that were waiting when a run stopped, from the innermost out. A tail call leaves no trace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Callers {
    /// The innermost calls.
    pub inner: Vec<Site>,
    /// How many come between those and `outer`, in a deep stack.
    pub omitted: usize,
    /// The outermost calls.
    pub outer: Vec<Site>,
}

/// How many calls [`Callers`] lists at each end of the stack.
const LISTED_CALLS: usize = 8;

/// A call in progress.
#[derive(Clone, Copy)]
pub(super) struct Frame<'p> {
    pub code: &'p Code<'p>,
    /// Where its slots start.
    pub base: usize,
    /// The instruction after the one that it is in.
    pub next: usize,
}

impl<'p> Frame<'p> {
    #[inline]
    pub fn quad(&self) -> Quad<'p> {
        self.code.func.quad(self.code.quads[self.next - 1])
    }

    /// Where the slots of its callee start.
    #[inline(always)]
    pub fn top(&self) -> usize {
        self.base + self.code.frame.len()
    }
}

/// The stack keeps the most memory that it has needed, so only a call that goes further asks the budget.
pub(super) struct Stack<'p> {
    pub slots: Vec<Slot>,
    pub callers: Vec<Frame<'p>>,
    most_callers: usize,
    max_depth: usize,
}

impl<'p> Stack<'p> {
    pub fn new(max_depth: usize) -> Stack<'p> {
        Stack { slots: Vec::new(), callers: Vec::new(), most_callers: 0, max_depth }
    }

    pub fn describe(&self, module: &Module) -> Callers {
        let (rest, inner) = self.callers.split_at(self.callers.len().saturating_sub(LISTED_CALLS));
        let (outer, omitted) = rest.split_at(rest.len().min(LISTED_CALLS));
        let site = |frame: &Frame<'_>| Site::new(module, frame.code.id, frame.quad().id);
        let [inner, outer] = [inner, outer].map(|frames| frames.iter().rev().map(site).collect());
        Callers { inner, omitted: omitted.len(), outer }
    }

    /// Makes a frame for `code` at `base`. Its parameters are still unset.
    #[inline(always)]
    pub fn open(&mut self, code: &'p Code<'p>, base: usize, budget: &mut Budget) -> Result<Frame<'p>, Stop> {
        let frame = Frame { code, base, next: 0 };
        match self.slots.get_mut(base..frame.top()) {
            Some(slots) => slots.copy_from_slice(&code.frame),
            None => self.grow(code, base, budget)?,
        }
        Ok(frame)
    }

    #[cold]
    fn grow(&mut self, code: &Code<'_>, base: usize, budget: &mut Budget) -> Result<(), Stop> {
        let lacking = base + code.frame.len() - self.slots.len();
        budget.extend(&mut self.slots, lacking as u64, Slot::UNSET)?;
        self.slots[base..].copy_from_slice(&code.frame);
        Ok(())
    }

    /// Keeps `caller` until its callee leaves.
    #[inline(always)]
    pub fn suspend(&mut self, caller: Frame<'p>, budget: &mut Budget) -> Result<(), Stop> {
        if self.callers.len() == self.most_callers {
            self.deepen(budget)?;
        }
        self.callers.push(caller);
        Ok(())
    }

    #[cold]
    fn deepen(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        if self.most_callers + 1 >= self.max_depth {
            return Err(Stop::Limit(Limit::Depth));
        }
        budget.reserve(&mut self.callers, 1)?;
        self.most_callers += 1;
        Ok(())
    }
}
