//! How an analysis presents itself to `quad analyze` and `quad view`.
//!
//! A [`Dataflow`] analysis implements [`DataflowReport`], which says how to spell a fact. It gets tables
//! for blocks, quads and rounds, JSON, a graph and the page:
//!
//! ```
//! use quad_ir::{EntityRef, Function, Quad};
//! use quad_passes::Registry;
//! use quad_passes::dataflow::{BitSet, Dataflow, Direction};
//! use quad_passes::report::{DataflowReport, Facts, Subject};
//!
//! struct Assigned;
//!
//! impl Dataflow for Assigned {
//!     type Fact = BitSet;
//!     const DIRECTION: Direction = Direction::Forward;
//!
//!     fn bottom(&self, func: &Function) -> BitSet {
//!         BitSet::empty(func.reg_bound())
//!     }
//!
//!     fn join(&self, fact: &mut BitSet, other: &BitSet) -> bool {
//!         fact.union_with(other)
//!     }
//!
//!     fn transfer(&self, _: &Function, quad: Quad<'_>, fact: &mut BitSet) {
//!         quad.defs.iter().for_each(|reg| fact.insert(reg.index()));
//!     }
//! }
//!
//! impl DataflowReport for Assigned {
//!     const NAME: &'static str = "assigned";
//!     const SUMMARY: &'static str = "The registers that some path has assigned";
//!
//!     fn new(_: &Subject<'_>) -> Self {
//!         Assigned
//!     }
//!
//!     fn show(&self, fact: &BitSet, subject: &Subject<'_>) -> Facts {
//!         subject.regs().filter(|reg| fact.contains(reg.index())).map(|reg| subject.reg(reg)).collect()
//!     }
//! }
//!
//! assert!(Registry::builtin().dataflow::<Assigned>().analysis("assigned").is_some());
//! ```
//!
//! Any other analysis implements [`Report`] and fills in [`Table`]s of its own. Either way the result is
//! plain data, [`Findings`], which the driver lays out.

mod builtin;
mod findings;
mod flow;
mod graph;
mod limit;
mod solve;
mod source;
mod spelling;
mod subject;
mod witness;

pub(crate) use builtin::register;
pub use findings::{Cell, Facts, Findings, Row, Table};
pub use flow::{BlockFacts, Flow, InOut};
pub use graph::{Edge, Graph, Node};
pub use limit::Limit;
pub use source::Statement;
pub use subject::{Request, Subject};
pub use witness::{Argument, Origin, Question, Trail, Witness};

use crate::dataflow::{BitSet, Dataflow, Unsettled};

/// A dataflow analysis that can be shown. Register it with [`Registry::dataflow`](crate::Registry::dataflow).
pub trait DataflowReport: Dataflow + Sized {
    /// Its name after `quad analyze`.
    const NAME: &'static str;
    /// What it finds, in a line.
    const SUMMARY: &'static str;
    /// Whether its tables are solved in the one order that suits [`Dataflow::widen`]. If not, the solver takes an
    /// order that is far quicker on deeply nested loops.
    const MAY_WIDEN: bool = !Self::HAS_FINITE_HEIGHT;

    /// Sets the problem up for one function.
    fn new(subject: &Subject<'_>) -> Self;

    /// Spells what is known at one point, in the order that it is to be shown.
    fn show(&self, fact: &Self::Fact, subject: &Subject<'_>) -> Facts;

    /// A block's `gen` and `kill`, if the problem has them. `across` takes a fact across the block; for bit
    /// sets, pass it to [`gen_kill`].
    fn gen_kill(&self, _subject: &Subject<'_>, _across: impl Fn(&mut Self::Fact)) -> Option<[Self::Fact; 2]> {
        None
    }

    /// A table that says what the facts' names stand for.
    fn legend(&self, _subject: &Subject<'_>) -> Option<Table> {
        None
    }

    /// About how many bytes one fact takes, so that a function past the [`Limit`] is refused before it is
    /// solved. The default allows for a small value per register.
    fn fact_bytes(&self, subject: &Subject<'_>) -> usize {
        16 * subject.func.reg_bound()
    }

    /// About how many steps it takes to transfer across every quad once, if that can be far more than there
    /// are quads. The [`Limit`] counts a step as a byte.
    fn transfer_steps(&self, _subject: &Subject<'_>) -> usize {
        0
    }
}

/// Reads `gen` and `kill` off a transfer function on bit sets, so that they cannot disagree with it: `gen`
/// is what it makes of the empty set, and `kill` is what it takes out of the full one.
pub fn gen_kill(size: usize, across: impl Fn(&mut BitSet)) -> [BitSet; 2] {
    let (mut generated, mut kept, mut killed) = (BitSet::empty(size), BitSet::full(size), BitSet::full(size));
    across(&mut generated);
    across(&mut kept);
    killed.subtract(&kept);
    [generated, killed]
}

/// Any other analysis that can be shown. Register it with [`Registry::report`](crate::Registry::report).
pub trait Report {
    /// Its name after `quad analyze`.
    const NAME: &'static str;
    /// What it finds, in a line.
    const SUMMARY: &'static str;
    /// Whether its findings have a [`Flow`], so that `--steps` and `--per-quad` apply.
    const HAS_FLOW: bool = false;

    /// Analyses one function.
    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError>;
}

/// Why an analysis gave no findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReportError {
    /// The findings, or the work to get them, would pass the [`Limit`].
    #[error("the tables would pass the limit of {0} facts")]
    TooLarge(usize),
    /// The solver's state is within the [`Limit`], but the system does not give this many bytes.
    #[error("the solver needs {0} bytes, which the system does not give")]
    OutOfMemory(usize),
    /// The facts kept changing.
    #[error(transparent)]
    Unsettled(#[from] Unsettled),
}

/// A registered analysis.
#[derive(Clone, Copy, Debug)]
pub struct AnalysisEntry {
    /// Its name after `quad analyze`.
    pub name: &'static str,
    /// What it finds, in a line.
    pub summary: &'static str,
    /// Whether its findings have a [`Flow`].
    pub is_dataflow: bool,
    report: fn(&Subject<'_>) -> Result<Findings, ReportError>,
}

impl AnalysisEntry {
    pub(crate) fn dataflow<A: DataflowReport>() -> AnalysisEntry {
        AnalysisEntry { name: A::NAME, summary: A::SUMMARY, is_dataflow: true, report: flow::report::<A> }
    }

    pub(crate) fn report<R: Report>() -> AnalysisEntry {
        AnalysisEntry { name: R::NAME, summary: R::SUMMARY, is_dataflow: R::HAS_FLOW, report: R::report }
    }

    /// Analyses one function.
    pub fn run(&self, subject: &Subject<'_>) -> Result<Findings, ReportError> {
        (self.report)(subject)
    }
}
