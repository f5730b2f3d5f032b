//! The instructions that are quads of their own. The reader and the writer share these tables.

use std::sync::LazyLock;

use quad_ir::{Operator, Type, Width};

pub const UNREACHABLE: u8 = 0x00;
pub const NOP: u8 = 0x01;
pub const BLOCK: u8 = 0x02;
pub const LOOP: u8 = 0x03;
pub const IF: u8 = 0x04;
pub const ELSE: u8 = 0x05;
pub const TRY: u8 = 0x06;
pub const CATCH: u8 = 0x07;
pub const THROW: u8 = 0x08;
pub const RETHROW: u8 = 0x09;
pub const THROW_REF: u8 = 0x0a;
pub const END: u8 = 0x0b;
pub const BR: u8 = 0x0c;
pub const BR_IF: u8 = 0x0d;
pub const BR_TABLE: u8 = 0x0e;
pub const RETURN: u8 = 0x0f;
pub const CALL: u8 = 0x10;
pub const CALL_INDIRECT: u8 = 0x11;
pub const RETURN_CALL: u8 = 0x12;
pub const RETURN_CALL_INDIRECT: u8 = 0x13;
pub const CALL_REF: u8 = 0x14;
pub const RETURN_CALL_REF: u8 = 0x15;
pub const DELEGATE: u8 = 0x18;
pub const CATCH_ALL: u8 = 0x19;
pub const DROP: u8 = 0x1a;
pub const SELECT: u8 = 0x1b;
pub const TYPED_SELECT: u8 = 0x1c;
pub const TRY_TABLE: u8 = 0x1f;
pub const LOCAL_GET: u8 = 0x20;
pub const LOCAL_SET: u8 = 0x21;
pub const LOCAL_TEE: u8 = 0x22;
pub const GLOBAL_GET: u8 = 0x23;
pub const GLOBAL_SET: u8 = 0x24;
pub const TABLE_GET: u8 = 0x25;
pub const TABLE_SET: u8 = 0x26;
pub const FIRST_LOAD: u8 = 0x28;
pub const FIRST_STORE: u8 = 0x36;
pub const LAST_STORE: u8 = 0x3e;
pub const MEMORY_SIZE: u8 = 0x3f;
pub const MEMORY_GROW: u8 = 0x40;
pub const I32_CONST: u8 = 0x41;
pub const I64_CONST: u8 = 0x42;
pub const F32_CONST: u8 = 0x43;
pub const F64_CONST: u8 = 0x44;
pub const I32_EQZ: u8 = 0x45;
pub const I64_EQZ: u8 = 0x50;
pub const FIRST_SIGN_EXTENSION: u8 = 0xc0;
pub const REF_NULL: u8 = 0xd0;
pub const REF_IS_NULL: u8 = 0xd1;
pub const REF_FUNC: u8 = 0xd2;
pub const REF_EQ: u8 = 0xd3;
pub const REF_AS_NON_NULL: u8 = 0xd4;
pub const BR_ON_NULL: u8 = 0xd5;
pub const BR_ON_NON_NULL: u8 = 0xd6;
pub const GC_PREFIX: u8 = 0xfb;
pub const MISC_PREFIX: u8 = 0xfc;
pub const SIMD_PREFIX: u8 = 0xfd;
pub const ATOMIC_PREFIX: u8 = 0xfe;
/// After [`SIMD_PREFIX`].
pub const V128_LOAD: u8 = 0x00;
/// After [`SIMD_PREFIX`].
pub const V128_STORE: u8 = 0x0b;

/// The opcodes after [`GC_PREFIX`]. A read of a packed field is followed by its signed and its unsigned form, and
/// a test or a cast by the form that accepts null.
pub mod gc {
    pub const STRUCT_NEW: u8 = 0;
    pub const STRUCT_NEW_DEFAULT: u8 = 1;
    pub const STRUCT_GET: u8 = 2;
    pub const STRUCT_SET: u8 = 5;
    pub const ARRAY_NEW: u8 = 6;
    pub const ARRAY_NEW_DEFAULT: u8 = 7;
    pub const ARRAY_NEW_FIXED: u8 = 8;
    pub const ARRAY_GET: u8 = 11;
    pub const ARRAY_SET: u8 = 14;
    pub const ARRAY_LEN: u8 = 15;
    pub const REF_TEST: u8 = 20;
    pub const REF_CAST: u8 = 22;
}

/// The type of a block that takes and gives nothing.
pub const EMPTY_TYPE: u8 = 0x40;
/// Before a heap type, these make the type of a reference.
pub const NULLABLE_REFERENCE: u8 = 0x63;
pub const REFERENCE: u8 = 0x64;
/// The bit of an access's alignment which says that a memory's index follows.
pub const HAS_MEMORY_INDEX: u32 = 0x40;

const I: Type = Type::INT;
const L: Type = Type::LONG;
const F: Type = Type::FLOAT;
const D: Type = Type::DOUBLE;

