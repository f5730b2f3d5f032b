//! Says why each repeated expression is reused or not, from a search back along the paths to it.

use std::collections::VecDeque;

use quad_ir::{Cfg, Function, Op, Quad, QuadId};
use rustc_hash::FxHashSet;

use super::occurrences::Occurrences;
use crate::analysis::Expressions;
use crate::{Context, Show};

/// How many quads a search passes, which keeps explaining linear.
const HORIZON: usize = 400;

/// Explains the redundant computations and, `with_kept`, the others.
pub(super) fn explain(
    func: &Function,
    cx: &mut Context<'_>,
    occurrences: &Occurrences,
    explained: &[QuadId],
    with_kept: bool,
) {
    let (cfg, table) = (cx.analysis::<Cfg>(func), &occurrences.table);
    let redundant = occurrences.all.iter().filter(|at| occurrences.is_redundant(at));
    let redundant: FxHashSet<QuadId> = redundant.map(|at| at.quad).collect();
    let explained = FxHashSet::from_iter(explained);
    for quad in func.all_quads().filter(|it| !it.defs.is_empty() && !explained.contains(&it.id)) {
        let (is_reused, is_cheap) = (redundant.contains(&quad.id), !cx.costs().is_worth_keeping(func, quad));
        if (is_reused || with_kept && cfg.is_reachable(func.block_of(quad.id)) && !func.is_guarded(quad.id))
            && let Some(paths) = search(func, &cfg, table, &redundant, quad.id)
            && (is_reused || paths.is_conclusive())
        {
            cx.explain(func, quad.id, |show| {
                let lines = show.lines(paths.sources);
                let reason = match paths.killer {
                    _ if is_reused && paths.is_complete => format!("available from {lines}; reused"),
                    _ if is_reused => "available on every path to here; reused".to_owned(),
                    Some(killer) => {
                        format!("killed on a path to here: {}; kept", kill(func, show, killer, quad))
                    }
                    None if paths.has_gap => {
                        format!("computed on {lines}, but not on every path to here; kept")
                    }
                    None if is_cheap => {
                        format!("available from {lines}, but is as cheap to read again; kept")
                    }
                    None => format!("available from {lines}, but past the work budget; kept"),
                };
                format!("`{}` is {reason}", show.expression(quad.id))
            });
        }
    }
}

/// How `killer` kills the expression of `victim`.
fn kill(func: &Function, show: Show<'_>, killer: Quad<'_>, victim: Quad<'_>) -> String {
    let line = show.line(killer.id);
    let writer = match (victim.uses().find(|reg| killer.defs.contains(reg)), killer.op) {
        (Some(reg), _) if func.is_subexpression(reg) => {
            return format!("{line} evaluates its part `{}` again", show.expression(killer.id));
        }
        (Some(reg), _) => return format!("{line} assigns `{}`", show.operand(reg)),
        (None, Op::Call(_)) => "call",
        (None, Op::Free) => "`free`",
        (None, Op::Intrinsic(_)) => "intrinsic",
        (None, _) => "store",
    };
    format!("the {writer} on {line} may overwrite it")
}

/// What the paths to a computation have done with its expression.
#[derive(Default)]
struct Paths<'f> {
    /// The other computations that reach it with no kill.
    sources: Vec<QuadId>,
    /// A quad that kills it after the last computation on some path.
    killer: Option<Quad<'f>>,
    /// Whether some path from the entry never computes it.
    has_gap: bool,
    /// Whether the search ended within the horizon.
    is_complete: bool,
}

impl Paths<'_> {
    /// Whether they show why a computation stays though there is an earlier one.
    fn is_conclusive(&self) -> bool {
        self.killer.is_some() || !self.sources.is_empty() && (self.has_gap || self.is_complete)
    }
}

/// Searches back from `start` if its expression is repeated, and looks past quads that are about to be `copies`.
fn search<'f>(
    func: &'f Function,
    cfg: &Cfg,
    table: &Expressions,
    copies: &FxHashSet<QuadId>,
    start: QuadId,
) -> Option<Paths<'f>> {
    let expression = table.attempted_by(start).filter(|&it| table.is_repeated(it))?;
    let (mut paths, mut seen, mut kill_around_loop) = (Paths::default(), FxHashSet::default(), None);
    // Each point still to search from, with the last kill between it and the start.
    let mut queue: VecDeque<(QuadId, Option<Quad<'f>>)> = VecDeque::from([(start, None)]);
    while let Some((at, killer)) = queue.pop_front() {
        let (previous, block) = (func.previous_quad(at), func.block_of(at));
        let edges = if previous.is_some() { &[] } else { cfg.predecessors(block) };
        if seen.len() + edges.len() > HORIZON {
            return Some(paths);
        }
        paths.has_gap |= previous.is_none() && block == func.entry();
        let jumps = edges.iter().filter(|&&it| cfg.is_reachable(it)).map(|&it| func.terminator(it).id);
        for id in previous.into_iter().chain(jumps).filter(|&id| seen.insert((id, killer.is_some()))) {
            let (quad, computes) = (func.quad(id), table.computed_by(id) == Some(expression));
            let kills = table.is_killed_by(expression, quad) && !(computes && quad.op.is_store());
            match killer.or(kills.then_some(quad)) {
                killer if id == start => kill_around_loop = kill_around_loop.or(killer),
                killer @ Some(_) if computes => return Some(Paths { killer, ..paths }),
                None if computes && !copies.contains(&id) => paths.sources.push(id),
                killer => queue.push_back((id, killer)),
            }
        }
    }
    // That a loop kills a quad's own result is worth a remark only if another quad computes the same.
    Some(Paths { killer: kill_around_loop.filter(|_| !paths.sources.is_empty()), is_complete: true, ..paths })
}
