//! Runs an analysis on the functions of a program, for the tables and for the page.

use quad_ir::{FuncId, Module};
use quad_passes::analysis::Summaries;
use quad_passes::pipeline::catch_panic;
use quad_passes::report::{AnalysisEntry, Findings, Limit, ReportError, Request, Subject};
use quad_passes::{Context, Settings};

use crate::{Result, arguments};

/// A module, with what the analyses of its functions share.
pub(crate) struct Program<'m> {
    pub(crate) module: &'m Module,
    /// These may also describe bodies that the module lacks.
    pub(crate) summaries: Summaries,
    pub(crate) settings: Settings,
}

impl<'m> Program<'m> {
    pub(crate) fn new(module: &'m Module, settings: Settings) -> Program<'m> {
        Program { module, summaries: Summaries::new(module), settings }
    }

    pub(crate) fn name(&self, id: FuncId) -> &'m str {
        &self.module.decls.functions[id].name
    }

    /// The function `id`, which must have a body.
    pub(crate) fn subject<'s>(&'s self, id: FuncId, request: Request, limit: &'s Limit) -> Subject<'s> {
        let cx = Context::new(&self.module.decls, id, &self.summaries, &self.settings);
        Subject::new(self.module.body(id).expect("it was chosen for its body"), cx, request, limit)
    }
}

/// The functions with these names, or all that have bodies if there are no names.
pub fn chosen_functions(module: &Module, names: &[String]) -> Result<Vec<FuncId>> {
    if names.is_empty() {
        return Ok(module.functions().map(|(id, _)| id).collect());
    }
    names.iter().map(|name| Ok(arguments::entry(module, Some(name))?)).collect()
}

/// Why there are no findings.
pub(crate) enum Refusal {
    /// They would pass a limit of this many facts.
    TooLarge(usize),
    /// The solver needs this many bytes, and the system has fewer.
    OutOfMemory(usize),
    /// The analysis follows registers, and this variable lives in a cell, because the source takes its address.
    InMemory(String),
    /// The analysis is at fault. This says what it does.
    Broken(String),
}

/// The analyses whose findings stay true of a variable that a store through `&x` may change.
const RIGHT_ABOUT_ADDRESSES: [&str; 5] = ["points-to", "blocks", "dominators", "post-dominators", "loops"];

/// Runs an analysis, which may be a plug-in's and may panic.
pub(crate) fn analyse(analysis: AnalysisEntry, subject: &Subject<'_>) -> Result<Findings, Refusal> {
    if !RIGHT_ABOUT_ADDRESSES.contains(&analysis.name)
        && let Some(variable) = subject.addressed_variables().next()
    {
        return Err(Refusal::InMemory(variable.to_owned()));
    }
    let findings = catch_panic(|| analysis.run(subject))
        .map_err(|message| Refusal::Broken(format!("panicked: {message}")))?;
    findings.map_err(|error| match error {
        ReportError::TooLarge(facts) => Refusal::TooLarge(facts),
        ReportError::OutOfMemory(bytes) => Refusal::OutOfMemory(bytes),
        ReportError::Unsettled(_) => {
            Refusal::Broken("never settles; a lattice with endless chains needs `widen`".to_owned())
        }
    })
}
