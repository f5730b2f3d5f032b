//! Declared types and tags, and which types are subtypes of which.
//!
//! Subtyping is nominal: a type is below the supertype that it names, and two declarations are two types however
//! alike they are. A value of a subtype can be used wherever its supertype is wanted, with no conversion.

use super::{Declarations, Import};
use crate::{Family, FuncId, Heap, Managed, Member, OnFailure, SigId, Type, TypeId, Width};

/// A record, array or function type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TypeDecl {
    /// Its name.
    pub name: String,
    /// What its values hold.
    pub shape: Shape,
    /// The type that it extends.
    pub supertype: Option<TypeId>,
    /// Whether no type may extend it.
    pub is_final: bool,
    /// Whether it is in one recursion group with the type before it. A host that compares types by their
    /// structure compares whole groups, so a type that it can see has to stay in its group.
    pub continues_group: bool,
}

impl TypeDecl {
    /// The most supertypes that a type can have above it.
    pub const MAX_DEPTH: usize = 255;
}

/// What the values of a declared type hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// These fields, starting with those of its supertype.
    Record(Vec<Field>),
    /// Any number of these.
    Array(Field),
    /// A function, whose signature is [declared](super::Signature::declared) as this type.
    Func(SigId),
}

impl Shape {
    /// The fields of a record, or the one that stands for an array's elements.
    pub fn fields(&self) -> &[Field] {
        match self {
            Shape::Record(fields) => fields,
            Shape::Array(element) => std::slice::from_ref(element),
            Shape::Func(_) => &[],
        }
    }

    /// The same, to change.
    pub fn fields_mut(&mut self) -> &mut [Field] {
        match self {
            Shape::Record(fields) => fields,
            Shape::Array(element) => std::slice::from_mut(element),
            Shape::Func(_) => &mut [],
        }
    }
}

/// A field of a record, or the elements of an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// Its name, which is distinct in its record. Elements have none.
    pub name: String,
    /// The type that is read and written. A subtype may narrow it only if it is not mutable.
    pub ty: Type,
    /// For an `int` of which only the low 8 or 16 bits are kept, how many.
    pub packing: Option<Width>,
    /// Whether it can be written once the object is made.
    pub is_mutable: bool,
}

/// A kind of exception.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tag {
    /// Its name.
    pub name: String,
    /// Its parameters are the types of the payload.
    pub signature: SigId,
    /// Its name at the host, if that provides it. Two imported tags may be one and the same.
    pub import: Option<Import>,
}

/// A way in which a quad fails. Where that throws, [`Declarations::failures`] says what is thrown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Failure {
    /// An access through null, a cast of null to a type without it, or a `throw` of a null object.
    Null,
    /// An index outside its array.
    Bounds,
    /// A new array of a negative length.
    NegativeLength,
    /// A cast of a reference that is not null and has another type.
    Cast,
    /// An integer division or remainder by zero.
    Division,
}

impl Failure {
    /// Each one, with its word in text.
    pub const WORDS: [(&'static str, Failure); 5] = [
        ("null", Failure::Null),
        ("bounds", Failure::Bounds),
        ("length", Failure::NegativeLength),
        ("cast", Failure::Cast),
        ("division", Failure::Division),
    ];
}

impl Declarations {
    /// What a quad on objects does when it fails, unless its text says otherwise.
    pub fn usual_failure(&self) -> OnFailure {
        if self.is_throwing { OnFailure::Throw } else { OnFailure::Trap }
    }

    /// The field or the elements that a quad accesses.
    #[inline]
    pub fn field(&self, member: Member) -> &Field {
        &self.types[member.owner].shape.fields()[usize::from(member.index)]
    }

    /// The highest type that has `member`. Two accesses can touch the same state only if they agree on this and
    /// on the index.
    pub fn declarer(&self, member: Member) -> TypeId {
        let has_it = |&id: &TypeId| self.types[id].shape.fields().len() > usize::from(member.index);
        self.ancestors(member.owner).take_while(has_it).last().unwrap_or(member.owner)
    }

    /// The type of `member` in an object of type `object`, which may have narrowed it. A read through null gives no
    /// value, so that a narrower object never gives a wider result.
    pub fn read_type(&self, member: Member, object: Type) -> Type {
        let declared = self.field(member).ty;
        match (object.as_managed().map(|it| it.heap), declared.as_managed()) {
            (Some(Heap::Bottom), Some(ty)) => Managed { heap: Heap::Bottom, is_nullable: false, ..ty }.into(),
            (Some(Heap::Declared(owner)), Some(_)) if self.ancestors(owner).any(|id| id == member.owner) => {
                self.field(Member { owner, ..member }).ty
            }
            _ => declared,
        }
    }

