//! The sections around the code.
//!
//! In a sealed module a section starts with the entries that it came with, untouched, and goes on with any
//! that passes have added.

use std::collections::VecDeque;

use quad_ir::{
    ByteSegment, Declarations, ElementSegment, EntityRef, EntitySet, FuncId, Global, GlobalSource, Import,
    Init, InitStep, Item, Memory, Origin, Placement, Table, Tag, Type,
};
use wasm_encoder::{
    CustomSection, DataCountSection, Encode, EntityType, ExportKind, GlobalType, MemoryType, Section,
    SectionId, StartSection, TableType, TagKind, TagType,
};
use wasmparser::BinaryReader;

use super::body::Body;
use super::names::Names;
use super::types::{Named, TypeSpace, initial_values};
use super::{Plan, constants};
use crate::name_section::NAME;
use crate::notes;

type Result<T = ()> = wasmparser::Result<T>;

/// About how many bytes a function or a segment takes besides its contents.
const ENTRY_OVERHEAD: usize = 16;
/// Where a function is imported from if its declaration does not say.
const DEFAULT_IMPORT_MODULE: &str = "env";

pub fn write(plan: &Plan<'_>, types: &TypeSpace, bodies: &[Body], names: &Names<'_>) -> Result<Vec<u8>> {
    let decls = &plan.module.decls;
    let contents =
        bodies.iter().map(|body| &body.bytes).chain(decls.segments.bytes.iter().map(|it| &it.bytes));
    let size = contents.map(|bytes| bytes.len() + ENTRY_OVERHEAD).sum::<usize>() * 9 / 8;
    let (custom, name_section) = (notes::places(decls), names.section(types, bodies));
    let mut writer = Writer { plan, types, decls, binary: Vec::with_capacity(size), custom, name_section };
    writer.binary.extend(wasm_encoder::Module::HEADER);
    writer.custom_sections(|after| after == Some(notes::HEADER));
    writer.declarations(bodies)?;
    writer.contents(bodies)?;
    writer.custom_sections(|_| true);
    writer.custom(NAME, &[]);
    Ok(writer.binary)
}

struct Writer<'p> {
    plan: &'p Plan<'p>,
    types: &'p TypeSpace,
    decls: &'p Declarations,
    binary: Vec<u8>,
    /// The custom sections that are yet to be written, each with the known section that it follows.
    custom: Vec<(Option<u8>, &'p quad_ir::CustomSection)>,
    /// The name section, if that is yet to be written.
    name_section: Option<Vec<u8>>,
}

impl<'p> Writer<'p> {
    fn declarations(&mut self, bodies: &[Body]) -> Result {
        let (decls, indices) = (self.decls, &self.plan.indices);
        let types = self.types;
        self.section(SectionId::Type, |_| &types.entries, |_, entry, sink| sink.extend(entry))?;
        let imports = self.imports();
        let is_compact = self.plan.notes.has_compact_imports;
        let groups = imports.chunk_by(|a, b| is_compact && a.0 == b.0);
        self.section(SectionId::Import, |_| groups, |_, group, sink| import_group(group, sink))?;
        self.section(
            SectionId::Function,
            |old| bodies.iter().skip(old),
            |this, body, sink| this.signature(decls.functions[body.id].signature).encode(sink),
        )?;
        let tables = decls.tables.values().filter(|table| table.import.is_none());
        self.section(SectionId::Table, |old| tables.skip(old), Writer::table)?;
        let memories = decls.memories.values().filter(|memory| memory.import.is_none());
        self.section(
            SectionId::Memory,
            |old| memories.skip(old),
            |_, it, sink| memory_type(it).encode(sink),
        )?;
        let tags = decls.tags.values().filter(|tag| tag.import.is_none());
        self.section(
            SectionId::Tag,
            |old| tags.skip(old),
            |this, tag, sink| this.tag_type(tag).encode(sink),
        )?;
        let globals = indices.globals.order.iter().filter_map(|&id| match &decls.globals[id].source {
            GlobalSource::Defined(init) => Some((&decls.globals[id], init)),
            GlobalSource::Imported(_) => None,
        });
        self.section(
            SectionId::Global,
            |old| globals.skip(old),
            |this, (global, init), sink| {
                this.global_type(global).encode(sink);
                this.init(init, global.ty, sink);
            },
        )?;
        let exports = self.exports();
        self.section(
            SectionId::Export,
            |old| exports.iter().filter(move |_| old == 0),
            |_, &(name, item), sink| {
                let (kind, index) = match item {
                    Item::Func(id) => (ExportKind::Func, indices.functions.of(id)),
                    Item::Global(id) => (ExportKind::Global, indices.globals.of(id)),
                    Item::Memory(id) => (ExportKind::Memory, id.index() as u32),
                    Item::Table(id) => (ExportKind::Table, id.index() as u32),
                    Item::Tag(id) => (ExportKind::Tag, indices.tags.of(id)),
                };
                name.encode(sink);
                kind.encode(sink);
                index.encode(sink);
            },
        )
    }

