//! The intrinsics of GC.
//!
//! An instruction on arrays names their types. Its intrinsic has them in its signature instead of its immediates, so
//! whatever renumbers the types of signatures renumbers these.

use quad_ir::{Declarations, Effects, Heap, Intrinsic, Signature, Type, TypeId};
use wasm_encoder::Encode;
use wasmparser::Operator::{self, *};

/// The name and the opcode, after the prefix, of each instruction that names array types; how many it names; and
/// whether a segment's index follows them.
const ON_ARRAYS: [(&str, u8, usize, bool); 6] = [
    ("array.new_data", 9, 1, true),
    ("array.new_elem", 10, 1, true),
    ("array.fill", 16, 1, false),
    ("array.copy", 17, 2, false),
    ("array.init_data", 18, 1, true),
    ("array.init_elem", 19, 1, true),
];

pub fn effects(operator: &Operator<'_>) -> Effects {
    use Effects as E;
    match operator {
        RefI31 | AnyConvertExtern | ExternConvertAny => E::empty(),
        I31GetS | I31GetU => E::MAY_TRAP,
        ArrayNewData { .. } | ArrayNewElem { .. } => E::ALLOCATES | E::READS_TABLES | E::MAY_TRAP,
        ArrayFill { .. } => E::WRITES_OBJECTS | E::MAY_TRAP,
        ArrayCopy { .. } => E::READS_OBJECTS | E::WRITES_OBJECTS | E::MAY_TRAP,
        ArrayInitData { .. } | ArrayInitElem { .. } => E::READS_TABLES | E::WRITES_OBJECTS | E::MAY_TRAP,
        _ => E::all(),
    }
}

/// The index of the segment that an instruction names, or nothing.
pub fn immediates(operator: &Operator<'_>) -> String {
    match *operator {
        ArrayNewData { array_data_index: segment, .. }
        | ArrayInitData { array_data_index: segment, .. }
        | ArrayNewElem { array_elem_index: segment, .. }
        | ArrayInitElem { array_elem_index: segment, .. } => segment.to_string(),
        _ => String::new(),
    }
}

/// The signature of an instruction that names array types. `declared` gives the type at an index.
pub fn array_signature(
    operator: &Operator<'_>,
    decls: &Declarations,
    declared: impl Fn(u32) -> Option<TypeId>,
) -> Option<Signature> {
    const INT: Type = Type::INT;
    let array = |index| Some(decls.reference_to(declared(index)?, true));
    let (params, results) = match *operator {
        ArrayNewData { array_type_index: ty, .. } | ArrayNewElem { array_type_index: ty, .. } => {
            (vec![INT, INT], vec![array(ty)?.with_null(false)])
        }
        ArrayInitData { array_type_index: ty, .. } | ArrayInitElem { array_type_index: ty, .. } => {
            (vec![array(ty)?, INT, INT, INT], Vec::new())
        }
        ArrayFill { array_type_index: ty } => {
            (vec![array(ty)?, INT, decls.types[declared(ty)?].shape.fields()[0].ty, INT], Vec::new())
        }
        ArrayCopy { array_type_index_dst: target, array_type_index_src: source } => {
            (vec![array(target)?, INT, array(source)?, INT, INT], Vec::new())
        }
        _ => return None,
    };
    Some(Signature::new(params, results))
}

/// The signature of an instruction that turns one value into another, which `is_nullable` or not.
pub fn conversion_signature(operator: &Operator<'_>, is_nullable: bool) -> Option<Signature> {
    let (any, external) = (Type::ANYREF.with_null(is_nullable), Type::EXTERNREF.with_null(is_nullable));
    let (param, result) = match operator {
        RefI31 => (Type::INT, Type::object(Heap::I31, false)),
        I31GetS | I31GetU => (Type::object(Heap::I31, true), Type::INT),
        AnyConvertExtern => (external, any),
        ExternConvertAny => (any, external),
        _ => return None,
    };
    Some(Signature::new(vec![param], vec![result]))
}

/// The encoding of an intrinsic, if it is an instruction that names array types.
pub fn encode(intrinsic: &Intrinsic) -> Option<super::Encoding> {
    let &(_, opcode, count, has_segment) = ON_ARRAYS.iter().find(|row| row.0 == intrinsic.name)?;
    let Signature { params, results, .. } = &intrinsic.signature;
    let types: Vec<TypeId> =
        results.iter().chain(params).filter_map(|ty| ty.declared()).take(count).collect();
    let mut rest = Vec::new();
    if has_segment {
        intrinsic.immediates.parse::<u32>().ok()?.encode(&mut rest);
    }
    (types.len() == count).then(|| super::Encoding {
        start: vec![crate::opcodes::GC_PREFIX, opcode],
        types,
        rest,
    })
}
