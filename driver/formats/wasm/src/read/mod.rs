//! From a binary to a module.
//!
//! `sections` reads the declarations in one pass, with `types` and `constants`, and `names` names them.
//! Then every body is validated
//! and translated, in parallel: `body` takes each instruction, `stack` follows the operands, `control` the
//! blocks, `objects` GC, `exceptions` the handlers, and `assigned` which locals have been set.

mod assigned;
mod body;
mod constants;
mod control;
mod exceptions;
mod names;
mod objects;
mod sections;
mod stack;
mod types;

use quad_ir::{Diagnostic, Module, Op, Origin};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use wasmparser::{FuncValidatorAllocations, WasmFeatures};

use crate::intrinsics;
use crate::notes::Features;
use body::{Obstacle, Translation};
use sections::{Code, Sections};

/// WebAssembly 3.0, and the proposals that compilers emit and that only add to it.
const FEATURES: WasmFeatures = WasmFeatures::WASM3
    .union(WasmFeatures::WIDE_ARITHMETIC)
    .union(WasmFeatures::COMPACT_IMPORTS)
    .union(WasmFeatures::LEGACY_EXCEPTIONS)
    .union(WasmFeatures::CUSTOM_PAGE_SIZES);

/// Validates a binary module and translates it. The warnings say what was dropped or passed through.
pub fn read(binary: &[u8]) -> Result<(Module, Vec<Diagnostic>), Vec<Diagnostic>> {
    read_with(binary, &|_| true)
}

/// Reads a module. `translates` is asked about each function by name, and those that it declines pass through.
pub(crate) fn read_with(
    binary: &[u8],
    translates: &(dyn Fn(&str) -> bool + Sync),
) -> Result<(Module, Vec<Diagnostic>), Vec<Diagnostic>> {
    match read_as(binary, translates, false)? {
        Some(read) => Ok(read),
        None => Ok(read_as(binary, translates, true)?.expect("a typed module can have any type")),
    }
}

/// Gives `None` if the module turns out to be [typed](types), and is not read as such.
fn read_as(
    binary: &[u8],
    translates: &(dyn Fn(&str) -> bool + Sync),
    is_typed: bool,
) -> Result<Option<(Module, Vec<Diagnostic>)>, Vec<Diagnostic>> {
    let (mut sections, code) = Sections::read(binary, is_typed).map_err(|error| vec![error])?;
    if sections.needs_types {
        return Ok(None);
    }
    let names = names::Names::read(&mut sections);
    let bodies: Vec<_> = code
        .into_par_iter()
        .map_init(FuncValidatorAllocations::default, |allocations, Code { id, check, body }| {
            let mut validator = check.into_validator(std::mem::take(allocations));
            let translation = if translates(&sections.decls.functions[id].name) {
                body::translate(&sections, &mut validator, &body, names.locals(id))
            } else {
                validator.validate(&body).map(|()| Err(Obstacle::Declined))
            };
            *allocations = validator.into_allocations();
            (id, body, translation)
        })
        .collect();

    let mut module = Module::default();
    let features =
        Features { typed_references: is_typed, gc: sections.declares_objects(), ..Features::default() };
    let mut linker = Linker { features, ..Linker::default() };
    let (mut untranslated, mut obstacles) = (Vec::new(), Vec::new());
    let total = bodies.len();
    module.bodies.resize(sections.decls.functions.len());
    for (id, body, translation) in bodies {
        let decl = &mut sections.decls.functions[id];
        match translation.map_err(|error| vec![invalid(&error, Some(&decl.name))])? {
            Ok(translation) => module.bodies[id] = Some(linker.link(translation, &mut sections)),
            Err(Obstacle::Untyped) if !is_typed => return Ok(None),
            Err(obstacle) => {
                obstacles.push(obstacle);
                decl.origin = Origin::Untranslated(body.as_bytes().to_vec());
                sections.decls.is_sealed = true;
                untranslated.push(id);
            }
        }
    }
    sections.notes.features = Some(linker.features);
    names.keep_the_rest(&mut sections, &untranslated);
    let warnings = warnings(&sections.dropped, &obstacles, total);
    module.decls = sections.finish();
    Ok(Some((module, warnings)))
}

/// Gives the intrinsics their identifiers, in the order of the functions and not of the threads.
#[derive(Default)]
struct Linker<'a> {
    known: FxHashMap<(&'a [u8], quad_ir::Signature), quad_ir::IntrinsicId>,
    features: Features,
}

impl<'a> Linker<'a> {
    fn link(&mut self, translation: Translation<'a>, sections: &mut Sections<'_>) -> quad_ir::Function {
        let Translation { mut func, intrinsics, features } = translation;
        let has_threads = sections.decls.memories.values().any(|memory| memory.shared);
        self.features = self.features.union(features);
        for (quad, encoding, declared) in intrinsics {
            let quad = func.quad(quad);
            let signature = declared.map_or_else(
                || quad_ir::Signature {
                    params: quad.operands.iter().map(|&operand| func.type_of(operand)).collect(),
                    results: quad.defs.iter().map(|&def| func.type_of(def)).collect(),
                    declared: None,
                },
                |signature| *signature,
            );
            let id = *self.known.entry((encoding, signature)).or_insert_with_key(|(_, signature)| {
                sections.decls.intrinsics.intern(intrinsics::describe(
                    encoding,
                    signature.clone(),
                    has_threads,
                ))
            });
            func.set_op(quad.id, Op::Intrinsic(id));
        }
        func
    }
}

pub(crate) fn component_refusal() -> Diagnostic {
    Diagnostic::error("this is a WebAssembly component, and one core module is needed")
        .with_hint("`quad opt` optimises the core modules of a binary component, if it writes a `.wasm`")
}

fn invalid(error: &wasmparser::Error, function: Option<&str>) -> Diagnostic {
    let place = function.map(|name| format!(" in `{name}`")).unwrap_or_default();
    let cause = error.message().split_whitespace().collect::<Vec<_>>().join(" ");
    Diagnostic::error(format!("invalid WebAssembly{place} at byte {:#x}: {cause}", error.offset()))
}

pub(crate) fn passed_through(count: usize, total: usize, cause: &str) -> Diagnostic {
    Diagnostic::warning(format!("{count} of {total} functions passed through unchanged: {cause}"))
}

fn warnings(dropped: &[&str], obstacles: &[Obstacle], total: usize) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for (obstacle, cause) in [
        (Obstacle::Proposal, "they use instructions that have no quads"),
        (Obstacle::Width, "their branches and calls carry too many values"),
    ] {
        let count = obstacles.iter().filter(|&&it| it == obstacle).count();
        warnings.extend((count > 0).then(|| passed_through(count, total, cause)));
    }
    if !dropped.is_empty() {
        let names: Vec<_> = dropped.iter().map(|name| name.escape_debug().to_string()).collect();
        warnings.push(Diagnostic::warning(format!(
            "dropped sections that describe the old code: {}",
            names.join(", ")
        )));
    }
    warnings
}
