//! Loop counters near the edges of their type, chosen so that the loop is short or provably endless.

use fastrand::Rng;
use quad_ir::{Const, Operator, Type, eval};

use super::Draw;
use super::literals::greatest;

/// No loop that ends takes more trips than this.
const MOST_TRIPS: u32 = 40;

/// `for (i = start; i test bound; i += step)`
#[derive(Clone, Copy, Debug)]
pub(super) struct Counter {
    pub ty: Type,
    pub start: i64,
    pub step: i64,
    pub test: Operator,
    pub bound: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trips {
    Few(u32),
    /// Too many to run. A pass may delete such a loop, and the fuzzer would take that for a fault.
    Many,
    Endless,
}

impl Counter {
    pub fn draw(rng: &mut Rng, ty: Type, test: Operator) -> Counter {
        use Operator::*;
        let size = match rng.u32(..20) {
            0..12 => 1,
            12..17 => rng.i64(2..5),
            17 => 0,
            _ => (greatest(ty) >> rng.u32(..4)).wrapping_add(rng.i64(0..2)),
        };
        let rises = match test {
            Lt | Le | Ult | Ule => rng.chance(92),
            Gt | Ge | Ugt | Uge => rng.chance(8),
            _ => rng.bool(),
        };
        let step = if rises { size } else { size.wrapping_neg() };
        let distance = step.wrapping_mul(rng.pick(&[0, 1, 2, 2, 3, 3, 4, 5, 6, 8, 9, 17, 33]));
        let anchor =
            if rng.chance(65) { 0 } else { greatest(ty) }.wrapping_add(rng.pick(&[0, 0, 0, 1, 1, -1, 2, -3]));
        let start = if rng.bool() { anchor } else { anchor.wrapping_sub(distance) };
        Counter {
            ty,
            start,
            step,
            test,
            bound: start.wrapping_add(distance).wrapping_add(rng.pick(&[0, 0, 0, 1, -1])),
        }
    }

    fn continues_at(self, value: i64) -> bool {
        let operands = [value, self.bound].map(|it| Const::integer(self.ty, it));
        eval::fold(self.test, &operands) == Some(Const::bool(true))
    }

    pub fn trips(self) -> Trips {
        let value = |trip: u32| self.start.wrapping_add(self.step.wrapping_mul(trip.into()));
        if let Some(trips) = (0..=MOST_TRIPS).find(|&trip| !self.continues_at(value(trip))) {
            return Trips::Few(trips);
        }
        // The counter visits every value that has the same low bits, so the test need only hold for the
        // nearest such values to each edge and to the bound.
        let low_bits = (self.step & self.step.wrapping_neg()).wrapping_sub(1);
        let edges = [0, -1, greatest(self.ty), !greatest(self.ty), self.bound];
        let nearest = edges.map(|edge| edge & !low_bits | self.start & low_bits);
        if nearest.into_iter().all(|value| self.continues_at(value)) { Trips::Endless } else { Trips::Many }
    }
}

#[test]
fn long_loops_are_told_from_endless_ones() {
    let trips = |start, step, test, bound| Counter { ty: Type::INT, start, step, test, bound }.trips();
    let top = i64::from(i32::MAX);
    assert_eq!(trips(top - 1, 1, Operator::Ne, -top), Trips::Few(3));
    assert_eq!(trips(0, 2, Operator::Ne, 7), Trips::Endless);
    assert_eq!(trips(0, 3, Operator::Ne, 7), Trips::Many);
    assert_eq!(trips(top - 3, 1, Operator::Le, top), Trips::Endless);
    assert_eq!(trips(top - 3, 2, Operator::Lt, top), Trips::Endless);
    assert_eq!(trips(top - 4, 3, Operator::Lt, top), Trips::Many);
}
