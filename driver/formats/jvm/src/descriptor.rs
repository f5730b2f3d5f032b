//! Descriptors, such as `(I[J)V`, as register types.

use quad_ir::{Const, Heap, Signature, Type};

use crate::damage::{Damage, Result};

/// Each primitive type's descriptor, name and register type. Everything narrower than `int` is an `int`.
pub const PRIMITIVES: [(char, &str, Type); 8] = [
    ('Z', "boolean", Type::INT),
    ('B', "byte", Type::INT),
    ('C', "char", Type::INT),
    ('S', "short", Type::INT),
    ('I', "int", Type::INT),
    ('J', "long", Type::LONG),
    ('F', "float", Type::FLOAT),
    ('D', "double", Type::DOUBLE),
];

/// The JVM's own limit.
const MAX_PARAMETERS: usize = 255;

/// The register type for a field's descriptor. `reference` gives that of a class's name or an array's descriptor.
pub fn field_type(descriptor: &str, reference: impl Fn(&str) -> Type) -> Result<Type> {
    match split_type(descriptor, &reference) {
        Some((ty, "")) => Ok(ty),
        _ => Err(malformed(descriptor)),
    }
}

/// The signature for a method's descriptor, with `receiver` first.
pub fn method_signature(
    descriptor: &str,
    receiver: Option<Type>,
    reference: impl Fn(&str) -> Type,
) -> Result<Signature> {
    let mut params = Vec::from_iter(receiver);
    let mut rest = descriptor.strip_prefix('(').ok_or_else(|| malformed(descriptor))?;
    while let Some((ty, after)) = split_type(rest, &reference) {
        params.push(ty);
        rest = after;
    }
    let results = match rest.strip_prefix(')').filter(|_| params.len() <= MAX_PARAMETERS) {
        Some("V") => Vec::new(),
        Some(result) => vec![field_type(result, reference)?],
        None => return Err(malformed(descriptor)),
    };
    Ok(Signature::new(params, results))
}

/// The first letter of the descriptor of a method's result.
pub fn result_letter(descriptor: &str) -> Option<char> {
    descriptor.rsplit_once(')')?.1.chars().next().filter(|_| !descriptor.ends_with(';'))
}

/// A class's name as it is, and an array's descriptor as the source spells the type: `int[][]` for `[[I`.
pub fn source_name(class: &str) -> String {
    let element = class.trim_start_matches('[');
    if element.len() == class.len() {
        return class.to_owned();
    }
    let primitive = PRIMITIVES.iter().find(|it| element.len() == 1 && element.starts_with(it.0));
    let name = primitive.map(|it| it.1).or_else(|| class_name(element)).unwrap_or(element);
    name.to_owned() + &"[]".repeat(class.len() - element.len())
}

/// The `Name` of `LName;`.
pub fn class_name(descriptor: &str) -> Option<&str> {
    descriptor.strip_prefix('L')?.strip_suffix(';')
}

/// How many local variable slots, or words of the stack, a value takes.
pub fn words(ty: Type) -> usize {
    if ty.bits() == Some(64) { 2 } else { 1 }
}

/// A type as bytecode sees it, to which all references are alike.
pub fn erased(ty: Type) -> Type {
    if ty.as_managed().is_some() { Type::ANYREF } else { ty }
}

/// Zero, or the null that fits every type of reference.
pub fn zero(ty: Type) -> Const {
    Const::zero(if ty.as_managed().is_some() { Type::object(Heap::Bottom, true) } else { ty })
}

fn split_type<'t>(text: &'t str, reference: &impl Fn(&str) -> Type) -> Option<(Type, &'t str)> {
    let element = text.trim_start_matches('[');
    let is_array = element.len() < text.len();
    let (letter, rest) = element.split_at_checked(1)?;
    let (ty, rest) = match letter {
        "L" => rest.split_once(';').map(|(name, rest)| ((!is_array).then(|| reference(name)), rest))?,
        _ => (Some(PRIMITIVES.iter().find(|it| letter.starts_with(it.0))?.2), rest),
    };
    Some((ty.filter(|_| !is_array).unwrap_or_else(|| reference(&text[..text.len() - rest.len()])), rest))
}

fn malformed(descriptor: &str) -> Damage {
    Damage(format!("`{}` is not a descriptor", descriptor.escape_debug()))
}
