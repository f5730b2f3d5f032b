//! Spells names, numbers, characters and strings.

use super::put;
use crate::text::words::{for_any_subtype, is_plain_name, shows_objects};
use crate::{Const, Type};

// The NaNs that are spelled `nan`.
const QUIET_FLOAT: u64 = 0x7fc0_0000;
const QUIET_DOUBLE: u64 = 0x7ff8 << 48;

/// Writes a name, in backquotes if it needs them.
#[inline]
pub fn write_name(out: &mut String, name: &str) {
    if is_plain_name(name) { out.push_str(name) } else { write_quoted(out, '`', name.chars()) }
}

pub fn write_string(out: &mut String, text: &str) {
    write_quoted(out, '"', text.chars());
}

pub fn write_quoted(out: &mut String, quote: char, text: impl IntoIterator<Item = char>) {
    out.push(quote);
    for c in text {
        match c {
            '"' | '\'' if c != quote => out.push(c),
            '`' if c == quote => out.push_str("\\`"),
            _ => out.extend(c.escape_debug()),
        }
    }
    out.push(quote);
}

/// Writes bytes as a string, with `\xNN` for all but printable ASCII.
pub fn write_bytes(out: &mut String, bytes: &[u8]) {
    out.push('"');
    for &byte in bytes {
        match byte {
            0 => out.push_str("\\0"),
            b'\'' => out.push('\''),
            _ => out.extend(byte.escape_ascii().map(char::from)),
        }
    }
    out.push('"');
}

/// Whether a literal's type can be told from its bare spelling, with no suffix or context.
pub fn shows_its_type(value: Const) -> bool {
    match value.ty() {
        Type::INT | Type::V128 => true,
        Type::FLOAT => value.as_floating().is_some_and(f64::is_nan) && value.bits() != QUIET_FLOAT,
        Type::DOUBLE | Type::BOOL | Type::CHAR => !value.is_undef(),
        _ => false,
    }
}

/// Writes a literal. Unless it `has_context` that gives its type, the spelling gives it.
#[inline]
pub fn write_constant(out: &mut String, value: Const, has_context: bool) {
    let ty = value.ty();
    if ty == Type::V128 {
        return out.push_str(if value.is_undef() { "(undef: v128)" } else { "(0: v128)" });
    }
    if has_context || shows_its_type(value) {
        return write_bare(out, value);
    }
    if value.as_integer().is_some() || value.as_floating().is_some_and(f64::is_finite) {
        write_bare(out, value);
        out.push(if ty == Type::LONG { 'L' } else { 'f' });
    } else {
        out.push('(');
        write_bare(out, value);
        put!(out, ": {})", if shows_objects(ty) { for_any_subtype(value).ty() } else { ty });
    }
}

fn write_bare(out: &mut String, value: Const) {
    let bits = value.bits();
    match (value.ty(), bits) {
        _ if value.is_undef() => out.push_str("undef"),
        (Type::INT | Type::LONG, _) => out.push_str(itoa::Buffer::new().format(bits as i64)),
        (Type::FLOAT, QUIET_FLOAT) | (Type::DOUBLE, QUIET_DOUBLE) => out.push_str("nan"),
        _ if value.as_floating().is_some_and(f64::is_nan) => put!(out, "nan({bits:#x})"),
        (Type::FLOAT, _) => put!(out, "{:?}", f32::from_bits(bits as u32)),
        (Type::DOUBLE, _) => put!(out, "{:?}", f64::from_bits(bits)),
        (Type::BOOL, _) => out.push_str(if bits == 0 { "false" } else { "true" }),
        (Type::CHAR, _) => write_quoted(out, '\'', value.as_char()),
        _ => out.push_str("null"),
    }
}
