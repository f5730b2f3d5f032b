//! Refuses declarations that engines would refuse. `body` checks the size of each function's code.

use quad_ir::{Callee, Declarations, Diagnostic, FuncId, Module, Position, Shape, Signature};

/// The most parameters that engines accept in a signature, and the most results.
const MAX_VALUES: usize = 1000;

/// The most fields in a record, and the most elements that one instruction lists.
const MAX_FIELDS: usize = 10_000;
/// The most supertypes above a type.
const MAX_DEPTH: usize = 63;

pub fn check_declarations(module: &Module) -> Result<(), Diagnostic> {
    check_counts(&module.decls)?;
    check_types(&module.decls)?;
    module.decls.functions.iter().try_for_each(|(id, decl)| {
        check_signature(&module.decls.signatures[decl.signature], &format_args!("`{}`", decl.name))
            .map_err(|error| error.at(position(module, id)))
    })
}

/// Checks the signature of a function or of an indirect call, which `subject` names.
pub fn check_signature(signature: &Signature, subject: &dyn std::fmt::Display) -> Result<(), Diagnostic> {
    for (count, what) in [(signature.params.len(), "parameters"), (signature.results.len(), "results")] {
        if count > MAX_VALUES {
            return Err(too_many(subject, count, what, MAX_VALUES).with_hint("pass them in memory"));
        }
    }
    Ok(())
}

/// Checks how many operands a `new` has.
pub fn check_operands(count: usize) -> Result<(), Diagnostic> {
    if count > MAX_FIELDS { Err(too_many(&"a `new`", count, "operands", MAX_FIELDS)) } else { Ok(()) }
}

fn check_types(decls: &Declarations) -> Result<(), Diagnostic> {
    for (id, decl) in decls.types.iter() {
        let subject = format_args!("`{}`", decl.name);
        let (fields, depth) = (decl.shape.fields().len(), decls.ancestors(id).count() - 1);
        match decl.shape {
            _ if depth > MAX_DEPTH => return Err(too_many(&subject, depth, "supertypes", MAX_DEPTH)),
            _ if fields > MAX_FIELDS => return Err(too_many(&subject, fields, "fields", MAX_FIELDS)),
            Shape::Func(signature) => check_signature(&decls.signatures[signature], &subject)?,
            _ => {}
        }
    }
    Ok(())
}

fn check_counts(decls: &Declarations) -> Result<(), Diagnostic> {
    let counts = [
        (decls.functions.len(), "functions", 1_000_000),
        (decls.globals.len(), "globals", 1_000_000),
        (decls.exports.len(), "exports", 1_000_000),
        (decls.tables.len(), "tables", 100_000),
        (decls.segments.elements.len(), "element segments", 100_000),
        (decls.segments.bytes.len(), "data segments", 100_000),
        (decls.memories.len(), "memories", 100),
    ];
    match counts.into_iter().find(|&(count, _, most)| count > most) {
        Some((count, what, most)) => Err(too_many(&"the module", count, what, most)),
        None => Ok(()),
    }
}

fn too_many(subject: &dyn std::fmt::Display, count: usize, what: &str, most: usize) -> Diagnostic {
    Diagnostic::error(format!(
        "{subject} has {count} {what}, and WebAssembly engines refuse more than {most}"
    ))
}

/// A declaration has no position, so this is where its code starts, or else where it is first called.
fn position(module: &Module, id: FuncId) -> Option<Position> {
    match module.body(id) {
        Some(func) => func.all_quads().find_map(|quad| func.position(quad.id)),
        None => module.functions().find_map(|(_, func)| {
            func.position(func.all_quads().find(|quad| quad.op.callee() == Some(Callee::Direct(id)))?.id)
        }),
    }
}
