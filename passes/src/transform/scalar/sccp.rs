//! Sparse conditional constant propagation, after Wegman and Zadeck.
//!
//! ```text
//!    x = 1          =>       x = 1
//! L: x = 2 - x            L: x = 1
//!    if c goto L             if c goto L
//!    print x                 print 1
//! ```
//!
//! Every value starts out unreached and every edge untaken, and both are given up only as the evaluator shows
//! that they must be. So a value that ends as a constant is that constant whenever it is computed, even around
//! a loop, and an edge that ends untaken is never taken. An operation that would trap is not a constant, and
//! stays. An unset register counts as varying, so that no fault is turned into behaviour.

use quad_ir::{Block, Cfg, Const, EntityRef, Function, Op, Quad, QuadId, eval};

use crate::analysis::{Dominators, Source, Ssa, User, Value};
use crate::transform::control::{settle_on, switch_target};
use crate::{Context, FunctionPass};

/// The `sccp` pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sccp;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fact {
    Unreached,
    Constant(Const),
    Varying,
}

impl FunctionPass for Sccp {
    const NAME: &'static str = "sccp";
    const SUMMARY: &'static str =
        "Propagate constants through joins and loops, ignoring edges that are never taken";
    const MAY_ADD_EFFECTS: bool = false;

    fn run(&self, func: &mut Function, cx: &mut Context<'_>) {
        let (dominators, ssa) = (cx.analysis::<Dominators>(func), cx.analysis::<Ssa>(func));
        let cfg = cx.analysis::<Cfg>(func);
        let mut solver = Solver::new(func, &cfg, &dominators, &ssa);
        solver.solve(func);
        for &block in dominators.preorder().iter().filter(|block| solver.reached[block.index()]) {
            let mut next = func.first_quad(block);
            while let Some(id) = next {
                next = func.next_quad(id);
                solver.rewrite(func, cx, id);
            }
        }
    }
}

struct Solver<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    ssa: &'a Ssa,
    facts: Vec<Fact>,
    reached: Vec<bool>,
    goes_anywhere: Vec<bool>,
    /// Only a constant can still change, so only its users are listed: for each value the index of the last,
    /// and with each the index of the one before.
    last_dependant: Vec<u32>,
    dependants: Vec<(User, u32)>,
    new_blocks: Vec<Block>,
    /// The values that were constant and no longer are.
    lapsed: Vec<Value>,
}

impl<'a> Solver<'a> {
    fn new(func: &Function, cfg: &'a Cfg, dominators: &'a Dominators, ssa: &'a Ssa) -> Self {
        let start = |value| match ssa.source(value) {
            Source::Quad(_) | Source::Phi(_) => Fact::Unreached,
            Source::Param | Source::Unset | Source::Unknown => Fact::Varying,
        };
        Solver {
            cfg,
            dominators,
            ssa,
            facts: ssa.values().map(start).collect(),
            reached: vec![false; func.block_bound()],
            goes_anywhere: vec![false; func.block_bound()],
            last_dependant: vec![u32::MAX; ssa.value_count()],
            dependants: Vec::new(),
            new_blocks: Vec::with_capacity(func.block_bound()),
            lapsed: Vec::new(),
        }
    }

    fn solve(&mut self, func: &Function) {
        self.take_edge(None, func.entry());
        loop {
            if let Some(value) = self.lapsed.pop() {
                let mut next = self.last_dependant[value.index()];
                while let Some(&(user, previous)) = self.dependants.get(next as usize) {
                    match user {
                        User::Quad(id) => self.visit(func, func.quad(id)),
                        User::Merge(phi) => self.merge(phi, Fact::Varying),
                    }
                    next = previous;
                }
            } else if let Some(block) = self.new_blocks.pop() {
                func.quads(block).for_each(|quad| self.visit(func, quad));
            } else {
                return;
            }
        }
    }

    #[inline]
    fn merge(&mut self, value: Value, new: Fact) {
        let fact = &mut self.facts[value.index()];
        match *fact {
            Fact::Unreached => *fact = new,
            Fact::Constant(_) if new != *fact => {
                *fact = Fact::Varying;
                self.lapsed.push(value);
            }
            _ => {}
        }
    }

    /// Notes that `user` is constant only for as long as `value` is.
    fn depend(&mut self, user: User, value: Value) {
        let last = &mut self.last_dependant[value.index()];
        self.dependants.push((user, std::mem::replace(last, self.dependants.len() as u32)));
    }

