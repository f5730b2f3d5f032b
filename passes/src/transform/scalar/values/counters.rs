//! Loop counters that never wrap, and so stay on one side of where they started.
//!
//! `i + 1` does not wrap where a branch has shown that `i` is less than something, nor `i - 1` where it is greater. With
//! the loop's own test, that puts the index of a loop over an array within its bounds.

use quad_ir::{Block, Cfg, Function, Op, Operator, Reg, Type};
use rustc_hash::FxHashMap;

use super::numbers::Number;
use super::walk::Walk;
use crate::Context;
use crate::analysis::{Dominators, Range, Ssa, Term, Value};

/// A phi that each back edge moves by one, the same way.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    goes_up: bool,
    pub(super) back_edges: usize,
}

#[derive(Default)]
pub(super) struct Counters(FxHashMap<(Block, Reg), Counter>);

impl Counters {
    pub(super) fn new(func: &Function, cx: &mut Context<'_>) -> Counters {
        let (cfg, dominators) = (cx.analysis::<Cfg>(func), cx.analysis::<Dominators>(func));
        let mut budget = cx.budget(8 * func.quad_count() + 1000, "some bounds checks in loops stay");
        let mut counters = Counters::default();
        for &header in cfg.reverse_postorder().iter().filter(|&&block| block != func.entry()) {
            let is_latch = |block| cfg.is_reachable(block) && dominators.dominates(header, block);
            let back_edges = cfg.predecessors(header).iter().filter(|&&it| is_latch(it)).count();
            if back_edges == 0 {
                continue;
            }
            let ssa = cx.analysis::<Ssa>(func);
            for phi in ssa.phis(header).filter(|&phi| func.type_of(ssa.reg(phi)) == Type::INT) {
                let ways = ssa.inputs(phi).iter().zip(ssa.ways_in(header));
                let latches = ways.filter_map(|(&input, way)| Some((input, way.filter(|&it| is_latch(it))?)));
                let mut directions = latches.map(|(input, latch)| {
                    let next = Term::of_value(func, &ssa, input);
                    let goes_up =
                        (next.value() == Some(phi) && next.plus.abs() == 1).then_some(next.plus > 0)?;
                    std::iter::successors(Some(latch), |&block| dominators.immediate(block))
                        .take_while(|&block| block != header && budget.spend(1))
                        .any(|block| has_room(func, &cfg, &ssa, block, phi, goes_up))
                        .then_some(goes_up)
                });
                if let Some(Some(goes_up)) = directions.next()
                    && directions.all(|other| other == Some(goes_up))
                {
                    counters.0.insert((header, ssa.reg(phi)), Counter { goes_up, back_edges });
                }
            }
        }
        counters
    }

    #[inline]
    pub(super) fn at(&self, header: Block, reg: Reg) -> Option<Counter> {
        self.0.get(&(header, reg)).copied()
    }
}

/// Whether the only branch into `block` shows that `counter` can take one more step.
fn has_room(func: &Function, cfg: &Cfg, ssa: &Ssa, block: Block, counter: Value, goes_up: bool) -> bool {
    let Some(branch) = cfg.sole_predecessor(block).map(|source| func.terminator(source)) else {
        return false;
    };
    let Op::Branch { test, targets: [yes, no] } = branch.op else { return false };
    let holding = if block == yes { Some(test) } else { test.negated(Type::INT) }.filter(|_| yes != no);
    let term = |side| Term::of_operand(func, ssa, branch.id, side);
    [(0, holding), (1, holding.and_then(Operator::swapped))].into_iter().any(|(side, test)| {
        let (bound, any) = (term(1 - side), Range::full(Type::INT));
        let bound = if bound.name.is_none() { Range::only(bound.plus) } else { any };
        let left = test.and_then(|test| any.assuming(test, bound));
        term(side) == Term { name: Some(counter.as_u32()), plus: 0 }
            && left.is_some_and(|left| if goes_up { left.hi < any.hi } else { left.lo > any.lo })
    })
}

impl Walk<'_, '_> {
    /// Bounds a counter by what enters its loop: one number, if so, and a range.
    pub(super) fn bound_counter(
        &mut self,
        number: Number,
        counter: Counter,
        entering: (Option<Number>, Range),
    ) {
        let (start, Range { lo, hi }) = entering;
        let range = if counter.goes_up { Range { lo, hi: i64::MAX } } else { Range { lo: i64::MIN, hi } };
        self.knowledge.narrow(&self.numbers, number, range);
        if let Some((Operator::Add, &[length, step])) = start.and_then(|it| self.numbers.computation(it))
            && !counter.goes_up
            && self.knowledge.range(&self.numbers, length).lo >= 0
            && self.knowledge.range(&self.numbers, step).hi < 0
        {
            self.knowledge.assume_test(&self.numbers, Operator::Lt, [number, length], true);
        }
    }
}
