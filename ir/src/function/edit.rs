//! Edits to registers and quads. One that changes nothing is not recorded.

use super::{Function, PackedQuad};
use crate::{Block, Const, OnFailure, Op, Operand, QuadId, Reg, Type};

/// Where to put a quad.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Just before a quad.
    Before(QuadId),
    /// Just after a quad.
    After(QuadId),
    /// As early as can be in a block: first, or after the `caught` that a handler starts with.
    Start(Block),
    /// As late as can be in a block: before its terminator, if it has one yet. A `catch` stays with the
    /// quad that it guards, so there this is before both.
    End(Block),
}

impl Function {
    /// Adds an unnamed register, which is printed as a temporary.
    #[inline]
    pub fn add_reg(&mut self, ty: Type) -> Reg {
        self.regs.push(ty)
    }

    /// Adds a register with the type and the name of `model`.
    pub fn add_reg_like(&mut self, model: Reg) -> Reg {
        let reg = self.add_reg(self.regs[model]);
        self.share_name(model, reg);
        reg
    }

    /// Changes the type of a register. All that it is given must fit the new type, and that must fit all its uses.
    pub fn set_type(&mut self, reg: Reg, ty: Type) {
        if std::mem::replace(&mut self.regs[reg], ty) != ty {
            self.edits.record(false);
        }
    }

    /// Adds a register as the last parameter.
    pub fn add_param(&mut self, ty: Type) -> Reg {
        let reg = self.add_reg(ty);
        self.params.push(reg);
        self.edits.record(false);
        reg
    }

    /// Replaces the parameters. The function's declared signature must be kept in step.
    pub fn set_params(&mut self, params: Vec<Reg>) {
        if params != self.params {
            self.params = params;
            self.edits.record(false);
        }
    }

    /// The operand for a literal.
    #[inline]
    pub fn literal(&mut self, value: Const) -> Operand {
        Operand::inline(value).unwrap_or_else(|| Operand::pooled(self.literals.insert_full(value).0))
    }

    /// Makes room for this many more quads and registers.
    pub fn reserve(&mut self, quads: usize, regs: usize) {
        self.quads.reserve_exact(quads);
        self.quad_links.0.reserve_exact(quads);
        self.regs.reserve_exact(regs);
    }

    /// Adds a quad after everything in `block`: the way to build a block from the top.
    #[inline]
    pub fn push(&mut self, block: Block, op: Op, defs: &[Reg], operands: &[Operand]) -> QuadId {
        let id = self.create(op, defs, operands);
        self.attach(id, block, None);
        id
    }

    /// Adds a quad at `place`. It takes its source position from its neighbour there.
    pub fn insert(&mut self, place: Place, op: Op, defs: &[Reg], operands: &[Operand]) -> QuadId {
        let (block, next) = self.resolve(place);
        let id = self.create(op, defs, operands);
        self.attach(id, block, next);
        let neighbour = if let Place::After(previous) = place { Some(previous) } else { next };
        self.set_position(id, neighbour.and_then(|neighbour| self.position(neighbour)));
        id
    }

    /// Makes `id` a different quad, in the same place and with the same source position.
    pub fn replace(&mut self, id: QuadId, op: Op, defs: &[Reg], operands: &[Operand]) {
        let old = self.quad(id);
        if (old.op, old.defs, old.operands) != (op, defs, operands) {
            self.set_op(id, op);
            let home = self.quads[id].home();
            self.quads[id] = PackedQuad::new(self.op(id), defs, operands, &mut self.pools);
            self.quads[id].set_home(home);
            self.edits.record(false);
        }
    }

    /// Makes a quad that defines one register copy `source` into it instead.
    pub fn replace_with_copy(&mut self, id: QuadId, source: impl Into<Operand>) {
        let target = self.quad(id).def().expect("only a quad with one result can become a copy");
        self.replace(id, Op::Copy, &[target], &[source.into()]);
    }

    /// Changes what a quad does, keeping its registers and operands.
    pub fn set_op(&mut self, id: QuadId, op: Op) {
        let old = self.op(id);
        if old != op {
            let changes_flow = match (old, op) {
                (Op::Branch { targets: before, .. }, Op::Branch { targets: after, .. }) => before != after,
                _ => old.is_terminator() || op.is_terminator(),
            };
            self.quads[id].op = self.with_own_table(op);
            self.edits.record(changes_flow);
        }
    }

    /// Changes what a quad on objects does if it fails. Other quads stay as they are.
    pub fn set_on_failure(&mut self, id: QuadId, on_failure: OnFailure) {
        let mut op = self.op(id);
        if let Some(old) = op.on_failure_mut() {
            *old = on_failure;
        }
        self.set_op(id, op);
    }

