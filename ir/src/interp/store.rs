//! All state that outlives a call: how it is set up, and how it is shown to the caller.

use cranelift_entity::EntityRef;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Value;
use super::heap::{Heap, Owner};
use super::linear::{unsigned, within};
use super::outcome::{Budget, Stop};
use super::slot::{Handle, Slot};
use crate::{Const, DataId, GlobalId, GlobalSource, Init, Module, Placement, SecondaryMap, Type};

/// What can be seen from outside a program. Objects are numbered as they are reached, so the states of
/// two runs are equal if they have the same shape, whatever else the runs allocated.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {
    /// The results of a run, or the arguments of a [`HostCall`](super::HostCall).
    pub values: Vec<Option<Value>>,
    /// Whether control fell off a fragment's end, so that the values are its live registers.
    pub reached_end: bool,
    /// Each global's name and value.
    pub globals: Vec<(String, Option<Value>)>,
    /// The caller's arrays, then every object that they, the values or the globals lead to. An object
    /// is `None` if it was freed, and a cell if it is unset.
    pub objects: Vec<Option<Vec<Option<Value>>>>,
    /// The bytes of each linear memory.
    pub memories: Vec<Vec<u8>>,
}

pub(super) struct Store<'m> {
    pub module: &'m Module,
    pub budget: Budget,
    pub heap: Heap,
    /// One that the host would have to provide is unset.
    pub globals: Vec<Slot>,
    pub memories: Vec<Vec<u8>>,
    pub tables: Vec<Vec<Slot>>,
    /// The caller's arrays.
    arrays: Vec<Handle>,
    data: SecondaryMap<DataId, Option<Slot>>,
    /// Every vector so far but zero. A slot is too narrow for one.
    vectors: IndexSet<u128, FxBuildHasher>,
}

