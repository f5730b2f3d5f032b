//! The inner loop: runs one activation until it needs the call stack or meets a rare quad.

use cranelift_entity::EntityRef;

use super::code::{Code, Computation, Instr, List, Test, with_hot_pairs};
use super::host::{Hook, Step};
use super::outcome::{Limit, Stop};
use super::slot::Slot;
use super::store::Store;
use crate::eval::evaluate;
use crate::{FuncId, Hazard, Operator, Type};

/// Why the inner loop ended.
pub(super) enum Exit {
    Call(FuncId, List),
    ReturnOne(Slot),
    Return(List),
    End,
    Rare,
}

/// Runs `code` in the frame `regs` from `*next`, which it leaves just past the last instruction that it
/// began. Each counted quad takes one unit of `fuel`.
#[inline(always)]
pub(super) fn execute<H: Hook>(
    code: &Code<'_>,
    regs: &mut [Slot],
    store: &mut Store<'_>,
    next: &mut usize,
    fuel: &mut u64,
    hook: &mut H,
) -> Result<Exit, Stop> {
    let instrs = &code.instrs[..];
    loop {
        let instr = &instrs[*next];
        if *fuel == 0 && !matches!(instr, Instr::FallThrough | Instr::End) {
            return Err(Stop::Limit(Limit::Steps));
        }
        if H::IS_USED {
            hook.before(&Step { func: code.id, quad: code.quads[*next], regs, store });
        }
        *fuel = fuel.wrapping_sub(1);
        *next += 1;
        macro_rules! dispatch {
            (computations: [$($name:ident $operator:ident $ty:ident,)*] branches: [$($branch:ident $test:ident,)*]) => {
                match *instr {
                    $(Instr::$name(slots) => compute(regs, Operator::$operator, Type::$ty, slots)?,)*
                    $(Instr::$branch(slots) => *next = branch(regs, Operator::$test, Type::LONG, slots)?,)*
                    Instr::Compute(operator, ty, slots) => compute_any(regs, operator, ty, slots)?,
                    Instr::Branch(test, ty, slots) => *next = branch_any(regs, test, ty, slots)?,
                    Instr::Copy { to, from } => {
                        let value = regs[from as usize];
                        if value.is_unset() {
                            return Err(Stop::Unset);
                        }
                        regs[to as usize] = value;
                    }
                    Instr::Offset(slots) => regs[slots.to as usize] = address(regs, slots)?,
                    Instr::Load(ty, slots) => regs[slots.to as usize] = store.heap.load(address(regs, slots)?, ty)?,
                    Instr::Store(ty, slots) => {
                        store.heap.store(address(regs, slots)?, read(regs, slots.to)?.in_cell(ty))?;
                    }
                    Instr::GetGlobal(id, to) => regs[to as usize] = store.global(id)?,
                    Instr::SetGlobal(id, from) => store.globals[id.index()] = read(regs, from)?,
                    Instr::Jump(target) => *next = target as usize,
                    Instr::FallThrough => *fuel = fuel.wrapping_add(1),
                    Instr::Call { callee, arguments, .. } => return Ok(Exit::Call(callee, arguments)),
                    Instr::ReturnOne(value) => return Ok(Exit::ReturnOne(read(regs, value)?)),
                    Instr::Return(values) => return Ok(Exit::Return(values)),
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

#[inline(always)]
pub(super) fn read(regs: &[Slot], slot: u32) -> Result<Slot, Stop> {
    regs[slot as usize].usable()
}

#[inline(always)]
fn address(regs: &[Slot], slots: Computation) -> Result<Slot, Stop> {
    Ok(read(regs, slots.a)?.moved_by(read(regs, slots.b)?.bits))
}

#[inline(always)]
fn apply(regs: &[Slot], operator: Operator, ty: Type, a: u32, b: u32) -> Result<u64, Stop> {
    evaluate(operator, ty, read(regs, a)?.bits, read(regs, b)?.bits).map_err(|error| {
        if operator.info().hazard == Hazard::Throws { Stop::Throw(error) } else { Stop::Arithmetic(error) }
    })
}

#[inline(always)]
fn compute(regs: &mut [Slot], operator: Operator, ty: Type, slots: Computation) -> Result<(), Stop> {
    regs[slots.to as usize] = Slot::scalar(apply(regs, operator, ty, slots.a, slots.b)?);
    Ok(())
}

#[inline(always)]
fn branch(regs: &[Slot], test: Operator, ty: Type, slots: Test) -> Result<usize, Stop> {
    if apply(regs, test, ty, slots.a, slots.b)? != 0 {
        return Ok(slots.targets[0] as usize);
    }
    // Keeps this a real branch, which the processor can predict; it would wait for a conditional move.
    std::hint::cold_path();
    Ok(slots.targets[1] as usize)
}

#[inline(never)]
fn compute_any(regs: &mut [Slot], operator: Operator, ty: Type, slots: Computation) -> Result<(), Stop> {
    compute(regs, operator, ty, slots)
}

#[inline(never)]
fn branch_any(regs: &[Slot], test: Operator, ty: Type, slots: Test) -> Result<usize, Stop> {
    branch(regs, test, ty, slots)
}
