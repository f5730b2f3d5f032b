//! Spells types, and the declarations of types and tags.

use super::declarations::write_import;
use super::literal::{write_name, write_quoted};
use super::write_list;
use crate::text::words::{PACKINGS, is_type_word, shows_objects};
use crate::{Declarations, Field, Function, Module, Shape, Signature, TagId, Type, TypeDecl, TypeId};

/// What knows the names of declared types.
pub(in crate::text) trait TypeNamer {
    fn name_of(&self, id: TypeId) -> &str;
}

impl TypeNamer for Declarations {
    fn name_of(&self, id: TypeId) -> &str {
        self.types.get(id).map_or("?", |decl| &decl.name)
    }
}

pub(in crate::text) fn write_type(out: &mut String, names: &impl TypeNamer, ty: Type) {
    _ = ty.spell(out, |id| {
        let mut name = String::new();
        write_type_name(&mut name, names, id);
        name
    });
}

pub(in crate::text) fn write_type_name(out: &mut String, names: &impl TypeNamer, id: TypeId) {
    let name = names.name_of(id);
    if is_type_word(name) { write_quoted(out, '`', name.chars()) } else { write_name(out, name) }
}

/// Writes what follows `caught` or `throw`.
pub(in crate::text) fn write_tag_name(out: &mut String, name: &str) {
    if name == "any" { write_quoted(out, '`', name.chars()) } else { write_name(out, name) }
}

pub(super) fn write_types(out: &mut String, decls: &Declarations, types: &[Type]) {
    write_list(out, types, |out, &ty| write_type(out, decls, ty));
}

/// Writes the results of a call. Parentheses keep a type whose name is not reserved from reading as an operand.
pub(in crate::text) fn write_call_results(out: &mut String, names: &impl TypeNamer, results: &[Type]) {
    let is_wrapped = results.iter().skip(1).any(|&ty| shows_objects(ty));
    out.push_str(if results.is_empty() { "" } else { " -> " });
    out.push_str(if is_wrapped { "(" } else { "" });
    write_list(out, results, |out, &ty| write_type(out, names, ty));
    out.push_str(if is_wrapped { ")" } else { "" });
}

/// Writes what follows the parameters of a function or a tag.
pub(super) fn write_results(out: &mut String, decls: &Declarations, signature: &Signature) {
    out.push_str(if signature.results.is_empty() { "" } else { " -> " });
    write_types(out, decls, &signature.results);
    write_declared(out, decls, signature.declared);
}

pub(in crate::text) fn write_declared(out: &mut String, names: &impl TypeNamer, declared: Option<TypeId>) {
    if let Some(id) = declared {
        out.push_str(" type ");
        write_type_name(out, names, id);
    }
}

pub(super) fn write_signature(out: &mut String, decls: &Declarations, signature: &Signature) {
    out.push('(');
    write_types(out, decls, &signature.params);
    out.push(')');
    write_results(out, decls, signature);
}

/// Whether the text must say `module objects`, for a word such as `anyref` to be read as a type.
pub(super) fn needs_objects_mark(module: &Module) -> bool {
    let decls = &module.decls;
    let is_shown_in = |func: &Function| {
        let shows = |reg| shows_objects(func.type_of(reg));
        func.regs().any(shows)
            && func.all_quads().any(|it| it.uses().chain(it.defs.iter().copied()).any(shows))
    };
    let mut params = decls.functions.keys().flat_map(|id| &decls.signature(id).params);
    decls.types.is_empty()
        && decls.tags.is_empty()
        && (params.any(|&ty| shows_objects(ty)) || module.functions().any(|(_, func)| is_shown_in(func)))
}

pub(super) fn write_type_declaration(out: &mut String, decls: &Declarations, id: TypeId) {
    let TypeDecl { shape, supertype, is_final, continues_group, .. } = &decls.types[id];
    out.push_str(if *continues_group { "and type " } else { "type " });
    write_type_name(out, decls, id);
    if let Some(above) = *supertype {
        out.push_str(" extends ");
        write_type_name(out, decls, above);
    }
    out.push_str(if *is_final { " = final " } else { " = " });
    match shape {
        Shape::Record(fields) => {
            write_record(out, decls, fields, supertype.map_or(&[], |id| decls.types[id].shape.fields()))
        }
        Shape::Array(element) => {
            out.push_str("array of ");
            write_storage(out, decls, element);
        }
        &Shape::Func(signature) => {
            out.push_str("func");
            write_signature(out, decls, &Signature { declared: None, ..decls.signatures[signature].clone() });
        }
    }
    out.push('\n');
}

/// An inherited field is written only if it has another name or a narrower type.
fn write_record(out: &mut String, decls: &Declarations, fields: &[Field], inherited: &[Field]) {
    let all = fields.iter().enumerate().map(|(index, field)| (field, inherited.get(index)));
    let mut shown = all.filter(|&(field, above)| above != Some(field)).peekable();
    let is_empty = shown.peek().is_none();
    out.push_str(if is_empty { "record {" } else { "record { " });
    write_list(out, shown, |out, (field, above)| {
        if let Some(above) = above.filter(|above| above.name != field.name) {
            write_name(out, &above.name);
            out.push_str(" as ");
        }
        write_name(out, &field.name);
        out.push_str(": ");
        write_storage(out, decls, field);
    });
    out.push_str(if is_empty { "}" } else { " }" });
}

fn write_storage(out: &mut String, decls: &Declarations, field: &Field) {
    out.push_str(if field.is_mutable { "" } else { "const " });
    match PACKINGS.iter().find(|it| Some(it.1) == field.packing) {
        Some((word, _)) => out.push_str(word),
        None => write_type(out, decls, field.ty),
    }
}

pub(super) fn write_tag_declaration(out: &mut String, decls: &Declarations, id: TagId) {
    let tag = &decls.tags[id];
    out.push_str("tag ");
    write_name(out, &tag.name);
    write_signature(out, decls, &decls.signatures[tag.signature]);
    write_import(out, tag.import.as_ref());
}
