//! Holds the analysis against real runs, through the interpreter's hook.

use quad_driver::fuzz::{Features, generate, invocations};
use quad_ir::interp::{Interpreter, Step, Value};
use quad_ir::{Cfg, EntityRef, Type, text};
use quad_passes::dataflow::solve;
use quad_passes::pipeline::{Pipeline, RunOptions};

use super::{ANY, Intervals, registry};

#[test]
fn every_value_of_a_run_is_in_its_range() {
    let mut bounded_values = 0;
    for seed in 0..150 {
        let module = generate(seed, Features::ALL);
        let solve_body = |func| solve(Intervals, func, &Cfg::new(func));
        let solutions: Vec<_> =
            module.decls.functions.keys().map(|id| module.body(id).map(solve_body)).collect();
        let mut check = |step: &Step<'_>| {
            let (func, solution) = module.body(step.func).zip(solutions[step.func.index()].as_ref()).unwrap();
            let ranges = solution.before(func, step.quad).expect("a quad that runs is reachable");
            for reg in func.quad(step.quad).uses().filter(|&reg| func.type_of(reg) == Type::INT) {
                let Some(Value::Const(value)) = step.reg(reg) else { continue };
                let (low, high) = ranges[reg.index()];
                assert!(value.as_integer().is_none_or(|it| (low..=high).contains(&it)), "seed {seed}: {reg}");
                bounded_values += usize::from((low, high) != ANY);
            }
        };
        for call in invocations(&module, seed) {
            let mut interpreter = Interpreter::new(&module).limits(call.limits);
            for array in call.arrays {
                interpreter.array(array);
            }
            interpreter.run_with_hook(
                module.decls.function_named(&call.function).unwrap(),
                &call.arguments,
                &mut check,
            );
        }
    }
    assert!(bounded_values > 1000, "only {bounded_values} values had a bound to check");
}

#[test]
fn a_bounds_check_in_a_counted_loop_goes() {
    let source =
        "i = 0\ntop: if i >= 10 goto done\nif i < 0 goto bad\nprint i\ni = i + 1\ngoto top\nbad: trap\ndone:";
    let mut module = text::parse(source).unwrap();
    let pipeline = Pipeline::parse("fold-branches,simplify-cfg", &registry()).unwrap();
    pipeline.run(&mut module, RunOptions::default()).unwrap();
    let result = text::print(&module);
    assert!(!result.contains("trap") && result.contains("10"), "{result}");
}
