//! Sparse conditional constant propagation, after Wegman and Zadeck.
//!
//! Every value starts out unreached and every edge untaken, and both are given up only as the evaluator shows
//! that they must be. So a value that ends as a constant is that constant whenever it is computed, even around
//! a loop, and an edge that ends untaken is never taken. An operation that would trap is not a constant, and
//! stays. An unset register counts as varying, so that no fault is turned into behaviour.

use quad_ir::{Block, Cfg, Const, EntityRef, Function, Op, Quad, QuadId, eval};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::simplify_cfg::{settle_on, switch_target};
use crate::analysis::{Source, Ssa, User, Users, Value};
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
        let (cfg, ssa, users) =
            (cx.analysis::<Cfg>(func), cx.analysis::<Ssa>(func), cx.analysis::<Users>(func));
        let mut solver = Solver::new(func, &ssa);
        solver.solve(func, &users);
        for &block in cfg.reverse_postorder().iter().filter(|block| solver.reached[block.index()]) {
            let mut next = func.first_quad(block);
            while let Some(id) = next {
                next = func.next_quad(id);
                solver.rewrite(func, cx, id);
            }
        }
    }
}

struct Solver<'a> {
    ssa: &'a Ssa,
    facts: Vec<Fact>,
    reached: Vec<bool>,
    /// The taken edges into blocks that have phis, and the blocks whose every edge is taken.
    taken: FxHashSet<(Block, Block)>,
    goes_anywhere: Vec<bool>,
    /// For each block with phis, its ways in, sorted, with their positions.
    ways: quad_ir::Groups<Block, (Option<Block>, u32)>,
    new_blocks: Vec<Block>,
    changed: Vec<Value>,
}

impl<'a> Solver<'a> {
    fn new(func: &Function, ssa: &'a Ssa) -> Self {
        let start = |value| match ssa.source(value) {
            Source::Quad(_) | Source::Phi(_) => Fact::Unreached,
            Source::Param | Source::Unset | Source::Unknown => Fact::Varying,
        };
        let mut ways = Vec::new();
        for block in func.blocks() {
            let first = ways.len();
            ways.extend(ssa.ways_in(block).iter().zip(0..).map(|(&way, index)| (block, (way, index))));
            ways[first..].sort_unstable();
        }
        Solver {
            ssa,
            facts: ssa.values().map(start).collect(),
            reached: vec![false; func.block_bound()],
            taken: FxHashSet::default(),
            goes_anywhere: vec![false; func.block_bound()],
            ways: quad_ir::Groups::new(func.block_bound(), &ways),
            new_blocks: Vec::new(),
            changed: Vec::new(),
        }
    }

    fn solve(&mut self, func: &Function, users: &Users) {
        self.take_edge(None, func.entry());
        loop {
            if let Some(value) = self.changed.pop() {
                for &user in users.of(value) {
                    match user {
                        User::Quad(id) if self.reached[func.block_of(id).index()] => {
                            self.visit(func, func.quad(id))
                        }
                        User::Quad(_) => {}
                        User::Merge(phi) => self.visit_phi(phi, value),
                    }
                }
            } else if let Some(block) = self.new_blocks.pop() {
                if !std::mem::replace(&mut self.reached[block.index()], true) {
                    func.quads(block).for_each(|quad| self.visit(func, quad));
                }
            } else {
                return;
            }
        }
    }

    #[inline]
    fn merge(&mut self, value: Value, new: Fact) {
        let old = self.facts[value.index()];
        if new != Fact::Unreached && new != old && old != Fact::Varying {
            self.facts[value.index()] = if old == Fact::Unreached { new } else { Fact::Varying };
            self.changed.push(value);
        }
    }

    fn take_edge(&mut self, source: Option<Block>, target: Block) {
        self.new_blocks.push(target);
        let ways = &self.ways[target];
        if let Ok(at) = ways.binary_search_by_key(&source, |way| way.0)
            && source.is_none_or(|source| self.taken.insert((source, target)))
        {
            let way = ways[at].1 as usize;
            self.ssa
                .phis(target)
                .for_each(|phi| self.merge(phi, self.facts[self.ssa.inputs(phi)[way].index()]));
        }
    }

    /// Merges `input` into `phi` if it arrives along a taken edge.
    fn visit_phi(&mut self, phi: Value, input: Value) {
        /// Looking through more inputs than this for each change could take quadratic time.
        const MOST_SEARCHED: usize = 32;
        let Source::Phi(block) = self.ssa.source(phi) else { return };
        let inputs = self.ssa.inputs(phi);
        let is_taken = |way: &Option<Block>| way.is_none_or(|source| self.taken.contains(&(source, block)));
        let arrives =
            || inputs.iter().zip(self.ssa.ways_in(block)).any(|(&it, way)| it == input && is_taken(way));
        if self.facts[phi.index()] != Fact::Varying && (inputs.len() > MOST_SEARCHED || arrives()) {
            self.merge(phi, self.facts[input.index()]);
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
        let mut operands = SmallVec::<[Const; 3]>::new();
        for index in 0..quad.operands.len() {
            match self.operand(func, quad, index) {
                Fact::Constant(value) => operands.push(value),
                other => return other,
            }
        }
        eval::fold(operator, &operands).map_or(Fact::Varying, Fact::Constant)
    }

    fn only_target(func: &Function, quad: Quad<'_>, outcome: Const) -> Block {
        let index = outcome.as_integer().unwrap_or(i64::from(outcome.as_bool() == Some(false)));
        switch_target(func.successors(func.block_of(quad.id)), index)
    }

    fn visit(&mut self, func: &Function, quad: Quad<'_>) {
        let fact = self.evaluate(func, quad);
        if !quad.op.is_terminator() {
            return (0..quad.defs.len()).for_each(|index| self.merge(self.ssa.def(quad.id, index), fact));
        }
        let block = func.block_of(quad.id);
        match fact {
            Fact::Constant(outcome) => self.take_edge(Some(block), Solver::only_target(func, quad, outcome)),
            Fact::Varying if !std::mem::replace(&mut self.goes_anywhere[block.index()], true) => {
                func.successors(block).iter().for_each(|&target| self.take_edge(Some(block), target));
            }
            _ => {}
        }
    }

    fn rewrite(&self, func: &mut Function, cx: &mut Context<'_>, id: QuadId) {
        let quad = func.quad(id);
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
