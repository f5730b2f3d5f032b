//! What became of each line of a source, for `--explain`.
//!
//! A quad keeps its source position through every pass. So a line's fate is read off the quads that have its
//! position before and after, and the passes' remarks only add the reasons.

mod reasons;
mod statements;

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use quad_ir::{Module, Position, text};
use quad_passes::pipeline::{Outcome, Pipeline};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Listing;
use reasons::Reason;
use statements::{Statement, Statements};

/// How many statements or functions a verdict lists.
const LISTED: usize = 3;

/// What became of a line, or of a function where there are no lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fate {
    /// Where it is, as [`Listing::place`] says.
    pub place: String,
    /// The line, and what became of it.
    pub verdict: String,
    /// Why, or why no more was done, each with its pass.
    pub reasons: Vec<(String, String)>,
}

/// A program as it was before the passes.
pub struct Original(Statements);

impl Original {
    /// Notes the functions that `is_chosen`. It [pins](text::pin) their names, so that no remark gives the name of a
    /// variable that has gone to a new temporary.
    pub fn new(module: &mut Module, source: &Listing, is_chosen: &dyn Fn(&str) -> bool) -> Original {
        let statements = Statements::new(module, is_chosen, source.text().is_some());
        if source.text().is_some() {
            text::pin(module);
        }
        Original(statements)
    }

    /// The fates in the source's order, now that `pipeline` has made `result`.
    pub fn fates(
        &self,
        result: &Module,
        is_chosen: &dyn Fn(&str) -> bool,
        pipeline: &Pipeline,
        outcome: &Outcome,
        source: &Listing,
    ) -> Vec<Fate> {
        // What `exec` prints is read afresh, so its positions are not the source's.
        let has_lines = !self.0.by_line.is_empty() && pipeline.pass_names().all(|name| name != "exec");
        let versions =
            Versions { before: &self.0, after: &Statements::new(result, is_chosen, has_lines), source };
        let reasons = Reason::all(outcome, source.text().unwrap_or_default());
        if has_lines { versions.by_line(reasons) } else { versions.by_function(reasons) }
    }
}

struct Versions<'a> {
    before: &'a Statements,
    after: &'a Statements,
    source: &'a Listing,
}

