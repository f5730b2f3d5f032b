//! The operand stack and the locals, followed at compile time.
//!
//! A constant or a `local.get` makes no quad: it waits on the stack as an operand, and is copied only if its
//! local is about to change. A `local.set` makes none either when it can take over the result of the latest
//! quad. A comparison gives a `bool`, which becomes an `int` only if something needs one.

use quad_ir::{Const, Op, Operand, Operator, Place, QuadId, Reg, Type};
use smallvec::SmallVec;

use super::body::{Translator, Validator};
use crate::types;

pub type Operands = SmallVec<[Operand; 8]>;

/// An entry of the operand stack.
#[derive(Clone, Copy)]
pub struct Value {
    pub operand: Operand,
    /// The local whose register the operand is, or [`NO_LOCAL`].
    local: u32,
}

const NO_LOCAL: u32 = u32::MAX;

impl Value {
    pub fn of(operand: impl Into<Operand>) -> Value {
        Value { operand: operand.into(), local: NO_LOCAL }
    }
}

/// What is known of one local.
#[derive(Clone, Copy, Default)]
pub struct Local {
    /// Made on first sight.
    pub reg: Option<Reg>,
    /// How many entries of the stack are this local.
    on_stack: u32,
    pub needs_zero: bool,
}

impl Translator<'_, '_> {
    #[inline]
    fn local_reg(&mut self, index: u32, validator: &Validator) -> Option<Reg> {
        if index as usize >= self.locals.len() {
            self.locals.resize(index as usize + 1, Local::default());
        }
        if self.locals[index as usize].reg.is_none() {
            let ty = self.typed(self.sections.types.value(validator.get_local_type(index)?))?;
            self.locals[index as usize].reg = Some(self.func.add_reg(ty));
        }
        self.locals[index as usize].reg
    }

    #[inline]
    pub fn get_local(&mut self, index: u32, validator: &Validator) -> Option<()> {
        let reg = self.local_reg(index, validator)?;
        let local = &mut self.locals[index as usize];
        local.on_stack += 1;
        local.needs_zero |= !self.assigned.contains(index) && !types::excludes_null(self.func.type_of(reg));
        self.stack.push(Value { operand: reg.into(), local: index });
        Some(())
    }

    #[inline]
    pub fn set_local(&mut self, index: u32, validator: &Validator) -> Option<()> {
        /// Past this depth every local on the stack is copied, so that no entry is searched often.
        const SHALLOW: usize = 32;
        let reg = self.local_reg(index, validator)?;
        let value = self.pop();
        if self.locals[index as usize].on_stack > 0 {
            let is_deep = self.stack.len() - self.settled > SHALLOW;
            self.copy_locals_on_stack(Some(index).filter(|_| !is_deep));
        }
        self.assign(reg, value);
        self.assigned.insert(index);
        Some(())
    }

    /// Replaces one local, or all of them, by a copy wherever it is on the stack.
    pub fn copy_locals_on_stack(&mut self, only: Option<u32>) {
        let Some(block) = self.block else { return };
        // The latest quad must stay last, because it may yet be made to define the local.
        let place = self.latest.map_or(Place::End(block), |(id, _)| Place::Before(id));
        for height in self.settled..self.stack.len() {
            let Value { operand, local } = self.stack[height];
            if local != NO_LOCAL && only.is_none_or(|only| only == local) {
                let copy = self.func.add_reg(self.func.type_of(operand));
                self.func.insert(place, Op::Copy, &[copy], &[operand]);
                self.stack[height] = Value::of(copy);
                self.locals[local as usize].on_stack -= 1;
                self.fallen_from = None;
            }
        }
        if only.is_none() {
            self.settled = self.stack.len();
        }
    }

