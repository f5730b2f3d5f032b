//! Sets of types, as operators accept them.

use super::{Base, Type};

/// The types that an operator accepts. All `ref` types count as one, and so do the managed references of one family.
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
        1 << if ty.is_ref() { Base::Cell as u32 } else { ty.base() }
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

    /// The members, with `ref` and the top of each family standing for all of their kind.
    pub fn iter(self) -> impl Iterator<Item = Type> {
        Type::NAMED.into_iter().map(|(_, ty)| ty).filter(move |&ty| self.contains(ty))
    }
}
