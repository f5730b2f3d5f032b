//! What the analyses claim, held against what happens when programs run.

use std::collections::HashMap;
use std::rc::Rc;

use quad_driver::behaviour::compare;
use quad_driver::fuzz::invocations;
use quad_ir::interp::{Interpreter, Limits, Step, Value};
use quad_ir::{Cfg, EntityRef, FuncId, Function, Module, Place, Quad, QuadId, Reg};
use quad_passes::Context;
use quad_passes::analysis::{ExprId, ExpressionSets, Expressions};
use quad_passes::dataflow::{BitSet, Dataflow, solve};
use quad_passes::textbook::{
    AvailableExprs, Chains, Constants, Constness, Definition, Liveness, VeryBusyExprs, dependences,
};
use quad_tests::calls::CallStack;

use crate::random::{each_function, programs};

/// The facts before each quad of one function.
struct Claims {
    chains: Rc<Chains>,
    expressions: Rc<Expressions>,
    live: HashMap<QuadId, BitSet>,
    available: HashMap<QuadId, BitSet>,
    busy: HashMap<QuadId, BitSet>,
    constants: HashMap<QuadId, Option<Vec<Constness>>>,
}

impl Claims {
    fn new(func: &Function, cx: &mut Context<'_>) -> Claims {
        fn before<A: Dataflow>(analysis: A, func: &Function) -> HashMap<QuadId, A::Fact> {
            let solution = solve(analysis, func, &Cfg::new(func));
            func.all_quads().map(|quad| (quad.id, solution.before(func, quad.id))).collect()
        }
        let expressions = cx.analysis::<Expressions>(func);
        let sets = ExpressionSets::of(func, expressions.clone(), expressions.iter().collect());
        Claims {
            chains: cx.analysis(func),
            expressions,
            live: before(Liveness, func),
            available: before(AvailableExprs(sets.clone()), func),
            busy: before(VeryBusyExprs(sets), func),
            constants: before(Constants, func),
        }
    }
}

/// What one call has done so far.
#[derive(Default)]
struct Frame {
    definers: HashMap<Reg, QuadId>,
    /// The registers that have been called dead since they were last assigned.
    dead: Vec<bool>,
    values: HashMap<ExprId, Value>,
    /// The expression that the last quad computed, its register, and whether it was called available.
    computed: Option<(ExprId, Reg, bool)>,
    /// The expressions that have been called very busy and are yet to be computed.
    owed: Vec<ExprId>,
}

/// A NaN's payload is free.
fn same(a: &Value, b: &Value) -> bool {
    let is_nan =
        |value: &Value| matches!(value, Value::Const(value) if value.as_floating().is_some_and(f64::is_nan));
    a == b || is_nan(a) && is_nan(b)
}

/// Each check gives the number of claims that it put to the test, or `None` if one was false.
impl Frame {
    fn chains(&mut self, claims: &Claims, quad: Quad<'_>) -> Option<usize> {
        let was_read = |reg| Definition { reg, quad: self.definers.get(&reg).copied() };
        let hold = quad.uses().all(|reg| claims.chains.definitions(quad.id).contains(&was_read(reg)));
        self.definers.extend(quad.defs.iter().map(|&reg| (reg, quad.id)));
        hold.then(|| quad.uses().count())
    }

    fn liveness(&mut self, claims: &Claims, quad: Quad<'_>) -> Option<usize> {
        let live = &claims.live[&quad.id];
        self.dead.resize(live.size(), false);
        self.dead.iter_mut().enumerate().for_each(|(index, dead)| *dead |= !live.contains(index));
        let holds = quad.uses().all(|reg| !self.dead[reg.index()]);
        quad.defs.iter().for_each(|reg| self.dead[reg.index()] = false);
        holds.then(|| live.size() - live.count())
    }

    fn constants(claims: &Claims, step: &Step<'_>) -> Option<usize> {
        let values = claims.constants[&step.quad].as_ref()?.iter().enumerate();
        let tested = values.map(|(index, claimed)| match (claimed, step.reg(Reg::new(index))) {
            (Constness::Known(claimed), Some(actual)) => same(&actual, &(*claimed).into()).then_some(1),
            (Constness::Unset, Some(_)) => None,
            _ => Some(0),
        });
        tested.sum()
    }

