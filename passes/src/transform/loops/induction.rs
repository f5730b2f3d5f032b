//! Induction variables: strength reduction and test replacement.
//!
//! ```text
//! L: x = i * 4          =>       t = i * 4
//!    print x                  L: x = t
//!    i = i + 1                   print x
//!    if i < n goto L             i = i + 1
//!                                t = t + 4
//!                                if i < n goto L
//! ```
//!
//! A *counter* is a register whose only assignment in a loop adds an invariant step. A chain of sums, and of
//! products with invariants, makes a linear function of it. That function gets a register of its own, set
//! before the loop and stepped just after the counter, so it always holds the chain's value. Wrapping keeps
//! this exact, as it does all identities of sums and products. A reference is stepped only by a `long`, since
//! an `int` index wraps where a reference does not.
//!
//! If the counter then serves only a test with a known number of iterations, the new register is tested
//! instead, provided that it does not come round to the same value on the way.

use std::cell::LazyCell;

use quad_ir::{Block, Const, Function, Op, Operand, Operator, Place, Quad, QuadId, Reg, Type};
use rustc_hash::FxHashMap;

use super::counting::{Counter, is_invariant};
use super::shape::Shapes;
use crate::analysis::{Loop, MaybeUnset, Ssa, User, Users};
use crate::{Context, FunctionPass};

/// The `induction` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Induction;

/// The longest linear function that is recognised, in quads.
const LONGEST_CHAIN: usize = 6;

/// The quads from a counter to a linear function of it, each with the operand that comes from the one before.
#[derive(Clone)]
struct Chain {
    /// The quad that steps the counter.
    stepper: QuadId,
    links: Vec<(QuadId, usize)>,
}

impl FunctionPass for Induction {
    const NAME: &'static str = "induction";
    const SUMMARY: &'static str = "Step linear functions of a loop's counter instead of recomputing them";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let Some(shapes) = Shapes::new(func, cx) else { return };
        let mut plans = Vec::new();
        for id in shapes.innermost(func) {
            let steppers = steppers(func, &shapes, id);
            if !steppers.is_empty() {
                let (ssa, users, unset) =
                    (cx.analysis::<Ssa>(func), cx.analysis::<Users>(func), cx.analysis::<MaybeUnset>(func));
                let finder = Finder { func, shapes: &shapes, ssa: &ssa, users: &users, unset: &unset, id };
                plans.push((id, finder.worthwhile(cx, finder.chains(&steppers))));
            }
        }
        for (id, chains) in plans.into_iter().filter(|(_, chains)| !chains.is_empty()) {
            cx.count("reduced", chains.len());
            let preheader = shapes.preheader(func, id);
            chains.into_iter().for_each(|(chain, test)| reduce(func, preheader, &chain, test));
        }
    }
}

/// The quad that steps each register that the loop assigns only as `i = i + step`.
fn steppers(func: &Function, shapes: &Shapes, id: Loop) -> FxHashMap<Reg, QuadId> {
    let mut found = FxHashMap::default();
    for quad in shapes.quads(func, id) {
        for &reg in quad.defs {
            let steps = matches!(quad.op, Op::Compute(Operator::Add | Operator::Sub))
                && quad.operands[0] == reg.into();
            let stepper = (steps && func.type_of(reg).is_integer()).then_some(quad.id);
            found.entry(reg).and_modify(|earlier| *earlier = None).or_insert(stepper);
        }
    }
    found.into_iter().filter_map(|(reg, stepper)| Some((reg, stepper?))).collect()
}

struct Finder<'a> {
    func: &'a Function,
    shapes: &'a Shapes,
    ssa: &'a Ssa,
    users: &'a Users,
    unset: &'a MaybeUnset,
    id: Loop,
}

