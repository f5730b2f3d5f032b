//! Two accesses to one place, with something between them that may or may not keep them apart.

use quad_ir::{Access, Op, Operand, Type};

use super::body::{Body, Role};
use super::objects::Cell;
use super::{Draw, Feature};

/// A cell, a global or some bytes.
#[derive(Clone)]
struct Place {
    load: Op,
    store: Op,
    operands: Vec<Operand>,
    ty: Type,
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

    pub fn interfered_global(&mut self) {
        let globals = self.decls.globals.iter().filter(|(_, global)| global.mutable);
        let place = |(id, global): (_, &quad_ir::Global)| Place {
            load: Op::GetGlobal(id),
            store: Op::SetGlobal(id),
            operands: Vec::new(),
            ty: global.ty,
        };
        let places: Vec<Place> = globals.map(place).collect();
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

    fn interfere(&mut self, place: &Place, rival: &Place) {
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
                    _ => body.touch(rival),
                }
            }
            body.touch(place);
        };
        if self.has(Feature::Loops) && self.rng.chance(25) {
            self.repeat(pair)
        } else {
            pair(self)
        }
        if self.rng.bool() {
            self.read(place);
        }
    }

    fn touch(&mut self, place: &Place) {
        if self.rng.bool() {
            return self.read(place);
        }
        let value = if self.rng.bool() { self.literal(place.ty) } else { self.operand(place.ty) };
        self.build.push(place.store, &[], &[&place.operands[..], &[value]].concat());
    }

    fn read(&mut self, place: &Place) {
        let value = self.build.define(place.ty, place.load, &place.operands);
        self.show(value);
        self.declare(value, Role::Free);
    }
}
