//! The words of Bril that the readers and the writers share.

use std::fmt;

use quad_ir::{Operator, Type};

/// A Bril opcode that is an operator on one type.
pub struct Opcode {
    pub name: &'static str,
    pub operator: Operator,
    pub operand: Type,
}

macro_rules! opcodes {
    ($($ty:ident: $($name:literal $operator:ident),*;)*) => {
        pub const OPCODES: &[Opcode] =
            &[$($(Opcode { name: $name, operator: Operator::$operator, operand: Type::$ty },)*)*];
    };
}

opcodes! {
    LONG: "add" Add, "sub" Sub, "mul" Mul, "div" Div, "eq" Eq, "lt" Lt, "le" Le, "gt" Gt, "ge" Ge;
    BOOL: "not" Not, "and" And, "or" Or;
    DOUBLE: "fadd" Add, "fsub" Sub, "fmul" Mul, "fdiv" Div, "feq" Eq, "flt" Lt, "fle" Le, "fgt" Gt, "fge" Ge;
    CHAR: "ceq" Eq, "clt" Lt, "cle" Le, "cgt" Gt, "cge" Ge, "char2int" ToLong;
    LONG: "int2char" ToChar, "bits2float" Bitcast;
    DOUBLE: "float2bits" Bitcast;
}

/// The opcode that applies `operator` to values of type `ty`, if Bril has one.
pub fn opcode(operator: Operator, ty: Type) -> Option<&'static str> {
    OPCODES
        .iter()
        .find(|opcode| (opcode.operator, opcode.operand) == (operator, ty))
        .map(|opcode| opcode.name)
}

/// Bril's types other than pointers.
pub const SCALARS: [(&str, Type); 4] =
    [("int", Type::LONG), ("bool", Type::BOOL), ("float", Type::DOUBLE), ("char", Type::CHAR)];

/// The letter after a backslash in a character literal, and what it stands for.
pub const ESCAPES: [(char, char); 8] = [
    ('0', '\0'),
    ('a', '\x07'),
    ('b', '\x08'),
    ('t', '\t'),
    ('n', '\n'),
    ('v', '\x0b'),
    ('f', '\x0c'),
    ('r', '\r'),
];

/// What `brili`, which reads a literal as a double, makes of `value`. Just below 2^63 that is no `int`.
pub fn rounded(value: i64) -> Option<i64> {
    i64::try_from(value as f64 as i128).ok()
}

/// The number of pointers around a type, and the type inside them.
pub fn unwrap_pointers(ty: Type) -> (usize, Type) {
    std::iter::successors(Some(ty), |ty| ty.pointee()).enumerate().last().unwrap_or((0, ty))
}

/// Displays a type as Bril text spells it.
#[derive(Clone, Copy)]
pub struct Spelled(pub Type);

impl fmt::Display for Spelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (depth, inner) = unwrap_pointers(self.0);
        let name = SCALARS.iter().find(|&&(_, ty)| ty == inner).map_or("?", |&(name, _)| name);
        (0..depth).try_for_each(|_| f.write_str("ptr<"))?;
        f.write_str(name)?;
        (0..depth).try_for_each(|_| f.write_str(">"))
    }
}
