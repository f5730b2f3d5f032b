//! Turns a function's calls of itself into jumps to its start, when nothing is left to do after them.
//!
//! ```text
//! func f(n) {          =>    func f(n) {
//!     print n                L:  print n
//!     call f(n + 1)              n = n + 1; goto L
//! }                          }
//! ```
//!
//! The arguments are assigned to the parameters all at once. Between the call and the return there may be
//! copies, and operations that have no effects and cannot fault, which are done before the jump instead.
//!
//! The result may also be combined with other values by one associative and commutative operator, as in
//! `return n * f(n - 1)`. Those values are gathered in an accumulator, which every remaining `return` then
//! combines with what it returns. Integers wrap, so the order makes no difference; floats are left.

use quad_ir::{Block, Callee, Cfg, Const, Function, Op, Operand, Operator, Place, Quad, QuadId, Reg, Type};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::analysis::{MaybeUnset, Ssa};
use crate::{Context, FunctionPass};

/// The most quads that are followed from a call to the return.
const REACH: usize = 16;

/// The `tail-recursion` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct TailRecursion;

impl FunctionPass for TailRecursion {
    const NAME: &'static str = "tail-recursion";
    const SUMMARY: &'static str = "Turn a function's last call of itself into a loop";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let own = Some(Callee::Direct(cx.func_id()));
        let calls: Vec<QuadId> =
            func.all_quads().filter(|it| it.op.callee() == own).map(|it| it.id).collect();
        if calls.is_empty() {
            return;
        }
        let cfg = cx.analysis::<Cfg>(func);
        // Another function's tail call would come back with the accumulator still to apply.
        let is_other_tail_call = |op: Op| matches!(op, Op::TailCall(_)) && op.callee() != own;
        let can_accumulate = !func.blocks().any(|block| is_other_tail_call(func.terminator(block).op));
        let (mut tails, mut operator) = (Vec::new(), None);
        for call in calls.into_iter().filter(|&call| cfg.is_reachable(func.block_of(call))) {
            let tail =
                Tail::after(func, call, cx).ok_or("there is more to do after this call").and_then(|tail| {
                    match tail.operator {
                        Some(_) if !can_accumulate => Err("a tail call elsewhere rules out an accumulator"),
                        Some(own) if own != *operator.get_or_insert(own) => {
                            Err("the accumulator has another operator")
                        }
                        _ => Ok(tail),
                    }
                });
            cx.explain(func, call, |_| match &tail {
                Ok(Tail { operator: None, .. }) => {
                    "only the return has to wait for this call; made a jump".to_owned()
                }
                Ok(Tail { operator: Some(operator), .. }) => {
                    format!(
                        "the result of this call is only accumulated, with `{}`; made a jump",
                        operator.text()
                    )
                }
                Err(reason) => format!("{reason}; left"),
            });
            tails.extend(tail);
        }
        cx.count("calls made jumps", tails.len());

        let start = func.entry();
        let result = cx.decls().signature(cx.func_id()).results.first();
        let accumulator = operator.zip(result).map(|(operator, &ty)| Accumulator::new(func, operator, ty));
        for tail in &tails {
            let block = tail.go_round(func, start, accumulator);
            while let Some(next) = func.next_quad(tail.call) {
                func.remove(next);
            }
            func.replace_with_jump(func.block_of(tail.call), block);
        }
        if let Some(accumulator) = accumulator {
            accumulator.apply_to_returns(func);
        }
    }
}

/// What happens between a call and the return.
struct Tail {
    call: QuadId,
    steps: Vec<Step>,
    operator: Option<Operator>,
}

enum Step {
    /// A quad that does not depend on the call.
    Independent(QuadId),
    /// The result is combined with an operand, by this operator or its inverse.
    Combine(Operator, Operand),
}

/// The registers that depend on a call, each with the position of the result that it holds, if it is one.
struct Dependents(SmallVec<[(Reg, Option<usize>); 4]>);

impl Dependents {
    fn contains(&self, operand: Operand) -> bool {
        self.0.iter().any(|&(reg, _)| operand == reg.into())
    }

    fn result_in(&self, operand: Operand) -> Option<usize> {
        self.0.iter().find(|&&(reg, _)| operand == reg.into())?.1
    }

    fn remove(&mut self, reg: Reg) {
        self.0.retain(|entry| entry.0 != reg);
    }

    fn set(&mut self, reg: Reg, position: usize) {
        self.remove(reg);
        self.0.push((reg, Some(position)));
    }
}

impl Tail {
    fn after(func: &Function, call: QuadId, cx: &mut Context<'_>) -> Option<Tail> {
        let mut tail = Tail { call, steps: Vec::new(), operator: None };
        let mut dependents = Dependents(func.quad(call).defs.iter().copied().zip((0..).map(Some)).collect());
        let Some(mut id) = func.next_quad(call) else { return Some(tail) };
        for _ in 0..REACH {
            let quad = func.quad(id);
            id = match quad.op {
                Op::Jump(target) => func.first_quad(target)?,
                Op::Return => {
                    let is_result = |(at, &value)| dependents.result_in(value) == Some(at);
                    return (0..).zip(quad.operands).all(is_result).then_some(tail);
                }
                _ => tail.take_in(func, quad, &mut dependents, cx).and(func.next_quad(id))?,
            };
        }
        None
    }