    /// Lets `rewrite` change the declarations that each quad names. Going by the table reads memory in order.
    pub(crate) fn rewrite_ops(&mut self, mut rewrite: impl FnMut(&mut Op)) {
        for quad in self.quads.values_mut().filter(|quad| quad.home().is_some()) {
            let old = quad.op;
            rewrite(&mut quad.op);
            if quad.op != old {
                self.edits.record(false);
            }
        }
    }

    /// Changes one operand. The operands of [`Op::End`] stay as they are.
    #[inline]
    pub fn set_operand(&mut self, id: QuadId, index: usize, operand: impl Into<Operand>) {
        let (quad, operand) = (&mut self.quads[id], operand.into());
        if !matches!(quad.op, Op::End)
            && std::mem::replace(&mut quad.operands_mut(&mut self.pools)[index], operand) != operand
        {
            self.edits.record(false);
        }
    }

    /// Replaces each register that a quad reads. The operands of [`Op::End`] stay as they are.
    #[inline]
    pub fn rewrite_uses<T: Into<Operand>>(&mut self, id: QuadId, mut rewrite: impl FnMut(Reg) -> T) {
        let quad = &mut self.quads[id];
        if matches!(quad.op, Op::End) {
            return;
        }
        for operand in quad.operands_mut(&mut self.pools) {
            if let Some(new) = operand.reg().map(|reg| rewrite(reg).into())
                && std::mem::replace(operand, new) != new
            {
                self.edits.record(false);
            }
        }
    }

    /// Replaces each register that a quad defines.
    #[inline]
    pub fn rewrite_defs(&mut self, id: QuadId, mut rewrite: impl FnMut(Reg) -> Reg) {
        for reg in self.quads[id].defs_mut(&mut self.pools) {
            let new = rewrite(*reg);
            if std::mem::replace(reg, new) != new {
                self.edits.record(false);
            }
        }
    }

    /// Takes a quad out of its block. A `catch` that would then guard an earlier quad that may throw becomes a jump.
    #[inline]
    pub fn remove(&mut self, id: QuadId) {
        if self.is_guarded(id) && self.previous_quad(id).is_some_and(|it| self.op(it).can_throw()) {
            self.unguard(id);
        }
        self.detach(id);
    }

    /// Makes the `catch` after a quad that cannot throw, if there is one, a jump.
    pub fn unguard(&mut self, id: QuadId) {
        if self.is_guarded(id) {
            let block = self.block_of(id);
            self.replace_with_jump(block, self.successors(block)[0]);
        }
    }

    #[inline]
    pub(super) fn detach(&mut self, id: QuadId) {
        let block = self.quads[id].home().expect("the quad was already removed");
        self.quads[id].set_home(None);
        self.quad_links.unlink(&mut self.blocks[block], id);
        self.quad_count -= 1;
        self.edits.record(self.op(id).is_terminator());
    }

    /// Moves a quad to `place`.
    pub fn move_quad(&mut self, id: QuadId, place: Place) {
        let (block, next) = self.resolve(place);
        if next != Some(id) && (block, next) != (self.block_of(id), self.next_quad(id)) {
            self.remove(id);
            self.attach(id, block, next);
        }
    }

    /// The block of `place`, and the quad that follows it.
    fn resolve(&self, place: Place) -> (Block, Option<QuadId>) {
        match place {
            Place::Before(id) => (self.block_of(id), Some(id)),
            Place::After(id) => (self.block_of(id), self.next_quad(id)),
            Place::Start(block) => {
                (block, self.landing(block).map_or(self.first_quad(block), |it| self.next_quad(it.id)))
            }
            Place::End(block) => match self.last_quad(block).map(|last| (last, self.op(last))) {
                Some((last, Op::Catch(_))) => (block, self.previous_quad(last).or(Some(last))),
                Some((last, op)) if op.is_terminator() => (block, Some(last)),
                _ => (block, None),
            },
        }
    }

    #[inline(always)]
    fn create(&mut self, op: Op, defs: &[Reg], operands: &[Operand]) -> QuadId {
        let op = self.with_own_table(op);
        // Most edits add a few quads to a function of just the right size, so doubling would waste half.
        if self.quad_bound() == self.quad_links.0.capacity() {
            self.reserve(self.quad_bound() / 4 + 4, 0);
        }
        self.quad_links.grow();
        self.quads.push(PackedQuad::new(op, defs, operands, &mut self.pools))
    }

    #[inline(always)]
    pub(super) fn attach(&mut self, id: QuadId, block: Block, next: Option<QuadId>) {
        self.quad_links.link(&mut self.blocks[block], id, next);
        self.quads[id].set_home(Some(block));
        self.quad_count += 1;
        self.edits.record(self.op(id).is_terminator());
    }
}
