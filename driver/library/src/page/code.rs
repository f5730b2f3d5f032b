//! One version of a function, as the page draws it: blocks, quads and edges.

use quad_ir::{Quad, QuadId, SecondaryMap};
use quad_passes::report::{Facts, Graph, Subject};
use quad_passes::textbook::{Chains, Definition};
use serde::Serialize;

use crate::layout::{self, Drawing};

/// `Code` in web/data.d.ts.
#[derive(Serialize)]
pub(super) struct Code {
    blocks: Vec<BlockCode>,
    /// Each edge's source, target and label, and whether it goes back.
    edges: Vec<(usize, usize, String, bool)>,
    drawing: Option<Drawing>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct BlockCode {
    label: String,
    quads: Vec<QuadCode>,
}

#[derive(Serialize)]
struct QuadCode {
    parts: Vec<Part>,
    #[serde(skip_serializing_if = "String::is_empty")]
    defines: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Part {
    Text(String),
    /// A register that is read, and the places of the quads that may have defined it. -1 is the entry.
    Use(String, Vec<isize>),
}

impl Code {
    pub(super) fn new(subject: &Subject<'_>) -> Code {
        let (func, graph) = (subject.func, Graph::flow(subject));
        let mut places = SecondaryMap::new();
        (0..)
            .zip(func.blocks().flat_map(|block| subject.quads(block)))
            .for_each(|(place, quad)| places[quad.id] = place);
        let chains = subject.chains().ok();
        let blocks = func.blocks().map(|block| BlockCode {
            label: subject.block(block).to_owned(),
            quads: subject
                .quads(block)
                .map(|quad| QuadCode::new(subject, quad, chains.as_ref(), &places))
                .collect(),
        });

        let drawing = layout::draw(&graph);
        let mut notes = Vec::new();
        if drawing.is_none() {
            let (blocks, edges) = (graph.nodes.len(), graph.edges.len());
            notes.push(format!("With {blocks} blocks and {edges} edges this function is too large to draw, so it is shown as a listing."));
        }
        if chains.is_none() {
            notes.push(
                "Its use-def chains are too large for the page. `quad analyze chains` prints them."
                    .to_owned(),
            );
        }
        let edges =
            graph.edges.into_iter().map(|edge| (edge.from, edge.to, edge.label, edge.is_dashed)).collect();
        Code { blocks: blocks.collect(), edges, drawing, notes }
    }
}

impl QuadCode {
    fn new(
        subject: &Subject<'_>,
        quad: Quad<'_>,
        chains: Option<&Chains>,
        places: &SecondaryMap<QuadId, isize>,
    ) -> QuadCode {
        // The printer escapes control characters, so a NUL can only be one of these marks.
        let mark = |(index, operand): (usize, &quad_ir::Operand)| {
            chains.and(operand.reg()).map(|_| format!("\0{index}\0"))
        };
        let marks: Vec<Option<String>> = quad.operands.iter().enumerate().map(mark).collect();
        let text = subject.printer().with_operands(&marks).quad(quad.id);
        let read = |piece: &str| {
            let reg = quad.operands[piece.parse::<usize>().ok()?].reg()?;
            let definitions = chains?.definitions(quad.id).iter().filter(|definition| definition.reg == reg);
            let places = definitions.map(|definition| definition.quad.map_or(-1, |id| places[id]));
            Some(Part::Use(subject.printer().operand(reg), places.collect()))
        };
        let parts = text.split('\0').enumerate().filter(|(_, piece)| !piece.is_empty());
        let part = |(index, piece): (usize, &str)| match index % 2 {
            0 => Some(Part::Text(piece.to_owned())),
            _ => read(piece),
        };
        let defines: Facts =
            subject.definition_facts(quad.defs.iter().map(|&reg| Definition::by(quad.id, reg)));
        QuadCode {
            parts: parts.filter_map(part).collect(),
            defines: defines.iter().collect::<Vec<_>>().join(" "),
            line: subject.line(quad.id),
        }
    }
}
