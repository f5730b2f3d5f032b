//! Chooses a register to hold each reused value, and rewrites the quads.

use indexmap::IndexSet;
use quad_ir::{Block, Cfg, EntityRef, Function, Groups, Op, Operand, Place, QuadId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::occurrences::{Occurrence, Occurrences, Reach, result};
use crate::Context;
use crate::analysis::{ExprId, Expressions};

pub(super) struct Outcome {
    /// Whether a temporary of a nested expression is no longer computed again.
    pub(super) removed_subexpression: bool,
}

/// The edits to make, which wait until all are known.
#[derive(Default)]
struct Plan {
    /// Redundant quads, each with where its value is; `None` is its expression's temporary.
    replacements: Vec<(QuadId, ExprId, Option<Operand>)>,
    /// Computations that must also leave their value in that temporary.
    saves: IndexSet<(QuadId, ExprId), FxBuildHasher>,
}

impl Plan {
    fn add(
        &mut self,
        func: &Function,
        cx: &mut Context<'_>,
        at: Occurrence,
        from: &[QuadId],
        holder: Option<Operand>,
    ) {
        cx.explain(func, at.quad, |show| {
            let lines = show.lines(from.iter().copied());
            format!("`{}` is available from {lines}; reused", show.expression(at.quad))
        });
        self.replacements.push((at.quad, at.expression, holder));
    }
}

pub(super) fn reuse(func: &mut Function, cx: &mut Context<'_>, occurrences: &Occurrences) -> Outcome {
    let availability = occurrences.availability.as_ref();
    let mut plan = Plan::default();
    let (mut redundant, mut original) = (Vec::new(), Vec::new());
    for &at in &occurrences.all {
        match at.reach {
            Reach::Local { earlier, intact } => {
                plan.add(func, cx, at, &[earlier], intact.then(|| result(func.quad(earlier))));
                plan.saves.extend((!intact).then_some((earlier, at.expression)));
            }
            Reach::Exposed if availability.is_some_and(|it| it.on_entry(at.block, at.expression)) => {
                redundant.push(at);
            }
            _ => original.push((at.expression, (at.block, at.quad))),
        }
    }

    if !redundant.is_empty() {
        let cfg = cx.analysis::<Cfg>(func);
        let mut search = Search::new(func, &cfg, Groups::new(occurrences.table.count(), &original));
        let assignments = Assignments::new(func, &occurrences.table);
        redundant.sort_by_key(|at| at.expression);
        // Remarks name the sources of each quad, and the plan needs only those of each expression.
        for group in redundant.chunk_by(|a, b| a.expression == b.expression) {
            let expression = group[0].expression;
            let sources = search.sources(expression, group);
            let first = result(func.quad(sources[0]));
            let is_shared = sources.iter().all(|&source| result(func.quad(source)) == first);
            let holder = Some(first).filter(|_| is_shared && assignments.keeps(first, expression));
            plan.saves
                .extend(sources.iter().filter(|_| holder.is_none()).map(|&source| (source, expression)));
            for &at in group {
                let own =
                    if cx.is_explaining() { search.sources_to_explain(expression, at) } else { Vec::new() };
                plan.add(func, cx, at, &own, holder);
            }
        }
    }
    cx.count("reused", plan.replacements.len());
    apply(func, &occurrences.table, plan)
}

fn apply(func: &mut Function, table: &Expressions, plan: Plan) -> Outcome {
    let mut temporaries = FxHashMap::default();
    for &(_, expression) in &plan.saves {
        temporaries.entry(expression).or_insert_with(|| func.add_reg(table.get(expression).ty));
    }
    for &(id, expression, holder) in &plan.replacements {
        func.replace_with_copy(id, holder.unwrap_or_else(|| temporaries[&expression].into()));
    }
    for (id, expression) in plan.saves {
        let (quad, temporary) = (func.quad(id), temporaries[&expression]);
        match quad.def() {
            Some(_) if quad.as_copy().is_some_and(|(_, source)| source == temporary.into()) => {}
            Some(target) => {
                func.rewrite_defs(id, |_| temporary);
                func.insert(Place::After(id), Op::Copy, &[target], &[temporary.into()]);
            }
            None => {
                let stored = result(quad);
                func.insert(Place::After(id), Op::Copy, &[temporary], &[stored]);
            }
        }
    }
    let mut removed_subexpression = false;
    for (id, ..) in plan.replacements {
        if let Some((target, source)) = func.quad(id).as_copy()
            && source == target.into()
        {
            removed_subexpression |= func.is_subexpression(target);
            func.remove(id);
        }
    }
    Outcome { removed_subexpression }
}

/// Walks back from redundant quads to the computations that reach them.
struct Search<'a> {
    cfg: &'a Cfg,
    originals: Groups<ExprId, (Block, QuadId)>,
    /// For each block, the last search to visit it, and the last to find a computation in it.
    visited: Vec<u32>,
    last_in_block: Vec<(u32, Option<QuadId>)>,
    searches: u32,
    budget: usize,
}

