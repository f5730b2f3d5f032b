//! Descriptors, such as `(I[J)V`, as register types.

use quad_ir::{Signature, Type};

use crate::damage::{Damage, Result};

/// The register type for a field's descriptor. Everything narrower than `int` is an `int`.
pub fn field_type(descriptor: &str) -> Result<Type> {
    match split_type(descriptor) {
        Some((ty, "")) => Ok(ty),
        _ => Err(malformed(descriptor)),
    }
}

/// The signature for a method's descriptor, with a receiver first if it has one.
pub fn method_signature(descriptor: &str, has_receiver: bool) -> Result<Signature> {
    let mut params = Vec::from_iter(has_receiver.then_some(Type::REF));
    let mut rest = descriptor.strip_prefix('(').ok_or_else(|| malformed(descriptor))?;
    while let Some((ty, after)) = split_type(rest) {
        params.push(ty);
        rest = after;
    }
    let results = match rest.strip_prefix(')').filter(|_| params.len() <= MAX_PARAMETERS) {
        Some("V") => Vec::new(),
        Some(result) => vec![field_type(result)?],
        None => return Err(malformed(descriptor)),
    };
    Ok(Signature { declared: None, params, results })
}

/// The JVM's own limit.
const MAX_PARAMETERS: usize = 255;

/// How many local variable slots, or words of the stack, a value takes.
pub fn words(ty: Type) -> usize {
    if ty.bits() == Some(64) { 2 } else { 1 }
}

fn split_type(text: &str) -> Option<(Type, &str)> {
    let element = text.trim_start_matches('[');
    let (letter, rest) = element.split_at_checked(1)?;
    let (ty, rest) = match letter {
        "Z" | "B" | "C" | "S" | "I" => (Type::INT, rest),
        "J" => (Type::LONG, rest),
        "F" => (Type::FLOAT, rest),
        "D" => (Type::DOUBLE, rest),
        "L" => (Type::REF, rest.split_once(';')?.1),
        _ => return None,
    };
    Some((if element.len() < text.len() { Type::REF } else { ty }, rest))
}

fn malformed(descriptor: &str) -> Damage {
    Damage(format!("`{}` is not a descriptor", descriptor.escape_debug()))
}
