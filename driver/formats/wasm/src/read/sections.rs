//! The declarations.
//!
//! Every index but a type's is kept: function 12 is `FuncId` 12. If a function is left untranslated the module is
//! sealed, and the writer then puts its sections back as they came.

use quad_ir::{
    ByteSegment, CustomSection, Declarations, Diagnostic, ElementSegment, EntityRef, Export, Family,
    FuncDecl, FuncId, Global, GlobalId, GlobalSource, Import, Init, Item, Limits, Managed, Memory, MemoryId,
    Origin, Placement, Shape, SigId, Table, TableId, Tag, TagId, Type,
};
use wasm_encoder::SectionId;
use wasmparser::{
    DataKind, ElementItems, ElementKind, ExternalKind, FuncToValidate, FunctionBody, Imports, Parser,
    Payload, TableInit, TypeRef, ValType, ValidPayload, Validator, ValidatorResources,
};

use super::types::Types;
use super::{FEATURES, component_refusal, invalid};
use crate::notes::{self, Notes};

type Result<T = ()> = wasmparser::Result<T>;

/// A body that is still to be validated.
pub struct Code<'a> {
    pub id: FuncId,
    pub check: FuncToValidate<ValidatorResources>,
    pub body: FunctionBody<'a>,
}

/// All of a module but its code.
pub struct Sections<'a> {
    pub decls: Declarations,
    pub notes: Notes,
    pub types: Types,
    /// Whether reading stopped because the module is typed, and was not read as such.
    pub needs_types: bool,
    /// The custom sections that were left out.
    pub dropped: Vec<&'a str>,
    originals: Vec<(u8, &'a [u8])>,
    /// The identifier of the latest section that was not a custom one.
    last_known: u8,
    /// How many of the custom sections came before that.
    placed: usize,
}

impl<'a> Sections<'a> {
    pub fn read(
        binary: &'a [u8],
        is_typed: bool,
    ) -> std::result::Result<(Sections<'a>, Vec<Code<'a>>), Diagnostic> {
        if !binary.starts_with(b"\0asm") {
            return Err(Diagnostic::error(
                "this is not a WebAssembly module: it does not start with `\\0asm`",
            ));
        }
        if Parser::is_component(binary) {
            return Err(component_refusal());
        }
        let mut sections = Sections {
            decls: Declarations::default(),
            notes: Notes::default(),
            types: Types::new(is_typed),
            needs_types: false,
            dropped: Vec::new(),
            originals: Vec::new(),
            last_known: notes::HEADER,
            placed: 0,
        };
        let mut code = Vec::new();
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
            if is_typed && matches!(payload, Payload::TypeSection(_)) {
                sections.declare_types(&validator)?;
            } else {
                sections.add(payload).map_err(|error| invalid(&error, None))?;
            }
            if sections.needs_types {
                break;
            }
        }
        Ok((sections, code))
    }

    /// The declarations, with the notes that the writer needs.
    pub fn finish(mut self) -> Declarations {
        if self.decls.is_sealed {
            self.notes.verbatim = self.originals.iter().map(|&(id, bytes)| (id, bytes.to_vec())).collect();
        } else {
            self.notes.type_indices.clear();
        }
        self.notes.store(&mut self.decls);
        self.decls
    }

    /// Whether a declared type needs GC, and not just typed function references.
    pub fn declares_objects(&self) -> bool {
        let is_object = |ty: &Type| ty.as_managed().is_some_and(|it| it.family == Family::Object);
        self.decls.types.values().any(|decl| match decl.shape {
            Shape::Func(id) if decl.is_final && !decl.continues_group => {
                let signature = &self.decls.signatures[id];
                signature.params.iter().chain(&signature.results).any(is_object)
            }
            _ => true,
        })
    }

    fn declare_types(&mut self, validator: &Validator) -> std::result::Result<(), Diagnostic> {
        let checked = validator.types(0).expect("a module is being validated");
        self.notes.type_indices = self.types.declare(checked, &mut self.decls).ok_or_else(|| {
            Diagnostic::error(format!("the module has more than {} distinct types", Managed::MAX_DECLARED))
        })?;
        Ok(())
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
                self.needs_types = !self.types.read_basic(section, &mut self.decls)?;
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
                    let initial = match &table.init {
                        TableInit::RefNull => None,
                        TableInit::Expr(expression) => Some(self.init(expression)?),
                    };
                    self.table(table.ty, initial, None);
                }
            }
            Payload::MemorySection(section) => {
                section.into_iter().try_for_each(|ty| ty.map(|ty| self.memory(ty, None)))?;
            }
            Payload::TagSection(section) => {
                section.into_iter().try_for_each(|ty| ty.map(|ty| self.tag(ty, None)))?;
            }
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
            Payload::CustomSection(section) if notes::goes_stale(section.name()) => {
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
        let kind = match entry.ty {
            TypeRef::Func(ty) | TypeRef::FuncExact(ty) => {
                self.function(ty, Origin::External(Some(import)));
                ExternalKind::Func
            }
            TypeRef::Table(ty) => {
                self.table(ty, None, Some(import));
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
            TypeRef::Tag(ty) => {
                self.tag(ty, Some(import));
                ExternalKind::Tag
            }
        };
        self.notes.import_order.push(kind as u8);
        Ok(())
    }

    fn signature(&self, index: u32) -> SigId {
        self.types.signature(index).expect("the validator found a function type there")
    }

    fn function(&mut self, ty: u32, origin: Origin) {
        let signature = self.signature(ty);
        self.decls.functions.push(FuncDecl { name: String::new(), signature, origin, exported: false });
    }

    fn tag(&mut self, ty: wasmparser::TagType, import: Option<Import>) {
        let signature = self.signature(ty.func_type_idx);
        self.decls.tags.push(Tag { name: String::new(), signature, import });
    }

    fn table(&mut self, ty: wasmparser::TableType, initial: Option<Init>, import: Option<Import>) {
        let element = self.value_type(ty.element_type.into());
        self.decls.tables.push(Table {
            initial,
            name: String::new(),
            element,
            address: if ty.table64 { Type::LONG } else { Type::INT },
            limits: Limits { min: ty.initial, max: ty.maximum },
            import,
        });
    }

    fn memory(&mut self, ty: wasmparser::MemoryType, import: Option<Import>) {
        self.decls.memories.push(Memory {
            name: String::new(),
            address: if ty.memory64 { Type::LONG } else { Type::INT },
            limits: Limits { min: ty.initial, max: ty.maximum },
            page: ty.page_size_log2.map_or(Memory::PAGE, |log| 1 << log),
            shared: ty.shared,
            import,
        });
    }

    fn global(&mut self, ty: wasmparser::GlobalType, source: GlobalSource) {
        let (mutable, ty) = (ty.mutable, self.value_type(ty.content_type));
        self.decls.globals.push(Global { name: String::new(), ty, mutable, source });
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
            ExternalKind::Tag => Item::Tag(TagId::new(index)),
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
                (
                    Type::FUNCREF.with_null(!self.types.is_typed),
                    items.into_iter().map(function).collect::<Result<_>>()?,
                )
            }
            ElementItems::Expressions(ty, items) => {
                let element = self.value_type(ty.into());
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

    fn value_type(&mut self, ty: ValType) -> Type {
        let known = self.types.value(ty);
        self.needs_types |= known.is_none();
        known.unwrap_or(Type::INT)
    }
}
