//! What an analysis finds, as tables, JSON or a graph, and the marking of tables that were filled in by hand.
//!
//! The analyses are in [`quad_passes::report`]. This lays their findings out.

mod csv;
mod dot;
pub(crate) mod grid;
pub(crate) mod json;
mod marking;
mod markup;
pub(crate) mod program;
#[cfg(feature = "page")]
mod svg;
mod text;

use quad_ir::{Diagnostic, FuncId, Module, Op};
use quad_passes::Settings;
use quad_passes::pipeline::Progress;
use quad_passes::report::{AnalysisEntry, Findings, Limit, Request, Subject};
use rayon::prelude::*;

pub use marking::Verdict;
pub use program::chosen_functions;
use program::{Program, Refusal, analyse};

use crate::Result;
use crate::printable::printable;

/// What findings are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Tables for a terminal.
    Text,
    /// JSON, for a script.
    Json,
    /// A graph in Graphviz's language.
    Dot,
    /// A graph as a picture. It needs the feature `page`.
    Svg,
    /// Tables in GitHub's Markdown.
    Markdown,
    /// Tables in LaTeX that needs no package.
    Latex,
    /// Tables for a spreadsheet, which [`Tables::check`] reads back.
    Csv,
}

/// An analysis to run, and how to lay out what it finds.
pub struct Tables {
    /// The analysis.
    pub analysis: AnalysisEntry,
    /// What is asked of it.
    pub request: Request,
    /// The most facts that it may give.
    pub max_facts: usize,
    /// What they are written in.
    pub style: Style,
    /// The columns that text has to fit into.
    pub width: usize,
    /// Whether text has bold headings, in a terminal's codes.
    pub has_colour: bool,
}

impl Tables {
    /// The findings about `functions`, in pieces to be written one after the other. They open with `assumption`,
    /// unless they are JSON or CSV.
    pub fn lay_out(
        &self,
        module: &Module,
        functions: &[FuncId],
        settings: Settings,
        assumption: &str,
        progress: &Progress,
    ) -> Result<Vec<String>> {
        let program = Program::new(module, settings);
        let run = Run { tables: self, program: &program, functions, progress };
        let mut frame = [assumption.to_owned(), String::new()];
        let (printed, separator) = match self.style {
            Style::Text => (run.each(|_, name, found, it| text::function(name, found, it, self))?, "\n"),
            Style::Json => {
                frame = ["{\"functions\":[\n", "\n]}\n"].map(str::to_owned);
                (run.each(|_, name, found, it| json::function(name, &found, it))?, ",\n")
            }
            Style::Dot => {
                frame = dot::frame(self.analysis.name, assumption);
                (run.each(dot::function)?, "")
            }
            Style::Svg => return Ok(vec![run.picture(assumption)?]),
            Style::Markdown | Style::Latex => {
                let markup = if self.style == Style::Latex { markup::LATEX } else { markup::MARKDOWN };
                if !assumption.is_empty() {
                    frame[0] = (markup.sentence)(&assumption.trim_end().replace('\n', " "));
                }
                (
                    run.each(|_, name, found, it| {
                        markup.function(title(name, it).as_deref(), &text::tables(found, it))
                    })?,
                    "",
                )
            }
            Style::Csv => {
                frame[0].clear();
                // A lone function has no title, so that the file starts with its headings.
                let title = |name: &str, it: &Subject<'_>| title(name, it).filter(|_| functions.len() > 1);
                (
                    run.each(|_, name, found, it| {
                        csv::function(title(name, it).as_deref(), &text::tables(found, it))
                    })?,
                    "\n",
                )
            }
        };
        let [opening, closing] = frame;
        let mut pieces = vec![opening];
        for (index, function) in printed.into_iter().enumerate() {
            pieces.extend((index > 0).then(|| separator.to_owned()));
            pieces.push(function);
        }
        pieces.push(closing);
        Ok(pieces)
    }

    fn heading_style(&self) -> anstyle::Style {
        if self.has_colour { anstyle::Style::new().bold() } else { anstyle::Style::new() }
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

/// One analysis of some functions.
struct Run<'r> {
    tables: &'r Tables,
    program: &'r Program<'r>,
    functions: &'r [FuncId],
    progress: &'r Progress,
}

impl Run<'_> {
    /// Analyses each function, and gives `write` its place, its name and what was found.
    fn each<T: Send>(
        &self,
        write: impl Fn(usize, &str, Findings, &Subject<'_>) -> T + Sync,
    ) -> Result<Vec<T>> {
        let Tables { analysis, request, max_facts, style, .. } = *self.tables;
        let request = Request { graph: matches!(style, Style::Dot | Style::Svg), ..request };
        let limit = Limit::new(max_facts);
        let one = |(number, &id): (usize, &FuncId)| {
            let (name, subject) = (self.program.name(id), self.program.subject(id, request, &limit));
            let findings = analyse(analysis, &subject).map_err(|refusal| explain(refusal, analysis, name))?;
            Ok(write(number, name, findings, &subject))
        };
        self.progress.begin(format!("finding {}", analysis.name), self.functions.len());
        let written: Vec<Result<T>> =
            self.functions.par_iter().enumerate().map(one).inspect(|_| self.progress.advance(1)).collect();
        // The first failure in the program's order, whichever thread came to one first.
        written.into_iter().collect()
    }

    #[cfg(feature = "page")]
    fn picture(&self, caption: &str) -> Result<String> {
        let panels = self.each(|_, name, found, it| {
            svg::function(title(name, it).as_deref(), found, it).ok_or_else(|| {
                Diagnostic::error(format!("the graph of `{name}` is too large to draw")).with_hint(
                    "choose another function with `--func NAME`, or give `--format dot` to Graphviz",
                )
            })
        })?;
        Ok(svg::frame(caption, panels.into_iter().collect::<Result<_, Diagnostic>>()?))
    }

    #[cfg(not(feature = "page"))]
    fn picture(&self, _: &str) -> Result<String> {
        Err(Diagnostic::error("SVG needs the feature `page`, which this build lacks").into())
    }
}

/// What stands above a function's findings. A fragment has no name.
fn title(name: &str, subject: &Subject<'_>) -> Option<String> {
    (!subject.decls.is_fragment).then(|| format!("func {}", printable(name)))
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
        Refusal::InMemory(variable) => Diagnostic::error(format!(
            "`{}` follows registers, and `{variable}` lives in memory because `{function}` takes its address",
            analysis.name
        ))
        .with_hint("`points-to` follows addresses"),
        Refusal::Broken(what) => {
            Diagnostic::error(format!("the analysis `{}`, on `{function}`, {what}", analysis.name))
        }
    }
}
