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
    pub(crate) fn diff(&mut self, titles: [&str; 2], texts: [&str; 2]) -> io::Result<()> {
        let diff = self.with_stage("comparing".to_owned(), || Diff::new(texts, CONTEXT));
        self.out.write_diff(titles, &diff)
    }
}

impl Stream<'_> {
    /// Writes the lines that differ between two texts, under their titles. Equal texts write nothing.
    pub fn diff(&mut self, titles: [&str; 2], texts: [&str; 2]) -> io::Result<()> {
        self.write_diff(titles, &Diff::new(texts, CONTEXT))
    }

    fn write_diff(&mut self, titles: [&str; 2], diff: &Diff<'_>) -> io::Result<()> {
        for (mark, title) in ["---", "+++"].into_iter().zip(titles).filter(|_| !diff.hunks.is_empty()) {
            writeln!(self, "{}", self.paint(style::HEADING, format!("{mark} {}", printable(title))))?;
        }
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
