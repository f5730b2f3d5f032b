//! Replacing a file all at once.

use std::fs::{self, File, Metadata};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::interrupt::Guard;
use super::{Error, Result};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

/// Replaces the file at `path`, or leaves it whole and nothing else behind. A link to it stays a link, and
/// it keeps its owner and permissions. A device or a pipe is written to in place.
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
pub(crate) fn regular_target(path: &Path) -> Option<PathBuf> {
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
        opened => Some(opened?),
    };
    let guard = Guard::new();
    let folder = target.parent().unwrap_or(Path::new("."));
    let mut new = tempfile::Builder::new().prefix(".quad-").make_in(folder, |path| File::create_new(path))?;
    if let Some(old) = old {
        let metadata = old.metadata()?;
        if copy_owner(&metadata, new.as_file()).is_err() {
            return overwrite(old, metadata.len(), bytes);
        }
        new.as_file().set_permissions(metadata.permissions())?;
    }
    new.as_file_mut().write_all(bytes)?;
    if guard.is_interrupted() {
        return Err(io::ErrorKind::Interrupted.into());
    }
    new.persist(target).map(drop).map_err(|failure| failure.error)
}

/// Only root may give a file away, so this fails for a file of someone else's that we may write.
#[cfg(unix)]
fn copy_owner(old: &Metadata, new: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};
    let found = new.metadata()?;
    let is_same = (found.uid(), found.gid()) == (old.uid(), old.gid());
    if is_same { Ok(()) } else { fchown(new, Some(old.uid()), Some(old.gid())) }
}

#[cfg(not(unix))]
fn copy_owner(_: &Metadata, _: &File) -> io::Result<()> {
    Ok(())
}

/// Writes in place. The file grows first, so that a full disk is met before an old byte changes.
fn overwrite(mut file: File, old_length: u64, bytes: &[u8]) -> io::Result<()> {
    let (start, growth) = bytes.split_at(old_length.min(bytes.len() as u64) as usize);
    file.seek(SeekFrom::End(0))?;
    file.write_all(growth).or_else(|cause| file.set_len(old_length).and(Err(cause)))?;
    file.rewind()?;
    file.write_all(start)?;
    file.set_len(bytes.len() as u64)
}

#[test]
fn a_file_written_in_place_may_grow_or_shrink() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (old, new) in [("", "first"), ("first", "a longer text"), ("a longer text", "short")] {
        overwrite(file.reopen().unwrap(), old.len() as u64, new.as_bytes()).unwrap();
        assert_eq!(fs::read_to_string(file.path()).unwrap(), new);
    }
}
