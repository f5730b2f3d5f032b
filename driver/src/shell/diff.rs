//! Comparing texts by their lines.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::udiff::UnifiedHunkHeader;
use similar::{ChangeTag, DiffOp};

use super::{Stream, style};

/// After this long, the rest of a diff is still right but no longer the shortest.
const EFFORT: Duration = Duration::from_secs(5);
const CONTEXT: usize = 3;

/// How two texts differ.
pub(crate) struct Diff<'t> {
    distinct_lines: IndexSet<&'t str, FxBuildHasher>,
    /// The lines of each text, by their numbers among the distinct ones.
    texts: [Vec<usize>; 2],
    /// The changes, each group with the lines around it.
    pub(crate) hunks: Vec<Vec<DiffOp>>,
}

impl<'t> Diff<'t> {
    /// This names one algorithm, since `TextDiff` would link in all of them: a megabyte of memory in every run.
    pub(crate) fn new(texts: [&'t str; 2], context: usize) -> Diff<'t> {
        let mut distinct_lines = IndexSet::default();
        let texts: [Vec<usize>; 2] = texts
            .map(|text| text.split_inclusive('\n').map(|line| distinct_lines.insert_full(line).0).collect());
        let [old, new] = [&texts[0][..], &texts[1][..]];
        let mut found = Compact::new(Replace::new(Capture::new()), old, new);
        let Ok(()) = myers::diff_deadline(
            &mut found,
            old,
            0..old.len(),
            new,
            0..new.len(),
            Some(Instant::now() + EFFORT),
        );
        let hunks = similar::group_diff_ops(found.into_inner().into_inner().into_ops(), context);
        Diff { distinct_lines, texts, hunks }
    }

    /// The lines of a hunk, without their ends.
    pub(crate) fn lines(&self, hunk: &[DiffOp]) -> impl Iterator<Item = (ChangeTag, &'t str)> {
        let changes = hunk.iter().flat_map(|op| op.iter_changes(&self.texts[0], &self.texts[1]));
        changes.map(|change| (change.tag(), self.distinct_lines[change.value()].trim_end_matches('\n')))
    }
}

impl Stream<'_> {
    /// Writes the lines that differ between two texts, under their titles. Equal texts write nothing.
    pub fn diff(&mut self, [old_title, new_title]: [&str; 2], [old, new]: [&str; 2]) -> io::Result<()> {
        if old == new {
            return Ok(());
        }
        writeln!(self, "{}", self.paint(style::HEADING, format!("--- {old_title}")))?;
        writeln!(self, "{}", self.paint(style::HEADING, format!("+++ {new_title}")))?;
        let diff = Diff::new([old, new], CONTEXT);
        for hunk in &diff.hunks {
            writeln!(self, "{}", self.paint(style::NOTE, UnifiedHunkHeader::new(hunk)))?;
            for (tag, line) in diff.lines(hunk) {
                let style = match tag {
                    ChangeTag::Delete => style::BAD,
                    ChangeTag::Insert => style::GOOD,
                    ChangeTag::Equal => anstyle::Style::new(),
                };
                writeln!(self, "{}", self.paint(style, format_args!("{tag}{line}")))?;
            }
        }
        Ok(())
    }
}
