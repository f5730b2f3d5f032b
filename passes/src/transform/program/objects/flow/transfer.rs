//! What one quad gives, from what its operands and the fields that it reads may hold.

use quad_ir::{
    Block, Const, Declarations, FuncId, Function, Heap, Managed, Member, Op, Operator, Quad, Type, Width,
    eval,
};
use smallvec::SmallVec;

use super::fact::{Fact, Values};
use super::places::{Place, Places};
use crate::transform::program::objects::{in_family, through};

/// One look at one quad.
pub(super) struct Transfer<'a> {
    decls: &'a Declarations,
    places: &'a Places,
    quad: Quad<'a>,
    operands: SmallVec<[Fact; 3]>,
    /// The places that the answers so far depend on.
    pub reads: SmallVec<[Place; 6]>,
}

impl<'a> Transfer<'a> {
    pub fn new(
        decls: &'a Declarations,
        places: &'a Places,
        id: FuncId,
        func: &Function,
        quad: Quad<'a>,
    ) -> Self {
        let mut this = Transfer { decls, places, quad, operands: SmallVec::new(), reads: SmallVec::new() };
        // Of a call, only the target matters.
        let skipped = if quad.op.callee().is_some() { quad.operands.len() - 1 } else { 0 };
        for &operand in &quad.operands[skipped..] {
            let fact =
                places.operand(id, func, operand).map_or_else(|literal| literal, |place| this.read(place));
            this.operands.push(fact);
        }
        this
    }

    /// Whether [`Transfer::result`] knows this kind of quad.
    pub fn computes(op: Op) -> bool {
        use Op::*;
        matches!(op, Compute(_) | GetGlobal(_) | GetField(_) | GetElement(_) | Length(_) | Test(_) | Cast(..))
    }

    fn read(&mut self, place: Place) -> Fact {
        self.reads.push(place);
        self.places.facts[place]
    }

    /// What the quad defines, or `None` if it never completes.
    pub fn result(&mut self) -> Option<Fact> {
        if self.operands.iter().any(|operand| operand.is_none()) {
            return None;
        }
        let truth = |outcome: Option<bool>| {
            outcome.map_or(Fact::any(Type::BOOL), |it| Fact::of_literal(Const::bool(it)))
        };
        let fact = match self.quad.op {
            Op::Compute(Operator::Select) => self.operands[1].join(self.operands[2], self.decls),
            Op::Compute(test) if test.is_comparison() => truth(self.compare(test)),
            Op::Compute(operator) => self
                .fold(operator)
                .map_or(Fact::any(operator.result_type(self.operands[0].ty)), Fact::of_literal),
            Op::GetGlobal(id) => self.read(self.places.global(id)),
            Op::Test(ty) => match self.passing(ty) {
                passing if passing == self.operands[0].ty => truth(Some(true)),
                passing => truth(Fact::any(passing).is_none().then_some(false)),
            },
            Op::Cast(ty, _) => match (self.operands[0], self.passing(ty)) {
                (given, passing) if passing == given.ty => given,
                (Fact { values: Values::Global(_) | Values::Literal(_), .. }, passing) => Fact::any(passing),
                (given, passing) => given.widen(passing),
            },
            _ if self.operands[0].is_null() => return None,
            Op::GetField(member) | Op::GetElement(member) => self.load(member),
            _ => {
                self.parts().map_or(Fact::any(Type::INT), |it| Fact::of_literal(Const::int(it.len() as i32)))
            }
        };
        Some(fact).filter(|fact| !fact.is_none())
    }

    /// The narrowest type that has those values of the operand that are of the type `wanted`.
    pub fn passing(&self, wanted: Type) -> Type {
        let (decls, given) = (self.decls, self.operands[0]);
        let Some(both) = decls.common_subtype(given.ty, wanted).filter(|&both| both != given.ty) else {
            return given.ty;
        };
        let heap = match both.as_managed() {
            _ if both.with_null(true) == given.ty.with_null(true) => return both,
            _ if given.is_exact() => Heap::Bottom,
            Some(Managed { heap: Heap::Declared(id), .. }) => {
                self.places.inhabited[id].map_or(Heap::Bottom, Heap::Declared)
            }
            _ => return both,
        };
        in_family(both, heap, both.is_nullable())
    }

    /// The successors that a branch or a switch may go to.
    pub fn taken<'b>(&self, targets: &'b [Block]) -> &'b [Block] {
        if self.operands.iter().any(|operand| operand.is_none()) {
            return &[];
        }
        let position = match self.quad.op {
            Op::Branch { test, .. } => self.compare(test).map(|holds| usize::from(!holds)),
            _ => self.operands[0]
                .literal()
                .and_then(Const::as_integer)
                .map(|it| it.try_into().unwrap_or(usize::MAX)),
        };
        position.map_or(targets, |position| std::slice::from_ref(&targets[position.min(targets.len() - 1)]))
    }

    /// What a call through a reference may call.
    pub fn target(&self) -> Fact {
        self.operands[0]
    }

    fn fold(&self, operator: Operator) -> Option<Const> {
        let literals =
            self.operands.iter().map(|operand| operand.literal().filter(|it| !it.ty().is_nullable()));
        eval::fold(operator, &literals.collect::<Option<SmallVec<[Const; 2]>>>()?)
    }

    fn compare(&self, test: Operator) -> Option<bool> {
        let (a, b) = (self.operands[0], self.operands[1]);
        if a.ty.as_managed().is_none() {
            return self.fold(test)?.as_bool();
        }
        let may_both_be_null = a.ty.is_nullable() && b.ty.is_nullable();
        let are_equal = match (a.values, b.values) {
            _ if a == b && a.is_constant() => true,
            (Values::Object(a), Values::Object(b)) if a != b && !may_both_be_null => false,
            _ if (a.is_null() || b.is_null()) && !may_both_be_null => false,
            _ => return None,
        };
        Some(are_equal == (test == Operator::Eq))
    }

    /// What the first operand was made of, if it is the object of a constant global.
    fn parts(&self) -> Option<&'a [Fact]> {
        let Values::Object(id) = self.operands[0].values else { return None };
        self.places.parts.get(&id).map(Vec::as_slice)
    }

    /// A constant may be narrower than the field's type, so the read has to be replaced by it.
    fn load(&mut self, access: Member) -> Fact {
        let (decls, object) = (self.decls, self.operands[0]);
        let member = through(decls, access, object.ty);
        let (field, cell) = (decls.field(member), self.places.cell(member.owner, member.index.into()));
        let is_own = object.ty.declared() == Some(member.owner);
        let position = match self.operands.get(1) {
            Some(index) => index.literal().and_then(|it| usize::try_from(it.as_integer()?).ok()),
            None => Some(member.index.into()),
        };
        let part =
            self.parts().filter(|_| is_own && !field.is_mutable).and_then(|parts| parts.get(position?));
        let held = match part.filter(|part| part.is_constant()) {
            Some(&part) => part,
            None => self.read(if is_own && object.is_exact() { cell.exact } else { cell.below }),
        };
        match (field.packing, held.literal().and_then(Const::as_integer)) {
            _ if held.is_none() => held,
            (Some(width), Some(value)) => Fact::of_literal(unpack(value as i32, width, member.signed)),
            (Some(_), None) => Fact::any(Type::INT),
            _ if held.is_constant() => held,
            _ => held.widen(self.read(self.places.typing(decls, member)).ty),
        }
    }
}

fn unpack(value: i32, width: Width, signed: bool) -> Const {
    let spare = 32 - 8 * width.bytes();
    Const::int(if signed { value << spare >> spare } else { ((value as u32) << spare >> spare) as i32 })
}
