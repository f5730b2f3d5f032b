//! Which of WebAssembly's types are the IR's.

use quad_ir::{Signature, Type};
use wasmparser::{CompositeInnerType, SubType, TypeSectionReader, ValType};

/// Each type that both sides have, with its encoding.
const SHARED: [(Type, ValType, u8); 7] = [
    (Type::INT, ValType::I32, 0x7f),
    (Type::LONG, ValType::I64, 0x7e),
    (Type::FLOAT, ValType::F32, 0x7d),
    (Type::DOUBLE, ValType::F64, 0x7c),
    (Type::V128, ValType::V128, 0x7b),
    (Type::FUNCREF, ValType::FUNCREF, 0x70),
    (Type::EXTERNREF, ValType::EXTERNREF, 0x6f),
];

/// How many types a local can have.
pub const COUNT: usize = SHARED.len();

/// The IR's type for `ty`, if it has one.
#[inline]
pub fn from_wasm(ty: ValType) -> Option<Type> {
    SHARED.iter().find(|row| row.1 == ty).map(|row| row.0)
}

/// The type with this one-byte encoding, as a list of one.
pub fn decode(byte: u8) -> Option<&'static [Type]> {
    static ROWS: [(Type, ValType, u8); COUNT] = SHARED;
    ROWS.iter().find(|row| row.2 == byte).map(|row| std::slice::from_ref(&row.0))
}

/// The type that holds a `ty` at run time.
#[inline]
pub fn machine(ty: Type) -> Type {
    if matches!(ty, Type::BOOL | Type::CHAR) { Type::INT } else { ty }
}

/// A number below [`COUNT`] for a type that is not a `ref`.
#[inline]
pub fn index(ty: Type) -> usize {
    let ty = machine(ty);
    SHARED.iter().position(|row| row.0 == ty).expect("the writer refuses `ref` types before it starts")
}

/// WebAssembly's type for one that is not a `ref`.
pub fn to_wasm(ty: Type) -> ValType {
    SHARED[index(ty)].1
}

/// The encoding of a type that is not a `ref`.
#[inline]
pub fn encode(ty: Type) -> u8 {
    SHARED[index(ty)].2
}

/// The signature at each index of a type section. A type has none unless its signature is all there is
/// to it: in a recursion group or a hierarchy, two types that look alike differ.
pub fn signatures(section: TypeSectionReader<'_>) -> wasmparser::Result<Vec<Option<Signature>>> {
    let mut signatures = Vec::new();
    for group in section {
        let group = group?;
        let is_alone = group.types().len() == 1;
        signatures.extend(group.types().map(|ty| signature(ty).filter(|_| is_alone)));
    }
    Ok(signatures)
}

fn signature(ty: &SubType) -> Option<Signature> {
    let CompositeInnerType::Func(func) = &ty.composite_type.inner else { return None };
    if !ty.is_final || !ty.supertype_idxs.is_empty() || ty.composite_type.shared {
        return None;
    }
    let convert = |types: &[ValType]| types.iter().map(|&ty| from_wasm(ty)).collect::<Option<_>>();
    Some(Signature { params: convert(func.params())?, results: convert(func.results())?, declared: None })
}
