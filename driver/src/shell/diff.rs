//! Unified diffs.

use std::io::{self, Write};
use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::{Stream, style};

/// After this long, the rest of a diff is still right but no longer the shortest.
const EFFORT: Duration = Duration::from_secs(5);

impl Stream<'_> {
    /// Writes the lines that differ between two texts, under their titles. Equal texts write nothing.
    pub fn diff(&mut self, [old_title, new_title]: [&str; 2], [old, new]: [&str; 2]) -> io::Result<()> {
        if old == new {
            return Ok(());
        }
        writeln!(self, "{}", self.paint(style::HEADING, format!("--- {old_title}")))?;
        writeln!(self, "{}", self.paint(style::HEADING, format!("+++ {new_title}")))?;
        let diff = TextDiff::configure().timeout(EFFORT).diff_lines(old, new);
        for hunk in diff.unified_diff().iter_hunks() {
            writeln!(self, "{}", self.paint(style::NOTE, hunk.header()))?;
            for change in hunk.iter_changes() {
                let style = match change.tag() {
                    ChangeTag::Delete => style::BAD,
                    ChangeTag::Insert => style::GOOD,
                    ChangeTag::Equal => anstyle::Style::new(),
                };
                let line = format!("{}{}", change.tag(), change.value().trim_end_matches('\n'));
                writeln!(self, "{}", self.paint(style, line))?;
            }
        }
        Ok(())
    }
}
