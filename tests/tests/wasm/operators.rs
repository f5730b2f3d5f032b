//! Every operator of the IR, on every machine type, computes in WebAssembly what the evaluator says.

use quad_ir::{Builder, Const, Function, Module, Operand, Operator, Type, eval};
use quad_wasm::WriteOptions;

use crate::engine;

const TYPES: [Type; 6] = [Type::INT, Type::LONG, Type::FLOAT, Type::DOUBLE, Type::BOOL, Type::CHAR];

fn samples(ty: Type) -> Vec<Const> {
    let integers = [0, 1, -1, 7, -65, 64, 200, 0xd800, 0x11_0000, i32::MIN.into(), i64::MIN, i64::MAX];
    let floats = [0.0, -0.0, 0.1, -7.5, 3.0, 2.5e9, -1e30, 1e300, 5e-324, 1e-40, f64::INFINITY, f64::NAN];
    match ty {
        Type::FLOAT => floats.map(|it| Const::float(it as f32)).into(),
        Type::DOUBLE => floats.map(Const::double).into(),
        Type::BOOL => [false, true].map(Const::bool).into(),
        Type::CHAR => ['\0', 'a', char::MAX].map(Const::char).into(),
        _ => integers.map(|it| Const::integer(ty, it)).into(),
    }
}

#[test]
fn each_agrees_with_the_evaluator() {
    let mut checked = 0;
    for &operator in Operator::ALL.iter().filter(|&&it| it != Operator::Select) {
        for ty in TYPES.into_iter().filter(|&ty| operator.info().accepts.contains(ty)) {
            checked += check(operator, ty, false) + check(operator, ty, true);
        }
    }
    assert!(checked > 20_000, "{checked}");
}

/// Checks a function for each constant last operand, and one where that is a parameter.
fn check(operator: Operator, ty: Type, small: bool) -> usize {
    let (mut module, samples) = (Module::default(), samples(ty));
    let lasts: Vec<_> = samples.iter().copied().map(Some).chain([None]).collect();
    for (index, last) in lasts.iter().enumerate() {
        let mut func = Function::new();
        let mut operands: [Operand; 2] = [func.add_param(ty).into(), func.add_param(ty).into()];
        operands[1] = last.map_or(operands[1], |value| func.literal(value));
        let mut build = Builder::new(&mut func);
        let result = build.compute(operator, &operands[2 - operator.info().arity..]);
        build.ret(&[result.into()]);
        let id = module.define(&index.to_string(), &[operator.result_type(ty)], func);
        module.decls.functions[id].exported = true;
    }
    if small {
        // The notes of a module that used no optional instruction.
        module.decls.custom_sections = quad_wasm::read_text("(module)").unwrap().0.decls.custom_sections;
        let export = |(id, decl): (_, &quad_ir::FuncDecl)| quad_ir::Export {
            name: decl.name.clone(),
            item: quad_ir::Item::Func(id),
        };
        module.decls.exports = module.decls.functions.iter().map(export).collect();
    }
    let (mut store, instance) = engine::instantiate(&crate::write(
        &module,
        WriteOptions { small, strip: true, ..WriteOptions::default() },
    ));

    let mut checked = 0;
    for (index, last) in lasts.iter().enumerate() {
        let func = instance.get_func(&store, &index.to_string()).unwrap();
        for &b in last.as_ref().map_or(&samples[..], std::slice::from_ref) {
            for &a in &samples {
                let expected = eval::fold(operator, &[a, b][2 - operator.info().arity..]);
                let found = engine::call(&mut store, func, &[a, b].map(engine::value)).ok();
                let found = found.map(|results| engine::constant(operator.result_type(ty), &results[0]));
                assert_eq!(
                    found.map(engine::one_nan),
                    expected.map(engine::one_nan),
                    "{operator:?} of {a:?}, {b:?}"
                );
                checked += 1;
            }
        }
    }
    checked
}
