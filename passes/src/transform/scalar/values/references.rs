//! What is known of managed references: their types, and what a new object was made of.
//!
//! A fact belongs to a reference's [identity](super::numbers::Numbers::identity), so it holds of every cast of it.

use quad_ir::{Declarations, Heap, Managed, Op, Operator, QuadId, Type, TypeId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::numbers::{Number, Origin};
use super::walk::Walk;
use crate::analysis::Scoped;

#[derive(Clone, Copy, Default)]
struct Facts {
    /// A type that it has, and the last one that it was found not to have.
    is: Option<Type>,
    is_not: Option<Type>,
    /// Its narrowest cast.
    narrowest: Option<Number>,
}

/// An object that this function allocates.
pub(super) struct Fresh {
    pub(super) ty: TypeId,
    /// Its first fields or elements.
    pub(super) parts: SmallVec<[Number; 4]>,
    pub(super) length: Option<Number>,
}

pub(super) struct References {
    facts: Scoped<Number, Facts>,
    pub(super) fresh: FxHashMap<Number, Fresh>,
    /// The operands of each guarded quad whose success has yet to be recorded.
    pub(super) guarded: FxHashMap<QuadId, SmallVec<[Number; 4]>>,
}

impl References {
    pub(super) fn new() -> References {
        let facts = Scoped::new(0, Facts::default());
        References { facts, fresh: FxHashMap::default(), guarded: FxHashMap::default() }
    }

    #[inline]
    pub(super) fn enter(&mut self, span: std::ops::Range<u32>) {
        self.facts.enter(span);
    }

    fn narrow(&mut self, decls: &Declarations, identity: Number, ty: Type) {
        let facts = self.facts.get(identity);
        let is = decls.common_subtype(facts.is.unwrap_or(ty), ty);
        if is != facts.is {
            self.facts.set(identity, Facts { is, ..facts });
        }
    }
}

/// The type of the family of `ty` with this heap type.
fn in_family(ty: Type, heap: Heap, is_nullable: bool) -> Type {
    ty.as_managed().map_or(ty, |managed| Managed { heap, is_nullable, ..managed }.into())
}

impl Walk<'_, '_> {
    /// The narrowest type that a reference is known to have here.
    pub(super) fn known_type(&self, number: Number) -> Type {
        // A number's own type may have been found on another path, so it counts only if a register bears it out.
        let own = self.numbers.ty(number);
        let own = if self.is_at_hand(number) { own } else { in_family(own, Heap::Top, true) };
        let learnt = self.references.facts.get(self.numbers.identity(number)).is;
        learnt.and_then(|learnt| self.cx.decls().common_subtype(own, learnt)).unwrap_or(own)
    }

    pub(super) fn learn_type(&mut self, number: Number, ty: Type) {
        self.references.narrow(self.cx.decls(), self.numbers.identity(number), ty);
    }

    pub(super) fn learn_not_null(&mut self, number: Number) {
        if self.known_type(number).is_nullable() {
            self.learn_type(number, in_family(self.numbers.ty(number), Heap::Top, false));
        }
    }

    /// A number for a register of type `ty` that holds the same reference as `number`.
    #[cold]
    pub(super) fn view(&mut self, number: Number, ty: Type) -> Number {
        let (identity, view) = (self.numbers.identity(number), self.numbers.view(number, ty));
        if self.narrowest(number).is_none_or(|old| self.cx.decls().is_subtype(ty, self.numbers.ty(old))) {
            let facts = self.references.facts.get(identity);
            self.references.facts.set(identity, Facts { narrowest: Some(view), ..facts });
        }
        view
    }

    /// The narrowest cast of a reference that is at hand.
    pub(super) fn narrowest(&self, number: Number) -> Option<Number> {
        let identity = self.numbers.identity(number);
        let candidates = [self.references.facts.get(identity).narrowest, Some(identity)];
        candidates.into_iter().flatten().find(|&it| self.is_at_hand(it))
    }

    /// Whether a reference is of the type `wanted`, if that is known.
    pub(super) fn is_of_type(&self, number: Number, wanted: Type) -> Option<bool> {
        let (decls, identity, known) =
            (self.cx.decls(), self.numbers.identity(number), self.known_type(number));
        if let Some(fresh) = self.references.fresh.get(&identity) {
            return Some(decls.is_subtype(decls.reference_to(fresh.ty, false), wanted));
        }
        if decls.is_subtype(known, wanted) {
            return Some(true);
        }
        let both = decls.common_subtype(known, wanted)?;
        let excluded =
            self.references.facts.get(identity).is_not.unwrap_or(in_family(known, Heap::Bottom, false));
        decls.is_subtype(both, excluded).then_some(false)
    }

    /// The outcome of comparing two references, if their identities or their types settle it.
    #[inline]
    pub(super) fn compare_references(&self, test: Operator, args: &[Number]) -> Option<bool> {
        let (Operator::Eq | Operator::Ne, &[a, b], true) = (test, args, self.jobs.checks) else {
            return None;
        };
        let null = in_family(self.numbers.ty(a).as_managed()?.into(), Heap::Bottom, true);
        let identities = [a, b].map(|it| self.numbers.identity(it));
        let are_same = identities[0] == identities[1]
            || [a, b].iter().all(|&it| self.cx.decls().is_subtype(self.known_type(it), null));
        let are_apart = identities.iter().all(|it| self.references.fresh.contains_key(it))
            || self.is_of_type(a, self.known_type(b)) == Some(false)
            || self.is_of_type(b, self.known_type(a)) == Some(false);
        (are_same || are_apart).then_some(are_same == (test == Operator::Eq))
    }

    /// Records that the `bool` `condition` is `holds`, and what follows for the numbers and references that it tests.
    pub(super) fn assume(&mut self, condition: Number, holds: bool) {
        let (numbers, references, decls) = (&self.numbers, &mut self.references, self.cx.decls());
        self.knowledge.assume(numbers, condition, holds, |part, holds| {
            let Origin::Computed(operation, _) = &numbers.nodes[part].origin else { return };
            // A comparison with null tests for the type that has only null.
            let (tested, ty, holds) = match (operation.op, operation.args()) {
                (Op::Test(ty), &[tested]) => (tested, ty, holds),
                (Op::Compute(test @ (Operator::Eq | Operator::Ne)), &[a, b])
                    if numbers.ty(a).as_managed().is_some()
                        && let Some((tested, _)) =
                            [(a, b), (b, a)].into_iter().find(|it| numbers.constant(it.1).is_some()) =>
                {
                    (tested, in_family(numbers.ty(a), Heap::Bottom, true), holds == (test == Operator::Eq))
                }
                _ => return,
            };
            let identity = numbers.identity(tested);
            if holds {
                return references.narrow(decls, identity, ty);
            }
            references.narrow(decls, identity, in_family(ty, Heap::Top, !ty.is_nullable()));
            if matches!(operation.op, Op::Test(_)) {
                references.facts.set(identity, Facts { is_not: Some(ty), ..references.facts.get(identity) });
            }
        });
    }
}
