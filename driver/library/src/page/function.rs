//! All that the page holds about one function.

use quad_ir::{FuncId, Module, text};
use quad_passes::report::{AnalysisEntry, Limit, Request, Subject};
use rayon::prelude::*;
use serde::Serialize;

use super::changes::Step;
use super::code::Code;
use super::facts::PageFindings;
use super::{MOST_QUADS_IN_A_FUNCTION, quads};
use crate::tables::program::{Program, Refusal, analyse};

/// An analysis of a function may hold this many facts for each quad, so that the page grows with the program.
const FACTS_PER_QUAD: usize = 400;

/// How much of a function the page has room for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    /// Its graph, facts and passes.
    Full,
    /// Its text, because the page is full.
    Listed,
    /// Its text, because it is too long for more.
    TooLong,
    /// Its name.
    Named,
}

/// `FunctionData` in web/data.d.ts.
#[derive(Serialize)]
pub(super) struct FunctionData<'h> {
    pub(super) versions: Vec<Version>,
    pub(super) steps: &'h [Step],
    listing: String,
    note: Option<String>,
}

impl FunctionData<'_> {
    /// The function with no versions or steps yet, and with its text unless they are to follow.
    pub(super) fn listed(module: &Module, id: FuncId, detail: Detail) -> Self {
        let body = module.body(id).filter(|_| matches!(detail, Detail::Listed | Detail::TooLong));
        let listing = body.map(|func| text::print_function(&module.decls, id, func)).unwrap_or_default();
        let advice = "Give its name to `quad view --func`, or raise `--max-quads`.";
        let note = match detail {
            Detail::Full => None,
            Detail::Listed => {
                Some(format!("The page is full, so this function is shown as a listing. {advice}"))
            }
            Detail::Named => Some(format!("The page is too full to hold this function. {advice}")),
            Detail::TooLong => Some(format!(
                "With over {MOST_QUADS_IN_A_FUNCTION} quads this function is too large to draw, so it is shown as a listing. \
                 `quad analyze` prints its facts."
            )),
        };
        FunctionData { versions: Vec::new(), steps: &[], listing, note }
    }
}

/// `Version` in web/data.d.ts.
#[derive(Serialize)]
pub(super) struct Version {
    code: Code,
    findings: Vec<PageFindings>,
}

impl Version {
    pub(super) fn new(
        program: &Program<'_>,
        id: FuncId,
        as_written: bool,
        analyses: &[AnalysisEntry],
    ) -> Version {
        let facts = FACTS_PER_QUAD * (quads(program.module, id) + 200);
        let (plain, code_limit) = (Request { as_written, ..Request::default() }, Limit::new(facts));
        let subject = || program.subject(id, plain, &code_limit);
        let limits: Vec<_> = analyses.iter().map(|_| [Limit::new(facts), Limit::new(facts)]).collect();
        // The analyses that one thread runs in a row share a subject, and so its names and its cache.
        let findings = (analyses.par_iter().zip(&limits))
            .map_init(subject, |subject, (&analysis, limits)| findings(analysis, subject, limits));
        let (findings, code) = rayon::join(|| findings.collect(), || Code::new(&subject()));
        Version { code, findings }
    }
}

/// As much of an analysis as the page has room for. Each of the two attempts has its own limit.
fn findings<'s>(analysis: AnalysisEntry, subject: &mut Subject<'s>, limits: &'s [Limit; 2]) -> PageFindings {
    let mut attempt = |limit, in_detail, note| {
        subject.limit = limit;
        subject.request = Request { per_quad: in_detail, steps: in_detail, ..subject.request };
        analyse(analysis, subject).map(|findings| PageFindings::new(&findings, subject, note))
    };
    let command = format!("`quad analyze {}` prints them.", analysis.name);
    let found = attempt(&limits[0], true, None).or_else(|refusal| {
        let note = format!("The rounds, and the facts at each quad, are too many for the page. {command}");
        if analysis.is_dataflow { attempt(&limits[1], false, Some(note)) } else { Err(refusal) }
    });
    found.unwrap_or_else(|refusal| match refusal {
        Refusal::TooLarge(_) | Refusal::OutOfMemory(_) => {
            PageFindings::missing(format!("The facts are too many for the page. {command}"))
        }
        Refusal::InMemory(variable) => PageFindings::missing(format!(
            "The analysis follows registers, and `{variable}` lives in memory because its address is taken."
        )),
        Refusal::Broken(what) => PageFindings::missing(format!("The analysis {what}")),
    })
}
