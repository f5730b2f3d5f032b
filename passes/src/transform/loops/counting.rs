//! Loops that count: an exit test on a value that changes by the same amount each iteration.

use quad_ir::{Block, Function, Op, Operator, QuadId, Type};

use super::shape::Shapes;
use crate::analysis::{Loop, Range, Source, Ssa, Term, Value};

/// An exit test that every iteration reaches. The loop goes on while `counter + lead  test  bound`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Counter {
    pub(super) branch: QuadId,
    /// Which operand of the branch counts, and where the branch goes to stay and to leave.
    pub(super) side: usize,
    pub(super) stay: Block,
    pub(super) leave: Block,
    /// The counter's phi in the header.
    pub(super) value: Value,
    pub(super) ty: Type,
    pub(super) step: i64,
    pub(super) lead: i64,
    pub(super) test: Operator,
    /// The first value of the counter, and the bound, which the loop does not change, if they are literal.
    pub(super) start: Option<i64>,
    pub(super) bound: Option<i64>,
}

impl Counter {
    /// The counted exits of an innermost loop.
    pub(super) fn all<'a>(
        func: &'a Function,
        shapes: &'a Shapes,
        ssa: &'a Ssa,
        id: Loop,
    ) -> impl Iterator<Item = Counter> + 'a {
        let end = shapes.spine_end(id);
        let on_spine = shapes.exits(id).filter(move |&(from, _)| shapes.dominators.dominates(from, end));
        (1..).zip(on_spine).take_while(|&(count, _)| shapes.exit_budget.allows(count)).filter_map(
            move |(_, exit)| (0..2).find_map(|side| Counter::at(func, shapes, ssa, id, exit, side)),
        )
    }

    fn at(
        func: &Function,
        shapes: &Shapes,
        ssa: &Ssa,
        id: Loop,
        (from, leave): (Block, Block),
        side: usize,
    ) -> Option<Counter> {
        let (branch, header) = (func.terminator(from), shapes.loops.header(id));
        let Op::Branch { test, targets: [yes, no] } = branch.op else { return None };
        let ty = Some(func.type_of(branch.operands[0])).filter(|ty| ty.is_integer())?;
        let test = if leave == no { test } else { test.negated(ty)? };
        let counted = Term::of_operand(func, ssa, branch.id, side);
        let value = counted.value().filter(|&value| ssa.source(value) == Source::Phi(header))?;
        let bound = match ssa.operand(branch.id, 1 - side) {
            Some(bound) => is_invariant(func, shapes, ssa, id, bound).then_some(None)?,
            None => Some(func.integer(branch.operands[1 - side])?),
        };

        let (mut step, mut starts) = (None, Vec::new());
        for (&input, way) in ssa.inputs(value).iter().zip(ssa.ways_in(header)) {
            let term = Term::of_value(func, ssa, input);
            if way.is_none_or(|source| !shapes.loops.contains(id, source)) {
                starts.push(term.name.is_none().then_some(term.plus));
            } else if term.value() != Some(value) || *step.get_or_insert(term.plus) != term.plus {
                return None;
            }
        }
        Some(Counter {
            branch: branch.id,
            side,
            stay: if leave == no { yes } else { no },
            leave,
            value,
            ty,
            step: step.filter(|&step| step != 0)?,
            lead: counted.plus,
            test: if side == 0 { test } else { test.swapped()? },
            start: starts[0].filter(|_| starts.iter().all(|&start| start == starts[0])),
            bound,
        })
    }

    /// How many times the test runs, the last time to leave, if that is known and the counter does not wrap.
    pub(super) fn tests(&self) -> Option<u64> {
        use Operator::*;
        let (first, bound, step) =
            (i128::from(self.start?) + i128::from(self.lead), i128::from(self.bound?), i128::from(self.step));
        let distance = (bound - first) * step.signum();
        let passes = match (self.test, step > 0) {
            (Lt | Ult, true) | (Gt | Ugt, false) => (distance + step.abs() - 1).max(0) / step.abs(),
            (Le | Ule, true) | (Ge | Uge, false) => (distance + step.abs()).max(0) / step.abs(),
            (Ne, _) if distance >= 0 && distance % step == 0 => distance / step.abs(),
            _ => return None,
        };
        let Range { lo, hi } = Range::full(self.ty);
        let least = if matches!(self.test, Ult | Ule | Ugt | Uge) { 0 } else { lo.into() };
        let fits =
            [first, bound, first + passes * step].iter().all(|value| (least..=hi.into()).contains(value));
        u64::try_from(passes + 1).ok().filter(|_| fits)
    }

    /// Whether the test fails sooner or later, whatever the start and the bound are.
    pub(super) fn surely_ends(&self) -> bool {
        use Operator::*;
        let Range { lo, hi } = Range::full(self.ty);
        // An odd step visits every value, so it is enough that one value fails.
        let has_failing_value = match self.test {
            Eq | Ne | Lt | Gt | Ult | Ugt => true,
            Le => self.bound.is_some_and(|bound| bound != hi),
            Ge => self.bound.is_some_and(|bound| bound != lo),
            Ule => self.bound.is_some_and(|bound| bound != -1),
            _ => self.bound.is_some_and(|bound| bound != 0),
        };
        self.step % 2 != 0 && has_failing_value || self.tests().is_some()
    }
}

/// The block that makes a value, if it is known to be made in one.
pub(super) fn home(func: &Function, ssa: &Ssa, value: Value) -> Option<Option<Block>> {
    match ssa.source(value) {
        Source::Param | Source::Unset => Some(None),
        Source::Quad(id) => Some(Some(func.block_of(id))),
        Source::Phi(block) => Some(Some(block)),
        Source::Unknown => None,
    }
}

/// Whether a value that the loop reads was made before the loop, so that its register holds it throughout.
pub(super) fn is_invariant(func: &Function, shapes: &Shapes, ssa: &Ssa, id: Loop, value: Value) -> bool {
    home(func, ssa, value).is_some_and(|home| home.is_none_or(|block| !shapes.loops.contains(id, block)))
}
