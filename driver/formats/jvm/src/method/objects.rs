//! The quads that may throw, their edges to handlers, and the monitor of a synchronized method.

use quad_ir::{Block, Op, Operand, Type};

use super::Translator;
use super::flow::thrown_by_quad;
use crate::bytecode::Operation;
use crate::damage::Result;
use crate::descriptor::zero;
use crate::link::Reference;

impl Translator<'_, '_> {
    pub(super) fn operate(&mut self, Operation { before, op, letter }: Operation) -> Result<()> {
        let (params, result) = self.linker.signature(op);
        let mut operands = self.pop_all(&params)?;
        if let Some(id) = before {
            let checked = &operands[..self.linker.intrinsics[id].signature.params.len()];
            // Every array of references can hold null.
            if checked.last().is_none_or(|value| !value.is_literal()) {
                self.build.push(Op::Intrinsic(id), &[], checked);
                self.guard();
            }
        }
        if let Op::New(id) | Op::NewArray(id, _) = op {
            let fields = self.linker.decls.types[id].shape.fields();
            operands.insert_many(0, fields.iter().map(|field| self.build.literal(zero(field.ty))));
        }
        let result = result.map(|ty| self.build.func.add_reg(ty));
        let quad = self.build.push(op, result.as_slice(), &operands);
        self.letters.extend(letter.map(|letter| (quad, letter)));
        let is_on_field = matches!(op, Op::GetField(_) | Op::SetField(_));
        if thrown_by_quad(op, self.linker) != 0 && !(is_on_field && self.is_never_null(operands[0])) {
            self.guard();
        }
        result.into_iter().try_for_each(|result| self.push(result))
    }

    /// Calls an instance method directly, after `check` if the receiver may be null.
    pub(super) fn invoke(&mut self, check: Op, call: Operation) -> Result<()> {
        let mut operands = self.pop_all(&self.linker.signature(call.op).0)?;
        if let Op::Cast(ty, _) = check
            && !self.is_never_null(operands[0])
        {
            operands[0] = self.build.define(ty, check, &operands[..1]).into();
            self.guard();
        }
        self.stack.extend(operands);
        self.operate(call)
    }

    /// Whether that is plain before types are inferred.
    fn is_never_null(&self, object: Operand) -> bool {
        let is_fresh = |reg| {
            let func = &self.build.func;
            func.reg_name(reg).is_none() && !func.type_of(reg).is_nullable()
        };
        object.reg().is_some_and(|reg| Some(reg) == self.this || is_fresh(reg))
    }

    /// Ends the block with edges to the current instruction's handlers, if it has any.
    pub(super) fn guard(&mut self) {
        let mut targets = self.landings();
        if !targets.is_empty() {
            let next = self.build.func.add_block_after(self.build.block);
            targets.insert(0, next);
            let table = self.build.func.add_jump_table(targets);
            self.build.push(Op::Catch(table), &[], &[]);
            self.build.block = next;
        }
    }

    pub(super) fn throw(&mut self, exception: Operand) {
        let landings = self.landings();
        let table = self.build.func.add_jump_table(landings);
        self.build.push(Op::Throw(None.into(), table), &[], &[exception]);
    }

    fn landings(&self) -> Vec<Block> {
        let may_leave =
            || self.handlers.last().is_none_or(|&it| self.flow.clauses[it].caught != self.linker.throwable());
        let release = self.lock.filter(|_| may_leave()).map(|(_, handler)| handler);
        self.handlers.iter().map(|&clause| self.blocks.landing(clause)).chain(release).collect()
    }

    /// Starts a synchronized method, which holds the monitor of `this` or of its class until it ends.
    pub(super) fn lock_receiver(&mut self, has_this: bool) -> Result<()> {
        if has_this {
            let this = self.build.func.params()[0];
            self.stack.push(this.into());
        } else {
            self.link_and_emit(Reference::Constant(self.linker.class.file.this_class().as_u16()))?;
        }
        // The code may overwrite the slot of `this`.
        let lock = self.build.func.add_reg(Type::ANYREF);
        self.build.func.set_reg_name(lock, "lock");
        self.store(lock)?;
        self.stack.push(lock.into());
        self.link_and_emit(Reference::MonitorEnter)?;
        self.lock = Some((lock.into(), self.build.func.add_block()));
        Ok(())
    }

    /// Releases the monitor of a synchronized method.
    pub(super) fn unlock(&mut self) -> Result<()> {
        let Some(lock) = self.lock.take() else { return Ok(()) };
        self.handlers = &[];
        self.push(lock.0)?;
        self.link_and_emit(Reference::MonitorExit)?;
        self.lock = Some(lock);
        Ok(())
    }

    /// Fills in the handler that releases the monitor when an exception leaves a synchronized method.
    pub(super) fn release_on_exception(&mut self) -> Result<()> {
        let Some((_, handler)) = self.lock else { return Ok(()) };
        let func = &mut *self.build.func;
        if !func.blocks().any(|block| block != handler && func.handlers(block).contains(&handler)) {
            func.remove_block(handler);
            return Ok(());
        }
        func.set_label(handler, "unlock");
        self.build.block = handler;
        self.stack.clear();
        let exception = self.catch(self.linker.throwable());
        self.unlock()?;
        self.lock = None;
        self.throw(exception);
        Ok(())
    }

    fn link_and_emit(&mut self, reference: Reference) -> Result<()> {
        let instruction = self.linker.link(reference)?;
        self.emit(&instruction)
    }
}
