//! Abstract interpretation of integers: what [signs](super::Signs) and [intervals](super::Interval) share.
//!
//! Each register has an abstract value that stands for a set of integers, which is a union of a few ranges. An
//! operation is applied to the ranges, and the result is abstracted again. A branch tells each of its edges that
//! its test held, or failed.

use std::marker::PhantomData;

use quad_ir::{Block, EntityRef, Function, Op, Operand, Operator, Quad, Type};

use crate::analysis::Range;
use crate::dataflow::{Dataflow, Direction};

/// A lattice of sets of integers. The default is the empty set, which an unset register has.
pub trait IntegerDomain: Copy + Default + PartialEq {
    /// The least element that holds both this and `range`.
    fn including(self, range: Range) -> Self;

    /// Its members among those of `all`.
    fn ranges(self, all: Range) -> impl Iterator<Item = Range>;

    /// An element that holds `next`, which holds this, and that can be reached only in a few steps. `thresholds`
    /// are the bounds worth trying, in order.
    fn widened(self, next: Self, _thresholds: &[i64]) -> Self {
        next
    }
}

/// The analysis. A fact has a value for each register index, or is `None` where control never comes.
#[derive(Clone, Debug)]
pub struct Integers<D> {
    /// Whether results wrap, as they really do. If not, the ends of a type's range stand for infinity, as in the
    /// books, and a fact holds only in runs that never overflow.
    pub wraps: bool,
    /// The numbers next to those that the function compares with.
    thresholds: Vec<i64>,
    domain: PhantomData<D>,
}

impl<D: IntegerDomain> Integers<D> {
    /// The problem for `func`.
    pub fn new(func: &Function, wraps: bool) -> Self {
        let tests = func.all_quads().filter(|quad| matches!(quad.op, Op::Branch { .. }));
        let literals = tests.flat_map(|quad| quad.operands).filter_map(|&operand| func.integer(operand));
        let mut thresholds: Vec<_> =
            literals.flat_map(|it| [it.saturating_sub(1), it, it.saturating_add(1)]).collect();
        // Each threshold can cost a round, so a large function gets only its first.
        thresholds.truncate(48);
        thresholds.push(0);
        thresholds.sort_unstable();
        Integers { wraps, thresholds, domain: PhantomData }
    }

    fn ranges(func: &Function, values: &[D], operand: Operand) -> Vec<Range> {
        let ty = func.type_of(operand);
        match operand.reg() {
            Some(reg) if ty.is_integer() => values[reg.index()].ranges(Range::full(ty)).collect(),
            _ => vec![func.integer(operand).map_or(Range::full(ty), Range::only)],
        }
    }

    fn apply(&self, operator: Operator, ty: Type, a: Range, b: Range) -> Range {
        let all = Range::full(ty);
        let unbounded =
            |bound: i64| i128::from(bound) << if bound == all.lo || bound == all.hi { 63 } else { 0 };
        let corners = |combine: fn(i128, i128) -> i128| {
            let results = [(a.lo, b.lo), (a.lo, b.hi), (a.hi, b.lo), (a.hi, b.hi)].map(|(x, y)| {
                Range::only(combine(unbounded(x), unbounded(y)).clamp(all.lo.into(), all.hi.into()) as i64)
            });
            results.into_iter().fold(results[0], Range::hull)
        };
        match operator {
            Operator::Neg if !self.wraps => corners(|x, _| -x),
            Operator::Add if !self.wraps => corners(i128::saturating_add),
            Operator::Sub if !self.wraps => corners(i128::saturating_sub),
            Operator::Mul if !self.wraps => corners(i128::saturating_mul),
            _ => Range::apply(operator, ty, a, b),
        }
    }

    fn merge(fact: &mut Option<Vec<D>>, other: &Option<Vec<D>>, finish: impl Fn(D, D) -> D) -> bool {
        let Some(theirs) = other else { return false };
        let Some(mine) = fact else { return fact.replace(theirs.clone()).is_none() };
        mine.iter_mut().zip(theirs).fold(false, |has_changed, (value, their)| {
            let joined = their.ranges(Range::full(Type::LONG)).fold(*value, D::including);
            has_changed | (std::mem::replace(value, finish(*value, joined)) != *value)
        })
    }
}

impl<D: IntegerDomain> Dataflow for Integers<D> {
    type Fact = Option<Vec<D>>;
    const DIRECTION: Direction = Direction::Forward;

    fn bottom(&self, _: &Function) -> Self::Fact {
        None
    }

    fn boundary(&self, func: &Function) -> Self::Fact {
        let mut values = vec![D::default(); func.reg_bound()];
        for &param in func.params() {
            values[param.index()] = D::default().including(Range::full(func.type_of(param)));
        }
        Some(values)
    }

    fn join(&self, fact: &mut Self::Fact, other: &Self::Fact) -> bool {
        Self::merge(fact, other, |_, joined| joined)
    }

    fn widen(&self, fact: &mut Self::Fact, other: &Self::Fact) -> bool {
        Self::merge(fact, other, |old, joined| old.widened(joined, &self.thresholds))
    }

    fn transfer(&self, func: &Function, quad: Quad<'_>, fact: &mut Self::Fact) {
        let Some(values) = fact else { return };
        for &reg in quad.defs.iter().filter(|&&reg| func.type_of(reg).is_integer()) {
            let of = |operand| Self::ranges(func, values, operand);
            let results = match (quad.op, quad.operands) {
                (Op::Copy, &[source]) => of(source),
                (Op::Compute(Operator::Select), &[_, yes, no]) => [of(yes), of(no)].concat(),
                (Op::Compute(operator), &[a] | &[a, _]) => {
                    let (lefts, rights) = (of(a), of(quad.operands[quad.operands.len() - 1]));
                    let pairs = lefts.iter().flat_map(|&x| rights.iter().map(move |&y| (x, y)));
                    pairs.map(|(x, y)| self.apply(operator, func.type_of(a), x, y)).collect()
                }
                _ => vec![Range::full(func.type_of(reg))],
            };
            values[reg.index()] = results.into_iter().fold(D::default(), D::including);
        }
    }

    fn transfer_edge(
        &self,
        func: &Function,
        source: Block,
        target: Block,
        fact: &Self::Fact,
    ) -> Option<Self::Fact> {
        let (branch, mut values) = (func.terminator(source), fact.clone()?);
        let (Op::Branch { test, targets: [yes, no] }, &[a, b]) = (branch.op, branch.operands) else {
            return None;
        };
        let ty = Some(func.type_of(a)).filter(|ty| ty.is_integer() && yes != no)?;
        let test = if target == yes { test } else { test.negated(ty)? };
        for (left, test, right) in [(a, test, b), (b, test.swapped()?, a)] {
            let (lefts, rights) = (Self::ranges(func, &values, left), Self::ranges(func, &values, right));
            let possible = lefts.iter().flat_map(|x| rights.iter().filter_map(|&y| x.assuming(test, y)));
            let narrowed = possible.fold(D::default(), D::including);
            if narrowed == D::default() {
                return Some(None);
            }
            left.reg().inspect(|reg| values[reg.index()] = narrowed);
        }
        Some(Some(values))
    }
}
