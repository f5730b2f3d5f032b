//! `quad passes`: what a pipeline and `quad analyze` can name.

use std::io::{self, Write};

use quad_passes::pipeline::LEVELS;

use crate::shell::{Result, Session, Stream, style};

pub(crate) fn run(session: &mut Session<'_>) -> Result<()> {
    let (registry, out) = (session.registry, &mut session.out);
    section(out, "Passes, for -p", registry.passes().map(|entry| (&*entry.name, &*entry.summary)))?;
    section(out, "Analyses, for `quad analyze`", registry.analyses().map(|it| (it.name, it.summary)))?;
    writeln!(out, "{}", out.paint(style::HEADING, "Levels, as text to paste after -p:"))?;
    for level in LEVELS {
        let pipeline: String = level.pipeline.split_whitespace().collect();
        writeln!(out, "  {}  {}\n      '{pipeline}'", out.paint(style::NOTE, level.name), level.summary)?;
    }
    Ok(())
}

fn section<'a>(
    out: &mut Stream<'_>,
    title: &str,
    rows: impl Iterator<Item = (&'a str, &'a str)>,
) -> io::Result<()> {
    let rows: Vec<_> = rows.collect();
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    writeln!(out, "{}", out.paint(style::HEADING, format!("{title}:")))?;
    for (name, summary) in rows {
        writeln!(out, "  {:width$}  {summary}", out.paint(style::NOTE, name))?;
    }
    writeln!(out)
}