impl Finder<'_> {
    /// Whether all operands but one are the same throughout the loop, and all can be read before it.
    fn varies_only_in(&self, quad: QuadId, varying: usize) -> bool {
        let other = self.ssa.operand(quad, 1 - varying);
        other.is_none_or(|value| is_invariant(self.func, self.shapes, self.ssa, self.id, value))
            && self.unset.has_sure_operands(self.func, self.ssa, quad)
    }

    fn is_linear_in(&self, quad: Quad<'_>, index: usize) -> bool {
        let is_linear = match quad.op {
            Op::Compute(Operator::Add | Operator::Sub | Operator::Mul) => true,
            Op::Compute(Operator::Shl) => index == 0,
            Op::Compute(Operator::Offset) => index == 1 && self.func.type_of(quad.operands[1]) == Type::LONG,
            _ => false,
        };
        is_linear && self.varies_only_in(quad.id, index)
    }

    /// The longest chains, in blocks that every iteration runs. Each link but the last has one reader.
    fn chains(&self, steppers: &FxHashMap<Reg, QuadId>) -> Vec<Chain> {
        let end = self.shapes.spine_end(self.id);
        let mut chains: Vec<Chain> = Vec::new();
        for &block in
            self.shapes.loops.blocks(self.id).iter().filter(|&&it| self.shapes.dominators.dominates(it, end))
        {
            // The chain that ends in each register, and how many chains had begun when each counter moved.
            let (mut open, mut moved) = (FxHashMap::<Reg, usize>::default(), FxHashMap::default());
            for quad in self.func.quads(block) {
                let Some(result) = quad.def() else { continue };
                if steppers.get(&result) == Some(&quad.id) {
                    moved.insert(quad.id, chains.len());
                    continue;
                }
                let link = quad
                    .operands
                    .iter()
                    .enumerate()
                    .filter(|&(index, _)| self.is_linear_in(quad, index))
                    .find_map(|(index, operand)| {
                        let value = self.ssa.operand(quad.id, index)?;
                        let extends = |&chain: &usize| {
                            let Chain { stepper, links } = &chains[chain];
                            moved.get(stepper).is_none_or(|&begun| chain >= begun)
                                && self.ssa.definition(value) == links.last().map(|link| link.0)
                                && self.users.of(value).len() == 1
                                && links.len() < LONGEST_CHAIN
                        };
                        let earlier = open.get(&operand.reg()?).copied().filter(extends);
                        let stepper =
                            steppers.get(&operand.reg()?).copied().filter(|&it| self.varies_only_in(it, 0));
                        (earlier.is_some() || stepper.is_some()).then_some((index, earlier, stepper))
                    });
                if let Some((index, earlier, stepper)) = link {
                    chains.extend(stepper.map(|stepper| Chain { stepper, links: Vec::new() }));
                    let chain = earlier.unwrap_or(chains.len() - 1);
                    chains[chain].links.push((quad.id, index));
                    open.insert(result, chain);
                }
            }
        }
        chains
    }

    /// The chains that cost more than a step, each with the test that it can take over.
    fn worthwhile(&self, cx: &mut Context<'_>, chains: Vec<Chain>) -> Vec<(Chain, Option<(Counter, u64)>)> {
        let costs = *cx.costs();
        let counters =
            LazyCell::new(|| Vec::from_iter(Counter::all(self.func, self.shapes, self.ssa, self.id)));
        let judge = |chain: Chain| {
            let test = self.replaceable_test(&chain, &counters);
            let is_product = |&(link, _): &(QuadId, usize)| self.func.op(link) == Op::Compute(Operator::Mul);
            let saved = chain.links.len()
                + usize::from(test.is_some())
                + if chain.links.iter().any(is_product) { costs.multiplication - 1 } else { 0 };
            // The new register has to be stepped, and kept from one iteration to the next.
            let added = 1 + costs.keeping;
            let last = chain.links[chain.links.len() - 1].0;
            (saved > added).then(|| {
                cx.explain(self.func, last, |show| {
                    let (counter, also) = (
                        show.operand(self.func.quad(chain.stepper).defs[0]),
                        if test.is_some() { ", and tested in its place" } else { "" },
                    );
                    format!("`{}` is linear in `{counter}`; stepped with it{also}", show.expression(last))
                });
                (chain, test)
            })
        };
        chains.into_iter().filter_map(judge).collect()
    }

    /// The exit test and how often it runs, if the counter has no other reader than it and `chain`.
    fn replaceable_test(&self, chain: &Chain, counters: &[Counter]) -> Option<(Counter, u64)> {
        let (func, stepped) = (self.func, self.ssa.def(chain.stepper, 0));
        let counter = *counters.iter().find(|it| Some(it.value) == self.ssa.operand(chain.stepper, 0))?;
        let tested = self.ssa.operand(counter.branch, counter.side)?;
        let is_expected = |user: &User| match *user {
            User::Quad(id) => [chain.stepper, chain.links[0].0, counter.branch].contains(&id),
            User::Merge(phi) => phi == counter.value,
        };
        let mut stride = i128::from(counter.step);
        for &(link, index) in &chain.links {
            let other = || func.integer(func.quad(link).operands[1 - index]);
            stride = stride.checked_mul(match func.op(link) {
                Op::Compute(Operator::Mul) => other()?.into(),
                Op::Compute(Operator::Shl) => 1 << other().filter(|count| (0..32).contains(count))?,
                Op::Compute(Operator::Add | Operator::Sub) => 1,
                _ => return None,
            })?;
        }
        let tests = counter.tests()?;
        let never_repeats =
            (1..1 << counter.ty.bits()?).contains(&stride.checked_mul(tests.into())?.unsigned_abs());
        let has_no_other_reader =
            [counter.value, stepped].iter().all(|&value| self.users.of(value).iter().all(is_expected));
        (never_repeats && has_no_other_reader && [counter.value, stepped].contains(&tested))
            .then_some((counter, tests))
    }
}

