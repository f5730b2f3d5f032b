//! Spells everything in a module but the bodies.

use cranelift_entity::EntityRef;

use super::constants::write_init;
use super::literal::{write_bytes, write_constant, write_name, write_quoted, write_string};
use super::types::{
    write_signature, write_tag_declaration, write_type, write_type_declaration, write_type_name,
};
use super::{put, write_list};
use crate::text::words::{builtin_name, shows_objects};
use crate::{
    Data, Declarations, Failure, FuncId, Global, GlobalSource, Import, Item, Limits, MemoryId, Origin,
    Placement, TableId, Type,
};

/// Writes what comes before the functions: marks, types, tags, memories, tables, globals and data.
pub(super) fn write_state(out: &mut String, decls: &Declarations) {
    out.push_str(if decls.must_free { "module must_free\n" } else { "" });
    out.push_str(if decls.is_sealed { "module sealed\n" } else { "" });
    out.push_str(if decls.is_throwing { "module throwing\n" } else { "" });
    decls.types.keys().for_each(|id| write_type_declaration(out, decls, id));
    for (word, failure) in Failure::WORDS {
        if let Some(&id) = decls.failures.get(&failure) {
            put!(out, "on {word} throw ");
            write_type_name(out, decls, id);
            out.push('\n');
        }
    }
    decls.tags.keys().for_each(|id| write_tag_declaration(out, decls, id));
    for memory in decls.memories.values() {
        out.push_str("memory ");
        write_name(out, &memory.name);
        write_shape(out, memory.limits, memory.address, Some(memory));
        write_import(out, memory.import.as_ref());
    }
    for table in decls.tables.values() {
        out.push_str("table ");
        write_name(out, &table.name);
        out.push_str(": ");
        write_type(out, decls, table.element);
        write_shape(out, table.limits, table.address, None);
        if let Some(initial) = &table.initial {
            out.push_str(" = ");
            write_init(out, decls, initial, true);
        }
        write_import(out, table.import.as_ref());
    }
    decls.globals.values().for_each(|global| write_global(out, decls, global));
    decls.data.values().for_each(|data| write_data(out, decls, data));
}

/// Writes what comes after the functions: exports, the start function, segments and sections.
pub(super) fn write_contents(out: &mut String, decls: &Declarations) {
    let start = out.len();
    for export in &decls.exports {
        out.push_str("export ");
        write_string(out, &export.name);
        out.push_str(" = ");
        write_item(out, decls, export.item);
        out.push('\n');
    }
    if let Some(id) = decls.start {
        out.push_str("start ");
        write_item(out, decls, Item::Func(id));
        out.push('\n');
    }
    for segment in &decls.segments.elements {
        write_segment(out, decls, "elements", segment.name.as_deref(), &segment.placement, write_table);
        out.push_str(": ");
        write_type(out, decls, segment.element);
        out.push_str(" = [");
        write_list(out, &segment.items, |out, item| write_init(out, decls, item, true));
        out.push_str("]\n");
    }
    for segment in &decls.segments.bytes {
        write_segment(out, decls, "segment", segment.name.as_deref(), &segment.placement, write_memory);
        write_payload(out, " = ", &segment.bytes);
    }
    for section in &decls.custom_sections {
        out.push_str("section ");
        write_string(out, &section.name);
        write_payload(out, " = ", &section.bytes);
    }
    if start > 0 && out.len() > start {
        out.insert(start, '\n');
    }
}

/// Whether a function with no body needs a declaration. A builtin does not, nor what a fragment calls,
/// unless subtypes hide its signature.
pub(super) fn is_written(decls: &Declarations, id: FuncId) -> bool {
    match decls.functions[id].origin {
        Origin::Builtin(_) => false,
        Origin::External(None) if decls.is_fragment => {
            let signature = decls.signature(id);
            let mut types = signature.params.iter().chain(&signature.results);
            signature.declared.is_some() || types.any(|&ty| shows_objects(ty))
        }
        _ => true,
    }
}

pub(super) fn write_extern(out: &mut String, decls: &Declarations, id: FuncId) {
    let decl = &decls.functions[id];
    out.push_str(if decl.exported { "export extern func " } else { "extern func " });
    write_name(out, &decl.name);
    write_signature(out, decls, decls.signature(id));
    match &decl.origin {
        Origin::Untranslated(bytes) => write_payload(out, " = untranslated ", bytes),
        Origin::External(import) => write_import(out, import.as_ref()),
        Origin::Defined | Origin::Builtin(_) => out.push('\n'),
    }
}

