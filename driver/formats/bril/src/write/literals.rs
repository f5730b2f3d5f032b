//! Computes the values that have no literal which all of Bril's tools read alike.
//!
//! `brili` reads every number as a double, so it rounds a long integer, though its arithmetic is exact. It
//! reads JSON, which has no infinity and no NaN.

use quad_ir::{Const, Function, Op, Operand, Operator, Place, Quad, Type};

use crate::opcodes::rounded;

/// The NaN that arithmetic gives.
pub const PLAIN_NAN: u64 = 0x7ff8_0000_0000_0000;

/// Whether a `const` can hold `value`.
pub fn is_writable(value: Const) -> bool {
    recipe(value).is_none()
}

/// Whether `quad` assigns a value that a `const` cannot hold.
pub fn assigns_unwritable(func: &Function, quad: Quad<'_>) -> bool {
    assigned(func, quad).and_then(recipe).is_some()
}

/// Replaces each such assignment by the `const`s and the one operation that give its value.
pub fn compute_unwritable(func: &mut Function) {
    let recipes = func.all_quads().filter_map(|quad| Some((quad.id, recipe(assigned(func, quad)?)?)));
    for (id, (operator, a, b)) in recipes.collect::<Vec<_>>() {
        let def = func.quad(id).defs[0];
        let mut part = |value: Const| -> Operand {
            let (variable, literal) = (func.add_reg(value.ty()), func.literal(value));
            func.insert(Place::Before(id), Op::Copy, &[variable], &[literal]);
            variable.into()
        };
        let first = part(a);
        let second = if a == b { first } else { part(b) };
        func.replace(id, Op::Compute(operator), &[def], &[first, second]);
    }
}

fn assigned(func: &Function, quad: Quad<'_>) -> Option<Const> {
    func.constant(quad.as_copy()?.1)
}

/// An operation on writable literals that gives `value`, unless that is writable itself.
fn recipe(value: Const) -> Option<(Operator, Const, Const)> {
    let (integer, number) = (value.bits() as i64, f64::from_bits(value.bits()));
    match value.ty() {
        Type::LONG if rounded(integer) != Some(integer) => {
            let low = integer & ((1 << (i64::BITS - f64::MANTISSA_DIGITS)) - 1);
            Some((Operator::Add, Const::long(integer - low), Const::long(low)))
        }
        Type::DOUBLE if number.is_nan() => Some((Operator::Div, Const::double(0.0), Const::double(0.0))),
        Type::DOUBLE if number.is_infinite() => {
            let huge = Const::double(1e308_f64.copysign(number));
            Some((Operator::Add, huge, huge))
        }
        _ => None,
    }
}
