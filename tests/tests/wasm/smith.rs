//! Random modules from `wasm-smith` behave the same before and after.
//! A failing one is left in the temporary directory.

use std::hash::{Hash, Hasher};

use arbitrary::Unstructured;
use wasm_smith::{Config, InstructionKind, InstructionKinds};
use wasmi::{Extern, F32, F64, Linker, Store, StoreLimits, StoreLimitsBuilder, TrapCode, Val, ValType};
use wasmparser::{Validator, WasmFeatures};

use crate::{Route, engine, seeds};

const ROUTES: [Route; 5] =
    [Route::Passes("O0"), Route::Passes("O1"), Route::Passes("O2"), Route::Passes("Os"), Route::Text];

#[test]
fn behaviour_is_kept() {
    let (mut returns, mut traps) = (0, 0);
    for seed in seeds() {
        let original = generate(seed, runnable(seed));
        let expected = observe(&original, seed);
        returns += expected.iter().filter(|it| matches!(it, Event::Returned(..))).count();
        traps += expected.iter().filter(|it| matches!(it, Event::Trapped(_))).count();
        for route in ROUTES {
            let blame = Blame { seed, route, original: &original };
            let result = route.take(&original).unwrap().binary;
            // Running out of call stack is not kept, so the comparison ends there.
            let found = observe(&result, seed);
            assert_eq!(found.is_empty(), expected.is_empty());
            let mut pairs = expected.iter().zip(found);
            let difference = pairs.find(|(before, after)| *before != after || *after == Event::Exhausted);
            if let Some((before, after)) = difference {
                assert!(
                    *before == Event::Exhausted || after == Event::Exhausted,
                    "{before:?} became {after:?}"
                );
            }
            assert_uses_no_new_feature(&original, &result);
            drop(blame);
        }
    }
    println!(
        "{} modules on {} routes: {returns} calls returned, {traps} trapped",
        seeds().count(),
        ROUTES.len()
    );
    assert!(returns > traps / 4, "too few calls get far");
}

#[test]
fn modules_with_gc_and_exceptions_stay_valid() {
    let mut untranslated = 0;
    for seed in seeds().step_by(3) {
        let config = Config {
            max_memories: 3,
            max_tables: 3,
            min_funcs: 2,
            min_types: 2,
            custom_page_sizes_enabled: true,
            gc_enabled: seed % 2 == 0,
            ..Config::default()
        };
        let original = generate(seed, config);
        for route in [Route::Passes("O2"), Route::Passes("Os"), Route::Closed("Os"), Route::Text] {
            let _blame = Blame { seed, route, original: &original };
            untranslated += route.take(&original).unwrap().untranslated;
        }
    }
    assert_eq!(untranslated, 0);
}

/// Says which case was running if a panic drops it.
pub struct Blame<'a> {
    pub seed: u64,
    pub route: Route,
    pub original: &'a [u8],
}

impl Blame<'_> {
    pub fn save(&self) -> std::path::PathBuf {
        let path = std::env::temp_dir().join(format!("quad-smith-{}.wasm", self.seed));
        _ = std::fs::write(&path, self.original);
        path
    }
}

impl Drop for Blame<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("seed {} failed on {:?}; see {}", self.seed, self.route, self.save().display());
        }
    }
}

/// What the engine can run, in several mixes, since one with everything seldom gets far.
pub fn runnable(seed: u64) -> Config {
    use InstructionKind::*;
    let mut random = fastrand::Rng::with_seed(seed);
    let (is_modern, is_plain) = (random.bool(), random.bool());
    let plain = InstructionKinds::new(&[NumericInt, Variable, Control, MemoryInt, Parametric]);
    Config {
        allow_start_export: seed.is_multiple_of(8),
        allowed_instructions: if is_plain { plain } else { InstructionKinds::all() },
        allow_floats: !is_plain,
        canonicalize_nans: true,
        disallow_traps: random.bool(),
        export_everything: true,
        max_imports: 0,
        min_types: 2,
        min_funcs: 2,
        max_funcs: 8,
        max_globals: 8,
        max_instructions: 600,
        min_memories: 1,
        max_memories: if is_modern { 2 } else { 1 },
        max_tables: if is_modern { 2 } else { 1 },
        max_memory32_bytes: 1 << 17,
        max_memory64_bytes: 1 << 17,
        max_table_elements: 100,
        max_data_segments: 2,
        max_element_segments: 3,
        bulk_memory_enabled: is_modern,
        extended_const_enabled: is_modern && seed.is_multiple_of(4),
        memory64_enabled: is_modern,
        multi_value_enabled: is_modern,
        reference_types_enabled: is_modern,
        saturating_float_to_int_enabled: is_modern,
        sign_extension_ops_enabled: is_modern,
        simd_enabled: is_modern && !is_plain,
        tail_call_enabled: is_modern,
        wide_arithmetic_enabled: is_modern,
        compact_imports_enabled: false,
        exceptions_enabled: false,
        gc_enabled: false,
        relaxed_simd_enabled: false,
        threads_enabled: false,
        ..Config::default()
    }
}