pub(super) fn write_function_name(out: &mut String, decls: &Declarations, id: FuncId) {
    match decls.functions[id].origin {
        Origin::Builtin(builtin) => out.push_str(builtin_name(builtin)),
        _ => write_name(out, &decls.functions[id].name),
    }
}

pub(super) fn write_memory(out: &mut String, decls: &Declarations, id: MemoryId) {
    write_name_or_index(out, decls.memories.values().map(|memory| memory.name.as_str()), id.index());
}

pub(super) fn write_table(out: &mut String, decls: &Declarations, id: TableId) {
    write_name_or_index(out, decls.tables.values().map(|table| table.name.as_str()), id.index());
}

/// Memories and tables may share a name, which then means the first of them.
fn write_name_or_index<'a>(out: &mut String, names: impl Iterator<Item = &'a str> + Clone, index: usize) {
    match names.clone().nth(index).filter(|&name| !names.take(index).any(|earlier| earlier == name)) {
        Some(name) => write_name(out, name),
        None => put!(out, "{index}"),
    }
}

pub(super) fn write_item(out: &mut String, decls: &Declarations, item: Item) {
    out.push_str(match item {
        Item::Func(_) => "func ",
        Item::Global(_) => "@",
        Item::Memory(_) => "memory ",
        Item::Table(_) => "table ",
        Item::Tag(_) => "tag ",
    });
    match item {
        Item::Func(id) => write_function_name(out, decls, id),
        Item::Global(id) => write_name(out, &decls.globals[id].name),
        Item::Memory(id) => write_memory(out, decls, id),
        Item::Table(id) => write_table(out, decls, id),
        Item::Tag(id) => write_name(out, &decls.tags[id].name),
    }
}

fn write_shape(out: &mut String, limits: Limits, address: Type, memory: Option<&crate::Memory>) {
    put!(out, " (min={}", limits.min);
    if let Some(max) = limits.max {
        put!(out, ", max={max}");
    }
    out.push_str(if address == Type::LONG { ", address=long" } else { "" });
    out.push_str(if memory.is_some_and(|it| it.page == 1) { ", page=1" } else { "" });
    out.push_str(if memory.is_some_and(|it| it.shared) { ", shared)" } else { ")" });
}

/// Ends the line, after the import's names if there is one.
pub(super) fn write_import(out: &mut String, import: Option<&Import>) {
    if let Some(import) = import {
        out.push_str(" from ");
        write_string(out, &import.module);
        out.push(' ');
        write_string(out, &import.name);
    }
    out.push('\n');
}

fn write_payload(out: &mut String, prefix: &str, bytes: &[u8]) {
    out.push_str(prefix);
    write_bytes(out, bytes);
    out.push('\n');
}

fn write_global(out: &mut String, decls: &Declarations, global: &Global) {
    out.push_str("global ");
    write_name(out, &global.name);
    out.push_str(if global.mutable { ": " } else { ": const " });
    write_type(out, decls, global.ty);
    match &global.source {
        GlobalSource::Imported(import) => write_import(out, Some(import)),
        GlobalSource::Defined(init) => {
            out.push_str(" = ");
            write_init(out, decls, init, true);
            out.push('\n');
        }
    }
}

fn write_data(out: &mut String, decls: &Declarations, data: &Data) {
    out.push_str("data ");
    write_name(out, &data.name);
    if data.ty.pointee() == Some(Type::CHAR) && data.cells.iter().all(|cell| cell.as_char().is_some()) {
        out.push_str(" = ");
        write_quoted(out, '"', data.cells.iter().filter_map(|cell| cell.as_char()));
    } else {
        out.push_str(": ");
        write_type(out, decls, data.ty);
        out.push_str(" = [");
        write_list(out, &data.cells, |out, &cell| write_constant(out, cell, data.ty != Type::REF));
        out.push(']');
    }
    out.push('\n');
}

fn write_segment<Target: Copy>(
    out: &mut String,
    decls: &Declarations,
    keyword: &str,
    name: Option<&str>,
    placement: &Placement<Target>,
    write_target: fn(&mut String, &Declarations, Target),
) {
    out.push_str(keyword);
    if let Some(name) = name {
        out.push(' ');
        write_string(out, name);
    }
    match placement {
        Placement::Passive => out.push_str(" passive"),
        Placement::Declared => out.push_str(" declared"),
        Placement::Active(target, offset) => {
            out.push_str(" in ");
            write_target(out, decls, *target);
            out.push_str(" at ");
            write_init(out, decls, offset, false);
        }
    }
}
