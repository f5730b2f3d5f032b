//! The later analyses of a course on random programs: their facts against real runs, or against their definitions.

use std::collections::{BTreeMap, BTreeSet};

use quad_driver::fuzz::invocations;
use quad_ir::interp::{Interpreter, Step, Value};
use quad_ir::{Block, Cfg, Const, EntityRef, Function, Module, Op, Operand, QuadId, Reg};
use quad_passes::analysis::{Dominators, Expressions, Loops, Range};
use quad_passes::dataflow::{Solution, solve};
use quad_passes::textbook::*;
use quad_tests::calls::CallStack;

use crate::random::{each_function, for_all, programs};

/// Runs `module` on its made-up inputs. `check` sees each quad before it runs, with a state for its call.
fn watch<S: Default>(module: &Module, seed: u64, mut check: impl FnMut(&Function, &Step<'_>, &mut S)) {
    for call in invocations(module, seed) {
        let (mut interpreter, mut calls) =
            (Interpreter::new(module).limits(call.limits), CallStack::default());
        call.arrays.into_iter().for_each(|array| _ = interpreter.array(array));
        let entry = module.decls.function_named(&call.function).unwrap();
        interpreter.run_with_hook(entry, &call.arguments, &mut |step: &Step<'_>| {
            check(module.body(step.func).unwrap(), step, calls.step(module, step, |_| S::default()));
        });
    }
}

fn integer(step: &Step<'_>, reg: Reg) -> Option<i64> {
    if let Some(Value::Const(value)) = step.reg(reg) { value.as_integer() } else { None }
}

fn check_integers<D: IntegerDomain>() {
    let mut bounded = 0;
    for (seed, module) in programs().take(120) {
        let facts = BTreeMap::from_iter(each_function(&module, |func, _| {
            let (solution, mut read) =
                (solve(Integers::<D>::new(func, true), func, &Cfg::new(func)), BTreeMap::new());
            for block in func.blocks() {
                solution.replay(func, block, |quad, fact| {
                    let values = fact
                        .as_ref()
                        .map(|values| Vec::from_iter(quad.uses().map(|it| (it, values[it.index()]))));
                    read.insert(quad.id, values);
                });
            }
            read
        }));
        watch(&module, seed, |func, step, ()| {
            for &(reg, value) in
                facts[&step.func][&step.quad].as_ref().expect("a quad that runs is reachable")
            {
                let (Some(actual), all) = (integer(step, reg), Range::full(func.type_of(reg))) else {
                    continue;
                };
                assert!(value.ranges(all).any(|range| range.contains(actual)), "seed {seed}: {reg}");
                bounded += usize::from(!value.ranges(all).any(|range| range.lo == all.lo));
            }
        });
    }
    assert!(bounded > 1000, "only {bounded} values had a bound to check");
}

#[test]
fn signs_hold_in_real_runs() {
    check_integers::<Signs>();
}

#[test]
fn intervals_hold_in_real_runs() {
    check_integers::<Interval>();
}

/// Running the SSA form beside the program, each read names the version that holds the register's value. So the
/// two compute the same.
#[test]
fn both_ssa_forms_run_as_the_program_does() {
    let mut phis_run = 0;
    for ((seed, module), is_pruned) in programs().take(120).zip([false, true].into_iter().cycle()) {
        let forms = BTreeMap::from_iter(each_function(&module, |func, cx| {
            let (cfg, tree) = (cx.analysis::<Cfg>(func), cx.analysis::<Dominators>(func));
            let (frontiers, live) =
                (frontiers(&tree, |it| cfg.predecessors(it), usize::MAX), solve(Liveness, func, &cfg));
            let needs_phi = |block, reg: Reg| !is_pruned || live.block_in(func, block).contains(reg.index());
            SsaForm::new(func, &cfg, (&tree, &frontiers.unwrap()), needs_phi, usize::MAX).unwrap()
        }));
        watch(&module, seed, |func, step, (from, held): &mut (Option<Block>, BTreeMap<Reg, u32>)| {
            let (form, quad, block) = (&forms[&step.func], func.quad(step.quad), func.block_of(step.quad));
            for phi in form.phis[block].iter().filter(|_| func.first_quad(block) == Some(quad.id)) {
                let input = from.map_or(0, |from| phi.inputs.iter().find(|input| input.0 == from).unwrap().1);
                assert_eq!(held.insert(phi.reg, phi.version).unwrap_or(0), input, "seed {seed}");
                phis_run += 1;
            }
            let read: Vec<u32> = quad.uses().map(|reg| held.get(&reg).copied().unwrap_or(0)).collect();
            assert_eq!(read, form.uses[quad.id], "seed {seed}");
            held.extend(quad.defs.iter().copied().zip(form.defs[quad.id].iter().copied()));
            *from = Some(block);
        });
    }
    assert!(phis_run > 1000, "{phis_run}");
}