impl<'a> Search<'a> {
    fn new(func: &Function, cfg: &'a Cfg, originals: Groups<ExprId, (Block, QuadId)>) -> Self {
        let (visited, last_in_block) = (vec![0; func.block_bound()], vec![(0, None); func.block_bound()]);
        Search { cfg, originals, visited, last_in_block, searches: 0, budget: 64 * func.quad_count() }
    }

    /// The computations that reach any of `redundant`. Past the budget, this is all that there are.
    fn sources(&mut self, expression: ExprId, redundant: &[Occurrence]) -> Vec<QuadId> {
        let originals = &self.originals[expression];
        if originals.len() == 1 || self.budget == 0 {
            return originals.iter().map(|&(_, quad)| quad).collect();
        }
        self.searches += 1;
        for &(block, quad) in originals {
            self.last_in_block[block.index()] = (self.searches, Some(quad));
        }
        let mut found = Vec::new();
        let mut work: Vec<Block> = redundant.iter().map(|at| at.block).collect();
        while let Some(block) = work.pop() {
            self.budget = self.budget.saturating_sub(self.cfg.predecessors(block).len());
            for &source in self.cfg.predecessors(block) {
                let is_new =
                    std::mem::replace(&mut self.visited[source.index()], self.searches) != self.searches;
                match self.last_in_block[source.index()] {
                    _ if !is_new || !self.cfg.is_reachable(source) => {}
                    (search, quad) if search == self.searches => found.extend(quad),
                    _ => work.push(source),
                }
            }
        }
        found
    }

    /// The sources of one quad, at no cost to the budget, so that explaining changes no result.
    fn sources_to_explain(&mut self, expression: ExprId, at: Occurrence) -> Vec<QuadId> {
        let budget = self.budget;
        let sources = self.sources(expression, &[at]);
        self.budget = budget;
        sources
    }
}

/// How each register is assigned, over the whole function.
struct Assignments(Vec<Assigned>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Assigned {
    Never,
    Once(Option<ExprId>),
    AlwaysBy(ExprId),
    Variously,
}

impl Assignments {
    fn new(func: &Function, table: &Expressions) -> Assignments {
        let mut all = vec![Assigned::Never; func.reg_bound()];
        func.params().iter().for_each(|param| all[param.index()] = Assigned::Once(None));
        for quad in func.all_quads() {
            for reg in quad.defs {
                all[reg.index()] = match (all[reg.index()], table.computed_by(quad.id)) {
                    (Assigned::Never, by) => Assigned::Once(by),
                    (Assigned::Once(Some(old)) | Assigned::AlwaysBy(old), Some(new)) if old == new => {
                        Assigned::AlwaysBy(new)
                    }
                    _ => Assigned::Variously,
                };
            }
        }
        Assignments(all)
    }

    /// Whether `holder`, once it has the value of `expression`, has it for as long as that is available.
    /// A sole assignment comes before the stores of its register, so no path goes from it to a reuse
    /// without passing one of them.
    fn keeps(&self, holder: Operand, expression: ExprId) -> bool {
        holder.reg().is_none_or(|reg| match self.0[reg.index()] {
            Assigned::Never | Assigned::Once(_) => true,
            Assigned::AlwaysBy(by) => by == expression,
            Assigned::Variously => false,
        })
    }
}
