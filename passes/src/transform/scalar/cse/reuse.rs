//! Chooses a register to hold each reused value, and rewrites the quads.
//!
//! The value is copied from the register that the earlier computations assigned, where that surely still holds
//! it. Otherwise each of them also saves it in a new temporary, as in the textbook.

use indexmap::IndexSet;
use quad_ir::{Block, Cfg, EntityRef, Function, Groups, Op, Operand, Place, QuadId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::occurrences::{InBlock, Occurrence, Occurrences, result};
use crate::analysis::{ExprId, Expressions};
use crate::{Budget, Context};

/// The edits to make, which wait until all are known.
#[derive(Default)]
pub(super) struct Plan {
    /// Redundant quads, each with the holder of its value; `None` is its expression's temporary.
    replacements: Vec<(QuadId, ExprId, Option<Operand>)>,
    /// Computations that must also leave their value in that temporary.
    saves: IndexSet<(QuadId, ExprId), FxBuildHasher>,
}

impl Plan {
    pub(super) fn new(func: &Function, cx: &mut Context<'_>, occurrences: &Occurrences) -> Plan {
        let (mut plan, mut across_blocks, mut originals) = (Plan::default(), Vec::new(), Vec::new());
        for &at in &occurrences.all {
            if let InBlock::Redundant { earlier, is_held } = at.in_block {
                plan.replacements.push((at.quad, at.expression, is_held.then(|| result(func.quad(earlier)))));
                plan.saves.extend((!is_held).then_some((earlier, at.expression)));
            } else if occurrences.is_redundant(&at) {
                across_blocks.push(at);
            } else if !func.is_guarded(at.quad) {
                originals.push((at.expression, (at.block, at.quad)));
            }
        }
        if across_blocks.is_empty() {
            return plan;
        }

        let (cfg, originals) = (cx.analysis::<Cfg>(func), Groups::new(occurrences.table.count(), &originals));
        let (mut search, assignments) = (Search::new(func, cx), Assignments::new(func, &occurrences.table));
        across_blocks.sort_by_key(|at| at.expression);
        for group in across_blocks.chunk_by(|a, b| a.expression == b.expression) {
            let expression = group[0].expression;
            let sources = search.sources(&cfg, &originals[expression], group);
            let first = result(func.quad(sources[0]));
            let is_shared = sources.iter().all(|&source| result(func.quad(source)) == first);
            let holder = Some(first).filter(|_| is_shared && assignments.keeps(first, expression));
            plan.saves
                .extend(sources.iter().filter(|_| holder.is_none()).map(|&source| (source, expression)));
            plan.replacements.extend(group.iter().map(|at| (at.quad, expression, holder)));
        }
        plan
    }

    /// Whether the temporary of a nested expression will no longer be assigned again.
    pub(super) fn removes_subexpression(&self, func: &Function) -> bool {
        self.replacements.iter().any(|&(id, expression, holder)| {
            let target = func.quad(id).defs[0];
            holder == Some(target.into())
                && func.is_subexpression(target)
                && !self.saves.contains(&(id, expression))
        })
    }

    /// Gives how many quads were replaced.
    pub(super) fn apply(self, func: &mut Function, table: &Expressions) -> usize {
        let mut temporaries = FxHashMap::default();
        for &(_, expression) in &self.saves {
            temporaries.entry(expression).or_insert_with(|| func.add_reg(table.get(expression).ty));
        }
        for &(id, expression, holder) in &self.replacements {
            func.unguard(id);
            func.replace_with_copy(id, holder.unwrap_or_else(|| temporaries[&expression].into()));
        }
        for (id, expression) in self.saves {
            let (quad, temporary) = (func.quad(id), temporaries[&expression]);
            match quad.def() {
                Some(_) if quad.as_copy().is_some_and(|(_, source)| source == temporary.into()) => {}
                Some(target) => {
                    func.rewrite_defs(id, |_| temporary);
                    func.insert(Place::After(id), Op::Copy, &[target], &[temporary.into()]);
                }
                None => _ = func.insert(Place::After(id), Op::Copy, &[temporary], &[result(quad)]),
            }
        }
        for &(id, ..) in &self.replacements {
            if func.quad(id).as_copy().is_some_and(|(target, source)| source == target.into()) {
                func.remove(id);
            }
        }
        self.replacements.len()
    }
}

/// Walks back from redundant quads to the computations that reach them.
struct Search {
    /// For each block, the last expression whose search passed it, and its last computation of one.
    visited: Vec<Option<ExprId>>,
    computed: Vec<Option<(ExprId, QuadId)>>,
    budget: Budget,
}

impl Search {
    fn new(func: &Function, cx: &Context<'_>) -> Search {
        let budget = cx.budget(64 * func.quad_count(), "some values are saved where no reuse needs them");
        let blocks = func.block_bound();
        Search { visited: vec![None; blocks], computed: vec![None; blocks], budget }
    }

    /// The `originals` that reach any of `redundant`. Past the budget, it gives them all.
    fn sources(&mut self, cfg: &Cfg, originals: &[(Block, QuadId)], redundant: &[Occurrence]) -> Vec<QuadId> {
        if originals.len() == 1 || !self.budget.allows(1) {
            return originals.iter().map(|&(_, quad)| quad).collect();
        }
        let expression = redundant[0].expression;
        originals.iter().for_each(|&(block, quad)| self.computed[block.index()] = Some((expression, quad)));
        let (mut found, mut work) = (Vec::new(), Vec::from_iter(redundant.iter().map(|at| at.block)));
        while let Some(block) = work.pop() {
            _ = self.budget.spend(cfg.predecessors(block).len());
            for source in cfg.reachable_predecessors(block) {
                match self.computed[source.index()] {
                    _ if self.visited[source.index()].replace(expression) == Some(expression) => {}
                    Some((computed, quad)) if computed == expression => found.push(quad),
                    _ => work.push(source),
                }
            }
        }
        found
    }
}

/// For each register, how many assignments it has, and the expression that they all compute, if they do.
struct Assignments(Vec<(u32, Option<ExprId>)>);

impl Assignments {
    fn new(func: &Function, table: &Expressions) -> Assignments {
        let mut all = vec![(0, None); func.reg_bound()];
        func.params().iter().for_each(|param| all[param.index()].0 = 1);
        for quad in func.all_quads() {
            for reg in quad.defs {
                let (count, shared) = all[reg.index()];
                all[reg.index()] =
                    (count + 1, table.computed_by(quad.id).filter(|&it| count == 0 || shared == Some(it)));
            }
        }
        Assignments(all)
    }

    /// Whether `holder`, once it has the value of `expression`, has it for as long as that is available.
    /// A sole assignment comes before the stores of its register, so no path goes from it to a reuse
    /// without passing one of them.
    fn keeps(&self, holder: Operand, expression: ExprId) -> bool {
        holder
            .reg()
            .map(|reg| self.0[reg.index()])
            .is_none_or(|(count, shared)| count <= 1 || shared == Some(expression))
    }
}