impl Versions<'_> {
    fn by_function(&self, reasons: Vec<Reason<'_>>) -> Vec<Fate> {
        let mut said = FxHashMap::<_, Vec<_>>::default();
        reasons.iter().for_each(|it| said.entry(it.remark.function.as_deref()).or_default().push(*it));
        let mut sizes = IndexMap::<&str, [Option<usize>; 2]>::new();
        for (side, version) in [self.before, self.after].into_iter().enumerate() {
            version.functions.iter().for_each(|it| sizes.entry(&it.name).or_default()[side] = Some(it.quads));
        }
        let fate = |(name, sizes): (&str, [Option<usize>; 2])| {
            let verdict = match sizes {
                [Some(before), Some(after)] => format!("{} before, {after} after", plural(before, "quad")),
                [Some(before), None] => format!("removed, with its {}", plural(before, "quad")),
                [None, after] => format!("new, with {}", plural(after.unwrap_or(0), "quad")),
            };
            let reasons = reasons::tally(said.get(&Some(name)).map_or(&[], Vec::as_slice));
            Fate { place: self.source.place(Some(name), None), verdict, reasons }
        };
        let whole = said.get(&None).map(|reasons| self.elsewhere(reasons::tally(reasons)));
        sizes.into_iter().map(fate).chain(whole.flatten()).collect()
    }

    fn by_line(&self, reasons: Vec<Reason<'_>>) -> Vec<Fate> {
        let (mut said, mut others) = (BTreeMap::<u32, Vec<_>>::new(), IndexSet::new());
        for reason in reasons {
            match reason.remark.position.map(|position| position.line.get()) {
                Some(line) if self.before.by_line.contains_key(&line) => {
                    said.entry(line).or_default().push(reason)
                }
                _ if reason.is_builtin && (reason.is_refusal() || !reason.is_readable) => {}
                _ => _ = others.insert(reason.shown()),
            }
        }
        let lines = self.source.lines();
        let fate = |(&line, before): (&u32, &Vec<Statement>)| {
            let (verdict, reasons) = self.judge(line, before, said.get(&line).map_or(&[], Vec::as_slice));
            let position = Position::new(line, 0);
            let verdict = format!("`{}`: {verdict}", lines.quote(position));
            Fate {
                place: self.source.place(None, Some(position)),
                verdict,
                reasons: IndexSet::<_>::from_iter(reasons).into_iter().collect(),
            }
        };
        // The brace that ends a function has its `return`, which nobody wrote.
        let is_written = |fate: &Fate| !fate.verdict.starts_with("`}`") || !fate.reasons.is_empty();
        let unplaced = self.after.functions.iter().filter(|it| it.unplaced > 0).map(|it| Fate {
            place: self.source.place(Some(&it.name), None),
            verdict: format!("{} from no line", plural(it.unplaced, "quad")),
            reasons: Vec::new(),
        });
        self.before
            .by_line
            .iter()
            .map(fate)
            .filter(is_written)
            .chain(unplaced)
            .chain(self.elsewhere(Vec::from_iter(others)))
            .collect()
    }

    /// The reasons that are about no one line or function.
    fn elsewhere(&self, reasons: Vec<(String, String)>) -> Option<Fate> {
        let (place, verdict) = (self.source.place(None, None), "in the program as a whole".to_owned());
        (!reasons.is_empty()).then_some(Fate { place, verdict, reasons })
    }

    /// What became of one line, and why.
    fn judge(&self, line: u32, before: &[Statement], said: &[Reason<'_>]) -> (String, Vec<(String, String)>) {
        // A fall-through has the position of the quad before it, and shows once its target is elsewhere.
        let had_jump = before.iter().any(|it| it.is_jump);
        let after = self.after.by_line.get(&line).into_iter().flatten().filter(|it| had_jump || !it.is_jump);
        let homes: FxHashSet<_> =
            before.iter().map(|it| self.before.functions[it.function].name.as_str()).collect();
        let function = |statement: &Statement| self.after.functions[statement.function].name.as_str();
        let (own, inlined): (Vec<_>, Vec<_>) = after.partition(|it| homes.contains(function(it)));
        let hosts = list(inlined.iter().map(|it| function(it)));
        let now = if own.is_empty() { &inlined } else { &own };
        if now.is_empty() {
            return ("removed".to_owned(), reasons::why(said));
        }

        let [old_keys, new_keys] = [Vec::from_iter(before), now.clone()]
            .map(|statements| statements.into_iter().map(|it| it.key.as_str()).collect::<FxHashSet<_>>());
        let (same, new): (Vec<&Statement>, Vec<_>) =
            now.iter().partition(|it| old_keys.contains(it.key.as_str()));
        let is_whole = old_keys.is_subset(&new_keys) && same.len() >= before.len();
        let place = |statement: &Statement| (statement.follows, statement.block_end);
        let is_moved =
            !own.is_empty() && said.iter().any(Reason::is_move) && place(now[0]) != place(&before[0]);
        let is_kept = is_whole && !is_moved && !own.is_empty();
        let mut verdict = match is_whole {
            true if is_kept => "kept".to_owned(),
            true => "moved".to_owned(),
            false => format!("became {}", list(now.iter().map(|it| it.text.as_str()))),
        };
        if is_moved {
            verdict += if is_whole { " " } else { ", moved " };
            verdict +=
                &now[0].follows.map_or("to the start".to_owned(), |line| format!("to after line {line}"));
        }
        if own.is_empty() {
            verdict += &format!(" {} {hosts}", if is_whole { "into" } else { "in" });
        }
        let copies = same.len() / before.len();
        if is_whole && copies > 1 {
            verdict += &format!(", in {copies} copies");
        }
        if is_whole && !new.is_empty() {
            verdict += &format!(", beside the new {}", list(new.iter().map(|it| it.text.as_str())));
        }
        if !own.is_empty() && !inlined.is_empty() {
            verdict += &format!(", and also copied into {hosts}");
        }

        // A line that is as it was needs no word of changes that cancelled out, or that were made to a copy.
        let is_untouched = is_whole && new.is_empty();
        let about_it: Vec<_> = said
            .iter()
            .filter(|it| !is_untouched || !it.is_builtin || it.is_move() || copies > 1 && it.is_readable)
            .copied()
            .collect();
        let functions: FxHashSet<_> = now.iter().map(|it| function(it)).collect();
        let still_holds = |reason: &Reason<'_>| {
            let is_left = |subject: &str| now.iter().any(|it| it.text.contains(subject));
            reason.remark.function.as_deref().is_none_or(|name| functions.contains(name))
                && (is_whole || reason.subject().is_some_and(is_left))
        };
        (verdict, [reasons::why(&about_it), reasons::why_not(said, still_holds)].concat())
    }
}

/// The first few distinct items, quoted.
fn list<'t>(items: impl Iterator<Item = &'t str>) -> String {
    let items: IndexSet<_> = items.collect();
    let listed: Vec<_> = items.iter().take(LISTED).map(|item| format!("`{item}`")).collect();
    let rest = items.len() - listed.len();
    listed.join(", ") + &if rest == 0 { String::new() } else { format!(" and {rest} more") }
}

fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `text` in pieces: each name or number, and each other character.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?.len_utf8();
        let length = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        let word;
        (word, text) = text.split_at(length.max(first));
        Some(word)
    })
}
