//! How references, cells and data are held on the machine.

use std::ops::Range;

use indexmap::IndexSet;
use quad_ir::{
    ByteSegment, Const, Data, DataId, Diagnostic, ElementSegment, EntityRef, Export, FuncId, GlobalSource,
    Init, InitStep, Item, Limits, Memory, MemoryId, Module, Op, Placement, SecondaryMap, Shape, SigId,
    Signature, Table, TableId, Type,
};
use rustc_hash::FxHashMap;

use super::{Lowering, link};
use crate::types::top;

/// The largest cell, and the alignment of every object.
const WIDEST_CELL: usize = 8;

/// The bytes of a cell that the reference type `reference` points to.
pub fn cell_bytes(reference: Type) -> usize {
    match reference.pointee() {
        Some(Type::INT | Type::FLOAT | Type::BOOL | Type::CHAR) => 4,
        Some(cell) if top(cell) == Type::FUNCREF => 4,
        _ => WIDEST_CELL,
    }
}

/// The data that the code refers to, as the bytes that follow the runtime's part of memory.
#[derive(Default)]
pub struct Cells {
    bytes: Vec<u8>,
    references: SecondaryMap<DataId, Option<Const>>,
}

impl Cells {
    /// The reference to `data`, which is laid out on first sight.
    pub fn reference(&mut self, id: DataId, data: &Data) -> Const {
        *self.references[id].get_or_insert_with(|| {
            let (serial, address) =
                (id.index() as u64 + 1, link::constant("DATA").bits() + self.bytes.len() as u64);
            for cell in &data.cells {
                self.bytes.extend(&cell.bits().to_le_bytes()[..cell_bytes(data.ty)]);
            }
            self.bytes.resize(self.bytes.len().next_multiple_of(WIDEST_CELL), 0);
            Const::from_bits(Type::LONG, serial << 32 | address)
        })
    }
}

/// The functions whose reference is taken. A reference is a position in it, from 1, and null is 0.
pub struct FunctionTable {
    /// It follows any tables that the program declares.
    pub id: TableId,
    /// Whether anything calls through it.
    pub is_used: bool,
    functions: IndexSet<FuncId>,
    /// The references of the functions that had each signature before lowering.
    by_signature: FxHashMap<SigId, Range<i32>>,
}

impl FunctionTable {
    /// Gives `None` if an intrinsic, a declared type, a test or a cast needs function references as WebAssembly has them.
    pub fn new(module: &Module) -> Option<FunctionTable> {
        let decls = &module.decls;
        let mentions =
            |it: &Signature| it.params.iter().chain(&it.results).any(|&ty| top(ty) == Type::FUNCREF);
        if decls.intrinsics.iter().any(|(_, intrinsic)| mentions(&intrinsic.signature))
            || decls.types.values().any(|decl| {
                matches!(decl.shape, Shape::Func(_))
                    || decl.shape.fields().iter().any(|it| top(it.ty) == Type::FUNCREF)
            })
        {
            return None;
        }
        let mut functions = IndexSet::new();
        for quad in module.functions().flat_map(|(_, func)| func.all_quads()) {
            match quad.op {
                Op::FuncRef(id) => _ = functions.insert(id),
                Op::Test(ty) | Op::Cast(ty, _) if top(ty) == Type::FUNCREF => return None,
                _ => {}
            }
        }
        for global in decls.globals.values() {
            if let GlobalSource::Defined(Init::Func(id)) = global.source {
                functions.insert(id);
            }
        }
        functions.sort_by_key(|&id| decls.functions[id].signature);
        let mut by_signature = FxHashMap::default();
        for (reference, &id) in (1..).zip(&functions) {
            by_signature.entry(decls.functions[id].signature).or_insert(reference..reference).end += 1;
        }
        Some(FunctionTable { id: TableId::new(decls.tables.len()), is_used: false, functions, by_signature })
    }

    pub fn reference(&self, id: FuncId) -> Const {
        Const::int(self.functions.get_index_of(&id).expect("every reference was collected") as i32 + 1)
    }

    /// The references that a call with `signature` may use, unless that is all of them.
    pub fn callable(&self, signature: SigId) -> Option<Range<i32>> {
        let range = self.by_signature.get(&signature).cloned().unwrap_or_default();
        (range.len() < self.functions.len()).then_some(range)
    }
}

