//! What each pass did to each function, collected while the pipeline runs.

use quad_ir::{Module, text};
use quad_passes::Remark;
use quad_passes::pipeline::{Change, Edit};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::diff::Diff;

/// A function of up to this many lines is shown whole, and a longer one only around its changes.
const SHORT_FUNCTION: usize = 60;
/// Inlining can make a function far longer than the one that was chosen for the page.
const MOST_DIFFED_QUADS: usize = 2 * super::MOST_QUADS_IN_A_FUNCTION;

/// `Step` in web/data.d.ts.
#[derive(Serialize)]
pub(super) struct Step {
    pass: String,
    /// Each line starts with a space, `-` or `+`, or is `@` between two hunks.
    diff: Vec<String>,
    reasons: Vec<(Option<u32>, String)>,
}

/// The steps of the functions that the page shows in full, by name, since module passes renumber them.
pub(super) struct History(FxHashMap<String, Vec<Step>>);

impl History {
    pub(super) fn of(names: impl IntoIterator<Item = String>) -> History {
        History(names.into_iter().map(|name| (name, Vec::new())).collect())
    }

    /// There are none if the function was not watched.
    pub(super) fn steps(&self, name: &str) -> &[Step] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    /// The functions that are watched.
    pub(super) fn names(&self) -> FxHashSet<String> {
        self.0.keys().cloned().collect()
    }

    pub(super) fn observe(&mut self, change: &Change<'_>) {
        match change.edit {
            Edit::Function { decls, id, before, after } => {
                if let Some(steps) = self.0.get_mut(&decls.functions[id].name) {
                    let is_small = before.quad_count().max(after.quad_count()) <= MOST_DIFFED_QUADS;
                    steps.extend(Step::new(
                        change.pass,
                        is_small.then(|| change.edit.texts()),
                        change.remarks,
                    ));
                }
            }
            Edit::Module { before, after } => self.observe_module(change, [before, after]),
        }
    }

    fn observe_module(&mut self, change: &Change<'_>, modules: [&Module; 2]) {
        let bodies = modules.map(|module| {
            let named =
                module.functions().map(|(id, func)| (module.decls.functions[id].name.as_str(), (id, func)));
            named.filter(|(name, _)| self.0.contains_key(*name)).collect::<FxHashMap<_, _>>()
        });
        let remarks = self.remarks_by_function(change.remarks);
        for (name, steps) in &mut self.0 {
            let versions = [0, 1].map(|side| {
                bodies[side].get(name.as_str()).map(|&(id, func)| (&modules[side].decls, id, func))
            });
            let is_small = versions.iter().flatten().all(|(.., func)| func.quad_count() <= MOST_DIFFED_QUADS);
            let print = |(decls, id, func)| text::print_function(decls, id, func);
            let texts = is_small.then(|| versions.map(|version| version.map(print).unwrap_or_default()));
            steps.extend(Step::new(
                change.pass,
                texts,
                remarks.get(name.as_str()).into_iter().flatten().copied(),
            ));
        }
    }

    /// Each watched function's own remarks, and then those about the module that name it.
    fn remarks_by_function<'r>(&self, remarks: &'r [Remark]) -> FxHashMap<&'r str, Vec<&'r Remark>> {
        let own = remarks.iter().filter_map(|remark| Some((remark.function.as_deref()?, remark)));
        let general = remarks.iter().filter(|remark| remark.function.is_none());
        let named = general
            .flat_map(|remark| remark.message.split('`').skip(1).step_by(2).map(move |name| (name, remark)));
        let mut found = FxHashMap::<_, Vec<&Remark>>::default();
        for (name, remark) in own.chain(named).filter(|(name, _)| self.0.contains_key(*name)) {
            let list = found.entry(name).or_default();
            if !list.last().is_some_and(|&last| std::ptr::eq(last, remark)) {
                list.push(remark);
            }
        }
        found
    }
}

impl Step {
    /// `None` if the text is the same. `texts` is `None` if the function is too long to compare.
    fn new<'r>(
        pass: &str,
        texts: Option<[String; 2]>,
        remarks: impl IntoIterator<Item = &'r Remark>,
    ) -> Option<Step> {
        let diff = match texts {
            Some([before, after]) if before == after => return None,
            Some([before, after]) => diff(&before, &after),
            None => vec![" # The function has grown too long to compare.".to_owned()],
        };
        let reason =
            |remark: &Remark| (remark.position.map(|position| position.line.get()), remark.message.clone());
        Some(Step { pass: pass.to_owned(), diff, reasons: remarks.into_iter().map(reason).collect() })
    }
}

fn diff(before: &str, after: &str) -> Vec<String> {
    let context = if before.lines().count() <= SHORT_FUNCTION { SHORT_FUNCTION } else { 3 };
    let diff = Diff::new([before, after], context);
    let mut lines = Vec::new();
    for hunk in &diff.hunks {
        lines.extend((!lines.is_empty()).then(|| "@".to_owned()));
        lines.extend(diff.lines(hunk).map(|(tag, line)| format!("{tag}{}", line.trim_end())));
    }
    lines
}
