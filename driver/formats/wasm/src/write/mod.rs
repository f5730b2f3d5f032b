//! From a module to a binary.
//!
//! `survey` looks at every quad once, to refuse what WebAssembly cannot hold and to count what is used.
//! `limits` refuses what is too large for engines.
//! `indices` numbers the declarations, the busiest first. `body` compiles the functions, in parallel.
//! `sections` and `names` write the rest around them.

mod body;
mod indices;
mod limits;
mod names;
mod sections;
mod survey;

use quad_ir::{Diagnostic, FuncId, Module, Origin};
use quad_passes::share_out;

use crate::notes::Notes;
use indices::Indices;
use survey::Survey;

/// The choices that [`write()`] leaves to its caller.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions {
    /// Leave out the name section.
    pub strip: bool,
    /// Where the shortest code is not the fastest, write the shortest.
    pub small: bool,
}

/// All that is settled before any code is written.
struct Plan<'m> {
    module: &'m Module,
    options: &'m WriteOptions,
    notes: Notes,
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
    let indices = Indices::new(&module.decls, &notes, &survey).map_err(damaged_notes)?;
    let plan = Plan { module, options, notes, survey, indices };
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
    for (index, body) in &bodies {
        observe(plan.indices.functions.order[*index], body.as_ref().ok().map(|body| body.bytes.len()));
    }
    let bodies = bodies
        .into_iter()
        .map(|(_, body)| body)
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| vec![*error])?;
    sections::write(&plan, &bodies, &names).map_err(damaged_notes)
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
