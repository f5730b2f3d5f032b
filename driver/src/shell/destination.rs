//! Where a command may write. These checks come before its work, so that a slip in `-o` loses no file.

use std::fmt;
use std::path::{Path, PathBuf};

use quad_library::Format;
use same_file::Handle;

use super::output::regular_target;
use super::{Error, Result};

/// Languages that users may expect us to write, by their extensions.
const FOREIGN: [(&str, &str); 3] = [("c", "C"), ("ll", "LLVM IR"), ("s", "assembly")];

/// What a command writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Product {
    Program(Format),
    #[cfg_attr(not(feature = "page"), expect(dead_code))]
    Page,
}

impl fmt::Display for Product {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Product::Program(format) => write!(f, "a {format} program"),
            Product::Page => f.write_str("a web page"),
        }
    }
}

/// Refuses to write `product` to `output` under another format's extension, or over an `input` in another
/// format. Gives whether it replaces the input.
pub(crate) fn check(output: Option<&Path>, product: Product, input: &Path, format: Format) -> Result<bool> {
    let Some(path) = output.filter(|path| is_same_file(path, input)) else {
        return check_name(output, product).map(|()| false);
    };
    // A spreadsheet's table is read as `.quad`, but what we write is no table.
    let is_table = names(path).any(|name| has_extension(&name, "csv") || has_extension(&name, "tsv"));
    if product == Product::Program(format) && !is_table {
        // Whatever its name says, the file stays what it is.
        return Ok(true);
    }
    let old = if is_table { "a table".to_owned() } else { Product::Program(format).to_string() };
    let path = path.display();
    let error = Error::usage(format!("`{path}` is the input, {old}, and {product} would replace it"));
    Err(error.with_hint("give `-o` another name"))
}

/// Refuses to write `product` to `output` under another format's extension.
pub(crate) fn check_name(output: Option<&Path>, product: Product) -> Result<()> {
    if let Product::Program(format) = product
        && !format.require().map_err(quad_library::Error::from)?.is_writable()
    {
        return Err(Error::usage(format!("a .{format} file can be read, but not written")));
    }
    for path in output.into_iter().flat_map(names) {
        let foreign = FOREIGN.iter().find(|(known, _)| has_extension(&path, known));
        let (promised, hint) = match (Format::of_path(&path).map(Product::Program), foreign) {
            (Some(other), _) if other != product => (other.to_string(), "give `-o` a name that fits"),
            (_, Some(&(_, language))) => {
                (language.to_owned(), "programs are written as .quad, .bril, .json, .wasm or .wat")
            }
            _ => continue,
        };
        let message = format!("`{}` is a name for {promised}, but the result is {product}", path.display());
        return Err(Error::usage(message).with_hint(hint));
    }
    Ok(())
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
}

/// `path`, and that of the file that it leads to if it is a symbolic link.
pub(crate) fn names(path: &Path) -> impl Iterator<Item = PathBuf> {
    [path.to_owned()].into_iter().chain(regular_target(path))
}

/// Whether writing to `output` replaces the file that was read as `input`, by whatever names they go.
pub(crate) fn is_same_file(output: &Path, input: &Path) -> bool {
    // Opening a pipe would wait for its other end.
    let open = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let input = if input == "-" { Handle::stdin().ok() } else { open(input) };
    output != "-" && input.is_some() && input == open(output)
}
