//! `quad fmt`: canonical spelling and layout.

use std::path::{Path, PathBuf};

use clap::ValueHint;
use quad_ir::text;
use quad_library::{Format, with_line_feeds};

use super::flags::ReadArgs;
use crate::shell::{Error, Result, Session, destination};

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
        let source = self.reading.open(path, session.test_folder)?;
        let name = source.name();
        let Some(old) = source.text().filter(|_| source.format() == Format::Quad) else {
            let error = Error::failed(format!("`{name}` is not a .quad file"));
            return Err(error.with_hint("`quad opt -O0` prints any format"));
        };
        let is_printed = self.stdout || path == "-" || session.test_folder.is_some();
        // Many other files happen to parse, such as a table or a list of settings.
        let is_foreign = |name: &PathBuf| Format::of_path(name) != Some(Format::Quad);
        if !self.check
            && !is_printed
            && let Some(other) = destination::names(path).find(is_foreign)
        {
            let error =
                Error::failed(format!("`{}` is not a .quad file, so it is left as it is", other.display()));
            return Err(error.with_hint("`--stdout` prints the formatted text"));
        }
        let new = session.with_stage(format!("formatting {name}"), || text::format(old));
        let new = new.map_err(|errors| source.reading_error(errors))?;
        let [old_lines, new_lines] = [old, &new].map(with_line_feeds);
        if self.check && old_lines != new_lines {
            // The verdict matters more than a diff that nobody reads to its end.
            let _ = session.diff([name, &format!("{name} (formatted)")], [&old_lines, &new_lines]);
            Err(Error::failed(format!("`{name}` is not formatted")))
        } else if !self.check && is_printed {
            session.write_output(None, new.as_bytes())
        } else if old_lines != new_lines {
            session.write_output(Some(path), &source.encode_alike(&new))
        } else {
            Ok(())
        }
    }
}
