//! From structured control to blocks.
//!
//! A label gets a block only when something branches to it, and registers only when it carries values. A
//! branch copies its values into those registers first. Nothing reads them but the label, so a conditional
//! branch may do that whether or not it is taken. The labels of a `br_table` share one set of registers, or else
//! it would fill a set for each, and all would be live at once.

use quad_ir::{Block, Op, Operand, Operator, Reg, Type};
use rustc_hash::FxHashSet;
use wasmparser::BinaryReader;

use super::assigned::State;
use super::body::Translator;
use super::stack::Value;
use crate::opcodes::*;

/// An open `block`, `loop`, `if` or `try`, or the function itself.
pub struct Frame<'s> {
    is_loop: bool,
    /// The types of the values that a branch to it carries.
    carried: &'s [Type],
    /// Where the registers for those values start in `label_regs`, once there are any.
    regs: Option<usize>,
    /// Whether those registers can be written while the code after the label still needs the values. That code
    /// then works on copies.
    reuses_regs: bool,
    /// Where a branch to it goes, once there is one.
    label: Option<Block>,
    /// What is set on every branch to it so far, if there has been one.
    arrivals: Option<State>,
    /// The height of the stack below its parameters.
    height: usize,
    /// Present in an `if` until its `else`.
    test: Option<Test>,
}

/// What is needed to start the `else` of an `if`.
struct Test {
    /// The block that ends in the branch. Until there is an `else`, its second target is the label.
    block: Block,
    state: State,
    params: Box<[Operand]>,
}

impl<'s> Frame<'s> {
    pub fn function(results: &'s [Type]) -> Frame<'s> {
        Frame {
            is_loop: false,
            carried: results,
            regs: None,
            reuses_regs: false,
            label: None,
            arrivals: None,
            height: 0,
            test: None,
        }
    }
}

impl<'s> Translator<'s, '_> {
    pub fn control(&mut self, opcode: u8, immediates: &mut BinaryReader<'_>) -> Option<()> {
        match opcode {
            NOP => {}
            UNREACHABLE => self.terminate(Op::Trap, &[]),
            BLOCK | LOOP | IF => self.open(opcode, immediates)?,
            ELSE => self.start_else(),
            END => self.close(),
            RETURN => self.ret(),
            BR => match self.frame_at(immediates)? {
                0 => self.ret(),
                frame => self.branch(frame),
            },
            BR_IF => {
                let frame = self.frame_at(immediates)?;
                let condition = self.pop_any();
                let values = self.peek_many(self.frames[frame].carried.len());
                let label = self.arrive(frame, &values);
                let next = self.func.add_block();
                let block = self.branch_on(condition, [label, next]);
                self.start(next, block);
            }
            BR_TABLE => self.switch(immediates)?,
            _ => return None,
        }
        self.has_width_left()
    }

    /// Passes over an unreachable instruction, after which the validator has `depth` frames open.
    pub fn skip(&mut self, bytes: &[u8], depth: usize) -> Option<()> {
        let resume =
            |this: &mut Self| this.exception_instruction(bytes[0], &mut BinaryReader::new(&bytes[1..], 0));
        match bytes[0] {
            CATCH | CATCH_ALL if depth == self.frames.len() => resume(self)?,
            DELEGATE if depth < self.frames.len() => resume(self)?,
            ELSE if depth == self.frames.len() => self.start_else(),
            END if depth < self.frames.len() => self.close(),
            _ => {}
        }
        self.has_width_left()
    }

    /// Ends the current block. What follows is unreachable.
    pub fn terminate(&mut self, op: Op, operands: &[Operand]) {
        self.emit(op, &[], operands);
        self.block = None;
    }

    pub fn open(&mut self, opcode: u8, immediates: &mut BinaryReader<'_>) -> Option<()> {
        let (params, results) = self.block_type(immediates)?;
        let condition = (opcode == IF).then(|| self.pop_any());
        // The code inside may set any local on only some paths, too late to make a copy.
        self.copy_locals_on_stack(None);
        let (is_loop, height) = (opcode == LOOP, self.stack.len() - params.len());
        let frame = self.frames.len();
        self.frames.push(Frame {
            is_loop,
            // A `br_if` that is not taken overwrites them in the middle of the loop.
            reuses_regs: is_loop,
            height,
            ..Frame::function(if is_loop { params } else { results })
        });
        if let Some(condition) = condition {
            let params = self.peek_many(params.len()).into_vec().into();
            let (then, label) = (self.func.add_block(), self.func.add_block());
            let block = self.branch_on(condition, [then, label]);
            self.frames[frame].label = Some(label);
            self.frames[frame].test = Some(Test { block, state: self.assigned.now, params });
            self.start(then, block);
        } else if is_loop {
            self.enter_loop(frame);
        }
        Some(())
    }

