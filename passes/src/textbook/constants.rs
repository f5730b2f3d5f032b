//! Constant propagation on the textbook's lattice: plain, and conditional.
//!
//! In the second, a branch on constants sends nothing along the edge that it does not take, and a test for equality
//! tells the edge where it holds. Floats learn nothing from a test, because `0.0 == -0.0`.

use quad_ir::{Block, Const, EntityRef, Function, Op, Operand, Operator, Quad, Reg, eval};
use smallvec::SmallVec;

use crate::dataflow::{Dataflow, Direction};

/// What is known of one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constness {
    /// No path has set it. Reading it is a fault, so it may be taken for any value.
    Unset,
    /// It has this value on every path that sets it.
    Known(Const),
    /// It is not a constant.
    Varies,
}

use Constness::{Known, Unset, Varies};

impl Constness {
    fn join(self, other: Constness) -> Constness {
        match (self, other) {
            (Unset, only) | (only, Unset) => only,
            _ if self == other => self,
            _ => Varies,
        }
    }
}

/// The plain analysis of the books, which takes every edge. A fact has a value for each register index.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlainConstants;

impl Dataflow for PlainConstants {
    type Fact = Vec<Constness>;
    const DIRECTION: Direction = Direction::Forward;
    const HAS_FINITE_HEIGHT: bool = true;

    fn bottom(&self, func: &Function) -> Self::Fact {
        vec![Unset; func.reg_bound()]
    }

    fn boundary(&self, func: &Function) -> Self::Fact {
        let mut values = self.bottom(func);
        func.params().iter().for_each(|param| values[param.index()] = Varies);
        values
    }

    fn join(&self, values: &mut Self::Fact, other: &Self::Fact) -> bool {
        values.iter_mut().zip(other).fold(false, |has_changed, (value, &their)| {
            let old = std::mem::replace(value, value.join(their));
            has_changed | (old != *value)
        })
    }

    fn transfer(&self, func: &Function, quad: Quad<'_>, values: &mut Self::Fact) {
        let result = match quad.op {
            _ if quad.operands.iter().any(|&operand| value_of(func, values, operand) == Varies) => Varies,
            Op::Copy => value_of(func, values, quad.operands[0]),
            Op::Compute(operator) => apply(func, values, operator, quad.operands),
            _ => Varies,
        };
        quad.defs.iter().for_each(|reg| values[reg.index()] = result);
    }
}

/// The conditional analysis. A fact has a value for each register index, or is `None` where control never
/// comes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Constants;

impl Dataflow for Constants {
    type Fact = Option<Vec<Constness>>;
    const DIRECTION: Direction = Direction::Forward;
    const HAS_FINITE_HEIGHT: bool = true;

    fn bottom(&self, _: &Function) -> Self::Fact {
        None
    }

    fn boundary(&self, func: &Function) -> Self::Fact {
        Some(PlainConstants.boundary(func))
    }

    fn join(&self, fact: &mut Self::Fact, other: &Self::Fact) -> bool {
        let Some(theirs) = other else { return false };
        let Some(mine) = fact else { return fact.replace(theirs.clone()).is_none() };
        PlainConstants.join(mine, theirs)
    }

    fn transfer(&self, func: &Function, quad: Quad<'_>, fact: &mut Self::Fact) {
        let Some(values) = fact else { return };
        let result = match quad.op {
            Op::Copy => value_of(func, values, quad.operands[0]),
            Op::Compute(operator) => apply(func, values, operator, quad.operands),
            _ => Varies,
        };
        quad.defs.iter().for_each(|reg| values[reg.index()] = result);
    }

    fn transfer_edge(
        &self,
        func: &Function,
        source: Block,
        target: Block,
        fact: &Self::Fact,
    ) -> Option<Self::Fact> {
        let (values, quad) = (fact.as_ref()?, func.terminator(source));
        let targets = func.successors(source);
        let (choice, learned) = match quad.op {
            Op::Branch { test, targets: [yes, no] } if yes != no => (
                apply(func, values, test, quad.operands),
                learn(func, values, test, quad.operands, target == yes),
            ),
            Op::Switch(_) => (value_of(func, values, quad.operands[0]), None),
            _ => return None,
        };
        match choice {
            Unset => Some(None),
            Known(value) => (chosen(targets, value) != target).then_some(None),
            Varies => learned.map(|(reg, value)| {
                let mut values = values.clone();
                values[reg.index()] = Known(value);
                Some(values)
            }),
        }
    }
}

fn value_of(func: &Function, values: &[Constness], operand: Operand) -> Constness {
    match operand.reg() {
        Some(reg) => values[reg.index()],
        None => func.constant(operand).filter(|value| !value.is_undef()).map_or(Varies, Known),
    }
}

fn apply(func: &Function, values: &[Constness], operator: Operator, operands: &[Operand]) -> Constness {
    let operands: SmallVec<[_; 3]> =
        operands.iter().map(|&operand| value_of(func, values, operand)).collect();
    match *operands {
        _ if operands.contains(&Unset) => Unset,
        [Known(condition), yes, no] => [no, yes][usize::from(condition == Const::bool(true))],
        [Varies, yes, no] => yes.join(no),
        [Known(a)] => eval::fold(operator, &[a]).map_or(Varies, Known),
        [Known(a), Known(b)] => eval::fold(operator, &[a, b]).map_or(Varies, Known),
        _ => Varies,
    }
}

/// Where a branch goes whose test gave `value`, or a switch on it.
fn chosen(targets: &[Block], value: Const) -> Block {
    let index = value.as_bool().map_or(value.bits(), |holds| u64::from(!holds));
    targets[index.min(targets.len() as u64 - 1) as usize]
}

/// The register whose value is known once a comparison has held, or has failed.
fn learn(
    func: &Function,
    values: &[Constness],
    test: Operator,
    operands: &[Operand],
    holds: bool,
) -> Option<(Reg, Const)> {
    let are_equal = match test {
        Operator::Eq => holds,
        Operator::Ne => !holds,
        _ => return None,
    };
    let (reg, value) = match (value_of(func, values, operands[0]), value_of(func, values, operands[1])) {
        (Varies, Known(value)) => (operands[0].reg()?, value),
        (Known(value), Varies) => (operands[1].reg()?, value),
        _ => return None,
    };
    match value.as_bool() {
        Some(flag) => Some((reg, Const::bool(flag == are_equal))),
        None => (are_equal && !value.ty().is_floating()).then_some((reg, value)),
    }
}
