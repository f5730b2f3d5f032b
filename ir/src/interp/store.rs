//! All state that outlives a call, and how it is shown to the caller.

use cranelift_entity::EntityRef;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::heap::{Heap, Owner};
use super::managed::ManagedHeap;
use super::outcome::{Budget, Stop};
use super::slot::{CellType, Slot};
use super::{Kind, Value};
use crate::{Const, DataId, Family, GlobalId, Module, SecondaryMap, Shape, Type, TypeId};

/// What can be seen from outside a program. Objects are numbered as they are reached, so the states of
/// two runs are equal if they have the same shape, whatever else the runs allocated.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {
    /// The results of a run or the exception that ended it, or the arguments of a [`HostCall`](super::HostCall).
    pub values: Vec<Option<Value>>,
    /// Whether control fell off a fragment's end, so that the values are its live registers.
    pub reached_end: bool,
    /// Each global's name and value.
    pub globals: Vec<(String, Option<Value>)>,
    /// The caller's arrays and objects, then every object that they, the values or the globals lead to. An object
    /// is `None` if it was freed, and a cell if it is unset. Fields, elements and payloads count as cells.
    pub objects: Vec<Option<Vec<Option<Value>>>>,
    /// The bytes of each linear memory.
    pub memories: Vec<Vec<u8>>,
}

pub(super) struct Store<'m> {
    pub module: &'m Module,
    pub budget: Budget,
    pub heap: Heap,
    pub managed: ManagedHeap,
    /// One that the host would have to provide is unset.
    pub globals: Vec<Slot>,
    pub memories: Vec<Vec<u8>>,
    pub tables: Vec<Vec<Slot>>,
    /// The caller's arrays.
    pub arrays: Vec<Slot>,
    /// The caller's objects of declared types.
    pub objects: Vec<Slot>,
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
            managed: ManagedHeap::default(),
            globals: Vec::new(),
            memories: Vec::new(),
            tables: Vec::new(),
            arrays: Vec::new(),
            objects: Vec::new(),
            data: SecondaryMap::new(),
            vectors: IndexSet::default(),
        }
    }

    #[inline]
    pub fn global(&self, id: GlobalId) -> Result<Slot, Stop> {
        match self.globals.get(id.index()) {
            Some(&slot) if !slot.is_unset() => Ok(slot),
            _ => Err(Stop::External(format!("@{}", self.module.decls.globals[id].name).into())),
        }
    }

    pub fn add_object(&mut self, values: &[Const], owner: Owner) -> Result<Slot, Stop> {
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
            &Value::Const(value) => {
                // Some types have no null.
                let is_value = value.is_undef() || ty.as_managed().is_none_or(|it| it.is_nullable);
                (is_value && self.module.decls.is_subtype(value.ty(), ty)).then(|| Slot::literal(value))
            }
            &Value::Ref { object, offset } if ty.is_ref() => {
                Some(self.arrays.get(object as usize)?.moved_by(offset as u64))
            }
            &Value::Object { object, .. } => {
                let is_object = ty.as_managed().is_some_and(|it| it.family == Family::Object);
                self.objects.get(object as usize).copied().filter(|&it| is_object && self.is_a(it, ty))
            }
            &Value::Ref { object, offset: 0 } => self.copy_of_array(object, ty.declared()?),
            Value::Func(name) => {
                let decls = &self.module.decls;
                let id = decls.function_named(name)?;
                decls.is_subtype(decls.reference_type(id), ty).then(|| Slot::function(id))
            }
            &Value::Vector(bits) if ty == Type::V128 => self.vector(bits).ok(),
            _ => None,
        }
    }

    /// A new array of the declared type `id`, with the cells of one of the caller's arrays.
    fn copy_of_array(&mut self, array: u32, id: TypeId) -> Option<Slot> {
        let Shape::Array(element) = &self.module.decls.types[id].shape else { return None };
        let (first, ty) = (*self.arrays.get(array as usize)?, CellType::new(element.ty));
        let count = self.heap.cells(first.handle())?.len() as u64;
        let cells = (0..count).map(|index| self.heap.load(first.moved_by(index), ty).ok());
        self.new_object(Kind::Instance(id), &cells.collect::<Option<Vec<_>>>()?).ok()
    }

    /// The slots for values from outside, if those are of these types.
    pub fn slots(&mut self, values: &[Value], types: &[Type]) -> Option<Vec<Slot>> {
        let slots = values.iter().zip(types).map(|(value, &ty)| self.slot(value, ty));
        slots.collect::<Option<_>>().filter(|_| values.len() == types.len())
    }

    /// The value of a slot of type `ty`, unless it is unset. `number` names its object.
    pub fn value(&self, slot: Slot, ty: Type, number: impl FnOnce(Slot) -> u32) -> Option<Value> {
        Some(match ty {
            _ if slot.is_unset() => return None,
            _ if slot.is_undef() => Const::undef(ty).into(),
            _ if let Some(object) = self.managed.get(slot) => {
                Value::Object { object: number(slot.identity()), kind: object.kind }
            }
            _ if slot.handle() != 0 => {
                Value::Ref { object: number(slot.identity()), offset: slot.bits as i64 }
            }
            Type::V128 => Value::Vector(self.vector_bits(slot)),
            _ if ty.as_managed().is_some_and(|it| it.family == Family::Func)
                && let Some(id) = slot.as_function() =>
            {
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
    reached: IndexSet<Slot, FxBuildHasher>,
}

impl<'s> Walk<'s> {
    fn new(store: &'s Store<'s>) -> Walk<'s> {
        Walk { store, reached: store.arrays.iter().chain(&store.objects).copied().collect() }
    }

    fn value(&mut self, slot: Slot, ty: Type) -> Option<Value> {
        self.store.value(slot, ty, |object| self.reached.insert_full(object).0 as u32)
    }

    /// The cells of the objects reached so far, and of all that those lead to.
    fn objects(mut self) -> Vec<Option<Vec<Option<Value>>>> {
        let mut objects = Vec::new();
        while let Some(&object) = self.reached.get_index(objects.len()) {
            objects.push(self.cells(object));
        }
        objects
    }

    fn cells(&mut self, reference: Slot) -> Option<Vec<Option<Value>>> {
        let Store { heap, managed, module, .. } = self.store;
        let Some(object) = managed.get(reference) else {
            let cells = heap.cells(reference.handle())?;
            return Some(cells.iter().map(|&cell| self.value(cell, cell.cell_type()?)).collect());
        };
        let decls = &module.decls;
        let types = match object.kind {
            Kind::Instance(id) => decls.types[id].shape.fields().iter().map(|field| field.ty).collect(),
            Kind::Tagged(tag) => decls.signatures[decls.tags[tag].signature].params.clone(),
            Kind::Failure(_) | Kind::Foreign => Vec::new(),
        };
        // An array's one field stands for all its elements.
        Some(object.cells.iter().zip(types.iter().cycle()).map(|(&cell, &ty)| self.value(cell, ty)).collect())
    }
}
