//! Modules that call the exports of a `subject`, and give the host's digest all that they can see.
//!
//! A driver starts with its subject's types. So it can import anything, look inside records, and fails to link or
//! sees other types if optimising has changed them.

use std::collections::BTreeMap;

use wasm_encoder::{
    AbstractHeapType, BlockType, CodeSection, ElementSection, Elements, EntityType, ExportKind,
    ExportSection, Function, FunctionSection, HeapType, ImportSection, Instruction as I, MemArg,
    MemArgTarget, RefType, TypeSection, ValType,
    reencode::{Reencode, RoundtripReencoder},
};
use wasmparser::{CompositeInnerType, ExternalKind, Parser, Payload, StorageType, TypeRef};

// The driver's first functions are the host's.
const MIX: u32 = 0;
const LOG: u32 = 1;
const REFERENCE: u32 = 2;
const WHICH: u32 = 3;
const ATTEMPT: u32 = 4;
const STATE: u32 = 5;

pub type Code = Vec<I<'static>>;

/// The types and the exports of a module.
#[derive(Clone, Default)]
pub struct Interface {
    section: TypeSection,
    types: Vec<CompositeInnerType>,
    pub exports: BTreeMap<String, EntityType>,
    /// Whether the module was promised a closed world, so that a driver must not ask for its types.
    pub is_closed: bool,
}

impl Interface {
    pub fn of(binary: &[u8]) -> Interface {
        let (mut this, mut items) = (Interface::default(), Vec::new());
        for payload in Parser::new(0).parse_all(binary) {
            match payload.unwrap() {
                Payload::TypeSection(it) => {
                    RoundtripReencoder.parse_type_section(&mut this.section, it.clone()).unwrap();
                    let types = all(it).flat_map(wasmparser::RecGroup::into_types);
                    this.types.extend(types.map(|ty| ty.composite_type.inner));
                }
                Payload::ImportSection(it) => items.extend(all(it.into_imports()).map(|it| it.ty)),
                Payload::FunctionSection(it) => items.extend(all(it).map(TypeRef::Func)),
                Payload::TableSection(it) => items.extend(all(it).map(|it| TypeRef::Table(it.ty))),
                Payload::MemorySection(it) => items.extend(all(it).map(TypeRef::Memory)),
                Payload::GlobalSection(it) => items.extend(all(it).map(|it| TypeRef::Global(it.ty))),
                Payload::ExportSection(it) => {
                    for export in all(it).filter(|it| it.kind != ExternalKind::Tag) {
                        let mut alike = items.iter().filter(|&&item| kind(item) == export.kind);
                        let ty = RoundtripReencoder.entity_type(*alike.nth(export.index as usize).unwrap());
                        this.exports.insert(export.name.to_owned(), ty.unwrap());
                    }
                }
                _ => {}
            }
        }
        this
    }

    /// The parameters and the results of an exported function, or the value of a global as if it were one.
    pub fn signature(&self, name: &str) -> [Vec<ValType>; 2] {
        match self.exports[name] {
            EntityType::Function(ty) if let CompositeInnerType::Func(it) = &self.types[ty as usize] => {
                [it.params(), it.results()].map(|list| list.iter().map(|&ty| convert(ty)).collect())
            }
            EntityType::Global(global) => [Vec::new(), vec![global.val_type]],
            _ => Default::default(),
        }
    }

