//! `dominators`, `post-dominators` and `loops`: the analyses of the flow graph alone.

use quad_ir::{Block, Cfg, SecondaryMap};

use crate::analysis::{Dominators, Loops};
use crate::report::{Cell, Edge, Findings, Graph, Report, ReportError, Subject, Table};
use crate::textbook::{Frontiers, PostDominators, frontiers};

/// Lists blocks in layout order, whatever order they come in.
struct Layout<'s, 'a> {
    subject: &'s Subject<'a>,
    places: SecondaryMap<Block, usize>,
}

impl<'s, 'a> Layout<'s, 'a> {
    fn new(subject: &'s Subject<'a>) -> Self {
        let mut places = SecondaryMap::new();
        subject.func.blocks().enumerate().for_each(|(place, block)| places[block] = place);
        Layout { subject, places }
    }

    fn labels(&self, blocks: impl IntoIterator<Item = Block>) -> Result<Cell, ReportError> {
        let mut blocks: Vec<Block> = blocks.into_iter().collect();
        blocks.sort_by_key(|&block| self.places[block]);
        blocks.dedup();
        self.subject.counted(blocks.into_iter().map(|block| self.subject.block(block)).collect())
    }
}

pub(super) struct DominatorTable;

impl Report for DominatorTable {
    const NAME: &'static str = "dominators";
    const SUMMARY: &'static str = "The blocks on every path to each block, and dominance frontiers";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let (cfg, tree) = (subject.analysis::<Cfg>(), subject.analysis::<Dominators>());
        let frontiers = frontiers(&tree, |block| cfg.predecessors(block), subject.limit.left());
        tree_findings(subject, &tree, frontiers, &["label", "idom", "dominators", "frontier"])
    }
}

pub(super) struct PostDominatorTable;

impl Report for PostDominatorTable {
    const NAME: &'static str = "post-dominators";
    const SUMMARY: &'static str =
        "The blocks on every path from each block to the exit, and control dependence";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let found = PostDominators::new(subject.func, &subject.analysis::<Cfg>());
        let dependences = found.control_dependences(subject.limit.left());
        tree_findings(subject, &found.tree, dependences, &["label", "ipdom", "post_dominators", "depends_on"])
    }
}

/// A row for each block, with its parent in `tree`, all its ancestors and its frontier. Those sets can be quadratic
/// in size, so past the limit the table has only the first two `columns`, which are the tree.
fn tree_findings(
    subject: &Subject<'_>,
    tree: &Dominators,
    frontiers: Option<Frontiers>,
    columns: &'static [&'static str; 4],
) -> Result<Findings, ReportError> {
    let (func, layout) = (subject.func, Layout::new(subject));
    let size = |frontiers: &Frontiers| {
        func.blocks().map(|it| 1 + tree.depth(it) + frontiers[it].len()).sum::<usize>()
    };
    let frontiers = frontiers.filter(|frontiers| size(frontiers) <= subject.limit.left());
    // The root of the post-dominator tree is no block of the function.
    let parent = |block| tree.immediate(block).filter(|&parent| func.has_block(parent));

    let mut table = Table::new("blocks", &columns[..if frontiers.is_some() { 4 } else { 2 }]);
    for block in func.blocks() {
        let mut cells = vec![subject.block(block).into(), parent(block).map(|it| subject.block(it)).into()];
        if let Some(frontiers) = &frontiers {
            let first = tree.dominates(block, block).then_some(block);
            cells.push(layout.labels(std::iter::successors(first, |&each| parent(each)))?);
            cells.push(layout.labels(frontiers[block].iter().copied())?);
        }
        table.push(block, cells);
    }
    let mut left_out = Table::new("left_out", &["column", "reason"]);
    for &column in &columns[table.columns.len()..] {
        left_out.push(None, [column.into(), "past the limit on facts, which `--max-facts` raises".into()]);
    }
    let graph = subject.request.graph.then(|| {
        let edges = func.blocks().filter_map(|block| {
            let (from, to) = (layout.places[parent(block)?], layout.places[block]);
            Some(Edge { from, to, label: String::new(), is_dashed: false })
        });
        Graph { edges: edges.collect(), ..Graph::flow(subject) }
    });
    Ok(Findings { graph, ..Findings::of([table].into_iter().chain(frontiers.is_none().then_some(left_out))) })
}

pub(super) struct LoopTable;

impl Report for LoopTable {
    const NAME: &'static str = "loops";
    const SUMMARY: &'static str =
        "Natural loops with their nesting, latches and exits, and irreducible edges";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let (func, cfg, layout) = (subject.func, subject.analysis::<Cfg>(), Layout::new(subject));
        let (tree, loops) = (subject.analysis::<Dominators>(), subject.analysis::<Loops>());
        let mut table = Table::new("loops", &["header", "depth", "parent", "blocks", "latches", "exits"]);
        for (header, id) in func.blocks().filter_map(|block| Some((block, loops.headed_by(block)?))) {
            let latches = cfg.predecessors(header).iter().copied().filter(|&block| loops.contains(id, block));
            let targets = loops.blocks(id).iter().flat_map(|&block| cfg.successors(block));
            let cells = [
                subject.block(header).into(),
                loops.depth(header).into(),
                loops.parent(id).map(|parent| subject.block(loops.header(parent))).into(),
                layout.labels(loops.blocks(id).iter().copied())?,
                layout.labels(latches)?,
                layout.labels(targets.copied().filter(|&block| !loops.contains(id, block)))?,
            ];
            table.push(header, cells);
        }

        let mut irreducible = Table::new("irreducible_edges", &["from", "to"]);
        for from in func.blocks().filter(|&block| cfg.is_reachable(block)) {
            for &to in cfg.successors(from) {
                if cfg.rank(to) <= cfg.rank(from) && !tree.dominates(to, from) {
                    irreducible.push(from, [subject.block(from).into(), subject.block(to).into()]);
                }
            }
        }
        let graph = subject.request.graph.then(|| {
            let mut graph = Graph::flow(subject);
            for (node, block) in graph.nodes.iter_mut().zip(func.blocks()) {
                if let Some(id) = loops.of(block) {
                    node.title +=
                        &format!(" (loop {}, depth {})", subject.block(loops.header(id)), loops.depth(block));
                }
            }
            graph
        });
        Ok(Findings { graph, ..Findings::of([table, irreducible]) })
    }
}
