//! Statements on the cells of `alloc`, constant data and globals.

use quad_ir::{Const, Op, Operand, Operator, Reg, Type};

use super::body::{Body, Role};
use super::branches::Condition;
use super::plan::reference_to;
use super::{CELLS, Draw, Feature};

use Operator::*;

/// A cell that may be read and written.
pub(super) struct Cell {
    pub object: Operand,
    pub index: Operand,
    pub ty: Type,
}

impl Body<'_> {
    /// Allocates an object and sets its cells.
    pub fn new_object(&mut self, ty: Type) -> Reg {
        let word = self.plan.word;
        let skipped = if ty != Type::REF && self.rng.chance(20) { self.rng.i64(1..3) } else { 0 };
        let count = self.integer(word, CELLS + skipped);
        let object = self.build.define(ty, Op::Alloc, &[count]);
        for index in 0..CELLS + skipped {
            let value = self.operand(ty.pointee().unwrap_or_else(|| self.plan.fields[index as usize]));
            let index = self.integer(word, index);
            self.build.push(Op::Store, &[], &[object.into(), index, value]);
        }
        if self.plan.frees {
            self.owned.push((object, self.depth));
        }
        self.declare(object, if self.plan.frees { Role::Fixed } else { Role::Free });
        if skipped == 0 {
            return object;
        }
        let distance = self.integer(word, skipped);
        self.derive(Role::Free, Offset, object, distance)
    }

    pub fn allocate(&mut self) {
        let ty = self.rng.pick(&self.plan.references);
        self.new_object(ty);
    }

    fn reference(&mut self) -> Reg {
        let ty = self.rng.pick(&self.plan.references);
        self.register(ty)
    }

    /// A second name for an object, or for one of two.
    pub fn alias(&mut self) {
        let first = self.reference();
        let ty = self.type_of(first);
        let second = self.register(ty);
        match self.rng.u32(..4) {
            0 if self.has(Feature::Operators) => {
                let operands = [self.truth_value(), first.into(), second.into()];
                self.assign(ty, Op::Compute(Select), &operands);
            }
            1 if self.has(Feature::Records) => {
                self.when(Condition::new(Eq, first, second), Self::visible_statements)
            }
            2 => _ = self.assign(ty, Op::Copy, &[first.into()]),
            _ => {
                let condition = self.condition();
                let chosen = self.build.define(ty, Op::Copy, &[first.into()]);
                self.when(condition, |body| _ = body.build.copy(chosen, second));
                self.declare(chosen, Role::Free);
            }
        }
    }

    /// A number below [`CELLS`].
    fn index(&mut self) -> Operand {
        let word = self.plan.word;
        if let Some(index) = self.find(|var| var.role == Role::Index).filter(|_| self.rng.chance(60)) {
            return index.into();
        }
        if self.may_use(And, word) && self.rng.chance(12) {
            let (source, mask) = (self.register(word), self.integer(word, CELLS - 1));
            return self.derive(Role::Index, And, source, mask).into();
        }
        let index = self.rng.pick(&[0, 0, 0, 1, 1, 2, CELLS - 1]);
        self.integer(word, index)
    }

    /// A cell of `object`, reached directly or through a moved reference.
    fn cell_of(&mut self, object: Reg) -> Cell {
        let word = self.plan.word;
        let (index, ty) = match self.type_of(object).pointee() {
            Some(ty) => (self.index(), ty),
            None => {
                let field = self.rng.i64(0..CELLS);
                (self.integer(word, field), self.plan.fields[field as usize])
            }
        };
        if self.rng.chance(70) {
            return Cell { object: object.into(), index, ty };
        }
        let (distance, rest) = match self.build.func.integer(index) {
            Some(index) if self.rng.bool() => {
                let distance = self.rng.i64(-1..=CELLS);
                (self.integer(word, distance), index - distance)
            }
            _ => (index, 0),
        };
        Cell {
            object: self.derive(Role::Hidden, Offset, object, distance).into(),
            index: self.integer(word, rest),
            ty,
        }
    }

    pub fn cell(&mut self) -> Cell {
        let object = self.reference();
        self.cell_of(object)
    }

    pub fn load(&mut self) {
        let Cell { object, index, ty } = self.cell();
        let value = self.assign_repeatable(ty, Op::Load, &[object, index]);
        if self.rng.bool() {
            self.show(value);
        }
    }

    /// A value to leave where others can read it, unless it is an object that would be freed too soon.
    fn storable(&mut self, ty: Type) -> Option<Operand> {
        if !ty.is_ref() || !self.plan.frees {
            return Some(self.operand(ty));
        }
        self.find(|var| var.ty == ty && var.depth <= 1).filter(|_| self.is_main()).map(Into::into)
    }

    pub fn store(&mut self) {
        let Cell { object, index, ty } = self.cell();
        if let Some(value) = self.storable(ty) {
            self.build.push(Op::Store, &[], &[object, index, value]);
            self.remember(ty, Op::Load, &[object, index]);
        }
    }

    /// `p[i] = p[i] + x`, or storing back what was loaded a little earlier.
    pub fn update_cell(&mut self) {
        let Cell { object, index, ty } = self.cell();
        let copy = self.build.define(self.type_of(object), Op::Copy, &[object]).into();
        let value = self.build.define(ty, Op::Load, &[copy, index]);
        let value = self.updated(value);
        self.build.push(Op::Store, &[], &[copy, index, value]);
    }

    pub fn updated(&mut self, old: Reg) -> Operand {
        let ty = self.type_of(old);
        if self.may_use(Add, ty) && self.rng.chance(75) {
            let amount = self.operand(ty);
            return self.build.compute(Add, &[old.into(), amount]).into();
        }
        if !ty.is_ref() {
            self.statement(false);
        }
        old.into()
    }

    /// An access that would fault but for the tests around it.
    pub fn guarded_access(&mut self) {
        let word = self.plan.word;
        let object = self.register(reference_to(word));
        let access = move |body: &mut Self, object: Reg, index: Operand| {
            if body.routine.is_quiet || body.rng.chance(60) {
                body.assign(word, Op::Load, &[object.into(), index]);
            } else {
                let value = body.operand(word);
                body.build.push(Op::Store, &[], &[object.into(), index, value]);
            }
        };
        let guarded: Box<dyn FnOnce(&mut Self)> = if self.has(Feature::Records) && self.rng.bool() {
            let (null, condition) = (self.build.literal(Const::zero(self.type_of(object))), self.condition());
            let maybe = self.build.define(self.type_of(object), Op::Copy, &[null]);
            self.when(condition, |body| _ = body.build.copy(maybe, object));
            let index = self.index();
            Box::new(move |body| {
                body.when(Condition::new(Ne, maybe, null), |body| access(body, maybe, index))
            })
        } else {
            let (index, zero, count) =
                (self.register(word), self.integer(word, 0), self.integer(word, CELLS));
            Box::new(move |body| {
                body.when(Condition::new(Ge, index, zero), |body| {
                    body.when(Condition::new(Lt, index, count), |body| access(body, object, index.into()));
                });
            })
        };
        if self.has(Feature::Loops) && self.rng.chance(40) { self.repeat(guarded) } else { guarded(self) }
    }

    /// A small object that never escapes, and one of whose cells may stay unset. What it holds may escape.
    pub fn private_cell(&mut self) {
        let (word, ty) = (self.plan.word, self.plan.any_type(self.rng));
        let [zero, one, two] = [0, 1, 2].map(|number| self.integer(word, number));
        let first = self.operand(ty);
        let cell = self.build.define(reference_to(ty), Op::Alloc, &[if self.rng.bool() { one } else { two }]);
        let is_late = self.has(Feature::Unset) && !ty.is_ref() && self.rng.chance(40);
        let flag = self.truth_value();
        let flag = self.build.define(Type::BOOL, Op::Copy, &[flag]);
        let flag = Condition::new(Ne, flag, Operand::bool(false));
        if !is_late {
            self.build.push(Op::Store, &[], &[cell.into(), zero, first]);
        }
        if self.plan.frees {
            self.owned.push((cell, self.depth));
        }
        let second = self.operand(ty);
        self.when(flag, |body| _ = body.build.push(Op::Store, &[], &[cell.into(), zero, second]));
        self.statements(2);
        let read = |body: &mut Self| {
            let value = body.assign(ty, Op::Load, &[cell.into(), zero]);
            body.show(value);
        };
        if is_late { self.when(flag, read) } else { read(self) }
    }

    /// A loop that moves a reference along its object.
    pub fn walk_cells(&mut self) {
        let word = self.plan.word;
        let (object, zero, one) =
            (self.register(reference_to(word)), self.integer(word, 0), self.integer(word, 1));
        let cursor = self.build.define(reference_to(word), Op::Copy, &[object.into()]);
        self.repeat(|body| {
            let value = body.build.define(word, Op::Load, &[cursor.into(), zero]);
            if !body.routine.is_quiet && body.rng.bool() {
                let value = body.updated(value);
                body.build.push(Op::Store, &[], &[cursor.into(), zero, value]);
            }
            body.declare(value, Role::Free);
            body.statements(1);
            body.build.push(Op::Compute(Offset), &[cursor], &[cursor.into(), one]);
        });
    }

    /// Keeps a value of another type in a record's cell for a moment.
    pub fn retype_field(&mut self) {
        let record = self.register(Type::REF);
        let (Cell { object, index, ty }, other) = (self.cell_of(record), self.scalar_type());
        let (saved, guest) = (self.build.define(ty, Op::Load, &[object, index]), self.operand(other));
        self.build.push(Op::Store, &[], &[object, index, guest]);
        let value = self.assign(other, Op::Load, &[object, index]);
        self.build.push(Op::Store, &[], &[object, index, saved.into()]);
        self.show(value);
    }

    /// Prints cells that nothing else might show.
    pub fn show_cells(&mut self) {
        for _ in 0..3 {
            let Some(object) = self.find(|var| var.ty.is_ref()) else { return };
            let Cell { object, index, ty } = self.cell_of(object);
            let value = self.build.define(ty, Op::Load, &[object, index]);
            self.show(value);
        }
    }

    /// A load from constant data, or from either that or an object.
    pub fn read_data(&mut self) {
        let Some((id, data)) = self.rng.choice(self.decls.data.iter()) else { return };
        let source = self.build.define(data.ty, Op::DataRef(id), &[]);
        if let Some(object) = self.find(|var| var.ty == data.ty).filter(|_| self.rng.chance(40)) {
            let condition = self.condition();
            self.when(condition, |body| _ = body.build.copy(source, object));
        }
        self.declare(source, Role::Hidden);
        let Cell { object, index, ty } = self.cell_of(source);
        let value = self.assign_repeatable(ty, Op::Load, &[object, index]);
        self.show(value);
    }

    pub fn read_global(&mut self) {
        let Some((id, global)) = self.rng.choice(self.decls.globals.iter()) else { return };
        let value = self.assign_repeatable(global.ty, Op::GetGlobal(id), &[]);
        if self.rng.bool() {
            self.show(value);
        }
    }

    pub fn write_global(&mut self) {
        let Some((id, global)) = self.rng.choice(self.decls.globals.iter()).filter(|(_, it)| it.mutable)
        else {
            return;
        };
        let value = if self.may_use(Add, global.ty) && self.rng.chance(40) {
            let (old, amount) =
                (self.build.define(global.ty, Op::GetGlobal(id), &[]), self.operand(global.ty));
            Some(self.build.compute(Add, &[old.into(), amount]).into())
        } else {
            self.storable(global.ty)
        };
        if let Some(value) = value {
            self.build.push(Op::SetGlobal(id), &[], &[value]);
            self.remember(global.ty, Op::GetGlobal(id), &[]);
        }
    }
}
