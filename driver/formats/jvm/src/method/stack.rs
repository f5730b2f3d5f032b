//! The stack of operands.
//!
//! A local's register on the stack stands for the value that it had when it was pushed. So before a local
//! is assigned, any mention of it on the stack is replaced by a copy.

use quad_ir::{Op, Operand, Place, QuadId, Reg, Type};
use smallvec::SmallVec;

use super::Translator;
use crate::damage::{Result, refuse};
use crate::descriptor::{erased, words};

/// Stores search the stack and jumps copy it, so its depth is limited. A call takes at most 255 values.
const MAX_DEPTH: usize = 1024;

impl Translator<'_, '_> {
    pub(super) fn push(&mut self, value: impl Into<Operand>) -> Result<()> {
        if self.stack.len() >= MAX_DEPTH {
            refuse!("the operand stack is over {MAX_DEPTH} values deep");
        }
        self.stack.push(value.into());
        Ok(())
    }

    pub(super) fn pop(&mut self, ty: Type) -> Result<Operand> {
        let Some(value) = self.stack.pop() else { refuse!("the operand stack is empty") };
        match erased(self.build.func.type_of(value)) {
            found if found == erased(ty) => Ok(value),
            found => refuse!("expected {} on the operand stack, found {found}", erased(ty)),
        }
    }

    /// Pops values of `types`, the last of which is on top.
    pub(super) fn pop_all(&mut self, types: &[Type]) -> Result<SmallVec<[Operand; 8]>> {
        let mut values = types.iter().rev().map(|&ty| self.pop(ty)).collect::<Result<SmallVec<_>>>()?;
        values.reverse();
        Ok(values)
    }

    /// The height that is `count` words below the height `top`.
    pub(super) fn words_below(&self, mut top: usize, count: usize) -> Result<usize> {
        let mut passed = 0;
        while passed < count && top > 0 {
            top -= 1;
            passed += words(self.build.func.type_of(self.stack[top]));
        }
        if passed != count {
            refuse!("the operand stack does not hold whole values of {count} words");
        }
        Ok(top)
    }

    /// Copies the top `count` words to beneath the `under` words that follow them.
    pub(super) fn duplicate(&mut self, count: usize, under: usize) -> Result<()> {
        let top = self.stack.len();
        let first = self.words_below(top, count)?;
        let bottom = self.words_below(first, under)?;
        (first..top).try_for_each(|index| self.push(self.stack[index]))?;
        self.stack[bottom..].rotate_right(top - first);
        Ok(())
    }

    /// Pops a value into `local`.
    pub(super) fn store(&mut self, local: Reg) -> Result<()> {
        let value = self.pop(self.build.func.type_of(local))?;
        let last = self.build.func.last_quad(self.build.block);
        // Nothing can go before the start of a handler.
        let can_precede =
            |last| !matches!(self.build.func.op(last), Op::Caught(_)) || !self.stack.contains(&local.into());
        match last.filter(|&last| self.defines_temporary(last, value) && can_precede(last)) {
            Some(last) => {
                self.preserve(local, Place::Before(last));
                self.build.func.rewrite_defs(last, |_| local);
                self.replace_on_stack(value, local);
            }
            None => {
                self.preserve(local, Place::End(self.build.block));
                self.build.copy(local, value);
            }
        }
        Ok(())
    }

    /// Whether `value` is a temporary that `quad` defines.
    pub(super) fn defines_temporary(&self, quad: QuadId, value: Operand) -> bool {
        let func = &self.build.func;
        value.reg().is_some_and(|reg| func.quad(quad).defs == [reg] && func.reg_name(reg).is_none())
    }

    /// Saves the value of `local` at `place`, if the stack still needs it.
    pub(super) fn preserve(&mut self, local: Reg, place: Place) {
        if self.stack.contains(&local.into()) {
            let func = &mut *self.build.func;
            let old = func.add_reg(func.type_of(local));
            let copy = func.insert(place, Op::Copy, &[old], &[local.into()]);
            func.set_position(copy, self.build.position);
            self.replace_on_stack(local.into(), old);
        }
    }

    fn replace_on_stack(&mut self, old: Operand, new: Reg) {
        self.stack.iter_mut().filter(|value| **value == old).for_each(|value| *value = new.into());
    }
}