    /// Code that pushes some value of a type, if there is a simple way to make one.
    pub fn any_value(&self, ty: ValType, number: i64) -> Option<Code> {
        use AbstractHeapType::{Any, Eq, Extern, I31};
        let small = I::I32Const(number as i32 & 3);
        Some(match ty {
            ValType::I32 => vec![I::I32Const(number as i32)],
            ValType::I64 => vec![I::I64Const(number)],
            ValType::F32 => vec![I::F32Const((number as f32 / 4.0).into())],
            ValType::F64 => vec![I::F64Const((number as f64 / 4.0).into())],
            ValType::V128 => vec![I::V128Const(number.into())],
            ValType::Ref(RefType { nullable, heap_type }) => match heap_type {
                _ if nullable && number == 0 => vec![I::RefNull(heap_type)],
                HeapType::Abstract { ty: Any | Eq | I31, .. } => vec![small, I::RefI31],
                HeapType::Abstract { ty: Extern, .. } => host_reference(number as u32 & 3),
                HeapType::Concrete(index) => match &self.types[index as usize] {
                    CompositeInnerType::Struct(it) if it.fields.iter().all(has_default) => {
                        vec![I::StructNewDefault(index)]
                    }
                    CompositeInnerType::Array(it) if has_default(&it.0) => {
                        vec![small, I::ArrayNewDefault(index)]
                    }
                    _ => vec![nullable.then_some(I::RefNull(heap_type))?],
                },
                _ => vec![nullable.then_some(I::RefNull(heap_type))?],
            },
        })
    }
}

/// Code that pushes the host's value with this number.
pub fn host_reference(number: u32) -> Code {
    vec![I::I32Const(number as i32), I::Call(REFERENCE), I::RefAsNonNull]
}

pub struct Driver<'a> {
    subject: &'a Interface,
    types: TypeSection,
    next_type: u32,
    imports: ImportSection,
    /// The index of each import from the subject.
    indices: BTreeMap<&'a str, u32>,
    next_function: u32,
    functions: FunctionSection,
    code: CodeSection,
    steps: ExportSection,
    /// The function that notes an `anyref`.
    note_object: u32,
}

