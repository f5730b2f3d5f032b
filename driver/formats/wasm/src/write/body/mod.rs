//! From quads to one function's code.
//!
//! The stages, in order:
//!
//! | Stage | What it does |
//! |---|---|
//! | `expand` | Rewrites the operators that are not one instruction |
//! | `handlers` | Gives handlers the shape that the form of exceptions needs |
//! | `irreducible` | Gives a loop with several entries a single one |
//! | `switches` | Splits a switch that is too long for engines |
//! | `stackify`, `lower`, `objects` | Turn each block into stack code, with a variable for each web of a register that needs one |
//! | `coalesce` | Merges the variables that copies connect |
//! | `graph`, `structure` | Order the blocks, and nest them in `block`, `loop` and `if` |
//! | `guards` | Wraps calls so that their exceptions reach their handlers |
//! | `results` | Lets a block give a value where each way out of it would set a variable |
//! | `keep` | Leaves values on the stack across whole statements and blocks |
//! | `reload` | Reads an immutable global again where a local would be longer, when size matters most and references are typed |
//! | `typing` | Drops needless casts, and finds the types that each variable's local may have |
//! | `locals` | Shares locals among the variables, and numbers them |
//! | `tidy` | Drops the writes that are never read |
//! | `typing` again | Lets a local be null, and checks it, where the validator cannot see that it is set |
//! | `constants` | Shares long constants, when size matters most |
//! | `litter` | Leaves values for a jump to discard, when size matters most and references are typed |
//! | `encode` | Writes the bytes |
//!
//! The first four edit a copy of the function, and most functions need none of them. No stage recurses, and
//! each is linear or has a budget.

mod coalesce;
mod constants;
mod encode;
mod expand;
mod graph;
mod guards;
mod handlers;
mod inst;
mod irreducible;
mod keep;
mod litter;
mod locals;
mod lower;
mod objects;
mod reload;
mod results;
mod stackify;
mod structure;
mod switches;
mod tidy;
mod typing;

use std::borrow::Cow;

use quad_ir::{Cfg, Diagnostic, FuncId, Function};

use super::Plan;
use super::types::Hole;
pub use encode::encode_number;
pub use expand::needs_expansion;
use handlers::Exceptions;
use inst::Source;
pub use objects::null_type;

/// The most locals, parameters included, that engines accept in a function.
const MAX_LOCALS: usize = 50_000;
/// The most bytes that engines accept in a function.
const MAX_BYTES: usize = 7_654_321;

/// An entry of the code section.
pub struct Body {
    pub id: FuncId,
    pub bytes: Vec<u8>,
    /// Where the bytes still lack the indices of types, in order.
    pub holes: Vec<Hole>,
    /// Sorted by index.
    pub local_names: Vec<(u32, String)>,
}

impl Body {
    pub fn verbatim(id: FuncId, bytes: &[u8]) -> Body {
        Body { id, bytes: bytes.to_vec(), holes: Vec::new(), local_names: Vec::new() }
    }

    /// The fewest bytes that it may end up with.
    pub fn size(&self) -> usize {
        self.bytes.len() + self.holes.len()
    }
}

pub fn compile(plan: &Plan<'_>, id: FuncId, func: &Function, wants_names: bool) -> Result<Body, Diagnostic> {
    let decls = &plan.module.decls;
    let mut func = Cow::Borrowed(func);
    objects::fit_parameters(&mut func, &decls.signature(id).params);
    if plan.survey.to_expand[id] {
        expand::expand(decls, func.to_mut(), plan.features);
    }
    let summaries = plan.survey.summaries.as_ref().filter(|_| plan.survey.has_exceptions[id]);
    let exceptions =
        || summaries.map(|summaries| Exceptions::new(decls, summaries, plan.features.is_legacy()));
    exceptions().inspect(|exceptions| exceptions.normalise(func.to_mut()));
    let body = loop {
        // A dispatcher is a switch too.
        switches::find_long(&func).into_iter().for_each(|block| switches::split(func.to_mut(), block));
        let (mut exceptions, mut written) = (exceptions(), Cow::Borrowed(&*func));
        if let Some(exceptions) = exceptions.as_mut().filter(|it| it.is_legacy) {
            exceptions.make_legacy(written.to_mut()).ok_or_else(|| {
                let name = &decls.functions[id].name;
                Diagnostic::error(format!(
                    "`{name}` keeps an exception in a way that the legacy `try` cannot express"
                ))
                .with_hint("write `try_table` instead, with `--emit-exnref`")
            })?;
        }
        let source = Source {
            decls,
            func: &written,
            results: &decls.signature(id).results,
            small: plan.options.small,
            features: plan.features,
            exceptions: exceptions.as_ref(),
        };
        match compile_reducible(plan, id, source, wants_names) {
            Some(body) => break body,
            None => irreducible::make_reducible(func.to_mut()),
        }
    };
    body.map_err(|limit| {
        Diagnostic::error(format!(
            "`{}` needs more than {limit}, which engines refuse",
            decls.functions[id].name
        ))
        .with_hint("split it into smaller functions")
    })
}

/// Gives `None` if the function has a loop with several entries, and an error if it is past a limit.
fn compile_reducible(
    plan: &Plan<'_>,
    id: FuncId,
    source: Source<'_>,
    wants_names: bool,
) -> Option<Result<Body, String>> {
    let cfg = Cfg::new(source.func);
    let mut blocks = stackify::stackify(source, &cfg);
    let interference = coalesce::coalesce(source, &mut blocks, &cfg);
    drop(cfg);
    let graph = graph::Graph::new(source, &blocks)?;
    let mut code = structure::structure(source, &graph, blocks);
    drop(graph);
    guards::place_guards(source, &mut code);
    results::lift_results(source, &mut code);
    keep::keep_on_stack(source, &mut code);
    let is_typed = source.features.typed_references;
    if source.small && is_typed {
        reload::reload_globals(plan, source, &mut code);
    }
    if is_typed {
        typing::omit_casts(source, &mut code);
    }
    let bounds = typing::bounds(source, &code);
    let mut locals = locals::Locals::share(source, &mut code, interference, &bounds);
    tidy::tidy(source, &mut code, &locals);
    if is_typed {
        typing::check_nulls(source, &mut code, &mut locals);
    }
    if source.small {
        constants::shorten_constants(&mut code, &mut locals);
    }
    if source.small && is_typed {
        litter::omit_drops(source, &mut code);
    }
    locals.number(&code);
    if locals.count() > MAX_LOCALS {
        return Some(Err(format!("{MAX_LOCALS} locals")));
    }
    let (bytes, holes) = encode::encode(plan, source, &code, &locals);
    // No index of a type takes more than three bytes.
    if bytes.len() + 3 * holes.len() > MAX_BYTES {
        return Some(Err(format!("{MAX_BYTES} bytes")));
    }
    let local_names = if wants_names { locals.names(source.func, &code) } else { Vec::new() };
    Some(Ok(Body { id, bytes, holes, local_names }))
}
