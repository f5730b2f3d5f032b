//! A dataflow analysis and a pass that uses it: the range of each `int`, and the branches that it decides.
//! Try `cargo run --example intervals -- analyze intervals examples/intro.quad`, or `fuzz -p fold-branches`.

#[cfg(test)]
mod tests;

use quad_ir::{Block, Cfg, EntityRef, Function, Op, Operand, Operator, Quad, Type};
use quad_passes::dataflow::{Dataflow, Direction, solve};
use quad_passes::report::{DataflowReport, Facts, Subject};
use quad_passes::{Context, FunctionPass, Registry};

/// The least and the greatest value. They are wider than an `int`, so that wrapping can be seen.
type Range = (i64, i64);
const ANY: Range = (i32::MIN as i64, i32::MAX as i64);
/// A range for each register, or `None` where control never comes.
type Fact = Option<Vec<Range>>;

fn range_of(func: &Function, ranges: &[Range], operand: Operand) -> Range {
    let literal = func.integer(operand).map_or(ANY, |value| (value, value));
    operand.reg().map_or(literal, |reg| ranges[reg.index()])
}

/// Combines two facts range by range, and says whether `fact` changed.
fn merge(fact: &mut Fact, other: &Fact, combine: impl Fn((&Range, &Range)) -> Range) -> bool {
    let both = fact.as_ref().zip(other.as_ref()).map(|(old, new)| old.iter().zip(new).map(combine).collect());
    let merged = both.or_else(|| fact.clone()).or_else(|| other.clone());
    std::mem::replace(fact, merged) != *fact
}

struct Intervals;

impl Dataflow for Intervals {
    type Fact = Fact;
    const DIRECTION: Direction = Direction::Forward;

    fn bottom(&self, _: &Function) -> Fact {
        None
    }

    fn boundary(&self, func: &Function) -> Fact {
        Some(vec![ANY; func.reg_bound()])
    }

    fn join(&self, fact: &mut Fact, other: &Fact) -> bool {
        merge(fact, other, |(old, new)| (old.0.min(new.0), old.1.max(new.1)))
    }

    /// A bound that moves around a loop goes all the way, or a counter would take four billion rounds.
    fn widen(&self, fact: &mut Fact, other: &Fact) -> bool {
        let jump = |has_moved, far, old| if has_moved { far } else { old };
        merge(fact, other, |(a, b)| (jump(b.0 < a.0, ANY.0, a.0), jump(b.1 > a.1, ANY.1, a.1)))
    }

    fn transfer(&self, func: &Function, quad: Quad<'_>, fact: &mut Fact) {
        let Some(ranges) = fact else { return };
        let of = |index: usize| range_of(func, ranges, quad.operands[index]);
        let (low, high) = match quad.op {
            _ if quad.def().is_none_or(|reg| func.type_of(reg) != Type::INT) => ANY,
            Op::Copy => of(0),
            Op::Compute(Operator::Add) => (of(0).0 + of(1).0, of(0).1 + of(1).1),
            Op::Compute(Operator::Sub) => (of(0).0 - of(1).1, of(0).1 - of(1).0),
            Op::Compute(Operator::And) if of(1).0 >= 0 => (0, of(1).1),
            _ => ANY,
        };
        let may_wrap = low < ANY.0 || high > ANY.1;
        quad.defs.iter().for_each(|reg| ranges[reg.index()] = if may_wrap { ANY } else { (low, high) });
    }

    /// Each edge of a branch knows that `small + gap <= big`.
    fn transfer_edge(&self, func: &Function, source: Block, target: Block, fact: &Fact) -> Option<Fact> {
        let end = func.terminator(source);
        let (Op::Branch { test, targets: [yes, no] }, &[a, b]) = (end.op, end.operands) else { return None };
        let (small, gap, big) = match if target == yes { test } else { test.negated(Type::INT)? } {
            _ if yes == no || func.type_of(a) != Type::INT => return None,
            Operator::Lt => (a, 1, b),
            Operator::Le => (a, 0, b),
            Operator::Gt => (b, 1, a),
            Operator::Ge => (b, 0, a),
            _ => return None,
        };
        let mut ranges = fact.clone()?;
        let (below, above) = (range_of(func, &ranges, small), range_of(func, &ranges, big));
        small.reg().inspect(|reg| ranges[reg.index()].1 = below.1.min(above.1 - gap));
        big.reg().inspect(|reg| ranges[reg.index()].0 = above.0.max(below.0 + gap));
        Some((below.0 + gap <= above.1).then_some(ranges))
    }
}

impl DataflowReport for Intervals {
    const NAME: &'static str = "intervals";
    const SUMMARY: &'static str = "The least and greatest value of each int";

    fn new(_: &Subject<'_>) -> Self {
        Intervals
    }

    fn show(&self, fact: &Fact, subject: &Subject<'_>) -> Facts {
        let Some(ranges) = fact else { return ["unreachable"].into_iter().collect() };
        let known = subject.regs().map(|reg| (reg, ranges[reg.index()])).filter(|&(_, range)| range != ANY);
        known.map(|(reg, (low, high))| format!("{} in {low}..={high}", subject.reg(reg))).collect()
    }
}

#[derive(Clone)]
struct FoldBranches;

impl FunctionPass for FoldBranches {
    const NAME: &'static str = "fold-branches";
    const SUMMARY: &'static str = "Turns a branch that the ranges decide into a jump";

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let cfg = cx.analysis::<Cfg>(func);
        let solution = solve(Intervals, func, &cfg);
        for &block in cfg.reverse_postorder() {
            let Op::Branch { targets, .. } = func.terminator(block).op else { continue };
            let out = solution.block_out(func, block);
            let is_never_taken = |target| Intervals.transfer_edge(func, block, target, &out) == Some(None);
            if let Some(dead) = targets.into_iter().position(is_never_taken) {
                cx.explain(func, func.terminator(block).id, |_| "the ranges decide this branch".to_owned());
                func.replace_with_jump(block, targets[1 - dead]);
            }
        }
    }
}

fn registry() -> Registry {
    Registry::builtin().dataflow::<Intervals>().function_pass(FoldBranches)
}

fn main() -> std::process::ExitCode {
    quad_driver::main(registry())
}
