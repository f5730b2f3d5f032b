//! The methods of Java's library that are specified to do exactly what an operator does.

use quad_ir::{Operator, Type};

use crate::pool::Member;

/// The operator that a static method stands for, and the type that it works on.
pub fn operator(method: &Member<'_>) -> Option<(Operator, Type)> {
    use Operator::*;
    let class = method.class.strip_prefix("java.lang.")?;
    let (operator, descriptors): (_, &[&str]) = match (class, &*method.name) {
        ("Math" | "StrictMath", "abs") => (Abs, &["(I)I", "(J)J", "(F)F", "(D)D"]),
        ("Math" | "StrictMath", "min") => (Min, &["(II)I", "(JJ)J", "(FF)F", "(DD)D"]),
        ("Math" | "StrictMath", "max") => (Max, &["(II)I", "(JJ)J", "(FF)F", "(DD)D"]),
        ("Math" | "StrictMath", "sqrt") => (Sqrt, &["(D)D"]),
        ("Math" | "StrictMath", "ceil") => (Ceil, &["(D)D"]),
        ("Math" | "StrictMath", "floor") => (Floor, &["(D)D"]),
        ("Math" | "StrictMath", "rint") => (Nearest, &["(D)D"]),
        ("Integer", "bitCount") => (Popcnt, &["(I)I"]),
        ("Integer", "numberOfLeadingZeros") => (Clz, &["(I)I"]),
        ("Integer", "numberOfTrailingZeros") => (Ctz, &["(I)I"]),
        ("Integer" | "Long", "rotateLeft") => (Rotl, &["(II)I", "(JI)J"]),
        ("Integer" | "Long", "rotateRight") => (Rotr, &["(II)I", "(JI)J"]),
        ("Float", "floatToRawIntBits" | "intBitsToFloat") => (Bitcast, &["(F)I", "(I)F"]),
        ("Double", "doubleToRawLongBits" | "longBitsToDouble") => (Bitcast, &["(D)J", "(J)D"]),
        _ => return None,
    };
    let descriptor = descriptors.iter().find(|&&descriptor| descriptor == method.descriptor)?;
    Some((operator, crate::descriptor::field_type(&descriptor[1..2], |_| Type::ANYREF).ok()?))
}
