//! The layout of the name section: numbered subsections, most of which map indices to names.

use quad_ir::Signature;
use wasm_encoder::Encode;
use wasmparser::BinaryReader;

/// The name of the section itself.
pub const NAME: &str = "name";

/// What the name of a field starts with if the section gives it none.
pub const FIELD_STEM: &str = "f";

pub const MODULE: u8 = 0;
pub const FUNCTIONS: u8 = 1;
pub const LOCALS: u8 = 2;
pub const LABELS: u8 = 3;
pub const TYPES: u8 = 4;
pub const TABLES: u8 = 5;
pub const MEMORIES: u8 = 6;
pub const GLOBALS: u8 = 7;
pub const ELEMENTS: u8 = 8;
pub const DATA: u8 = 9;
pub const FIELDS: u8 = 10;
pub const TAGS: u8 = 11;

/// The subsections, up to the first that is malformed. Engines ignore such a fault too.
pub fn subsections(section: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    let mut reader = BinaryReader::new(section, 0);
    std::iter::from_fn(move || {
        let id = reader.read_u8().ok()?;
        let size = reader.read_var_u32().ok()?;
        Some((id, reader.read_bytes(size as usize).ok()?))
    })
}

/// The entries of a map from indices to names, up to the first that is malformed.
pub fn read_map<'a>(reader: &mut BinaryReader<'a>) -> Vec<(u32, &'a str)> {
    let count = reader.read_var_u32().unwrap_or(0);
    (0..count)
        .map_while(|_| Some((reader.read_var_u32().ok()?, reader.read_unlimited_string().ok()?)))
        .collect()
}

/// The names of each function's locals, or of each record's fields.
pub fn read_locals(subsection: &[u8]) -> Vec<(u32, Vec<(u32, &str)>)> {
    let mut reader = BinaryReader::new(subsection, 0);
    let count = reader.read_var_u32().unwrap_or(0);
    (0..count).map_while(|_| Some((reader.read_var_u32().ok()?, read_map(&mut reader)))).collect()
}

/// Writes a map from indices to names.
pub fn write_map(map: &[(u32, &str)], sink: &mut Vec<u8>) {
    map.len().encode(sink);
    for (index, name) in map {
        index.encode(sink);
        name.encode(sink);
    }
}

/// Writes the names of each function's locals, or of each record's fields.
pub fn write_locals(functions: &[(u32, Vec<(u32, &str)>)], sink: &mut Vec<u8>) {
    functions.len().encode(sink);
    for (index, map) in functions {
        index.encode(sink);
        write_map(map, sink);
    }
}

/// The key of the alias of a record's field.
pub fn field_key(record: &str, field: &str) -> String {
    format!("{record:?}.{field}")
}

/// Whether the reader could have made up this name of a field. One that it did is not written, and needs no alias.
pub fn is_made_up(field: &str) -> bool {
    field.strip_prefix(FIELD_STEM).is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
}

/// What stands for the name of a signature that is no declared type.
pub fn type_key(signature: &Signature) -> String {
    format!("{:?} -> {:?}", signature.params, signature.results)
}
