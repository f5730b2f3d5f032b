//! What is known of the registers along one short path.

use quad_ir::{Block, Const, EntityRef, Function, Op, Operand, Operator, Quad, Reg, Type, eval};
use smallvec::SmallVec;

use crate::transform::control::switch_target;

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Known(Const),
    /// An index into the symbols.
    Symbol(u32),
}

/// An operator and its operands. A unary one has the same operand twice.
type Formula = (Operator, Value, Value);

struct Symbol {
    ty: Type,
    formula: Option<Formula>,
}

pub(super) struct Knowledge {
    values: Vec<Option<Value>>,
    touched: Vec<Reg>,
    symbols: Vec<Symbol>,
    /// Comparisons that start with a symbol, and whether they hold.
    facts: Vec<(Formula, bool)>,
}

impl Knowledge {
    pub(super) fn new(func: &Function) -> Knowledge {
        Knowledge {
            values: vec![None; func.reg_bound()],
            touched: Vec::new(),
            symbols: Vec::new(),
            facts: Vec::new(),
        }
    }

    pub(super) fn clear(&mut self) {
        self.touched.drain(..).for_each(|reg| self.values[reg.index()] = None);
        self.symbols.clear();
        self.facts.clear();
    }

    /// Follows what a quad does to the registers.
    pub(super) fn run(&mut self, func: &Function, quad: Quad<'_>) {
        let value = match (quad.op, quad.operands) {
            (Op::Copy, &[source]) => Some(self.value(func, source)),
            (Op::Compute(operator), &[a] | &[a, _]) => {
                let (a, b) = (self.value(func, a), self.value(func, quad.operands[quad.operands.len() - 1]));
                Some(self.compute((operator, a, b), func.type_of(quad.defs[0])))
            }
            _ => None,
        };
        for &def in quad.defs {
            self.touched.push(def);
            self.values[def.index()] = value;
        }
    }

    /// Takes it that a branch's test came out as `holds`.
    pub(super) fn assume(&mut self, func: &Function, test: Operator, operands: &[Operand], holds: bool) {
        let (comparison, is_inverted) = self.comparison(func, test, operands);
        self.facts.push((comparison, holds != is_inverted));
        // Equal floats may be zeros of different sign, so only integers and booleans are substituted.
        if let (test @ (Operator::Eq | Operator::Ne), symbol, Value::Known(bound)) = comparison {
            let is_equal = (holds != is_inverted) == (test == Operator::Eq);
            let value = match bound.as_bool() {
                Some(truth) => Const::bool(truth == is_equal),
                None if is_equal && bound.ty().is_integer() => bound,
                None => return,
            };
            for reg in &self.touched {
                self.values[reg.index()]
                    .iter_mut()
                    .filter(|it| **it == symbol)
                    .for_each(|it| *it = Value::Known(value));
            }
        }
    }

    /// Where a terminator goes, if that is settled.
    pub(super) fn destination(&mut self, func: &Function, quad: Quad<'_>) -> Option<Block> {
        match quad.op {
            Op::Jump(target) => Some(target),
            Op::Branch { test, targets } => {
                let (comparison, is_inverted) = self.comparison(func, test, quad.operands);
                Some(targets[usize::from(self.decide(comparison)? == is_inverted)])
            }
            Op::Switch(table) => match self.value(func, quad.operands[0]) {
                Value::Known(index) => Some(switch_target(func.targets(table), index.as_integer()?)),
                Value::Symbol(_) => None,
            },
            _ => None,
        }
    }

    fn value(&mut self, func: &Function, operand: Operand) -> Value {
        let Some(reg) = operand.reg() else {
            let literal = func.constant(operand).filter(|literal| !literal.is_undef());
            return literal.map_or_else(|| self.symbol(func.type_of(operand), None), Value::Known);
        };
        self.values[reg.index()].unwrap_or_else(|| {
            let value = self.symbol(func.type_of(reg), None);
            self.touched.push(reg);
            *self.values[reg.index()].insert(value)
        })
    }

    fn symbol(&mut self, ty: Type, formula: Option<Formula>) -> Value {
        self.symbols.push(Symbol { ty, formula });
        Value::Symbol(self.symbols.len() as u32 - 1)
    }