    fn contents(&mut self, bodies: &[Body]) -> Result {
        let (decls, plan) = (self.decls, self.plan);
        if let Some(start) = decls.start {
            StartSection { function_index: plan.indices.functions.of(start) }.append_to(&mut self.binary);
        }
        self.finish(SectionId::Start);
        let undeclared = self.undeclared_references();
        let elements = decls.segments.elements.iter().chain(&undeclared);
        self.section(SectionId::Element, |old| elements.skip(old), Writer::elements)?;
        let names_a_segment = |(id, _): (_, &Option<_>)| {
            matches!(
                &*decls.intrinsics[id].name,
                "memory.init" | "data.drop" | "array.new_data" | "array.init_data"
            )
        };
        if plan.survey.intrinsics.iter().filter(|(_, used)| used.is_some()).any(names_a_segment)
            || plan.notes.verbatim(SectionId::DataCount).is_some()
        {
            DataCountSection { count: decls.segments.bytes.len() as u32 }.append_to(&mut self.binary);
        }
        self.finish(SectionId::DataCount);
        self.section(SectionId::Code, |_| bodies, |_, body, sink| body.bytes.encode(sink))?;
        self.section(SectionId::Data, |_| &decls.segments.bytes, Writer::data)
    }

    /// Writes a section, unless it would be empty. `entries` is told how many a sealed module came with.
    fn section<Entries: IntoIterator>(
        &mut self,
        id: SectionId,
        entries: impl FnOnce(usize) -> Entries,
        encode: impl Fn(&Self, Entries::Item, &mut Vec<u8>),
    ) -> Result {
        let mut old = BinaryReader::new(self.plan.notes.verbatim(id).unwrap_or(&[0]), 0);
        let mut count = old.read_var_u32()? as usize;
        let (start, mut binary) = (self.binary.len(), std::mem::take(&mut self.binary));
        binary.extend(old.read_bytes(old.bytes_remaining())?);
        for entry in entries(count) {
            encode(self, entry, &mut binary);
            count += 1;
        }
        if count > 0 {
            let (mut header, mut counted) = (vec![id.into()], Vec::new());
            count.encode(&mut counted);
            (counted.len() + binary.len() - start).encode(&mut header);
            binary.splice(start..start, header.into_iter().chain(counted));
        }
        self.binary = binary;
        self.finish(id);
        Ok(())
    }

    /// Writes the custom sections that follow a known one, or the place where it would be.
    fn finish(&mut self, id: SectionId) {
        self.custom_sections(|after| after == Some(id.into()));
    }

    fn custom_sections(&mut self, is_due: impl Fn(Option<u8>) -> bool) {
        let due: Vec<_> = self.custom.extract_if(.., |&mut (after, _)| is_due(after)).collect();
        due.into_iter().for_each(|(_, section)| self.custom(&section.name, &section.bytes));
    }

    /// Writes a custom section, unless it is a note, or a stale one that came through `.quad` text. The name
    /// section gets its new contents, and only once.
    fn custom(&mut self, name: &str, data: &[u8]) {
        let data = if name == NAME { self.name_section.take().map(Into::into) } else { Some(data.into()) };
        if let Some((name, data)) = notes::unescape(name).filter(|name| !notes::goes_stale(name)).zip(data) {
            CustomSection { name, data }.append_to(&mut self.binary);
        }
    }

