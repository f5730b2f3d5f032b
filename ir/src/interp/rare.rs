//! The quads that have no instruction of their own. They are run straight from their function.

use std::fmt::Write;

use cranelift_entity::EntityRef;

use super::calls::{Flow, Machine};
use super::heap::Owner;
use super::linear::unsigned;
use super::outcome::Stop;
use super::slot::Slot;
use super::stack::Frame;
use crate::{Block, Callee, FuncId, Function, Op, Operator, Quad};

impl<'p> Machine<'p, '_, '_> {
    /// Runs the current quad of `frame`.
    #[inline(never)]
    pub fn rare(&mut self, frame: &mut Frame<'p>) -> Result<Flow, Stop> {
        let (quad, code) = (frame.quad(), frame.code);
        self.passed.clear();
        for &operand in quad.operands {
            self.passed.push(code.operand(&self.stack.slots[frame.base..], operand).usable()?);
        }
        match quad.op {
            Op::Call(callee) => self.resolve(callee).and_then(|callee| self.call(frame, callee))?,
            Op::TailCall(callee) => {
                return self.resolve(callee).and_then(|callee| self.tail_call(frame, callee));
            }
            Op::Intrinsic(id) => {
                self.passed = self.intrinsic(id)?;
                self.receive(*frame);
            }
            Op::Return => return Ok(Flow::Return),
            Op::Trap => return Err(Stop::Trap("reached `trap`")),
            Op::Branch { .. } | Op::Switch(_) | Op::Catch(_) => {
                frame.next = code.starts[self.target(code.func, quad)] as usize;
            }
            Op::Print => self.print(code.func, quad)?,
            Op::Free => self.store.heap.free(self.passed[0], &mut self.store.budget)?,
            Op::LinearStore(access) => self.store.store_linear(access, self.passed[0], self.passed[1])?,
            _ => self.stack.slots[frame.base + quad.defs[0].index()] = self.value(*frame, quad)?,
        }
        Ok(Flow::Continue)
    }

    fn value(&mut self, frame: Frame<'p>, quad: Quad<'_>) -> Result<Slot, Stop> {
        let store = &mut *self.store;
        match (quad.op, &self.passed[..]) {
            (Op::Compute(Operator::Select), &[test, yes, no]) => Ok(if test.bits != 0 { yes } else { no }),
            (Op::Compute(test), &[a, b]) => Ok(Slot::scalar(compare_references(test, a, b).into())),
            (Op::Alloc, &[count]) if count.bits as i64 <= 0 => {
                Err(Stop::fault(format!("`alloc` of {} cells", count.bits as i64)))
            }
            (Op::Alloc, &[count]) => {
                store.heap.alloc(count.bits, Owner::Program(frame.code.id, quad.id), &mut store.budget)
            }
            (Op::LinearLoad(access), &[address]) => {
                store.load_linear(access, address, frame.code.func.type_of(quad.defs[0]))
            }
            (Op::DataRef(id), _) => store.data(id),
            (Op::FuncRef(id), _) => Ok(Slot::function(id)),
            (op, _) => unreachable!("{op:?} has an instruction of its own"),
        }
    }

    fn target(&self, func: &Function, quad: Quad<'_>) -> Block {
        let targets = func.successors(func.block_of(quad.id));
        targets[match (quad.op, &self.passed[..]) {
            (Op::Branch { test, .. }, &[a, b]) => usize::from(!compare_references(test, a, b)),
            (Op::Switch(_), &[index]) => index.bits.min(targets.len() as u64 - 1) as usize,
            _ => 0,
        }]
    }

    /// Finds what a call calls, and takes an indirect call's target off the passed values.
    fn resolve(&mut self, callee: Callee) -> Result<FuncId, Stop> {
        let decls = &self.store.module.decls;
        let mut last = || self.passed.pop().unwrap_or(Slot::UNSET);
        let (target, signature) = match callee {
            Callee::Direct(id) => return Ok(id),
            Callee::Ref(signature) => (last(), signature),
            Callee::Table(table, signature) => {
                let index = usize::try_from(unsigned(last(), decls.tables[table].address)).ok();
                let entry = index.and_then(|index| self.store.tables[table.index()].get(index));
                (*entry.ok_or(Stop::Trap("call through a table, out of bounds"))?, signature)
            }
        };
        match target.as_function() {
            None => Err(Stop::Trap("call of null")),
            Some(id) if decls.functions[id].signature == signature => Ok(id),
            Some(_) => Err(Stop::Trap("call of a function with another signature")),
        }
    }

    fn print(&mut self, func: &Function, quad: Quad<'_>) -> Result<(), Stop> {
        let operands = self.passed.iter().zip(quad.operands);
        let values = operands.filter_map(|(&slot, &it)| self.store.value(slot, func.type_of(it), |_| 0));
        let mut line = String::new();
        for (position, value) in values.enumerate() {
            write!(line, "{}{value}", if position == 0 { "" } else { " " }).expect("a string takes any text");
        }
        line.push('\n');
        self.world.write(line.as_bytes())
    }
}

fn compare_references(test: Operator, a: Slot, b: Slot) -> bool {
    ((a.handle(), a.bits) == (b.handle(), b.bits)) == (test == Operator::Eq)
}
