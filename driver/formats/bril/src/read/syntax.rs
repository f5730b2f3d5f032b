//! A Bril program as written, in either syntax.

use std::borrow::Cow;

use quad_ir::{Diagnostic, Position, Type};

use crate::opcodes::SCALARS;

/// Past this many, more errors would not help.
pub const MAX_ERRORS: usize = 100;

pub type Name<'s> = Cow<'s, str>;

pub struct Func<'s> {
    pub name: Name<'s>,
    pub params: Vec<(Name<'s>, Type)>,
    pub result: Option<Type>,
    pub items: Vec<Item<'s>>,
    pub position: Position,
}

pub enum Item<'s> {
    Label(Name<'s>, Position),
    Instr(Instr<'s>),
}

pub struct Instr<'s> {
    pub op: Name<'s>,
    pub dest: Option<Name<'s>>,
    pub ty: Option<Type>,
    pub args: Vec<Name<'s>>,
    pub funcs: Vec<Name<'s>>,
    pub labels: Vec<Name<'s>>,
    pub value: Option<Literal<'s>>,
    pub position: Position,
}

/// What follows `const`. Its meaning depends on the type.
pub enum Literal<'s> {
    /// A number or a `bool`.
    Word(&'s str),
    Quoted(Name<'s>),
}

/// The type `name` inside `depth` pointers.
pub fn named_type(name: &str, depth: usize) -> Result<Type, Diagnostic> {
    match SCALARS.iter().find(|&&(known, _)| known == name) {
        Some(&(_, ty)) => (0..depth)
            .try_fold(ty, |ty, _| ty.reference())
            .ok_or_else(|| Diagnostic::error("a type has more than 255 levels of `ptr`")),
        None if name == "any" => Err(unsupported("dynamic-type", "the type `any`")),
        None => Err(Diagnostic::error(format!("unknown type `{name}`"))
            .with_hint("the types are int, bool, float, char and ptr<T>")),
    }
}

pub fn unsupported(extension: &str, feature: &str) -> Diagnostic {
    Diagnostic::error(format!("{feature} belongs to Bril's {extension} extension, which is not supported"))
}

/// A hint, if `rest` starts with what copying from a page or a terminal leaves behind.
pub fn stray_markup(rest: &str) -> Option<&'static str> {
    match rest.as_bytes() {
        [b'`', b'`', b'`', ..] => Some("this is a Markdown code fence; remove it"),
        [0x1b, ..] => Some("this is a terminal's colour code; save the program without colours"),
        _ => None,
    }
}

/// Turns offsets into positions, in time linear in the source if they are asked for in order.
pub struct Lines<'s> {
    source: &'s str,
    offset: usize,
    line: u32,
    column: u32,
}

impl<'s> Lines<'s> {
    pub fn new(source: &'s str) -> Lines<'s> {
        Lines { source, offset: 0, line: 1, column: 1 }
    }

    pub fn position(&mut self, offset: usize) -> Position {
        if offset < self.offset {
            *self = Lines::new(self.source);
        }
        for &byte in &self.source.as_bytes()[self.offset..offset] {
            if byte == b'\n' {
                (self.line, self.column) = (self.line.saturating_add(1), 1);
            } else if byte & 0xc0 != 0x80 {
                self.column = self.column.saturating_add(1);
            }
        }
        self.offset = offset;
        Position::new(self.line, self.column)
    }
}
