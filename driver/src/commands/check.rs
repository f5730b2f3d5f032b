//! `quad check`: parse, verify, and warn of registers that may be read unset.

use std::path::PathBuf;

use clap::ValueHint;
use quad_library::warnings::check;

use super::flags::ReadArgs;
use crate::shell::{Result, Session};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  quad check src/*.quad lib.wasm")]
pub(crate) struct Args {
    /// The files to check, in any format, or - for standard input
    #[arg(required = true, value_name = "FILE", value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    reading: ReadArgs,
}

impl Args {
    pub(crate) fn run(&self, session: &mut Session<'_>) -> Result<()> {
        if self.files.len() > 1 {
            session.start_shared_threads(None);
        }
        super::for_each_file(&self.files, session, |path, session| {
            let source = self.reading.open(path, session.test_folder)?;
            session.start_threads(None, &source);
            let warnings = session.with_stage(format!("checking {}", source.name()), || check(&source))?;
            session.warn(&source, warnings);
            Ok(())
        })
    }
}
