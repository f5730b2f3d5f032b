//! What is known of the values that reach one place.

use quad_ir::{Const, Declarations, FuncId, GlobalId, Heap, Op, Type};

use crate::transform::program::objects::in_family;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fact {
    /// The narrowest type that the place can be declared with.
    pub ty: Type,
    pub values: Values,
}

/// From few to many. `Func`, `Object` and `Exact` speak only of the values that are not null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Values {
    None,
    /// The literal with these bits.
    Literal(u64),
    Func(FuncId),
    /// The object that this constant global is made with.
    Object(GlobalId),
    /// Whatever this constant global holds.
    Global(GlobalId),
    /// Objects of just this type, and of none below it.
    Exact,
    Any,
}

impl Fact {
    /// That a point of the program can be reached.
    pub const REACHED: Fact = Fact { ty: Type::BOOL, values: Values::Any };

    pub fn none(ty: Type) -> Fact {
        Fact { ty: in_family(ty, Heap::Bottom, false), values: Values::None }
    }

    pub fn any(ty: Type) -> Fact {
        let values = match ty.as_managed().filter(|it| it.heap == Heap::Bottom) {
            Some(bottom) if bottom.is_nullable => Values::Literal(0),
            Some(_) => Values::None,
            None => Values::Any,
        };
        Fact { ty, values }
    }

    pub fn of_literal(value: Const) -> Fact {
        if value.is_undef() {
            return Fact::any(value.ty());
        }
        Fact { ty: in_family(value.ty(), Heap::Bottom, true), values: Values::Literal(value.bits()) }
    }

    pub fn of_function(decls: &Declarations, id: FuncId) -> Fact {
        Fact { ty: decls.reference_type(id), values: Values::Func(id) }
    }

    pub fn is_none(self) -> bool {
        self.values == Values::None
    }

    pub fn is_null(self) -> bool {
        self.literal().is_some() && self.ty.as_managed().is_some()
    }

    /// Whether no further value could change it.
    pub fn is_settled(self) -> bool {
        self.values == Values::Any && self.ty.as_managed().is_none()
    }

    /// Whether no value is of a type below `ty`.
    pub fn is_exact(self) -> bool {
        matches!(self.values, Values::Func(_) | Values::Object(_) | Values::Exact)
            && self.ty.declared().is_some()
    }

    pub fn literal(self) -> Option<Const> {
        if let Values::Literal(bits) = self.values { Some(Const::from_bits(self.ty, bits)) } else { None }
    }

    /// The quad that gives its one value, if that is a function or what a global holds.
    pub fn named(self) -> Option<Op> {
        match self.values {
            Values::Global(id) => Some(Op::GetGlobal(id)),
            Values::Object(id) if !self.ty.is_nullable() => Some(Op::GetGlobal(id)),
            Values::Func(id) if !self.ty.is_nullable() => Some(Op::FuncRef(id)),
            _ => None,
        }
    }

    pub fn is_constant(self) -> bool {
        self.literal().is_some() || self.named().is_some()
    }

    /// The values of both.
    pub fn join(self, other: Fact, decls: &Declarations) -> Fact {
        if self == other || other.is_none() {
            return self;
        }
        if self.is_none() {
            return other;
        }
        let (a, b) = if self.is_null() { (other, self) } else { (self, other) };
        let values = match a.values {
            Values::Global(_) => Values::Any,
            values if b.is_null() => values,
            _ if a.ty.with_null(true) != b.ty.with_null(true) => Values::Any,
            values if values == b.values => values,
            _ if a.is_exact() && b.is_exact() => Values::Exact,
            _ => Values::Any,
        };
        Fact { ty: decls.common_supertype(a.ty, b.ty).unwrap_or(a.ty), values }
    }

    /// The same values, in a place of the type `ty`, which is no narrower.
    pub fn widen(self, ty: Type) -> Fact {
        if self.ty.with_null(true) == ty.with_null(true) { Fact { ty, ..self } } else { Fact::any(ty) }
    }
}