fn reduce(func: &mut Function, preheader: Block, chain: &Chain, test: Option<(Counter, u64)>) {
    let stepper = func.quad(chain.stepper);
    let (counter, step, goes_down) =
        (stepper.defs[0], stepper.operands[1], stepper.op == Op::Compute(Operator::Sub));
    let emit = |func: &mut Function, op: Op, operands: [Operand; 2], ty: Type| -> Operand {
        let result = func.add_reg(ty);
        func.insert(Place::End(preheader), op, &[result], &operands);
        result.into()
    };
    let apply = |func: &mut Function, input: Operand, &(link, index): &(QuadId, usize)| {
        let quad = func.quad(link);
        let mut operands = [quad.operands[0], quad.operands[1]];
        operands[index] = input;
        emit(func, quad.op, operands, func.type_of(quad.defs[0]))
    };
    let evaluate = |func: &mut Function, at: Operand| {
        chain.links.iter().fold(at, |input, link| apply(func, input, link))
    };

    let (mut stride, mut is_negated) = (step, goes_down);
    for link in &chain.links {
        match (func.op(link.0), link.1) {
            (Op::Compute(Operator::Mul | Operator::Shl), _) => stride = apply(func, stride, link),
            (Op::Compute(Operator::Sub), 1) => is_negated = !is_negated,
            _ => {}
        }
    }
    let reduced = evaluate(func, counter.into()).reg().expect("a chain has a link");
    let advance = match (func.type_of(reduced).is_ref(), is_negated) {
        (true, _) => Operator::Offset,
        (false, true) => Operator::Sub,
        (false, false) => Operator::Add,
    };
    if advance == Operator::Offset && is_negated {
        stride = emit(func, Op::Compute(Operator::Sub), [Operand::long(0), stride], Type::LONG);
    }
    if let Some((test, tests)) = test {
        let start = test.start.expect("a known number of tests has a known start");
        let last = start.wrapping_add(test.lead).wrapping_add(test.step.wrapping_mul(tests as i64 - 1));
        let last = func.literal(Const::integer(test.ty, last));
        let end = evaluate(func, last);
        // The exit may lead to another loop's new preheader by now.
        let Op::Branch { targets, .. } = func.op(test.branch) else {
            unreachable!("a counter is tested by a branch")
        };
        let operator = if targets[0] == test.stay { Operator::Ne } else { Operator::Eq };
        func.replace(test.branch, Op::Branch { test: operator, targets }, &[], &[reduced.into(), end]);
    }
    func.insert(Place::After(chain.stepper), Op::Compute(advance), &[reduced], &[reduced.into(), stride]);
    func.replace_with_copy(chain.links[chain.links.len() - 1].0, reduced);
}
