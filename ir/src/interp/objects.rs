//! The quads on records and arrays.

use super::Kind;
use super::calls::Machine;
use super::outcome::Stop;
use super::slot::Slot;
use super::stack::Frame;
use super::store::Store;
use crate::{Failure, Family, Field, Heap, Member, OnFailure, Op, Shape, Type, TypeId};

impl<'p> Machine<'p, '_, '_> {
    /// Runs a quad on objects that gives a value, with the passed values as its operands.
    pub fn object_value(&mut self, frame: Frame<'p>, op: Op) -> Result<Slot, Stop> {
        match (op, &self.passed[..]) {
            (Op::New(id), _) => {
                self.make_room(frame, self.passed.len());
                self.store.new_object(Kind::Instance(id), &self.passed)
            }
            (Op::NewArray(id, on_failure), &[value, length]) => {
                self.make_room(frame, usize::try_from(length.bits as i64).unwrap_or(0));
                self.store.new_array(id, value, length, on_failure)
            }
            (Op::GetField(member), &[object]) => self.store.read(member, object, member.index.into()),
            (Op::GetElement(member), &[array, index]) => self.store.read(member, array, index.bits),
            (Op::Length(on_failure), &[array]) => {
                let cells = self.store.cells_of(array, Heap::AnyArray, on_failure)?;
                Ok(Slot::scalar(cells.len() as u64))
            }
            (Op::Test(ty), &[value]) => Ok(Slot::scalar(self.store.is_a(value, ty).into())),
            (Op::Cast(ty, _), &[value]) if self.store.is_a(value, ty) => Ok(value),
            (Op::Cast(_, on_failure), &[value]) => {
                Err(Stop::failed(if value.is_null() { Failure::Null } else { Failure::Cast }, on_failure))
            }
            _ => unreachable!("{op:?} has an instruction of its own"),
        }
    }

    /// Collects garbage, if it is time to, before an object of `count` cells is made in `frame`.
    pub fn make_room(&mut self, frame: Frame<'p>, count: usize) {
        let Store { managed, budget, globals, tables, heap, objects, .. } = &mut *self.store;
        if managed.is_due(count, budget) {
            let running = [&self.stack.slots[..frame.top()], &self.passed, globals, objects];
            let stored = tables.iter().map(Vec::as_slice).chain(heap.all_cells());
            managed.collect(running.into_iter().chain(stored), budget);
        }
    }
}

impl Store<'_> {
    /// Makes an object that holds `values`.
    pub fn new_object(&mut self, kind: Kind, values: &[Slot]) -> Result<Slot, Stop> {
        let object = self.managed.alloc(kind, values.len(), Slot::UNSET, &mut self.budget)?;
        let fields =
            if let Kind::Instance(id) = kind { self.module.decls.types[id].shape.fields() } else { &[] };
        let cells = self.managed.cells_mut(object);
        cells.copy_from_slice(values);
        // An array's one field stands for all its elements.
        cells.iter_mut().zip(fields.iter().cycle()).for_each(|(cell, field)| *cell = packed(field, *cell));
        Ok(object)
    }

    pub fn new_array(
        &mut self,
        id: TypeId,
        value: Slot,
        length: Slot,
        on_failure: OnFailure,
    ) -> Result<Slot, Stop> {
        let length = usize::try_from(length.bits as i64);
        let length = length.map_err(|_| Stop::failed(Failure::NegativeLength, on_failure))?;
        let Shape::Array(element) = &self.module.decls.types[id].shape else {
            return Err(Stop::fault("the type of a new array is no array"));
        };
        self.managed.alloc(Kind::Instance(id), length, packed(element, value), &mut self.budget)
    }

    /// Whether the managed reference `value`, which is in the family of `ty`, is a `ty`.
    pub fn is_a(&self, value: Slot, ty: Type) -> bool {
        let (decls, Some(wanted)) = (&self.module.decls, ty.as_managed()) else { return false };
        match (wanted.family, self.managed.get(value).map(|object| object.kind), value.as_function()) {
            _ if value.is_null() => wanted.is_nullable,
            (Family::Object, Some(Kind::Instance(id)), _) => {
                decls.is_subtype(decls.reference_to(id, false), ty)
            }
            (Family::Func, _, Some(id)) => decls.is_subtype(decls.reference_type(id), ty),
            _ => wanted.heap == Heap::Top,
        }
    }

    /// The cells of an object that is accessed as a `heap`.
    fn cells_of(&self, object: Slot, heap: Heap, on_failure: OnFailure) -> Result<&[Slot], Stop> {
        let wanted = Type::object(heap, false);
        match self.managed.get(object) {
            None => Err(Stop::failed(Failure::Null, on_failure)),
            Some(found) if self.is_a(object, wanted) => Ok(&found.cells),
            Some(found) => {
                let decls = &self.module.decls;
                let (found, wanted) = (found.kind.name(decls), decls.type_name(wanted));
                Err(Stop::fault(format!("an object of type `{found}` is accessed as `{wanted}`")))
            }
        }
    }

    /// Checks an access to cell `index` of `object`, and gives what that holds.
    fn checked_cell(&self, member: Member, object: Slot, index: u64) -> Result<Slot, Stop> {
        let cells = self.cells_of(object, Heap::Declared(member.owner), member.on_failure)?;
        let cell = usize::try_from(index).ok().and_then(|index| cells.get(index));
        cell.copied().ok_or_else(|| Stop::failed(Failure::Bounds, member.on_failure))
    }

    fn read(&self, member: Member, object: Slot, index: u64) -> Result<Slot, Stop> {
        let cell = self.checked_cell(member, object, index)?;
        let packing = self.module.decls.field(member).packing.filter(|_| member.signed);
        let spare = packing.map(|width| 64 - width.bytes() * 8);
        Ok(spare.map_or(cell, |spare| Slot::scalar(((cell.bits as i64) << spare >> spare) as u64)))
    }

    pub fn write(&mut self, member: Member, object: Slot, index: u64, value: Slot) -> Result<(), Stop> {
        self.checked_cell(member, object, index)?;
        self.managed.cells_mut(object)[index as usize] = packed(self.module.decls.field(member), value);
        Ok(())
    }
}

/// What `field` keeps of `value`.
fn packed(field: &Field, value: Slot) -> Slot {
    field.packing.map_or(value, |width| Slot::scalar(value.bits & ((1 << (width.bytes() * 8)) - 1)))
}
