//! Select formation: a branch whose arms only choose a value becomes straight-line code.
//!
//! ```text
//!    if c goto L    =>       t = select(c, b, a)
//!    return a                return t
//! L: return b
//! ```
//!
//! Both arms then always run, so they must have no effects, cannot be able to trap or fault, and must read
//! only registers that are surely set. A choice between truth values needs no `select` at all: it is the
//! test itself, or the test and one logical operator.

use quad_ir::{Block, Cfg, Function, Op, Operand, Operator, Place, QuadId, Reg, Type};
use smallvec::SmallVec;

use super::{is_straight, short_block};
use crate::analysis::{Locals, MaybeUnset, Ssa};
use crate::{Context, Costs, FunctionPass, Options, Show};

/// The `select` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Select {
    /// How many operations, in both arms together, may run where they did not.
    pub budget: usize,
}

impl FunctionPass for Select {
    const NAME: &'static str = "select";
    const SUMMARY: &'static str = "Replace a branch that only chooses a value by `select`, or by its test";
    const MAY_ADD_EFFECTS: bool = false;

    fn configure(&mut self, options: &mut Options) -> Result<(), String> {
        options.read("budget", &mut self.budget)
    }

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        if is_straight(func) {
            return;
        }
        let cfg = cx.analysis::<Cfg>(func);
        let mut choices = Vec::new();
        for &block in cfg.reverse_postorder() {
            let Some(choice) = Choice::at(func, &cfg, block, self.budget) else { continue };
            let Some(form) = choice.form(func, cx.costs()) else { continue };
            let refusal = choice.obstacle(func, cx);
            cx.explain(func, func.terminator(block).id, |show| {
                let [yes, no] = choice.arms.each_ref().map(|arm| arm.show(show));
                let outcome =
                    refusal.map_or("; made straight".to_owned(), |why| format!(", but {why}; left"));
                format!("the branch only chooses between `{yes}` and `{no}`{outcome}")
            });
            choices.extend(refusal.is_none().then_some((choice, form)));
        }
        cx.count("branches removed", choices.len());
        choices.into_iter().for_each(|(choice, form)| choice.straighten(func, form));
    }
}

/// A branch that chooses a value.
struct Choice {
    block: Block,
    arms: [Arm; 2],
    outcome: Outcome,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    /// The value is assigned to the register, and control goes on in the block.
    Assign(Reg, Block),
    Return,
}

struct Arm {
    /// The operations that work the value out.
    work: SmallVec<[QuadId; 4]>,
    /// The copy or return that passes it on, if it is not the last operation's result.
    last: Option<QuadId>,
    value: Operand,
}

#[derive(Clone, Copy)]
enum Form {
    /// The test or its negation, converted to the value's type.
    Test {
        is_negated: bool,
    },
    /// The test, and then this operator with the value of this arm.
    Logic(Operator, usize),
    Select,
}

impl Arm {
    fn read(func: &Function, cfg: &Cfg, block: Block, budget: usize) -> Option<(Arm, Outcome)> {
        cfg.sole_predecessor(block)?;
        let mut quads = short_block(func, block, budget.saturating_add(2))?;
        let end = func.quad(quads.pop()?);
        let (last, value, outcome) = match (end.op, end.operands, quads.last().map(|&id| func.quad(id))) {
            (Op::Return, &[value], _) => (Some(end.id), value, Outcome::Return),
            (Op::Jump(join), _, Some(quad)) => match quad.as_copy() {
                Some((target, source)) => (quads.pop(), source, Outcome::Assign(target, join)),
                None => (None, quad.def()?.into(), Outcome::Assign(quad.def()?, join)),
            },
            _ => return None,
        };
        let are_operations = quads.iter().all(|&id| matches!(func.op(id), Op::Compute(_)));
        are_operations.then(|| (Arm { work: quads.into_iter().collect(), last, value }, outcome))
    }

    fn show(&self, show: Show<'_>) -> String {
        match (self.last, self.work.last()) {
            (None, Some(&id)) => show.expression(id),
            _ => show.operand(self.value),
        }
    }
}

impl Choice {
    fn at(func: &Function, cfg: &Cfg, block: Block, budget: usize) -> Option<Choice> {
        let Op::Branch { targets: [yes, no], .. } = func.terminator(block).op else { return None };
        let unchanged = |reg: Reg| Arm { work: SmallVec::new(), last: None, value: reg.into() };
        let (arms, outcome) = match [yes, no].map(|arm| Arm::read(func, cfg, arm, budget)) {
            _ if yes == no => return None,
            [Some((a, outcome)), Some((b, other))] if outcome == other => ([a, b], outcome),
            [Some((a, outcome @ Outcome::Assign(reg, join))), _] if join == no => {
                ([a, unchanged(reg)], outcome)
            }
            [_, Some((b, outcome @ Outcome::Assign(reg, join)))] if join == yes => {
                ([unchanged(reg), b], outcome)
            }
            _ => return None,
        };
        // With one arm, there is no jump to save.
        let is_triangle = arms.iter().any(|arm| arm.work.is_empty() && arm.last.is_none());
        let cost = arms[0].work.len() + arms[1].work.len() + usize::from(is_triangle);
        (cost <= budget).then_some(Choice { block, arms, outcome })
    }

