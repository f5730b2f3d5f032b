//! Takes the class files out of a `.jar`, or any other ZIP archive.

use std::borrow::Cow;
use std::io::{Cursor, Read};

use indexmap::IndexMap;
use quad_ir::Diagnostic;
use zip::{ZipArchive, ZipReadOptions};

use crate::damage::{self, Damage, refuse};
use crate::directory;
use crate::program::Source;

const MANIFEST: &str = "META-INF/MANIFEST.MF";

/// An archive that is being expanded.
pub struct Archive<'a> {
    zip: ZipArchive<Cursor<Cow<'a, [u8]>>>,
    names: Vec<String>,
    limit: u64,
    expanded: u64,
}

impl<'a> Archive<'a> {
    /// Opens an archive that may expand to `limit` bytes in all.
    pub fn open(bytes: &'a [u8], limit: u64) -> Result<Archive<'a>, Diagnostic> {
        let open = |bytes| {
            ZipArchive::new(Cursor::new(bytes))
                .map_err(|error| Diagnostic::error(format!("the archive is damaged: {error}")))
        };
        let mut zip = open(Cow::Borrowed(bytes))?;
        // The JVM counts the entries itself, since old tools let the count wrap round at 65,536.
        let start = zip.central_directory_start();
        let (count, end) = directory::measure(bytes, start as usize);
        if count > zip.len() {
            zip = open(Cow::Owned(directory::with_count(&bytes[..end], zip.offset(), start, count)))?;
        }
        let names = zip.file_names_raw().map(|name| String::from_utf8_lossy(name).into_owned()).collect();
        Ok(Archive { zip, names, limit, expanded: 0 })
    }

    /// The class files, in the archive's order.
    pub fn classes(&mut self) -> Result<Vec<Source<'static>>, Diagnostic> {
        let mut classes = Vec::new();
        for (path, index) in self.class_entries()? {
            let (entry, bytes) = (self.names[index].clone(), self.expand(index)?);
            // This one is a folder after all.
            if !(entry.ends_with('/') && bytes.as_ref().is_ok_and(Vec::is_empty)) {
                classes.push(Source { entry: Some(entry), path, bytes: bytes.map(Cow::Owned) });
            }
        }
        Ok(classes)
    }

    /// A warning about the archives inside this one, if there are any.
    pub fn nested(&self) -> Option<Diagnostic> {
        let is_archive = |name: &&String| {
            let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
            ["jar", "war", "jmod"].iter().any(|known| known.eq_ignore_ascii_case(extension))
        };
        let count = self.names.iter().filter(is_archive).count();
        (count > 0).then(|| {
            Diagnostic::warning(format!("archives inside the archive are not read, and it holds {count}"))
        })
    }

    /// The entry that the JVM takes for the path of each class.
    fn class_entries(&mut self) -> Result<IndexMap<String, usize>, Diagnostic> {
        let has_releases = self.is_multi_release()?;
        let mut best = IndexMap::new();
        for (index, entry) in self.names.iter().enumerate() {
            // The JVM also looks for `App.class/`.
            let name = entry.strip_suffix('/').unwrap_or(entry);
            // macOS keeps a file's metadata in a twin called `._NAME`.
            if !name.ends_with(".class") || name.starts_with("._") || name.contains("/._") {
                continue;
            }
            let (release, path) = versioned(name).filter(|_| has_releases).unwrap_or((0, name));
            let candidate = (release, name == entry, index);
            best.entry(path).and_modify(|best| *best = candidate.max(*best)).or_insert(candidate);
        }
        Ok(best.into_iter().map(|(path, (.., index))| (path.to_owned(), index)).collect())
    }

    fn is_multi_release(&mut self) -> Result<bool, Diagnostic> {
        let Some(index) = self.names.iter().rposition(|name| name.eq_ignore_ascii_case(MANIFEST)) else {
            return Ok(false);
        };
        let manifest = self.expand(index)?.unwrap_or_default();
        let text = String::from_utf8_lossy(&manifest).replace("\r\n", "\n").replace('\r', "\n");
        // The JVM ignores a last line that has no end.
        let mut main_section = text.split_inclusive('\n').take_while(|&line| line != "\n");
        Ok(main_section.any(|line| line.eq_ignore_ascii_case("Multi-Release: true\n")))
    }

    /// The contents of an entry, or its damage. Only passing the limit is an error.
    fn expand(&mut self, index: usize) -> Result<damage::Result<Vec<u8>>, Diagnostic> {
        // The JVM does not look at checksums.
        let entry = match self.zip.by_index_with_options(index, ZipReadOptions::new().ignore_crc32(true)) {
            Ok(entry) => entry,
            Err(error) => return Ok(Err(Damage(error.to_string()))),
        };
        let stated = entry.size();
        self.expanded = self.expanded.saturating_add(stated);
        if self.expanded > self.limit {
            return Err(too_large(&self.names[index], self.limit));
        }
        Ok(read_exactly(entry, stated))
    }
}

/// The release and the path of an entry in `META-INF/versions`.
fn versioned(name: &str) -> Option<(u32, &str)> {
    let (release, path) = name.strip_prefix("META-INF/versions/")?.split_once('/')?;
    Some((release.parse().ok()?, path))
}

/// Stops early at an entry that understates its size.
fn read_exactly(entry: impl Read, size: u64) -> damage::Result<Vec<u8>> {
    let mut contents = Vec::new();
    entry
        .take(size.saturating_add(1))
        .read_to_end(&mut contents)
        .map_err(|error| Damage(error.to_string()))?;
    if contents.len() as u64 != size {
        refuse!("its size is not the one that the archive states");
    }
    Ok(contents)
}

fn too_large(entry: &str, limit: u64) -> Diagnostic {
    let size =
        if limit.is_multiple_of(1 << 20) { format!("{} MiB", limit >> 20) } else { format!("{limit} bytes") };
    Diagnostic::error(format!("`{}` expands the archive past the limit of {size}", entry.escape_debug()))
        .with_hint("`--max-input-size` sets the limit")
}