/// The value's type, the width and whether the sign is extended, for each opcode from [`FIRST_LOAD`] on.
#[rustfmt::skip]
pub const ACCESSES: [(Type, Width, bool); 23] = {
    use Width::*;
    [
        (I, Bits32, false), (L, Bits64, false), (F, Bits32, false), (D, Bits64, false),
        (I, Bits8, true), (I, Bits8, false), (I, Bits16, true), (I, Bits16, false),
        (L, Bits8, true), (L, Bits8, false), (L, Bits16, true), (L, Bits16, false),
        (L, Bits32, true), (L, Bits32, false),
        // The stores.
        (I, Bits32, false), (L, Bits64, false), (F, Bits32, false), (D, Bits64, false),
        (I, Bits8, false), (I, Bits16, false), (L, Bits8, false), (L, Bits16, false), (L, Bits32, false),
    ]
};

/// The saturating conversions follow [`MISC_PREFIX`]. Here they have the codes from this one on, which no
/// numeric instruction has.
pub const SATURATING: u8 = 0xf0;

/// Runs of consecutive opcodes: the first, the type of the operands, and the operators.
#[rustfmt::skip]
const RUNS: &[(u8, Type, &[Operator])] = {
    use Operator::*;
    const INTEGER_TESTS: &[Operator] = &[Eq, Ne, Lt, Ult, Gt, Ugt, Le, Ule, Ge, Uge];
    const FLOAT_TESTS: &[Operator] = &[Eq, Ne, Lt, Gt, Le, Ge];
    const INTEGER: &[Operator] =
        &[Clz, Ctz, Popcnt, Add, Sub, Mul, Sdiv, Udiv, Rem, Urem, And, Or, Xor, Shl, Shr, Ushr, Rotl, Rotr];
    const FLOAT: &[Operator] =
        &[Abs, Neg, Ceil, Floor, Trunc, Nearest, Sqrt, Add, Sub, Mul, Div, Min, Max, Copysign];
    &[
        (0x46, I, INTEGER_TESTS), (0x51, L, INTEGER_TESTS), (0x5b, F, FLOAT_TESTS), (0x61, D, FLOAT_TESTS),
        (0x67, I, INTEGER), (0x79, L, INTEGER), (0x8b, F, FLOAT), (0x99, D, FLOAT),
        (0xa7, L, &[ToInt]), (0xa8, F, &[ToInt, ToUint]), (0xaa, D, &[ToInt, ToUint]),
        (0xac, I, &[ToLong, ToUlong]), (0xae, F, &[ToLong, ToUlong]), (0xb0, D, &[ToLong, ToUlong]),
        (0xb2, I, &[ToFloat, UToFloat]), (0xb4, L, &[ToFloat, UToFloat]), (0xb6, D, &[ToFloat]),
        (0xb7, I, &[ToDouble, UToDouble]), (0xb9, L, &[ToDouble, UToDouble]), (0xbb, F, &[ToDouble]),
        (0xbc, F, &[Bitcast]), (0xbd, D, &[Bitcast]), (0xbe, I, &[Bitcast]), (0xbf, L, &[Bitcast]),
        (0xc0, I, &[Extend8, Extend16]), (0xc2, L, &[Extend8, Extend16, Extend32]),
        (SATURATING, F, &[ToIntSat, ToUintSat]), (SATURATING + 2, D, &[ToIntSat, ToUintSat]),
        (SATURATING + 4, F, &[ToLongSat, ToUlongSat]), (SATURATING + 6, D, &[ToLongSat, ToUlongSat]),
    ]
};

/// The code, operator and operand type of every numeric instruction but `eqz`.
pub fn numeric() -> impl Iterator<Item = (u8, Operator, Type)> {
    RUNS.iter().flat_map(|&(first, ty, run)| (first..).zip(run).map(move |(code, &it)| (code, it, ty)))
}

/// The operator of a numeric instruction, and the type of its operands.
#[inline]
pub fn operator(code: u8) -> Option<(Operator, Type)> {
    static TABLE: LazyLock<[Option<(Operator, Type)>; 256]> = LazyLock::new(|| {
        let mut table = [None; 256];
        numeric().for_each(|(code, operator, ty)| table[usize::from(code)] = Some((operator, ty)));
        table
    });
    TABLE[usize::from(code)]
}

/// The instruction that applies `operator` to `ty`. A `bool` and a `char` count as an `int`.
#[inline]
pub fn code(operator: Operator, ty: Type) -> Option<u8> {
    static TABLE: LazyLock<[[Option<u8>; 4]; Operator::ALL.len()]> = LazyLock::new(|| {
        let mut table = [[None; 4]; Operator::ALL.len()];
        for (code, operator, ty) in numeric() {
            table[operator as usize][column(ty).expect("the table holds only numbers")] = Some(code);
        }
        table
    });
    TABLE[operator as usize][column(ty)?]
}

#[inline]
fn column(ty: Type) -> Option<usize> {
    match ty {
        I | Type::BOOL | Type::CHAR => Some(0),
        L => Some(1),
        F => Some(2),
        D => Some(3),
        _ => None,
    }
}
