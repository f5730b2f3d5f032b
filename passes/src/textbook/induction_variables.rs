//! Induction variables, and their families.
//!
//! A *basic* one is a register that a loop assigns only by adding something invariant to it. A *derived* one is
//! assigned once in the loop, with the value `factor * i + offset` for a basic `i`, in whose *family* it then is.
//! Strength reduction steps such a variable along with `i`, instead of multiplying.
//!
//! Each block is run symbolically, so `t = i + 1; i = t` is found too, but a chain has to lie within one block.

use std::collections::BTreeMap;

use quad_ir::{Block, Function, Op, Operand, Operator, Quad, QuadId, Reg};
use rustc_hash::FxHashMap;

/// A longer factor or offset is not followed, since products could double it at every quad.
const TERMS: usize = 8;

/// A sum of products of invariant registers, each with its coefficient. The empty product is the constant term.
/// Arithmetic wraps, as the program's does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Polynomial(pub BTreeMap<Vec<Reg>, i64>);

impl Polynomial {
    fn constant(value: i64) -> Polynomial {
        Polynomial::sum([(Vec::new(), value)])
    }

    fn sum(terms: impl IntoIterator<Item = (Vec<Reg>, i64)>) -> Polynomial {
        let mut sum = BTreeMap::<_, i64>::new();
        for (product, coefficient) in terms {
            let total = sum.entry(product).or_default();
            *total = total.wrapping_add(coefficient);
        }
        sum.retain(|_, total| *total != 0);
        Polynomial(sum)
    }

    fn plus(&self, other: &Polynomial) -> Polynomial {
        Polynomial::sum(self.0.clone().into_iter().chain(other.0.clone()))
    }

    fn times(&self, other: &Polynomial) -> Polynomial {
        let pairs = self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a, b)));
        Polynomial::sum(pairs.map(|((a, x), (b, y))| {
            let mut product = [&a[..], b].concat();
            product.sort();
            (product, x.wrapping_mul(*y))
        }))
    }

    fn is_small(&self) -> bool {
        self.0.len() <= TERMS && self.0.keys().all(|product| product.len() <= TERMS)
    }
}

/// One assignment of an induction variable: `reg` gets `factor * base + offset`, by what `base` held just before.
/// For a basic one, `base` is `reg` and `offset` is the step.
#[derive(Clone, Debug)]
pub struct InductionVariable {
    /// The assignment.
    pub quad: QuadId,
    /// What it assigns.
    pub reg: Reg,
    /// The basic variable whose family it is in.
    pub base: Reg,
    /// What that is multiplied by.
    pub factor: Polynomial,
    /// What is added.
    pub offset: Polynomial,
}

/// The assignments of induction variables in the loop that has these `blocks`.
pub fn induction_variables(func: &Function, blocks: &[Block]) -> Vec<InductionVariable> {
    let mut assignments = FxHashMap::<Reg, usize>::default();
    for quad in blocks.iter().flat_map(|&block| func.quads(block)) {
        quad.defs.iter().for_each(|&reg| *assignments.entry(reg).or_default() += 1);
    }

    // Find each assignment that is linear in one varying register.
    let mut linear = Vec::new();
    for &block in blocks {
        let mut run =
            SymbolicRun { func, assignments: &assignments, values: <_>::default(), versions: <_>::default() };
        for quad in func.quads(block) {
            let value = run.evaluate(quad).filter(|it| it.factor.is_small() && it.offset.is_small());
            if let Some(Linear { base: Some((base, _)), factor, offset }) =
                value.clone().filter(|it| !it.factor.0.is_empty())
            {
                linear.push(InductionVariable { quad: quad.id, reg: quad.defs[0], base, factor, offset });
            }
            run.assign(quad, value);
        }
    }

    let mut steps = FxHashMap::<Reg, usize>::default();
    for step in linear.iter().filter(|it| it.reg == it.base && it.factor == Polynomial::constant(1)) {
        *steps.entry(step.reg).or_default() += 1;
    }
    let is_basic = |reg| steps.get(&reg) == assignments.get(&reg);
    linear.retain(|it| is_basic(it.base) && (it.reg == it.base || assignments[&it.reg] == 1));
    linear
}

/// `factor * base + offset`, where `base` is a version of a register. An invariant has none.
#[derive(Clone, Default)]
struct Linear {
    base: Option<(Reg, usize)>,
    factor: Polynomial,
    offset: Polynomial,
}

impl Linear {
    fn invariant(offset: Polynomial) -> Linear {
        Linear { offset, ..Linear::default() }
    }

    fn plus(&self, other: &Linear) -> Option<Linear> {
        let (factor, offset) = (self.factor.plus(&other.factor), self.offset.plus(&other.offset));
        let share_a_base = self.base.zip(other.base).is_none_or(|(a, b)| a == b);
        share_a_base.then_some(Linear { base: self.base.or(other.base), factor, offset })
    }

    fn times(&self, by: &Polynomial) -> Linear {
        Linear { base: self.base, factor: self.factor.times(by), offset: self.offset.times(by) }
    }
}

struct SymbolicRun<'a> {
    func: &'a Function,
    assignments: &'a FxHashMap<Reg, usize>,
    values: FxHashMap<Reg, Linear>,
    /// How often the block has assigned each register so far. A value in terms of an older version is void.
    versions: FxHashMap<Reg, usize>,
}

impl SymbolicRun<'_> {
    fn version(&self, reg: Reg) -> (Reg, usize) {
        (reg, self.versions.get(&reg).copied().unwrap_or(0))
    }

    fn value(&self, operand: Operand) -> Option<Linear> {
        let Some(reg) = operand.reg() else {
            return Some(Linear::invariant(Polynomial::constant(self.func.integer(operand)?)));
        };
        if !self.assignments.contains_key(&reg) {
            return Some(Linear::invariant(Polynomial::sum([(vec![reg], 1)])));
        }
        let known =
            self.values.get(&reg).filter(|it| it.base.is_none_or(|base| base == self.version(base.0)));
        let itself =
            || Linear { base: Some(self.version(reg)), factor: Polynomial::constant(1), ..Linear::default() };
        Some(known.cloned().unwrap_or_else(itself))
    }

    fn evaluate(&self, quad: Quad<'_>) -> Option<Linear> {
        let bits = quad.def().map(|reg| self.func.type_of(reg)).filter(|ty| ty.is_integer())?.bits()?;
        let (operand, minus) = (|index: usize| self.value(quad.operands[index]), Polynomial::constant(-1));
        match quad.op {
            Op::Copy => operand(0),
            Op::Compute(Operator::Neg) => Some(operand(0)?.times(&minus)),
            Op::Compute(Operator::Add) => operand(0)?.plus(&operand(1)?),
            Op::Compute(Operator::Sub) => operand(0)?.plus(&operand(1)?.times(&minus)),
            Op::Compute(Operator::Shl) => {
                let count = self.func.integer(quad.operands[1])? & i64::from(bits - 1);
                Some(operand(0)?.times(&Polynomial::constant(1 << count)))
            }
            Op::Compute(Operator::Mul) => match (operand(0)?, operand(1)?) {
                (value, Linear { base: None, offset, .. }) | (Linear { base: None, offset, .. }, value) => {
                    Some(value.times(&offset))
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn assign(&mut self, quad: Quad<'_>, value: Option<Linear>) {
        for &reg in quad.defs {
            *self.versions.entry(reg).or_default() += 1;
            self.values.remove(&reg);
        }
        self.values.extend(quad.def().zip(value));
    }
}
