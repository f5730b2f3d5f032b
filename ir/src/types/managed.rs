//! Managed references: to objects, functions, values of the host and exceptions.
//!
//! Unlike a `ref`, such a reference points at a whole thing that is never freed, and has subtypes:
//!
//! ```text
//!               anyref                    funcref            externref     exnref
//!                 │                          │
//!               eqref                  declared function
//!       ┌─────────┼─────────┐              types
//!    i31ref   structref   arrayref
//!                 │         │
//!        declared records   declared arrays
//! ```
//!
//! Each family also has a bottom type, whose only value is null. Every type comes with null and without.

use std::fmt;

use cranelift_entity::EntityRef;

use super::{Base, Type};
use crate::TypeId;

/// Which hierarchy a managed reference is in. No type of one is a subtype of another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    /// Records, arrays and small integers.
    Object,
    /// Functions.
    Func,
    /// Values of the host.
    Extern,
    /// Exceptions that have been caught.
    Exception,
}

/// What a managed reference points to, within its family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Heap {
    /// Anything.
    Top,
    /// Nothing.
    Bottom,
    /// Any object that can be compared.
    Eq,
    /// An integer of 31 bits that stands in for an object.
    I31,
    /// Any record.
    AnyRecord,
    /// Any array.
    AnyArray,
    /// This type, or one below it.
    Declared(TypeId),
}

/// The parts of the type of a managed reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Managed {
    /// Its hierarchy.
    pub family: Family,
    /// Its place in that.
    pub heap: Heap,
    /// Whether it may be null.
    pub is_nullable: bool,
}

// The low bits of a `Type`: a flag, and under it the heap type's index in `ABSTRACT` or, past those, its `TypeId`.
const NON_NULL: u32 = 1 << 19;
const ABSTRACT: [Heap; 6] = [Heap::Top, Heap::Bottom, Heap::Eq, Heap::I31, Heap::AnyRecord, Heap::AnyArray];

impl Managed {
    /// The most types that a module can declare.
    pub const MAX_DECLARED: usize = NON_NULL as usize - ABSTRACT.len();

    /// The word for each nullable type that is not declared. A `!` after it leaves null out.
    pub const WORDS: [(&'static str, Family, Heap); 12] = [
        ("anyref", Family::Object, Heap::Top),
        ("eqref", Family::Object, Heap::Eq),
        ("i31ref", Family::Object, Heap::I31),
        ("structref", Family::Object, Heap::AnyRecord),
        ("arrayref", Family::Object, Heap::AnyArray),
        ("nullref", Family::Object, Heap::Bottom),
        ("funcref", Family::Func, Heap::Top),
        ("nullfuncref", Family::Func, Heap::Bottom),
        ("externref", Family::Extern, Heap::Top),
        ("nullexternref", Family::Extern, Heap::Bottom),
        ("exnref", Family::Exception, Heap::Top),
        ("nullexnref", Family::Exception, Heap::Bottom),
    ];

    /// A declared type is its name, with a `?` if it may be null.
    pub(super) fn spell(self, f: &mut impl fmt::Write, name: impl Fn(TypeId) -> String) -> fmt::Result {
        if let Heap::Declared(id) = self.heap {
            return write!(f, "{}{}", name(id), if self.is_nullable { "?" } else { "" });
        }
        let named = Managed::WORDS.iter().find(|it| (it.1, it.2) == (self.family, self.heap));
        write!(f, "{}{}", named.map_or("anyref", |it| it.0), if self.is_nullable { "" } else { "!" })
    }
}

impl From<Managed> for Type {
    #[inline]
    fn from(Managed { family, heap, is_nullable }: Managed) -> Type {
        let base = match family {
            Family::Object => Base::AnyRef,
            Family::Func => Base::FuncRef,
            Family::Extern => Base::ExternRef,
            Family::Exception => Base::ExnRef,
        };
        let code = match heap {
            Heap::Declared(id) => ABSTRACT.len() + id.index(),
            heap => ABSTRACT.iter().position(|&known| known == heap).unwrap_or(0),
        };
        assert!(code < NON_NULL as usize, "readers refuse more types than a `Type` can name");
        Type(Type::of(base).0 | code as u32 | if is_nullable { 0 } else { NON_NULL })
    }
}

impl Type {
    /// A reference to an object.
    #[inline]
    pub fn object(heap: Heap, is_nullable: bool) -> Type {
        Managed { family: Family::Object, heap, is_nullable }.into()
    }

    /// Its parts, if it is a managed reference.
    #[inline]
    pub const fn as_managed(self) -> Option<Managed> {
        let family = match Type(self.0 & !(2 * NON_NULL - 1)) {
            Type::ANYREF => Family::Object,
            Type::FUNCREF => Family::Func,
            Type::EXTERNREF => Family::Extern,
            Type::EXNREF => Family::Exception,
            _ => return None,
        };
        let code = (self.0 & (NON_NULL - 1)) as usize;
        let heap = match code.checked_sub(ABSTRACT.len()) {
            Some(index) => Heap::Declared(TypeId::from_index(index as u32)),
            None => ABSTRACT[code],
        };
        Some(Managed { family, heap, is_nullable: self.0 & NON_NULL == 0 })
    }

    /// The declared type that it refers to, if any.
    #[inline]
    pub fn declared(self) -> Option<TypeId> {
        if let Heap::Declared(id) = self.as_managed()?.heap { Some(id) } else { None }
    }

    /// This type with another declared type in place of the one that it names, even inside `ref<…>`.
    #[inline]
    pub(crate) fn map_declared(self, map: impl FnOnce(TypeId) -> TypeId) -> Type {
        let code = self.0 & (NON_NULL - 1);
        let Some(index) = code.checked_sub(ABSTRACT.len() as u32) else { return self };
        Type(self.0 - index + map(TypeId::from_index(index)).as_u32())
    }

    /// This type with null or without it, if it is a managed reference, and else itself.
    #[inline]
    pub fn with_null(self, is_nullable: bool) -> Type {
        self.as_managed().map_or(self, |managed| Managed { is_nullable, ..managed }.into())
    }
}
