//! Statements that make records and arrays, and that copy, compare, test and cast references to them.

use quad_ir::{
    Const, EntityRef, Field, Heap, Managed, OnFailure, Op, Operand, Operator, Reg, Shape, Type, TypeId,
};

use super::body::{Body, Role};
use super::branches::Condition;
use super::classes::Habit;
use super::{CELLS, Draw};

use Operator::*;

impl Body<'_> {
    pub fn managed_type(&mut self) -> Type {
        self.rng.pick(&self.plan.classes.references)
    }

    pub fn null(&mut self, ty: Type) -> Operand {
        self.build.literal(super::literal(self.rng, ty))
    }

    /// What a quad does when it fails. One that cannot fail is sometimes unchecked.
    pub fn failure_mode(&mut self, is_safe: bool) -> OnFailure {
        if is_safe && self.rng.chance(15) {
            OnFailure::Fault
        } else {
            self.rng.pick(&self.plan.classes.failure_modes)
        }
    }

    /// Whether to leave out the guard of a quad on objects, which is likelier where a handler may catch its failure.
    pub fn risks_failure(&mut self) -> bool {
        let is_covered =
            self.open_handlers > 0 && self.plan.classes.failure_modes.contains(&OnFailure::Throw);
        self.dares() || is_covered && self.rng.chance(50)
    }

    /// A register or a null that can be used as a `ty`.
    pub fn managed_operand(&mut self, ty: Type) -> Operand {
        if ty.is_nullable() && self.rng.chance(15) {
            return self.null(ty);
        }
        let decls = self.decls;
        let found = self.find(|var| decls.is_subtype(var.ty, ty)).filter(|_| self.rng.chance(85));
        found.unwrap_or_else(|| self.fresh(ty)).into()
    }

    /// A new register of type `ty`. It has a new object of that type or a subtype, and may be null if it can.
    pub fn new_instance(&mut self, ty: Type) -> Reg {
        let (classes, decls) = (&self.plan.classes, self.decls);
        let all = classes.records.iter().chain(&classes.arrays).copied();
        let fitting: Vec<_> = all.filter(|&id| decls.is_subtype(decls.reference_to(id, false), ty)).collect();
        let chosen = self.rng.choice(fitting).or(ty.declared());
        let reg = self.instance_in(chosen.expect("there is a record"), ty);
        if ty.is_nullable() && self.rng.chance(40) {
            let (condition, null) = (self.condition(), self.null(ty));
            self.when(condition, |body| _ = body.build.copy(reg, null));
        }
        self.declare(reg, Role::Free)
    }

    /// A new register of type `ty`, out of scope, with a new `id`.
    pub fn instance_in(&mut self, id: TypeId, ty: Type) -> Reg {
        let (op, operands) = self.constructor(id);
        let exact = self.decls.reference_to(id, false);
        if exact == ty || self.rng.bool() {
            return self.build.define(ty, op, &operands);
        }
        let object = self.build.define(exact, op, &operands);
        self.build.define(ty, Op::Copy, &[object.into()])
    }

    /// A quad that makes an `id`. An array gets at least [`CELLS`] elements.
    pub fn constructor(&mut self, id: TypeId) -> (Op, Vec<Operand>) {
        let dispatch = self.plan.classes.dispatch.as_ref();
        match &self.decls.types[id].shape {
            Shape::Record(fields) => {
                (Op::New(id), fields.iter().map(|it| self.first_value(id, it)).collect())
            }
            Shape::Array(element) if self.rng.chance(30) => {
                (Op::New(id), (0..CELLS).map(|_| self.first_value(id, element)).collect())
            }
            Shape::Array(element) => {
                let length = match self.rng.bool() {
                    true => Operand::int(CELLS as i16),
                    false => {
                        let more = self.small_int(4);
                        self.build.compute(Add, &[more, Operand::int(CELLS as i16)]).into()
                    }
                };
                (Op::NewArray(id, self.failure_mode(true)), vec![self.first_value(id, element), length])
            }
            Shape::Func(_) => {
                (Op::FuncRef(dispatch.expect("only methods have such types").methods[0]), Vec::new())
            }
        }
    }

    /// The value that a new `owner` gets for `field`. It makes only objects of earlier types, so it ends.
    pub fn first_value(&mut self, owner: TypeId, field: &Field) -> Operand {
        let (decls, dispatch) = (self.decls, self.plan.classes.dispatch.as_ref());
        if field.ty.as_managed().is_none() {
            return self.field_value(owner, field);
        }
        let vtable = dispatch.filter(|it| it.is_vtable(field.ty)).and_then(|it| it.vtables.get(&owner));
        if let Some(&vtable) = vtable.filter(|_| self.rng.chance(95)) {
            return self.build.define(decls.globals[vtable].ty, Op::GetGlobal(vtable), &[]).into();
        }
        match (self.find(|var| decls.is_subtype(var.ty, field.ty)), field.ty.declared()) {
            (Some(reg), _) if self.rng.chance(80) => reg.into(),
            (_, Some(id)) if !field.ty.is_nullable() || id < owner && self.rng.bool() => {
                self.instance_in(id, field.ty).into()
            }
            _ => self.null(field.ty),
        }
    }

    /// A value for `field` of an `owner`, which mostly keeps to the field's habit.
    pub fn field_value(&mut self, owner: TypeId, field: &Field) -> Operand {
        match self.plan.classes.habits.get(&field.name).filter(|_| self.rng.chance(95)) {
            Some(&Habit::Constant(value)) => self.build.literal(value),
            Some(Habit::ConstantPerType) => {
                self.build.literal(Const::integer(field.ty, owner.index() as i64 * 100))
            }
            _ => self.operand(field.ty),
        }
    }

    pub fn make_instance(&mut self) {
        let ty = self.managed_type();
        self.fresh(ty);
    }

    /// A second name for an object, or for one of two, perhaps of a wider type.
    pub fn alias_instance(&mut self) {
        let ty = self.managed_type();
        let [first, second] = [(); 2].map(|()| self.managed_operand(ty));
        match self.rng.u32(..4) {
            0 if !first.is_literal() && !second.is_literal() => {
                let operands = [self.truth_value(), first, second];
                self.assign(ty, Op::Compute(Select), &operands);
            }
            1 => _ = self.assign(ty, Op::Copy, &[first]),
            _ => _ = self.one_of(ty, first, second),
        }
    }

    /// A new register of type `ty` that has `first` or `second`.
    pub fn one_of(&mut self, ty: Type, first: Operand, second: Operand) -> Reg {
        let (condition, chosen) = (self.condition(), self.build.define(ty, Op::Copy, &[first]));
        self.when(condition, |body| _ = body.build.copy(chosen, second));
        self.declare(chosen, Role::Free)
    }

    pub fn compare_instances(&mut self) {
        let ty = self.managed_type();
        let (first, second) = (self.register(ty), self.managed_operand(ty));
        if self.rng.bool() {
            let test = self.rng.pick(&[Eq, Ne]);
            let is_same = self.assign_repeatable(Type::BOOL, Op::Compute(test), &[first.into(), second]);
            return self.show(is_same);
        }
        self.when(Condition::new(Eq, first, second), |body| {
            body.read_members(first);
            body.visible_statements();
        });
    }

    /// A test, a cast behind a test of the same type or of a related one, or a cast that may fail and be unused.
    pub fn test_or_cast(&mut self) {
        let (given, decls) = (self.managed_type(), self.decls);
        let object = self.register(given);
        let wanted = self.related_type(given);
        if self.risks_failure() || decls.is_subtype(given, wanted) && self.rng.bool() {
            return self.cast(object, wanted, false);
        }
        let tested = if self.rng.chance(70) { wanted } else { self.related_type(wanted) };
        let is_safe = decls.is_subtype(tested, wanted);
        self.remember(Type::BOOL, Op::Test(tested), &[object.into()]);
        let holds = self.build.define(Type::BOOL, Op::Test(tested), &[object.into()]);
        if self.rng.chance(20) || !is_safe && !self.risks_failure() {
            return self.show(holds);
        }
        let is_changed = self.assignable_now(object) && self.risks_failure();
        if is_changed {
            let other = self.managed_operand(given);
            self.build.copy(object, other);
        }
        self.either(Condition::holds(holds), |body, arm| {
            if arm == 0 {
                body.cast(object, wanted, is_safe && !is_changed);
            }
            let again = body.related_type(tested);
            let again = body.build.define(Type::BOOL, Op::Test(again), &[object.into()]);
            body.show(again);
            body.visible_statements();
        });
    }

    fn assignable_now(&self, reg: Reg) -> bool {
        self.scope.iter().any(|var| var.reg == reg && var.role == Role::Free)
    }

    fn cast(&mut self, object: Reg, wanted: Type, is_safe: bool) {
        for _ in 0..self.rng.u32(1..3) {
            let op = Op::Cast(wanted, self.failure_mode(is_safe));
            let cast = self.build.define(wanted, op, &[object.into()]);
            if self.rng.chance(60) {
                self.declare(cast, Role::Free);
                self.read_members(cast);
            }
        }
    }

    /// Mostly a subtype or a supertype of `ty`, with null or without.
    pub fn related_type(&mut self, ty: Type) -> Type {
        let is_below = |a: Type, b: Type| self.decls.is_subtype(a, b.with_null(true));
        let all = self.plan.classes.references.iter().copied();
        let related: Vec<_> = all.filter(|&it| is_below(it, ty) || is_below(ty, it)).collect();
        self.rng.choice(related).filter(|_| self.rng.chance(85)).unwrap_or_else(|| self.managed_type())
    }

    /// `object` in a register of a type that does not say what it is.
    pub fn widened(&mut self, object: Reg) -> Reg {
        let Some(managed) = self.type_of(object).as_managed() else { return object };
        let ty = Managed { heap: self.rng.pick(&[Heap::Top, Heap::Eq]), ..managed }.into();
        self.build.define(ty, Op::Copy, &[object.into()])
    }

    /// A record that is used and perhaps replaced in a loop, and that escapes on some path or on none.
    pub fn private_instance(&mut self) {
        let id = self.rng.pick(&self.plan.classes.records);
        let ty = self.decls.reference_to(id, self.rng.chance(20));
        let object = self.instance_in(id, ty);
        let work = |body: &mut Self| {
            body.update_members(object);
            match body.rng.u32(..8) {
                // The last trip's object lives on beside this trip's, though one quad made both.
                0..3 => {
                    let old = body.build.define(ty, Op::Copy, &[object.into()]);
                    let (op, operands) = body.constructor(id);
                    body.build.push(op, &[object], &operands);
                    body.update_members(object);
                    body.read_members(old);
                }
                3 => {
                    let condition = body.condition();
                    body.when(condition, |body| {
                        body.declare(object, Role::Fixed);
                        body.statements(3);
                    });
                }
                4 => {
                    let condition = body.condition();
                    body.when(condition, |body| body.update_members(object));
                }
                _ => body.statements(1),
            }
        };
        self.perhaps_repeat(50, work);
        self.read_members(object);
    }
}