impl<'a> Driver<'a> {
    pub fn new(subject: &'a Interface, wants: impl Fn(&str) -> bool) -> Driver<'a> {
        use ValType::{I32, I64};
        let (imports, indices, functions, code, steps) = Default::default();
        let (types, next_type) = (subject.section.clone(), subject.types.len() as u32);
        let (next_function, note_object) = (0, 0);
        let mut this = Driver {
            subject,
            types,
            next_type,
            imports,
            indices,
            next_function,
            functions,
            code,
            steps,
            note_object,
        };
        let host: [(_, &[_], &[_]); 6] = [
            ("mix", &[I64], &[]),
            ("log", &[I32], &[]),
            ("reference", &[I32], &[ValType::EXTERNREF]),
            ("which", &[ValType::EXTERNREF], &[I32]),
            ("attempt", &[ValType::FUNCREF; 2], &[]),
            ("state", &[], &[]),
        ];
        for (name, params, results) in host {
            let ty = this.add_type(params, results);
            this.imports.import("host", name, EntityType::Function(ty));
        }
        let mut counts = [host.len() as u32, 0, 0, 0];
        for (name, &ty) in subject.exports.iter().filter(|(name, _)| wants(name)) {
            this.imports.import("subject", name, ty);
            let count = &mut counts[match ty {
                EntityType::Table(_) => 1,
                EntityType::Memory(_) => 2,
                EntityType::Global(_) => 3,
                _ => 0,
            }];
            this.indices.insert(name, std::mem::replace(count, *count + 1));
        }
        (this.next_function, this.note_object) = (counts[0], counts[0]);
        this.add_note_object();
        this
    }

    /// Adds a function that calls an export, or reads a global, and notes the results.
    pub fn call(&mut self, name: &str, mut code: Code) -> u32 {
        let (index, [_, results]) = (self.indices[name], self.subject.signature(name));
        let is_global = matches!(self.subject.exports[name], EntityType::Global(_));
        code.push(if is_global { I::GlobalGet(index) } else { I::Call(index) });
        code.extend(results.into_iter().rev().flat_map(|ty| self.note(ty, I::I32Const(2))));
        self.add_function(&[], code)
    }

    /// Adds a function that sets a global, and has the host attempt `action`.
    pub fn attempt(&mut self, (global, value): (&str, i32), action: u32, callback: u32) -> u32 {
        let set = [I::I32Const(value), I::GlobalSet(self.indices[global])];
        self.add_function(
            &[],
            [&set[..], &[I::RefFunc(action), I::RefFunc(callback), I::Call(ATTEMPT)]].concat(),
        )
    }

    /// Adds a function that notes the globals, memories and tables of the subject and the host.
    pub fn state(&mut self) -> u32 {
        let mut code = vec![I::Call(STATE)];
        for (&name, &index) in &self.indices {
            // Runs `body` for each multiple of `stride` below `limit`, which local 0 holds.
            let each = |limit: &[I<'static>], stride, body: Code| {
                let start = [I::I64Const(0), I::LocalSet(0), I::Loop(BlockType::Empty), I::LocalGet(0)];
                let step = [
                    I::LocalGet(0),
                    I::I64Const(stride),
                    I::I64Add,
                    I::LocalSet(0),
                    I::Br(1),
                    I::End,
                    I::End,
                ];
                [&start, limit, &[I::I64LtU, I::If(BlockType::Empty)], &body, &step].concat()
            };
            let widths = |is_wide| if is_wide { [I::Nop, I::Nop] } else { [I::I64ExtendI32U, I::I32WrapI64] };
            code.extend(match self.subject.exports[name] {
                EntityType::Global(it) => {
                    [vec![I::GlobalGet(index)], self.note(it.val_type, I::I32Const(2))].concat()
                }
                EntityType::Table(it) => {
                    let [widen, narrow] = widths(it.table64);
                    let get = vec![I::LocalGet(0), narrow, I::TableGet(index)];
                    let note = self.note(it.element_type.into(), I::I32Const(1));
                    each(&[I::TableSize(index), widen], 1, [get, note].concat())
                }
                EntityType::Memory(it) => {
                    let [widen, narrow] = widths(it.memory64);
                    let load = [
                        I::LocalGet(0),
                        narrow,
                        I::I64Load(MemArg {
                            offset: 0,
                            align: 0,
                            target: MemArgTarget::Memory(index),
                            ordering: None,
                        }),
                    ];
                    let note = [I::LocalGet(0), I::I64Xor, I::Call(MIX), I::End];
                    let body =
                        [&load[..], &[I::I64Eqz, I::I32Eqz, I::If(BlockType::Empty)], &load, &note].concat();
                    each(&[I::MemorySize(index), widen, I::I64Const(16), I::I64Shl], 8, body)
                }
                _ => Vec::new(),
            });
        }
        self.add_function(&[], code)
    }

    /// Makes a function the next that the engine calls.
    pub fn step(&mut self, function: u32) {
        self.steps.export(&format!("step{}", self.steps.len()), ExportKind::Func, function);
    }

    pub fn finish(self) -> Vec<u8> {
        let (mut module, mut declared) = (wasm_encoder::Module::new(), ElementSection::new());
        declared.declared(Elements::Functions((self.note_object..self.next_function).collect()));
        module.section(&self.types).section(&self.imports).section(&self.functions).section(&self.steps);
        module.section(&declared).section(&self.code);
        module.finish()
    }

    /// Code that pops a value and notes it. `depth` pushes how many levels of objects to look at.
    fn note(&self, ty: ValType, depth: I<'static>) -> Code {
        use AbstractHeapType::{Exn, Extern, Func, NoExn, NoExtern, NoFunc};
        let is_function =
            |index: u32| matches!(self.subject.types[index as usize], CompositeInnerType::Func(_));
        let (nullness, object) = (vec![I::RefIsNull, I::Call(LOG)], vec![depth, I::Call(self.note_object)]);
        match ty {
            ValType::I32 => vec![I::Call(LOG)],
            ValType::I64 => vec![I::Call(MIX)],
            ValType::F32 => vec![I::I32ReinterpretF32, I::Call(LOG)],
            ValType::F64 => vec![I::I64ReinterpretF64, I::Call(MIX)],
            ValType::V128 => vec![I::I64x2ExtractLane(0), I::Call(MIX)],
            ValType::Ref(it) => match it.heap_type {
                HeapType::Abstract { ty: Func | NoFunc | Exn | NoExn, .. } => nullness,
                HeapType::Concrete(index) if is_function(index) => nullness,
                HeapType::Abstract { ty: Extern | NoExtern, .. } => {
                    [vec![I::AnyConvertExtern], object].concat()
                }
                _ => object,
            },
        }
    }

    /// It notes which types its first parameter has, and what it holds, to the depth of its second.
    fn add_note_object(&mut self) {
        let (object, depth, when) = (I::LocalGet(0), I::LocalGet(1), I::If(BlockType::Empty));
        let builtin = |ty| HeapType::Abstract { shared: false, ty };
        let is_a = |heap| [object.clone(), I::RefTestNonNull(heap), when.clone()];
        let cast = |heap| [object.clone(), I::RefCastNonNull(heap)];
        let mut code = vec![object.clone(), I::RefIsNull, depth.clone(), I::I32Eqz, I::I32Or, I::BrIf(0)];
        code.extend([depth.clone(), I::I32Const(1), I::I32Sub, I::LocalSet(1)]);
        code.extend([
            object.clone(),
            I::RefTestNonNull(builtin(AbstractHeapType::Eq)),
            I::I32Eqz,
            when.clone(),
        ]);
        code.extend([object.clone(), I::ExternConvertAny, I::Call(WHICH), I::Call(LOG), I::End]);
        for (heap, measure) in [(HeapType::I31, I::I31GetU), (builtin(AbstractHeapType::Array), I::ArrayLen)]
        {
            code.extend(is_a(heap).into_iter().chain(cast(heap)).chain([measure, I::Call(LOG), I::End]));
        }
        for (index, ty) in (0..).zip(&self.subject.types).filter(|_| !self.subject.is_closed) {
            let heap = HeapType::Concrete(index);
            let read = |field: &wasmparser::FieldType, whole, packed| match field.element_type {
                StorageType::Val(ty) => [vec![whole], self.note(convert(ty), depth.clone())].concat(),
                _ => vec![packed, I::Call(LOG)],
            };
            let mut contents = vec![I::I32Const(index as i32), I::Call(LOG)];
            match ty {
                CompositeInnerType::Struct(it) => {
                    for (field_index, field) in (0..).zip(&it.fields) {
                        let whole = I::StructGet { struct_type_index: index, field_index };
                        let packed = I::StructGetU { struct_type_index: index, field_index };
                        contents.extend(cast(heap).into_iter().chain(read(field, whole, packed)));
                    }
                }
                CompositeInnerType::Array(it) => {
                    contents
                        .extend(cast(heap).into_iter().chain([I::ArrayLen, when.clone()]).chain(cast(heap)));
                    contents.push(I::I32Const(0));
                    contents.extend(
                        read(&it.0, I::ArrayGet(index), I::ArrayGetU(index)).into_iter().chain([I::End]),
                    );
                }
                _ => continue,
            }
            code.extend(is_a(heap).into_iter().chain(contents).chain([I::End]));
        }
        self.add_function(&[RefType::ANYREF.into(), ValType::I32], code);
    }

    fn add_type(&mut self, params: &[ValType], results: &[ValType]) -> u32 {
        self.types.ty().function(params.iter().copied(), results.iter().copied());
        self.next_type += 1;
        self.next_type - 1
    }

    fn add_function(&mut self, params: &[ValType], code: Code) -> u32 {
        let (ty, mut body) = (self.add_type(params, &[]), Function::new([(1, ValType::I64)]));
        code.iter().chain([&I::End]).for_each(|instruction| _ = body.instruction(instruction));
        self.functions.function(ty);
        self.code.function(&body);
        self.next_function += 1;
        self.next_function - 1
    }
}

fn all<T>(entries: impl IntoIterator<Item = wasmparser::Result<T>>) -> impl Iterator<Item = T> {
    entries.into_iter().map(Result::unwrap)
}

fn kind(item: TypeRef) -> ExternalKind {
    match item {
        TypeRef::Table(_) => ExternalKind::Table,
        TypeRef::Memory(_) => ExternalKind::Memory,
        TypeRef::Global(_) => ExternalKind::Global,
        TypeRef::Tag(_) => ExternalKind::Tag,
        _ => ExternalKind::Func,
    }
}

fn convert(ty: wasmparser::ValType) -> ValType {
    RoundtripReencoder.val_type(ty).unwrap()
}

fn has_default(field: &wasmparser::FieldType) -> bool {
    field.element_type.unpack().is_defaultable()
}
