//! Holds every rule against the evaluator, on edge values and on random ones.

use quad_ir::{Const, Operator, Type};

use super::tree::LETTERS;
use super::{Rule, Tree, Variable, Variables, for_operator};
use crate::analysis::Range;

struct Sample(Vec<(Type, Range, Option<Const>)>);

impl Variables for Sample {
    fn ty(&self, variable: Variable) -> Type {
        self.0[variable.slot()].0
    }

    fn range(&self, variable: Variable) -> Range {
        self.0[variable.slot()].1
    }

    fn value(&self, variable: Variable) -> Option<Const> {
        self.0[variable.slot()].2
    }
}

fn integer(random: &mut fastrand::Rng, ty: Type) -> i64 {
    let bits = ty.bits().unwrap_or(32);
    let value = match random.u8(..6) {
        0 => random.i64(-2..=2),
        1 => random.i64(0..=i64::from(bits)),
        2 => i64::from(bits) - 8 * random.i64(0..=4),
        3 | 4 => (1i64 << random.u32(..bits))
            .wrapping_add(random.i64(-1..=1))
            .wrapping_mul([1, 1, -1][random.usize(..3)]),
        _ => random.i64(..),
    };
    Const::integer(ty, value).bits() as i64
}

fn sample(random: &mut fastrand::Rng, integers: Type) -> Sample {
    let floats = [0.0, -0.0, 1.5, -3.0, f64::INFINITY, f64::NAN, f64::MIN_POSITIVE];
    let any = [integers, Type::DOUBLE, Type::BOOL][random.usize(..3)];
    let variable = |slot| {
        let types = [any, integers, Type::BOOL, Type::DOUBLE];
        let ty = types.into_iter().find(|&ty| Variable(slot as u8).accepts(ty)).unwrap();
        let value = match ty {
            Type::BOOL => Const::bool(random.bool()),
            Type::DOUBLE => Const::double(floats[random.usize(..floats.len())]),
            _ => Const::integer(ty, integer(random, ty)),
        };
        let mut range = Range::of(value);
        if ty.is_integer() && random.u8(..4) == 0 {
            range = range.hull(Range { lo: 0, hi: 1 });
        }
        while ty.is_integer() && random.bool() {
            range = range.hull(Range::only(integer(random, ty)));
        }
        (ty, range, Some(value))
    };
    Sample((0..LETTERS.len()).map(variable).collect())
}

/// Checks `rule` on one sample, and says whether it applied.
fn check(operator: Operator, rule: &Rule, sample: &Sample, integers: Type) -> bool {
    let pattern = Tree::Apply(operator, rule.operands.clone());
    let types = [integers, Type::BOOL, Type::INT, Type::LONG, Type::FLOAT, Type::DOUBLE];
    let Some(ty) = types.into_iter().find(|&ty| pattern.is_well_typed(sample, ty)) else { return false };
    // The operands were computed before the quad, so they did not trap.
    let operand =
        |index: usize| rule.operands[index].value(sample, pattern.operand_type(index, sample, ty), false);
    if !(0..rule.operands.len()).all(|index| operand(index).is_some())
        || !rule.holds(sample)
        || !rule.result.is_well_typed(sample, ty)
    {
        return false;
    }
    let (before, after) = (pattern.value(sample, ty, false), rule.result.value(sample, ty, false));
    assert_eq!(
        before,
        after,
        "`{}` with {:?}",
        rule.text,
        sample.0.iter().map(|it| it.2).collect::<Vec<_>>()
    );
    true
}

#[test]
fn every_rule_is_an_identity() {
    let mut random = fastrand::Rng::with_seed(1);
    let samples: Vec<_> =
        [Type::INT, Type::LONG].repeat(4000).into_iter().map(|ty| (sample(&mut random, ty), ty)).collect();
    // The evaluator knows no references.
    for &operator in Operator::ALL.iter().filter(|&&operator| operator != Operator::Offset) {
        for rule in for_operator(operator) {
            let applied = samples.iter().filter(|(sample, ty)| check(operator, rule, sample, *ty)).count();
            assert!(applied >= 20, "`{}` applied to only {applied} samples", rule.text);
        }
    }
}
