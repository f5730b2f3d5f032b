//! Integer ranges: bounds on an operator's result from bounds on its operands.

use quad_ir::{Const, Operator, Type, Width};

/// The integers from `lo` to `hi`, both included and both signed. A `bool` is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    /// The least.
    pub lo: i64,
    /// The greatest.
    pub hi: i64,
}

impl Range {
    /// Every value of `ty`. That says nothing of a type that is not an integer, a `bool` or a `char`.
    #[inline]
    pub fn full(ty: Type) -> Range {
        match ty {
            Type::INT => Range { lo: i32::MIN.into(), hi: i32::MAX.into() },
            Type::BOOL => Range { lo: 0, hi: 1 },
            Type::CHAR => Range { lo: 0, hi: char::MAX as i64 },
            _ => Range { lo: i64::MIN, hi: i64::MAX },
        }
    }

    /// Just the value of a literal.
    #[inline]
    pub fn of(value: Const) -> Range {
        let is_counted =
            matches!(value.ty(), Type::INT | Type::LONG | Type::BOOL | Type::CHAR) && !value.is_undef();
        if is_counted { Range::only(value.bits() as i64) } else { Range::full(value.ty()) }
    }

    /// Just `value`.
    #[inline]
    pub fn only(value: i64) -> Range {
        Range { lo: value, hi: value }
    }

    /// What a load of this width may give as a `ty`.
    #[inline]
    pub fn loaded(width: Width, signed: bool, ty: Type) -> Range {
        match width.bytes() * 8 {
            bits if Some(bits) == ty.bits() => Range::full(ty),
            bits if signed => Range::signed(bits),
            bits => Range { lo: 0, hi: (1 << bits) - 1 },
        }
    }

    fn signed(bits: u32) -> Range {
        Range { lo: -1 << (bits - 1), hi: !(-1 << (bits - 1)) }
    }

    /// Its one member, if it has no more.
    #[inline]
    pub fn single(self) -> Option<i64> {
        (self.lo == self.hi).then_some(self.lo)
    }

    /// Whether `value` is a member.
    #[inline]
    pub fn contains(self, value: i64) -> bool {
        self.lo <= value && value <= self.hi
    }

    /// Whether all its members are in `other`.
    #[inline]
    pub fn is_within(self, other: Range) -> bool {
        other.lo <= self.lo && self.hi <= other.hi
    }

    /// The least range that holds both.
    #[inline]
    pub fn hull(self, other: Range) -> Range {
        Range { lo: self.lo.min(other.lo), hi: self.hi.max(other.hi) }
    }

    /// The members of both, if there are any.
    #[inline]
    pub fn meet(self, other: Range) -> Option<Range> {
        Some(Range { lo: self.lo.max(other.lo), hi: self.hi.min(other.hi) }).filter(|both| both.lo <= both.hi)
    }

    /// Bounds on the result of a unary or binary `operator` that works on `ty`, whenever it gives one.
    pub fn apply(operator: Operator, ty: Type, a: Range, b: Range) -> Range {
        let full = Range::full(operator.result_type(ty));
        if !matches!(ty, Type::INT | Type::LONG | Type::BOOL | Type::CHAR) {
            return full;
        }
        if operator.is_comparison() {
            let can_hold = |test| a.assuming(test, b).is_some();
            let can_fail = operator.negated(ty).is_none_or(can_hold);
            return Range {
                lo: i64::from(!can_fail && can_hold(operator)),
                hi: i64::from(can_hold(operator)),
            };
        }
        // Bounds that leave the type mean that the result may have wrapped.
        Range::unwrapped(operator, ty.bits().unwrap_or(32), a, b)
            .filter(|exact| exact.is_within(full))
            .unwrap_or(full)
    }