    /// The imports, in the order that they came in. A sealed module has them all already.
    fn imports(&self) -> Vec<(&'p str, &'p str, EntityType)> {
        let (decls, plan) = (self.decls, self.plan);
        if plan.notes.verbatim(SectionId::Import).is_some() {
            return Vec::new();
        }
        let entry = |import: &'p Import, ty| (&*import.module, &*import.name, ty);
        let functions = decls.functions.values().filter_map(|decl| {
            let ty = EntityType::Function(self.signature(decl.signature));
            match &decl.origin {
                Origin::External(Some(import)) => Some(entry(import, ty)),
                Origin::External(None) | Origin::Builtin(_) => Some((DEFAULT_IMPORT_MODULE, &*decl.name, ty)),
                Origin::Defined | Origin::Untranslated(_) => None,
            }
        });
        let tables = decls
            .tables
            .values()
            .filter_map(|it| Some(entry(it.import.as_ref()?, self.table_type(it).into())));
        let memories =
            decls.memories.values().filter_map(|it| Some(entry(it.import.as_ref()?, memory_type(it).into())));
        let globals = decls.globals.values().filter_map(|global| match &global.source {
            GlobalSource::Imported(import) => Some(entry(import, self.global_type(global).into())),
            GlobalSource::Defined(_) => None,
        });
        let tags =
            decls.tags.values().filter_map(|it| Some(entry(it.import.as_ref()?, self.tag_type(it).into())));
        let mut by_kind: [VecDeque<_>; 5] =
            [functions.collect(), tables.collect(), memories.collect(), globals.collect(), tags.collect()];
        let next_of = |&kind: &u8| by_kind.get_mut(usize::from(kind))?.pop_front();
        let mut imports: Vec<_> = plan.notes.import_order.iter().filter_map(next_of).collect();
        imports.extend(by_kind.into_iter().flatten());
        imports
    }

    /// The listed exports, and each `export func` that is not among them.
    fn exports(&self) -> Vec<(&'p str, Item)> {
        let mut exports: Vec<_> = self.decls.exports.iter().map(|it| (&*it.name, it.item)).collect();
        // A module that came from WebAssembly lists all that it exports.
        if self.plan.notes.features.is_none() {
            let listed = self.exported_functions();
            let taken: rustc_hash::FxHashSet<&str> = exports.iter().map(|export| export.0).collect();
            for (id, decl) in self.decls.functions.iter() {
                if decl.exported && !listed.contains(id) && !taken.contains(&*decl.name) {
                    exports.push((&decl.name, Item::Func(id)));
                }
            }
        }
        exports
    }

    fn exported_functions(&self) -> EntitySet<FuncId> {
        let mut functions = EntitySet::new();
        for export in &self.decls.exports {
            if let Item::Func(id) = export.item {
                functions.insert(id);
            }
        }
        functions
    }

    /// `ref.func` may name only a function that is mentioned outside the code. This segment mentions the rest.
    fn undeclared_references(&self) -> Option<ElementSegment> {
        let mut declared = self.exported_functions();
        for step in initial_values(self.decls).flat_map(Init::steps) {
            if let InitStep::Func(id) = step {
                declared.insert(id);
            }
        }
        let missing = self.plan.survey.referenced.iter().filter(|&&id| !declared.contains(id));
        let items: Vec<_> = missing.map(|&id| Init::Func(id)).collect();
        (!items.is_empty()).then_some(ElementSegment {
            name: None,
            placement: Placement::Declared,
            element: Type::FUNCREF,
            items,
        })
    }

