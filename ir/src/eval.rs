//! What operators compute. The interpreter and the constant folder both ask here, so they agree.

use crate::{Const, Operator, Type};

/// Why an operator gave no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EvalError {
    /// An integer was divided by zero.
    #[error("division by zero")]
    DivisionByZero,
    /// A quotient does not fit its type.
    #[error("integer overflow in division")]
    Overflow,
    /// A value has no counterpart in the type that it was converted to.
    #[error("failed conversion")]
    Conversion,
}

/// Applies `operator` to literals. Gives `None` if that would trap, throw or fault, or if the result is
/// not a literal.
pub fn fold(operator: Operator, operands: &[Const]) -> Option<Const> {
    if operands.iter().any(|operand| operand.is_undef()) {
        return None;
    }
    match (operator, operands) {
        (Operator::Select, &[condition, yes, no]) => Some(if condition.as_bool()? { yes } else { no }),
        (Operator::Offset, _) => None,
        (_, &[a] | &[a, _]) => {
            let bits = evaluate(operator, a.ty(), a.bits(), operands.last()?.bits()).ok()?;
            Some(Const::from_bits(operator.result_type(a.ty()), bits))
        }
        _ => None,
    }
}

/// Applies a unary or binary `operator` to values of type `ty`, held as [`Const::bits`] holds them. A
/// unary one ignores `b`. Inlined with a known operator and type, this is one machine operation.
///
/// # Panics
///
/// On `select` and offsets, which move values without looking into them, and on a type that the operator
/// does not accept.
#[inline(always)]
pub fn evaluate(operator: Operator, ty: Type, a: u64, b: u64) -> Result<u64, EvalError> {
    match ty {
        Type::INT => on_int(operator, a as i32, b as i32),
        Type::FLOAT => on_float(operator, f32::from_bits(a as u32), f32::from_bits(b as u32)),
        Type::DOUBLE => on_double(operator, f64::from_bits(a), f64::from_bits(b)),
        // Booleans, characters and null are small non-negative numbers.
        _ => on_long(operator, a as i64, b as i64),
    }
}

macro_rules! integer_evaluator {
    ($name:ident, $signed:ty, $unsigned:ty) => {
        #[inline(always)]
        fn $name(operator: Operator, a: $signed, b: $signed) -> Result<u64, EvalError> {
            use Operator::*;
            let (ua, ub) = (a as $unsigned, b as $unsigned);
            let result: $signed = match operator {
                Div | Rem | Udiv | Urem | Sdiv | ThrowingDiv | ThrowingRem if b == 0 => {
                    return Err(EvalError::DivisionByZero);
                }
                Neg => a.wrapping_neg(),
                Not => a ^ 1,
                BitNot => !a,
                Add => a.wrapping_add(b),
                Sub => a.wrapping_sub(b),
                Mul => a.wrapping_mul(b),
                Div | ThrowingDiv => a.wrapping_div(b),
                Rem | ThrowingRem => a.wrapping_rem(b),
                Sdiv => a.checked_div(b).ok_or(EvalError::Overflow)?,
                Udiv => (ua / ub) as $signed,
                Urem => (ua % ub) as $signed,
                And => a & b,
                Or => a | b,
                Xor => a ^ b,
                Shl => a.wrapping_shl(b as u32),
                Shr => a.wrapping_shr(b as u32),
                Ushr => ua.wrapping_shr(b as u32) as $signed,
                Rotl => a.rotate_left(b as u32),
                Rotr => a.rotate_right(b as u32),
                Eq => (a == b).into(),
                Ne => (a != b).into(),
                Lt => (a < b).into(),
                Le => (a <= b).into(),
                Gt => (a > b).into(),
                Ge => (a >= b).into(),
                Ult => (ua < ub).into(),
                Ule => (ua <= ub).into(),
                Ugt => (ua > ub).into(),
                Uge => (ua >= ub).into(),
                Clz => a.leading_zeros() as $signed,
                Ctz => a.trailing_zeros() as $signed,
                Popcnt => a.count_ones() as $signed,
                Extend8 => (a as i8).into(),
                Extend16 => (a as i16).into(),
                Extend32 | ToInt => (a as i32).into(),
                Abs => a.wrapping_abs(),
                Min => a.min(b),
                Max => a.max(b),
                ToLong => a,
                ToUlong | Bitcast => return Ok(ua.into()),
                ToFloat => return Ok((a as f32).to_bits().into()),
                ToDouble => return Ok((a as f64).to_bits()),
                UToFloat => return Ok((ua as f32).to_bits().into()),
                UToDouble => return Ok((ua as f64).to_bits()),
                ToChar => {
                    let code = u32::try_from(a).ok().and_then(char::from_u32);
                    return code.map(u64::from).ok_or(EvalError::Conversion);
                }
                _ => unreachable!("{operator:?} does not work on integers"),
            };
            Ok(result as u64)
        }
    };
}

integer_evaluator!(on_int, i32, u32);
integer_evaluator!(on_long, i64, u64);

