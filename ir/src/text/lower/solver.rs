//! Type variables, and what is known of them.

use std::fmt;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::text::classes::Classes;
use crate::text::words::{family_top, preferred};
use crate::{Type, TypeSet};

pub(super) type Var = u32;

pub(super) const INTEGERS: TypeSet = TypeSet::of(&[Type::INT, Type::LONG]);
pub(super) const FLOATS: TypeSet = TypeSet::of(&[Type::FLOAT, Type::DOUBLE]);
pub(super) const WRITTEN: TypeSet =
    TypeSet::of(&[Type::INT, Type::LONG, Type::FLOAT, Type::DOUBLE, Type::BOOL, Type::CHAR]);
pub(super) const REFS: TypeSet = TypeSet::of(&[Type::REF]);

/// Arrays of arrays that nest deeper than this without a written type become plain refs.
const GUESSED_DEPTH: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fact {
    Is(Type),
    Among(TypeSet),
}

impl Fact {
    pub const UNKNOWN: Fact = Fact::Among(TypeSet::ALL);

    #[inline]
    pub fn meet(self, other: Fact) -> Option<Fact> {
        match (self, other) {
            (Fact::Is(a), Fact::Is(b)) => (a == b).then_some(self),
            (Fact::Is(ty), Fact::Among(set)) | (Fact::Among(set), Fact::Is(ty)) => {
                set.contains(ty).then_some(Fact::Is(ty))
            }
            (Fact::Among(a), Fact::Among(b)) => a.intersection(b).map(Fact::from),
        }
    }

    #[inline]
    pub fn may_be(self, set: TypeSet) -> bool {
        match self {
            Fact::Is(ty) => set.contains(ty),
            Fact::Among(own) => own.intersection(set).is_some(),
        }
    }

    #[inline]
    pub fn must_be(self, set: TypeSet) -> bool {
        match self {
            Fact::Is(ty) => set.contains(ty),
            Fact::Among(own) => own.intersection(set) == Some(own),
        }
    }

    /// The type to take if nothing more is learnt.
    #[inline]
    pub fn choice(self) -> Type {
        match self {
            Fact::Is(ty) => ty,
            Fact::Among(set) => match preferred(set) {
                Type::REF => Type::INT.reference().unwrap_or(Type::REF),
                ty => ty,
            },
        }
    }
}

/// Unification knows a managed reference only by its family.
impl From<Type> for Fact {
    #[inline]
    fn from(ty: Type) -> Fact {
        Fact::Is(family_top(ty))
    }
}

impl From<TypeSet> for Fact {
    #[inline]
    fn from(set: TypeSet) -> Fact {
        set.only().filter(|ty| !ty.is_ref()).map_or(Fact::Among(set), Fact::Is)
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut types: Vec<String> = match self {
            Fact::Is(ty) => return ty.fmt(f),
            Fact::Among(set) => set.iter().map(|ty| ty.to_string()).collect(),
        };
        let last = types.pop().unwrap_or_default();
        write!(f, "{}{}{last}", types.join(", "), if types.is_empty() { "" } else { " or " })
    }
}

pub(super) struct Solver(Classes<Fact>);

impl Solver {
    pub fn new(expected: usize) -> Solver {
        Solver(Classes::with_capacity(expected))
    }

    /// Adds `count` unknown variables in a row, and gives the first.
    pub fn unknowns(&mut self, count: usize) -> Var {
        self.0.add_many(count, Fact::UNKNOWN)
    }

    #[inline]
    pub fn fresh(&mut self, fact: impl Into<Fact>) -> Var {
        self.0.add(fact.into())
    }

    #[inline]
    pub fn fact(&mut self, var: Var) -> Fact {
        *self.0.fact(var)
    }

    /// Adds a fact, unless it contradicts what is known. Says whether it did.
    #[inline(always)]
    pub fn restrict(&mut self, var: Var, fact: Fact) -> bool {
        let known = self.0.fact(var);
        known.meet(fact).map(|both| *known = both).is_some()
    }

    /// Gives two variables one type, if they can have one. Says whether they can.
    #[inline]
    pub fn unify(&mut self, a: Var, b: Var) -> bool {
        self.0.join(a, b, Fact::meet)
    }

    /// The type of every variable, if nothing more is learnt.
    pub fn choices(&self) -> Vec<Type> {
        self.0.map(Fact::choice)
    }

    /// Fixes the type of a variable.
    #[inline]
    pub fn settle(&mut self, var: Var) -> Type {
        let fact = self.0.fact(var);
        *fact = Fact::Is(fact.choice());
        fact.choice()
    }

    /// Types the refs that nothing else has, from each access as `(ref, cell)`. One whose cells can all have
    /// one type `T` is a `ref<T>`. Any other is a record, and so a plain `ref`.
    pub fn type_refs(&mut self, accesses: &[(Var, Var)]) {
        // Joining cells can join refs, whose own cells must then be joined before any type is chosen.
        let mut open = 0;
        for _ in 0..GUESSED_DEPTH {
            let count = self.join_cells(accesses).len();
            if std::mem::replace(&mut open, count) == count {
                break;
            }
        }
        for _ in 0..GUESSED_DEPTH {
            let groups = self.join_cells(accesses);
            if groups.is_empty() {
                return;
            }
            for (&object, &cell) in &groups {
                if !groups.contains_key(&self.0.root(cell)) {
                    let ty = self.settle(cell).reference().unwrap_or(Type::REF);
                    self.restrict(object, ty.into());
                }
            }
        }
        for &(object, _) in accesses {
            self.restrict(object, Type::REF.into());
        }
    }

    /// Gives a cell of each ref that is still open.
    fn join_cells(&mut self, accesses: &[(Var, Var)]) -> IndexMap<Var, Var, FxBuildHasher> {
        let mut groups = IndexMap::<Var, (Var, Option<Fact>), FxBuildHasher>::default();
        let mut open = Vec::new();
        for &(object, cell) in accesses {
            let (object, cell) = (self.0.root(object), self.0.root(cell));
            if let Fact::Among(_) = self.fact(object) {
                let fact = self.fact(cell);
                let group = groups.entry(object).or_insert((cell, Some(fact)));
                group.1 = group.1.and_then(|so_far| so_far.meet(fact)).filter(|_| cell != object);
                open.push((object, cell));
            }
        }
        for (object, cell) in open {
            let (first, common) = groups[&object];
            if common.is_none() || !self.unify(first, cell) {
                self.restrict(object, Type::REF.into());
            }
        }
        let groups =
            groups.into_iter().map(|(object, (cell, _))| (self.0.root(object), cell, self.fact(object)));
        groups
            .filter(|(.., fact)| matches!(fact, Fact::Among(_)))
            .map(|(object, cell, _)| (object, cell))
            .collect()
    }
}
