//! The names that the source gave to registers, blocks and definitions.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};

use super::Function;
use crate::{Block, QuadId, Reg};

/// A range of the table's text; empty for what has no name.
#[derive(Clone, Copy, Debug, Default)]
struct Span(u32, u32);

#[derive(Clone, Debug, Default)]
pub(super) struct NameTable {
    text: String,
    regs: SecondaryMap<Reg, Span>,
    blocks: SecondaryMap<Block, Span>,
    definitions: SecondaryMap<QuadId, Span>,
    subexpressions: EntitySet<Reg>,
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

    pub(super) fn share(&mut self, from: Reg, to: Reg) {
        if self.get(self.regs[from]).is_some() {
            self.regs[to] = self.regs[from];
        }
    }
}

impl Function {
    /// The name that a register was given. Names need not be unique: print the ones from [`Names`](crate::Names).
    #[inline]
    pub fn reg_name(&self, reg: Reg) -> Option<&str> {
        self.names.get(self.names.regs[reg])
    }

    /// Names a register.
    pub fn set_reg_name(&mut self, reg: Reg, name: &str) {
        if self.names.regs.get(reg).is_none() {
            self.names.regs.resize(self.reg_bound().max(reg.index() + 1));
        }
        self.names.regs[reg] = self.names.add(name);
    }

    /// The label that a block was given.
    #[inline]
    pub fn label(&self, block: Block) -> Option<&str> {
        self.names.get(self.names.blocks[block])
    }

    /// Labels a block.
    pub fn set_label(&mut self, block: Block, label: &str) {
        self.names.blocks[block] = self.names.add(label);
    }

    /// The name that the source gave to a definition, such as `d7`.
    #[inline]
    pub fn definition_name(&self, id: QuadId) -> Option<&str> {
        self.names.get(self.names.definitions[id])
    }

    /// Names the definition that a quad makes.
    pub fn set_definition_name(&mut self, id: QuadId, name: &str) {
        self.names.definitions[id] = self.names.add(name);
    }

    /// Whether lowering made this register to hold part of a nested expression.
    #[inline]
    pub fn is_subexpression(&self, reg: Reg) -> bool {
        self.names.subexpressions.contains(reg)
    }

    /// Records that a register holds part of a nested expression.
    pub fn mark_subexpression(&mut self, reg: Reg) {
        self.names.subexpressions.insert(reg);
    }
}

/// Whether a name is a temporary's, such as `t1`, `T2` or `_t3`, which is not live at a fragment's end.
pub fn is_temporary_name(name: &str) -> bool {
    let digits = name.strip_prefix('_').unwrap_or(name).strip_prefix(['t', 'T']);
    digits.is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}
