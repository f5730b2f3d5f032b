//! Statements that read and write fields and elements, and virtual calls.

use quad_ir::{Callee, Member, Op, Operand, Operator, Reg, Shape, Type, TypeId};

use super::body::{Body, Role};
use super::branches::Condition;
use super::classes::Habit;
use super::interference::Place;
use super::{CELLS, Draw};

use Operator::*;

impl Body<'_> {
    /// An `int` below `count`, which is a power of two, and not negative.
    pub fn small_int(&mut self, count: i16) -> Operand {
        let source = self.register(Type::INT);
        self.derive(Role::Fixed, And, source, Operand::int(count - 1)).into()
    }

    /// A register of a record or an array type.
    fn instance(&mut self, is_nullable: bool) -> Reg {
        let classes = &self.plan.classes;
        let is_array = !classes.arrays.is_empty() && self.rng.chance(30);
        let id = self.rng.pick(if is_array { &classes.arrays } else { &classes.records });
        self.register(self.decls.reference_to(id, is_nullable))
    }

    /// Member `index` of `own`, named through any of the types that have it.
    fn member(&mut self, own: TypeId, index: usize, is_safe: bool) -> Member {
        let owners =
            self.decls.ancestors(own).filter(|&id| self.decls.types[id].shape.fields().len() > index);
        let owner = self.rng.choice(owners.collect::<Vec<_>>()).unwrap_or(own);
        Member { owner, index: index as u16, signed: false, on_failure: self.failure_mode(is_safe) }
    }

    /// Member `index` of `object`, and for an array the element at `position`.
    fn place_at(&mut self, object: Reg, index: usize, position: Operand, is_safe: bool) -> Option<Place> {
        let own = self.type_of(object).declared()?;
        let shape = &self.decls.types[own].shape;
        let (field, member) = (shape.fields().get(index)?, self.member(own, index, is_safe));
        let read = Member { signed: field.packing.is_some() && self.rng.bool(), ..member };
        let (object, ty) = match self.rng.chance(12) {
            true => (self.widened(object).into(), self.decls.field(member).ty),
            false => (object.into(), field.ty),
        };
        Some(match shape {
            Shape::Array(_) => Place {
                load: Op::GetElement(read),
                store: Op::SetElement(member),
                operands: vec![object, position],
                ty,
            },
            _ => Place { load: Op::GetField(read), store: Op::SetField(member), operands: vec![object], ty },
        })
    }

    /// A member of `object` that is to be read, or else written. `is_safe` says that the object is not null.
    pub fn member_place(&mut self, object: Reg, is_written: bool, is_safe: bool) -> Option<Place> {
        let shape = &self.decls.types[self.type_of(object).declared()?].shape;
        let is_unread = |name| matches!(self.plan.classes.habits.get(name), Some(Habit::Unread));
        let fields = shape.fields().iter().enumerate();
        let usable =
            fields.filter(|(_, field)| if is_written { field.is_mutable } else { !is_unread(&field.name) });
        let index = self.rng.choice(usable.map(|(index, _)| index).collect::<Vec<_>>())?;
        let (position, is_within) = match shape {
            Shape::Array(_) if self.risks_failure() => (self.wild_index(), false),
            Shape::Array(_) if self.rng.chance(30) => (self.small_int(CELLS as i16), true),
            _ => (Operand::int(self.rng.pick(&[0, 0, 1, CELLS as i16 - 1])), true),
        };
        self.place_at(object, index, position, is_safe && is_within)
    }

    fn wild_index(&mut self) -> Operand {
        if self.rng.bool() { self.small_int(8) } else { Operand::int(self.rng.pick(&[-1, CELLS as i16, 5])) }
    }

    /// Runs `access` where `object` is not null, or takes the risk. It is told which.
    fn unless_null(&mut self, object: Reg, access: impl FnOnce(&mut Self, Reg, bool)) {
        let ty = self.type_of(object);
        if !ty.is_nullable() || self.risks_failure() {
            return access(self, object, !ty.is_nullable());
        }
        let null = self.null(ty);
        self.when(Condition::new(Ne, object, null), |body| {
            let checked = ty.with_null(false);
            let cast = Op::Cast(checked, body.failure_mode(true));
            let object =
                if body.rng.chance(30) { body.build.define(checked, cast, &[object.into()]) } else { object };
            access(body, object, true);
        });
    }

    /// Shows one or two members of `object`, if its type has any.
    pub fn read_members(&mut self, object: Reg) {
        self.unless_null(object, |body, object, is_safe| {
            for _ in 0..body.rng.u32(1..3) {
                let Some(place) = body.member_place(object, false, is_safe) else { return };
                if !body.type_of(object).is_nullable() && is_safe {
                    body.remember(place.ty, place.load, &place.operands);
                }
                body.read(&place);
            }
        });
    }

    /// Writes one or two members of `object`, perhaps with something made from what they held.
    pub fn update_members(&mut self, object: Reg) {
        self.unless_null(object, |body, object, is_safe| {
            for _ in 0..body.rng.u32(1..3) {
                let Some(place) = body.member_place(object, true, is_safe) else { return };
                let (Op::SetField(member) | Op::SetElement(member)) = place.store else { return };
                let field = body.decls.field(member);
                let is_free = !body.plan.classes.habits.contains_key(&field.name);
                let value = if is_free && field.ty.is_integer() && body.rng.chance(40) {
                    let old = body.build.define(place.ty, place.load, &place.operands);
                    body.updated(old)
                } else {
                    body.field_value(member.owner, field)
                };
                body.write(&place, value);
            }
        });
    }

    pub fn read_member(&mut self) {
        let is_nullable = self.rng.chance(30);
        let object = self.instance(is_nullable);
        self.read_members(object);
    }

    pub fn write_member(&mut self) {
        let is_nullable = self.rng.chance(30);
        let object = self.instance(is_nullable);
        self.update_members(object);
    }

    /// The rival is the same member of what may be the same object, in a register of a supertype.
    pub fn interfered_member(&mut self) {
        let decls = self.decls;
        let subtype =
            self.rng.choice(&self.plan.classes.records).filter(|&&id| decls.types[id].supertype.is_some());
        let object = match subtype {
            Some(&id) => self.register(decls.reference_to(id, false)),
            None => self.instance(false),
        };
        let Some(place) = self.member_place(object, true, true) else { return };
        let (Op::SetField(member) | Op::SetElement(member)) = place.store else { return };
        let above =
            self.member(self.type_of(object).declared().unwrap_or(member.owner), member.index.into(), true);
        let ty = decls.reference_to(above.owner, false);
        let other = if self.rng.bool() { object.into() } else { self.managed_operand(ty) };
        let twin = self.one_of(ty, object.into(), other);
        let position =
            place.operands.get(1).copied().filter(|_| self.rng.chance(70)).unwrap_or(Operand::int(0));
        let is_safe = self.build.func.integer(position) == Some(0);
        let Some(rival) = self.place_at(twin, member.index.into(), position, is_safe) else { return };
        let (place, rival) = if self.rng.chance(35) { (place, rival) } else { (rival, place) };
        if self.rng.bool() {
            return self.interfere(&place, &rival);
        }
        let value = self.operand(rival.ty);
        self.read(&place);
        self.write(&rival, value);
        self.read(&place);
    }

    /// A loop over an array of any short length, which keeps to its bounds or just misses them.
    pub fn array_loop(&mut self) {
        let Some(&id) = self.rng.choice(&self.plan.classes.arrays) else { return };
        let ty = self.decls.reference_to(id, false);
        let (array, made_length) = if self.rng.bool() {
            let given = self.register(ty);
            (self.build.define(ty, Op::Copy, &[given.into()]), None)
        } else {
            let (mut length, value) =
                (self.small_int(4), self.first_value(id, &self.decls.types[id].shape.fields()[0]));
            let may_be_negative = self.risks_failure();
            if may_be_negative {
                length = self.build.compute(Sub, &[length, Operand::int(1)]).into();
            }
            let op = Op::NewArray(id, self.failure_mode(!may_be_negative));
            (self.build.define(ty, op, &[value, length]), Some(length))
        };
        let measure = Op::Length(self.failure_mode(true));
        let length = made_length.filter(|_| self.rng.bool());
        let length = length.unwrap_or_else(|| self.build.define(Type::INT, measure, &[array.into()]).into());
        let misses = self.risks_failure();
        let [early, late, shift] = [(); 3].map(|()| i16::from(misses && self.rng.chance(40)));
        self.over_indices(length, early, late, |body, counter| {
            let position = match shift {
                0 => counter.into(),
                _ => {
                    body.build.compute(body.rng.pick(&[Add, Sub]), &[counter.into(), Operand::int(1)]).into()
                }
            };
            let Some(place) = body.place_at(array, 0, position, !misses) else { return };
            body.read(&place);
            if body.decls.types[id].shape.fields()[0].is_mutable {
                body.touch(&place);
            }
            body.statements(1);
        });
    }

    /// A quad that fails for a good share of the inputs, and whose result is unused.
    pub fn possible_failure(&mut self) {
        let (object, on_failure) = (self.instance(true), self.failure_mode(false));
        let ty = self.type_of(object);
        match (self.rng.u32(..6), ty.declared().filter(|id| self.plan.classes.arrays.contains(id))) {
            (0, Some(_)) => _ = self.build.define(Type::INT, Op::Length(on_failure), &[object.into()]),
            (1, Some(id)) => {
                let operands = [self.small_int(4), Operand::int(1)];
                let length = self.build.compute(Sub, &operands).into();
                let value = self.first_value(id, &self.decls.types[id].shape.fields()[0]);
                self.build.define(ty, Op::NewArray(id, on_failure), &[value, length]);
            }
            (..3, _) => {
                let position = self.wild_index();
                if let Some(place) = self.place_at(object, 0, position, false) {
                    self.build.define(place.ty, place.load, &place.operands);
                }
            }
            _ => {
                let wanted = self.related_type(ty);
                self.build.define(wanted, Op::Cast(wanted, on_failure), &[object.into()]);
            }
        }
    }

    /// An access behind tests of its index, which are right or nearly so.
    pub fn checked_element(&mut self) {
        let Some(&id) = self.rng.choice(&self.plan.classes.arrays) else { return };
        let array = self.register(self.decls.reference_to(id, false));
        let index = if self.rng.bool() { self.register(Type::INT).into() } else { self.small_int(8) };
        let measure = Op::Length(self.failure_mode(true));
        let length = self.build.define(Type::INT, measure, &[array.into()]);
        let is_safe = !self.risks_failure();
        let (lower, upper) = match is_safe {
            true => self.rng.pick(&[(Some(0), Lt), (None, Ult)]),
            false => self.rng.pick(&[(None, Lt), (Some(-1), Lt), (Some(0), Le), (None, Ule)]),
        };
        let access = |body: &mut Self| {
            body.when(Condition::new(upper, index, length), |body| {
                if let Some(place) = body.place_at(array, 0, index, is_safe) {
                    body.read(&place);
                }
            });
        };
        match lower {
            Some(least) => self.when(Condition::new(Ge, index, Operand::int(least)), access),
            None => access(self),
        }
    }

    /// `object.vtable.method(object, x)`, from a routine that comes after the methods.
    pub fn virtual_call(&mut self) {
        let Some(dispatch) = self.plan.classes.dispatch.as_ref() else { return };
        if self.index < dispatch.methods.len() || !self.affords(&self.plan.routines[..dispatch.methods.len()])
        {
            return;
        }
        let Shape::Func(signature) = self.decls.types[dispatch.method_types[0]].shape else { return };
        let object = self.managed_operand(self.decls.reference_to(dispatch.root, false));
        let mut target = object;
        for _ in ["vtable", "method"] {
            let own = self.type_of(target).declared().unwrap_or(dispatch.root);
            let read = Op::GetField(self.member(own, 0, true));
            target = self.build.define(self.decls.types[own].shape.fields()[0].ty, read, &[target]).into();
        }
        let operands = [object, self.operand(self.plan.word), target];
        let result = self.assign(self.plan.word, Op::Call(Callee::Ref(signature)), &operands);
        self.show(result);
    }

    /// Shows members that nothing else might.
    pub fn show_instances(&mut self) {
        for _ in 0..3 {
            let Some(object) = self.find(|var| var.ty.declared().is_some()) else { return };
            self.read_members(object);
        }
    }
}
