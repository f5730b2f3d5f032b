//! The names that the source gave to registers, blocks and definitions, and the places of quads in it.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};

use super::Function;
use crate::{Block, Position, QuadId, Reg};

/// A range of the table's text; empty for what has no name.
#[derive(Clone, Copy, Debug, Default)]
struct Span(u32, u32);

#[derive(Clone, Debug, Default)]
pub(super) struct NameTable {
    text: String,
    regs: SecondaryMap<Reg, Span>,
    blocks: SecondaryMap<Block, Span>,
    definitions: SecondaryMap<QuadId, Span>,
    statement_numbers: SecondaryMap<QuadId, Option<u32>>,
    subexpressions: EntitySet<Reg>,
    positions: SecondaryMap<QuadId, Option<Position>>,
}

impl NameTable {
    #[inline]
    fn add(&mut self, name: &str) -> Span {
        let start = self.text.len() as u32;
        self.text.push_str(name);
        Span(start, self.text.len() as u32)
    }

    #[inline]
    fn get(&self, Span(start, end): Span) -> Option<&str> {
        (start < end).then(|| &self.text[start as usize..end as usize])
    }
}

impl Function {
    #[inline]
    fn name(&self, span: impl FnOnce(&NameTable) -> Span) -> Option<&str> {
        self.names.as_ref().and_then(|names| names.get(span(names)))
    }

    /// The name that a register was given. Names need not be unique: print the ones from [`Names`](crate::Names).
    #[inline]
    pub fn reg_name(&self, reg: Reg) -> Option<&str> {
        self.name(|names| names.regs[reg])
    }

    /// Names a register.
    pub fn set_reg_name(&mut self, reg: Reg, name: &str) {
        if let Some(pins) = &mut self.pins {
            pins.regs[reg] = None;
        }
        let names = self.names.get_or_insert_default();
        if names.regs.get(reg).is_none() {
            names.regs.resize(self.regs.len().max(reg.index() + 1));
        }
        names.regs[reg] = names.add(name);
    }

    pub(super) fn share_name(&mut self, from: Reg, to: Reg) {
        if let Some(names) = self.names.as_mut().filter(|names| names.get(names.regs[from]).is_some()) {
            names.regs[to] = names.regs[from];
        }
    }

    /// The label that a block was given.
    #[inline]
    pub fn label(&self, block: Block) -> Option<&str> {
        self.name(|names| names.blocks[block])
    }

    /// Labels a block.
    pub fn set_label(&mut self, block: Block, label: &str) {
        if let Some(pins) = &mut self.pins {
            pins.blocks[block] = None;
        }
        let names = self.names.get_or_insert_default();
        names.blocks[block] = names.add(label);
    }

    /// The name that the source gave to a definition, such as `d7`.
    #[inline]
    pub fn definition_name(&self, id: QuadId) -> Option<&str> {
        self.name(|names| names.definitions[id])
    }

    /// Names the definition that a quad makes.
    pub fn set_definition_name(&mut self, id: QuadId, name: &str) {
        let names = self.names.get_or_insert_default();
        names.definitions[id] = names.add(name);
    }

    /// The number that the source gave to a quad's statement, such as the 100 of `100: i = 1`. Copies lack it.
    pub fn statement_number(&self, id: QuadId) -> Option<u32> {
        self.names.as_ref()?.statement_numbers[id]
    }

    pub(crate) fn set_statement_number(&mut self, id: QuadId, number: u32) {
        self.names.get_or_insert_default().statement_numbers[id] = Some(number);
    }

    /// Whether lowering made this register to hold part of a nested expression.
    #[inline]
    pub fn is_subexpression(&self, reg: Reg) -> bool {
        self.names.as_ref().is_some_and(|names| names.subexpressions.contains(reg))
    }

    /// Records that a register holds part of a nested expression.
    pub fn mark_subexpression(&mut self, reg: Reg) {
        self.names.get_or_insert_default().subexpressions.insert(reg);
    }

    /// Where in the source a quad came from.
    #[inline]
    pub fn position(&self, id: QuadId) -> Option<Position> {
        self.names.as_ref()?.positions[id]
    }

    /// Records where in the source a quad came from.
    #[inline]
    pub fn set_position(&mut self, id: QuadId, position: Option<Position>) {
        if self.position(id) != position {
            let positions = &mut self.names.get_or_insert_default().positions;
            if positions.get(id).is_none() {
                positions.resize(self.quad_links.0.capacity());
            }
            positions[id] = position;
        }
    }
}

/// Whether a name is a temporary's, such as `t1`, `T2` or `_t3`, which is not live at a fragment's end.
pub fn is_temporary_name(name: &str) -> bool {
    let digits = name.strip_prefix('_').unwrap_or(name).strip_prefix(['t', 'T']);
    digits.is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}
