//! One analysis of one function, as the page holds it. Each fact and each set is stored once.

use indexmap::IndexSet;
use quad_ir::{Block, SecondaryMap};
use quad_passes::dataflow::Direction;
use quad_passes::report::{Facts, Findings, Flow, InOut, Subject, Table};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::tables::grid::heading;
use crate::tables::json::Json;

/// `Findings` in web/data.d.ts.
#[derive(Default, Serialize)]
pub(super) struct PageFindings {
    flow: Option<PageFlow>,
    tables: Vec<PageTable>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

/// Sets are indices into `sets`, whose members are indices into `facts`. A pair is an `in` and an `out`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PageFlow {
    is_forward: bool,
    facts: Vec<String>,
    sets: Vec<Vec<usize>>,
    gen_kill: Vec<[usize; 2]>,
    /// For each position of the slider, a pair per block. The last position is the fixed point.
    rounds: Vec<Vec<[usize; 2]>>,
    quads: Vec<[usize; 2]>,
}

#[derive(Serialize)]
struct PageTable {
    name: &'static str,
    columns: Vec<String>,
    /// The place of each row's block, and its cells.
    rows: Box<RawValue>,
}

impl PageFindings {
    pub(super) fn new(findings: &Findings, subject: &Subject<'_>, note: Option<String>) -> PageFindings {
        let mut places = SecondaryMap::<Block, usize>::new();
        subject.func.blocks().enumerate().for_each(|(place, block)| places[block] = place);
        let table = |table: &Table| {
            let rows = table.rows.iter().map(|row| {
                (row.block.map(|block| places[block]), row.cells.iter().map(Json).collect::<Vec<_>>())
            });
            let rows = to_raw_value(&rows.collect::<Vec<_>>()).expect("cells are plain data");
            PageTable {
                name: table.name,
                columns: table.columns.iter().copied().map(heading).collect(),
                rows,
            }
        };
        PageFindings {
            flow: findings.flow.as_ref().map(PageFlow::new),
            tables: findings.tables.iter().map(table).collect(),
            note,
        }
    }

    /// No findings, and why.
    pub(super) fn missing(note: String) -> PageFindings {
        PageFindings { note: Some(note), ..PageFindings::default() }
    }
}

#[derive(Default)]
struct Interner<'f> {
    facts: IndexSet<&'f str>,
    sets: IndexSet<Vec<usize>>,
    /// Most sets are the same as the one before them, which is far cheaper to see than to look up.
    last: Option<(&'f Facts, usize)>,
}

impl<'f> Interner<'f> {
    fn set(&mut self, facts: &'f Facts) -> usize {
        if let Some((_, index)) = self.last.filter(|&(last, _)| last == facts) {
            return index;
        }
        let members = facts.iter().map(|fact| self.facts.insert_full(fact).0).collect();
        let index = self.sets.insert_full(members).0;
        self.last = Some((facts, index));
        index
    }

    fn pairs(&mut self, pairs: impl IntoIterator<Item = &'f InOut>) -> Vec<[usize; 2]> {
        pairs.into_iter().map(|pair| [self.set(&pair.before), self.set(&pair.after)]).collect()
    }
}

impl PageFlow {
    fn new(flow: &Flow) -> PageFlow {
        let mut interner = Interner::default();
        let mut rounds: Vec<_> = flow.rounds.iter().map(|round| interner.pairs(round)).collect();
        // Widening depends on the order of visits, so the solver may have settled somewhere else.
        let solved = interner.pairs(flow.blocks.iter().map(|block| &block.facts));
        if rounds.last() != Some(&solved) {
            rounds.push(solved);
        }
        let quads = interner.pairs(flow.blocks.iter().flat_map(|block| &block.quads).map(|(_, facts)| facts));
        let gen_kill = flow.blocks.iter().filter_map(|block| block.gen_kill.as_ref());
        PageFlow {
            is_forward: flow.direction == Direction::Forward,
            gen_kill: gen_kill.map(|sets| sets.each_ref().map(|set| interner.set(set))).collect(),
            facts: interner.facts.into_iter().map(str::to_owned).collect(),
            sets: interner.sets.into_iter().collect(),
            rounds,
            quads,
        }
    }
}
