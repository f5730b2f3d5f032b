//! The declarations.
//!
//! Every index is kept: function 12 is `FuncId` 12. An entry that the IR cannot express gets a stand-in and
//! seals the module, whose sections the writer then puts back as they came. No quad mentions a stand-in,
//! because a function that uses one is not translated.

use quad_ir::{
    ByteSegment, Const, CustomSection, Declarations, Diagnostic, ElementSegment, EntityRef, EntitySet,
    Export, FuncDecl, FuncId, Global, GlobalId, GlobalSource, Import, Init, Item, Limits, Memory, MemoryId,
    Origin, Placement, SigId, Signature, Table, TableId, Type,
};
use wasm_encoder::SectionId;
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, FuncToValidate, FunctionBody, HeapType,
    Imports, Operator, Parser, Payload, TableInit, TypeRef, ValType, ValidPayload, Validator,
    ValidatorResources,
};

use super::{FEATURES, component_refusal, invalid};
use crate::notes::{self, Notes};
use crate::types;

type Result<T = ()> = wasmparser::Result<T>;

/// A body that is still to be validated.
pub struct Code<'a> {
    pub id: FuncId,
    pub check: FuncToValidate<ValidatorResources>,
    pub body: FunctionBody<'a>,
}

/// All of a module but its code.
#[derive(Default)]
pub struct Sections<'a> {
    pub decls: Declarations,
    pub notes: Notes,
    /// The signature at each type index, if the IR can express it.
    pub types: Vec<Option<SigId>>,
    pub stand_in_functions: EntitySet<FuncId>,
    pub stand_in_globals: EntitySet<GlobalId>,
    pub has_stand_in_table: bool,
    /// The custom sections that were left out.
    pub dropped: Vec<&'a str>,
    originals: Vec<(u8, &'a [u8])>,
    /// The identifier of the latest section that was not a custom one.
    last_known: u8,
    /// How many of the custom sections came before that.
    placed: usize,
}

impl<'a> Sections<'a> {
    pub fn read(binary: &'a [u8]) -> std::result::Result<(Sections<'a>, Vec<Code<'a>>), Diagnostic> {
        if !binary.starts_with(b"\0asm") {
            return Err(Diagnostic::error(
                "this is not a WebAssembly module: it does not start with `\\0asm`",
            ));
        }
        if Parser::is_component(binary) {
            return Err(component_refusal());
        }
        let (mut sections, mut code) = (Sections::default(), Vec::new());
        let mut validator = Validator::new_with_features(FEATURES);
        let mut parser = Parser::new(0);
        parser.set_features(FEATURES);
        for payload in parser.parse_all(binary) {
            let payload = payload.map_err(|error| invalid(&error, None))?;
            if matches!(&payload, Payload::CustomSection(section) if section.name() == "linking") {
                return Err(Diagnostic::error("this is a relocatable object: it has a `linking` section")
                    .with_hint("link it first, and optimise the result"));
            }
            let checked = validator.payload(&payload).map_err(|error| invalid(&error, None))?;
            if let ValidPayload::Func(check, body) = checked {
                code.push(Code { id: FuncId::from_u32(check.index), check, body });
            }
            sections.remember(&payload, binary);
            sections.note_place(&payload);
            sections.add(payload).map_err(|error| invalid(&error, None))?;
        }
        Ok((sections, code))
    }

    /// The declarations, with the notes that the writer needs.
    pub fn finish(mut self) -> Declarations {
        if self.decls.is_sealed {
            self.notes.verbatim = self.originals.iter().map(|&(id, bytes)| (id, bytes.to_vec())).collect();
        }
        self.notes.store(&mut self.decls);
        self.decls
    }

    fn remember(&mut self, payload: &Payload<'a>, binary: &'a [u8]) {
        let always_rebuilt = [SectionId::Custom, SectionId::Start, SectionId::Code, SectionId::Data];
        if let Some((id, range)) = payload.as_section()
            && !always_rebuilt.map(u8::from).contains(&id)
        {
            self.originals.push((id, &binary[range.start as usize..range.end as usize]));
        }
    }

    /// At a known section, notes the place of the custom sections just before it.
    fn note_place(&mut self, payload: &Payload<'a>) {
        let Some((id @ 1.., _)) = payload.as_section() else { return };
        let custom = &mut self.decls.custom_sections;
        if custom.len() > self.placed {
            custom.push(notes::place(self.last_known));
        }
        (self.last_known, self.placed) = (id, custom.len());
    }

