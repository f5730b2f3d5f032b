//! Statements that compute: operators, copies and repeated expressions.

use quad_ir::{Const, Hazard, Op, Operand, Operator, Reg, Type};

use super::body::{Body, Role};
use super::branches::Condition;
use super::literals::greatest;
use super::{Draw, Feature, is_reference};

use Operator::*;

/// The operators that algebraic rules look for in pairs.
const ALGEBRA: &[Operator] = &[
    Add, Add, Add, Add, Sub, Sub, Sub, Mul, Mul, Mul, Div, Div, Rem, Udiv, Urem, And, And, Or, Xor, Shl, Shl,
    Shr, Ushr, Rotl, Neg, Not, BitNot, Min, Max, Abs, Extend8, Extend16, Eq, Ne, Lt, Le, Gt, Ge, Ult, Uge,
    ToInt, ToLong, ToUlong, Select,
];

impl Body<'_> {
    /// Whether this program may apply `operator` to `ty`.
    pub fn may_use(&self, operator: Operator, ty: Type) -> bool {
        let is_in_bril = match operator {
            Add | Sub | Mul | Div | Lt | Le | Gt | Ge | Not => true,
            Eq | Ne => ty != Type::BOOL,
            And | Or => ty == Type::BOOL,
            ToLong => ty == Type::CHAR,
            ToChar | Bitcast => true,
            _ => false,
        };
        operator.info().accepts.contains(ty)
            && (is_in_bril || self.has(Feature::Operators))
            && operator.info().hazard != Hazard::Throws
            && self.plan.scalars.contains(&operator.result_type(ty))
    }

    /// One of `operators` that applies to `ty`.
    pub fn choose_operator(&mut self, operators: &[Operator], ty: Type) -> Option<Operator> {
        let candidates: Vec<_> = operators.iter().copied().filter(|&it| self.may_use(it, ty)).collect();
        self.rng.choice(candidates)
    }

    /// A new register of type `ty` that depends on an integer in scope, if an operator can make one.
    pub fn converted_word(&mut self, ty: Type) -> Option<Reg> {
        let word = self.plan.word;
        let source = self.find(|var| var.ty == word).filter(|_| self.rng.bool())?;
        let fits = |&it: &Operator| self.may_use(it, word) && it.result_type(word) == ty;
        let operator = [Mul, Lt, ToInt, ToLong, ToFloat, ToDouble].into_iter().find(fits)?;
        let operands = [source.into(), self.operand(word)];
        Some(self.build.compute(operator, &operands[..operator.info().arity]))
    }

    pub fn any_operator(&mut self) {
        let ty = self.scalar_type();
        let Some(operator) = self.choose_operator(Operator::ALL, ty) else { return };
        let first = self.operand(ty);
        let second = if self.rng.chance(10) { first } else { self.operand(ty) };
        self.apply(operator, first, second);
    }

    /// Writes `target = a operator b`, with a guard if it could trap. A unary operator ignores `b`.
    fn apply(&mut self, operator: Operator, a: Operand, b: Operand) -> Option<Reg> {
        let ty = self.type_of(a);
        let mut operands = match operator {
            Select => vec![self.truth_value(), a, b],
            _ => [a, b][..operator.info().arity].to_vec(),
        };
        if !self.build.func.operator_effects(operator, &operands).is_empty() && !self.dares() {
            match operator.info().hazard {
                Hazard::CharRange => operands[0] = self.small(ty, 64).0,
                Hazard::FloatRange => return self.guarded_conversion(operator, a),
                _ => operands[1] = self.safe_divisor(b),
            }
        }
        if operator == ToChar && !self.has(Feature::Operators) && !self.dares() {
            operands[0] = self.build.compute(Mul, &[operands[0], operands[0]]).into();
        }
        Some(self.assign_repeatable(operator.result_type(ty), Op::Compute(operator), &operands))
    }

    /// A value made from `divisor` that is neither 0 nor, mostly, -1.
    fn safe_divisor(&mut self, divisor: Operand) -> Operand {
        let ty = self.type_of(divisor);
        if divisor.is_literal() || self.rng.chance(30) {
            let value = self.rng.pick(&[1, 2, 3, 4, 7, 8, 10, -2, -4, i32::MIN.into()]);
            return self.integer(ty, value);
        }
        let (one, two) = (self.integer(ty, 1), self.integer(ty, 2));
        if self.may_use(Or, ty) {
            return self.derive(Role::Fixed, Or, divisor, one).into();
        }
        let even = self.build.compute(Mul, &[divisor, two]);
        self.derive(Role::Fixed, Add, even, one).into()
    }

    fn guarded_conversion(&mut self, operator: Operator, source: Operand) -> Option<Reg> {
        let ty = self.type_of(source);
        let [low, high] =
            [0.0, 1e9].map(|it| if ty == Type::FLOAT { Const::float(it as f32) } else { Const::double(it) });
        let (low, high) = (self.build.literal(low), self.build.literal(high));
        self.when(Condition::new(Ge, source, low), |body| {
            body.when(Condition::new(Lt, source, high), |body| {
                body.assign(operator.result_type(ty), Op::Compute(operator), &[source]);
            });
        });
        None
    }

    /// A fixed register that depends on another, and the range that it lies in. `count` is a power of two.
    pub fn small(&mut self, ty: Type, count: i64) -> (Operand, std::ops::Range<i64>) {
        let source = self.register(ty);
        let (modulus, mask) = (self.integer(ty, count), self.integer(ty, count - 1));
        if self.may_use(And, ty) {
            let (operator, operand) = if self.rng.chance(80) { (And, mask) } else { (Urem, modulus) };
            return (self.derive(Role::Fixed, operator, source, operand).into(), 0..count);
        }
        let quotient = self.build.compute(Div, &[source.into(), modulus]);
        let multiple = self.build.compute(Mul, &[quotient.into(), modulus]);
        (self.derive(Role::Fixed, Sub, source, multiple).into(), 1 - count..count)
    }

    /// Two to four operators in a row, over few values.
    pub fn operator_chain(&mut self) {
        let ty = self.scalar_type();
        let mut seen = vec![self.register(ty).into(), self.operand(ty), self.literal(ty)];
        let mut last = seen[0];
        let mut previous = None;
        for _ in 0..self.rng.u32(2..5) {
            let ty = self.type_of(last);
            let again = previous.filter(|&it| self.may_use(it, ty) && self.rng.chance(25));
            let Some(operator) = again.or_else(|| self.choose_operator(ALGEBRA, ty)) else { break };
            let old = Some(self.rng.pick(&seen)).filter(|&it| self.type_of(it) == ty && self.rng.chance(60));
            let other = old.unwrap_or_else(|| self.literal(ty));
            let is_swapped = operator.info().arity > 1 && self.rng.chance(25);
            let (a, b) = if is_swapped { (other, last) } else { (last, other) };
            let Some(result) = self.apply(operator, a, b) else { break };
            (last, previous) = (result.into(), Some(operator));
            seen.push(if self.rng.bool() { last } else { other });
        }
        if let Some(result) = last.reg().filter(|_| self.rng.chance(80)) {
            self.show(result);
        }
    }

    /// `total = total + x`, where in a loop `x` is often a constant or linear in a counter.
    pub fn accumulate(&mut self) {
        let word = self.plan.word;
        let Some(total) = self.assignable(word) else { return };
        let counter = self.find(|var| var.ty == word && var.role != Role::Free);
        let amount = match counter {
            Some(counter) if self.rng.chance(60) => self.linear_in(counter),
            _ if self.rng.bool() => self.literal(word),
            _ => self.operand(word),
        };
        let operator = self.choose_operator(&[Add, Add, Add, Sub, Mul, Xor], word).unwrap_or(Add);
        self.build.push(Op::Compute(operator), &[total], &[total.into(), amount]);
    }

    /// `counter * a + b`
    pub fn linear_in(&mut self, counter: Reg) -> Operand {
        let mut value = counter;
        if let Some(widen) = self
            .choose_operator(&[ToLong, ToUlong, ToInt], self.type_of(counter))
            .filter(|_| self.rng.chance(10))
        {
            let wide = self.build.compute(widen, &[value.into()]);
            let factor = self.literal(self.type_of(wide));
            let product = self.build.compute(Mul, &[wide.into(), factor]);
            self.show(product);
        }
        let ty = self.type_of(value);
        for operators in [&[Mul, Mul, Shl][..], &[Add, Sub]] {
            if let Some(operator) = self.choose_operator(operators, ty).filter(|_| self.rng.chance(75)) {
                let operand = if self.rng.bool() { self.literal(ty) } else { self.operand(ty) };
                value = self.assign_repeatable(ty, Op::Compute(operator), &[value.into(), operand]);
            }
        }
        value.into()
    }

    pub fn copy(&mut self) {
        let ty = self.scalar_type();
        let source = self.operand(ty);
        self.assign(ty, Op::Copy, &[source]);
    }

    /// A swap, or a longer cycle of copies.
    pub fn rotate_registers(&mut self) {
        let ty = self.plan.any_type(self.rng);
        let regs: Vec<Reg> = (0..self.rng.u32(2..4)).filter_map(|_| self.assignable(ty)).collect();
        let [first, .., last] = regs[..] else { return };
        let saved = self.build.define(ty, Op::Copy, &[first.into()]);
        self.declare(saved, Role::Free);
        for pair in regs.windows(2) {
            self.build.copy(pair[0], pair[1]);
        }
        self.build.copy(last, saved);
    }

    /// An earlier expression, perhaps with its operands exchanged.
    pub fn repeat_expression(&mut self) {
        let recent = self.expressions.iter().rev().filter(|it| self.in_scope(&it.operands)).take(4);
        let candidates: Vec<_> = recent.cloned().collect();
        let Some(mut expression) = self.rng.choice(candidates) else { return self.any_operator() };
        if let (Op::Compute(operator), [a, b]) = (expression.op, &mut expression.operands[..])
            && operator.info().hazard == Hazard::Total
            && self.rng.chance(25)
        {
            std::mem::swap(a, b);
            expression.op = Op::Compute(operator.swapped().filter(|_| self.rng.bool()).unwrap_or(operator));
        }
        let result = self.assign(expression.ty, expression.op, &expression.operands);
        if self.rng.bool() {
            self.show(result);
        }
    }

    /// A division behind a test of its divisor, or one that may trap and is perhaps unused.
    pub fn division(&mut self) {
        let ty = self.plan.word;
        let operator = self.choose_operator(&[Div, Div, Rem, Udiv, Urem, Sdiv], ty).unwrap_or(Div);
        let (dividend, divisor) = (self.operand(ty), self.register(ty).into());
        let divide = |body: &mut Self| {
            body.assign(ty, Op::Compute(operator), &[dividend, divisor]);
        };
        if self.dares() {
            return divide(self);
        }
        let (test, bound) = match self.rng.pick(&[(Ne, 0), (Ne, 0), (Gt, 0), (Lt, 0), (Ge, 1)]) {
            // A guard that is not quite enough.
            _ if self.dares() => self.rng.pick(&[(Ge, 0), (Ne, 1), (Gt, -1), (Le, 0)]),
            guard => guard,
        };
        let bound = self.integer(ty, bound);
        self.when(Condition::new(test, divisor, bound), divide);
    }

    /// Compares a value with one a little way off, which is settled only if nothing wraps.
    pub fn near_comparison(&mut self) {
        let ty = self.plan.word;
        let (base, distance) = (self.register(ty), self.literal(ty));
        let operator = self.choose_operator(&[Add, Add, Add, Sub, Mul, Shl], ty).unwrap_or(Add);
        let moved = self.build.compute(operator, &[base.into(), distance]);
        let other = if self.rng.chance(60) { base.into() } else { self.literal(ty) };
        let test = self.choose_operator(&[Lt, Le, Gt, Ge, Eq, Ult, Uge], ty).unwrap_or(Lt);
        let result = self.assign(Type::BOOL, Op::Compute(test), &[moved.into(), other]);
        self.show(result);
    }

    /// A register that holds `edge` on some runs, which no pass can foresee.
    fn sometimes(&mut self, edge: Const) -> Reg {
        let (condition, other, edge) = (self.condition(), self.operand(edge.ty()), self.build.literal(edge));
        let value = self.build.define(self.type_of(edge), Op::Copy, &[edge]);
        self.when(condition, |body| _ = body.build.copy(value, other));
        self.declare(value, Role::Free)
    }

    /// An extreme integer, combined with a literal.
    pub fn integer_edge(&mut self) {
        let ty = self.plan.word;
        let edge = self.rng.pick(&[!greatest(ty), !greatest(ty), greatest(ty), -1]);
        let (value, other) = (self.sometimes(Const::integer(ty, edge)), self.literal(ty));
        let operators = if self.rng.bool() { &[Div, Div, Rem, Udiv] } else { ALGEBRA };
        let operator = self.choose_operator(operators, ty).unwrap_or(Div);
        if let Some(result) = self.apply(operator, value.into(), other) {
            self.show(result);
        }
    }

    /// A zero, an infinity or a NaN, put to a use where the rules of integers fail.
    pub fn float_edge(&mut self) {
        let ty = Type::DOUBLE;
        let edge = self.rng.pick(&[f64::NAN, f64::NAN, -0.0, -0.0, 0.0, f64::INFINITY]);
        let value = self.sometimes(Const::double(edge));
        let neutral = self.build.literal(Const::double(self.rng.pick(&[0.0, 0.0, -0.0, 1.0, -1.0])));
        let other = self.rng.pick(&[neutral, value.into()]);
        if self.rng.bool() {
            let test = self.rng.pick(&[Eq, Eq, Eq, Ne, Lt, Le, Gt, Ge]);
            self.when(Condition::new(test, value, other), |body| body.show(value));
        } else {
            let operator =
                self.choose_operator(&[Add, Sub, Mul, Div, Eq, Eq, Ne, Le, Min, Max], ty).unwrap_or(Add);
            let result = self.assign(operator.result_type(ty), Op::Compute(operator), &[value.into(), other]);
            self.show(result);
        }
    }

    /// A division, often unused, whose divisor is zero for a good share of the inputs.
    pub fn possible_trap(&mut self) {
        let ty = self.plan.word;
        let (dividend, divisor) =
            (self.operand(ty), if self.rng.chance(10) { self.integer(ty, 0) } else { self.small(ty, 4).0 });
        if !self.routine.is_quiet && self.rng.chance(30) {
            self.print();
        }
        let operator = self.choose_operator(&[Div, Div, Div, Rem, Udiv, Sdiv], ty).unwrap_or(Div);
        self.assign_repeatable(ty, Op::Compute(operator), &[dividend, divisor]);
    }

    pub fn print(&mut self) {
        let count = self.rng.u32(1..4);
        self.print_some(count);
    }

    pub fn print_some(&mut self, count: u32) {
        let mut values: Vec<Operand> =
            (0..count).filter_map(|_| self.find(|var| !is_reference(var.ty))).map(Into::into).collect();
        values.dedup();
        self.build.push(Op::Print, &[], &values);
    }
}
