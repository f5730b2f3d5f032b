//! `blocks`, `dag` and `next-use`: basic blocks, and what is found within each.

use quad_ir::{Cfg, Op, QuadId};
use rustc_hash::FxHashSet;

use super::{block_statements, statement_row};
use crate::analysis::Expressions;
use crate::report::{Cell, Edge, Facts, Findings, Graph, Node, Report, ReportError, Subject, Table};
use crate::textbook::{DagOrigin, LeaderRule, Liveness, NextUse, leader_rules, next_uses, value_dag};

pub(super) struct Blocks;

impl Report for Blocks {
    const NAME: &'static str = "blocks";
    const SUMMARY: &'static str = "The basic blocks, the rule that makes each leader, and the edges";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let (func, cfg, graph) = (subject.func, subject.analysis::<Cfg>(), Graph::flow(subject));
        let mut blocks = Table::new("blocks", &["label", "leader", "rule", "statements", "successors"]);
        let mut edges = Table::new("edges", &["from", "to", "when"]);
        for (block, statements) in block_statements(subject) {
            // The end of a fragment is a block of the IR, but of no exam's answer.
            if statements.is_empty() && func.terminator(block).op == Op::End {
                continue;
            }
            let rules = leader_rules(func, &cfg, block).into_iter().map(|rule| match rule {
                LeaderRule::First => "first statement",
                LeaderRule::Target => "target of a jump",
                LeaderRule::AfterJump => "follows a jump",
                LeaderRule::Labelled => "has a label",
            });
            let successors: Facts = cfg.successors(block).iter().map(|&next| subject.block(next)).collect();
            // The jump that closes a loop has the number of the statement before it.
            let numbers =
                Cell::list(statements.chunk_by(|a, b| a.number == b.number).map(|run| run[0].number));
            let (label, leader) =
                (subject.block(block).into(), statements.first().map(|it| it.number).into());
            blocks.push(block, [label, leader, Facts::from_iter(rules).into(), numbers, successors.into()]);
        }
        let order: Vec<_> = func.blocks().collect();
        for Edge { from, to, label, .. } in &graph.edges {
            let [source, target] = [from, to].map(|&place| subject.block(order[place]).into());
            edges.push(order[*from], [source, target, Some(&label[..]).filter(|it| !it.is_empty()).into()]);
        }
        Ok(Findings::of([blocks, edges]))
    }
}

pub(super) struct Dag;

impl Report for Dag {
    const NAME: &'static str = "dag";
    const SUMMARY: &'static str = "Each block's DAG of values, in which a common subexpression is one node";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let (func, expressions, printer) =
            (subject.func, subject.analysis::<Expressions>(), subject.printer());
        let (mut table, mut graph) =
            (Table::new("nodes", &["block", "node", "value", "names"]), Graph::default());
        for block in func.blocks() {
            let first = graph.nodes.len();
            let name = |node: usize| format!("n{}", first + node + 1);
            for (index, node) in value_dag(func, &expressions, block).into_iter().enumerate() {
                let children: Vec<_> = node.children.iter().map(|&child| Some(name(child))).collect();
                let value = match node.origin {
                    DagOrigin::Leaf(operand) => printer.operand(operand),
                    DagOrigin::FurtherResult => format!("another result of {}", name(node.children[0])),
                    DagOrigin::Quad(id) if func.quad(id).defs.is_empty() => {
                        printer.with_operands(&children).quad(id)
                    }
                    DagOrigin::Quad(id) => printer.with_operands(&children).expression(id),
                };
                let names = subject.reg_facts(node.names.into_iter().filter(|&reg| !subject.is_hidden(reg)));
                let title = format!("{} in {}", name(index), subject.block(block));
                let held = (!names.is_empty()).then(|| Vec::from_iter(names.iter()).join(", "));
                graph.nodes.push(Node { title, code: [value.clone()].into_iter().chain(held).collect() });
                let edge = |child: &usize| Edge {
                    from: first + index,
                    to: first + child,
                    label: String::new(),
                    is_dashed: false,
                };
                graph.edges.extend(node.children.iter().map(edge));
                table.push(
                    block,
                    [subject.block(block).into(), name(index).into(), value.into(), names.into()],
                );
            }
        }
        Ok(Findings { graph: subject.request.graph.then_some(graph), ..Findings::of([table]) })
    }
}

pub(super) struct NextUses;

impl Report for NextUses {
    const NAME: &'static str = "next-use";
    const SUMMARY: &'static str =
        "After each statement, whether its registers are live and where the block next uses them";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let (func, liveness) = (subject.func, subject.solve(Liveness)?);
        let mut table = Table::new("statements", &["block", "number", "statement", "next_use"]);
        for (block, statements) in block_statements(subject) {
            let quads: Vec<Vec<QuadId>> =
                statements.iter().map(|it| it.quads(func).map(|quad| quad.id).collect()).collect();
            // The end of a fragment reads its live registers, but is no statement.
            let end = func.terminator(block);
            let live_out = if end.op == Op::End {
                liveness.before(func, end.id)
            } else {
                liveness.block_out(func, block)
            };
            for (statement, mut uses) in statements.iter().zip(next_uses(func, &quads, &live_out)) {
                let mut seen = FxHashSet::default();
                uses.retain(|&(reg, _)| !subject.is_hidden(reg) && seen.insert(reg));
                let facts = uses.into_iter().map(|(reg, next)| match next {
                    NextUse::At(index) => format!("{}: {}", subject.reg(reg), statements[index].number),
                    NextUse::LiveOut => format!("{}: live", subject.reg(reg)),
                    NextUse::Dead => format!("{}: dead", subject.reg(reg)),
                });
                table.push(block, statement_row(subject, statement, [subject.counted(facts.collect())?]));
            }
        }
        Ok(Findings::of([table]))
    }
}
