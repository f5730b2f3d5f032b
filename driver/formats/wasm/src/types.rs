//! Which of WebAssembly's types are the IR's, apart from those that a module declares.

use quad_ir::{Family, Heap, Managed, Signature, Type, TypeId};
use wasm_encoder::{HeapType, RefType};
use wasmparser::{CompositeInnerType, SubType, ValType};

/// The *basic* types. A module that has no others needs no typed references.
const BASIC: [(Type, ValType); 8] = [
    (Type::INT, ValType::I32),
    (Type::LONG, ValType::I64),
    (Type::FLOAT, ValType::F32),
    (Type::DOUBLE, ValType::F64),
    (Type::V128, ValType::V128),
    (Type::FUNCREF, ValType::FUNCREF),
    (Type::EXTERNREF, ValType::EXTERNREF),
    (Type::EXNREF, ValType::EXNREF),
];

/// The heap types that are not declared.
pub const ABSTRACT: [(Family, Heap, wasmparser::AbstractHeapType); 12] = {
    use wasmparser::AbstractHeapType::*;
    [
        (Family::Object, Heap::Top, Any),
        (Family::Object, Heap::Eq, Eq),
        (Family::Object, Heap::I31, I31),
        (Family::Object, Heap::AnyRecord, Struct),
        (Family::Object, Heap::AnyArray, Array),
        (Family::Object, Heap::Bottom, None),
        (Family::Func, Heap::Top, Func),
        (Family::Func, Heap::Bottom, NoFunc),
        (Family::Extern, Heap::Top, Extern),
        (Family::Extern, Heap::Bottom, NoExtern),
        (Family::Exception, Heap::Top, Exn),
        (Family::Exception, Heap::Bottom, NoExn),
    ]
};

/// The IR's type for `ty`, if that is basic.
#[inline]
pub fn from_basic(ty: ValType) -> Option<Type> {
    BASIC.iter().find(|row| row.1 == ty).map(|row| row.0)
}

/// WebAssembly's type for one that is not a `ref`. `index` gives the index of a declared type. Unless the module
/// `is_typed`, a reference gets the basic type above it.
pub fn to_wasm(ty: Type, is_typed: bool, index: impl FnOnce(TypeId) -> u32) -> wasm_encoder::ValType {
    let ty = if is_typed { machine(ty) } else { top(machine(ty)) };
    let Some(Managed { family, heap, is_nullable }) = ty.as_managed() else {
        let row =
            BASIC.iter().find(|row| row.0 == ty).expect("the writer refuses `ref` types before it starts");
        return row.1.try_into().expect("a number names no type");
    };
    let heap_type = match (heap, ABSTRACT.iter().find(|row| (row.0, row.1) == (family, heap))) {
        (Heap::Declared(id), _) => HeapType::Concrete(index(id)),
        (_, row) => HeapType::Abstract { shared: false, ty: row.expect("the family has that type").2.into() },
    };
    RefType { nullable: is_nullable, heap_type }.into()
}

/// Whether a module can have `ty` without typed references.
#[inline]
pub fn is_basic(ty: Type) -> bool {
    ty.as_managed().is_none() || matches!(ty, Type::FUNCREF | Type::EXTERNREF | Type::EXNREF)
}

pub fn basic() -> impl Iterator<Item = Type> {
    BASIC.iter().map(|row| row.0)
}

/// The type that holds a `ty` at run time.
#[inline]
pub fn machine(ty: Type) -> Type {
    if matches!(ty, Type::BOOL | Type::CHAR) { Type::INT } else { ty }
}

/// The widest type of `ty`'s family. A number is its own.
#[inline]
pub fn top(ty: Type) -> Type {
    ty.as_managed().map_or(ty, |it| Managed { heap: Heap::Top, is_nullable: true, ..it }.into())
}

/// The type of the null that fits all of `ty`'s family. A number is its own.
#[inline]
pub fn bottom(ty: Type) -> Type {
    ty.as_managed().map_or(ty, |it| Managed { heap: Heap::Bottom, is_nullable: true, ..it }.into())
}

/// Whether `ty` is a reference that cannot be null, and so has no default value.
#[inline]
pub fn excludes_null(ty: Type) -> bool {
    ty.as_managed().is_some_and(|it| !it.is_nullable)
}

/// The signature of a type to which there is nothing more: a final function type over basic types, with no supertype.
pub fn basic_signature(ty: &SubType) -> Option<Signature> {
    let CompositeInnerType::Func(func) = &ty.composite_type.inner else { return None };
    if !ty.is_final || !ty.supertype_idxs.is_empty() {
        return None;
    }
    let convert = |types: &[ValType]| types.iter().map(|&ty| from_basic(ty)).collect::<Option<_>>();
    Some(Signature::new(convert(func.params())?, convert(func.results())?))
}

/// The basic signature at each index of a type section. In a recursion group, two types that look alike differ.
pub fn basic_signatures(
    section: wasmparser::TypeSectionReader<'_>,
) -> wasmparser::Result<Vec<Option<Signature>>> {
    let mut signatures = Vec::new();
    for group in section {
        let group = group?;
        let is_alone = group.types().len() == 1;
        signatures.extend(group.types().map(|ty| basic_signature(ty).filter(|_| is_alone)));
    }
    Ok(signatures)
}
