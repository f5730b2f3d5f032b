//! Comparing texts by their lines.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use similar::algorithms::{Capture, Compact, DiffHook, NoFinishHook, Replace, myers};
use similar::{ChangeTag, DiffOp};

/// The search for a shortest diff is not linear, so long texts are compared in pieces. One ends at the first
/// line that both texts are sure to share after it has this many lines, and in any case at the second limit.
const PIECE_LINES: usize = 1000;
const MOST_PIECE_LINES: usize = 16_000;

/// How two texts differ.
pub struct Diff<'t> {
    distinct_lines: IndexSet<&'t str, FxBuildHasher>,
    /// The lines of each text, by their numbers among the distinct ones.
    texts: [Vec<usize>; 2],
    /// The changes, each group with the lines around it.
    pub hunks: Vec<Vec<DiffOp>>,
}

impl<'t> Diff<'t> {
    /// Compares `texts`, with `context` equal lines around each change.
    ///
    /// This names one algorithm, since `TextDiff` would link in all of them: a megabyte of memory in every run.
    pub fn new(texts: [&'t str; 2], context: usize) -> Diff<'t> {
        let mut distinct_lines = IndexSet::default();
        let texts: [Vec<usize>; 2] = texts
            .map(|text| text.split_inclusive('\n').map(|line| distinct_lines.insert_full(line).0).collect());
        let [old, new] = [&texts[0][..], &texts[1][..]];
        let mut found = NoFinishHook::new(Compact::new(Replace::new(Capture::new()), old, new));
        for piece in cuts([old, new], distinct_lines.len()).windows(2) {
            let Ok(()) =
                myers::diff(&mut found, old, piece[0][0]..piece[1][0], new, piece[0][1]..piece[1][1]);
        }
        let mut found = found.into_inner();
        let Ok(()) = found.finish();
        let hunks = similar::group_diff_ops(found.into_inner().into_inner().into_ops(), context);
        Diff { distinct_lines, texts, hunks }
    }

    /// The lines of a hunk, without their ends.
    pub fn lines(&self, hunk: &[DiffOp]) -> impl Iterator<Item = (ChangeTag, &'t str)> {
        let changes = hunk.iter().flat_map(|op| op.iter_changes(&self.texts[0], &self.texts[1]));
        changes.map(|change| (change.tag(), self.distinct_lines[change.value()].trim_end_matches('\n')))
    }
}

/// Where the pieces start and end in both texts.
fn cuts(texts: [&[usize]; 2], distinct: usize) -> Vec<[usize; 2]> {
    let (mut cuts, ends) = (vec![[0, 0]], texts.map(<[usize]>::len));
    for next in landmarks(texts, distinct).into_iter().chain([ends]) {
        let last = cuts[cuts.len() - 1];
        let longer = (next[0] - last[0]).max(next[1] - last[1]);
        if longer >= PIECE_LINES || next == ends {
            let parts = longer.div_ceil(MOST_PIECE_LINES);
            cuts.extend(
                (1..=parts)
                    .map(|part| [0, 1].map(|side| last[side] + (next[side] - last[side]) * part / parts)),
            );
        }
    }
    cuts
}

/// The places of the most lines that occur once in each text, and in the same order.
fn landmarks(texts: [&[usize]; 2], distinct: usize) -> Vec<[usize; 2]> {
    let (mut counts, mut places) = (vec![[0u8; 2]; distinct], vec![[0; 2]; distinct]);
    for (side, text) in texts.into_iter().enumerate() {
        for (place, &line) in text.iter().enumerate() {
            (counts[line][side], places[line][side]) = (counts[line][side].saturating_add(1), place);
        }
    }
    // For each length, the line that ends a rising run of it earliest; for each line, the one before it.
    let (mut ends, mut before) = (Vec::<usize>::new(), vec![None; distinct]);
    for &line in texts[0].iter().filter(|&&line| counts[line] == [1, 1]) {
        let length = ends.partition_point(|&end| places[end][1] < places[line][1]);
        before[line] = ends[..length].last().copied();
        match ends.get_mut(length) {
            Some(end) => *end = line,
            None => ends.push(line),
        }
    }
    let mut run: Vec<_> =
        std::iter::successors(ends.last().copied(), |&line| before[line]).map(|line| places[line]).collect();
    run.reverse();
    run
}

#[test]
fn a_diff_in_pieces_spells_both_texts_and_finds_what_they_share() {
    let mut random = fastrand::Rng::with_seed(1);
    // With few kinds of line, there are no landmarks.
    for (kinds, least_shared) in [(u32::MAX, 39_000), (50, 36_000)] {
        let old: Vec<String> = (0..40_000).map(|_| format!("{}\n", random.u32(..kinds))).collect();
        let mut new: Vec<&str> = old.iter().filter(|_| random.u8(..100) > 0).map(String::as_str).collect();
        new.insert(20_000, "added\n");
        let texts = [old.concat(), new.concat()];
        let diff = Diff::new([&texts[0], &texts[1]], 100_000);
        let lines = || diff.hunks.iter().flat_map(|hunk| diff.lines(hunk));
        for (text, absent) in texts.iter().zip([ChangeTag::Insert, ChangeTag::Delete]) {
            assert!(lines().filter(|line| line.0 != absent).map(|line| line.1).eq(text.lines()));
        }
        assert!(lines().filter(|line| line.0 == ChangeTag::Equal).count() > least_shared);
    }
}
