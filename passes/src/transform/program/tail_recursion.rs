//! Turns a function's calls of itself into jumps to its start, when nothing is left to do after them.
//!
//! The arguments are assigned to the parameters all at once. Between the call and the return there may be
//! copies, and operations that have no effects and cannot fault, which are done before the jump instead.
//!
//! The result may also be combined with other values by one associative and commutative operator, as in
//! `return n * f(n - 1)`. Those values are gathered in an accumulator, which every remaining `return` then
//! combines with what it returns. Integers wrap, so the order makes no difference; floats are left.

use quad_ir::{Block, Callee, Const, Function, Op, Operand, Operator, Place, Quad, QuadId, Reg, Type};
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
        let cfg = cx.analysis::<quad_ir::Cfg>(func);
        // Another function's tail call would come back with the accumulator still to apply.
        let is_other_tail_call = |op: Op| matches!(op, Op::TailCall(_)) && op.callee() != own;
        let can_accumulate = !func.blocks().any(|block| is_other_tail_call(func.terminator(block).op));
        let (mut tails, mut operator) = (Vec::new(), None);
        for call in calls.into_iter().filter(|&call| cfg.is_reachable(func.block_of(call))) {
            let tail = Tail::after(func, call, cx).and_then(|tail| match tail.operator {
                Some(_) if !can_accumulate => Err("a tail call elsewhere rules out an accumulator"),
                Some(own) if own != *operator.get_or_insert(own) => {
                    Err("the accumulator has another operator")
                }
                _ => Ok(tail),
            });
            cx.explain(func, call, |_| match &tail {
                Ok(Tail { operator: None, .. }) => {
                    "the function only returns after this call; made a jump".to_owned()
                }
                Ok(Tail { operator: Some(operator), .. }) => {
                    format!("only `{}` follows this call; made a jump with an accumulator", operator.text())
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

impl Tail {
    fn after(func: &Function, call: QuadId, cx: &mut Context<'_>) -> Result<Tail, &'static str> {
        const WORK_FOLLOWS: &str = "there is more to do after this call";
        let mut tail = Tail { call, steps: Vec::new(), operator: None };
        // The registers that now hold each result, and all that have ever depended on one.
        let mut holders: SmallVec<[(Reg, usize); 4]> =
            func.quad(call).defs.iter().copied().zip(0..).collect();
        let mut dependent: SmallVec<[Reg; 4]> = func.quad(call).defs.into();
        let Some(mut id) = func.next_quad(call) else { return Ok(tail) };
        for _ in 0..REACH {
            let quad = func.quad(id);
            let held =
                |operand: Operand| holders.iter().find(|(reg, _)| operand == (*reg).into()).map(|it| it.1);
            let is_free = |operand: &Operand| operand.reg().is_none_or(|reg| !dependent.contains(&reg));
            match (quad.op, quad.operands) {
                (Op::Jump(target), _) => {
                    id = func.first_quad(target).ok_or(WORK_FOLLOWS)?;
                    continue;
                }
                (Op::Return, values) if (0..).zip(values).all(|(at, &value)| held(value) == Some(at)) => {
                    return Ok(tail);
                }
                (Op::Copy | Op::Compute(_), operands)
                    if operands.iter().all(is_free) && can_move(func, quad, cx) =>
                {
                    tail.steps.push(Step::Independent(id));
                    holders.retain(|(reg, _)| *reg != quad.defs[0]);
                    dependent.retain(|reg| *reg != quad.defs[0]);
                }
                (Op::Copy, &[source]) => {
                    let position = held(source).ok_or(WORK_FOLLOWS)?;
                    holders.retain(|(reg, _)| *reg != quad.defs[0]);
                    holders.push((quad.defs[0], position));
                    dependent.push(quad.defs[0]);
                }
                (Op::Compute(operator), &[a, b]) if func.quad(call).defs.len() == 1 => {
                    let (result, other) =
                        if is_free(&a) && operator.is_commutative() { (b, a) } else { (a, b) };
                    let family = if operator == Operator::Sub { Operator::Add } else { operator };
                    let combines = held(result).is_some() && is_free(&other) && can_move(func, quad, cx);
                    if !combines
                        || identity(family, func.type_of(a)).is_none()
                        || *tail.operator.get_or_insert(family) != family
                    {
                        return Err(WORK_FOLLOWS);
                    }
                    tail.steps.push(Step::Combine(operator, other));
                    holders = SmallVec::from_slice(&[(quad.defs[0], 0)]);
                    dependent.push(quad.defs[0]);
                }
                _ => break,
            }
            id = func.next_quad(id).ok_or(WORK_FOLLOWS)?;
        }
        Err(WORK_FOLLOWS)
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
        let mut overwritten: rustc_hash::FxHashSet<Reg> = moved.map(|id| func.quad(id).defs[0]).collect();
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
