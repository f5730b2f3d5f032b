//! `interference`: the interference graph, and the steps of colouring it.

use crate::report::{Edge, Findings, Graph, Node, Report, ReportError, Subject, Table};
use crate::textbook::{ColouringStep, InterferenceGraph, Liveness};

pub(super) struct InterferenceTables;

impl Report for InterferenceTables {
    const NAME: &'static str = "interference";
    const SUMMARY: &'static str = "The registers that cannot share a machine register, and a colouring";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let (regs, limit) = (Vec::from_iter(subject.regs()), subject.limit);
        let graph = InterferenceGraph::new(subject.func, &regs, &subject.solve(Liveness)?, limit.left());
        let (graph, name) = (graph.ok_or(limit.exceeded())?, |node: usize| subject.reg(regs[node]));

        let k = subject.request.registers;
        let mut steps = Table::new("colouring", &["step", "action", "register", "degree", "colour"]);
        let mut colours = vec![None; regs.len()];
        for (number, step) in (1..).zip(k.map(|k| graph.colour(k)).unwrap_or_default()) {
            let (node, action, degree) = match step {
                ColouringStep::Remove(node, degree) if Some(degree) < k => (node, "simplify", Some(degree)),
                ColouringStep::Remove(node, degree) => (node, "potential spill", Some(degree)),
                ColouringStep::Select(node, colour) => {
                    colours[node] = Some(colour.map_or("spilled".to_owned(), |it| format!("R{}", it + 1)));
                    (node, if colour.is_some() { "select" } else { "spill" }, None)
                }
            };
            steps.push(
                None,
                [
                    number.into(),
                    action.into(),
                    name(node).into(),
                    degree.into(),
                    colours[node].clone().into(),
                ],
            );
        }

        let columns = &["register", "degree", "neighbours", "colour"];
        let (mut table, mut picture) =
            (Table::new("registers", &columns[..3 + k.iter().len()]), Graph::default());
        for (node, (neighbours, colour)) in graph.neighbours.iter().zip(colours).enumerate() {
            let names = subject.counted(neighbours.iter().map(|&other| name(other)).collect())?;
            let cells = [name(node).into(), neighbours.len().into(), names].into_iter();
            table.push(None, Vec::from_iter(cells.chain(colour.clone().map(Into::into))));
            if subject.request.graph {
                picture.nodes.push(Node { title: name(node).to_owned(), code: colour.into_iter().collect() });
                let edge = |&to| Edge { from: node, to, label: String::new(), is_dashed: false };
                picture.edges.extend(neighbours.range(node..).map(edge));
            }
        }
        picture.is_undirected = true;
        let graph = subject.request.graph.then_some(picture);
        Ok(Findings { graph, ..Findings::of([table].into_iter().chain(k.map(|_| steps))) })
    }
}
