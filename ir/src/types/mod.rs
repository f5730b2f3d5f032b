//! The types of registers, constants and cells.

mod managed;
mod set;

use std::fmt;

use crate::TypeId;
pub use managed::{Family, Heap, Managed};
pub use set::TypeSet;

/// The type of a value. The associated constants work as patterns.
///
/// There are numbers and other scalars, `ref`s to cells, and [`Managed`] references to objects, functions and
/// exceptions. Only the last have subtypes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type(u32);

// From the top, a type's bits are its `Base`, how many `ref<…>` wrap that, and the details of a managed reference.
const BASE_SHIFT: u32 = 28;
const DEPTH_SHIFT: u32 = 20;

/// In the order of [`Type::NAMED`].
#[derive(Clone, Copy)]
enum Base {
    Int,
    Long,
    Float,
    Double,
    Bool,
    Char,
    V128,
    FuncRef,
    ExternRef,
    /// What a plain `ref` points to.
    Cell,
    AnyRef,
    ExnRef,
}

impl Type {
    /// A 32-bit integer.
    pub const INT: Type = Type::of(Base::Int);
    /// A 64-bit integer.
    pub const LONG: Type = Type::of(Base::Long);
    /// A 32-bit IEEE 754 number.
    pub const FLOAT: Type = Type::of(Base::Float);
    /// A 64-bit IEEE 754 number.
    pub const DOUBLE: Type = Type::of(Base::Double);
    /// `true` or `false`.
    pub const BOOL: Type = Type::of(Base::Bool);
    /// A Unicode scalar value.
    pub const CHAR: Type = Type::of(Base::Char);
    /// A 128-bit vector, which only intrinsics compute with.
    pub const V128: Type = Type::of(Base::V128);
    /// A function, or null.
    pub const FUNCREF: Type = Type::of(Base::FuncRef);
    /// A value of the host, or null.
    pub const EXTERNREF: Type = Type::of(Base::ExternRef);
    /// A reference to cells that each hold any type.
    pub const REF: Type = Type(Type::of(Base::Cell).0 | 1 << DEPTH_SHIFT);
    /// Any object, or null.
    pub const ANYREF: Type = Type::of(Base::AnyRef);
    /// An exception that a handler has caught, or null.
    pub const EXNREF: Type = Type::of(Base::ExnRef);

    /// Every type that is spelled as one word, with that word.
    pub const NAMED: [(&'static str, Type); 12] = [
        ("int", Type::INT),
        ("long", Type::LONG),
        ("float", Type::FLOAT),
        ("double", Type::DOUBLE),
        ("bool", Type::BOOL),
        ("char", Type::CHAR),
        ("v128", Type::V128),
        ("funcref", Type::FUNCREF),
        ("externref", Type::EXTERNREF),
        ("ref", Type::REF),
        ("anyref", Type::ANYREF),
        ("exnref", Type::EXNREF),
    ];

    const fn of(base: Base) -> Type {
        Type((base as u32) << BASE_SHIFT)
    }

    const fn base(self) -> u32 {
        self.0 >> BASE_SHIFT
    }

    const fn depth(self) -> u8 {
        (self.0 >> DEPTH_SHIFT) as u8
    }

    /// `ref<self>`, or `None` past 255 levels.
    pub fn reference(self) -> Option<Type> {
        (self.depth() < u8::MAX).then(|| Type(self.0 + (1 << DEPTH_SHIFT)))
    }

    /// The `T` of a `ref<T>`. A plain `ref` has none.
    pub fn pointee(self) -> Option<Type> {
        (self.is_ref() && self != Type::REF).then(|| Type(self.0 - (1 << DEPTH_SHIFT)))
    }

    /// Whether this is `ref` or `ref<T>`.
    pub const fn is_ref(self) -> bool {
        self.depth() > 0
    }

    /// Whether this is `int` or `long`.
    pub const fn is_integer(self) -> bool {
        matches!(self, Type::INT | Type::LONG)
    }

    /// Whether this is `float` or `double`.
    pub const fn is_floating(self) -> bool {
        matches!(self, Type::FLOAT | Type::DOUBLE)
    }

    /// Whether `null` is a value of this type.
    pub const fn is_nullable(self) -> bool {
        self.is_ref() || matches!(self.as_managed(), Some(Managed { is_nullable: true, .. }))
    }

    /// The width of a number or vector.
    pub const fn bits(self) -> Option<u32> {
        match self {
            Type::INT | Type::FLOAT => Some(32),
            Type::LONG | Type::DOUBLE => Some(64),
            Type::V128 => Some(128),
            _ => None,
        }
    }

    /// Writes the type as text does, with `name` for a declared type.
    pub(crate) fn spell(self, f: &mut impl fmt::Write, name: impl Fn(TypeId) -> String) -> fmt::Result {
        let (word, named) = Type::NAMED[self.base() as usize];
        let wrappers = self.depth() - named.depth();
        (0..wrappers).try_for_each(|_| f.write_str("ref<"))?;
        match Type(self.0 - (u32::from(wrappers) << DEPTH_SHIFT)).as_managed() {
            Some(managed) => managed.spell(f, name)?,
            None => f.write_str(word)?,
        }
        (0..wrappers).try_for_each(|_| f.write_str(">"))
    }
}

/// A declared type is shown by its number. [`Declarations::type_name`](crate::Declarations::type_name) has its name.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spell(f, |id| id.to_string())
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
