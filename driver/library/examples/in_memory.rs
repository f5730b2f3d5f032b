//! Optimises a module, and makes its tables and its page, without touching a file. CI runs this as WebAssembly.

use quad_library::page::Page;
use quad_library::tables::{Style, Tables, chosen_functions};
use quad_library::{Format, Source, WasmOptions, WriteOptions, optimise_wasm, parse_pipeline};
use quad_passes::pipeline::Progress;
use quad_passes::report::Limit;
use quad_passes::{Registry, Settings};

const TEXT: &str = r#"(module (func (export "f") (param i32) (result i32)
    (if (result i32) (local.get 0) (then (i32.mul (i32.const 6) (i32.const 7))) (else (local.get 0)))))"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let source = Source::new("f.wat", TEXT.into(), None)?;
    let module = source.read()?;
    let binary =
        Format::Wasm.write(&module, WriteOptions::default()).map_err(|errors| source.error(errors))?;
    let small = optimise_wasm(&binary, &WasmOptions { pipeline: "Os".to_owned(), ..WasmOptions::default() })?;
    assert!(quad_ir::text::print(&Source::new("small.wasm", small.bytes, None)?.read()?).contains("42"));
    assert!(optimise_wasm(b"\0asm", &WasmOptions::default()).is_err());

    let (registry, settings, progress) = (Registry::builtin(), Settings::default(), Progress::default());
    let functions = chosen_functions(&module, &[])?;
    let tables = Tables {
        analysis: *registry.analysis("liveness").ok_or("liveness is built in")?,
        request: Default::default(),
        max_facts: Limit::DEFAULT_FACTS,
        style: Style::Json,
        width: 100,
        has_colour: false,
    };
    assert!(tables.lay_out(&module, &functions, settings, "", &progress)?.concat().contains(r#""in":["#));

    let (pipeline, analyses) = (&parse_pipeline("O2", &registry)?, &[tables.analysis]);
    let page = Page { file: "f.wat", pipeline, settings, analyses, max_quads: 1000 };
    assert!(page.html(module, &functions, &progress)?.0.contains(r#""drawing":{"#));
    Ok(())
}
