//! `quad analyze`: prints what an analysis finds, or marks an answer, or explains one fact.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::ValueHint;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use quad_ir::closest;
use quad_library::tables::{Style, Tables, chosen_functions};
use quad_library::{Format, Source};
use quad_passes::Registry;
use quad_passes::pipeline::RunOptions;
use quad_passes::report::{AnalysisEntry, Limit, Request};

use super::flags::{InputArgs, PassArgs};
use crate::shell::{Error, Result, Session};

/// The width of tables that do not go to a terminal.
const PLAIN_WIDTH: usize = 100;

const STYLES: [(&str, Style); 7] = [
    ("text", Style::Text),
    ("markdown", Style::Markdown),
    ("latex", Style::Latex),
    ("csv", Style::Csv),
    ("svg", Style::Svg),
    ("json", Style::Json),
    ("dot", Style::Dot),
];

const EXAMPLES: &str = "\
Examples:
  quad analyze reaching-defs prog.quad --steps       Each round, as a textbook works it
  quad analyze liveness frag.quad --live-out x,y     With only x and y live at the end
  quad analyze deps prog.quad --format svg           The dependence DAGs as a picture
  quad analyze liveness sum.quad --why s --at test   The path on which s is live there
  quad analyze loops app.wasm -O2 --func main --json  One function after the passes, for a script";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// blocks, reaching-defs, available-exprs, liveness, constants, dominators, loops, ssa, or another that
    /// `quad passes` lists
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
    #[arg(long)]
    steps: bool,

    /// Count each register's value on entry as a reaching definition, `entry:x`
    #[arg(long)]
    entry: bool,

    /// Use the books' model: `constants` with UNDEF and NAC, and `signs` and `intervals` with no overflow
    #[arg(long)]
    textbook: bool,

    /// Colour the graph of `interference` with this many machine registers
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u16).range(1..))]
    registers: Option<u16>,

    /// Mark a table that was filled in by hand, in the form of `--format csv`; exit with 1 at the first wrong cell
    #[arg(long, value_name = "ANSWER.csv", value_hint = ValueHint::FilePath, help_heading = "Exercises")]
    #[arg(conflicts_with_all = ["why", "format", "json", "dot"])]
    check: Option<PathBuf>,

    /// Show the paths by which this fact holds at `--at`, or does not
    #[arg(
        long,
        value_name = "FACT",
        requires = "at",
        allow_hyphen_values = true,
        help_heading = "Exercises"
    )]
    #[arg(conflicts_with_all = ["format", "json", "dot"])]
    why: Option<String>,

    /// The block for `--why`: B2 for its top, or out:B2 for its bottom
    #[arg(long, value_name = "BLOCK", requires = "why", help_heading = "Exercises")]
    at: Option<String>,

    /// What to print [default: text]
    #[arg(long, value_parser = style_parser(), conflicts_with_all = ["json", "dot"], help_heading = "Output")]
    format: Option<Style>,

    /// The same as `--format json`
    #[arg(long, conflicts_with = "dot", help_heading = "Output")]
    json: bool,

    /// The same as `--format dot`: a Graphviz graph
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
        let style = self.style()?;
        let pipeline = self.passes.pipeline(session, "O0")?;
        let (source, mut module) = self.input.load(None, session)?;
        let settings = self.passes.settings(source.format().costs(&module));
        let outcome = session.with_progress(|progress| {
            pipeline
                .run(&mut module, RunOptions { settings, progress: Some(progress), ..RunOptions::default() })
        });
        let as_written = outcome.map_err(quad_library::Error::from)?.changes() == 0;
        let functions = chosen_functions(&module, &self.func)?;

        let Args { per_quad, steps, entry, textbook, max_facts, .. } = *self;
        let request = Request {
            per_quad,
            steps,
            entry,
            graph: false,
            as_written,
            textbook,
            registers: self.registers.map(usize::from),
        };
        let has_colour =
            session.out.has_colour && style == Style::Text && self.check.is_none() && self.why.is_none();
        let width = self.width.or_else(|| session.out.width()).map_or(PLAIN_WIDTH, usize::from);
        let tables = Tables { analysis, request, max_facts, style, width, has_colour };
        let is_data = matches!(style, Style::Json | Style::Csv);

        // What is live at a fragment's end is shown if the user said it, or the findings rest on it.
        let rests_on_it = ["liveness", "chains", "alive-defs", "next-use", "ssa", "interference"]
            .contains(&analysis.name)
            || self.passes.text().is_some();
        let is_wanted = self.input.live_out.is_some() || rests_on_it && !is_data;
        let assumption = tables.assumption(&module).filter(|_| is_wanted).unwrap_or_default();
        if let Some(path) = &self.check {
            let verdict = tables.check(&module, &functions, settings, &read_answer(path, session)?)?;
            let written = write!(session.out, "{}{assumption}", verdict.text);
            return if verdict.is_right { Ok(written?) } else { Err(Error::quiet(1)) };
        }
        if let Some((fact, place)) = self.why.as_ref().zip(self.at.as_ref()) {
            let witness = tables.why(&module, &functions, settings, fact, place)?;
            return Ok(write!(session.out, "{assumption}{witness}")?);
        }
        let pieces =
            session.with_progress(|it| tables.lay_out(&module, &functions, settings, &assumption, it))?;
        if is_data {
            session.err.write_all(assumption.as_bytes())?;
        }
        // Tables escape their own cells, to measure them, and hold the codes of their bold headings.
        let out: &mut dyn Write = if has_colour { session.out.verbatim() } else { &mut session.out };
        pieces.iter().try_for_each(|piece| out.write_all(piece.as_bytes()))?;
        session.discard(pieces);
        Ok(())
    }

    fn style(&self) -> Result<Style> {
        let style = self.format.or(self.json.then_some(Style::Json)).or(self.dot.then_some(Style::Dot));
        if self.steps && style == Some(Style::Dot) {
            return Err(
                Error::usage("a Graphviz graph cannot show `--steps`").with_hint("`--format svg` can")
            );
        }
        Ok(style.unwrap_or(Style::Text))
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
}

fn style_parser() -> impl TypedValueParser<Value = Style> {
    let named = |name: String| STYLES.iter().find(|it| it.0 == name).expect("it is among the names").1;
    PossibleValuesParser::new(STYLES.map(|(name, _)| name)).map(named)
}

/// An answer is text, in the same encodings as a program's.
fn read_answer(path: &Path, session: &Session<'_>) -> Result<Source> {
    let opened = File::open(session.test_folder.unwrap_or(Path::new("")).join(path)).map(|file| (file, 0));
    Ok(Source::load(&path.to_string_lossy(), opened, Some(Format::Quad), Source::MAX_SIZE)?)
}
