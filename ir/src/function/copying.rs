//! Copying quads, within a function or from one to another.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;

use super::{Function, Place};
use crate::{Block, Operand, QuadId, Reg};

/// Copies quads from one function into another, giving each register a counterpart there on first sight.
#[derive(Debug)]
pub struct Copier<'f> {
    source: &'f Function,
    regs: SecondaryMap<Reg, PackedOption<Reg>>,
}

impl<'f> Copier<'f> {
    /// Starts to copy from `source`.
    pub fn new(source: &'f Function) -> Copier<'f> {
        let mut regs = SecondaryMap::new();
        regs.resize(source.reg_bound());
        Copier { source, regs }
    }

    /// The counterpart of `reg` in `target`.
    #[inline]
    pub fn reg(&mut self, target: &mut Function, reg: Reg) -> Reg {
        self.regs[reg].expand().unwrap_or_else(|| {
            let new = target.add_reg(self.source.type_of(reg));
            if let Some(name) = self.source.reg_name(reg) {
                target.set_reg_name(new, name);
            }
            if self.source.is_subexpression(reg) {
                target.mark_subexpression(new);
            }
            self.regs[reg] = new.into();
            new
        })
    }

    /// The counterpart of `operand` in `target`.
    #[inline]
    pub fn operand(&mut self, target: &mut Function, operand: Operand) -> Operand {
        match operand.reg() {
            Some(reg) => self.reg(target, reg).into(),
            None => self.source.constant(operand).map_or(operand, |value| target.literal(value)),
        }
    }

    /// Appends a copy of the quad `id` to `block` of `target`, with its targets mapped by `counterpart`.
    pub fn push(
        &mut self,
        target: &mut Function,
        block: Block,
        id: QuadId,
        counterpart: impl FnMut(Block) -> Block,
    ) -> QuadId {
        let quad = self.source.quad(id);
        let operands: SmallVec<[Operand; 8]> =
            quad.operands.iter().map(|&it| self.operand(target, it)).collect();
        let defs: SmallVec<[Reg; 2]> = quad.defs.iter().map(|&it| self.reg(target, it)).collect();
        let mut op = quad.op;
        if let Some(table) = op.table_mut() {
            *table = target.add_jump_table(self.source.targets(*table).to_vec());
        }
        let copy = target.push(block, op, &defs, &operands);
        target.set_position(copy, self.source.position(id));
        if op.is_terminator() {
            target.rewrite_successors(block, counterpart);
        }
        copy
    }
}

impl Function {
    /// Puts a copy of the quad `id`, with the same registers and targets, at `place`.
    pub fn duplicate(&mut self, id: QuadId, place: Place) -> QuadId {
        let quad = self.quad(id);
        let defs = SmallVec::<[Reg; 2]>::from_slice(quad.defs);
        let operands = SmallVec::<[Operand; 8]>::from_slice(quad.operands);
        let copy = self.insert(place, quad.op, &defs, &operands);
        self.set_position(copy, self.position(id));
        copy
    }

    /// Renumbers registers, blocks and quads in layout order, and drops the rows that are no longer used.
    /// Every identifier from before is void.
    pub fn compact(&mut self) {
        let mut new = Function::new();
        new.reserve(self.quad_count(), self.reg_bound().min(self.quad_count()));
        let mut copier = Copier::new(self);
        new.params = self.params.iter().map(|&param| copier.reg(&mut new, param)).collect();
        let mut blocks = SecondaryMap::with_default(new.entry());
        for block in self.blocks().skip(1) {
            blocks[block] = new.add_block();
        }
        for block in self.blocks() {
            if let Some(label) = self.label(block) {
                new.set_label(blocks[block], label);
            }
            for quad in self.quads(block) {
                let copy = copier.push(&mut new, blocks[block], quad.id, |target| blocks[target]);
                if let Some(name) = self.definition_name(quad.id) {
                    new.set_definition_name(copy, name);
                }
            }
        }
        self.hand_pins_to(&mut new);
        *self = new;
    }

    /// Gives back the room that was made for quads that never came.
    pub fn shrink_to_fit(&mut self) {
        self.quads.shrink_to_fit();
        self.quad_links.0.shrink_to_fit();
        self.blocks.shrink_to_fit();
        self.block_links.0.shrink_to_fit();
        self.regs.shrink_to_fit();
    }
}
