//! Modules from `wasm-smith`, with GC and exceptions. Their imports throw, call back, and are sometimes one thing twice.

use std::convert::Infallible;
use std::sync::LazyLock;

use wasm_encoder::reencode::{self, Reencode};
use wasm_encoder::{CodeSection, ExportKind, ExportSection, Instruction};
use wasm_smith::Config;
use wasmparser::{ExportSectionReader, FunctionBody, Operator, Parser};

use super::campaign::{FUEL, compare};
use super::session::Engine;
use crate::Route::{Closed, Passes, Text};

#[test]
#[ignore = "needs V8 and Wasmtime"]
fn modules_behave_the_same() {
    let routes = [Passes("O0"), Passes("O2"), Closed("O2"), Passes("Os"), Closed("Os"), Text];
    compare(generate, &routes, &[Engine::V8, Engine::Wasmtime]);
}

fn generate(seed: u64) -> Vec<u8> {
    static IMPORTS: LazyLock<Vec<u8>> =
        LazyLock::new(|| wat::parse_str(include_str!("imports.wat")).unwrap());
    let (mut random, base) = (fastrand::Rng::with_seed(!seed), crate::smith::runnable(seed));
    use wasm_smith::InstructionKind::*;
    // With all kinds of instruction, few are on objects or exceptions.
    let focused =
        wasm_smith::InstructionKinds::new(&[NumericInt, Variable, Control, Parametric, Reference, Aggregate]);
    let config = Config {
        available_imports: Some(IMPORTS.clone()),
        allowed_instructions: if random.bool() { focused } else { base.allowed_instructions },
        allow_floats: true,
        export_everything: random.bool(),
        min_exports: 4,
        max_exports: 8,
        max_imports: 20,
        min_types: 8,
        max_types: 16,
        min_funcs: 7,
        max_funcs: 10,
        max_tags: 7,
        max_instructions: 300,
        max_memories: 3,
        max_tables: 3,
        memory_max_size_required: true,
        table_max_size_required: true,
        limit_arrays_in_const_exprs: true,
        bulk_memory_enabled: true,
        exceptions_enabled: true,
        gc_enabled: true,
        multi_value_enabled: true,
        reference_types_enabled: true,
        wide_arithmetic_enabled: false,
        ..base
    };
    let (binary, fuel) = crate::smith::generate_with_fuel(seed, config);
    let mut module = wasm_encoder::Module::new();
    Tamer { fuel }.parse_core_module(&mut module, Parser::new(0), &binary).unwrap();
    module.finish()
}

/// Exports the global that holds a module's fuel, and keeps its arrays short.
struct Tamer {
    fuel: u32,
}

type Tamed = Result<(), reencode::Error<Infallible>>;

impl Reencode for Tamer {
    type Error = Infallible;

    fn parse_export_section(
        &mut self,
        exports: &mut ExportSection,
        section: ExportSectionReader<'_>,
    ) -> Tamed {
        exports.export(FUEL.0, ExportKind::Global, self.fuel);
        reencode::utils::parse_export_section(self, exports, section)
    }

    fn parse_function_body(&mut self, code: &mut CodeSection, body: FunctionBody<'_>) -> Tamed {
        let mut function = self.new_function_with_parsed_locals(&body)?;
        for operator in body.get_operators_reader()? {
            let operator = operator?;
            if matches!(operator, Operator::ArrayNew { .. } | Operator::ArrayNewDefault { .. }) {
                function.instruction(&Instruction::I32Const(63)).instruction(&Instruction::I32And);
            }
            function.instruction(&self.instruction(operator)?);
        }
        code.function(&function);
        Ok(())
    }
}
