//! `opt`, `run`, `check`, `fmt` and `passes`. Each other command has a folder beside this one.

pub(crate) mod check;
pub(crate) mod fmt;
pub(crate) mod opt;
pub(crate) mod passes;
pub(crate) mod run;

use std::path::{Path, PathBuf};

use crate::{Error, Result, Session};

/// Does `job` for every file, even after one has failed.
fn for_each_file(
    files: &[PathBuf],
    session: &mut Session<'_>,
    mut job: impl FnMut(&Path, &mut Session<'_>) -> Result<()>,
) -> Result<()> {
    let mut status = 0;
    for file in files {
        if let Err(error) = job(file, session) {
            session.report(&error);
            status = status.max(error.status());
        }
    }
    if status == 0 { Ok(()) } else { Err(Error::quiet(status)) }
}
