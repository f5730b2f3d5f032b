//! `quad fmt`: canonical spelling and layout.

use std::path::{Path, PathBuf};

use clap::ValueHint;
use quad_ir::text;

use crate::flags::ReadArgs;
use crate::{Error, Format, Result, Session};

const EXAMPLES: &str = "\
Examples:
  quad fmt *.quad             Rewrite the files
  quad fmt --check *.quad     Show what would change, and fail if anything would
  quad fmt - < notes.quad     Print the result";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The .quad files to rewrite, or - to filter standard input
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,

    /// Change nothing; print a diff and fail if a file is not formatted
    #[arg(long)]
    check: bool,

    /// Change nothing; print the formatted text
    #[arg(long, conflicts_with = "check")]
    stdout: bool,

    #[command(flatten)]
    reading: ReadArgs,
}

impl Args {
    pub(crate) fn run(&self, session: &mut Session<'_>) -> Result<()> {
        super::for_each_file(&self.files, session, |path, session| self.format(path, session))
    }

    fn format(&self, path: &Path, session: &mut Session<'_>) -> Result<()> {
        let source = self.reading.open(path, session)?;
        let name = source.name();
        let Some(old) = source.text().filter(|_| source.format() == Format::Quad) else {
            let error = Error::failed(format!("`{name}` is not a .quad file"));
            return Err(error.with_hint("`quad opt -O0` prints any format"));
        };
        let new = session.with_stage(format!("formatting {name}"), || text::format(old));
        let new = new.map_err(|errors| source.error(errors))?;
        if self.check && old != new {
            // The verdict matters more than a diff that nobody reads to its end.
            let _ = session.diff([name, &format!("{name} (formatted)")], [old, &new]);
            Err(Error::failed(format!("`{name}` is not formatted")))
        } else if !self.check && (self.stdout || path == "-" || session.test_folder.is_some()) {
            session.write_output(None, new.as_bytes())
        } else if old != new {
            session.write_output(Some(path), new.as_bytes())
        } else {
            Ok(())
        }
    }
}
