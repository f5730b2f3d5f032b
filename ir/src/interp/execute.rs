//! The inner loop: runs decoded instructions until it meets a rare quad.

use std::slice;

use cranelift_entity::EntityRef;

use super::calls::Machine;
use super::code::{Code, Computation, Instr, Test, with_hot_pairs};
use super::host::{Hook, Step};
use super::outcome::{Limit, Stop};
use super::slot::Slot;
use super::stack::Frame;
use crate::eval::evaluate;
use crate::{Failure, Hazard, Operator, Type};

/// Why the inner loop ended.
pub(super) enum Exit {
    End,
    Rare,
}

/// With a whole [`Stop`] in it, every result would go through memory.
type Fallible<T> = Result<T, Box<Stop>>;

/// A [`Frame`] in the form that is quickest to step.
struct Cursor<'p> {
    code: &'p Code<'p>,
    base: usize,
    rest: slice::Iter<'p, Instr>,
}

impl<'p> Cursor<'p> {
    #[inline(always)]
    fn new(Frame { code, base, next }: Frame<'p>) -> Cursor<'p> {
        Cursor { code, base, rest: code.instrs[next..].iter() }
    }

    #[inline(always)]
    fn frame(&self) -> Frame<'p> {
        Frame { code: self.code, base: self.base, next: self.code.instrs.len() - self.rest.len() }
    }

    #[inline(always)]
    fn go_to(&mut self, target: u32) {
        self.rest = self.code.instrs[target as usize..].iter();
    }
}

impl<'p> Machine<'p, '_, '_> {
    /// Runs from `current`, which it leaves just past the last instruction that it came to. Each counted quad
    /// takes one unit of fuel.
    #[inline(never)]
    pub fn execute(&mut self, current: &mut Frame<'p>, hook: &mut impl Hook) -> Result<Exit, Stop> {
        // Locals stay in machine registers, which fields would not.
        let (mut at, mut fuel) = (Cursor::new(*current), self.fuel);
        let exit = self.execute_from(&mut at, &mut fuel, hook);
        (*current, self.fuel) = (at.frame(), fuel);
        exit.map_err(|stop| *stop)
    }

