//! Spells quads so that code which differs only in the names of registers compares equal.

use quad_ir::{Const, FuncId, Function, Op, Operand, Operator, Quad, Reg, SecondaryMap, TagId, Type};

/// One word of a spelling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Token {
    /// An operation that has no targets.
    Op(Op),
    /// These five have targets, which the caller spells.
    Jump,
    Branch(Operator),
    Switch,
    Catch,
    Throw(Option<TagId>),
    /// A direct call: whether it is a tail call, and its callee unless that is the caller.
    Call(bool, Option<FuncId>),
    Literal(Const),
    /// A register that stands for itself.
    Fixed(Reg),
    /// A register that is known by the order of first mentions.
    Renamed(u32, Type),
    Number(u32),
}

/// A spelling of some quads of one function.
#[derive(Default)]
pub(crate) struct Shape {
    pub(crate) tokens: Vec<Token>,
    numbers: SecondaryMap<Reg, Option<u32>>,
    numbered: Vec<Reg>,
}

impl Shape {
    /// Spells an operation, without its targets.
    pub(crate) fn op(&mut self, op: Op) {
        self.tokens.push(match op {
            Op::Jump(_) => Token::Jump,
            Op::Branch { test, .. } => Token::Branch(test),
            Op::Switch(_) => Token::Switch,
            Op::Catch(_) => Token::Catch,
            Op::Throw(tag, _) => Token::Throw(tag.expand()),
            _ => Token::Op(op),
        });
    }

    /// Spells a register by the order of first mentions.
    pub(crate) fn renamed(&mut self, func: &Function, reg: Reg) {
        let number = *self.numbers[reg].get_or_insert_with(|| {
            self.numbered.push(reg);
            self.numbered.len() as u32
        });
        self.tokens.push(Token::Renamed(number, func.type_of(reg)));
    }

    /// Spells a literal, or a register that stands for itself unless it `is_renamed`.
    pub(crate) fn operand(&mut self, func: &Function, operand: Operand, is_renamed: impl Fn(Reg) -> bool) {
        match operand.reg() {
            Some(reg) if is_renamed(reg) => self.renamed(func, reg),
            Some(reg) => self.tokens.push(Token::Fixed(reg)),
            None => self.tokens.extend(func.constant(operand).map(Token::Literal)),
        }
    }

    /// Spells all of a quad but its targets.
    pub(crate) fn quad(&mut self, func: &Function, quad: Quad<'_>, is_renamed: impl Fn(Reg) -> bool) {
        self.op(quad.op);
        self.registers(func, quad, is_renamed);
    }

    /// Spells what a quad defines and reads.
    pub(crate) fn registers(&mut self, func: &Function, quad: Quad<'_>, is_renamed: impl Fn(Reg) -> bool) {
        self.tokens.push(Token::Number(quad.defs.len() as u32));
        quad.defs.iter().for_each(|&def| self.operand(func, def.into(), &is_renamed));
        quad.operands.iter().for_each(|&operand| self.operand(func, operand, &is_renamed));
    }

    /// Numbers registers afresh from here on.
    pub(crate) fn forget_numbers(&mut self) {
        self.numbered.drain(..).for_each(|reg| self.numbers[reg] = None);
    }
}
