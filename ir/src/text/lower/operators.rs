//! What operators and linear accesses say about types.

use super::infer::{Inference, Shape, Value};
use super::solver::{Fact, INTEGERS, REFS};
use crate::text::problem::Problem;
use crate::text::syntax::Notation;
use crate::{Hazard, Operator, ResultType, Type, TypeSet};

const NUMBERS_AND_REFS: TypeSet = TypeSet::of(&[Type::INT, Type::LONG, Type::FLOAT, Type::DOUBLE, Type::REF]);

impl Inference<'_, '_, '_> {
    #[inline]
    pub fn operator(&mut self, node: usize, operator: Operator, notation: Notation) {
        let info = operator.info();
        let right = (info.arity > 1).then(|| self.pop());
        let mut value = self.pop();
        if operator == Operator::Select {
            let condition = self.pop();
            self.require(condition, const { TypeSet::of(&[Type::BOOL]) }, "the condition of `select`");
        }
        if notation == Notation::Doubled {
            self.doubled(node, value);
        }
        if info.hazard != Hazard::Total {
            self.last_hazard = node;
        }
        if let Some(right) = right {
            if matches!(operator, Operator::Add | Operator::Sub) && self.offset(node, operator, value, right)
            {
                return;
            }
            if operator.is_comparison() && (self.recode(right, value) || self.recode(value, right)) {
                let coded = if right.shape == Shape::Integer { value } else { right };
                self.accept(node, operator, coded);
                return self.push_fresh(node, Type::BOOL);
            }
            value = self.combine(node, value, right);
        }
        self.accept(node, operator, value);
        match info.result {
            ResultType::Is(ty) => self.push_fresh(node, ty),
            ResultType::SameWidth => {
                self.push_fresh(node, info.accepts);
                self.bitcasts.push((value, self.stack[self.stack.len() - 1]));
            }
            ResultType::Same => {
                let shape = match value.shape {
                    Shape::Integer | Shape::Integers if !info.accepts.contains(Type::INT) => Shape::Point,
                    Shape::Integer => Shape::Integers,
                    shape => shape,
                };
                self.push(node, value.var, shape);
            }
        }
    }

    #[inline]
    fn accept(&mut self, node: usize, operator: Operator, value: Value) {
        let accepts = operator.info().accepts;
        if value.shape == Shape::Integers && !accepts.contains(Type::INT) && operator.info().arity == 1 {
            self.solver.restrict(value.var, Fact::Among(INTEGERS));
        }
        if !self.solver.restrict(value.var, Fact::Among(accepts)) {
            self.report_operand(node, operator, value);
        }
    }

    /// Gives two operands one type.
    #[inline(always)]
    fn combine(&mut self, node: usize, left: Value, right: Value) -> Value {
        use Shape::*;
        let shape = match (left.shape, right.shape) {
            (Integer | Integers, Integer | Integers) => Integers,
            (Other, _) | (_, Other) => Other,
            _ => Point,
        };
        if shape != Integers && (left.shape == Integers || right.shape == Integers) {
            self.solver
                .restrict(if left.shape == Integers { left.var } else { right.var }, Fact::Among(INTEGERS));
        }
        if !self.solver.unify(left.var, right.var) {
            self.report_mixture(node, left, right);
            // An unknown result keeps the one mistake from causing more errors.
            return Value { var: self.solver.fresh(Fact::UNKNOWN), node: left.node, shape: Other };
        }
        Value { shape, ..left }
    }

    /// `&&` outside a condition works on bools, and must not seem to guard its right operand.
    fn doubled(&mut self, node: usize, left: Value) {
        self.require(left, const { TypeSet::of(&[Type::BOOL]) }, "an operand of `&&` or `||`");
        if self.last_hazard > left.node as usize {
            let offset = self.cx.tree.nodes[node].offset;
            let problem =
                Problem::at(offset, "outside a condition, the right operand would always be computed");
            self.cx.problems.add(problem.hint("use `if … goto` to skip it, or `&` and `|` if it is safe"));
        }
    }

    /// Handles a `+` or `-` that moves a ref, or still may. Says whether this is one.
    #[inline]
    fn offset(&mut self, node: usize, operator: Operator, left: Value, right: Value) -> bool {
        let (left_fact, right_fact) = (self.solver.fact(left.var), self.solver.fact(right.var));
        let (object, distance) = match operator {
            _ if left_fact.must_be(REFS) => (left, right),
            Operator::Add if right_fact.must_be(REFS) => (right, left),
            _ if left_fact.may_be(REFS) && right_fact.may_be(INTEGERS) => {
                self.solver.restrict(left.var, Fact::Among(NUMBERS_AND_REFS));
                self.sums.push((Value { node: node as u32, ..left }, right));
                self.push(node, left.var, Shape::Other);
                return true;
            }
            _ => return false,
        };
        self.require(distance, INTEGERS, "the distance that a ref moves");
        self.push(node, object.var, Shape::Other);
        true
    }

    pub fn resolve_sums(&mut self) {
        for (sum, right) in std::mem::take(&mut self.sums) {
            if self.solver.fact(sum.var).must_be(REFS) {
                self.require(right, INTEGERS, "the distance that a ref moves");
            } else {
                let (node, left) =
                    (sum.node as usize, right.node - self.cx.tree.nodes[right.node as usize].size);
                let value = self.combine(node, Value { node: left, ..sum }, right);
                self.accept(node, Operator::Add, value);
            }
        }
    }

    /// Types each side of a `bitcast` by the other. If `must_choose`, an open operand takes its default.
    pub fn resolve_bitcasts(&mut self, must_choose: bool) {
        let mut bitcasts = std::mem::take(&mut self.bitcasts);
        bitcasts.retain(|&(operand, result)| {
            let (known, other) = match (self.solver.fact(operand.var), self.solver.fact(result.var)) {
                (Fact::Is(ty), _) => (ty, result),
                (_, Fact::Is(ty)) => (ty, operand),
                _ if must_choose => (self.solver.settle(operand.var), result),
                _ => return true,
            };
            let wanted = Fact::Is(Operator::Bitcast.result_type(known));
            if !self.solver.restrict(other.var, wanted) {
                self.report_requirement(other, wanted, &format!("the other side of a `bitcast` of {known}"));
            }
            false
        });
        self.bitcasts = bitcasts;
    }

    pub fn linear(&mut self, node: usize, index: u32, wanted: Option<usize>) {
        let access = self.cx.tree.accesses[index as usize];
        let (form, offset) = (access.form, self.cx.tree.nodes[node].offset);
        let (value, address) = (form.is_store.then(|| self.pop()), self.pop());
        match self.cx.symbols.memory(access.memory, offset) {
            Ok((_, ty)) => self.require(address, TypeSet::of(&[ty]), "an address"),
            Err(problem) => self.cx.problems.add(problem),
        }
        self.last_hazard = node;
        let Some(value) = value else { return self.push_fresh(node, form.types) };
        self.require(value, form.types, "the stored value");
        self.give(node, "a store", &[], wanted);
    }
}
