//! What literals and quotations mean.

use std::borrow::Cow;

use crate::{Const, Type, TypeSet};

/// A literal whose type may still be open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Literal {
    /// `is_pattern` is for hexadecimal and binary, which may also set the sign bit.
    Integer {
        negative: bool,
        magnitude: u64,
        is_pattern: bool,
    },
    /// Each is rounded from the text, since rounding twice can give another answer.
    Point(f32, f64),
    Exact(Const),
    Null,
    Undef,
}

impl Literal {
    pub fn small(value: i32) -> Literal {
        Literal::Integer { negative: value < 0, magnitude: value.unsigned_abs().into(), is_pattern: false }
    }

    /// Reads a number with its suffix.
    pub fn number(text: &str, negative: bool) -> Result<Literal, String> {
        let invalid = || format!("`{text}` is not a number");
        let too_large = || format!("`{text}` is too large");
        let lower = text.replace('_', "").to_ascii_lowercase();
        let (radix, digits) = match lower.split_at_checked(2) {
            Some(("0x", digits)) => (16, digits),
            Some(("0b", digits)) => (2, digits),
            _ => (10, lower.as_str()),
        };
        let (digits, suffix) = match digits.split_at(digits.len().saturating_sub(1)) {
            (digits, "l") => (digits, Some(Type::LONG)),
            (digits, "f") if radix == 10 => (digits, Some(Type::FLOAT)),
            (digits, "d") if radix == 10 => (digits, Some(Type::DOUBLE)),
            _ => (digits, None),
        };
        let is_whole = !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix));
        let literal = if is_whole && !suffix.is_some_and(Type::is_floating) {
            let magnitude = u64::from_str_radix(digits, radix).map_err(|_| too_large())?;
            Literal::Integer { negative, magnitude, is_pattern: radix != 10 }
        } else {
            let point = digits.parse::<f32>().ok().zip(digits.parse::<f64>().ok());
            let (narrow, wide) =
                point.filter(|_| radix == 10 && suffix != Some(Type::LONG)).ok_or_else(invalid)?;
            if wide.is_infinite() {
                return Err(too_large());
            }
            if negative { Literal::Point(-narrow, -wide) } else { Literal::Point(narrow, wide) }
        };
        let value = literal.to_const(suffix.unwrap_or(Type::DOUBLE)).ok_or_else(too_large)?;
        Ok(if suffix.is_some() { Literal::Exact(value) } else { literal })
    }

    /// The types that it may take, if its spelling leaves a choice.
    pub fn types(self) -> TypeSet {
        match self {
            Literal::Integer { .. } if self.to_const(Type::INT).is_some() => {
                TypeSet::of(&[Type::INT, Type::LONG, Type::FLOAT, Type::DOUBLE])
            }
            Literal::Integer { .. } => TypeSet::of(&[Type::LONG, Type::FLOAT, Type::DOUBLE]),
            Literal::Point(..) => TypeSet::of(&[Type::FLOAT, Type::DOUBLE]),
            Literal::Exact(value) => TypeSet::of(&[value.ty()]),
            Literal::Null => {
                TypeSet::of(&[Type::REF, Type::FUNCREF, Type::EXTERNREF, Type::ANYREF, Type::EXNREF])
            }
            Literal::Undef => TypeSet::ALL,
        }
    }

    /// Its value as a `ty`, if it has one.
    #[inline]
    pub fn to_const(self, ty: Type) -> Option<Const> {
        match (self, ty) {
            (Literal::Integer { negative, magnitude, is_pattern }, Type::INT | Type::LONG) => {
                let sign_bit = 1u64 << (ty.bits()? - 1);
                let limit =
                    if negative { sign_bit } else { (sign_bit - 1) | (sign_bit * u64::from(is_pattern)) };
                let bits = if negative { magnitude.wrapping_neg() } else { magnitude };
                (magnitude <= limit).then_some(Const::from_bits(ty, bits))
            }
            (Literal::Integer { negative, magnitude, .. }, Type::FLOAT | Type::DOUBLE) => {
                let value = if negative { -i128::from(magnitude) } else { magnitude.into() };
                Literal::Point(value as f32, value as f64).to_const(ty)
            }
            (Literal::Point(narrow, wide), Type::FLOAT) => {
                (narrow.is_infinite() == wide.is_infinite()).then_some(Const::float(narrow))
            }
            (Literal::Point(_, wide), Type::DOUBLE) => Some(Const::double(wide)),
            (Literal::Exact(value), _) => (value.ty() == ty).then_some(value),
            (Literal::Null, _) => ty.is_nullable().then_some(Const::zero(ty)),
            (Literal::Undef, _) => Some(Const::undef(ty)),
            _ => (ty == Type::V128 && self == Literal::small(0)).then_some(Const::zero(ty)),
        }
    }

    /// The `bool` or `char` that an integer stands for when it is compared with one.
    pub fn to_code(self, ty: Type) -> Option<Const> {
        let code = u32::try_from(self.to_const(Type::INT)?.as_integer()?).ok()?;
        match ty {
            Type::BOOL => (code <= 1).then_some(Const::bool(code == 1)),
            Type::CHAR => char::from_u32(code).map(Const::char),
            _ => None,
        }
    }
}

/// The bytes between a quotation's marks, with escapes worked out. `\xNN` is one byte.
pub(super) fn unquote(quotation: &str) -> Result<Cow<'_, [u8]>, String> {
    let mut inner = quotation.chars();
    inner.next();
    inner.next_back();
    let mut rest = inner.as_str();
    if !rest.contains('\\') {
        return Ok(rest.as_bytes().into());
    }
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend_from_slice(plain.as_bytes());
        let first = escape.chars().next().unwrap_or('\\');
        rest = escape.get(first.len_utf8()..).unwrap_or_default();
        let bad = || format!("`\\{}` is not a valid escape", first.escape_debug());
        let hexadecimal = |digits: &str| u32::from_str_radix(digits, 16).ok();
        let c = match first {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            '0' => '\0',
            '\\' | '\'' | '"' | '`' | '‘' | '’' | '“' | '”' => first,
            'x' => {
                bytes.push(rest.get(..2).and_then(hexadecimal).ok_or_else(bad)? as u8);
                rest = &rest[2..];
                continue;
            }
            'u' => {
                let (digits, after) =
                    rest.strip_prefix('{').and_then(|it| it.split_once('}')).ok_or_else(bad)?;
                rest = after;
                hexadecimal(digits).and_then(char::from_u32).ok_or_else(bad)?
            }
            _ => return Err(bad()),
        };
        bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    }
    bytes.extend_from_slice(rest.as_bytes());
    Ok(bytes.into())
}

/// Like [`unquote`], for what must be text.
pub(super) fn unquote_text(quotation: &str) -> Result<Cow<'_, str>, String> {
    let text = match unquote(quotation)? {
        Cow::Borrowed(bytes) => str::from_utf8(bytes).ok().map(Cow::Borrowed),
        Cow::Owned(bytes) => String::from_utf8(bytes).ok().map(Cow::Owned),
    };
    text.ok_or_else(|| "the `\\x` escapes here are not UTF-8; write a character as `\\u{…}`".to_owned())
}