macro_rules! floating_evaluator {
    ($name:ident, $float:ty, $signed:ty, $quiet_nan:literal) => {
        #[inline(always)]
        fn $name(operator: Operator, a: $float, b: $float) -> Result<u64, EvalError> {
            use Operator::*;
            let result: $float = match operator {
                // These move bits, and so keep a NaN's payload.
                Neg => return Ok((-a).to_bits().into()),
                Abs => return Ok(a.abs().to_bits().into()),
                Copysign => return Ok(a.copysign(b).to_bits().into()),
                Bitcast => return Ok(a.to_bits() as $signed as u64),
                Add => a + b,
                Sub => a - b,
                Mul => a * b,
                Div => a / b,
                Rem => a % b,
                Min | Max if a.is_nan() || b.is_nan() => <$float>::NAN,
                Min => std::cmp::min_by(a, b, <$float>::total_cmp),
                Max => std::cmp::max_by(a, b, <$float>::total_cmp),
                Sqrt => a.sqrt(),
                Ceil => a.ceil(),
                Floor => a.floor(),
                Trunc => a.trunc(),
                Nearest => a.round_ties_even(),
                Eq => return Ok((a == b).into()),
                Ne => return Ok((a != b).into()),
                Lt => return Ok((a < b).into()),
                Le => return Ok((a <= b).into()),
                Gt => return Ok((a > b).into()),
                Ge => return Ok((a >= b).into()),
                ToFloat | ToDouble if a.is_nan() => {
                    return Ok(convert_nan(operator, a.to_bits().into(), <$signed>::BITS));
                }
                _ => return convert_floating(operator, a.into()),
            };
            // One NaN for every result keeps the output the same on every machine.
            Ok(if result.is_nan() { $quiet_nan } else { result.to_bits().into() })
        }
    };
}

floating_evaluator!(on_float, f32, i32, 0x7fc0_0000);
floating_evaluator!(on_double, f64, i64, 0x7ff8_0000_0000_0000);

/// Keeps the sign and the top of the payload, as processors do, so that folding changes no bit.
fn convert_nan(operator: Operator, bits: u64, width: u32) -> u64 {
    let (sign, payload) = (bits >> (width - 1), if width == 32 { bits << 41 } else { bits << 12 });
    match operator {
        Operator::ToFloat => sign << 31 | 0x7fc0_0000 | payload >> 41,
        _ => sign << 63 | 0x7ff8_0000_0000_0000 | payload >> 12,
    }
}

#[inline(always)]
fn convert_floating(operator: Operator, a: f64) -> Result<u64, EvalError> {
    use Operator::*;
    const TWO_31: f64 = (1u64 << 31) as f64;
    const TWO_63: f64 = (1u64 << 63) as f64;
    let fits = match operator {
        ToInt => (-TWO_31..TWO_31).contains(&a.trunc()),
        ToUint => (0.0..2.0 * TWO_31).contains(&a.trunc()),
        ToLong => (-TWO_63..TWO_63).contains(&a.trunc()),
        ToUlong => (0.0..2.0 * TWO_63).contains(&a.trunc()),
        _ => true,
    };
    Ok(match operator {
        _ if !fits => return Err(EvalError::Conversion),
        ToInt | ToIntSat => a as i32 as u64,
        ToUint | ToUintSat => a as u32 as i32 as u64,
        ToLong | ToLongSat => a as i64 as u64,
        ToUlong | ToUlongSat => a as u64,

        ToFloat => (a as f32).to_bits().into(),
        ToDouble => a.to_bits(),
        _ => unreachable!("{operator:?} does not work on floating numbers"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use Operator::*;

    #[test]
    fn integers_wrap_and_truncate() {
        let int = |operator, a, b| fold(operator, &[Const::int(a), Const::int(b)]);
        assert_eq!(int(Add, i32::MAX, 1), Some(Const::int(i32::MIN)));
        assert_eq!(int(Div, -7, 2), Some(Const::int(-3)));
        assert_eq!(int(Rem, -7, 2), Some(Const::int(-1)));
        assert_eq!(int(Div, i32::MIN, -1), Some(Const::int(i32::MIN)));
        assert_eq!(int(Shl, 1, 33), Some(Const::int(2)));
        assert_eq!(int(Ushr, -1, 1), Some(Const::int(i32::MAX)));
        assert_eq!(int(Sdiv, i32::MIN, -1), None);
        assert_eq!(int(Div, 1, 0), None);
    }

    #[test]
    fn conversions_check_their_range() {
        assert_eq!(fold(ToInt, &[Const::double(-2147483648.9)]), Some(Const::int(i32::MIN)));
        assert_eq!(fold(ToInt, &[Const::double(2147483648.0)]), None);
        assert_eq!(fold(ToUint, &[Const::double(-0.9)]), Some(Const::int(0)));
        assert_eq!(fold(ToIntSat, &[Const::double(f64::NAN)]), Some(Const::int(0)));
        assert_eq!(fold(ToUlong, &[Const::int(-1)]), Some(Const::long(u32::MAX.into())));
        assert_eq!(fold(ToChar, &[Const::long(0xd800)]), None);
    }

    #[test]
    fn zeros_and_nans_follow_ieee() {
        let double = |operator, a, b| fold(operator, &[Const::double(a), Const::double(b)]);
        assert_eq!(double(Min, 0.0, -0.0), Some(Const::double(-0.0)));
        let nan = Const::from_bits(Type::DOUBLE, 0xfff4_0000_2000_0001);
        assert_eq!(fold(ToFloat, &[nan]), Some(Const::from_bits(Type::FLOAT, 0xffe0_0001)));
        assert_eq!(double(Eq, 0.0, -0.0), Some(Const::bool(true)));
        assert_eq!(double(Ne, f64::NAN, f64::NAN), Some(Const::bool(true)));
    }

    #[test]
    fn every_row_of_the_table_has_a_case() {
        for &operator in Operator::ALL.iter().filter(|&&operator| !matches!(operator, Select | Offset)) {
            for ty in operator.info().accepts.iter() {
                let operands = vec![Const::from_bits(ty, 1); operator.info().arity];
                assert_eq!(fold(operator, &operands).map(Const::ty), Some(operator.result_type(ty)));
            }
        }
    }
}
