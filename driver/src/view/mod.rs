//! `quad view`: one self-contained page with a program's flow graphs, facts and passes.
//!
//! Everything is worked out here and written into the page as JSON. The scripts in `page/` only show it,
//! and `page/data.d.ts` describes it.

mod changes;
mod code;
mod facts;
mod function;
mod layout;

use std::collections::HashMap;
use std::path::PathBuf;

use clap::ValueHint;
use quad_ir::{Diagnostic, FuncId, Module};
use quad_passes::Settings;
use quad_passes::pipeline::{Change, RunOptions};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use crate::analyze::{Program, chosen_functions};
use crate::{Error, InputArgs, PassArgs, Result, Session};
use changes::History;
use function::{Detail, FunctionData, Version};

const TEMPLATE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("page/dom.js"),
    include_str!("page/graph.js"),
    include_str!("page/panel.js"),
    include_str!("page/main.js"),
);

/// A longer function is only listed, because a browser is slow to build its tables.
const MOST_QUADS_IN_A_FUNCTION: usize = 5000;
/// A listed quad takes about this fraction of the room of one in full.
const LISTED_PER_FULL: usize = 40;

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
        let pipeline = self.passes.pipeline(session, "O2")?;
        let (source, module) = self.input.load(None, session)?;
        let settings = self.passes.settings(source.format().costs(&module));
        let chosen = chosen_functions(&module, &self.func)?;
        let written = Program::new(&module, settings);

        // How much room the optimised versions take is not known yet, so more may be watched than is shown.
        let watched = self.plan(&module, &chosen, |_| Some(0));
        let watched = watched.iter().filter(|(_, detail)| *detail == Detail::Full);
        let mut history = History::of(watched.map(|&(id, _)| written.name(id).to_owned()));
        let mut result = module.clone();
        let observer = &mut |change: &Change<'_>| history.observe(change);
        let explaining = Settings { explain: true, ..settings };
        pipeline.run(
            &mut result,
            RunOptions { settings: explaining, observer: Some(observer), ..RunOptions::default() },
        )?;
        let optimised = Program::new(&result, settings);
        let survivors: HashMap<&str, FuncId> =
            result.functions().map(|(id, _)| (optimised.name(id), id)).collect();
        let changed = |name| {
            let is_shown = |&id: &FuncId| quads(&result, id) <= MOST_QUADS_IN_A_FUNCTION;
            history
                .steps(name)
                .filter(|steps| !steps.is_empty())
                .and(survivors.get(name))
                .copied()
                .filter(is_shown)
        };
        let plan = self.plan(&module, &chosen, |id| {
            let name = written.name(id);
            history.steps(name).map(|_| changed(name).map_or(0, |id| quads(&result, id)))
        });
        let in_full = plan.iter().filter(|(_, detail)| *detail == Detail::Full);

        let analyses: Vec<_> = session.registry.analyses().copied().collect();
        let functions = plan.par_iter().enumerate().map(|(place, &(id, detail))| {
            let (name, mut data) = (written.name(id), FunctionData::listed(&module, id, detail));
            if detail == Detail::Full {
                data.steps = history.steps(name).unwrap_or_default();
                data.versions.push(Version::new(&written, id, true, &analyses));
                data.versions.extend(changed(name).map(|id| Version::new(&optimised, id, false, &analyses)));
            }
            data_element(&format!("function-{place}"), &data)
        });
        let functions: String = functions.collect();

        let first = in_full.clone().find(|&&(id, _)| written.name(id) == "main").or(in_full.clone().next());
        let index = json!({
            "file": source.name().rsplit(std::path::is_separator).next(),
            "pipeline": pipeline.text(),
            "analyses": analyses.iter().map(|entry| json!({"name": entry.name, "summary": entry.summary})).collect::<Vec<_>>(),
            "functions": plan.iter().map(|&(id, _)| (written.name(id), quads(&module, id))).collect::<Vec<_>>(),
            "first": plan.iter().position(|planned| Some(planned) == first).unwrap_or(0),
        });
        session.write_output(
            self.output.as_deref(),
            page(&(data_element("index", &index) + &functions)).as_bytes(),
        )?;

        let (full, all) = (in_full.count(), plan.len());
        if full < all {
            let warning = Diagnostic::warning(format!(
                "the page has facts and passes for {full} of the {all} functions"
            ));
            session.warn(
                &source,
                vec![warning.with_hint("choose functions with `--func NAME`, or raise `--max-quads`")],
            );
        }
        Ok(())
    }

    /// Shares the page's room out among the functions: `main` first, and then in order. `optimised` gives the
    /// room that a function's second version takes, or `None` if it cannot be shown in full.
    fn plan(
        &self,
        module: &Module,
        functions: &[FuncId],
        optimised: impl Fn(FuncId) -> Option<usize>,
    ) -> Vec<(FuncId, Detail)> {
        let (mut in_full, mut listed) = (self.max_quads, self.max_quads.saturating_mul(LISTED_PER_FULL));
        let take = |room: &mut usize, size| room.checked_sub(size).map(|left| *room = left).is_some();
        let mut detail = |id| {
            let size = quads(module, id);
            match size <= MOST_QUADS_IN_A_FUNCTION {
                true if optimised(id).is_some_and(|more| take(&mut in_full, size + more)) => Detail::Full,
                _ if !take(&mut listed, size) => Detail::Named,
                true => Detail::Listed,
                false => Detail::TooLong,
            }
        };
        let main = functions.iter().find(|&&id| module.decls.functions[id].name == "main");
        let main = main.map(|&id| (id, detail(id)));
        let planned = |&id: &FuncId| main.filter(|main| main.0 == id).unwrap_or_else(|| (id, detail(id)));
        functions.iter().map(planned).collect()
    }
}

/// How many quads the text of a function shows.
fn quads(module: &Module, id: FuncId) -> usize {
    module.body(id).map_or(0, |func| func.all_quads().filter(|quad| !func.is_implicit(quad.id)).count())
}

/// An element that holds JSON. With no `<` in it, no text can end the element or open a comment.
fn data_element(id: &str, data: &impl Serialize) -> String {
    let json = serde_json::to_string(data).expect("every key is a string").replace('<', "\\u003c");
    format!("<script type=\"application/json\" id=\"{id}\">{json}</script>\n")
}

/// The data goes in last, so that nothing in it is taken for a placeholder.
fn page(data: &str) -> String {
    TEMPLATE.replace("{{style}}", STYLE).replace("{{script}}", SCRIPT).replace("{{data}}", data)
}
