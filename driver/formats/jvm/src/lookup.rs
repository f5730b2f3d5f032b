//! Finds a method by as much of its name as the user cares to write.

use quad_ir::{Declarations, Diagnostic, FuncId};

/// How many candidates an error lists.
const LISTED: usize = 20;

/// The one method that `query` names.
///
/// The method `com.example.Outer$Foo.bar(II)I` is found as `bar`, `Foo.bar`, `Outer.Foo.bar` and so on up
/// to its full name, with or without `(II)` or `(II)I` after it. A full name wins over the end of a longer
/// one. If several match, the error lists them.
pub fn find_method(decls: &Declarations, query: &str) -> Result<FuncId, Diagnostic> {
    let (path, descriptor) = split(query);
    let wanted: Vec<&str> = parts(path).collect();
    let names = || decls.functions.iter().map(|(id, decl)| (id, split(&decl.name)));
    let overloads: Vec<_> =
        names().filter(|(_, (name, _))| parts(name).take(wanted.len()).eq(wanted.iter().copied())).collect();
    let mut matches: Vec<_> =
        overloads.iter().filter(|(_, (_, full))| full.starts_with(descriptor)).collect();
    for is_closer in [
        |name: &str, path: &str| name == path,
        |name: &str, path: &str| name.strip_suffix(path).is_some_and(|package| package.ends_with('.')),
    ] {
        if matches.iter().any(|(_, (name, _))| is_closer(name, path)) {
            matches.retain(|(_, (name, _))| is_closer(name, path));
        }
    }

    let list = |ids: &mut dyn ExactSizeIterator<Item = FuncId>| {
        let mut lines: String =
            ids.take(LISTED).map(|id| format!("\n  {}", decls.functions[id].name)).collect();
        if ids.len() > 0 {
            lines += &format!("\n  and {} more", ids.len());
        }
        format!("name one of these, in quotes:{lines}")
    };
    let missing = Diagnostic::error(format!("there is no method `{query}`"));
    match matches[..] {
        [&(id, _)] => Ok(id),
        [] if overloads.is_empty() => {
            Err(missing.suggesting(path, names().map(|(_, (name, _))| last_parts(name, wanted.len()))))
        }
        [] => Err(missing.with_hint(list(&mut overloads.iter().map(|(id, _)| *id)))),
        _ => Err(Diagnostic::error(format!("`{query}` matches {} methods", matches.len()))
            .with_hint(list(&mut matches.iter().map(|(id, _)| *id)))),
    }
}

/// Splits a name before its descriptor.
fn split(name: &str) -> (&str, &str) {
    name.split_at(name.find('(').unwrap_or(name.len()))
}

/// The method's name, and then its classes and packages from the inside out.
fn parts(path: &str) -> impl Iterator<Item = &str> {
    let (class, method) = path.rsplit_once('.').map_or((None, path), |(class, method)| (Some(class), method));
    std::iter::once(method).chain(class.into_iter().flat_map(|class| class.rsplit(['.', '/', '$'])))
}

fn last_parts(path: &str, count: usize) -> &str {
    let length: usize = parts(path).take(count).map(|part| part.len() + 1).sum();
    &path[path.len() + 1 - length..]
}
