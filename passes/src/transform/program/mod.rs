//! Passes that look across functions, or at calls.
//!
//! What they may change is bounded by what the outside can reach, which
//! [`Exposure`](crate::analysis::Exposure) defines.

mod const_args;
mod const_objects;
mod dead_args;
mod dead_decls;
mod direct_calls;
mod globals;
mod hoist_literals;
mod inline;
mod merge_functions;
mod narrow_types;
mod nest_globals;
mod objects;
mod slots;
mod tail_recursion;
mod trim_data;

use quad_ir::{Declarations, FuncId, Function, Module, QuadId, Reg, SecondaryMap};
use rayon::prelude::*;

pub use const_args::ConstArgs;
pub use const_objects::ConstObjects;
pub use dead_args::DeadArgs;
pub use dead_decls::DeadDecls;
pub use direct_calls::DirectCalls;
pub use globals::Globals;
pub use hoist_literals::HoistLiterals;
pub use inline::Inline;
pub use merge_functions::MergeFunctions;
pub use narrow_types::NarrowTypes;
pub use nest_globals::NestGlobals;
pub use objects::{DeadFields, MergeTypes, ObjectFlow};
pub use tail_recursion::TailRecursion;
pub use trim_data::TrimData;

use crate::analysis::Summaries;
use crate::{Context, ModuleContext};

/// The fewest functions that are worth handing to another thread.
const BATCH: usize = 16;

/// Runs `edit` on every body in parallel, and keeps what it explains and counts.
fn edit_bodies(
    module: &mut Module,
    cx: &mut ModuleContext<'_>,
    edit: impl Fn(&mut Function, &mut Context<'_>) + Sync,
) {
    let (decls, settings, summaries) = (&module.decls, cx.settings, Summaries::default());
    let bodies: Vec<_> =
        module.bodies.iter_mut().filter_map(|(id, body)| Some((id, body.as_mut()?))).collect();
    let records: Vec<_> = (bodies.into_par_iter().with_min_len(BATCH))
        .map(|(id, func)| {
            let mut cx = Context::new(decls, id, &summaries, settings);
            edit(func, &mut cx);
            cx.take_record()
        })
        .collect();
    records.into_iter().for_each(|record| cx.absorb(record));
}

/// All that `scan` finds in the bodies, which it reads in parallel, in their order.
fn scan_bodies<T: Send>(module: &Module, scan: impl Fn(FuncId, &Function, &mut Vec<T>) + Sync) -> Vec<T> {
    let bodies: Vec<_> = module.functions().collect();
    let scan_into = |mut found, (id, func)| {
        scan(id, func, &mut found);
        found
    };
    let batches: Vec<_> = bodies.into_par_iter().with_min_len(BATCH).fold(Vec::new, scan_into).collect();
    let mut found = Vec::with_capacity(batches.iter().map(Vec::len).sum());
    batches.into_iter().for_each(|batch| found.extend(batch));
    found
}

fn name(decls: &Declarations, id: FuncId) -> &str {
    &decls.functions[id].name
}

/// Where a register gets its values.
#[derive(Clone, Copy, Default)]
enum Source {
    #[default]
    Nowhere,
    /// Only from the parameter at this position.
    Param(u32),
    /// Only from this quad, as its result at this position.
    Result(QuadId, u32),
    Several,
}

fn sources(func: &Function) -> SecondaryMap<Reg, Source> {
    let mut sources = SecondaryMap::new();
    sources.resize(func.reg_bound());
    for (position, &param) in (0..).zip(func.params()) {
        sources[param] = Source::Param(position);
    }
    for quad in func.all_quads() {
        for (position, &def) in (0..).zip(quad.defs) {
            let is_first = matches!(sources[def], Source::Nowhere);
            sources[def] = if is_first { Source::Result(quad.id, position) } else { Source::Several };
        }
    }
    sources
}
