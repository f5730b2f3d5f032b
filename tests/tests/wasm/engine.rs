//! Running modules.

use wasmi::{Config, Engine, Error, Func, Instance, Linker, Module, Store, Val};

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
