//! From a module to a binary.
//!
//! `survey` looks at every quad once, to refuse what WebAssembly cannot hold and to count what is used.
//! `limits` refuses what is too large for engines.
//! `indices` numbers the declarations, the busiest first. `body` compiles the functions, in parallel.
//! `types` numbers the types that they turn out to use. `sections`, `constants` and `names` write the rest around them.

mod body;
mod constants;
mod indices;
mod limits;
mod names;
mod ranking;
mod sections;
mod survey;
mod types;

use quad_ir::{Diagnostic, FuncId, Module, Origin};
use quad_passes::share_out;

use crate::notes::{Features, Notes};
use indices::Indices;
use survey::Survey;

/// The choices that [`write()`] leaves to its caller.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions {
    /// Leave out the name section.
    pub strip: bool,
    /// Where the shortest code is not the fastest, write the shortest.
    pub small: bool,
    /// Take it that no other module tests for a type that the imports and exports do not mention.
    pub closed_world: bool,
}

/// All that is settled before any code is written.
struct Plan<'m> {
    module: &'m Module,
    options: &'m WriteOptions,
    notes: Notes,
    /// What the output may use.
    features: Features,
    survey: Survey,
    indices: Indices,
}

/// Writes a verified module as a binary. It may use every machine type and linear memory, but neither
/// object memory nor `print`.
pub fn write(module: &Module, options: &WriteOptions) -> Result<Vec<u8>, Vec<Diagnostic>> {
    write_observed(module, options, &mut |_, _| {})
}

/// Writes a module, and tells `observe` the bytes of each function, or `None` if that is past a limit.
pub(crate) fn write_observed(
    module: &Module,
    options: &WriteOptions,
    observe: &mut dyn FnMut(FuncId, Option<usize>),
) -> Result<Vec<u8>, Vec<Diagnostic>> {
    let notes = Notes::load(&module.decls).map_err(damaged_notes)?;
    let survey = Survey::new(module, notes.allowed())?;
    let indices = Indices::new(&module.decls, &survey);
    // What came from WebAssembly says whether it had typed references.
    let typed_references = notes.features.map_or(survey.is_typed, |it| it.typed_references);
    let typed_references = typed_references || !module.decls.types.is_empty();
    let features = Features { typed_references, ..notes.allowed() };
    let plan = Plan { module, options, notes, features, survey, indices };
    let names = names::Names::new(&plan);

    let jobs: Vec<_> = plan.indices.functions.order.iter().copied().enumerate().collect();
    let size = |&(_, id): &(usize, FuncId)| module.body(id).map_or(0, |func| func.quad_count());
    let compile = |(index, id): (usize, FuncId)| match (&module.decls.functions[id].origin, module.body(id)) {
        (Origin::Untranslated(bytes), _) => Some((index, Ok(body::Body::verbatim(id, bytes)))),
        (_, func) => Some((index, body::compile(&plan, id, func?, names.of_locals()).map_err(Box::new))),
    };
    let shares = share_out(jobs, size, |jobs| jobs.filter_map(compile).collect::<Vec<_>>());
    let mut bodies: Vec<_> = shares.into_iter().flatten().collect();
    bodies.sort_unstable_by_key(|&(index, _)| index);
    let (mut written, mut refusal) = (Vec::with_capacity(bodies.len()), None);
    for (index, body) in bodies {
        observe(plan.indices.functions.order[index], body.as_ref().ok().map(body::Body::size));
        match body {
            Ok(body) => written.push(body),
            Err(error) => refusal = refusal.or(Some(*error)),
        }
    }
    refusal.map_or(Ok(()), |error| Err(vec![error]))?;
    let types = types::TypeSpace::new(&plan, &written).map_err(damaged_notes)?;
    written.iter_mut().for_each(|body| types.complete(body));
    sections::write(&plan, &types, &written, &names).map_err(damaged_notes)
}

fn damaged_notes(error: wasmparser::Error) -> Vec<Diagnostic> {
    vec![
        Diagnostic::error(format!(
            "a section whose name starts with `quad.` is damaged: {}",
            error.message()
        ))
        .with_hint("such sections come from the WebAssembly reader, and are not for editing"),
    ]
}
