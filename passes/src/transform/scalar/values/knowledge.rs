//! What is known of numbers below the branches that have been taken: bounds, and how pairs are ordered.

use quad_ir::{Const, EntityRef, Operator, Type};
use rustc_hash::FxHashMap;

use super::numbers::{Number, Numbers};
use crate::analysis::{Range, Scoped};

/// The ways in which two values may compare, as bits. Integers are ordered once as signed and once as
/// unsigned; floats use the two where those agree, and may be unordered.
type Orders = u8;
const EQUAL: Orders = 1;
const LESS_BELOW: Orders = 2;
const LESS_ABOVE: Orders = 4;
const GREATER_BELOW: Orders = 8;
const GREATER_ABOVE: Orders = 16;
const UNORDERED: Orders = 32;
const ANY_ORDER: Orders = 63;

fn orders_where(test: Operator) -> Orders {
    use Operator::*;
    let strictly = match test {
        Lt | Le => LESS_BELOW | LESS_ABOVE,
        Gt | Ge => GREATER_BELOW | GREATER_ABOVE,
        Ult | Ule => LESS_BELOW | GREATER_BELOW,
        Ugt | Uge => LESS_ABOVE | GREATER_ABOVE,
        Ne => ANY_ORDER & !EQUAL,
        _ => 0,
    };
    strictly | if matches!(test, Eq | Le | Ge | Ule | Uge) { EQUAL } else { 0 }
}

const UNBOUNDED: Range = Range { lo: i64::MIN, hi: i64::MAX };

pub(super) struct Knowledge {
    ranges: Scoped<Number, Range>,
    /// Each pair that a branch has compared, the lesser number first, with a key into `orders`.
    pairs: FxHashMap<[Number; 2], Number>,
    orders: Scoped<Number, Orders>,
}

impl Knowledge {
    pub(super) fn new(numbers: usize) -> Knowledge {
        Knowledge {
            ranges: Scoped::new(numbers, UNBOUNDED),
            pairs: FxHashMap::default(),
            orders: Scoped::new(0, ANY_ORDER),
        }
    }

    #[inline]
    pub(super) fn enter(&mut self, span: std::ops::Range<u32>) {
        self.ranges.enter(span.clone());
        self.orders.enter(span);
    }

    #[inline(always)]
    pub(super) fn range(&self, numbers: &Numbers, number: Number) -> Range {
        match numbers.constant(number) {
            Some(value) => Range::of(value),
            None => match self.ranges.get(number) {
                UNBOUNDED => Range::full(numbers.ty(number)),
                known => known,
            },
        }
    }

    /// The one value that `number` can have here, if it is a literal or has been pinned down.
    #[inline]
    pub(super) fn value(&self, numbers: &Numbers, number: Number) -> Option<Const> {
        let pinned = || Some(Const::from_bits(numbers.ty(number), self.ranges.get(number).single()? as u64));
        numbers.constant(number).or_else(pinned)
    }

    /// Records that `number` is within `range`. A contradiction means dead code, and is ignored.
    #[inline]
    pub(super) fn narrow(&mut self, numbers: &Numbers, number: Number, range: Range) {
        let old = self.range(numbers, number);
        if let Some(new) = old.meet(range).filter(|&new| new != old) {
            self.ranges.set(number, new);
        }
    }

    /// Bounds on the result of `operator` here.
    #[inline]
    pub(super) fn result(&self, numbers: &Numbers, operator: Operator, args: &[Number]) -> Range {
        let range = |index: usize| self.range(numbers, args[index]);
        match *args {
            [_, _, _] => range(1).hull(range(2)),
            [a, b]
                if operator.is_comparison()
                    && let Some(holds) = self.ordering_says(numbers, operator, a, b) =>
            {
                Range::only(holds.into())
            }
            _ => Range::apply(operator, numbers.ty(args[0]), range(0), range(args.len() - 1)),
        }
    }

    pub(super) fn ordering_says(
        &self,
        numbers: &Numbers,
        test: Operator,
        a: Number,
        b: Number,
    ) -> Option<bool> {
        let (pair, holding) = ordered(test, a, b);
        let mut possible = if a == b { EQUAL | UNORDERED } else { self.orders.get(*self.pairs.get(&pair)?) };
        if !numbers.ty(a).is_floating() {
            possible &= !UNORDERED;
        }
        if possible & holding == 0 { Some(false) } else { (possible & !holding == 0).then_some(true) }
    }

    /// Records that the `bool` `condition` is `holds`, and what follows for the values that it tests. Each part of
    /// the condition is given to `learn` too.
    pub(super) fn assume(
        &mut self,
        numbers: &Numbers,
        condition: Number,
        holds: bool,
        mut learn: impl FnMut(Number, bool),
    ) {
        /// How many parts of a compound condition are looked at.
        const PARTS: usize = 8;
        let mut parts = smallvec::SmallVec::<[_; 4]>::from_slice(&[(condition, holds)]);
        for _ in 0..PARTS {
            let Some((condition, holds)) = parts.pop() else { return };
            self.narrow(numbers, condition, Range::only(holds.into()));
            learn(condition, holds);
            match (numbers.computation(condition), holds) {
                (Some((Operator::Not, &[inner])), _) => parts.push((inner, !holds)),
                (Some((Operator::And, &[a, b])), true) | (Some((Operator::Or, &[a, b])), false) => {
                    parts.extend([(a, holds), (b, holds)]);
                }
                (Some((test, &[a, b])), _) if test.is_comparison() => {
                    self.assume_test(numbers, test, [a, b], holds)
                }
                _ => {}
            }
        }
    }

    pub(super) fn assume_test(
        &mut self,
        numbers: &Numbers,
        test: Operator,
        [a, b]: [Number; 2],
        holds: bool,
    ) {
        let (pair, holding) = ordered(test, a, b);
        let next = Number::new(self.pairs.len());
        let key = *self.pairs.entry(pair).or_insert(next);
        self.orders.set(key, self.orders.get(key) & if holds { holding } else { !holding });

        // Equal floats may still differ, as 0.0 and -0.0 do.
        let ty = numbers.ty(a);
        if let (Type::INT | Type::LONG | Type::CHAR | Type::BOOL, Some(test)) =
            (ty, if holds { Some(test) } else { test.negated(ty) })
        {
            for (left, test, right) in [(a, test, b), (b, test.swapped().unwrap_or(test), a)] {
                if let Some(range) = self.range(numbers, left).assuming(test, self.range(numbers, right)) {
                    self.narrow(numbers, left, range);
                }
            }
        }
    }
}

/// The pair with its lesser number first, and the orders of that pair in which `a test b` holds.
fn ordered(test: Operator, a: Number, b: Number) -> ([Number; 2], Orders) {
    if a <= b { ([a, b], orders_where(test)) } else { ([b, a], orders_where(test.swapped().unwrap_or(test))) }
}
