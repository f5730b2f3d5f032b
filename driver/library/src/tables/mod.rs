//! What an analysis finds, as tables, JSON or a graph.
//!
//! The analyses are in [`quad_passes::report`]. This lays their findings out.

mod dot;
pub(crate) mod grid;
pub(crate) mod json;
pub(crate) mod program;
mod text;

use anstyle::Style;
use quad_ir::{Diagnostic, FuncId, Module, Op};
use quad_passes::Settings;
use quad_passes::pipeline::Progress;
use quad_passes::report::{AnalysisEntry, Limit, Request};
use rayon::prelude::*;

pub use program::chosen_functions;
use program::{Program, Refusal, analyse};

use crate::Result;

/// An analysis to run, and how to lay out what it finds.
pub struct Tables {
    /// The analysis.
    pub analysis: AnalysisEntry,
    /// What is asked of it. A request for a graph is answered in Graphviz's language.
    pub request: Request,
    /// The most facts that it may give.
    pub max_facts: usize,
    /// Whether to give JSON, and not text.
    pub json: bool,
    /// The columns that text has to fit into.
    pub width: usize,
    /// Whether text has bold headings, in a terminal's codes.
    pub has_colour: bool,
}

impl Tables {
    /// The findings about `functions`, in pieces to be written one after the other. They open with `assumption`,
    /// unless they are JSON.
    pub fn lay_out(
        &self,
        module: &Module,
        functions: &[FuncId],
        settings: Settings,
        assumption: &str,
        progress: &Progress,
    ) -> Result<Vec<String>> {
        let Tables { analysis, request, max_facts, json, .. } = *self;
        let (program, limit) = (Program::new(module, settings), Limit::new(max_facts));
        let ([opening, closing], separator) = match (json, request.graph) {
            (true, _) => (["{\"functions\":[\n", "\n]}\n"].map(str::to_owned), ",\n"),
            (_, true) => (dot::frame(analysis.name, assumption), ""),
            _ => ([assumption.to_owned(), String::new()], "\n"),
        };
        let print = |(number, &id): (usize, &FuncId)| {
            let (name, subject) = (program.name(id), program.subject(id, request, &limit));
            let findings = analyse(analysis, &subject).map_err(|refusal| explain(refusal, analysis, name))?;
            Ok(match (json, request.graph) {
                (true, _) => json::function(name, &findings, &subject),
                (_, true) => dot::function(number, name, findings, &subject),
                _ => text::function(name, findings, &subject, self),
            })
        };
        progress.begin(format!("finding {}", analysis.name), functions.len());
        let printed: Vec<Result<String>> =
            functions.par_iter().enumerate().map(print).inspect(|_| progress.advance(1)).collect();
        let mut pieces = vec![opening];
        for (index, function) in printed.into_iter().enumerate() {
            pieces.extend((index > 0).then(|| separator.to_owned()));
            // The first failure in the program's order, whichever thread came to one first.
            pieces.push(function?);
        }
        pieces.push(closing);
        Ok(pieces)
    }

    fn heading_style(&self) -> Style {
        if self.has_colour { Style::new().bold() } else { Style::new() }
    }

    /// A sentence that names what is live at the end of `module`, if it is a fragment that reaches its end.
    pub fn assumption(&self, module: &Module) -> Option<String> {
        let (id, func) = module.functions().next().filter(|_| module.decls.is_fragment)?;
        let (program, limit) = (Program::new(module, Settings::default()), Limit::default());
        let live = func.live_out().iter().filter_map(|operand| operand.reg());
        let live = program.subject(id, Request::default(), &limit).reg_facts(live);
        func.blocks()
            .any(|block| func.terminator(block).op == Op::End)
            .then(|| text::assumption(&live, self.width))
    }
}

fn explain(refusal: Refusal, analysis: AnalysisEntry, function: &str) -> Diagnostic {
    match refusal {
        Refusal::TooLarge(facts) => Diagnostic::error(format!(
            "`{}` would pass the limit of {facts} facts on this program",
            analysis.name
        ))
        .with_hint("raise it with `--max-facts N`, or choose a function with `--func NAME`"),
        Refusal::OutOfMemory(bytes) => Diagnostic::error(format!(
            "`{}` needs {bytes} bytes for `{function}`, which is over the system's limit on memory",
            analysis.name
        ))
        .with_hint(
            "`--max-facts` allows that much; raise `ulimit -v`, or choose a function with `--func NAME`",
        ),
        Refusal::Broken(what) => {
            Diagnostic::error(format!("the analysis `{}`, on `{function}`, {what}", analysis.name))
        }
    }
}
