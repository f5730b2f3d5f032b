//! `quad test`: snapshots of `# RUN:` lines, and grading a pipeline by behaviour.
//!
//! A crate that keeps its snapshots with `insta` calls [`find`] and [`transcript`] itself.

mod class;
mod grade;
mod pool;
mod snapshot;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueHint;
use quad_library::Format;

pub use snapshot::{Transcript, transcript};

use super::flags::{LimitArgs, PassArgs, parse_seconds};
use crate::shell::{Error, Result, Session};

const EXAMPLES: &str = "\
A test is a program with comment lines such as these, and NAME.quad.snap beside it:
  # RUN: opt -p cse     the command whose output is the snapshot
  # ARGS: 4 6           arguments to run it with, before and after
  # OUTPUT: 2           a line that it must print

Examples:
  quad test tests/                                   Compare with the snapshots
  quad test tests/new.quad --bless                   Record a snapshot
  quad test programs/ -p 'exec(python3 dce.py)'      Grade a pipeline by behaviour and executed quads
  quad test programs/ -p O1 -p O2 --reference dse    A table of several, which must do as much as dse";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Files, or folders to search
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,

    /// Write each snapshot that is missing or differs, unless the program's behaviour changed
    #[arg(long, conflicts_with_all = ["passes", "level"])]
    bless: bool,

    /// Fail a pipeline that is right, but executes more quads than this one, or as many and leaves more
    #[arg(long, value_name = "PIPELINE", conflicts_with = "bless")]
    reference: Option<String>,

    /// Let `# RUN:` lines run commands with exec(...)
    #[arg(long)]
    allow_exec: bool,

    /// Print the results as JSON
    #[arg(long)]
    json: bool,

    /// Fail a file that takes longer
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = parse_seconds)]
    timeout: Duration,

    /// Files to test at once [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    #[command(flatten)]
    passes: PassArgs,

    #[command(flatten)]
    limits: LimitArgs,
}

impl Args {
    pub(crate) fn run(&self, session: &mut Session<'_>) -> Result<()> {
        match self.passes.text() {
            Some(_) if self.passes.passes.len() > 1 => class::run(self, &self.passes.passes, session),
            Some(pipeline) => grade::run(self, pipeline, session),
            None if self.reference.is_some() => {
                Err(Error::usage("`--reference` needs a pipeline to grade").with_hint("name one with `-p`"))
            }
            None => snapshot::run(self, session),
        }
    }

    /// The files that were named, and those in the named folders that are `wanted`.
    fn files(&self, what: &str, wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
        let mut files = indexmap::IndexSet::new();
        for path in &self.paths {
            files.extend(programs_in(path)?.into_iter().filter(|file| file == path || wanted(file)));
        }
        if files.is_empty() {
            return Err(Error::failed(format!("found no {what}")));
        }
        Ok(files.into_iter().collect())
    }
}

/// A failed test is a failure even if nobody read the report to its end.
fn conclude(printed: std::io::Result<()>, failed: usize) -> Result<()> {
    if failed == 0 { Ok(printed?) } else { Err(Error::quiet(1)) }
}

/// The files under `folder` that have a `# RUN:` line, in order.
pub fn find(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(programs_in(folder)?.into_iter().filter(|file| snapshot::is_test(file)).collect())
}

/// `path` itself if it is a file, and else each program below it, apart from hidden and built ones.
fn programs_in(path: &Path) -> Result<Vec<PathBuf>> {
    let is_skipped = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() > 0
            && (is_hidden || entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists())
    };
    let mut files = Vec::new();
    for entry in
        walkdir::WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(|entry| !is_skipped(entry))
    {
        let entry = entry.map_err(|cause| {
            let reason = cause.io_error().map_or(cause.to_string(), ToString::to_string);
            Error::failed(format!("cannot read `{}`: {reason}", cause.path().unwrap_or(path).display()))
        })?;
        // Only the usual extensions, since a `.zip` and its like often hold no program.
        let format = entry.path().extension().and_then(|it| Format::named(it.to_str()?));
        if !entry.path().is_dir() && (entry.depth() == 0 || format.is_some()) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}
