//! Literal values.

use crate::Type;

/// A typed literal. Equality is of bits, so `0.0` differs from `-0.0` and a NaN equals itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Const {
    ty: Type,
    undef: bool,
    bits: u64,
}

impl Const {
    /// The value of type `ty` with these bits, cut to the type's width. See [`Const::bits`].
    #[inline]
    pub const fn from_bits(ty: Type, bits: u64) -> Const {
        let bits = match ty {
            Type::INT => bits as i32 as u64,
            Type::FLOAT | Type::CHAR => bits as u32 as u64,
            Type::LONG | Type::DOUBLE => bits,
            Type::BOOL => bits & 1,
            _ => 0,
        };
        Const { ty, undef: false, bits }
    }

    /// An `int`.
    pub const fn int(value: i32) -> Const {
        Const::from_bits(Type::INT, value as u64)
    }

    /// A `long`.
    pub const fn long(value: i64) -> Const {
        Const::from_bits(Type::LONG, value as u64)
    }

    /// An `int` or a `long`, as `ty` says, wrapped to fit.
    pub const fn integer(ty: Type, value: i64) -> Const {
        Const::from_bits(ty, value as u64)
    }

    /// A `float`.
    pub const fn float(value: f32) -> Const {
        Const::from_bits(Type::FLOAT, value.to_bits() as u64)
    }

    /// A `double`.
    pub const fn double(value: f64) -> Const {
        Const::from_bits(Type::DOUBLE, value.to_bits())
    }

    /// A `bool`.
    pub const fn bool(value: bool) -> Const {
        Const::from_bits(Type::BOOL, value as u64)
    }

    /// A `char`.
    pub const fn char(value: char) -> Const {
        Const::from_bits(Type::CHAR, value as u64)
    }

    /// Zero, `false`, `null` or the zero vector.
    pub const fn zero(ty: Type) -> Const {
        Const::from_bits(ty, 0)
    }

    /// A value that may be copied; any other use of it is a fault.
    pub const fn undef(ty: Type) -> Const {
        Const { ty, undef: true, bits: 0 }
    }

    /// The type.
    pub const fn ty(self) -> Type {
        self.ty
    }

    /// The value as the evaluator holds it: an `int` is sign-extended, all else is zero-extended.
    pub const fn bits(self) -> u64 {
        self.bits
    }

    /// Whether this is `undef`.
    pub const fn is_undef(self) -> bool {
        self.undef
    }

    /// The value of an `int` or a `long`.
    pub fn as_integer(self) -> Option<i64> {
        (self.ty.is_integer() && !self.undef).then_some(self.bits as i64)
    }

    /// The value of a `float` or a `double`.
    pub fn as_floating(self) -> Option<f64> {
        match self.ty {
            Type::FLOAT if !self.undef => Some(f32::from_bits(self.bits as u32).into()),
            Type::DOUBLE if !self.undef => Some(f64::from_bits(self.bits)),
            _ => None,
        }
    }

    /// The value of a `bool`.
    pub fn as_bool(self) -> Option<bool> {
        (self.ty == Type::BOOL && !self.undef).then_some(self.bits != 0)
    }

    /// The value of a `char`.
    pub fn as_char(self) -> Option<char> {
        char::from_u32(self.bits as u32).filter(|_| self.ty == Type::CHAR && !self.undef)
    }
}