    fn add(&mut self, payload: Payload<'a>) -> Result {
        match payload {
            Payload::TypeSection(section) => {
                for signature in types::signatures(section)? {
                    self.decls.is_sealed |= signature.is_none();
                    self.types.push(signature.map(|signature| self.decls.signatures.intern(signature)));
                }
            }
            Payload::ImportSection(section) => {
                self.notes.has_compact_imports =
                    section.clone().into_iter().any(|it| !matches!(it, Ok(Imports::Single(..))));
                section.into_imports().try_for_each(|it| self.import(it?))?;
            }
            Payload::FunctionSection(section) => {
                section.into_iter().try_for_each(|ty| ty.map(|ty| self.function(ty, Origin::Defined)))?;
            }
            Payload::TableSection(section) => {
                for table in section {
                    let table = table?;
                    self.decls.is_sealed |= matches!(table.init, TableInit::Expr(_));
                    self.table(table.ty, None);
                }
            }
            Payload::MemorySection(section) => {
                section.into_iter().try_for_each(|ty| ty.map(|ty| self.memory(ty, None)))?;
            }
            Payload::TagSection(_) => self.decls.is_sealed = true,
            Payload::GlobalSection(section) => {
                for global in section {
                    let global = global?;
                    let init = self.init(&global.init_expr)?;
                    self.global(global.ty, GlobalSource::Defined(init));
                }
            }
            Payload::ExportSection(section) => {
                section.into_iter().try_for_each(|it| it.map(|it| self.export(it)))?;
            }
            Payload::StartSection { func, .. } => self.decls.start = Some(FuncId::from_u32(func)),
            Payload::ElementSection(section) => section.into_iter().try_for_each(|it| self.elements(it?))?,
            Payload::DataSection(section) => section.into_iter().try_for_each(|it| self.data(it?))?,
            Payload::CustomSection(section) if goes_stale(section.name()) => {
                self.dropped.push(section.name());
            }
            Payload::CustomSection(section) => {
                let (name, bytes) = (notes::escape(section.name()), section.data().to_vec());
                self.decls.custom_sections.push(CustomSection { name, bytes });
            }
            _ => {}
        }
        Ok(())
    }

    fn import(&mut self, entry: wasmparser::Import<'_>) -> Result {
        let import = Import { module: entry.module.to_owned(), name: entry.name.to_owned() };
        self.decls.is_sealed |= matches!(entry.ty, TypeRef::Tag(_) | TypeRef::FuncExact(_));
        let kind = match entry.ty {
            TypeRef::Func(ty) | TypeRef::FuncExact(ty) => {
                self.function(ty, Origin::External(Some(import)));
                ExternalKind::Func
            }
            TypeRef::Table(ty) => {
                self.table(ty, Some(import));
                ExternalKind::Table
            }
            TypeRef::Memory(ty) => {
                self.memory(ty, Some(import));
                ExternalKind::Memory
            }
            TypeRef::Global(ty) => {
                self.global(ty, GlobalSource::Imported(import));
                ExternalKind::Global
            }
            TypeRef::Tag(_) => ExternalKind::Tag,
        };
        self.notes.import_order.push(kind as u8);
        Ok(())
    }

    fn function(&mut self, ty: u32, origin: Origin) {
        let known = self.types[ty as usize];
        let signature = known.unwrap_or_else(|| self.decls.signatures.intern(Signature::default()));
        let id =
            self.decls.functions.push(FuncDecl { name: String::new(), signature, origin, exported: false });
        if known.is_none() {
            self.stand_in_functions.insert(id);
        }
    }

    fn table(&mut self, ty: wasmparser::TableType, import: Option<Import>) {
        let element = self.value_type(ty.element_type.into());
        self.has_stand_in_table |= element.is_none();
        self.decls.tables.push(Table {
            initial: None,
            name: String::new(),
            element: element.unwrap_or(Type::FUNCREF),
            address: if ty.table64 { Type::LONG } else { Type::INT },
            limits: Limits { min: ty.initial, max: ty.maximum },
            import,
        });
    }

    fn memory(&mut self, ty: wasmparser::MemoryType, import: Option<Import>) {
        // With pages of another size, the stand-in promises no bytes at all.
        let has_usual_pages = ty.page_size_log2.is_none();
        self.decls.is_sealed |= !has_usual_pages;
        self.decls.memories.push(Memory {
            name: String::new(),
            address: if ty.memory64 { Type::LONG } else { Type::INT },
            limits: if has_usual_pages {
                Limits { min: ty.initial, max: ty.maximum }
            } else {
                Limits::default()
            },
            shared: ty.shared,
            import,
        });
    }

