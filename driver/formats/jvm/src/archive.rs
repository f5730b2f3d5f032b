//! Takes the class files out of a `.jar`.

use std::cmp::Reverse;
use std::io::{Cursor, Read};

use indexmap::IndexMap;
use quad_ir::Diagnostic;
use zip::ZipArchive;

/// What an archive holds.
pub struct Archive {
    /// The name and contents of each class file, in the archive's order.
    pub classes: Vec<(String, Vec<u8>)>,
    /// What else looked like code, and was left out.
    pub warnings: Vec<Diagnostic>,
}

/// Expands the class files of an archive, up to `limit` bytes in all.
pub fn expand(bytes: &[u8], limit: u64) -> Result<Archive, Diagnostic> {
    let damaged = |error| Diagnostic::error(format!("the archive is damaged: {error}"));
    let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let names: Vec<String> =
        zip.file_names().map(|name| name.map(String::from)).collect::<Result<_, _>>().map_err(damaged)?;

    let mut classes = Vec::new();
    let mut room = limit;
    for index in newest_classes(&names) {
        let name = &names[index];
        let unreadable = |error: &dyn std::error::Error| {
            Diagnostic::error(format!("`{}` cannot be read from the archive: {error}", name.escape_debug()))
        };
        let entry = zip.by_index(index).map_err(|error| unreadable(&error))?;
        // The stated size refuses an honest archive at once, and `take` stops one that lies.
        let stated = entry.size();
        room = room.checked_sub(stated).ok_or_else(|| too_large(name, limit))?;
        let mut contents = Vec::new();
        entry
            .take(stated.saturating_add(1))
            .read_to_end(&mut contents)
            .map_err(|error| unreadable(&error))?;
        if contents.len() as u64 != stated {
            return Err(unreadable(&std::io::Error::other("its size is not the stated one")));
        }
        classes.push((name.clone(), contents));
    }

    let mut warnings = Vec::new();
    if classes.is_empty() {
        warnings.push(Diagnostic::warning("the archive holds no class files"));
    }
    if let nested @ 1.. = names.iter().filter(|name| name.ends_with(".jar")).count() {
        warnings.push(Diagnostic::warning(format!(
            "archives inside the archive are not read, and it holds {nested}"
        )));
    }
    Ok(Archive { classes, warnings })
}

fn too_large(entry: &str, limit: u64) -> Diagnostic {
    let size =
        if limit.is_multiple_of(1 << 20) { format!("{} MiB", limit >> 20) } else { format!("{limit} bytes") };
    Diagnostic::error(format!("`{}` expands the archive past the limit of {size}", entry.escape_debug()))
        .with_hint("`--max-input-size` sets the limit")
}

/// The indices of the class files. Of a class in a multi-release archive, that is the newest version.
fn newest_classes(names: &[String]) -> Vec<usize> {
    let mut newest = IndexMap::new();
    // macOS keeps a file's metadata in a twin called `._NAME`.
    let is_class = |name: &str| name.ends_with(".class") && !name.starts_with("._") && !name.contains("/._");
    for (index, name) in names.iter().enumerate().filter(|(_, name)| is_class(name)) {
        let versioned = name.strip_prefix("META-INF/versions/").and_then(|rest| rest.split_once('/'));
        let (release, path) = versioned
            .and_then(|(release, path)| Some((release.parse::<u32>().ok()?, path)))
            .unwrap_or((0, name));
        let candidate = (Reverse(release), index);
        newest.entry(path).and_modify(|best| *best = candidate.min(*best)).or_insert(candidate);
    }
    newest.into_values().map(|(_, index)| index).collect()
}
