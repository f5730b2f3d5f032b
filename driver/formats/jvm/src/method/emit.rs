//! The quads for each kind of instruction.

use quad_ir::{Block, Const, Op, Operand, Operator, Place, Reg, Type, eval};

use super::Translator;
use super::flow::At;
use crate::bytecode::{Instruction, Operation, Target};
use crate::damage::{Result, refuse};
use crate::descriptor::{erased, zero};

impl Translator<'_, '_> {
    pub(super) fn emit(&mut self, instruction: &Instruction) -> Result<()> {
        use Instruction::*;
        match *instruction {
            Nop => {}
            Push(value) => {
                let value = self.build.literal(value);
                self.push(value)?;
            }
            Load(..) => self.push(self.local())?,
            Store(..) => self.store(self.local())?,
            Increment(_, step) => {
                let local = self.local();
                self.preserve(local, Place::End(self.build.block));
                self.build.push(Op::Compute(Operator::Add), &[local], &[local.into(), Operand::int(step)]);
            }
            Pop(words) => self.stack.truncate(self.words_below(self.stack.len(), words)?),
            Dup { words, under } => self.duplicate(words, under)?,
            Swap => {
                self.duplicate(1, 1)?;
                self.stack.pop();
            }
            Compute(operator, ty) => self.compute(operator, ty)?,
            ToChar => {
                self.emit(&Push(Const::int(0xffff)))?;
                self.compute(Operator::And, Type::INT)?;
            }
            Compare { ty, unordered } => self.compare(ty, unordered)?,
            If(test, ty, target) => self.branch(test, ty, [target as usize, self.index + 1])?,
            IfZero(test, ty, target) => {
                self.emit(&Push(zero(ty)))?;
                self.emit(&If(test, ty, target))?;
            }
            Goto(target) => self.jump(target as usize)?,
            Table { low, ref targets } => self.table_switch(low, targets)?,
            Lookup { ref keys, ref targets } => {
                let value = self.pop(Type::INT)?;
                let cases = keys.iter().zip(targets).map(|(&key, &target)| (key, target as usize));
                self.test_each(value, cases, targets[keys.len()] as usize)?;
            }
            Jsr(target) => {
                self.emit(&Push(Const::int(self.index as i32 + 1)))?;
                self.jump(target as usize)?;
            }
            Ret(_) => {
                let Some((&last, others)) = self.flow.successors[At(self.index)].split_last() else {
                    refuse!("`ret` has no `jsr` to go back to")
                };
                self.test_each(self.local().into(), others.iter().map(|&site| (site as i32, site)), last)?;
            }
            Return(ty) => self.leave(ty)?,
            Operate(operation) => self.operate(operation)?,
            Invoke { check, call } => self.invoke(check, call)?,
            Check(id) => {
                self.duplicate(1, 0)?;
                self.operate(Operation::new(Op::Intrinsic(id)))?;
            }
            Test(ty) => self.test(ty)?,
            Throw => {
                let exception = self.pop(Type::ANYREF)?;
                self.throw(exception);
            }
        }
        Ok(())
    }

    fn local(&self) -> Reg {
        self.locals[self.index].expect("every access of a local has a register")
    }

    fn compute(&mut self, operator: Operator, ty: Type) -> Result<()> {
        use Operator::*;
        if ty == Type::LONG && matches!(operator, Shl | Shr | Ushr | Rotl | Rotr) {
            self.compute(ToLong, Type::INT)?;
        }
        let operands = self.pop_all(&[ty; 2][..operator.info().arity])?;
        let func = &*self.build.func;
        if operator == ToLong
            && let Some(wide) = func.constant(operands[0]).and_then(|value| eval::fold(ToLong, &[value]))
        {
            return self.emit(&Instruction::Push(wide));
        }
        let cannot_throw = || func.integer(operands[1]).is_some_and(|divisor| divisor != 0);
        let operator = match operator {
            ThrowingDiv if cannot_throw() => Div,
            ThrowingRem if cannot_throw() => Rem,
            other => other,
        };
        let result = self.build.compute(operator, &operands);
        if matches!(operator, ThrowingDiv | ThrowingRem) {
            self.guard();
        }
        self.push(result)
    }

