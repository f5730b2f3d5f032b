//! Declares what WebAssembly adds: memories, tables, segments and exports.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::constants::has_zero;
use super::symbols::{Checked, Symbol, Symbols};
use crate::text::problem::Problem;
use crate::text::syntax::{Declaration, Declared, Exported, SegmentHead, Selector};
use crate::{ByteSegment, ElementSegment, Export, Item, MemoryId, Placement, TableId, Type};

impl<'a> Symbols<'a> {
    pub(super) fn declare_machine(&mut self, declaration: &'a Declaration) -> Checked {
        let too_many =
            |what: &str| Err(Problem::at(declaration.span.start, format!("a module has at most {what}")));
        match &declaration.kind {
            Declared::Memory(_) if self.decls.memories.len() > u8::MAX.into() => {
                return too_many("256 memories");
            }
            Declared::Table(..) if self.decls.tables.len() > u16::MAX.into() => {
                return too_many("65,536 tables");
            }
            Declared::Memory(memory) => {
                self.memories.entry(&memory.name).or_insert(self.decls.memories.push(memory.clone()));
            }
            Declared::Table(table, _) => {
                self.tables.entry(&table.name).or_insert(self.decls.tables.push(table.clone()));
            }
            Declared::Section(section) => self.decls.custom_sections.push(section.clone()),
            Declared::MustFree => self.decls.must_free = true,
            Declared::Throwing => self.decls.is_throwing = true,
            Declared::Sealed => self.decls.is_sealed = true,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn fill_machine(&mut self, declaration: &Declaration) -> Checked {
        let offset = declaration.span.start;
        match &declaration.kind {
            Declared::Export(name, exported) => {
                let item = self.item(*exported, offset)?;
                self.decls.exports.push(Export { name: name.clone(), item });
            }
            Declared::Table(table, initial) if self.filled_tables < self.decls.tables.len() => {
                let id = TableId::new(self.filled_tables);
                self.filled_tables += 1;
                if initial.is_none() && table.import.is_none() && !has_zero(table.element) {
                    let problem = Problem::at(offset, "the entries of this table cannot be null");
                    return Err(problem.hint("give them a first value: `table t: T (min=1) = value`"));
                }
                self.decls.tables[id].initial =
                    initial.as_ref().map(|it| self.init(it, table.element)).transpose()?;
            }
            &Declared::Start(name) => self.decls.start = Some(self.function(name, offset)?),
            Declared::Bytes(head, bytes) => {
                let placement =
                    self.placement(head, |symbols, memory| symbols.memory(Some(memory), offset))?;
                self.decls.segments.bytes.push(ByteSegment {
                    name: head.name.clone(),
                    placement,
                    bytes: bytes.clone(),
                });
            }
            &Declared::Elements(ref head, element, ref values) => {
                let placement = self.placement(head, |symbols, table| symbols.table(table, offset))?;
                let items = values.iter().map(|value| self.init(value, element)).collect::<Checked<_>>()?;
                self.decls.segments.elements.push(ElementSegment {
                    name: head.name.clone(),
                    placement,
                    element,
                    items,
                });
            }
            _ => {}
        }
        Ok(())
    }

    fn item(&mut self, exported: Exported, offset: u32) -> Checked<Item> {
        Ok(match exported {
            Exported::Func(name) => Item::Func(self.function(name, offset)?),
            Exported::Memory(memory) => Item::Memory(self.memory(Some(memory), offset)?.0),
            Exported::Table(table) => Item::Table(self.table(table, offset)?.0),
            Exported::Tag(name) => Item::Tag(self.tag(name, offset)?),
            Exported::Global(name) => match self.symbol(name, offset)? {
                Symbol::Global(id) => Item::Global(id),
                Symbol::Data(_) => return Err(Problem::at(offset, "data cannot be exported")),
            },
        })
    }

    fn placement<Id>(
        &mut self,
        head: &SegmentHead,
        find: impl Fn(&Self, Selector) -> Checked<(Id, Type)>,
    ) -> Checked<Placement<Id>> {
        let Some((target, offset)) = &head.active else {
            return Ok(if head.is_declared { Placement::Declared } else { Placement::Passive });
        };
        let (id, address) = find(self, *target)?;
        Ok(Placement::Active(id, self.init(offset, address)?))
    }

    /// A memory, by default the first, and the type of its addresses.
    pub(super) fn memory(&self, selector: Option<Selector>, offset: u32) -> Checked<(MemoryId, Type)> {
        let id =
            self.select(selector.unwrap_or(Selector::Numbered(0)), &self.memories, self.decls.memories.len());
        id.map(|id| (id, self.decls.memories[id].address)).ok_or_else(|| {
            Problem::at(offset, "this memory is not declared").hint("declare one with `memory m (min=1)`")
        })
    }

    /// A table, and the type of its indices.
    pub(super) fn table(&self, selector: Selector, offset: u32) -> Checked<(TableId, Type)> {
        let id = self.select(selector, &self.tables, self.decls.tables.len());
        id.map(|id| (id, self.decls.tables[id].address)).ok_or_else(|| {
            Problem::at(offset, "this table is not declared")
                .hint("to call a function in a cell, write `call *p[i](…)`")
        })
    }

    fn select<Id: EntityRef>(
        &self,
        selector: Selector,
        names: &FxHashMap<&str, Id>,
        count: usize,
    ) -> Option<Id> {
        match selector {
            Selector::Named(name) => names.get(self.tree.name(name)).copied(),
            Selector::Numbered(index) => ((index as usize) < count).then(|| Id::new(index as usize)),
        }
    }
}
