//! `quad analyze`: prints what an analysis finds, as tables, JSON or a graph.
//!
//! The analyses are in [`quad_passes::report`]. This lays their findings out.

mod dot;
mod grid;
mod json;
mod program;
mod text;

use std::io::Write;

use quad_ir::{FuncId, Op, closest};
use quad_passes::Registry;
use quad_passes::pipeline::RunOptions;
use quad_passes::report::{AnalysisEntry, Facts, Limit, Request};
use rayon::prelude::*;

use grid::Page;
pub(crate) use grid::heading;
pub(crate) use json::Json;
pub(crate) use program::{Program, Refusal, analyse, chosen_functions};

use crate::{Error, InputArgs, PassArgs, Result, Session};

/// The width of tables that do not go to a terminal.
const PLAIN_WIDTH: usize = 100;

const EXAMPLES: &str = "\
Examples:
  quad analyze reaching-defs prog.quad --steps       Each round, as a textbook works it
  quad analyze liveness frag.quad --live-out x,y     With only x and y live at the end
  quad analyze deps prog.quad --dot | dot -Tsvg      The dependence DAGs as a picture
  quad analyze loops app.wasm -O2 --func main --json  One function after the passes, for a script";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// def-use, reaching-defs, available-exprs, liveness, very-busy-exprs, constants, redundant, chains,
    /// alive-defs, deps, dominators, loops, or another that `quad passes` lists
    name: String,

    #[command(flatten)]
    input: InputArgs,

    /// Only this function; may be repeated
    #[arg(long, value_name = "NAME")]
    func: Vec<String>,

    /// Add a dataflow analysis's facts at each quad
    #[arg(long)]
    per_quad: bool,

    /// Add a dataflow analysis's facts after each round over the blocks
    #[arg(long, conflicts_with = "dot")]
    steps: bool,

    /// Count each register's value on entry as a reaching definition, `entry:x`
    #[arg(long)]
    entry: bool,

    /// Print JSON
    #[arg(long, conflicts_with = "dot", help_heading = "Output")]
    json: bool,

    /// Print a Graphviz graph
    #[arg(long, help_heading = "Output")]
    dot: bool,

    /// Fit tables into this many columns [default: the terminal's, or else 100]
    #[arg(long, value_name = "N", help_heading = "Output")]
    width: Option<u16>,

    /// Refuse to print more facts than this
    #[arg(long, value_name = "N", default_value_t = Limit::DEFAULT_FACTS, help_heading = "Output")]
    max_facts: usize,

    #[command(flatten)]
    passes: PassArgs,
}

impl Args {
    pub(crate) fn run(&self, session: &mut Session<'_>) -> Result<()> {
        let analysis = self.analysis(session.registry)?;
        let pipeline = self.passes.pipeline(session, "O0")?;
        let (source, mut module) = self.input.load(None, session)?;
        let settings = self.passes.settings(source.format().costs(&module));
        let outcome = session.with_progress(|progress| {
            pipeline
                .run(&mut module, RunOptions { settings, progress: Some(progress), ..RunOptions::default() })
        });
        let changes = outcome?.changes();
        let functions = chosen_functions(&module, &self.func)?;

        let (program, width) = (Program::new(&module, settings), self.width(session));
        let Args { per_quad, steps, entry, dot: graph, .. } = *self;
        let request = Request { per_quad, steps, entry, graph, as_written: changes == 0 };
        let limit = Limit::new(self.max_facts);
        let (style, has_colour) = (self.style(), session.out.has_colour);
        let print = |(number, &id): (usize, &FuncId)| {
            let (name, subject) = (program.name(id), program.subject(id, request, &limit));
            let findings = analyse(analysis, &subject).map_err(|refusal| explain(refusal, analysis, name))?;
            Ok(match style {
                Style::Json => json::function(name, &findings, &subject),
                Style::Dot => dot::function(number, name, findings, &subject),
                Style::Tables => text::function(name, findings, &subject, Page { width, has_colour }),
            })
        };
        let printed: Vec<Result<String>> = session.with_progress(|progress| {
            progress.begin(format!("finding {}", analysis.name), functions.len());
            functions.par_iter().enumerate().map(print).inspect(|_| progress.advance(1)).collect()
        });
        // The first failure in the program's order, whichever thread came to one first.
        let printed: Vec<String> = printed.into_iter().collect::<Result<_>>()?;

        let assumption =
            self.assumption(analysis, &program, &functions).map(|live| text::assumption(&live, width));
        self.print(analysis, &printed, &assumption.unwrap_or_default(), session)?;
        session.discard(printed);
        Ok(())
    }

