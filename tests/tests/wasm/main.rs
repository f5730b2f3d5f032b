//! WebAssembly in and out. Behaviour is checked on `wasmi`, an engine that shares no code with the writer.

mod components;
mod engine;
mod engines;
mod exceptions;
mod growth;
mod limits;
mod modules;
mod objects;
mod operators;
mod programs;
mod scale;
mod smith;
mod spec;
mod text_format;
mod writer;

use quad_ir::{Diagnostic, Module, Origin, text};
use quad_passes::pipeline::{Pipeline, RunOptions};
use quad_passes::{Registry, Settings};
use quad_wasm::WriteOptions;

/// A way from a binary to a binary.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    /// Through a pipeline.
    Passes(&'static str),
    /// The same, to `try_table`.
    Exnref(&'static str),
    /// Through a pipeline, in a closed world.
    Closed(&'static str),
    /// Through `.quad` text.
    Text,
}

/// A binary that has been along a route.
struct Trip {
    binary: Vec<u8>,
    functions: usize,
    untranslated: usize,
}

impl Route {
    /// Gives the reader's errors. Any later fault panics.
    fn take(self, binary: &[u8]) -> Result<Trip, Vec<Diagnostic>> {
        let (mut module, _) = quad_wasm::read(binary)?;
        quad_ir::verify(&module).expect("the reader's module verifies");
        let origins = module.decls.functions.values().map(|decl| &decl.origin);
        let untranslated = origins.filter(|origin| matches!(origin, Origin::Untranslated(_))).count();
        let functions = untranslated + module.functions().count();
        match self {
            Route::Text => module = text::parse(&text::print(&module)).expect("printed text parses"),
            Route::Passes(passes) => optimise(&mut module, passes),
            Route::Closed(passes) => {
                optimise_with(&mut module, passes, Settings { closed_world: true, ..Settings::default() })
            }
            Route::Exnref(passes) => {
                quad_wasm::emit_exnref(&mut module);
                optimise(&mut module, passes);
            }
        }
        let options = WriteOptions {
            small: matches!(self, Route::Passes("Os") | Route::Exnref("Os") | Route::Closed("Os")),
            closed_world: matches!(self, Route::Closed(_)),
            ..WriteOptions::default()
        };
        Ok(Trip { binary: write(&module, options), functions, untranslated })
    }
}

/// The random cases to run: `QUAD_WASM_CASES` of them, from `QUAD_WASM_SEED` on.
fn seeds() -> std::ops::Range<u64> {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = setting("QUAD_WASM_SEED", 0);
    first..first + setting("QUAD_WASM_CASES", 300)
}

fn optimise(module: &mut Module, passes: &str) {
    optimise_with(module, passes, Settings::default());
}

fn optimise_with(module: &mut Module, passes: &str, settings: Settings) {
    let pipeline = Pipeline::parse(passes, &Registry::builtin()).unwrap();
    let settings = Settings { costs: quad_wasm::costs(module), ..settings };
    pipeline.run(module, RunOptions { settings, ..RunOptions::default() }).unwrap();
}

/// Writes a module, and validates the result.
fn write(module: &Module, options: WriteOptions) -> Vec<u8> {
    let binary = quad_wasm::write(module, &options).expect("the module can be written");
    let mut validator = wasmparser::Validator::new_with_features(wasmparser::WasmFeatures::all());
    validator.validate_all(&binary).expect("the output is valid");
    binary
}