    fn block_type(&mut self, immediates: &mut BinaryReader<'_>) -> Option<(&'s [Type], &'s [Type])> {
        let sections = self.sections;
        let first = immediates.clone().read_u8().ok()?;
        match u32::try_from(immediates.clone().read_var_s33().ok()?) {
            Ok(index) => {
                let signature = &sections.decls.signatures[sections.types.signature(index)?];
                Some((&signature.params, &signature.results))
            }
            Err(_) if first == EMPTY_TYPE => Some((&[], &[])),
            Err(_) => Some((&[], self.typed(sections.types.value_as_list(immediates.read().ok()?))?)),
        }
    }

    fn enter_loop(&mut self, frame: usize) {
        let block = self.block.expect("unreachable code is skipped");
        let is_unused = self.func.first_quad(block).is_none() && block != self.func.entry();
        if is_unused && self.frames[frame].carried.is_empty() {
            (self.frames[frame].label, self.fallen_from) = (Some(block), None);
            return;
        }
        self.branch(frame);
        self.resume_at_label(frame);
    }

    fn start_else(&mut self) {
        let frame = self.frames.len() - 1;
        if self.block.is_some() {
            self.branch(frame);
        }
        let Test { block, state, params } = self.frames[frame].test.take().expect("the `else` was validated");
        let (otherwise, test) = (self.func.add_block(), self.func.terminator(block));
        if let Op::Branch { test: comparison, targets: [then, _] } = test.op {
            self.func.set_op(test.id, Op::Branch { test: comparison, targets: [then, otherwise] });
        }
        self.truncate_stack(frame);
        self.stack.extend(params.iter().map(|&param| Value::of(param)));
        self.assigned.resume(state);
        self.start(otherwise, block);
    }

    pub fn close(&mut self) {
        let frame = self.frames.len() - 1;
        match &self.frames[frame].test {
            Some(test) if test.params.is_empty() => self.note_arrival(frame, test.state),
            Some(_) => self.start_else(),
            None => {}
        }
        let Frame { is_loop, label, arrivals, .. } = self.frames[frame];
        match (arrivals, label) {
            _ if is_loop => {}
            (Some(state), _) => {
                if self.block.is_some() {
                    self.branch(frame);
                }
                self.assigned.resume(self.frames[frame].arrivals.unwrap_or(state));
                self.resume_at_label(frame);
            }
            (None, Some(unused)) => self.func.remove_block(unused),
            (None, None) => {}
        }
        if frame == 0 && self.block.is_some() {
            self.ret();
        }
        self.frames.pop();
        self.tries.close(frame);
    }

    /// Goes on in the block of a frame's label, with the values that it carries.
    fn resume_at_label(&mut self, frame: usize) {
        self.truncate_stack(frame);
        let regs = self.regs_of(frame);
        self.width_left -= regs.len() as isize;
        self.start(self.frames[frame].label.expect("something branched to it"), None);
        for slot in regs {
            let mut reg = self.label_regs[slot];
            if self.frames[frame].reuses_regs {
                let copy = self.func.add_reg(self.func.type_of(reg));
                self.emit(Op::Copy, &[copy], &[reg.into()]);
                reg = copy;
            }
            self.stack.push(Value::of(reg));
        }
    }

    fn ret(&mut self) {
        let values = self.pop_many(self.frames[0].carried.len());
        self.terminate(Op::Return, &values);
    }

    pub fn branch(&mut self, frame: usize) {
        let values = self.pop_many(self.frames[frame].carried.len());
        let label = self.arrive(frame, &values);
        match (self.fallen_from.take(), self.block) {
            // The block would hold only this jump, so the branch before it goes straight there.
            (Some(previous), Some(empty)) => {
                self.func.rewrite_successors(previous, |target| if target == empty { label } else { target });
                self.func.remove_block(empty);
                self.block = None;
            }
            _ => self.terminate(Op::Jump(label), &[]),
        }
    }

