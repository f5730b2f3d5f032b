//! Programs that no reader of WebAssembly would make: irreducible loops, `bool` and `char` variables, and
//! registers that are unset on some paths. Each does in WebAssembly what it does in the interpreter.

use quad_driver::fuzz::{self, Features};
use quad_ir::interp::{Interpreter, Outcome, Value};
use quad_ir::{Const, Export, Global, GlobalSource, Init, Item, Module, Op, Operand, Operator, Place, Type};
use quad_wasm::WriteOptions;

use crate::engine;

const DIGEST: &str = "digest of the output";

#[test]
fn random_programs_do_what_the_interpreter_does() {
    let common =
        "int,long,chars,operators,loops,irreducible,switches,calls,tail-calls,results,globals,traps,unset";
    // Not both at once: memory would show the payload of a NaN, which is free.
    let features = ["floats", "linear"].map(|extra| format!("{common},{extra}").parse::<Features>().unwrap());
    let mut compared = 0;
    for seed in crate::seeds() {
        let mut module = fuzz::generate(seed, features[seed as usize / 2 % 2]);
        digest_output(&mut module);
        for passes in ["O0", ["O2", "Os"][seed as usize % 2]] {
            crate::optimise(&mut module, passes);
            for call in fuzz::invocations(&module, seed) {
                let context = format!("seed {seed} at {passes}");
                compared +=
                    usize::from(compare(&module, &call.function, &call.arguments, passes == "Os", &context));
            }
        }
    }
    assert!(compared > crate::seeds().count(), "{compared}");
}

/// Makes each `print` mix its operands into a global instead.
pub fn digest_output(module: &mut Module) {
    let source = GlobalSource::Defined(Init::Const(Const::long(0)));
    let global =
        module.decls.globals.push(Global { name: DIGEST.into(), ty: Type::LONG, mutable: true, source });
    module.decls.exports.push(Export { name: DIGEST.into(), item: Item::Global(global) });
    let is_entry = |decl: &&mut quad_ir::FuncDecl| decl.name == "main";
    module.decls.functions.values_mut().filter(is_entry).for_each(|decl| decl.exported = true);
    for (_, func) in module.functions_mut() {
        for id in func.quad_ids() {
            if func.op(id) != Op::Print {
                continue;
            }
            let (digest, number) = (func.add_reg(Type::LONG), func.add_reg(Type::LONG));
            for operand in func.quad(id).operands.to_vec() {
                let convert =
                    if func.type_of(operand).is_floating() { Operator::ToLongSat } else { Operator::ToLong };
                let place = Place::Before(id);
                func.insert(place, Op::Compute(convert), &[number], &[operand]);
                func.insert(place, Op::GetGlobal(global), &[digest], &[]);
                func.insert(
                    place,
                    Op::Compute(Operator::Mul),
                    &[digest],
                    &[digest.into(), Operand::long(31)],
                );
                func.insert(place, Op::Compute(Operator::Add), &[digest], &[digest.into(), number.into()]);
                func.insert(place, Op::SetGlobal(global), &[], &[digest.into()]);
            }
            func.remove(id);
        }
    }
}

/// Runs a function both ways. Gives whether the interpreter got far enough for a comparison.
pub fn compare(module: &Module, name: &str, arguments: &[Value], small: bool, context: &str) -> bool {
    let id = module.decls.function_named(name).unwrap();
    let run = Interpreter::new(module).run(id, arguments);
    let constant = |value: &Value| match *value {
        Value::Const(it) => it,
        ref other => panic!("{other:?} is no machine value"),
    };
    let expected: Option<Vec<_>> = match &run.outcome {
        Outcome::Returned(values) => {
            Some(values.iter().flatten().map(constant).map(engine::one_nan).collect())
        }
        Outcome::Trapped(_) => None,
        _ => return false,
    };

    let (mut store, instance) = engine::instantiate(&crate::write(
        module,
        WriteOptions { small, strip: false, ..WriteOptions::default() },
    ));
    let export = module.decls.exports.iter().find(|it| it.item == Item::Func(id)).map_or(name, |it| &it.name);
    let arguments: Vec<_> = arguments.iter().map(constant).map(engine::value).collect();
    let func = instance.get_func(&store, export).unwrap();
    let found = engine::call(&mut store, func, &arguments).ok().map(|results| {
        let typed = module.decls.signature(id).results.iter().zip(&results);
        typed.map(|(&ty, value)| engine::one_nan(engine::constant(ty, value))).collect()
    });
    assert_eq!(found, expected, "{context}");
    let digest = instance.get_global(&store, DIGEST).unwrap().get(&store);
    let digest = (DIGEST.to_owned(), Some(engine::constant(Type::LONG, &digest).into()));
    assert!(run.state().globals.contains(&digest), "{context}: the output differs");
    true
}
