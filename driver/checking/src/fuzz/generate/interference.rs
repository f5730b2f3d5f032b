//! Two accesses to one place, with something between them that may or may not keep them apart.

use quad_ir::{Access, Op, Operand, Type};

use super::body::{Body, Role};
use super::cells::Cell;
use super::{Draw, Feature};

/// A cell, a global, a field, an element or some bytes.
#[derive(Clone)]
pub(super) struct Place {
    pub load: Op,
    pub store: Op,
    pub operands: Vec<Operand>,
    pub ty: Type,
}

impl Body<'_> {
    /// The rival is the same cell of an object that may be the same one.
    pub fn interfered_cell(&mut self) {
        let Cell { object, index, ty } = self.cell();
        let twin = self.build.define(self.type_of(object), Op::Copy, &[object]);
        let is_direct = self.scope.iter().any(|var| object == var.reg.into() && var.role != Role::Hidden);
        if is_direct && self.rng.chance(60) {
            let (other, condition) = (self.register(self.type_of(object)), self.condition());
            self.when(condition, |body| _ = body.build.copy(twin, other));
        }
        let place = |object| Place { load: Op::Load, store: Op::Store, operands: vec![object, index], ty };
        self.interfere(&place(object), &place(twin.into()));
    }

    fn global_places(&self) -> Vec<Place> {
        let globals = self.decls.globals.iter().filter(|(_, global)| global.mutable);
        let place = |(id, global): (_, &quad_ir::Global)| Place {
            load: Op::GetGlobal(id),
            store: Op::SetGlobal(id),
            operands: Vec::new(),
            ty: global.ty,
        };
        globals.map(place).collect()
    }

    /// Something that may be written and read, if the program has any such thing.
    pub fn any_place(&mut self) -> Option<Place> {
        let place = if self.has(Feature::Objects) && self.rng.chance(60) {
            let id = self.rng.pick(&self.plan.classes.records);
            let object = self.register(self.decls.reference_to(id, false));
            self.member_place(object, true, true)
        } else if self.has(Feature::Memory) && self.rng.bool() {
            let Cell { object, index, ty } = self.cell();
            Some(Place { load: Op::Load, store: Op::Store, operands: vec![object, index], ty })
        } else {
            self.rng.choice(self.global_places())
        };
        place.filter(|place| !place.ty.is_ref())
    }

    pub fn interfered_global(&mut self) {
        let places = self.global_places();
        if let Some((place, rival)) = self.rng.choice(&places).zip(self.rng.choice(&places)) {
            self.interfere(place, rival);
        }
    }

    pub fn interfered_bytes(&mut self) {
        let [place, rival] = [(); 2].map(|()| {
            let ((ty, load), address) = (self.access(), self.address());
            let store = Op::LinearStore(Access { signed: false, ..load });
            Place { load: Op::LinearLoad(load), store, operands: vec![address], ty }
        });
        self.interfere(&place, &rival);
    }

    pub fn interfere(&mut self, place: &Place, rival: &Place) {
        if place.ty.is_ref() || rival.ty.is_ref() {
            return;
        }
        let pair = |body: &mut Self| {
            body.touch(place);
            for _ in 0..body.rng.u32(1..3) {
                match body.rng.u32(..10) {
                    0..3 if body.has(Feature::Calls) => body.call(),
                    3 if body.has(Feature::Externs) => body.external_call(),
                    4 if body.has(Feature::Traps) => body.possible_trap(),
                    5 => body.leave_early(),
                    6 => {
                        let condition = body.condition();
                        body.when(condition, |body| body.touch(rival));
                    }
                    7 if body.has(Feature::Exceptions) => body.possible_throw(),
                    _ => body.touch(rival),
                }
            }
            body.touch(place);
        };
        self.perhaps_repeat(25, pair);
        if self.rng.bool() {
            self.read(place);
        }
    }

    pub fn touch(&mut self, place: &Place) {
        if self.rng.bool() {
            return self.read(place);
        }
        let is_literal = place.ty.as_managed().is_none() && self.rng.bool();
        let value = if is_literal { self.literal(place.ty) } else { self.operand(place.ty) };
        self.write(place, value);
    }

    pub fn write(&mut self, place: &Place, value: Operand) {
        self.build.push(place.store, &[], &[&place.operands[..], &[value]].concat());
    }

    pub fn read(&mut self, place: &Place) {
        let value = self.build.define(place.ty, place.load, &place.operands);
        self.show(value);
        self.declare(value, Role::Free);
    }
}