    fn form(&self, func: &Function, costs: &Costs) -> Option<Form> {
        let ty = func.type_of(self.arms[0].value);
        let bits = self.arms.each_ref().map(|arm| func.constant(arm.value).map(|value| value.bits()));
        let has = |operator| costs.operators.contains(operator);
        let is_truth = (ty == Type::BOOL || conversion(ty).is_some_and(has)) && has(Operator::Not);
        match bits {
            [Some(1), Some(0)] if is_truth => Some(Form::Test { is_negated: false }),
            [Some(0), Some(1)] if is_truth => Some(Form::Test { is_negated: true }),
            [Some(1), _] if ty == Type::BOOL && has(Operator::Or) => Some(Form::Logic(Operator::Or, 1)),
            [_, Some(0)] if ty == Type::BOOL && has(Operator::And) => Some(Form::Logic(Operator::And, 0)),
            _ => (has(Operator::Select) && ty.bits().is_some()).then_some(Form::Select),
        }
    }

    fn obstacle(&self, func: &Function, cx: &mut Context<'_>) -> Option<&'static str> {
        let is_result = |arm: &Arm, id: &QuadId| arm.last.is_none() && arm.work.last() == Some(id);
        for arm in &self.arms {
            if arm.work.iter().any(|&id| !cx.effects(func, func.quad(id)).is_empty()) {
                return Some("an arm may trap or throw");
            }
            let mut scratch = arm.work.iter().filter(|id| !is_result(arm, id));
            if scratch.any(|&id| !cx.analysis::<Locals>(func).contains(func.quad(id).defs[0])) {
                return Some("an arm assigns something else too");
            }
        }
        let is_sure = |arm: &Arm, cx: &mut Context<'_>| {
            let mut quads = arm.work.iter().chain(&arm.last);
            let is_literal =
                |&operand: &Operand| func.constant(operand).is_some_and(|value| !value.is_undef());
            if quads.clone().next().is_none() {
                return self.is_sure_at_join(func, cx);
            }
            quads.all(|&id| {
                func.quad(id).operands.iter().all(is_literal)
                    || cx.analysis::<MaybeUnset>(func).has_sure_operands(func, &cx.analysis::<Ssa>(func), id)
            })
        };
        (!self.arms.iter().all(|arm| is_sure(arm, cx))).then_some("a value is not known to be set")
    }

    /// Whether the register that one arm leaves unchanged is set on every way into the join.
    fn is_sure_at_join(&self, func: &Function, cx: &mut Context<'_>) -> bool {
        let Outcome::Assign(reg, join) = self.outcome else { return false };
        let (ssa, unset) = (cx.analysis::<Ssa>(func), cx.analysis::<MaybeUnset>(func));
        // A join of very many registers is not searched to the end.
        ssa.phis(join).take(256).any(|phi| ssa.reg(phi) == reg && !unset.contains(phi))
    }

    fn straighten(&self, func: &mut Function, form: Form) {
        let branch = func.terminator(self.block);
        let (Op::Branch { test, .. }, &[a, b]) = (branch.op, branch.operands) else { return };
        let (branch, place) = (branch.id, Place::Before(branch.id));
        let values = self.arms.each_ref().map(|arm| {
            arm.work.iter().for_each(|&id| func.move_quad(id, place));
            let (None, Some(&result)) = (arm.last, arm.work.last()) else { return arm.value };
            let own = func.add_reg(func.type_of(arm.value));
            func.rewrite_defs(result, |_| own);
            own.into()
        });
        let ty = func.type_of(values[0]);
        let negated = test.negated(func.type_of(a));
        let mut compute = |operator: Operator, operands: &[Operand]| -> Operand {
            let result = func.add_reg(operator.result_type(func.type_of(operands[operator.typed_operand()])));
            func.insert(place, Op::Compute(operator), &[result], operands);
            result.into()
        };
        let is_plain = test == Operator::Ne && b == Operand::bool(false);
        let mut value = match (form, negated) {
            (Form::Test { is_negated: true }, Some(negated)) if !is_plain => compute(negated, &[a, b]),
            (Form::Test { is_negated: true }, _) => {
                let condition = if is_plain { a } else { compute(test, &[a, b]) };
                compute(Operator::Not, &[condition])
            }
            _ if is_plain => a,
            _ => compute(test, &[a, b]),
        };
        value = match form {
            Form::Test { .. } => conversion(ty).map_or(value, |convert| compute(convert, &[value])),
            Form::Logic(operator, arm) => compute(operator, &[value, values[arm]]),
            Form::Select => compute(Operator::Select, &[value, values[0], values[1]]),
        };
        match self.outcome {
            Outcome::Return => func.replace(branch, Op::Return, &[], &[value]),
            Outcome::Assign(target, join) => {
                func.insert(place, Op::Copy, &[target], &[value]);
                func.replace_with_jump(self.block, join);
            }
        }
    }
}

/// The operator that makes a `bool` an integer of type `ty`.
fn conversion(ty: Type) -> Option<Operator> {
    match ty {
        Type::INT => Some(Operator::ToInt),
        Type::LONG => Some(Operator::ToLong),
        _ => None,
    }
}
