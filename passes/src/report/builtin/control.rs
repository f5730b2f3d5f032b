//! `dominators` and `loops`: the analyses of the flow graph alone.

use quad_ir::{Block, Cfg, SecondaryMap};

use crate::analysis::{Dominators, Loops};
use crate::report::{Cell, Edge, Findings, Graph, Report, ReportError, Subject, Table};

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
        // Every block lists its ancestors, so a deep tree is refused at once.
        let ancestors: usize = tree.preorder().iter().map(|&block| tree.depth(block)).sum();
        if ancestors > subject.limit.left() {
            return Err(subject.limit.exceeded());
        }
        let (layout, frontiers) = (Layout::new(subject), frontiers(subject, &cfg, &tree)?);
        let mut table = Table::new("blocks", &["label", "idom", "dominators", "frontier"]);
        for block in subject.func.blocks() {
            let first = cfg.is_reachable(block).then_some(block);
            let dominators = layout.labels(std::iter::successors(first, |&each| tree.immediate(each)))?;
            let immediate = tree.immediate(block).map(|parent| subject.block(parent));
            let frontier = layout.labels(frontiers[block].iter().copied())?;
            table.push(block, [subject.block(block).into(), immediate.into(), dominators, frontier]);
        }
        let graph = subject.request.graph.then(|| {
            let edges = subject.func.blocks().filter_map(|block| {
                let (from, to) = (layout.places[tree.immediate(block)?], layout.places[block]);
                Some(Edge { from, to, label: String::new(), is_dashed: false })
            });
            Graph { edges: edges.collect(), ..Graph::flow(subject) }
        });
        Ok(Findings { graph, ..Findings::of([table]) })
    }
}

/// A block is in the frontier of all that dominate one of its predecessors but do not strictly dominate it.
fn frontiers(
    subject: &Subject<'_>,
    cfg: &Cfg,
    tree: &Dominators,
) -> Result<SecondaryMap<Block, Vec<Block>>, ReportError> {
    let mut frontiers = SecondaryMap::<Block, Vec<Block>>::new();
    let mut total = 0;
    for &block in cfg.reverse_postorder() {
        for source in cfg.reachable_predecessors(block) {
            let above = std::iter::successors(Some(source), |&each| tree.immediate(each));
            for runner in above.take_while(|&each| Some(each) != tree.immediate(block)) {
                if frontiers[runner].last() == Some(&block) {
                    break;
                }
                frontiers[runner].push(block);
                total += 1;
            }
        }
        if total > subject.limit.left() {
            return Err(subject.limit.exceeded());
        }
    }
    Ok(frontiers)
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