    fn compute(&mut self, formula: Formula, ty: Type) -> Value {
        if let (operator, Value::Known(a), Value::Known(b)) = formula
            && let Some(value) = eval::fold(operator, &[a, b][..operator.info().arity])
        {
            return Value::Known(value);
        }
        match self.symbols.iter().position(|symbol| symbol.formula == Some(formula)) {
            Some(index) => Value::Symbol(index as u32),
            None => self.symbol(ty, Some(formula)),
        }
    }

    fn type_of(&self, value: Value) -> Type {
        match value {
            Value::Known(value) => value.ty(),
            Value::Symbol(index) => self.symbols[index as usize].ty,
        }
    }

    /// The comparison that a branch comes down to, past stored and negated conditions, and whether the
    /// branch is taken when that fails.
    fn comparison(&mut self, func: &Function, test: Operator, operands: &[Operand]) -> (Formula, bool) {
        let mut formula = (test, self.value(func, operands[0]), self.value(func, operands[1]));
        let mut is_inverted = false;
        loop {
            if let (test, a @ Value::Known(_), b @ Value::Symbol(_)) = formula
                && let Some(swapped) = test.swapped()
            {
                formula = (swapped, b, a);
            }
            let (test @ (Operator::Eq | Operator::Ne), Value::Symbol(index), Value::Known(bound)) = formula
            else {
                break;
            };
            let is_true = |value| (Operator::Ne, value, Value::Known(Const::bool(false)));
            let (inner, negates) = match self.symbols[index as usize].formula {
                Some(inner @ (operator, ..)) if operator.is_comparison() => (inner, false),
                Some((Operator::Not, a, _)) => (is_true(a), true),
                Some((Operator::ToInt | Operator::ToLong, a, _))
                    if self.type_of(a) == Type::BOOL && bound.bits() <= 1 =>
                {
                    (is_true(a), false)
                }
                _ => break,
            };
            is_inverted ^= negates ^ ((test == Operator::Eq) == (bound.bits() == 0));
            formula = inner;
        }
        (formula, is_inverted)
    }

    /// Tries the comparison on samples of every case that the facts tell apart, and sees whether those that
    /// agree with the facts all give one answer.
    fn decide(&self, (test, a, b): Formula) -> Option<bool> {
        if let (Value::Known(a), Value::Known(b)) = (a, b) {
            return eval::fold(test, &[a, b])?.as_bool();
        }
        let ty = match self.type_of(a) {
            ty if ty.is_floating() => Type::DOUBLE,
            Type::INT => Type::INT,
            _ => Type::LONG,
        };
        let holds = |test, x: u64, y: u64| eval::evaluate(test, ty, x, y) == Ok(1);
        let mut answers = [false; 2];
        if let (Value::Known(bound), false) = (b, ty.is_floating()) {
            let about = |&((test, x, y), truth): &(Formula, bool)| match y {
                Value::Known(bound) if x == a => Some((test, bound.bits(), truth)),
                _ => None,
            };
            let facts: SmallVec<[_; 4]> = self.facts.iter().filter_map(about).collect();
            // A comparison with a literal changes its answer only next to it, or where a number wraps.
            let edges = [bound.bits(), 0, 1 << (ty.bits()? - 1)].into_iter().filter(|_| !facts.is_empty());
            let edges = facts.iter().map(|fact| fact.1).chain(edges);
            for x in edges.flat_map(|edge| [edge.wrapping_sub(1), edge, edge.wrapping_add(1)]) {
                if facts.iter().all(|&(test, y, truth)| holds(test, x, y) == truth) {
                    answers[usize::from(holds(test, x, bound.bits()))] = true;
                }
            }
        } else {
            let (one, odd) =
                if ty.is_floating() { (1f64.to_bits(), f64::NAN.to_bits()) } else { (1, u64::MAX) };
            for (x, y) in [(0, 0), (0, one), (one, 0), (0, odd), (odd, 0)] {
                let agrees = |&((test, p, q), truth): &(Formula, bool)| {
                    ((p, q) != (a, b) || holds(test, x, y) == truth)
                        && ((q, p) != (a, b) || holds(test, y, x) == truth)
                };
                if self.facts.iter().all(agrees) {
                    answers[usize::from(holds(test, x, y))] = true;
                }
            }
        }
        (answers[0] != answers[1]).then_some(answers[1])
    }
}