    #[inline(always)]
    fn execute_from<H: Hook>(&mut self, at: &mut Cursor<'p>, fuel: &mut u64, hook: &mut H) -> Fallible<Exit> {
        let Machine { program, store, stack, .. } = self;
        let mut regs = &mut stack.slots[at.base..];
        loop {
            let instr = at.rest.next().expect("a block ends in a terminator");
            if *fuel == 0 {
                std::hint::cold_path();
                if !matches!(instr, Instr::FallThrough | Instr::End) {
                    return Err(Stop::Limit(Limit::Steps).into());
                }
            }
            if H::IS_USED {
                let (quad, depth) = (at.frame().quad().id, stack.callers.len());
                let step = Step { func: at.code.id, quad, depth, regs, store, failure: Default::default() };
                hook.before(&step);
                if let Some(kind) = step.failure.get() {
                    return Err(Stop::Io(kind).into());
                }
            }
            *fuel = fuel.wrapping_sub(1);
            macro_rules! dispatch {
                (computations: [$($name:ident $operator:ident $ty:ident,)*] branches: [$($branch:ident $test:ident,)*]) => {
                    match *instr {
                        $(Instr::$name(slots) => compute(regs, Operator::$operator, Type::$ty, slots)?,)*
                        $(Instr::$branch(slots) => at.go_to(branch(regs, Operator::$test, Type::LONG, slots)?),)*
                        Instr::Compute(operator, ty, slots) => compute_any(regs, operator, ty, slots)?,
                        Instr::Branch(test, ty, slots) => at.go_to(branch_any(regs, test, ty, slots)?),
                        Instr::Copy { to, from } => {
                            let value = regs[from as usize];
                            if value.is_unset() {
                                return Err(Stop::Unset.into());
                            }
                            regs[to as usize] = value;
                        }
                        Instr::Literal { to, bits } => regs[to as usize] = Slot::scalar(bits),
                        Instr::Offset(slots) => regs[slots.to as usize] = address(regs, slots)?,
                        Instr::Load(ty, slots) => regs[slots.to as usize] = store.heap.load(address(regs, slots)?, ty)?,
                        Instr::Store(ty, slots) => {
                            store.heap.store(address(regs, slots)?, read(regs, slots.to)?.in_cell(ty))?;
                        }
                        Instr::GetGlobal(id, to) => regs[to as usize] = store.global(id)?,
                        Instr::SetGlobal(id, from) => store.globals[id.index()] = read(regs, from)?,
                        Instr::Jump(target) => at.go_to(target),
                        Instr::FallThrough => *fuel = fuel.wrapping_add(1),
                        Instr::Call { callee, arguments, .. } => {
                            let (caller, code) = (at.frame(), program.code(callee).expect("the callee has a body"));
                            stack.suspend(caller, &mut store.budget)?;
                            let frame = stack.open(code, caller.top(), &mut store.budget)?;
                            let own;
                            (own, regs) = stack.slots[caller.base..].split_at_mut(caller.code.frame.len());
                            for &(argument, param) in caller.code.arguments(arguments) {
                                regs[param.index()] = read(own, argument)?;
                            }
                            *at = Cursor::new(frame);
                        }
                        Instr::ReturnOne(value) => {
                            let value = read(regs, value)?;
                            let Some(&caller) = stack.callers.last() else { return Ok(Exit::Rare) };
                            let Instr::Call { result, .. } = caller.code.instrs[caller.next - 1] else {
                                return Ok(Exit::Rare);
                            };
                            stack.callers.pop();
                            (*at, regs) = (Cursor::new(caller), &mut stack.slots[caller.base..]);
                            if let Some(result) = result.expand() {
                                regs[result.index()] = value;
                            }
                        }
                        Instr::ReturnNothing => {
                            let Some(caller) = stack.callers.pop() else { return Ok(Exit::Rare) };
                            (*at, regs) = (Cursor::new(caller), &mut stack.slots[caller.base..]);
                        }
                        Instr::End => {
                            *fuel = fuel.wrapping_add(1);
                            return Ok(Exit::End);
                        }
                        Instr::Rare => return Ok(Exit::Rare),
                    }
                };
            }
            with_hot_pairs!(dispatch);
        }
    }
}

#[inline(always)]
fn read(regs: &[Slot], slot: u32) -> Fallible<Slot> {
    let value = regs[slot as usize];
    if value.is_usable() { Ok(value) } else { Err(unset()) }
}

#[cold]
fn unset() -> Box<Stop> {
    Stop::Unset.into()
}

#[inline(always)]
fn address(regs: &[Slot], slots: Computation) -> Fallible<Slot> {
    Ok(read(regs, slots.a)?.moved_by(read(regs, slots.b)?.bits))
}

#[inline(always)]
fn apply(regs: &[Slot], operator: Operator, ty: Type, a: u32, b: u32) -> Fallible<u64> {
    evaluate(operator, ty, read(regs, a)?.bits, read(regs, b)?.bits).map_err(|error| {
        let throws = operator.info().hazard == Hazard::Throws;
        Box::new(if throws { Stop::Fail(Failure::Division) } else { Stop::Arithmetic(error) })
    })
}

#[inline(always)]
fn compute(regs: &mut [Slot], operator: Operator, ty: Type, slots: Computation) -> Fallible<()> {
    regs[slots.to as usize] = Slot::scalar(apply(regs, operator, ty, slots.a, slots.b)?);
    Ok(())
}

#[inline(always)]
fn branch(regs: &[Slot], test: Operator, ty: Type, slots: Test) -> Fallible<u32> {
    if apply(regs, test, ty, slots.a, slots.b)? != 0 {
        return Ok(slots.targets[0]);
    }
    // Keeps this a real branch, which the processor can predict; it would wait for a conditional move.
    std::hint::cold_path();
    Ok(slots.targets[1])
}

#[inline(never)]
fn compute_any(regs: &mut [Slot], operator: Operator, ty: Type, slots: Computation) -> Fallible<()> {
    compute(regs, operator, ty, slots)
}

#[inline(never)]
fn branch_any(regs: &[Slot], test: Operator, ty: Type, slots: Test) -> Fallible<u32> {
    branch(regs, test, ty, slots)
}