impl Lowering {
    pub(super) fn machine_type(&self, ty: Type) -> Type {
        match ty {
            _ if self.table.is_some() && top(ty) == Type::FUNCREF => Type::INT,
            _ if ty.is_ref() => Type::LONG,
            _ => ty,
        }
    }

    /// Null and `undef` become zero.
    pub(super) fn machine_constant(&self, value: Const) -> Const {
        Const::from_bits(self.machine_type(value.ty()), value.bits())
    }

    pub(super) fn machine_signature(&mut self, id: SigId) -> SigId {
        let Signature { params, results, declared } = &self.module.decls.signatures[id];
        let lower = |types: &[Type]| types.iter().map(|&ty| self.machine_type(ty)).collect();
        let lowered = Signature { params: lower(params), results: lower(results), declared: *declared };
        self.module.decls.signatures.intern(lowered)
    }

    /// Finishes the module, once its bodies are lowered.
    pub(super) fn lower_declarations(&mut self) -> Result<(), Diagnostic> {
        for id in self.module.decls.functions.keys() {
            self.module.decls.functions[id].signature =
                self.machine_signature(self.module.decls.functions[id].signature);
        }
        for id in self.module.decls.tags.keys() {
            self.module.decls.tags[id].signature =
                self.machine_signature(self.module.decls.tags[id].signature);
        }
        for id in self.module.decls.types.keys() {
            let mut shape = self.module.decls.types[id].shape.clone();
            match &mut shape {
                Shape::Record(fields) => fields.iter_mut().for_each(|it| it.ty = self.machine_type(it.ty)),
                Shape::Array(element) => element.ty = self.machine_type(element.ty),
                Shape::Func(signature) => *signature = self.machine_signature(*signature),
            }
            self.module.decls.types[id].shape = shape;
        }
        for id in self.module.decls.globals.keys() {
            let mut global = self.module.decls.globals[id].clone();
            global.ty = self.machine_type(global.ty);
            if let GlobalSource::Defined(init) = &mut global.source {
                match (&*init, &self.table) {
                    (&Init::Const(value), _) => *init = Init::Const(self.machine_constant(value)),
                    (&Init::Func(func), Some(table)) => *init = Init::Const(table.reference(func)),
                    _ => {}
                }
                if let Init::Expression(steps) = init {
                    for step in steps {
                        if let InitStep::Const(value) = step {
                            *value = self.machine_constant(*value);
                        }
                    }
                }
            }
            self.module.decls.globals[id] = global;
        }
        self.module.decls.data.clear();
        self.module.decls.must_free = false;
        self.add_table();
        self.linker.memory.map_or(Ok(()), |memory| self.fill_memory(memory))
    }

    fn add_table(&mut self) {
        let Some(table) = self.table.take().filter(|table| table.is_used) else { return };
        let decls = &mut self.module.decls;
        let size = table.functions.len() as u64 + 1;
        decls.tables.push(Table {
            initial: None,
            name: link::fresh_name("functions", |name| decls.tables.values().any(|it| it.name == name)),
            element: Type::FUNCREF,
            address: Type::INT,
            limits: Limits { min: size, max: Some(size) },
            import: None,
        });
        decls.segments.elements.push(ElementSegment {
            name: None,
            placement: Placement::Active(table.id, Init::Const(Const::int(1))),
            element: Type::FUNCREF,
            items: table.functions.into_iter().map(Init::Func).collect(),
        });
    }

    fn fill_memory(&mut self, memory: MemoryId) -> Result<(), Diagnostic> {
        let decls = &mut self.module.decls;
        if decls.exports.iter().any(|export| export.name == "memory") {
            return Err(Diagnostic::error(
                "the runtime must export its memory as `memory`, and that name is taken",
            ));
        }
        decls.exports.push(Export { name: "memory".into(), item: Item::Memory(memory) });

        let (start, bytes) = (link::constant("DATA"), std::mem::take(&mut self.cells.bytes));
        let end = start.bits() + bytes.len() as u64;
        decls.memories[memory].limits.min = end.div_ceil(Memory::PAGE);
        if let Some(top) = self.linker.global("heap_top") {
            decls.globals[top].source = GlobalSource::Defined(Init::Const(Const::from_bits(Type::LONG, end)));
        }
        if !bytes.is_empty() {
            let placement = Placement::Active(memory, Init::Const(start));
            decls.segments.bytes.push(ByteSegment { name: None, placement, bytes });
        }
        Ok(())
    }
}
