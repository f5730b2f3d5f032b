//! Graphs for `--dot`, as plain data.

use quad_ir::{Block, Cfg, Op, SecondaryMap};

use super::Subject;

/// A directed graph of boxes of text.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// The boxes.
    pub nodes: Vec<Node>,
    /// The arrows.
    pub edges: Vec<Edge>,
    /// Whether the arrows have no heads.
    pub is_undirected: bool,
}

/// A box of a [`Graph`].
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// Its heading.
    pub title: String,
    /// The lines of code under the heading.
    pub code: Vec<String>,
}

/// An arrow of a [`Graph`].
#[derive(Clone, Debug)]
pub struct Edge {
    /// The index of the node that it leaves.
    pub from: usize,
    /// The index of the node that it points at.
    pub to: usize,
    /// What is written beside it; may be empty.
    pub label: String,
    /// Whether it is dashed, as a back edge is.
    pub is_dashed: bool,
}

impl Graph {
    /// The flow graph: a node per block in layout order, with the quads that the text shows.
    pub fn flow(subject: &Subject<'_>) -> Graph {
        let (func, cfg) = (subject.func, subject.analysis::<Cfg>());
        let mut graph = Graph::default();
        let mut places = SecondaryMap::<Block, usize>::new();
        for (place, block) in func.blocks().enumerate() {
            places[block] = place;
            let code = subject.quads(block).map(|quad| subject.printer().quad(quad.id)).collect();
            graph.nodes.push(Node { title: subject.block(block).to_owned(), code });
        }
        for block in func.blocks() {
            graph.edges.extend(cfg.successors(block).iter().map(|&target| Edge {
                from: places[block],
                to: places[target],
                label: condition(subject, block, target).to_owned(),
                is_dashed: cfg.is_reachable(block) && cfg.rank(target) <= cfg.rank(block),
            }));
        }
        graph
    }
}

/// When control goes from `block` to `target`, if not always.
fn condition(subject: &Subject<'_>, block: Block, target: Block) -> &'static str {
    match subject.func.terminator(block).op {
        Op::Branch { targets: [yes, no], .. } if yes != no => ["no", "yes"][usize::from(target == yes)],
        _ if subject.func.handlers(block).contains(&target) => "catch",
        _ => "",
    }
}