    fn available(&mut self, claims: &Claims, func: &Function, step: &Step<'_>) -> Option<usize> {
        let mut tested = 0;
        if let Some((id, reg, was_available)) = self.computed.take() {
            let value = step.reg(reg)?;
            let earlier = self.values.insert(id, value.clone());
            tested = if was_available { same(&earlier?, &value).then_some(1)? } else { 0 };
        }
        let quad = func.quad(step.quad);
        match (claims.expressions.computed_by(quad.id), quad.def(), quad.operands.last()) {
            (Some(id), Some(reg), _) => {
                self.computed = Some((id, reg, claims.available[&quad.id].contains(id.index())))
            }
            (Some(id), None, Some(&stored)) => {
                let value = stored.reg().map_or(func.constant(stored).map(Value::from), |reg| step.reg(reg));
                self.values.extend(value.map(|value| (id, value)));
            }
            _ => {}
        }
        Some(tested)
    }

    fn very_busy(&mut self, claims: &Claims, func: &Function, quad: Quad<'_>) -> Option<usize> {
        let busy = &claims.busy[&quad.id];
        self.owed.retain(|id| !busy.contains(id.index()));
        self.owed.extend(busy.iter().map(ExprId::new));
        self.owed.retain(|&id| quad.defs.is_empty() || claims.expressions.computed_by(quad.id) != Some(id));
        let is_exit = quad.op.is_terminator() && func.successors(func.block_of(quad.id)).is_empty();
        let defaults = self.owed.iter().any(|&id| is_exit || claims.expressions.is_killed_by(id, quad));
        (!defaults).then_some(self.owed.len())
    }
}

const CHECKED: [&str; 5] = ["chains", "liveness", "constants", "available-exprs", "very-busy-exprs"];

fn watch(seed: u64, module: &Module, totals: &mut [usize; 5]) {
    let claims: HashMap<FuncId, Claims> = each_function(module, Claims::new).into_iter().collect();
    for call in invocations(module, seed) {
        let mut interpreter = Interpreter::new(module).limits(Limits { steps: 2000, ..call.limits });
        call.arrays.iter().for_each(|cells| _ = interpreter.array(cells.clone()));
        let mut frames = CallStack::default();
        interpreter.run_with_hook(
            module.decls.function_named(&call.function).unwrap(),
            &call.arguments,
            |step| {
                let (func, claims) = (module.body(step.func).unwrap(), &claims[&step.func]);
                let quad = func.quad(step.quad);
                let frame = frames.step(module, step, |_| Frame::default());
                let tested = [
                    frame.chains(claims, quad),
                    frame.liveness(claims, quad),
                    Frame::constants(claims, step),
                    frame.available(claims, func, step),
                    frame.very_busy(claims, func, quad),
                ];
                for ((total, tested), name) in totals.iter_mut().zip(tested).zip(CHECKED) {
                    *total += tested.unwrap_or_else(|| {
                        panic!("seed {seed}: {name} is wrong at {}, {}", step.func, quad.id)
                    });
                }
            },
        );
    }
}

#[test]
fn facts_hold_whenever_a_quad_runs() {
    let mut totals = [0; 5];
    programs().for_each(|(seed, module)| watch(seed, &module, &mut totals));
    assert!(totals.iter().all(|&total| total > 100), "too few claims of {CHECKED:?} were tested: {totals:?}");
}

/// The quads of each block in the most different order that their dependences allow.
fn contrary_orders(func: &Function, cx: &mut Context<'_>) -> Vec<Vec<QuadId>> {
    let order = |block| {
        let statements: Vec<_> = func.quads(block).map(|quad| vec![quad.id]).collect();
        let mut levels = vec![0; statements.len()];
        for edge in dependences(func, cx, &statements, |_| false) {
            levels[edge.to] = levels[edge.to].max(levels[edge.from] + 1);
        }
        let mut order: Vec<_> = levels.into_iter().zip(statements.concat()).rev().collect();
        order.sort_by_key(|&(level, _)| level);
        order.into_iter().map(|(_, id)| id).collect()
    };
    func.blocks().map(order).collect()
}

#[test]
fn any_order_that_keeps_the_dependences_keeps_the_behaviour() {
    for (seed, module) in programs() {
        let mut shuffled = module.clone();
        for (id, orders) in each_function(&module, contrary_orders) {
            let func = shuffled.bodies[id].as_mut().unwrap();
            for (&terminator, rest) in orders.iter().filter_map(|order| order.split_last()) {
                assert!(func.op(terminator).is_terminator(), "seed {seed}");
                rest.iter().for_each(|&quad| func.move_quad(quad, Place::Before(terminator)));
            }
        }
        for call in invocations(&module, seed) {
            assert_eq!(compare(&module, &shuffled, &call).verdict.difference(), None, "seed {seed}");
        }
    }
}
