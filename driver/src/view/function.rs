//! All that the page holds about one function.

use quad_ir::{FuncId, Module, text};
use quad_passes::report::{AnalysisEntry, Limit, Request};
use serde::Serialize;

use super::changes::Step;
use super::code::Code;
use super::facts::PageFindings;
use super::{MOST_QUADS_IN_A_FUNCTION, quads};
use crate::analyze::{Program, Refusal, analyse};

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

/// `FunctionData` in page/data.d.ts.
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

/// `Version` in page/data.d.ts.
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
        let limit = || Limit::new(FACTS_PER_QUAD * (quads(program.module, id) + 200));
        let plain = Request { as_written, ..Request::default() };
        let attempt = |analysis, request, note: Option<&str>| {
            let limit = limit();
            let subject = program.subject(id, request, &limit);
            analyse(analysis, &subject)
                .map(|findings| PageFindings::new(&findings, &subject, note.map(str::to_owned)))
        };
        let findings = analyses.iter().map(|&analysis| {
            let command = format!("`quad analyze {}` prints them.", analysis.name);
            let found = attempt(analysis, Request { per_quad: true, steps: true, ..plain }, None).or_else(
                |refusal| {
                    let note = format!(
                        "The rounds, and the facts at each quad, are too many for the page. {command}"
                    );
                    if analysis.is_dataflow { attempt(analysis, plain, Some(&note)) } else { Err(refusal) }
                },
            );
            found.unwrap_or_else(|refusal| match refusal {
                Refusal::TooLarge(_) => {
                    PageFindings::missing(format!("The facts are too many for the page. {command}"))
                }
                Refusal::Broken(what) => PageFindings::missing(format!("The analysis {what}")),
            })
        });
        Version { findings: findings.collect(), code: Code::new(&program.subject(id, plain, &limit())) }
    }
}
