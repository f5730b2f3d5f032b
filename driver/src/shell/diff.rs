//! Printing how two texts differ.

use std::io::{self, Write};

use quad_library::diff::Diff;
use quad_library::printable::printable;
use similar::ChangeTag;
use similar::udiff::UnifiedHunkHeader;

use super::{Session, Stream, style};

const CONTEXT: usize = 3;

impl Session<'_> {
    /// [`Stream::diff`] on standard output, with progress while long texts are compared.
    pub(crate) fn diff(&mut self, titles: [&str; 2], [old, new]: [&str; 2]) -> io::Result<()> {
        if old == new {
            return Ok(());
        }
        let diff = self.with_stage("comparing".to_owned(), || Diff::new([old, new], CONTEXT));
        self.out.write_diff(titles, &diff)
    }
}

impl Stream<'_> {
    /// Writes the lines that differ between two texts, under their titles. Equal texts write nothing.
    pub fn diff(&mut self, titles: [&str; 2], [old, new]: [&str; 2]) -> io::Result<()> {
        if old == new { Ok(()) } else { self.write_diff(titles, &Diff::new([old, new], CONTEXT)) }
    }

    fn write_diff(&mut self, [old_title, new_title]: [&str; 2], diff: &Diff<'_>) -> io::Result<()> {
        writeln!(self, "{}", self.paint(style::HEADING, format!("--- {}", printable(old_title))))?;
        writeln!(self, "{}", self.paint(style::HEADING, format!("+++ {}", printable(new_title))))?;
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
