//! Reuses a variable that already holds a literal, or what legalising computes again: the `ptradd` of
//! `p[i] = p[i] + 1`, the `div` of a `%`, the comparison of a branch.
//!
//! Blocks are visited down the dominator tree. A value is still held where its definition dominates, if
//! none of its registers was assigned since. That is certain for registers with one definition that
//! dominates the value's, and for any others is tracked as far as the next join.

use quad_ir::{Block, Function, Op, Operand, Operator, QuadId, Reg, SecondaryMap};
use rustc_hash::FxHashMap;

use super::flow::Flow;
use super::legalise::variable_operands;

/// An operator and its operands, or a literal twice.
type Value = (Option<Operator>, [Operand; 2]);

#[derive(Clone, Copy)]
struct Held {
    holder: Reg,
    block: Block,
    time: u32,
    /// Whether no path from here can assign its registers without coming here again.
    is_lasting: bool,
}

#[derive(Clone, Copy, Default)]
struct Register {
    definitions: u32,
    /// When and where the walk last saw it assigned.
    time: u32,
    block: Option<Block>,
    /// Whether it is read in a block that does not assign it first.
    crosses_blocks: bool,
    /// What to read instead, since its latest definition was dropped.
    replacement: Option<Reg>,
}

struct Sharing<'a> {
    func: &'a mut Function,
    flow: &'a Flow,
    regs: SecondaryMap<Reg, Register>,
    held: FxHashMap<Value, Held>,
    /// For each block, the nearest join that dominates it.
    join: SecondaryMap<Block, Option<Block>>,
    time: u32,
}

/// Registers from `first_added` on are legalising's own, and only their definitions are dropped.
pub fn reuse_values(func: &mut Function, flow: &Flow, first_added: usize) {
    let regs = survey(func);
    let mut sharing =
        Sharing { func, flow, regs, held: FxHashMap::default(), join: SecondaryMap::new(), time: 0 };
    for &block in flow.dominators.preorder() {
        sharing.join[block] = flow.cfg.sole_predecessor(block).map_or(Some(block), |from| sharing.join[from]);
        let mut next = sharing.func.first_quad(block);
        while let Some(id) = next {
            next = sharing.func.next_quad(id);
            sharing.visit(id, block, first_added);
        }
    }
}

fn survey(func: &Function) -> SecondaryMap<Reg, Register> {
    let mut regs = SecondaryMap::<Reg, Register>::with_capacity(func.reg_bound());
    for block in func.blocks() {
        for quad in func.quads(block) {
            quad.uses().for_each(|reg| regs[reg].crosses_blocks |= regs[reg].block != Some(block));
            for &def in quad.defs {
                regs[def].definitions += 1;
                regs[def].block = Some(block);
            }
        }
    }
    regs.values_mut().for_each(|reg| reg.block = None);
    for &param in func.params() {
        regs[param].definitions += 1;
        regs[param].block = Some(func.entry());
    }
    regs
}

impl Sharing<'_> {
    fn visit(&mut self, id: QuadId, block: Block, first_added: usize) {
        self.time += 1;
        self.func.rewrite_uses(id, |reg| self.regs[reg].replacement.unwrap_or(reg));
        let quad = self.func.quad(id);
        let (def, value) = (quad.def(), value_of(quad.op, quad.operands));
        if let Some(def) = def {
            let is_droppable = def.as_u32() as usize >= first_added && !self.regs[def].crosses_blocks;
            let value = value.filter(|(operator, _)| is_droppable && operator.is_some());
            self.regs[def].replacement = value.and_then(|value| self.holder(value, block));
            if self.regs[def].replacement.is_some() {
                return self.func.remove(id);
            }
        }
        for index in 0..variable_operands(quad).len() {
            let operand = self.func.quad(id).operands[index];
            if let Some(holder) =
                operand.is_literal().then(|| self.holder((None, [operand; 2]), block)).flatten()
            {
                self.func.set_operand(id, index, holder);
            }
        }
        if let Some(def) = def {
            self.define(def, value, block);
        }
    }

    fn define(&mut self, holder: Reg, value: Option<Value>, block: Block) {
        let value = value.filter(|(_, operands)| !operands.contains(&holder.into()));
        let keeps_old =
            value.is_some_and(|value| self.holder(value, block).is_some() && self.held[&value].is_lasting);
        (self.regs[holder].time, self.regs[holder].block) = (self.time, Some(block));
        let Some(value) = value.filter(|_| !keeps_old) else { return };
        let is_lasting = registers(value, holder).map(|reg| self.regs[reg]).all(|reg| {
            reg.definitions == 1 && reg.block.is_some_and(|home| self.flow.dominators.dominates(home, block))
        });
        self.held.insert(value, Held { holder, block, time: self.time, is_lasting });
    }

    fn holder(&self, value: Value, block: Block) -> Option<Reg> {
        let held = self.held.get(&value).filter(|held| self.flow.dominators.dominates(held.block, block))?;
        let is_untouched = self.join[held.block] == self.join[block]
            && registers(value, held.holder).all(|reg| self.regs[reg].time <= held.time);
        (held.is_lasting || is_untouched).then_some(held.holder)
    }
}

fn registers((_, operands): Value, holder: Reg) -> impl Iterator<Item = Reg> {
    operands.into_iter().filter_map(Operand::reg).chain([holder])
}

fn value_of(op: Op, operands: &[Operand]) -> Option<Value> {
    match (op, operands) {
        (Op::Copy, &[literal]) if literal.is_literal() => Some((None, [literal; 2])),
        (Op::Compute(operator), &[a, b]) if a > b && operator.swapped().is_some() => {
            Some((operator.swapped(), [b, a]))
        }
        (Op::Compute(operator), &[a @ b] | &[a, b]) => Some((Some(operator), [a, b])),
        _ => None,
    }
}