    /// Takes the next instruction too, if it is a branch on the `int` that this one gives.
    fn take_branch(&mut self) -> Option<(Operator, [usize; 2])> {
        let next =
            self.flow.instructions.get(self.index + 1).filter(|_| !self.blocks.is_boundary(self.index + 1));
        let &Instruction::IfZero(test, Type::INT, target) = next? else { return None };
        self.index += 1;
        Some((test, [target as usize, self.index + 1]))
    }

    fn test(&mut self, ty: Type) -> Result<()> {
        let object = self.pop(Type::ANYREF)?;
        let holds = self.build.define(Type::BOOL, Op::Test(ty), &[object]);
        if let Some((test, [taken, not_taken])) = self.take_branch() {
            let takes =
                |value| eval::fold(test, &[Const::int(value), Const::int(0)]) == Some(Const::bool(true));
            let [yes, no] = [1, 0].map(|value| if takes(value) { taken } else { not_taken });
            let (yes, no) = (self.edge(yes)?, self.edge(no)?);
            self.build.branch_if(holds, yes, no);
            return Ok(());
        }
        let result = self.build.compute(Operator::Select, &[holds.into(), Operand::int(1), Operand::int(0)]);
        self.push(result)
    }

    /// A comparison is nearly always followed by a branch on its sign, and the two become one quad.
    fn compare(&mut self, ty: Type, unordered: i32) -> Result<()> {
        if let Some((test, [taken, not_taken])) = self.take_branch() {
            // A floating `<` is false for NaN. If NaN must take the branch, test for not taking it.
            let nan_takes_it =
                eval::fold(test, &[Const::int(unordered), Const::int(0)]) == Some(Const::bool(true));
            return match test.negated(Type::INT) {
                Some(opposite) if nan_takes_it && test.negated(ty).is_none() => {
                    self.branch(opposite, ty, [not_taken, taken])
                }
                _ => self.branch(test, ty, [taken, not_taken]),
            };
        }
        let operands = self.pop_all(&[ty, ty])?;
        let ordering = if unordered < 0 { Operator::Gt } else { Operator::Lt };
        let mut result = Operand::int(unordered as i16);
        for (test, sign) in [(ordering, -unordered as i16), (Operator::Eq, 0)] {
            let holds = self.build.compute(test, &operands);
            result = self.build.compute(Operator::Select, &[holds.into(), Operand::int(sign), result]).into();
        }
        self.push(result)
    }

    fn branch(&mut self, test: Operator, ty: Type, [yes, no]: [usize; 2]) -> Result<()> {
        let operands = self.pop_all(&[ty, ty])?;
        let (yes, no) = (self.edge(yes)?, self.edge(no)?);
        self.build.branch(test, [operands[0], operands[1]], yes, no);
        Ok(())
    }

    fn table_switch(&mut self, low: i32, targets: &[Target]) -> Result<()> {
        if low != 0 {
            self.emit(&Instruction::Push(Const::int(low)))?;
            self.compute(Operator::Sub, Type::INT)?;
        }
        let index = self.pop(Type::INT)?;
        let blocks =
            targets.iter().map(|&target| self.edge(target as usize)).collect::<Result<Vec<Block>>>()?;
        let table = self.build.func.add_jump_table(blocks);
        self.build.push(Op::Switch(table), &[], &[index]);
        Ok(())
    }

    /// Goes to the case whose key is `value`, by comparing it with each in turn.
    fn test_each(
        &mut self,
        value: Operand,
        cases: impl Iterator<Item = (i32, usize)>,
        default: usize,
    ) -> Result<()> {
        for (key, target) in cases {
            let (key, target) = (self.build.literal(Const::int(key)), self.edge(target)?);
            let next = self.build.func.add_block_after(self.build.block);
            self.build.branch(Operator::Eq, [value, key], target, next);
            self.build.block = next;
        }
        self.jump(default)
    }

    fn leave(&mut self, ty: Option<Type>) -> Result<()> {
        if ty != self.result.map(erased) {
            refuse!("the return does not match the method's descriptor");
        }
        let values = self.pop_all(ty.as_slice())?;
        self.unlock()?;
        let quad = self.build.ret(&values);
        self.letters.extend(self.result_letter.map(|letter| (quad, letter)));
        Ok(())
    }
}
