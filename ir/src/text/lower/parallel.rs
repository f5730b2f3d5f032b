//! Lowers the bodies of a large text on several threads.
//!
//! A body may declare things: builtins, intrinsics and the signatures of indirect calls. So each thread takes
//! a run of the bodies with a copy of the symbols, and the copies are merged in text order. That numbers
//! everything as one thread would have.

use cranelift_entity::{EntityRef, SecondaryMap};
use rayon::prelude::*;

use super::symbols::Symbols;
use super::{Body, Context, bodies};
use crate::text::ParseOptions;
use crate::text::problem::Problems;
use crate::{Callee, FuncId, Function, Module, Op};

/// The fewest statements that are worth a thread.
const LEAST_STATEMENTS: usize = 4000;
/// Each run copies the declarations, so there are only a few.
const MOST_RUNS: usize = 8;

/// Gives `None`, and declares nothing, if the text is better lowered in order: it is small, or has errors.
pub(super) fn lower_bodies(
    symbols: &mut Symbols<'_>,
    options: &ParseOptions,
    module: &mut Module,
) -> Option<()> {
    let tree = symbols.tree;
    let worthwhile = (tree.statements.len() / LEAST_STATEMENTS).min(tree.declarations.len());
    let count = (worthwhile > 1).then(|| worthwhile.min(rayon::current_num_threads()).min(MOST_RUNS))?;
    let bodies: Vec<_> = bodies(tree).map(|(header, body)| (symbols.functions[&header.name], body)).collect();
    let run_of = |body: &Body<'_>| body.statements.start * count / tree.statements.len();
    let runs: Vec<_> = bodies.chunk_by(|a, b| run_of(&a.1) == run_of(&b.1)).collect();
    if runs.len() < 2 {
        return None;
    }

    let mut slots: Vec<_> = module.bodies.values_mut().map(Some).collect();
    let mut slot = |&(id, _): &(FuncId, _)| slots[id.index()].take().expect("a function has one body");
    let mut runs: Vec<_> =
        runs.into_iter().map(|run| (run, Vec::from_iter(run.iter().map(&mut slot)))).collect();
    let lower = |(run, slots): &mut (&[(FuncId, Body<'_>)], Vec<&mut Option<Function>>)| {
        let mut problems = Problems::default();
        let mut cx = Context::new(symbols.clone(), &mut problems);
        for ((_, body), slot) in run.iter().zip(slots) {
            **slot = Some(cx.lower_body(body, options)?.0);
        }
        Some((cx.symbols.decls, cx.symbols.builtins))
    };
    let declared: Vec<_> = runs.par_iter_mut().map(lower).collect::<Option<_>>()?;

    for ((decls, builtins), (_, slots)) in declared.into_iter().zip(runs) {
        let own = &mut symbols.decls;
        let signatures =
            moves(decls.signatures.iter().map(|(id, it)| (id, own.signatures.intern(it.clone()))));
        let intrinsics =
            moves(decls.intrinsics.iter().map(|(id, it)| (id, own.intrinsics.intern(it.clone()))));
        let functions = moves(
            builtins
                .iter()
                .map(|((builtin, signature), &id)| (id, symbols.use_builtin(*builtin, &signature.params))),
        );
        if signatures.is_empty() && intrinsics.is_empty() && functions.is_empty() {
            continue;
        }
        for func in slots.into_iter().flatten() {
            func.rewrite_ops(|op| match op {
                Op::Call(callee) | Op::TailCall(callee) => match callee {
                    Callee::Direct(id) => *id = functions[*id].unwrap_or(*id),
                    Callee::Ref(id) | Callee::Table(_, id) => *id = signatures[*id].unwrap_or(*id),
                },
                Op::FuncRef(id) => *id = functions[*id].unwrap_or(*id),
                Op::Intrinsic(id) => *id = intrinsics[*id].unwrap_or(*id),
                _ => {}
            });
        }
    }
    Some(())
}

/// The new identifier of each old one that has changed.
fn moves<K: EntityRef>(old_and_new: impl Iterator<Item = (K, K)>) -> SecondaryMap<K, Option<K>> {
    let mut moves = SecondaryMap::new();
    old_and_new.filter(|(old, new)| old != new).for_each(|(old, new)| moves[old] = Some(new));
    moves
}
