//! Running modules.

use quad_ir::{Const, Type};
use wasmi::{Config, Engine, Error, F32, F64, Func, Instance, Linker, Module, Store, Val};

/// An engine with every feature that it has.
pub fn engine() -> Engine {
    let mut config = Config::default();
    config.wasm_custom_page_sizes(true).wasm_wide_arithmetic(true);
    Engine::new(&config)
}

/// Instantiates a module that imports nothing.
pub fn instantiate(binary: &[u8]) -> (Store<()>, Instance) {
    let mut store = Store::new(&engine(), ());
    let module = Module::new(store.engine(), binary).unwrap();
    let instance = Linker::new(store.engine()).instantiate_and_start(&mut store, &module).unwrap();
    (store, instance)
}

pub fn call<T>(store: &mut Store<T>, func: Func, arguments: &[Val]) -> Result<Vec<Val>, Error> {
    let mut results: Vec<_> = func.ty(&*store).results().iter().map(|&ty| Val::default_for_ty(ty)).collect();
    func.call(store, arguments, &mut results).map(|()| results)
}

/// What the export `f`, from an `i32` to an `i32`, gives for each argument.
pub fn run(binary: &[u8], arguments: &[i32]) -> Vec<i32> {
    let (mut store, instance) = instantiate(binary);
    let func = instance.get_typed_func::<i32, i32>(&store, "f").unwrap();
    arguments.iter().map(|&argument| func.call(&mut store, argument).unwrap()).collect()
}

/// The bits of a number, and whether a reference is not null.
pub fn bits(value: &Val) -> u128 {
    match value {
        Val::I32(it) => (*it as u32).into(),
        Val::I64(it) => (*it as u64).into(),
        Val::F32(it) => it.to_bits().into(),
        Val::F64(it) => it.to_bits().into(),
        Val::V128(it) => it.as_u128(),
        Val::FuncRef(it) => (!it.is_null()).into(),
        Val::ExternRef(it) => (!it.is_null()).into(),
    }
}

/// The engine's value for a constant of the IR.
pub fn value(constant: Const) -> Val {
    match (constant.ty(), constant.bits()) {
        (Type::LONG, bits) => Val::I64(bits as i64),
        (Type::FLOAT, bits) => Val::F32(F32::from_bits(bits as u32)),
        (Type::DOUBLE, bits) => Val::F64(F64::from_bits(bits)),
        (_, bits) => Val::I32(bits as i32),
    }
}

/// The constant of type `ty` for one of the engine's values.
pub fn constant(ty: Type, value: &Val) -> Const {
    assert!(ty != Type::BOOL || bits(value) < 2, "{value:?} is no `bool`");
    Const::from_bits(ty, bits(value) as u64)
}

/// Makes all NaNs equal, since their payloads are free.
pub fn one_nan(constant: Const) -> Const {
    if constant.as_floating().is_some_and(f64::is_nan) { Const::double(f64::NAN) } else { constant }
}