    /// Makes `target` hold a value that has left the stack for good.
    #[inline]
    pub fn assign(&mut self, target: Reg, value: Operand) {
        match self.latest {
            Some((id, result)) if value == result.into() => {
                self.func.rewrite_defs(id, |_| target);
                self.discard_latest();
            }
            _ => drop(self.emit(Op::Copy, &[target], &[value])),
        }
    }

    /// The latest quad, if it is a comparison and gave `value`.
    pub fn latest_comparison(&self, value: Operand) -> Option<(QuadId, Operator, [Operand; 2])> {
        let quad = self.func.quad(self.latest.filter(|latest| value == latest.1.into())?.0);
        match (quad.op, quad.operands) {
            (Op::Compute(test), &[left, right]) if test.is_comparison() => {
                Some((quad.id, test, [left, right]))
            }
            _ => None,
        }
    }

    /// Records that the latest quad no longer defines its temporary.
    #[inline]
    pub fn discard_latest(&mut self) {
        self.spare.extend(self.latest.take().map(|(_, temporary)| temporary));
    }

    #[inline]
    pub fn emit(&mut self, op: Op, defs: &[Reg], operands: &[Operand]) -> QuadId {
        (self.latest, self.fallen_from) = (None, None);
        self.func.push(self.block.expect("unreachable code is skipped"), op, defs, operands)
    }

    /// Emits a quad and pushes its result.
    #[inline]
    pub fn define(&mut self, ty: Type, op: Op, operands: &[Operand]) -> QuadId {
        let result = match self.spare.iter().position(|&reg| self.func.type_of(reg) == ty) {
            Some(index) => self.spare.swap_remove(index),
            None => self.func.add_reg(ty),
        };
        let id = self.emit(op, &[result], operands);
        self.latest = Some((id, result));
        self.stack.push(Value::of(result));
        id
    }

    pub fn define_many(&mut self, types: &[Type], op: Op, operands: &[Operand]) -> QuadId {
        if let &[only] = types {
            return self.define(only, op, operands);
        }
        let results: SmallVec<[Reg; 4]> = types.iter().map(|&ty| self.func.add_reg(ty)).collect();
        self.stack.extend(results.iter().map(|&result| Value::of(result)));
        self.emit(op, &results, operands)
    }

    #[inline]
    pub fn push_literal(&mut self, value: Const) {
        let operand = self.func.literal(value);
        self.stack.push(Value::of(operand));
    }

    #[inline]
    pub fn is_bool(&self, operand: Operand) -> bool {
        operand.reg().is_some_and(|reg| self.func.type_of(reg) == Type::BOOL)
    }

    /// Pops an operand, which may be a `bool` where WebAssembly has an `i32`.
    #[inline]
    pub fn pop_any(&mut self) -> Operand {
        let Value { operand, local } = self.stack.pop().expect("the instruction was validated");
        self.settled = self.settled.min(self.stack.len());
        if local != NO_LOCAL {
            self.locals[local as usize].on_stack -= 1;
        }
        operand
    }

    /// Pops an operand of the type that WebAssembly has.
    #[inline]
    pub fn pop(&mut self) -> Operand {
        let operand = self.pop_any();
        if !self.is_bool(operand) {
            return operand;
        }
        self.define(Type::INT, Op::Compute(Operator::ToInt), &[operand]);
        self.pop_any()
    }

    pub fn pop_many(&mut self, count: usize) -> Operands {
        let mut operands: Operands = (0..count).map(|_| self.pop()).collect();
        operands.reverse();
        operands
    }

    /// The top operands, which stay on the stack.
    pub fn peek_many(&mut self, count: usize) -> Operands {
        let heights = self.stack.len() - count..self.stack.len();
        let operands = heights.map(|height| {
            if self.is_bool(self.stack[height].operand) {
                self.stack.push(self.stack[height]);
                self.stack[height] = Value::of(self.pop());
            }
            self.stack[height].operand
        });
        let operands = operands.collect();
        if count > 0 {
            self.latest = None;
        }
        operands
    }
}