    /// A type and its supertypes, from the bottom up.
    pub fn ancestors(&self, id: TypeId) -> impl Iterator<Item = TypeId> + '_ {
        std::iter::successors(Some(id), |&id| self.types.get(id)?.supertype)
    }

    /// The type of a reference to a value of a declared type.
    pub fn reference_to(&self, id: TypeId, is_nullable: bool) -> Type {
        let family = if let Shape::Func(_) = self.types[id].shape { Family::Func } else { Family::Object };
        Managed { family, heap: Heap::Declared(id), is_nullable }.into()
    }

    /// The type of `func f`.
    pub fn reference_type(&self, func: FuncId) -> Type {
        self.signature(func)
            .declared
            .map_or(Type::FUNCREF.with_null(false), |id| self.reference_to(id, false))
    }

    /// Whether an indirect call that expects `expected` may call a function that has `actual`.
    pub fn fits_signature(&self, actual: SigId, expected: SigId) -> bool {
        let declared = self.signatures[actual].declared.zip(self.signatures[expected].declared);
        actual == expected
            || declared.is_some_and(|(below, above)| self.ancestors(below).any(|id| id == above))
    }

    /// Whether every value of `below` is a value of `above`.
    #[inline]
    pub fn is_subtype(&self, below: Type, above: Type) -> bool {
        below == above
            || below.as_managed().zip(above.as_managed()).is_some_and(|(a, b)| self.is_within(a, b))
    }

    fn is_within(&self, below: Managed, above: Managed) -> bool {
        below.family == above.family
            && below.is_nullable <= above.is_nullable
            && (below.heap == Heap::Bottom || self.heaps_above(below.heap).any(|heap| heap == above.heap))
    }

    /// The narrowest type that holds the values of both, if there is one.
    pub fn common_supertype(&self, a: Type, b: Type) -> Option<Type> {
        if a == b {
            return Some(a);
        }
        let (a, b) = a.as_managed().zip(b.as_managed()).filter(|(a, b)| a.family == b.family)?;
        let (a, b) = if a.heap == Heap::Bottom { (b, a) } else { (a, b) };
        let is_nullable = a.is_nullable || b.is_nullable;
        let mut candidates = self.heaps_above(a.heap).map(|heap| Managed { heap, is_nullable, ..a });
        candidates.find(|&candidate| self.is_within(b, candidate)).map(Type::from)
    }

    /// The type of the values that are of both types. For unrelated managed references that is at most null.
    pub fn common_subtype(&self, a: Type, b: Type) -> Option<Type> {
        if a == b {
            return Some(a);
        }
        let (x, y) = a.as_managed().zip(b.as_managed()).filter(|(x, y)| x.family == y.family)?;
        let is_below = |a: Type, b: Type| self.is_subtype(a, b.with_null(true));
        let heap = if is_below(a, b) {
            x.heap
        } else if is_below(b, a) {
            y.heap
        } else {
            Heap::Bottom
        };
        Some(Managed { heap, is_nullable: x.is_nullable && y.is_nullable, ..x }.into())
    }

    /// `heap` and all above it, from the bottom up.
    fn heaps_above(&self, heap: Heap) -> impl Iterator<Item = Heap> + '_ {
        std::iter::successors(Some(heap), |&heap| match heap {
            Heap::Top => None,
            Heap::Bottom | Heap::Eq => Some(Heap::Top),
            Heap::I31 | Heap::AnyRecord | Heap::AnyArray => Some(Heap::Eq),
            Heap::Declared(id) => self.types.get(id).map(|decl| match (decl.supertype, &decl.shape) {
                (Some(supertype), _) => Heap::Declared(supertype),
                (None, Shape::Record(_)) => Heap::AnyRecord,
                (None, Shape::Array(_)) => Heap::AnyArray,
                (None, Shape::Func(_)) => Heap::Top,
            }),
        })
    }

    /// A type as a message shows it.
    pub fn type_name(&self, ty: Type) -> String {
        let mut text = String::new();
        _ = ty.spell(&mut text, |id| self.types.get(id).map_or_else(|| id.to_string(), |it| it.name.clone()));
        text
    }
}
