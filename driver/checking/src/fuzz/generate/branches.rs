//! Statements that branch.

use quad_ir::{Block, Const, Op, Operand, Operator, Place, QuadId, Type};

use super::body::{Body, Role};
use super::{Draw, Feature, is_reference};

use Operator::*;

const COMPARISONS: &[Operator] = &[Eq, Eq, Ne, Ne, Lt, Lt, Le, Le, Gt, Gt, Ge, Ge, Ult, Ule, Ugt, Uge];

/// A comparison of two operands.
#[derive(Clone, Copy)]
pub(super) struct Condition {
    test: Operator,
    operands: [Operand; 2],
}

impl Condition {
    pub fn new(test: Operator, a: impl Into<Operand>, b: impl Into<Operand>) -> Condition {
        Condition { test, operands: [a.into(), b.into()] }
    }

    pub fn holds(flag: impl Into<Operand>) -> Condition {
        Condition::new(Ne, flag, Operand::bool(false))
    }
}

impl Body<'_> {
    /// A new condition, or one that an earlier condition settles or nearly settles.
    pub fn condition(&mut self) -> Condition {
        let earlier = self.conditions.iter().rev().copied().find(|it| self.in_scope(&it.operands));
        if let Some(earlier) = earlier.filter(|_| self.rng.chance(35)) {
            return self.related_to(earlier);
        }
        let ty = self.scalar_type();
        let first = self.register(ty);
        match self.choose_operator(COMPARISONS, ty).filter(|_| ty != Type::BOOL) {
            Some(test) => Condition::new(
                test,
                first,
                if self.rng.chance(40) { self.literal(ty) } else { self.operand(ty) },
            ),
            None => Condition::holds(first),
        }
    }

    fn related_to(&mut self, mut condition: Condition) -> Condition {
        let ty = self.type_of(condition.operands[0]);
        if self.rng.bool() {
            condition.test = self.choose_operator(COMPARISONS, ty).unwrap_or(condition.test);
        }
        if let Some(bound) = self.build.func.integer(condition.operands[1]) {
            let bound = bound.wrapping_add(self.rng.pick(&[0, 0, 1, -1]));
            condition.operands[1] = self.integer(ty, bound);
        }
        condition
    }

    /// A `bool` that is often a comparison made for the purpose.
    pub fn truth_value(&mut self) -> Operand {
        let Condition { test, operands } = self.condition();
        match self.type_of(operands[0]) {
            Type::BOOL => operands[0],
            _ => self.build.compute(test, &operands).into(),
        }
    }

    /// Ends the block with a branch, in any of the ways to spell it.
    pub fn branch(&mut self, condition: Condition, mut yes: Block, mut no: Block) {
        let Condition { mut test, mut operands } = condition;
        let ty = self.type_of(operands[0]);
        if !is_reference(ty) {
            self.conditions.push(condition);
        }
        if ty != Type::BOOL {
            if let Some(negated) = test.negated(ty).filter(|_| self.rng.chance(40)) {
                (test, yes, no) = (negated, no, yes);
            }
            if let Some(swapped) = test.swapped().filter(|_| self.rng.chance(15)) {
                test = swapped;
                operands.reverse();
            }
            if self.rng.chance(25) {
                let mut flag = self.build.compute(test, &operands);
                if self.rng.chance(20) {
                    (flag, yes, no) = (self.build.compute(Not, &[flag.into()]), no, yes);
                }
                Condition { test, operands } = Condition::holds(flag);
            }
        }
        self.build.branch(test, operands, yes, no);
    }

    /// `if condition { write }`
    pub fn when(&mut self, condition: Condition, write: impl FnOnce(&mut Self)) {
        let [inside, after] = self.new_blocks();
        self.branch(condition, inside, after);
        self.build.start(inside);
        self.scoped(write);
        self.enter(after);
    }

    /// `if condition { write(0) } else { write(1) }`
    pub fn either(&mut self, condition: Condition, write: impl FnMut(&mut Self, usize)) {
        let [yes, no] = self.new_blocks();
        self.branch(condition, yes, no);
        self.arms(&[yes, no], write);
    }

    /// Fills each of `blocks`, and goes on where they meet.
    pub fn arms(&mut self, blocks: &[Block], mut write: impl FnMut(&mut Self, usize)) {
        let [after] = self.new_blocks();
        for (index, &block) in blocks.iter().enumerate() {
            self.build.start(block);
            self.scoped(|body| write(body, index));
            self.go_to(after);
        }
        self.build.start(after);
    }

    pub fn conditional(&mut self) {
        let condition = self.condition();
        if self.rng.bool() {
            self.when(condition, |body| body.statements(3));
        } else {
            self.either(condition, |body, _| body.statements(2));
        }
    }

    /// A register that both arms set, and often a test of it straight after.
    pub fn merged_value(&mut self) {
        let (ty, condition) = (self.scalar_type(), self.condition());
        let old = self.assignable(ty).filter(|_| self.rng.chance(30));
        let merged = old.unwrap_or_else(|| self.build.func.add_reg(ty));
        let mut last = None;
        self.either(condition, |body, _| {
            if body.rng.chance(40) {
                body.statements(2);
            }
            let value = if body.rng.bool() { *last.insert(body.literal(ty)) } else { body.operand(ty) };
            body.build.copy(merged, value);
        });
        if old.is_none() {
            self.declare(merged, Role::Free);
        }
        if let Some(known) = last.filter(|_| self.rng.chance(60)) {
            self.statements(1);
            let same =
                if ty == Type::BOOL { Condition::holds(merged) } else { Condition::new(Eq, merged, known) };
            let condition = self.related_to(same);
            self.when(condition, Self::visible_statements);
        }
    }

    /// Statements that leave a trace of having run.
    pub fn visible_statements(&mut self) {
        self.statements(1);
        let marker = self.literal(self.plan.word);
        let marker = self.build.define(self.plan.word, Op::Copy, &[marker]);
        self.show(marker);
    }

    /// An expression that some arms compute or spoil, and that is computed again where they meet.
    pub fn partly_redundant(&mut self) {
        let ty = self.scalar_type();
        let Some(operator) = self.choose_operator(&[Add, Sub, Mul, Xor, Lt], ty) else { return };
        let operands = [self.register(ty).into(), self.operand(ty)];
        let compute = |body: &mut Self| {
            body.assign_repeatable(operator.result_type(ty), Op::Compute(operator), &operands)
        };
        let condition = self.condition();
        self.either(condition, |body, _| {
            if body.rng.chance(70) {
                compute(body);
            }
            body.statements(1);
        });
        let again = compute(self);
        self.show(again);
    }

    /// Uses both sides of `a == b` where it holds. As floats they may still differ, in the sign of zero.
    pub fn equal_values(&mut self) {
        let ty = self.scalar_type();
        if ty != Type::BOOL {
            let (first, second) = (self.register(ty), self.operand(ty));
            self.when(Condition::new(Eq, first, second), |body| {
                body.statements(1);
                body.show(first);
            });
        }
    }

    /// Arms that start or end with the same quads.
    pub fn shared_code(&mut self) {
        let (condition, is_head) = (self.condition(), self.rng.chance(30));
        let mut shared: Vec<QuadId> = Vec::new();
        self.either(condition, |body, arm| {
            if !is_head {
                body.scoped(|body| body.statements(1));
            }
            if arm == 0 {
                let (block, before) = (body.build.block, body.build.func.last_quad(body.build.block));
                body.scoped(|body| (0..2).for_each(|_| body.statement(false)));
                if body.build.block == block {
                    shared = body
                        .build
                        .func
                        .quads(block)
                        .rev()
                        .map(|quad| quad.id)
                        .take_while(|&id| Some(id) != before)
                        .collect();
                }
            } else {
                for &id in shared.iter().rev() {
                    body.build.func.duplicate(id, Place::End(body.build.block));
                }
            }
            if is_head {
                body.statements(1);
            }
        });
    }

    /// A conditional `break`, `continue`, `return` or `trap`.
    pub fn leave_early(&mut self) {
        let condition = self.condition();
        let exit = self.rng.choice(&self.exits).copied().filter(|_| self.rng.chance(85));
        let traps = self.dares();
        let may_return = !self.decls.is_fragment && (!self.is_main() || self.rng.chance(20));
        if exit.is_none() && !traps && !may_return {
            return;
        }
        self.when(condition, |body| {
            body.statements(1);
            match exit {
                Some((target, depth)) => {
                    body.free_deeper_than(depth);
                    body.build.jump(target);
                }
                None if traps => _ = body.build.push(Op::Trap, &[], &[]),
                None => body.finish(),
            }
        });
    }

    pub fn switch(&mut self) {
        let word = self.plan.word;
        let index = if self.rng.bool() { self.small(word, 4).0 } else { self.operand(word) };
        let arms: Vec<Block> = (0..self.rng.u32(1..4)).map(|_| self.build.func.add_block()).collect();
        let mut targets = arms.clone();
        targets.extend((0..self.rng.u32(..4)).map(|_| self.rng.pick(&arms)));
        self.rng.shuffle(&mut targets);
        let table = self.build.func.add_jump_table(targets);
        self.build.push(Op::Switch(table), &[], &[index]);
        self.arms(&arms, |body, arm| {
            body.visible_statements();
            if let Some(index) = index.reg().filter(|_| body.rng.chance(30)) {
                body.show(index);
            }
            if let Some(&next) = arms.get(arm + 1).filter(|_| body.rng.chance(20)) {
                body.free_deeper_than(body.depth - 1);
                body.build.jump(next);
            }
        });
    }

    /// A register that is set under a condition and read under the same one.
    pub fn sometimes_set(&mut self) {
        let (ty, flag) = (self.scalar_type(), self.truth_value());
        let flag = self.build.define(Type::BOOL, Op::Copy, &[flag]);
        self.declare(flag, Role::Fixed);
        let mut reg = self.build.func.add_reg(ty);
        let is_undef = self.has(Feature::Undef) && self.rng.chance(70);
        if is_undef {
            let undef = self.build.literal(Const::undef(ty));
            self.build.copy(reg, undef);
        }
        self.when(Condition::holds(flag), |body| {
            body.statements(1);
            let value = body.operand(ty);
            body.build.copy(reg, value);
        });
        if is_undef && self.rng.bool() {
            reg = self.build.define(ty, Op::Copy, &[reg.into()]);
        }
        self.statements(1);
        let read = |body: &mut Self| {
            body.when(Condition::holds(flag), |body| {
                body.declare(reg, Role::Free);
                body.operator_chain();
                body.show(reg);
            });
        };
        self.perhaps_repeat(30, read);
    }

    /// A division or a call that may throw, mostly with a handler.
    pub fn throwing(&mut self) {
        let word = self.plan.word;
        let results = match self.callee().filter(|_| self.rng.bool()) {
            Some(callee) => self.call_into_new_registers(callee),
            None => {
                let operands = [
                    self.operand(word),
                    if self.rng.bool() { self.small(word, 2).0 } else { self.operand(word) },
                ];
                vec![self.build.compute(self.rng.pick(&[ThrowingDiv, ThrowingRem]), &operands)]
            }
        };
        if self.rng.chance(if self.is_main() { 15 } else { 50 }) {
            return;
        }
        let arms: [Block; 2] = self.new_blocks();
        let table = self.build.func.add_jump_table(arms.to_vec());
        self.build.push(Op::Catch(table), &[], &[]);
        self.arms(&arms, |body, arm| {
            for &result in results.iter().filter(|_| arm == 0) {
                body.declare(result, Role::Free);
            }
            body.visible_statements();
        });
    }
}
