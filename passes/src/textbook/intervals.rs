//! The lattice of intervals: the least and the greatest that a value may be.
//!
//! Its chains are as long as a type is wide, so a counter would take billions of rounds to settle. *Widening* moves
//! a bound that is growing straight to the next threshold, or else to infinity.

use super::IntegerDomain;
use crate::analysis::Range;

/// The bounds, if there is any value. [`Integers<Interval>`](super::Integers) is the analysis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval(pub Option<Range>);

impl IntegerDomain for Interval {
    fn including(self, range: Range) -> Interval {
        Interval(Some(self.0.map_or(range, |own| own.hull(range))))
    }

    fn ranges(self, all: Range) -> impl Iterator<Item = Range> {
        self.0.and_then(|own| own.meet(all)).into_iter()
    }

    fn widened(self, next: Interval, thresholds: &[i64]) -> Interval {
        let (Some(old), Some(new)) = (self.0, next.0) else { return next };
        let below = thresholds.iter().copied().rfind(|&it| it <= new.lo).unwrap_or(i64::MIN);
        let above = thresholds.iter().copied().find(|&it| it >= new.hi).unwrap_or(i64::MAX);
        let (lo, hi) =
            (if new.lo < old.lo { below } else { old.lo }, if new.hi > old.hi { above } else { old.hi });
        Interval(Some(Range { lo, hi }))
    }
}
