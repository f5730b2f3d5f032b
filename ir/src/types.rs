//! The types of registers, constants and cells.

use std::fmt;

/// The type of a value. The associated constants work as patterns.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    base: Base,
    /// How many `ref<…>` wrap the base.
    depth: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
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
    Any,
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
    pub const REF: Type = Type { base: Base::Any, depth: 1 };

    /// Every type that is spelled as one word, with that word.
    pub const NAMED: [(&'static str, Type); 10] = [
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
    ];

    const fn of(base: Base) -> Type {
        Type { base, depth: 0 }
    }

    /// `ref<self>`, or `None` past 255 levels.
    pub fn reference(self) -> Option<Type> {
        Some(Type { depth: self.depth.checked_add(1)?, ..self })
    }

    /// The `T` of a `ref<T>`. A plain `ref` has none.
    pub fn pointee(self) -> Option<Type> {
        (self.is_ref() && self != Type::REF).then(|| Type { depth: self.depth - 1, ..self })
    }

    /// Whether this is `ref` or `ref<T>`.
    pub const fn is_ref(self) -> bool {
        self.depth > 0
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
        self.is_ref() || matches!(self, Type::FUNCREF | Type::EXTERNREF)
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
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (word, innermost) = Type::NAMED[self.base as usize];
        let wrappers = self.depth - innermost.depth;
        (0..wrappers).try_for_each(|_| f.write_str("ref<"))?;
        f.write_str(word)?;
        (0..wrappers).try_for_each(|_| f.write_str(">"))
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The types that an operator accepts. All `ref` types count as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeSet(u16);

impl TypeSet {
    /// Every type.
    pub const ALL: TypeSet = TypeSet(u16::MAX);

    /// The set of `types`.
    pub const fn of(mut types: &[Type]) -> TypeSet {
        let mut set = 0;
        while let [first, rest @ ..] = types {
            set |= TypeSet::bit(*first);
            types = rest;
        }
        TypeSet(set)
    }

    const fn bit(ty: Type) -> u16 {
        1 << if ty.is_ref() { Base::Any } else { ty.base } as u16
    }

    /// Whether `ty` is in the set.
    pub const fn contains(self, ty: Type) -> bool {
        self.0 & TypeSet::bit(ty) != 0
    }

    /// The types that are in both sets, if there are any.
    pub const fn intersection(self, other: TypeSet) -> Option<TypeSet> {
        if self.0 & other.0 == 0 { None } else { Some(TypeSet(self.0 & other.0)) }
    }

    /// Its one member, if it has no more.
    #[inline]
    pub fn only(self) -> Option<Type> {
        self.0.is_power_of_two().then(|| Type::NAMED[self.0.trailing_zeros() as usize].1)
    }

    /// The members, with `ref` standing for every reference type.
    pub fn iter(self) -> impl Iterator<Item = Type> {
        Type::NAMED.into_iter().map(|(_, ty)| ty).filter(move |&ty| self.contains(ty))
    }
}
