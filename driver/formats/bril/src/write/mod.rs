//! Writing. Bril executes every `const` and `jmp`, so where they go decides how fast the result is.
//!
//! First `state` replaces what concerns the whole program, such as globals. Then each function stays in
//! quads while it is brought closer to Bril:
//!
//! 1. `legalise` and `expand` leave only Bril's types and operations, but with literal operands still.
//! 2. `layout` orders and copies blocks so that few jumps are executed.
//! 3. `share` drops what step 1 computed twice, and `constants` gives each literal a variable.
//! 4. `literals` computes the values that a `const` cannot hold.
//! 5. `emit` lists the instructions, which `syntax` spells as text or as JSON.
//!
//! A function that is Bril already, with nothing to expand, never executes more than it did. Any other
//! is arranged by the estimated frequencies of its blocks.

mod constants;
mod emit;
mod expand;
mod flow;
mod layout;
mod legalise;
mod literals;
mod share;
mod state;
mod syntax;
mod target;

use quad_ir::{Diagnostic, FuncId, Function, Module};

use flow::Flow;
use syntax::{Json, Syntax, Text};
use target::Target;

/// Past this many, more errors would not help.
const MAX_ERRORS: usize = 20;

/// Writes a verified module as Bril text, or says what in it Bril cannot express.
pub fn write_text(module: &Module) -> Result<String, Vec<Diagnostic>> {
    write::<Text>(module)
}

/// Writes a verified module as Bril JSON, or says what in it Bril cannot express.
pub fn write_json(module: &Module) -> Result<String, Vec<Diagnostic>> {
    write::<Json>(module)
}

fn write<S: Syntax>(module: &Module) -> Result<String, Vec<Diagnostic>> {
    let lowered = state::lower(module);
    let mut target = Target::new(lowered.as_ref().unwrap_or(module), S::name).map_err(|error| vec![error])?;
    let mut syntax = S::default();
    let mut errors: Vec<Diagnostic> = Vec::new();
    while let Some((id, source)) = target.next_function() {
        match prepare(&mut target, id, source) {
            Ok(func) => emit::function(&mut syntax, &target, id, &func),
            Err(found) => {
                for error in found {
                    if errors.len() < MAX_ERRORS && errors.iter().all(|known| known.message != error.message)
                    {
                        errors.push(error);
                    }
                }
            }
        }
    }
    if errors.is_empty() { Ok(syntax.finish()) } else { Err(errors) }
}

fn prepare(target: &mut Target<'_>, id: FuncId, source: &Function) -> Result<Function, Vec<Diagnostic>> {
    let (mut func, was_bril) = legalise::function(target, id, source)?;
    layout::arrange(&mut func, was_bril);
    if !was_bril {
        layout::add_preheaders(&mut func);
        let flow = Flow::new(&func);
        constants::prefer_common(&mut func, &flow);
        share::reuse_values(&mut func, &flow, source.reg_bound());
        constants::place(&mut func, &flow);
        literals::compute_unwritable(&mut func);
    }
    Ok(func)
}