    /// Pops a condition, and branches to the label at `depth` if that is `taken_if`. The reference on top of the
    /// stack is [narrowed](Translator::narrow) on that edge alone.
    pub fn branch_narrowing(&mut self, depth: u32, taken_if: bool, known: Option<Type>) {
        let (frame, condition) = (self.frames.len() - 1 - depth as usize, self.pop_any());
        let (edge, next) = (self.func.add_block(), self.func.add_block());
        let targets = if taken_if { [edge, next] } else { [next, edge] };
        let count = self.frames[frame].carried.len() + usize::from(known.is_none());
        // A `bool` among them has to be converted on both sides, so that comes first.
        let values = if count > 1 { self.peek_many(count) } else { self.top_operand().into_iter().collect() };
        let block = self.branch_on(condition, targets);
        self.start(edge, block);
        self.stack.extend(values.into_iter().map(Value::of));
        self.narrow(known);
        self.branch(frame);
        self.start(next, block);
    }

    fn top_operand(&self) -> Option<Operand> {
        self.stack.last().map(|value| value.operand)
    }

    /// Ends the current block, which it gives, with a branch to the first target if `condition` holds.
    fn branch_on(&mut self, condition: Operand, targets: [Block; 2]) -> Block {
        let block = self.block.expect("unreachable code is skipped");
        if let Some((id, test, operands)) = self.latest_comparison(condition) {
            self.func.replace(id, Op::Branch { test, targets }, &[], &operands);
            self.discard_latest();
        } else {
            let zero = if self.is_bool(condition) { Operand::bool(false) } else { Operand::int(0) };
            self.emit(Op::Branch { test: Operator::Ne, targets }, &[], &[condition, zero]);
        }
        block
    }

    fn switch(&mut self, immediates: &mut BinaryReader<'_>) -> Option<()> {
        let count = immediates.read_var_u32().ok()? as usize + 1;
        let index = self.pop();
        let first = self.frame_at(&mut immediates.clone())?;
        let values = self.peek_many(self.frames[first].carried.len());
        let mut supplied = FxHashSet::default();
        let mut targets = Vec::with_capacity(count);
        for _ in 0..count {
            let frame = self.frame_at(immediates)?;
            let needs_values = !values.is_empty() && supplied.insert(self.share_regs(first, frame));
            targets.push(self.arrive(frame, if needs_values { &values } else { &[] }));
            self.has_width_left()?;
        }
        let table = self.func.add_jump_table(targets);
        self.terminate(Op::Switch(table), &[index]);
        Some(())
    }

    /// Gives `frame` the registers of `owner`, unless it has its own. Gives where its registers start.
    fn share_regs(&mut self, owner: usize, frame: usize) -> usize {
        let is_alike = || self.frames[frame].carried == self.frames[owner].carried;
        if frame != owner && self.frames[frame].regs.is_none() && is_alike() {
            self.frames[frame].regs = Some(self.regs_of(owner).start);
            (self.frames[frame].reuses_regs, self.frames[owner].reuses_regs) = (true, true);
        }
        self.regs_of(frame).start
    }

    /// Prepares for a branch to a frame, and gives its target.
    pub fn arrive(&mut self, frame: usize, values: &[Operand]) -> Block {
        for (slot, &value) in self.regs_of(frame).zip(values) {
            self.assign(self.label_regs[slot], value);
        }
        self.width_left -= values.len() as isize;
        self.note_arrival(frame, self.assigned.now);
        *self.frames[frame].label.get_or_insert_with(|| self.func.add_block())
    }

    fn note_arrival(&mut self, frame: usize, state: State) {
        let arrivals = &mut self.frames[frame].arrivals;
        *arrivals = Some(arrivals.map_or(state, |earlier| earlier.meet(state)));
    }

    pub fn regs_of(&mut self, frame: usize) -> std::ops::Range<usize> {
        let Frame { carried, regs, .. } = &mut self.frames[frame];
        let start = *regs.get_or_insert_with(|| {
            self.label_regs.extend(carried.iter().map(|&ty| -> Reg { self.func.add_reg(ty) }));
            self.label_regs.len() - carried.len()
        });
        start..start + carried.len()
    }

    pub fn frame_at(&self, immediates: &mut BinaryReader<'_>) -> Option<usize> {
        Some(self.frames.len() - 1 - immediates.read_var_u32().ok()? as usize)
    }

    pub fn truncate_stack(&mut self, frame: usize) {
        while self.stack.len() > self.frames[frame].height {
            self.pop_any();
        }
    }

    /// Goes on in `block`, which is laid out after all that has been translated.
    pub fn start(&mut self, block: Block, fallen_from: impl Into<Option<Block>>) {
        let last = self.func.blocks().next_back().expect("there is an entry");
        self.func.move_block_after(block, last);
        (self.block, self.latest, self.fallen_from) = (Some(block), None, fallen_from.into());
    }
}