    fn global(&mut self, ty: wasmparser::GlobalType, source: GlobalSource) {
        let known = self.value_type(ty.content_type);
        let source = match source {
            GlobalSource::Defined(_) if known.is_none() => GlobalSource::Defined(Init::Const(Const::int(0))),
            source => source,
        };
        let global =
            Global { name: String::new(), ty: known.unwrap_or(Type::INT), mutable: ty.mutable, source };
        let id = self.decls.globals.push(global);
        if known.is_none() {
            self.stand_in_globals.insert(id);
        }
    }

    fn export(&mut self, export: wasmparser::Export<'_>) {
        let index = export.index as usize;
        let item = match export.kind {
            ExternalKind::Func | ExternalKind::FuncExact => {
                let decl = &mut self.decls.functions[FuncId::new(index)];
                decl.exported = decl.origin == Origin::Defined;
                Item::Func(FuncId::new(index))
            }
            ExternalKind::Table => Item::Table(TableId::new(index)),
            ExternalKind::Memory => Item::Memory(MemoryId::new(index)),
            ExternalKind::Global => Item::Global(GlobalId::new(index)),
            ExternalKind::Tag => return,
        };
        self.decls.exports.push(Export { name: export.name.to_owned(), item });
    }

    fn elements(&mut self, segment: wasmparser::Element<'_>) -> Result {
        let placement = match segment.kind {
            ElementKind::Passive => Placement::Passive,
            ElementKind::Declared => Placement::Declared,
            ElementKind::Active { table_index, offset_expr } => {
                Placement::Active(TableId::new(table_index.unwrap_or(0) as usize), self.init(&offset_expr)?)
            }
        };
        let (element, items) = match segment.items {
            ElementItems::Functions(items) => {
                let function = |index: Result<u32>| Ok(Init::Func(FuncId::from_u32(index?)));
                (Type::FUNCREF, items.into_iter().map(function).collect::<Result<_>>()?)
            }
            ElementItems::Expressions(ty, items) => {
                let element = self.value_type(ty.into()).unwrap_or(Type::FUNCREF);
                (element, items.into_iter().map(|item| self.init(&item?)).collect::<Result<_>>()?)
            }
        };
        self.decls.segments.elements.push(ElementSegment { name: None, placement, element, items });
        Ok(())
    }

    fn data(&mut self, segment: wasmparser::Data<'_>) -> Result {
        let placement = match segment.kind {
            DataKind::Passive => Placement::Passive,
            DataKind::Active { memory_index, offset_expr } => {
                Placement::Active(MemoryId::new(memory_index as usize), self.init(&offset_expr)?)
            }
        };
        self.decls.segments.bytes.push(ByteSegment { name: None, placement, bytes: segment.data.to_vec() });
        Ok(())
    }

    /// The IR's type for `ty`. If it has none, the module is sealed.
    fn value_type(&mut self, ty: ValType) -> Option<Type> {
        let known = types::from_wasm(ty);
        self.decls.is_sealed |= known.is_none();
        known
    }

    fn init(&mut self, expression: &ConstExpr<'_>) -> Result<Init> {
        let mut operators = expression.get_operators_reader();
        let first = operators.read()?;
        let literal = |ty, bits| Ok(Init::Const(Const::from_bits(ty, bits)));
        if operators.is_end_then_eof() {
            match first {
                Operator::I32Const { value } => return literal(Type::INT, value as u64),
                Operator::I64Const { value } => return literal(Type::LONG, value as u64),
                Operator::F32Const { value } => return literal(Type::FLOAT, value.bits().into()),
                Operator::F64Const { value } => return literal(Type::DOUBLE, value.bits()),
                Operator::RefNull { hty: HeapType::FUNC } => return literal(Type::FUNCREF, 0),
                Operator::RefNull { hty: HeapType::EXTERN } => return literal(Type::EXTERNREF, 0),
                Operator::GlobalGet { global_index } => {
                    return Ok(Init::Global(GlobalId::from_u32(global_index)));
                }
                Operator::RefFunc { function_index } => {
                    return Ok(Init::Func(FuncId::from_u32(function_index)));
                }
                _ => {}
            }
        }
        // A vector mentions no declaration; anything else may.
        self.decls.is_sealed |= !matches!(first, Operator::V128Const { .. });
        let mut reader = expression.get_binary_reader();
        Ok(Init::Untranslated(reader.read_bytes(reader.bytes_remaining())?.to_vec()))
    }
}

/// Whether a custom section is wrong once the code has been written again. It holds offsets or numbers of
/// functions, or it leads to debug information that does, or it signs the module's bytes.
fn goes_stale(section: &str) -> bool {
    matches!(section, "branchHints" | "compilationHints")
        || matches!(section, "sourceMappingURL" | "external_debug_info" | "build_id")
        || matches!(section, "signature" | "signature_delimiter")
        || [".debug_", "metadata.code.", "reloc."].iter().any(|prefix| section.starts_with(prefix))
}
