//! One self-contained page with a program's flow graphs, facts and passes.
//!
//! Everything is worked out here and written into the page as JSON. The scripts in `web/` only show it,
//! and `web/data.d.ts` describes it.

mod changes;
mod code;
mod facts;
mod function;
mod plan;

use std::collections::HashMap;

use quad_ir::{Diagnostic, FuncId, Module};
use quad_passes::Settings;
use quad_passes::analysis::Summaries;
use quad_passes::pipeline::{Change, Pipeline, Progress, RunOptions};
use quad_passes::report::AnalysisEntry;
use rayon::prelude::*;
use serde::Serialize;

use crate::tables::program::Program;
use crate::{Result, quad_count};
use changes::History;
use function::{Detail, FunctionData, Version};
use plan::{Entry, Plan};

const TEMPLATE: &str = include_str!("../../web/page.html");
const STYLE: &str = include_str!("../../web/page.css");
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("../../web/dom.js"),
    include_str!("../../web/graph.js"),
    include_str!("../../web/panel.js"),
    include_str!("../../web/main.js"),
);

/// A longer function is only listed, because a browser is slow to build its tables.
const MOST_QUADS_IN_A_FUNCTION: usize = 5000;

/// What a page is made from, beside the program.
pub struct Page<'a> {
    /// The name of the program's file.
    pub file: &'a str,
    /// The passes whose changes it shows.
    pub pipeline: &'a Pipeline,
    /// What they are told.
    pub settings: Settings,
    /// The analyses whose facts it shows.
    pub analyses: &'a [AnalysisEntry],
    /// Functions are shown in full up to this many quads, and the rest are only listed.
    pub max_quads: usize,
}

/// `Index` in web/data.d.ts.
#[derive(Serialize)]
struct Index<'a> {
    file: &'a str,
    pipeline: &'a str,
    analyses: Vec<serde_json::Value>,
    functions: Vec<(&'a str, usize)>,
    first: usize,
}

impl Page<'_> {
    /// The HTML for the `chosen` functions of `module`, and a warning if it has no room for all of them in full.
    pub fn html(
        &self,
        module: Module,
        chosen: &[FuncId],
        progress: &Progress,
    ) -> Result<(String, Option<Diagnostic>)> {
        let plan = &mut Plan::new(&module, chosen, self.max_quads);
        progress.begin("preparing the page".to_owned(), 0);
        let mut history = History::of(plan.in_full().map(|id| module.decls.functions[id].name.clone()));
        // Only a function in full shows its facts and what the passes do to it.
        let (shown, summaries, result) = if plan.in_full().next().is_none() {
            (module, Summaries::default(), Module::default())
        } else {
            let (shown, summaries) = (shown_part(&module, plan), Summaries::new(&module));
            (shown, summaries, self.optimise(module, &mut history, progress)?)
        };
        let written = Program { module: &shown, summaries, settings: self.settings };
        let optimised = Program::new(&result, self.settings);
        let changed: HashMap<&str, FuncId> = (result.functions())
            .map(|(id, _)| (optimised.name(id), id))
            .filter(|&(name, id)| {
                !history.steps(name).is_empty() && quads(&result, id) <= MOST_QUADS_IN_A_FUNCTION
            })
            .collect();
        plan.fit(|id| changed.get(written.name(id)).map_or(0, |&id| quads(&result, id)));

        progress.begin("analysing".to_owned(), plan.in_full().count());
        let held = plan.entries.par_iter().enumerate().filter(|(_, entry)| entry.detail != Detail::Named);
        let functions = held.map(|(place, &Entry { id, detail, .. })| {
            let (name, mut data) = (written.name(id), FunctionData::listed(&shown, id, detail));
            if detail == Detail::Full {
                let version = |program, id, as_written| Version::new(program, id, as_written, self.analyses);
                let (first, second) = rayon::join(
                    || version(&written, id, true),
                    || changed.get(name).map(|&id| version(&optimised, id, false)),
                );
                data.steps = history.steps(name);
                data.versions = [first].into_iter().chain(second).collect();
                progress.advance(1);
            }
            data_element(&format!("function-{place}"), &data)
        });
        let mut data = vec![data_element("index", &self.index(&written, plan))];
        data.par_extend(functions);
        // One element serves all the functions that are only named.
        let named = plan.entries.iter().find(|entry| entry.detail == Detail::Named);
        data.extend(
            named.map(|it| data_element("function-named", &FunctionData::listed(&shown, it.id, it.detail))),
        );
        let (full, all) = (plan.in_full().count(), chosen.len());
        let warning =
            Diagnostic::warning(format!("the page has facts and passes for {full} of the {all} functions"))
                .with_hint("choose functions with `--func NAME`, or raise `--max-quads`");
        Ok((page(&data), (full < all).then_some(warning)))
    }

    /// The passes see the whole module, since what they do to one function depends on the others.
    fn optimise(&self, mut module: Module, history: &mut History, progress: &Progress) -> Result<Module> {
        let watched = history.names();
        let options = RunOptions {
            focus: Some(&|name| watched.contains(name)),
            settings: Settings { explain: true, ..self.settings },
            observer: Some(&mut |change: &Change<'_>| history.observe(change)),
            progress: Some(progress),
            ..RunOptions::default()
        };
        self.pipeline.run(&mut module, options)?;
        Ok(module)
    }

    fn index<'a>(&'a self, written: &Program<'a>, plan: &Plan) -> Index<'a> {
        let describe =
            |entry: &AnalysisEntry| serde_json::json!({"name": entry.name, "summary": entry.summary});
        Index {
            file: self.file,
            pipeline: self.pipeline.text(),
            analyses: self.analyses.iter().map(describe).collect(),
            functions: plan.entries.iter().map(|entry| (written.name(entry.id), entry.quads)).collect(),
            first: plan.first(),
        }
    }
}

/// A copy of `module` without the bodies that the page has no room for.
fn shown_part(module: &Module, plan: &Plan) -> Module {
    let mut shown = Module { decls: module.decls.clone(), ..Module::default() };
    for entry in plan.entries.iter().filter(|entry| entry.detail != Detail::Named) {
        shown.bodies[entry.id] = module.body(entry.id).cloned();
    }
    shown
}

/// How many quads the text of a function shows.
fn quads(module: &Module, id: FuncId) -> usize {
    module.body(id).map_or(0, quad_count)
}

/// An element that holds JSON. With no `<` in it, no text can end the element or open a comment.
fn data_element(id: &str, data: &impl Serialize) -> String {
    let json = serde_json::to_string(data).expect("every key is a string").replace('<', "\\u003c");
    format!("<script type=\"application/json\" id=\"{id}\">{json}</script>\n")
}

/// The data is not searched, so nothing in it is taken for a placeholder.
fn page(data: &[String]) -> String {
    let (head, tail) = TEMPLATE.split_once("{{data}}").expect("the template has a place for the data");
    let (head, tail) = (head.replace("{{style}}", STYLE), tail.replace("{{script}}", SCRIPT));
    let parts: Vec<&str> = [&head].into_iter().chain(data).chain([&tail]).map(String::as_str).collect();
    parts.concat()
}
