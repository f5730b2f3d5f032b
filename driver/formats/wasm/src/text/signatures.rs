//! Spells out the signature of each function that only names its type.
//!
//! To count such a function's parameters, `wast` would walk through all the types before that one.

use rustc_hash::FxHashMap;
use wast::core::{FunctionType, InnerTypeKind, ModuleField, Type};
use wast::token::Index;

/// A longer signature is left to `wast`, because its copies would be far larger than the text.
const MOST_VALUES: usize = 64;

pub fn spell_out(fields: &mut [ModuleField<'_>]) {
    let (mut signatures, mut by_name) = (Vec::new(), FxHashMap::default());
    for ty in fields.iter().flat_map(types) {
        by_name.extend(ty.id.map(|name| (name, signatures.len())));
        signatures.push(short_signature(ty));
    }
    for field in fields {
        if let ModuleField::Func(func) = field
            && func.ty.inline.is_none()
        {
            func.ty.inline = match func.ty.index {
                None => Some(FunctionType::default()),
                Some(Index::Num(index, _)) => signatures.get(index as usize).cloned().flatten(),
                Some(Index::Id(name)) => by_name.get(&name).and_then(|&index| signatures[index].clone()),
            };
        }
    }
}

fn types<'f, 'a>(field: &'f ModuleField<'a>) -> &'f [Type<'a>] {
    match field {
        ModuleField::Type(ty) => std::slice::from_ref(ty),
        ModuleField::Rec(group) => &group.types,
        _ => &[],
    }
}

fn short_signature<'a>(ty: &Type<'a>) -> Option<FunctionType<'a>> {
    let InnerTypeKind::Func(FunctionType { params, results }) = &ty.def.kind else { return None };
    // The names of a type's parameters are not those of a function's.
    let unnamed = params.iter().map(|&(_, _, ty)| (None, None, ty));
    (params.len() + results.len() <= MOST_VALUES)
        .then(|| FunctionType { params: unnamed.collect(), results: results.clone() })
}