    fn unwrapped(operator: Operator, bits: u32, a: Range, b: Range) -> Option<Range> {
        use Operator::*;
        let range = |lo, hi| Some(Range { lo, hi });
        let count = b.single().map(|count| count as u32 & (bits - 1));
        let all_ones = |value: i64| (u64::MAX.checked_shr(value.leading_zeros()).unwrap_or(0)) as i64;
        let (a_is_natural, b_is_natural) = (a.lo >= 0, b.lo >= 0);
        let times = |b: Range| {
            let corners = [
                a.lo.checked_mul(b.lo)?,
                a.lo.checked_mul(b.hi)?,
                a.hi.checked_mul(b.lo)?,
                a.hi.checked_mul(b.hi)?,
            ];
            corners.into_iter().map(Range::only).reduce(Range::hull)
        };
        match operator {
            Add => range(a.lo.checked_add(b.lo)?, a.hi.checked_add(b.hi)?),
            Sub => range(a.lo.checked_sub(b.hi)?, a.hi.checked_sub(b.lo)?),
            Neg => range(a.hi.checked_neg()?, a.lo.checked_neg()?),
            Not => range(1 - a.hi, 1 - a.lo),
            Mul => times(b),
            Shl => times(Range::only(2i64.checked_pow(count?)?)),
            Shr => range(a.lo >> count?, a.hi >> count?),
            Ushr if a_is_natural => range(count.map_or(0, |count| a.lo >> count), a.hi >> count.unwrap_or(0)),
            Ushr => range(0, (u64::MAX >> (64 - bits + count.filter(|&count| count > 0)?)) as i64),
            And if a_is_natural && b_is_natural => range(0, a.hi.min(b.hi)),
            And if a_is_natural || b_is_natural => range(0, if a_is_natural { a.hi } else { b.hi }),
            Or if a_is_natural && b_is_natural => range(a.lo.max(b.lo), all_ones(a.hi | b.hi)),
            Xor if a_is_natural && b_is_natural => range(0, all_ones(a.hi | b.hi)),
            Div | Sdiv => b.single().filter(|&by| by > 0).and_then(|by| range(a.lo / by, a.hi / by)),
            Udiv if a_is_natural && b.lo > 0 => range(a.lo / b.hi, a.hi / b.lo),
            Rem if b.lo > 0 => range(a.lo.min(0).max(1 - b.hi), a.hi.max(0).min(b.hi - 1)),
            Urem if b.lo > 0 => range(0, b.hi - 1),
            Clz | Ctz | Popcnt => range(0, bits.into()),
            Min => range(a.lo.min(b.lo), a.hi.min(b.hi)),
            Max => range(a.lo.max(b.lo), a.hi.max(b.hi)),
            Extend8 | Extend16 | Extend32 => {
                let narrow = Range::signed(8 << (operator as u32 - Extend8 as u32));
                Some(if a.is_within(narrow) { a } else { narrow })
            }
            ToInt | ToLong => Some(a),
            ToUlong => Some(if a_is_natural { a } else { Range { lo: 0, hi: u32::MAX.into() } }),
            _ => None,
        }
    }

    /// What is left of this range given that `test` holds between it and `other`; `None` if it cannot.
    pub fn assuming(self, test: Operator, other: Range) -> Option<Range> {
        use Operator::*;
        let within = |lo, hi| self.meet(Range { lo, hi });
        match test {
            Eq => self.meet(other),
            Ne if other.single() == Some(self.lo) => within(self.lo.checked_add(1)?, i64::MAX),
            Ne if other.single() == Some(self.hi) => within(i64::MIN, self.hi.checked_sub(1)?),
            Lt => within(i64::MIN, other.hi.checked_sub(1)?),
            Le => within(i64::MIN, other.hi),
            Gt => within(other.lo.checked_add(1)?, i64::MAX),
            Ge => within(other.lo, i64::MAX),
            // As unsigned numbers, the negative ones are above all others.
            Ult if other.lo >= 0 => within(0, other.hi - 1),
            Ule if other.lo >= 0 => within(0, other.hi),
            Ugt if other.lo >= 0 && self.lo >= 0 => self.assuming(Gt, other),
            Uge if other.lo >= 0 && self.lo >= 0 => self.assuming(Ge, other),
            _ => Some(self),
        }
    }
}

#[test]
fn results_stay_within_their_bounds() {
    let points =
        [i64::MIN, i32::MIN.into(), -129, -2, -1, 0, 1, 2, 5, 31, 255, 256, i32::MAX.into(), i64::MAX];
    for ty in [Type::INT, Type::LONG] {
        let points: Vec<i64> = points.into_iter().filter(|&point| Range::full(ty).contains(point)).collect();
        let spans: Vec<&[i64]> = [1, 2, 4, 7].iter().flat_map(|&length| points.windows(length)).collect();
        let bounds = |span: &[i64]| Range { lo: span[0], hi: span[span.len() - 1] };
        for &operator in
            Operator::ALL.iter().filter(|it| it.info().arity < 3 && it.info().accepts.contains(ty))
        {
            for (a, b) in spans.iter().flat_map(|a| spans.iter().map(move |b| (a, b))) {
                let range = Range::apply(operator, ty, bounds(a), bounds(b));
                for (&x, &y) in a.iter().flat_map(|x| b.iter().map(move |y| (x, y))) {
                    let Ok(result) = quad_ir::eval::evaluate(operator, ty, x as u64, y as u64) else {
                        continue;
                    };
                    assert!(range.contains(result as i64), "{operator:?} of {x} in {a:?} and {y} in {b:?}");
                    if operator.is_comparison() && result == 1 {
                        assert!(bounds(a).assuming(operator, bounds(b)).is_some_and(|left| left.contains(x)));
                    }
                }
            }
        }
    }
}
