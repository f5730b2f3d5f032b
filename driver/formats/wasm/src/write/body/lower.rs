//! The instructions for one quad, and the order of its operands.
//!
//! Most quads are one instruction. A copy is none, nor is `int(c)`, nor a test for non-zero whose only use
//! is as a condition. Of two operands that may be exchanged, the one that is computed later goes second, so
//! that both can stay on the stack. Of two ways to write a constant, the shorter is taken.

use quad_ir::{Access, Const, Op, Operator, Type};
use quad_passes::analysis::webs::{NONE, Webs};

use super::handlers::is_guarded;
use super::inst::{Inst, Object, Source, signed_size, unsigned_size};
use crate::types::machine;

/// Something to push.
#[derive(Clone, Copy)]
pub enum Argument {
    Value(u32),
    Literal(Const),
}

impl Argument {
    fn integer(self) -> Option<i64> {
        match self {
            Argument::Literal(value) => value.as_integer(),
            Argument::Value(_) => None,
        }
    }

    fn is_zero(self) -> bool {
        matches!(self, Argument::Literal(value) if value.bits() == 0 && !value.ty().is_floating())
    }
}

/// What to push, and what to run then.
#[derive(Default)]
pub struct Lowering {
    pub arguments: Vec<Argument>,
    pub insts: Vec<Inst>,
}

impl Lowering {
    #[inline]
    pub fn lower(&mut self, source: Source<'_>, webs: &mut Webs<'_>, index: u32) {
        let (func, node) = (source.func, webs.nodes[index as usize]);
        let quad = node.quad;
        self.insts.clear();
        self.arguments.clear();
        for (&operand, &value) in quad.operands.iter().zip(&webs.operands[node.operands as usize..]) {
            self.arguments.push(match func.constant(operand) {
                Some(literal) => Argument::Literal(Const::from_bits(machine(literal.ty()), literal.bits())),
                None => Argument::Value(value),
            });
        }
        match quad.op {
            Op::Compute(Operator::Select) => self.select(source, webs, machine(func.type_of(quad.defs[0]))),
            Op::Compute(operator) => self.operator(webs, operator, func.type_of(quad.operands[0])),
            Op::Branch { test, .. } => self.condition(webs, test, func.type_of(quad.operands[0])),
            Op::LinearLoad(access) => {
                let access = self.shortest_address(access);
                self.insts.push(Inst::Load(func.type_of(quad.defs[0]), access));
            }
            Op::LinearStore(access) => {
                let access = self.shortest_address(access);
                self.insts.push(Inst::Store(func.type_of(quad.operands[1]), access));
            }
            Op::GetGlobal(id) => self.insts.push(Inst::GetGlobal(id)),
            Op::SetGlobal(id) => self.insts.push(Inst::SetGlobal(id)),
            Op::FuncRef(id) => self.insts.push(Inst::FuncRef(id)),
            Op::Intrinsic(id) => self.insts.push(Inst::Intrinsic(id)),
            Op::TailCall(callee) => {
                self.check_target(source, quad);
                self.insts.push(Inst::TailCall(callee));
            }
            Op::Call(callee) => {
                self.check_target(source, quad);
                self.mark_if_guarded(source, quad);
                self.insts.push(Inst::Call(callee));
                let ignored = source.decls.callee_signature(callee).results.len() - quad.defs.len();
                self.insts.extend(std::iter::repeat_n(Inst::Drop, ignored));
            }
            Op::Caught(_) => self.insts.push(Inst::Caught(func.block_of(quad.id))),
            Op::Throw(tag, _) => {
                self.mark_if_guarded(source, quad);
                let catcher =
                    source.exceptions.and_then(|it| it.rethrown.get(&func.block_of(quad.id)).copied());
                self.insts
                    .push(tag.map(Inst::Throw).or(catcher.map(Inst::Rethrow)).unwrap_or(Inst::ThrowRef));
            }
            Op::Copy | Op::Catch(_) | Op::Jump(_) | Op::Switch(_) | Op::Return | Op::Trap => {}
            _ => self.object_quad(source, quad),
        }
    }

    #[inline]
    fn mark_if_guarded(&mut self, source: Source<'_>, quad: quad_ir::Quad<'_>) {
        if source.exceptions.is_some() && is_guarded(source.func, quad) {
            self.insts.push(Inst::Guarded(source.func.block_of(quad.id)));
        }
    }

    fn operator(&mut self, webs: &Webs<'_>, operator: Operator, ty: Type) {
        use Operator::*;
        let ty = machine(ty);
        let operator = match operator {
            ToInt | ToFloat | ToDouble | ToLong if operator.result_type(ty) == ty => return,
            Not => return self.insts.push(Inst::IsZero(ty)),
            Neg if ty.is_integer() => {
                self.arguments.insert(0, Argument::Literal(Const::zero(ty)));
                Sub
            }
            BitNot => {
                self.arguments.push(Argument::Literal(Const::integer(ty, -1)));
                Xor
            }
            // The forms that differ from these instructions have been expanded.
            Div | ThrowingDiv if ty.is_integer() => Sdiv,
            ThrowingRem => Rem,
            _ => self.order(webs, operator),
        };
        let is_against_zero = self.arguments.last().is_some_and(|last| last.is_zero());
        match operator {
            Eq | Ne if is_against_zero || ty.as_managed().is_some() => {
                self.arguments.pop_if(|_| is_against_zero);
                self.insts.push(if is_against_zero { Inst::IsZero(ty) } else { Inst::Object(Object::Same) });
                if operator == Ne {
                    self.insts.push(Inst::IsZero(Type::INT));
                }
            }
            _ => {
                let operator = self.shortest_constant(operator, ty);
                self.insts.push(Inst::Compute(operator, ty));
            }
        }
    }

