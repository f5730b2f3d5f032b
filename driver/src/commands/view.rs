//! `quad view`: one web page with a program's flow graphs, facts and passes.

use std::path::PathBuf;

use clap::ValueHint;
use quad_library::page::Page;
use quad_library::tables::chosen_functions;

use super::flags::{InputArgs, PassArgs};
use crate::shell::destination::{self, Product};
use crate::shell::{Error, Result, Session};

const EXAMPLES: &str = "\
Examples:
  quad view prog.quad -o page.html                   With the changes that -O2 makes
  quad view prog.quad -p cse,dse -o page.html        With those of two passes
  quad view app.wasm --func inflate -o page.html     One function of a large module";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    input: InputArgs,

    /// Write the page here [default: standard output]
    #[arg(short, long, value_name = "PATH", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,

    /// Only this function; may be repeated
    #[arg(long, value_name = "NAME")]
    func: Vec<String>,

    /// Show functions in full up to this many quads, before and after the passes, and only list the rest
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    max_quads: usize,

    #[command(flatten)]
    passes: PassArgs,
}

impl Args {
    pub(crate) fn run(&self, session: &mut Session<'_>) -> Result<()> {
        if self.output.is_none() && session.out.is_terminal {
            let error = Error::usage("the result is a web page, and standard output is a terminal");
            return Err(error.with_hint("write it to a file with `-o page.html`"));
        }
        let pipeline = &self.passes.pipeline(session, "O2")?;
        let (source, module) = self.input.load(None, session)?;
        destination::check(self.output.as_deref(), Product::Page, &self.input.file, source.format())?;
        let settings = self.passes.settings(source.format().costs(&module));
        let chosen = chosen_functions(&module, &self.func)?;
        let analyses = &session.registry.analyses().copied().collect::<Vec<_>>();
        let file = source.name().rsplit(std::path::is_separator).next().unwrap_or_default();
        let page = Page { file, pipeline, settings, analyses, max_quads: self.max_quads };
        let (html, warning) = session.with_progress(|progress| page.html(module, &chosen, progress))?;
        session.write_output(self.output.as_deref(), html.as_bytes())?;
        session.warn(&source, warning);
        Ok(())
    }
}
