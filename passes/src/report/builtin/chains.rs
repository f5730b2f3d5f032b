//! `chains`: the definitions that each statement reads, and the statements that read each definition.

use super::{statement_graph, statement_numbers, statement_row};
use crate::report::{Edge, Facts, Findings, Graph, Report, ReportError, Statement, Subject, Table};
use crate::textbook::{Chains, Definition};

pub(super) struct ChainTables;

impl Report for ChainTables {
    const NAME: &'static str = "chains";
    const SUMMARY: &'static str = "Use-def and def-use chains: which definitions reach which uses";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let (func, chains) = (subject.func, subject.chains()?);
        let mut statements = Table::new("statements", &["block", "number", "statement", "defines", "uses"]);
        let mut definitions = Table::new("definitions", &["definition", "register", "number", "used_by"]);
        let mut add_definition = |definition: Definition, statement: Option<&Statement>| {
            let Some(name) = subject.definition(definition) else { return };
            let (reg, number) = (subject.reg(definition.reg), statement.map(|statement| statement.number));
            let users = statement_numbers(subject, chains.users(definition));
            definitions
                .push(statement.map(|each| each.block), [name.into(), reg.into(), number.into(), users]);
        };

        let on_entry = subject.regs().map(Definition::on_entry);
        on_entry
            .filter(|&each| chains.users(each).next().is_some())
            .for_each(|each| add_definition(each, None));
        for statement in subject.statements() {
            let made = func.quad(statement.last).defs.iter().map(|&reg| Definition::by(statement.last, reg));
            made.clone().for_each(|definition| add_definition(definition, Some(statement)));
            let cells = [subject.definition_facts(made).into(), uses(subject, &chains, statement).into()];
            statements.push(statement.block, statement_row(subject, statement, cells));
        }
        let graph = subject.request.graph.then(|| graph(subject, &chains));
        Ok(Findings { graph, ..Findings::of([statements, definitions]) })
    }
}

fn read_by(
    subject: &Subject<'_>,
    chains: &Chains,
    statement: &Statement,
) -> impl Iterator<Item = Definition> {
    statement.quads(subject.func).flat_map(|quad| chains.definitions(quad.id)).copied()
}

/// The names of the definitions that a statement reads.
pub(super) fn uses(subject: &Subject<'_>, chains: &Chains, statement: &Statement) -> Facts {
    subject.definition_facts(read_by(subject, chains, statement))
}

fn graph(subject: &Subject<'_>, chains: &Chains) -> Graph {
    let mut graph = statement_graph(subject);
    for (to, statement) in subject.statements().iter().enumerate() {
        let mut read: Vec<_> =
            read_by(subject, chains, statement).filter(|each| !subject.is_hidden(each.reg)).collect();
        read.sort_unstable();
        read.dedup();
        graph.edges.extend(read.into_iter().filter_map(|definition| {
            let from = subject.statement_of(definition.quad?)?.index;
            Some(Edge { from, to, label: subject.reg(definition.reg).to_owned(), is_dashed: from >= to })
        }));
    }
    graph
}
