//! `deps`: each block's dependence DAG, the statements that could run together, and the critical path.

use super::{statement_graph, statement_row};
use crate::report::{Cell, Edge, Findings, Graph, Report, ReportError, Statement, Subject, Table};
use crate::textbook::{Dependence, Reason, dependences};

pub(super) struct Deps;

impl Report for Deps {
    const NAME: &'static str = "deps";
    const SUMMARY: &'static str = "Each block's dependence DAG, what can run together, and the critical path";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let mut blocks = Table::new("blocks", &["label", "levels", "critical_path"]);
        let mut rows = Table::new("statements", &["block", "number", "statement", "level"]);
        let mut edges = Table::new("edges", &["block", "from", "to", "kind", "on"]);
        let mut arrows = Vec::new();
        for statements in subject.statements().chunk_by(|a, b| a.block == b.block) {
            let (block, first) = (statements[0].block, statements[0].index);
            let (label, dag) = (subject.block(block), dag(subject, statements)?);
            let schedule = Schedule::new(statements.len(), &dag);
            let numbers =
                |indices: Vec<usize>| Cell::list(indices.into_iter().map(|index| statements[index].number));
            let levels = Cell::list(schedule.by_level().into_iter().map(numbers));
            blocks.push(block, [label.into(), levels, numbers(schedule.critical_path())]);
            for (statement, &level) in statements.iter().zip(&schedule.levels) {
                rows.push(block, statement_row(subject, statement, [(level + 1).into()]));
            }
            for Dependence { from, to, reason } in dag {
                let (kind, on) = describe(subject, reason);
                let [source, target] = [from, to].map(|index| statements[index].number.into());
                edges.push(block, [label.into(), source, target, kind.into(), on.into()]);
                if subject.request.graph {
                    let (label, is_dashed) = (format!("{kind} {on}"), !matches!(reason, Reason::True(_)));
                    arrows.push(Edge { from: first + from, to: first + to, label, is_dashed });
                }
            }
        }
        let graph = subject.request.graph.then(|| Graph { edges: arrows, ..statement_graph(subject) });
        Ok(Findings { graph, ..Findings::of([blocks, rows, edges]) })
    }
}

fn dag(subject: &Subject<'_>, statements: &[Statement]) -> Result<Vec<Dependence>, ReportError> {
    let func = subject.func;
    let ids = |statement: &Statement| statement.quads(func).map(|quad| quad.id).collect();
    let quads: Vec<Vec<_>> = statements.iter().map(ids).collect();
    subject.with_context(|cx| {
        let acting =
            quads.iter().flatten().filter(|&&id| !cx.effects(func, func.quad(id)).is_empty()).count();
        // Each pair of quads with effects may be compared, which takes about as long as a few bytes do.
        subject.limit.allow_states(acting, acting * 4)?;
        let dag = dependences(func, cx, &quads, |reg| subject.is_hidden(reg));
        subject.limit.spend(dag.len()).map(|()| dag)
    })
}

/// An edge's kind, and what it is on.
fn describe<'s>(subject: &'s Subject<'_>, reason: Reason) -> (&'static str, &'s str) {
    match reason {
        Reason::True(reg) => ("true", subject.reg(reg)),
        Reason::Anti(reg) => ("anti", subject.reg(reg)),
        Reason::Output(reg) => ("output", subject.reg(reg)),
        Reason::Memory => ("effect", "memory"),
        Reason::Order => ("effect", "order"),
        Reason::Control => ("effect", "control"),
    }
}

/// Each statement as early as it can run, if every one takes one step.
struct Schedule {
    levels: Vec<usize>,
    /// The first predecessor that holds each statement back.
    waits_for: Vec<Option<usize>>,
}

impl Schedule {
    fn new(count: usize, dag: &[Dependence]) -> Schedule {
        let (mut levels, mut waits_for) = (vec![0; count], vec![None; count]);
        for &Dependence { from, to, .. } in dag {
            if levels[from] + 1 > levels[to] {
                (levels[to], waits_for[to]) = (levels[from] + 1, Some(from));
            }
        }
        Schedule { levels, waits_for }
    }

    fn by_level(&self) -> Vec<Vec<usize>> {
        let mut groups = vec![Vec::new(); self.levels.iter().max().map_or(0, |deepest| deepest + 1)];
        self.levels.iter().enumerate().for_each(|(index, &level)| groups[level].push(index));
        groups
    }

    fn critical_path(&self) -> Vec<usize> {
        let last = (0..self.levels.len()).max_by_key(|&index| self.levels[index]);
        let mut path: Vec<usize> = std::iter::successors(last, |&index| self.waits_for[index]).collect();
        path.reverse();
        path
    }
}
