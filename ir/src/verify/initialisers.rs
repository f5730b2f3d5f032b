//! The rules for the values that a module starts with.

use super::{Check, check_literal};
use crate::{Declarations, GlobalSource, Init, InitStep, Shape, Type};

/// Checks that each global, table and element starts with a value of its type.
pub(super) fn check_initialisers(decls: &Declarations) -> Check {
    for global in decls.globals.values() {
        if let GlobalSource::Defined(init) = &global.source {
            check(decls, init, global.ty).map_err(|cause| format!("in `@{}`: {cause}", global.name))?;
        }
    }
    for table in decls.tables.values() {
        let fits = table.initial.iter().try_for_each(|init| check(decls, init, table.element));
        fits.map_err(|cause| format!("in the table `{}`: {cause}", table.name))?;
    }
    for segment in &decls.segments.elements {
        let fits = segment.items.iter().try_for_each(|init| check(decls, init, segment.element));
        fits.map_err(|cause| format!("in a segment of elements: {cause}"))?;
    }
    Ok(())
}

fn check(decls: &Declarations, init: &Init, wanted: Type) -> Check {
    let take = |stack: &mut Vec<Type>, wanted: Type| {
        let (found, name) = (stack.pop().ok_or("a value is missing")?, |ty| decls.type_name(ty));
        require!(decls.is_subtype(found, wanted), "expected {}, found {}", name(wanted), name(found));
        Ok(())
    };
    let mut stack = Vec::new();
    for step in init.steps() {
        if let InitStep::Const(value) = step {
            check_literal(decls, value)?;
        }
        let (operands, result) =
            signature(decls, step, &stack).ok_or("a step does not fit the declarations")?;
        operands.into_iter().rev().try_for_each(|ty| take(&mut stack, ty))?;
        stack.push(result);
    }
    if !matches!(init, Init::Untranslated(_)) {
        take(&mut stack, wanted)?;
    }
    require!(stack.is_empty(), "a value is left over");
    Ok(())
}

/// The types of the operands and the result of `step`, after steps that leave `stack`.
fn signature(decls: &Declarations, step: InitStep, stack: &[Type]) -> Option<(Vec<Type>, Type)> {
    Some(match step {
        InitStep::Const(value) => (Vec::new(), value.ty()),
        InitStep::Global(id) => (Vec::new(), decls.globals.get(id)?.ty),
        InitStep::Func(id) => (Vec::new(), decls.functions.get(id).map(|_| decls.reference_type(id))?),
        InitStep::Compute(_) => stack.last().filter(|ty| ty.is_integer()).map(|&ty| (vec![ty; 2], ty))?,
        InitStep::New(id, count) => {
            let count = Some(count as usize).filter(|&count| count <= stack.len())?;
            let operands = match &decls.types.get(id)?.shape {
                Shape::Record(fields) if fields.len() == count => {
                    fields.iter().map(|field| field.ty).collect()
                }
                Shape::Array(element) => vec![element.ty; count],
                _ => return None,
            };
            (operands, decls.reference_to(id, false))
        }
        InitStep::NewArray(id) => {
            let Shape::Array(element) = &decls.types.get(id)?.shape else { return None };
            (vec![element.ty, Type::INT], decls.reference_to(id, false))
        }
        InitStep::Intrinsic(id) => {
            let signature = &decls.intrinsics.get(id)?.signature;
            (signature.params.clone(), *signature.results.first()?)
        }
    })
}
