//! Writing a function from the top.

use super::Function;
use crate::{Block, Const, Op, Operand, Operator, Position, QuadId, Reg, Type};

/// Appends quads to one block at a time.
#[derive(Debug)]
pub struct Builder<'f> {
    /// The function being built.
    pub func: &'f mut Function,
    /// The block that quads go to.
    pub block: Block,
    /// The source position that they get.
    pub position: Option<Position>,
}

impl<'f> Builder<'f> {
    /// Starts at the end of the entry block.
    pub fn new(func: &'f mut Function) -> Builder<'f> {
        Builder { block: func.entry(), func, position: None }
    }

    /// Goes on in `block`, which is moved to follow the current one in the layout.
    pub fn start(&mut self, block: Block) {
        self.func.move_block_after(block, self.block);
        self.block = block;
    }

    /// The operand for a literal.
    pub fn literal(&mut self, value: Const) -> Operand {
        self.func.literal(value)
    }

    /// Appends any quad.
    #[inline]
    pub fn push(&mut self, op: Op, defs: &[Reg], operands: &[Operand]) -> QuadId {
        let id = self.func.push(self.block, op, defs, operands);
        self.func.set_position(id, self.position);
        id
    }

    /// Appends a quad that defines a new temporary of type `ty`.
    #[inline]
    pub fn define(&mut self, ty: Type, op: Op, operands: &[Operand]) -> Reg {
        let result = self.func.add_reg(ty);
        self.push(op, &[result], operands);
        result
    }

    /// Appends `t = operator(operands)` for a new temporary.
    #[inline]
    pub fn compute(&mut self, operator: Operator, operands: &[Operand]) -> Reg {
        let ty = operator.result_type(self.func.type_of(operands[operator.typed_operand()]));
        self.define(ty, Op::Compute(operator), operands)
    }

    /// Appends `target = source`.
    #[inline]
    pub fn copy(&mut self, target: Reg, source: impl Into<Operand>) -> QuadId {
        self.push(Op::Copy, &[target], &[source.into()])
    }

    /// Ends the block with `goto target`.
    pub fn jump(&mut self, target: Block) -> QuadId {
        self.push(Op::Jump(target), &[], &[])
    }

    /// Ends the block with `if a test b goto yes else no`.
    pub fn branch(&mut self, test: Operator, operands: [Operand; 2], yes: Block, no: Block) -> QuadId {
        self.push(Op::Branch { test, targets: [yes, no] }, &[], &operands)
    }

    /// Ends the block with a branch on a `bool`, or on an integer being non-zero.
    pub fn branch_if(&mut self, condition: impl Into<Operand>, yes: Block, no: Block) -> QuadId {
        let condition = condition.into();
        let zero = self.literal(Const::zero(self.func.type_of(condition).with_null(true)));
        self.branch(Operator::Ne, [condition, zero], yes, no)
    }

    /// Ends the block with `return values`.
    pub fn ret(&mut self, values: &[Operand]) -> QuadId {
        self.push(Op::Return, &[], values)
    }
}