    /// Adds a quad to the tail, if it can be done without or before the call.
    fn take_in(
        &mut self,
        func: &Function,
        quad: Quad<'_>,
        dependents: &mut Dependents,
        cx: &mut Context<'_>,
    ) -> Option<()> {
        let is_independent = !quad.operands.iter().any(|&operand| dependents.contains(operand));
        match (quad.op, quad.operands) {
            (Op::Copy | Op::Compute(_), _) if is_independent && can_move(func, quad, cx) => {
                self.steps.push(Step::Independent(quad.id));
                dependents.remove(quad.defs[0]);
            }
            (Op::Copy, &[source]) => dependents.set(quad.defs[0], dependents.result_in(source)?),
            (Op::Compute(operator), &[a, b]) if func.quad(self.call).defs.len() == 1 => {
                let (result, other) =
                    if dependents.contains(b) && operator.is_commutative() { (b, a) } else { (a, b) };
                let family = if operator == Operator::Sub { Operator::Add } else { operator };
                dependents.result_in(result).and(identity(family, func.type_of(a)))?;
                if dependents.contains(other)
                    || *self.operator.get_or_insert(family) != family
                    || !can_move(func, quad, cx)
                {
                    return None;
                }
                self.steps.push(Step::Combine(operator, other));
                // The result is now what this quad gives, and earlier copies of it are out of date.
                dependents.0.iter_mut().for_each(|entry| entry.1 = None);
                dependents.set(quad.defs[0], 0);
            }
            _ => return None,
        }
        Some(())
    }

    /// Makes a block that does the steps, assigns the parameters and goes to `start`.
    fn go_round(&self, func: &mut Function, start: Block, accumulator: Option<Accumulator>) -> Block {
        let block = func.add_block_after(func.block_of(self.call));
        let jump = func.push(block, Op::Jump(start), &[], &[]);
        func.set_position(jump, func.position(self.call));
        let place = Place::Before(jump);
        let mut moves: Vec<(Reg, Operand)> =
            func.params().iter().copied().zip(func.quad(self.call).operands.iter().copied()).collect();

        let moved = self
            .steps
            .iter()
            .filter_map(|step| if let &Step::Independent(id) = step { Some(id) } else { None });
        let mut overwritten: FxHashSet<Reg> = moved.map(|id| func.quad(id).defs[0]).collect();
        for (param, argument) in &mut moves {
            if let Some(reg) = argument.reg().filter(|reg| overwritten.contains(reg)) {
                let saved = func.add_reg(func.type_of(reg));
                func.insert(place, Op::Copy, &[saved], &[reg.into()]);
                *argument = saved.into();
            }
            overwritten.extend((*argument != (*param).into()).then_some(*param));
        }
        for step in &self.steps {
            match (step, accumulator) {
                (&Step::Independent(id), _) => func.duplicate(id, place),
                (&Step::Combine(operator, other), Some(Accumulator { reg, .. })) => {
                    func.insert(place, Op::Compute(operator), &[reg], &[reg.into(), other])
                }
                (Step::Combine(..), None) => unreachable!("a tail that combines makes an accumulator"),
            };
        }
        for (param, argument) in moves.into_iter().filter(|&(param, argument)| argument != param.into()) {
            func.insert(place, Op::Copy, &[param], &[argument]);
        }
        block
    }
}

/// Whether a quad may run before a call that might not have come back.
fn can_move(func: &Function, quad: Quad<'_>, cx: &mut Context<'_>) -> bool {
    cx.effects(func, quad).is_empty()
        && cx.analysis::<MaybeUnset>(func).has_sure_operands(func, &cx.analysis::<Ssa>(func), quad.id)
}

/// The value that `operator` leaves others unchanged by, if it is associative and commutative on `ty`.
fn identity(operator: Operator, ty: Type) -> Option<Const> {
    let bits = match operator {
        Operator::Add | Operator::Or | Operator::Xor => 0,
        Operator::Mul => 1,
        Operator::And => u64::MAX,
        _ => return None,
    };
    (ty.is_integer() || ty == Type::BOOL).then(|| Const::from_bits(ty, bits))
}

#[derive(Clone, Copy)]
struct Accumulator {
    reg: Reg,
    operator: Operator,
}

impl Accumulator {
    /// Adds the register, and a new entry block that sets it.
    fn new(func: &mut Function, operator: Operator, ty: Type) -> Accumulator {
        let (reg, start) = (func.add_reg(ty), func.entry());
        let entry = func.add_block_before(start);
        let identity = func.literal(identity(operator, ty).expect("only such operators are accumulated"));
        func.push(entry, Op::Copy, &[reg], &[identity]);
        func.push(entry, Op::Jump(start), &[], &[]);
        Accumulator { reg, operator }
    }

    fn apply_to_returns(self, func: &mut Function) {
        let returns = func.blocks().map(|block| func.terminator(block)).filter(|quad| quad.op == Op::Return);
        for (id, value) in returns.map(|quad| (quad.id, quad.operands[0])).collect::<Vec<_>>() {
            if func.constant(value) == identity(self.operator, func.type_of(self.reg)) {
                func.set_operand(id, 0, self.reg);
                continue;
            }
            let total = func.add_reg(func.type_of(self.reg));
            func.insert(Place::Before(id), Op::Compute(self.operator), &[total], &[self.reg.into(), value]);
            func.set_operand(id, 0, total);
        }
    }
}
