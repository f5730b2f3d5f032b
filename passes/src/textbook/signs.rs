//! The lattice of signs: which of negative, zero and positive a value may be.

use super::IntegerDomain;
use crate::analysis::Range;

/// Whether the value may be negative, zero and positive. [`Integers<Signs>`](super::Integers) is the analysis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Signs(pub [bool; 3]);

const MEMBERS: [Range; 3] =
    [Range { lo: i64::MIN, hi: -1 }, Range { lo: 0, hi: 0 }, Range { lo: 1, hi: i64::MAX }];

impl IntegerDomain for Signs {
    fn including(self, range: Range) -> Signs {
        Signs(std::array::from_fn(|sign| self.0[sign] || MEMBERS[sign].meet(range).is_some()))
    }

    fn ranges(self, all: Range) -> impl Iterator<Item = Range> {
        (0..3).filter(move |&sign| self.0[sign]).filter_map(move |sign| MEMBERS[sign].meet(all))
    }
}