/// With registers kept in their colours, every read finds its own value.
#[test]
fn a_colouring_is_proper_and_loses_no_value() {
    let mut spills = 0;
    for (seed, module) in programs().take(120) {
        let k = 2 + seed as usize % 12;
        let colours =
            BTreeMap::from_iter(each_function(&module, |func, _| {
                let (regs, live) = (Vec::from_iter(func.regs()), solve(Liveness, func, &Cfg::new(func)));
                let (graph, mut colours) =
                    (InterferenceGraph::new(func, &regs, &live, usize::MAX).unwrap(), vec![None; regs.len()]);
                for step in graph.colour(k) {
                    if let ColouringStep::Select(node, colour) = step {
                        assert!(colour.is_none_or(|it| it < k
                            && graph.neighbours[node].iter().all(|&other| colours[other] != colour)));
                        (colours[node], spills) = (colour, spills + usize::from(colour.is_none()));
                    }
                }
                colours
            }));
        // For each colour, the register that was last assigned in it, with that which it was a copy of.
        watch(&module, seed, |func, step, owners: &mut BTreeMap<usize, BTreeSet<Reg>>| {
            let (quad, colour) = (func.quad(step.quad), |reg: Reg| colours[&step.func][reg.index()]);
            for reg in quad.uses().filter(|&reg| step.reg(reg).is_some()) {
                let owners = colour(reg).and_then(|colour| owners.get(&colour));
                assert!(owners.is_none_or(|owners| owners.contains(&reg)), "seed {seed}: {reg}");
            }
            for (&reg, own) in quad.defs.iter().filter_map(|reg| Some((reg, colour(*reg)?))) {
                let source =
                    quad.as_copy().and_then(|(_, source)| source.reg()).filter(|&it| colour(it) == Some(own));
                let sharers = source.map(|source| owners.remove(&own).unwrap_or([source].into()));
                owners.insert(own, sharers.into_iter().flatten().chain([reg]).collect());
            }
        });
    }
    assert!(spills > 100, "{spills}");
}

#[test]
fn post_dominators_are_on_every_path_to_the_exit() {
    for_all(|seed, func, cx| {
        let cfg = cx.analysis::<Cfg>(func);
        let found = PostDominators::new(func, &cfg);
        for avoided in func.blocks() {
            // The blocks from which some path leaves the function without it.
            let mut work = Vec::from_iter(func.blocks().filter(|&it| cfg.successors(it).is_empty()));
            let mut escaping = BTreeSet::new();
            while let Some(block) = work.pop() {
                if block != avoided && escaping.insert(block) {
                    work.extend(cfg.predecessors(block));
                }
            }
            for block in func.blocks().filter(|&block| found.reaches_exit(block)) {
                assert_eq!(found.tree.dominates(avoided, block), !escaping.contains(&block), "seed {seed}");
            }
        }
        let dependences = found.control_dependences(usize::MAX).unwrap();
        for (block, branch) in func.blocks().flat_map(|block| func.blocks().map(move |it| (block, it))) {
            let is_certain_after_an_edge =
                cfg.successors(branch).iter().any(|&it| found.tree.dominates(block, it));
            let is_dependent =
                is_certain_after_an_edge && (block == branch || !found.tree.dominates(block, branch));
            assert_eq!(dependences[block].contains(&branch), is_dependent, "seed {seed}");
        }
    });
}

/// What a call has seen so far: the quad that ran last, with the value that its result should have.
type Expected = Option<(Reg, Option<Value>)>;

#[test]
fn induction_variables_have_their_values_in_real_runs() {
    let mut checked = 0;
    for (seed, module) in programs().take(150) {
        let found = BTreeMap::from_iter(each_function(&module, |func, cx| {
            let loops = cx.analysis::<Loops>(func);
            let variables = loops.iter().flat_map(|id| induction_variables(func, loops.blocks(id)));
            BTreeMap::from_iter(variables.map(|it| (it.quad, it)))
        }));
        watch(&module, seed, |func, step, expected: &mut Expected| {
            if let Some((reg, Some(value))) = expected.take() {
                assert_eq!(step.reg(reg), Some(value), "seed {seed}");
                checked += 1;
            }
            *expected = found[&step.func].get(&step.quad).map(|it| {
                let value = |Polynomial(terms): &Polynomial| {
                    terms.iter().try_fold(0i64, |sum, (product, &coefficient)| {
                        let term = product
                            .iter()
                            .try_fold(coefficient, |term, &reg| Some(term.wrapping_mul(integer(step, reg)?)));
                        Some(sum.wrapping_add(term?))
                    })
                };
                let total = || {
                    Some(
                        value(&it.factor)?
                            .wrapping_mul(integer(step, it.base)?)
                            .wrapping_add(value(&it.offset)?),
                    )
                };
                (it.reg, total().map(|total| Const::integer(func.type_of(it.reg), total).into()))
            });
        });
    }
    assert!(checked > 1000, "{checked}");
}

