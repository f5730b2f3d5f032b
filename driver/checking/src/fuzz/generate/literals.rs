//! Literals: mostly small, and else at the edges where arithmetic goes wrong.

use fastrand::Rng;
use quad_ir::{Const, Heap, Managed, Type};

use super::Draw;

/// A random value of type `ty`. For a reference that is null, whether or not `ty` has it.
pub fn literal(rng: &mut Rng, ty: Type) -> Const {
    match ty {
        Type::INT | Type::LONG => Const::integer(ty, integer(rng, ty)),
        Type::FLOAT => Const::float(floating(rng) as f32),
        Type::DOUBLE => Const::double(floating(rng)),
        Type::BOOL => Const::bool(rng.bool()),
        Type::CHAR => Const::char(rng.pick(&['a', 'b', 'z', '0', ' ', 'é', '\u{d7ff}', '😀'])),
        _ => Const::zero(
            ty.as_managed().map_or(ty, |it| Managed { heap: Heap::Bottom, is_nullable: true, ..it }.into()),
        ),
    }
}

/// The greatest value of an integer type.
pub(super) fn greatest(ty: Type) -> i64 {
    if ty == Type::INT { i32::MAX.into() } else { i64::MAX }
}

fn integer(rng: &mut Rng, ty: Type) -> i64 {
    let bits = ty.bits().unwrap_or(64);
    let sign = rng.pick(&[1, 1, -1]);
    match rng.u32(..20) {
        0..6 => rng.pick(&[0, 1, 1, 2, -1]),
        6..13 => rng.i64(-4..10),
        13..15 => greatest(ty).wrapping_add(rng.pick(&[0, 0, 1, 1, 1, -1, 2])),
        15 => rng.pick(&[7, 8, 15, 16, 24, 31, 32, 33, 63, 64, 127, 128, 255, 256, 0xffff, 0xffff_ffff]),
        16 => (1i64 << rng.u32(..6)) * sign,
        17 => (1i64 << rng.u32(..bits)).wrapping_mul(sign).wrapping_add(rng.pick(&[0, 0, -1, 1])),
        18 => rng.i64(-1000..1000),
        _ => rng.i64(..),
    }
}

fn floating(rng: &mut Rng) -> f64 {
    const EDGES: [f64; 10] = [
        f64::INFINITY,
        f64::MAX,
        5e-324,
        1e-40,
        0.1,
        1e16,
        16777217.0,
        2147483648.0,
        4294967296.0,
        9.223372036854776e18,
    ];
    let magnitude = match rng.u32(..10) {
        0..3 => 0.0,
        3..5 => rng.pick(&[1.0, 2.0, 0.5]),
        5..7 => f64::from(rng.u8(..40)) / 4.0,
        7 => return f64::NAN,
        _ => rng.pick(&EDGES),
    };
    if rng.chance(35) { -magnitude } else { magnitude }
}