    /// A comparison whose result may be any number but zero when it holds.
    fn condition(&mut self, webs: &Webs<'_>, test: Operator, ty: Type) {
        let test = self.order(webs, test);
        let is_true = |it: Argument| ty == Type::BOOL && it.integer() == Some(1);
        match (test, self.arguments[1]) {
            (Operator::Ne, zero) if zero.is_zero() && machine(ty) == Type::INT => drop(self.arguments.pop()),
            (Operator::Eq, one) if is_true(one) => drop(self.arguments.pop()),
            _ => self.operator(webs, test, ty),
        }
    }

    fn select(&mut self, source: Source<'_>, webs: &mut Webs<'_>, ty: Type) {
        // A test against zero that is made only for this becomes a copy of what it tests.
        if let Argument::Value(condition) = self.arguments[0]
            && let value = webs.values[condition as usize]
            && (value.uses, value.is_stored) == (1, false)
            && let Some(node) = webs.nodes.get_mut(value.node as usize)
            && let Some(holds_for_zero) = test_against_zero(source, node.quad)
        {
            (node.quad.op, node.quad.operands) = (Op::Copy, &node.quad.operands[..1]);
            if holds_for_zero {
                self.arguments.swap(1, 2);
            }
        }
        self.arguments.rotate_left(1);
        self.insts.push(Inst::Compute(Operator::Select, ty));
    }

    /// Exchanges two operands if that is allowed and better, and gives the operator to use.
    #[inline]
    fn order(&mut self, webs: &Webs<'_>, operator: Operator) -> Operator {
        let (Some(swapped), &[left, right]) = (operator.swapped(), &self.arguments[..]) else {
            return operator;
        };
        let is_better = match (left, right) {
            (Argument::Literal(_), Argument::Value(_)) => true,
            (Argument::Value(left), Argument::Value(right)) => {
                let (left, right) = (webs.values[left as usize], webs.values[right as usize]);
                left.node != NONE && left.node > right.node && right.uses == 1
            }
            _ => false,
        };
        if is_better {
            self.arguments.swap(0, 1);
        }
        if is_better { swapped } else { operator }
    }

    /// `x + 64` is longer than `x - -64`, and `x < 64` than `x <= 63`.
    #[inline]
    fn shortest_constant(&mut self, operator: Operator, ty: Type) -> Operator {
        use Operator::*;
        let Some(value) = self.arguments.get(1).and_then(|last| last.integer()) else { return operator };
        if signed_size(value) == 1 {
            return operator;
        }
        let other = match operator {
            Add => (Sub, value.wrapping_neg()),
            Sub => (Add, value.wrapping_neg()),
            Lt if value > 0 => (Le, value - 1),
            Ge if value > 0 => (Gt, value - 1),
            Ult if value > 0 => (Ule, value - 1),
            Uge if value > 0 => (Ugt, value - 1),
            Le if value < 0 => (Lt, value + 1),
            Gt if value < 0 => (Ge, value + 1),
            Ule if value < 0 => (Ult, value + 1),
            Ugt if value < 0 => (Uge, value + 1),
            _ => return operator,
        };
        if signed_size(other.1) >= signed_size(value) {
            return operator;
        }
        self.arguments[1] = Argument::Literal(Const::integer(ty, other.1));
        other.0
    }

    /// A fixed address may be split between the constant and the offset in any way.
    #[inline]
    fn shortest_address(&mut self, access: Access) -> Access {
        let Argument::Literal(address) = self.arguments[0] else { return access };
        let Some(base) = address.as_integer().and_then(|base| u32::try_from(base).ok()) else {
            return access;
        };
        let Some(total) = base.checked_add(access.offset).filter(|&total| total <= i32::MAX as u32) else {
            return access;
        };
        let size = |base: u32| signed_size(base.into()) + unsigned_size((total - base).into());
        let best = [total, 0, base].into_iter().min_by_key(|&base| size(base)).unwrap_or(base);
        self.arguments[0] = Argument::Literal(Const::integer(address.ty(), best.into()));
        Access { offset: total - best, ..access }
    }
}

/// If `quad` only tests its first operand, a 32-bit one, against zero: whether it holds for zero.
fn test_against_zero(source: Source<'_>, quad: quad_ir::Quad<'_>) -> Option<bool> {
    match (quad.op, quad.operands) {
        (Op::Compute(Operator::Not), _) => Some(true),
        (Op::Compute(test @ (Operator::Eq | Operator::Ne)), &[_, zero]) => {
            let zero = source.func.constant(zero)?;
            (zero.bits() == 0 && machine(zero.ty()) == Type::INT).then_some(test == Operator::Eq)
        }
        _ => None,
    }
}