impl<'m> Store<'m> {
    pub fn new(module: &'m Module, memory_limit: usize) -> Store<'m> {
        Store {
            module,
            budget: Budget(memory_limit),
            heap: Heap::default(),
            globals: Vec::new(),
            memories: Vec::new(),
            tables: Vec::new(),
            arrays: Vec::new(),
            data: SecondaryMap::new(),
            vectors: IndexSet::default(),
        }
    }

    /// Sets up globals, memories, tables and the caller's arrays.
    pub fn instantiate(&mut self, arrays: &[Vec<Const>], has_host: bool) -> Result<(), Stop> {
        let decls = &self.module.decls;
        for global in decls.globals.values() {
            self.globals.push(match &global.source {
                GlobalSource::Defined(init) => self.initial(init).unwrap_or(Slot::UNSET),
                GlobalSource::Imported(_) if has_host => Slot::scalar(0),
                GlobalSource::Imported(_) => Slot::UNSET,
            });
        }
        for memory in decls.memories.values() {
            self.budget.extend(self.memories.push_mut(Vec::new()), memory.least_bytes(), 0)?;
        }
        for table in decls.tables.values() {
            self.budget.extend(self.tables.push_mut(Vec::new()), table.limits.min, Slot::scalar(0))?;
        }
        for array in arrays {
            let reference = self.add_object(array, Owner::Caller)?;
            self.arrays.push(reference.handle());
        }
        self.place_segments()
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

    fn initial(&self, init: &Init) -> Result<Slot, Stop> {
        match *init {
            Init::Const(value) => Ok(Slot::literal(value)),
            Init::Global(id) => self.global(id),
            Init::Func(id) => Ok(Slot::function(id)),
            Init::Untranslated(_) => Err(Stop::External("an untranslated initialiser".into())),
            Init::Expression(_) => todo!(),
        }
    }

    #[inline]
    pub fn global(&self, id: GlobalId) -> Result<Slot, Stop> {
        match self.globals.get(id.index()) {
            Some(&slot) if !slot.is_unset() => Ok(slot),
            _ => Err(Stop::External(format!("@{}", self.module.decls.globals[id].name).into())),
        }
    }

    fn add_object(&mut self, values: &[Const], owner: Owner) -> Result<Slot, Stop> {
        let cells: Vec<Slot> = values.iter().map(|&value| Slot::literal_cell(value)).collect();
        self.heap.add(&cells, owner, &mut self.budget)
    }

    /// A reference to the cells of `id`, which are made on first use.
    pub fn data(&mut self, id: DataId) -> Result<Slot, Stop> {
        if let Some(reference) = self.data[id] {
            return Ok(reference);
        }
        let reference = self.add_object(&self.module.decls.data[id].cells, Owner::Data)?;
        Ok(*self.data[id].insert(reference))
    }

    pub fn vector(&mut self, bits: u128) -> Result<Slot, Stop> {
        if bits == 0 {
            return Ok(Slot::scalar(0));
        }
        let (index, is_new) = self.vectors.insert_full(bits);
        self.budget.take::<[u128; 3]>(is_new.into())?;
        Ok(Slot::scalar(index as u64 + 1))
    }

    pub fn vector_bits(&self, slot: Slot) -> u128 {
        slot.bits.checked_sub(1).map_or(0, |index| self.vectors[index as usize])
    }

    /// The slot for a value from outside, if that is a `ty`.
    pub fn slot(&mut self, value: &Value, ty: Type) -> Option<Slot> {
        match value {
            &Value::Const(value) => (value.ty() == ty).then(|| Slot::literal(value)),
            &Value::Ref { object, offset } if ty.is_ref() => {
                Some(Slot::reference(*self.arrays.get(object as usize)?, offset))
            }
            Value::Func(name) if ty == Type::FUNCREF => {
                self.module.decls.function_named(name).map(Slot::function)
            }
            &Value::Vector(bits) if ty == Type::V128 => self.vector(bits).ok(),
            _ => None,
        }
    }

    /// The value of a slot of type `ty`, unless it is unset. `number` names its object.
    pub fn value(&self, slot: Slot, ty: Type, number: impl FnOnce(Handle) -> u32) -> Option<Value> {
        Some(match ty {
            _ if slot.is_unset() => return None,
            _ if slot.is_undef() => Const::undef(ty).into(),
            _ if slot.handle() != 0 => Value::Ref { object: number(slot.handle()), offset: slot.bits as i64 },
            Type::V128 => Value::Vector(self.vector_bits(slot)),
            Type::FUNCREF if let Some(id) = slot.as_function() => {
                Value::Func(self.module.decls.functions[id].name.clone())
            }
            _ => Const::from_bits(ty, slot.bits).into(),
        })
    }

    /// The values of `slots`, with objects numbered as [`Store::state`] numbers them.
    pub fn values(&self, slots: &[(Slot, Type)]) -> Vec<Option<Value>> {
        let mut walk = Walk::new(self);
        slots.iter().map(|&(slot, ty)| walk.value(slot, ty)).collect()
    }

    pub fn state(&self, slots: &[(Slot, Type)]) -> State {
        let mut walk = Walk::new(self);
        let values = slots.iter().map(|&(slot, ty)| walk.value(slot, ty)).collect();
        let globals = self.module.decls.globals.values().zip(&self.globals);
        let globals =
            globals.map(|(global, &slot)| (global.name.clone(), walk.value(slot, global.ty))).collect();
        State {
            values,
            reached_end: false,
            globals,
            objects: walk.objects(),
            memories: self.memories.clone(),
        }
    }

    /// The values of `slots`, and the objects that they and the caller's arrays lead to.
    pub fn reached_from(&self, slots: &[(Slot, Type)]) -> State {
        let mut walk = Walk::new(self);
        let values = slots.iter().map(|&(slot, ty)| walk.value(slot, ty)).collect();
        State { values, objects: walk.objects(), ..State::default() }
    }
}

/// Numbers objects in the order that they are reached.
struct Walk<'s> {
    store: &'s Store<'s>,
    reached: IndexSet<Handle, FxBuildHasher>,
}

impl<'s> Walk<'s> {
    fn new(store: &'s Store<'s>) -> Walk<'s> {
        Walk { store, reached: store.arrays.iter().copied().collect() }
    }

    fn value(&mut self, slot: Slot, ty: Type) -> Option<Value> {
        self.store.value(slot, ty, |handle| self.reached.insert_full(handle).0 as u32)
    }

    /// The cells of the objects reached so far, and of all that those lead to.
    fn objects(mut self) -> Vec<Option<Vec<Option<Value>>>> {
        let (heap, mut objects) = (&self.store.heap, Vec::new());
        while let Some(&handle) = self.reached.get_index(objects.len()) {
            let value = |&cell: &Slot| self.value(cell, cell.cell_type()?);
            objects.push(heap.cells(handle).map(|cells| cells.iter().map(value).collect()));
        }
        objects
    }
}
