//! Bounds on a pass's work, which keep its time linear in the size of the function.

use std::cell::RefCell;
use std::rc::Rc;

/// What the budgets of one run of a pass have cost it, each once.
pub(crate) type Overruns = Rc<RefCell<Vec<&'static str>>>;

/// An allowance of steps, or of room in a table. Get one from [`Context::budget`](crate::Context::budget).
///
/// A pass that runs out must do less and stay correct. The budget itself tells `--explain`, so no pass gives up
/// in silence. Tests shrink all budgets, to see on small functions what passes do on huge ones.
#[derive(Clone, Debug)]
pub struct Budget {
    left: usize,
    consequence: &'static str,
    /// `None` unless the user asked for reasons.
    overruns: Option<Overruns>,
}

impl Budget {
    pub(crate) fn new(amount: usize, consequence: &'static str, overruns: Option<Overruns>) -> Budget {
        Budget { left: amount, consequence, overruns }
    }

    /// A budget for work outside a pipeline, which has nobody to tell.
    pub fn unreported(amount: usize) -> Budget {
        Budget::new(amount, "", None)
    }

    /// How much is left.
    #[inline]
    pub fn left(&self) -> usize {
        self.left
    }

    /// Whether `amount` fits in what is left. Nothing is spent, so this serves as a cap on one item.
    #[inline]
    #[must_use]
    pub fn allows(&self, amount: usize) -> bool {
        if amount > self.left {
            self.report();
        }
        amount <= self.left
    }

    /// Spends `amount`, and says whether there was enough. If not, nothing is left.
    #[inline]
    #[must_use]
    pub fn spend(&mut self, amount: usize) -> bool {
        let is_enough = self.allows(amount);
        self.left = self.left.saturating_sub(amount);
        is_enough
    }

    /// Gives up what is left, for a pass that can tell that it will not be enough.
    pub fn forfeit(&mut self) {
        self.left = 0;
    }

    #[cold]
    fn report(&self) {
        if let Some(overruns) = &self.overruns
            && !overruns.borrow().contains(&self.consequence)
        {
            overruns.borrow_mut().push(self.consequence);
        }
    }
}