    fn analysis(&self, registry: &Registry) -> Result<AnalysisEntry> {
        let names = |keep: fn(&AnalysisEntry) -> bool| {
            registry.analyses().filter(move |entry| keep(entry)).map(|entry| entry.name)
        };
        let list = |keep| names(keep).collect::<Vec<_>>().join(", ");
        let Some(&analysis) = registry.analysis(&self.name) else {
            let hint = match closest(&self.name, names(|_| true)) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("the analyses are {}", list(|_| true)),
            };
            return Err(Error::usage(format!("there is no analysis `{}`", self.name)).with_hint(hint));
        };
        if !analysis.is_dataflow && (self.per_quad || self.steps) {
            let flag = if self.steps { "--steps" } else { "--per-quad" };
            let error =
                Error::usage(format!("`{flag}` is for dataflow analyses, and `{}` is not one", self.name));
            return Err(error.with_hint(format!("they are {}", list(|entry| entry.is_dataflow))));
        }
        Ok(analysis)
    }

    fn style(&self) -> Style {
        match (self.json, self.dot) {
            (true, _) => Style::Json,
            (_, true) => Style::Dot,
            _ => Style::Tables,
        }
    }

    fn width(&self, session: &Session<'_>) -> usize {
        let of_terminal =
            || terminal_size::terminal_size().filter(|_| session.out.is_terminal).map(|(width, _)| width.0);
        self.width.or_else(of_terminal).map_or(PLAIN_WIDTH, usize::from)
    }

    /// What is live at the end of a fragment, if the user said so or the findings rest on it.
    fn assumption(
        &self,
        analysis: AnalysisEntry,
        program: &Program<'_>,
        functions: &[FuncId],
    ) -> Option<Facts> {
        let rests_on_it =
            ["liveness", "chains", "alive-defs"].contains(&analysis.name) || self.passes.text().is_some();
        let is_wanted = self.input.live_out.is_some() || rests_on_it && !self.json;
        let (limit, &id) = (Limit::default(), functions.first().filter(|_| is_wanted)?);
        let subject = program.subject(id, Request::default(), &limit);
        let has_end = subject.func.blocks().any(|block| subject.func.terminator(block).op == Op::End);
        has_end.then(|| subject.reg_facts(subject.func.live_out().iter().filter_map(|operand| operand.reg())))
    }

    fn print(
        &self,
        analysis: AnalysisEntry,
        functions: &[String],
        assumption: &str,
        session: &mut Session<'_>,
    ) -> Result<()> {
        let ([opening, closing], separator) = match self.style() {
            Style::Tables => ([assumption.to_owned(), String::new()], "\n"),
            Style::Dot => (dot::frame(analysis.name, assumption), ""),
            Style::Json => {
                session.err.write_all(assumption.as_bytes())?;
                (["{\"functions\":[\n", "\n]}\n"].map(str::to_owned), ",\n")
            }
        };
        session.out.write_all(opening.as_bytes())?;
        // Tables escape their own cells, to measure them, and hold the codes of their bold headings.
        let is_bold = matches!(self.style(), Style::Tables) && session.out.has_colour;
        let out: &mut dyn Write = if is_bold { session.out.verbatim() } else { &mut session.out };
        for (index, function) in functions.iter().enumerate() {
            write!(out, "{}{function}", if index > 0 { separator } else { "" })?;
        }
        Ok(session.out.write_all(closing.as_bytes())?)
    }
}

#[derive(Clone, Copy)]
enum Style {
    Tables,
    Json,
    Dot,
}

fn explain(refusal: Refusal, analysis: AnalysisEntry, function: &str) -> Error {
    match refusal {
        Refusal::TooLarge(facts) => Error::failed(format!(
            "`{}` would pass the limit of {facts} facts on this program",
            analysis.name
        ))
        .with_hint("raise it with `--max-facts N`, or choose a function with `--func NAME`"),
        Refusal::OutOfMemory(bytes) => Error::failed(format!(
            "`{}` needs {bytes} bytes for `{function}`, which is over the system's limit on memory",
            analysis.name
        ))
        .with_hint(
            "`--max-facts` allows that much; raise `ulimit -v`, or choose a function with `--func NAME`",
        ),
        Refusal::Broken(what) => {
            Error::failed(format!("the analysis `{}`, on `{function}`, {what}", analysis.name))
        }
    }
}
