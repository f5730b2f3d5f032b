//! Sets up the store before any function runs.

use cranelift_entity::EntityRef;

use super::heap::Owner;
use super::linear::{unsigned, within};
use super::outcome::{Outcome, Stop};
use super::slot::Slot;
use super::store::Store;
use super::{Kind, Value};
use crate::eval::evaluate;
use crate::{Const, GlobalSource, Init, InitStep, OnFailure, Placement, Shape, Type, TypeId};

/// What the caller makes for its arguments to refer to.
#[derive(Default)]
pub(super) struct Given {
    pub arrays: Vec<Vec<Const>>,
    pub objects: Vec<(TypeId, Vec<Value>)>,
}

impl Store<'_> {
    /// Sets up globals, memories and tables.
    pub fn instantiate(&mut self, has_host: bool) -> Result<(), Stop> {
        let decls = &self.module.decls;
        for global in decls.globals.values() {
            let has_zero = global.ty.with_null(true) == global.ty;
            let value = match &global.source {
                GlobalSource::Defined(init) => match self.initial(init) {
                    // The run goes on until it needs the global.
                    Err(Stop::External(_)) => Slot::UNSET,
                    value => value?,
                },
                GlobalSource::Imported(_) if has_host && has_zero => Slot::scalar(0),
                GlobalSource::Imported(_) => Slot::UNSET,
            };
            self.globals.push(value);
        }
        for memory in decls.memories.values() {
            self.budget.extend(self.memories.push_mut(Vec::new()), memory.least_bytes(), 0)?;
        }
        for table in decls.tables.values() {
            let entry = table.initial.as_ref().map_or(Ok(Slot::scalar(0)), |init| self.initial(init))?;
            self.budget.extend(self.tables.push_mut(Vec::new()), table.limits.min, entry)?;
        }
        self.place_segments()
    }

    /// Makes the caller's arrays and objects.
    pub fn adopt(&mut self, given: &Given) -> Result<(), Outcome> {
        for array in &given.arrays {
            let reference = self.add_object(array, Owner::Caller).map_err(|stop| stop.at(None))?;
            self.arrays.push(reference);
        }
        for (id, members) in &given.objects {
            let decl = &self.module.decls.types[*id];
            let count = if let Shape::Record(fields) = &decl.shape { fields.len() } else { members.len() };
            let types: Vec<_> =
                decl.shape.fields().iter().cycle().take(count).map(|field| field.ty).collect();
            let misfit =
                || Outcome::BadArguments(format!("the members given for a `{}` do not fit", decl.name));
            let members = self.slots(members, &types).ok_or_else(misfit)?;
            let object = self.new_object(Kind::Instance(*id), &members).map_err(|stop| stop.at(None))?;
            self.objects.push(object);
        }
        Ok(())
    }

    fn place_segments(&mut self) -> Result<(), Stop> {
        let decls = &self.module.decls;
        for segment in &decls.segments.elements {
            let Placement::Active(table, offset) = &segment.placement else { continue };
            let start = unsigned(self.initial(offset)?, decls.tables[*table].address);
            let range = within(self.tables[table.index()].len(), start, segment.items.len() as u64)?;
            for (at, item) in range.zip(&segment.items) {
                self.tables[table.index()][at] = self.initial(item)?;
            }
        }
        for segment in &decls.segments.bytes {
            let Placement::Active(memory, offset) = &segment.placement else { continue };
            let start = unsigned(self.initial(offset)?, decls.memories[*memory].address);
            let bytes = &mut self.memories[memory.index()];
            let range = within(bytes.len(), start, segment.bytes.len() as u64)?;
            bytes[range].copy_from_slice(&segment.bytes);
        }
        Ok(())
    }

    fn initial(&mut self, init: &Init) -> Result<Slot, Stop> {
        if let Init::Untranslated(_) = init {
            return Err(Stop::External("an untranslated initialiser".into()));
        }
        let malformed = || Stop::fault("an initialiser lacks an operand");
        let decls = &self.module.decls;
        // An operator works on the type of the last literal or global, since only integers lead to one.
        let (mut stack, mut ty) = (Vec::new(), Type::INT);
        for step in init.steps() {
            let count = match step {
                InitStep::Compute(_) | InitStep::NewArray(_) => 2,
                InitStep::New(_, count) => count as usize,
                _ => 0,
            };
            let operands: Vec<Slot> = stack.split_off(stack.len().checked_sub(count).ok_or_else(malformed)?);
            stack.push(match step {
                InitStep::Const(value) => {
                    ty = value.ty();
                    Slot::literal(value)
                }
                InitStep::Global(id) => {
                    ty = decls.globals[id].ty;
                    self.global(id)?
                }
                InitStep::Func(id) => Slot::function(id),
                InitStep::Compute(operator) => {
                    let result = evaluate(operator, ty, operands[0].bits, operands[1].bits);
                    Slot::scalar(result.map_err(Stop::Arithmetic)?)
                }
                InitStep::New(id, _) => self.new_object(Kind::Instance(id), &operands)?,
                InitStep::NewArray(id) => self.new_array(id, operands[0], operands[1], OnFailure::Trap)?,
                InitStep::Intrinsic(id) => {
                    return Err(Stop::External(decls.intrinsics[id].name.as_str().into()));
                }
            });
        }
        stack.pop().ok_or_else(malformed)
    }
}