    fn take_edge(&mut self, source: Option<Block>, target: Block) {
        if !std::mem::replace(&mut self.reached[target.index()], true) {
            self.new_blocks.push(target);
        }
        let position = |way: &Option<Block>| way.map(|block| self.dominators.span(block).start);
        let Ok(way) = self.ssa.ways_in(target).binary_search_by_key(&position(&source), position) else {
            return;
        };
        for phi in self.ssa.phis(target) {
            if self.facts[phi.index()] != Fact::Varying {
                let input = self.ssa.inputs(phi)[way];
                self.merge(phi, self.facts[input.index()]);
                if self.facts[phi.index()] != Fact::Varying {
                    self.depend(User::Merge(phi), input);
                }
            }
        }
    }

    #[inline]
    fn operand(&self, func: &Function, quad: Quad<'_>, index: usize) -> Fact {
        match self.ssa.operand(quad.id, index) {
            Some(value) => self.facts[value.index()],
            None => func
                .constant(quad.operands[index])
                .filter(|it| !it.is_undef())
                .map_or(Fact::Varying, Fact::Constant),
        }
    }

    /// The result of a copy or an operator, the outcome of a branch's test, or the index of a switch.
    fn evaluate(&self, func: &Function, quad: Quad<'_>) -> Fact {
        let operator = match quad.op {
            Op::Copy | Op::Switch(_) => return self.operand(func, quad, 0),
            Op::Compute(operator) | Op::Branch { test: operator, .. } => operator,
            _ => return Fact::Varying,
        };
        let mut operands = [Const::int(0); 3];
        for (index, slot) in operands[..quad.operands.len()].iter_mut().enumerate() {
            match self.operand(func, quad, index) {
                Fact::Constant(value) => *slot = value,
                other => return other,
            }
        }
        eval::fold(operator, &operands[..quad.operands.len()]).map_or(Fact::Varying, Fact::Constant)
    }

    fn only_target(func: &Function, quad: Quad<'_>, outcome: Const) -> Block {
        let index = outcome.as_integer().unwrap_or(i64::from(outcome.as_bool() == Some(false)));
        switch_target(func.successors(func.block_of(quad.id)), index)
    }

    /// A block is visited after those that dominate it, so no operand is unreached.
    fn visit(&mut self, func: &Function, quad: Quad<'_>) {
        let fact = self.evaluate(func, quad);
        if fact != Fact::Varying {
            self.ssa.uses(func, quad.id).for_each(|value| self.depend(User::Quad(quad.id), value));
        }
        if !quad.op.is_terminator() {
            return (0..quad.defs.len()).for_each(|index| self.merge(self.ssa.def(quad.id, index), fact));
        }
        let block = func.block_of(quad.id);
        match fact {
            Fact::Constant(outcome) => self.take_edge(Some(block), Solver::only_target(func, quad, outcome)),
            Fact::Varying if !std::mem::replace(&mut self.goes_anywhere[block.index()], true) => {
                // A switch may name a target many times, and each visit costs all of its phis.
                self.cfg.successors(block).iter().for_each(|&target| self.take_edge(Some(block), target));
            }
            _ => {}
        }
    }

    fn rewrite(&self, func: &mut Function, cx: &mut Context<'_>, id: QuadId) {
        let quad = func.quad(id);
        let varies = |value: Value| self.facts[value.index()] == Fact::Varying;
        if quad.uses().next().is_some() && self.ssa.uses(func, id).all(varies) {
            return;
        }
        match (quad.op, self.evaluate(func, quad)) {
            (Op::End, _) => {}
            (Op::Branch { .. } | Op::Switch(_), Fact::Constant(outcome)) => {
                let target = Solver::only_target(func, quad, outcome);
                settle_on(func, cx, func.block_of(id), target);
            }
            (Op::Compute(_), Fact::Constant(value)) if cx.effects(func, quad).is_repeatable() => {
                cx.explain(func, id, |show| {
                    format!("`{}` is always {}; folded", show.expression(id), show.constant(value))
                });
                cx.count("folded", 1);
                let literal = func.literal(value);
                func.replace_with_copy(id, literal);
            }
            _ => {
                for index in 0..quad.operands.len() {
                    let operand = func.quad(id).operands[index];
                    if let (false, Fact::Constant(value)) =
                        (operand.is_literal(), self.operand(func, func.quad(id), index))
                    {
                        cx.explain(func, id, |show| {
                            format!(
                                "`{}` is always {} here; replaced",
                                show.operand(operand),
                                show.constant(value)
                            )
                        });
                        let literal = func.literal(value);
                        func.set_operand(id, index, literal);
                    }
                }
            }
        }
    }
}