    fn elements(&self, segment: &ElementSegment, sink: &mut Vec<u8>) {
        const HAS_EXPRESSIONS: u8 = 4;
        const FUNCTION_KIND: u8 = 0;
        let is_functions = segment.element == Type::FUNCREF;
        let has_indices = segment.element.with_null(true) == Type::FUNCREF
            && segment.items.iter().all(|item| matches!(item, Init::Func(_)));
        let flags = if has_indices { 0 } else { HAS_EXPRESSIONS };
        let is_abbreviated = self.placement(&segment.placement, flags, is_functions || has_indices, sink);
        if !is_abbreviated && has_indices {
            sink.push(FUNCTION_KIND);
        } else if !is_abbreviated {
            self.types.reference(segment.element).encode(sink);
        }
        segment.items.len().encode(sink);
        for item in &segment.items {
            match item {
                &Init::Func(id) if has_indices => self.plan.indices.functions.of(id).encode(sink),
                item => self.init(item, segment.element, sink),
            }
        }
    }

    fn data(&self, segment: &ByteSegment, sink: &mut Vec<u8>) {
        self.placement(&segment.placement, 0, true, sink);
        segment.bytes.encode(sink);
    }

    /// Writes the start of a segment. Gives whether that is the short form, which WebAssembly 1.0 has.
    fn placement<Target: EntityRef>(
        &self,
        placement: &Placement<Target>,
        flags: u8,
        may_abbreviate: bool,
        sink: &mut Vec<u8>,
    ) -> bool {
        match placement {
            Placement::Active(target, offset) if target.index() == 0 && may_abbreviate => {
                sink.push(flags);
                self.init(offset, Type::INT, sink);
                return true;
            }
            Placement::Passive => sink.push(flags | 1),
            Placement::Active(target, offset) => {
                sink.push(flags | 2);
                target.index().encode(sink);
                self.init(offset, Type::INT, sink);
            }
            Placement::Declared => sink.push(flags | 3),
        }
        false
    }

    fn init(&self, init: &Init, ty: Type, sink: &mut Vec<u8>) {
        constants::encode(self.plan, self.types, init, ty, sink);
    }

    fn table(&self, table: &Table, sink: &mut Vec<u8>) {
        const HAS_INITIAL_VALUE: [u8; 2] = [0x40, 0];
        sink.extend(table.initial.iter().flat_map(|_| HAS_INITIAL_VALUE));
        self.table_type(table).encode(sink);
        table.initial.iter().for_each(|init| self.init(init, table.element, sink));
    }

    fn signature(&self, id: quad_ir::SigId) -> u32 {
        self.types.of(Named::signature(self.decls, id))
    }

    fn table_type(&self, table: &Table) -> TableType {
        TableType {
            element_type: self.types.reference(table.element),
            table64: table.address == Type::LONG,
            minimum: table.limits.min,
            maximum: table.limits.max,
            shared: false,
        }
    }

    fn global_type(&self, global: &Global) -> GlobalType {
        GlobalType { val_type: self.types.value(global.ty), mutable: global.mutable, shared: false }
    }

    fn tag_type(&self, tag: &Tag) -> TagType {
        TagType { kind: TagKind::Exception, func_type_idx: self.signature(tag.signature) }
    }
}

/// Writes one import, or several from one module in the compact form.
fn import_group(group: &[(&str, &str, EntityType)], sink: &mut Vec<u8>) {
    const OWN_TYPES: [u8; 2] = [0, 0x7f];
    const ONE_TYPE: [u8; 2] = [0, 0x7e];
    let (module, _, first) = group[0];
    let has_one_type = group.len() > 1 && group.iter().all(|import| import.2 == first);
    module.encode(sink);
    if has_one_type {
        sink.extend(ONE_TYPE);
        first.encode(sink);
        group.len().encode(sink);
    } else if group.len() > 1 {
        sink.extend(OWN_TYPES);
        group.len().encode(sink);
    }
    for (_, name, ty) in group {
        name.encode(sink);
        if !has_one_type {
            ty.encode(sink);
        }
    }
}

fn memory_type(memory: &Memory) -> MemoryType {
    MemoryType {
        minimum: memory.limits.min,
        maximum: memory.limits.max,
        memory64: memory.address == Type::LONG,
        shared: memory.shared,
        page_size_log2: (memory.page != Memory::PAGE).then(|| memory.page.ilog2()),
    }
}
