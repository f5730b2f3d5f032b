//! Replacing a file all at once.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::interrupt::Guard;
use super::{Error, Result};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// Replaces the file at `path`, or leaves it whole and nothing else behind. A link to it stays a link, and
/// it keeps its permissions. A device or a pipe is written to in place.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let written = match regular_target(path) {
        Some(target) => replace(&target, bytes),
        None => File::options().append(true).open(path).and_then(|mut file| file.write_all(bytes)),
    };
    written.map_err(|cause| match cause.kind() {
        io::ErrorKind::BrokenPipe => cause.into(),
        _ => Error::failed(format!("cannot write `{}`: {cause}", path.display())),
    })
}

/// The regular file, present or not, that `path` leads to.
fn regular_target(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            return fs::metadata(&path).map_or(true, |found| found.is_file()).then_some(path);
        };
        // `/dev/stdout` and its kin stand for an open file, whatever name that has.
        if path.starts_with("/dev/fd")
            || path.starts_with("/proc")
            || path.parent() == Some(Path::new("/dev"))
        {
            return None;
        }
        path.pop();
        path.push(target);
    }
    None
}

fn replace(target: &Path, bytes: &[u8]) -> io::Result<()> {
    // Opening the old file also checks that we may write it.
    let old = match File::options().write(true).open(target) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        opened => Some(opened?.metadata()?.permissions()),
    };
    let guard = Guard::new();
    let folder = target.parent().unwrap_or(Path::new("."));
    let mut new = tempfile::Builder::new().prefix(".quad-").make_in(folder, |path| File::create_new(path))?;
    old.map_or(Ok(()), |permissions| new.as_file().set_permissions(permissions))?;
    new.as_file_mut().write_all(bytes)?;
    if guard.is_interrupted() {
        return Err(io::ErrorKind::Interrupted.into());
    }
    new.persist(target).map(drop).map_err(|failure| failure.error)
}
