//! Picks, from all that the passes said, what still explains the result.

use std::collections::BTreeMap;

use quad_passes::pipeline::{Outcome, Pipeline};
use quad_passes::{Registry, Remark};
use rustc_hash::FxHashSet;

use super::words;

/// One remark. By custom it is a fact, a semicolon, and what was done.
#[derive(Clone, Copy)]
pub(super) struct Reason<'a> {
    pub(super) pass: &'a str,
    pub(super) remark: &'a Remark,
    pub(super) is_builtin: bool,
    /// Whether it has no register or label that the source lacks.
    pub(super) is_readable: bool,
    /// A phrase of [`WITHOUT_LABEL`], its replacement, and the label after it, which the source lacks.
    needless_label: Option<(&'static str, &'static str, &'a str)>,
}

/// Phrases that a label follows, and how to say the same without it.
const WITHOUT_LABEL: [(&str, &str); 3] = [
    ("loop at `", "loop"),
    ("no path reaches `", "no path reaches it"),
    ("branch always goes to `", "branch always goes the same way"),
];

impl<'a> Reason<'a> {
    /// Each remark of a run on `source`, in order.
    pub(super) fn all(outcome: &'a Outcome, source: &str) -> Vec<Reason<'a>> {
        let (known, registry) = (FxHashSet::from_iter(words(source)), Registry::builtin());
        let passes = outcome.passes.iter().map(|stats| stats.pass.as_str());
        let builtin: FxHashSet<_> = passes.filter(|pass| Pipeline::parse(pass, &registry).is_ok()).collect();
        let reason = |(pass, remark): &'a (String, Remark)| {
            let is_builtin = builtin.contains(pass.as_str());
            let is_foreign = |word| looks_made_up(word) && !known.contains(word);
            let label = WITHOUT_LABEL.iter().find_map(|&(phrase, without)| {
                Some((phrase, without, remark.message.split_once(phrase)?.1.split('`').next()?))
            });
            let needless_label = label.filter(|&(.., label)| is_builtin && is_foreign(label));
            let foreign = words(&remark.message).filter(|&word| is_foreign(word)).count();
            let is_readable = !is_builtin || foreign == usize::from(needless_label.is_some());
            Reason {
                pass: pass.split('<').next().unwrap_or(pass),
                remark,
                is_builtin,
                is_readable,
                needless_label,
            }
        };
        outcome.remarks.iter().map(reason).collect()
    }

    /// What was done, if it says.
    pub(super) fn deed(&self) -> Option<&'a str> {
        self.remark.message.rsplit_once("; ").map(|(_, deed)| deed)
    }

    /// Whether it says why something was not done.
    pub(super) fn is_refusal(&self) -> bool {
        matches!(self.deed(), Some("kept" | "left"))
    }

    pub(super) fn is_move(&self) -> bool {
        self.deed().is_some_and(|deed| deed.starts_with("moved") || deed.starts_with("hoisted"))
    }

    /// The code that it quotes first, which is what it is about.
    pub(super) fn subject(&self) -> Option<&'a str> {
        self.remark.message.split('`').nth(1)
    }

    pub(super) fn shown(&self) -> (String, String) {
        let message = &self.remark.message;
        let shortened = self
            .needless_label
            .map(|(phrase, without, label)| message.replace(&format!("{phrase}{label}`"), without));
        (self.pass.to_owned(), shortened.unwrap_or_else(|| message.clone()))
    }
}

/// Whether `word` has the form of `t3`, `B2` or `x_2`.
fn looks_made_up(word: &str) -> bool {
    let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
    stem.len() < word.len() && (matches!(stem, "t" | "B") || stem.ends_with('_'))
}

/// Why a line changed: the first and the last reason that can be read, and each one of a plug-in's. If none can be
/// read, it names the last pass.
pub(super) fn why(reasons: &[Reason<'_>]) -> Vec<(String, String)> {
    let changes = || reasons.iter().filter(|reason| !reason.is_refusal());
    let readable: Vec<_> = changes().filter(|reason| reason.is_readable).collect();
    let is_shown = |&(index, reason): &(usize, &&Reason<'_>)| {
        !reason.is_builtin || index == 0 || index + 1 == readable.len()
    };
    let mut shown: Vec<_> = readable.iter().enumerate().filter(is_shown).map(|(_, it)| it.shown()).collect();
    if shown.is_empty() {
        shown.extend(changes().rev().find_map(|it| {
            Some((it.pass.to_owned(), it.deed().filter(|deed| !deed.contains('`'))?.to_owned()))
        }));
    }
    shown
}

/// Why no more was done: each pass's last refusal about each subject, of those that `still_holds`.
pub(super) fn why_not(
    reasons: &[Reason<'_>],
    still_holds: impl Fn(&Reason<'_>) -> bool,
) -> Vec<(String, String)> {
    let mut last = indexmap::IndexMap::new();
    for reason in reasons.iter().filter(|reason| reason.is_readable || !reason.is_refusal()) {
        if !reason.is_refusal() {
            // A change overtakes its own pass's refusal of the same thing, and a move overtakes everything.
            last.retain(|&(pass, subject), _| {
                !reason.is_move() && (pass, subject) != (reason.pass, reason.subject())
            });
        } else if still_holds(reason) {
            last.insert((reason.pass, reason.subject()), reason);
        }
    }
    last.values().map(|reason| reason.shown()).collect()
}

/// For a whole function: how many remarks each built-in pass made, where it ran out of budget, and all that a
/// plug-in said.
pub(super) fn tally(reasons: &[Reason<'_>]) -> Vec<(String, String)> {
    let (mut counts, mut shown) = (BTreeMap::<_, usize>::new(), Vec::new());
    for reason in reasons {
        if reason.is_builtin && !reason.remark.message.starts_with("over the work budget") {
            *counts.entry(reason.pass).or_default() += 1;
        } else {
            shown.push(reason.shown());
        }
    }
    let counted = counts.into_iter().map(|(pass, count)| (pass.to_owned(), super::plural(count, "remark")));
    counted.chain(shown).collect()
}