#[test]
fn registers_that_share_a_dag_node_are_equal_in_real_runs() {
    let mut checked = 0;
    for (seed, module) in programs().take(150) {
        let dags = BTreeMap::from_iter(each_function(&module, |func, cx| {
            let table = cx.analysis::<Expressions>(func);
            BTreeMap::from_iter(func.blocks().map(|it| (func.terminator(it).id, value_dag(func, &table, it))))
        }));
        watch(&module, seed, |_, step, ()| {
            for pair in
                dags[&step.func].get(&step.quad).into_iter().flatten().flat_map(|node| node.names.windows(2))
            {
                assert_eq!(step.reg(pair[0]), step.reg(pair[1]), "seed {seed}");
                checked += 1;
            }
        });
    }
    assert!(checked > 1000, "{checked}");
}

/// Two references that are equal in a run point into one object, so the analysis must let them share one.
#[test]
fn equal_references_share_a_target() {
    let (mut equal, mut told_apart) = (0, 0);
    for (seed, module) in programs().take(150) {
        let solutions: BTreeMap<_, Solution<PointsTo>> =
            each_function(&module, |func, _| solve(PointsTo::new(func), func, &Cfg::new(func)))
                .into_iter()
                .collect();
        let mut seen = BTreeSet::new();
        watch(&module, seed, |func, step, ()| {
            let (solution, block) = (&solutions[&step.func], func.block_of(step.quad));
            if func.first_quad(block) != Some(step.quad)
                || func.landing(block).is_some()
                || !seen.insert((step.func, block))
            {
                return;
            }
            let live = solve(Liveness, func, &Cfg::new(func)).block_in(func, block);
            let is_set = |reg: &Reg| {
                live.contains(reg.index()) && step.reg(*reg).is_some_and(|it| !matches!(it, Value::Const(_)))
            };
            let pointers = Vec::from_iter(solution.analysis().pointers.iter().copied().filter(is_set));
            let targets =
                |reg: Reg| solution.analysis().targets(solution.entering(block), &[Operand::from(reg)]);
            for (&a, &b) in pointers.iter().flat_map(|a| pointers.iter().map(move |b| (a, b))) {
                let share = targets(a).first_shared_from(&targets(b), 0).is_some();
                assert!(share || step.reg(a) != step.reg(b), "seed {seed}: {a} and {b}");
                (equal, told_apart) = (
                    equal + usize::from(a != b && step.reg(a) == step.reg(b)),
                    told_apart + usize::from(!share),
                );
            }
        });
    }
    assert!(equal > 50 && told_apart > 50, "{equal}, {told_apart}");
}

/// The most by which any path from the entry to an exit computes `weight` more often in `after` than in `before`.
/// Blocks that are new in `after` lie on edges of `before`.
fn worst_path(before: &Function, after: &Function, weight: impl Fn(&Function, QuadId) -> i64) -> i64 {
    let total = |func: &Function, block| match func.has_block(block) {
        true => func.quads(block).map(|quad| weight(func, quad.id)).sum(),
        false => 0,
    };
    let (cfg, mut longest) = (Cfg::new(after), BTreeMap::from([(after.entry(), 0)]));
    let gain = |block| total(after, block) - total(before, block);
    // Bellman and Ford. A cycle that gained would go on raising these, far past zero.
    for _ in 0..after.block_bound() + 20 {
        for &block in cfg.reverse_postorder() {
            let length = longest[&block] + gain(block);
            cfg.successors(block).iter().for_each(|&next| {
                _ = longest.entry(next).and_modify(|it| *it = length.max(*it)).or_insert(length)
            });
        }
    }
    let exits = cfg.reverse_postorder().iter().filter(|&&block| cfg.successors(block).is_empty());
    exits.map(|&block| longest[&block] + gain(block)).max().unwrap_or(0)
}

#[test]
fn lcm_adds_no_computation_to_any_path() {
    let mut inserted = 0;
    for_all(|seed, func, cx| {
        let mut after = func.clone();
        quad_passes::FunctionPass::run(&Lcm, &mut after, cx);
        // The expressions that were inserted somewhere are those of the new quads that are no copies or jumps.
        let new = after.all_quads().filter(|it| {
            it.id.index() >= func.quad_bound() && matches!(it.op, Op::Compute(_) | Op::GetGlobal(_))
        });
        for model in new.map(|quad| quad_passes::analysis::Expression::of(&after, cx.decls(), quad)) {
            let is_it = |func: &Function, id| {
                let quad = func.quad(id);
                i64::from(
                    quad.def().is_some()
                        && quad_passes::analysis::Expression::of(func, cx.decls(), quad) == model,
                )
            };
            assert!(worst_path(func, &after, is_it) <= 0, "seed {seed}");
            inserted += 1;
        }
    });
    assert!(inserted > 100, "{inserted}");
}