fn generate(seed: u64, config: Config) -> Vec<u8> {
    generate_with_fuel(seed, config).0
}

/// Gives a module, and the index of the global that makes it terminate.
pub fn generate_with_fuel(seed: u64, config: Config) -> (Vec<u8>, u32) {
    let (mut random, mut entropy) = (fastrand::Rng::with_seed(seed), vec![0; 12_000]);
    let attempt = |_| {
        random.fill(&mut entropy);
        wasm_smith::Module::new(config.clone(), &mut Unstructured::new(&entropy)).ok()
    };
    let mut module = (0..20).find_map(attempt).expect("some choices suit the configuration");
    let fuel = module.ensure_termination(300).unwrap();
    (module.to_bytes(), fuel)
}

/// One call, with a hash of the memories, globals and tables after it. Which trap is reported is free.
#[derive(Debug, PartialEq)]
enum Event {
    NotInstantiated,
    Returned(Vec<u128>, u64),
    Trapped(u64),
    Exhausted,
}

/// Calls each function three times, on an instance of its own, since one endless loop uses up all the fuel.
fn observe(binary: &[u8], seed: u64) -> Vec<Event> {
    let module = wasmi::Module::new(&engine::engine(), binary).unwrap();
    let mut exports: Vec<_> = module.exports().map(|it| (it.name(), it.ty().func().is_some())).collect();
    exports.sort_unstable();
    let is_exhausted = |error: &wasmi::Error| error.as_trap_code() == Some(TrapCode::StackOverflow);
    let (mut random, mut events) = (fastrand::Rng::with_seed(seed), Vec::new());
    for &(name, _) in exports.iter().filter(|&&(_, is_function)| is_function) {
        let limits = StoreLimitsBuilder::new().memory_size(1 << 18).table_elements(1000).build();
        let mut store = Store::new(module.engine(), limits);
        store.limiter(|limits| limits);
        let instance = match Linker::new(module.engine()).instantiate_and_start(&mut store, &module) {
            Ok(instance) => instance,
            Err(error) if is_exhausted(&error) => return vec![Event::Exhausted],
            Err(_) => return vec![Event::NotInstantiated],
        };
        let items: Vec<_> = exports.iter().map(|it| instance.get_export(&store, it.0).unwrap()).collect();
        let func = instance.get_func(&store, name).unwrap();
        for _ in 0..3 {
            let arguments: Vec<_> =
                func.ty(&store).params().iter().map(|&ty| argument(ty, &mut random)).collect();
            events.push(match engine::call(&mut store, func, &arguments) {
                Ok(results) => {
                    Event::Returned(results.iter().map(engine::bits).collect(), state(&store, &items))
                }
                Err(error) if is_exhausted(&error) => Event::Exhausted,
                Err(_) => Event::Trapped(state(&store, &items)),
            });
        }
    }
    events
}

fn argument(ty: ValType, random: &mut fastrand::Rng) -> Val {
    let number = [0, 1, -1, random.i64(0..100), random.i64(..)][random.usize(..5)];
    match ty {
        ValType::I32 => Val::I32(number as i32),
        ValType::I64 => Val::I64(number),
        ValType::F32 => Val::F32(F32::from_float(number as f32 / 4.0)),
        ValType::F64 => Val::F64(F64::from_float(number as f64 / 4.0)),
        ValType::V128 => Val::V128((number as u128).into()),
        _ => Val::default_for_ty(ty),
    }
}

fn state(store: &Store<StoreLimits>, exports: &[Extern]) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    for export in exports {
        match export {
            Extern::Memory(memory) => memory.data(store).hash(&mut hasher),
            Extern::Global(global) => engine::bits(&global.get(store)).hash(&mut hasher),
            Extern::Table(table) => {
                (0..table.size(store))
                    .for_each(|at| table.get(store, at).map(|it| it.is_null()).hash(&mut hasher));
            }
            Extern::Func(_) => {}
        }
    }
    hasher.finish()
}

fn assert_uses_no_new_feature(original: &[u8], result: &[u8]) {
    let is_valid = |binary| Validator::new_with_features(WasmFeatures::WASM1).validate_all(binary).is_ok();
    assert!(is_valid(result) || !is_valid(original), "the result needs more than WebAssembly 1.0");
}
