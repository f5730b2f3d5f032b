//! Reads Java class files and archives for the quad optimiser.
//!
//! Every method with code becomes an exported function, named as in `java.lang.Math.max(II)I`.
//!
//! | Step | Module |
//! |---|---|
//! | Take the classes out of an archive | `archive` |
//! | Read what each declares | `class`, with `pool` and `descriptor` |
//! | Declare records, arrays and globals | `layout`, with `platform` |
//! | Find what a reference to a field or method means | `hierarchy`, `link` |
//! | Decode a method's bytecode | `bytecode` |
//! | Turn its stack and locals into registers | `method` |
//! | Join the classes into a module | `program` |
//! | Give intrinsics code, so that a method can run | `runtime` |

mod archive;
mod bytecode;
mod class;
mod damage;
mod descriptor;
mod directory;
mod hierarchy;
mod layout;
mod library;
mod link;
mod lookup;
mod method;
mod platform;
mod pool;
mod program;
mod runtime;

use quad_ir::{Diagnostic, Module};

pub use lookup::find_method;
pub use runtime::prepare_to_run;

/// Reads one `.class` file.
pub fn read_class(bytes: &[u8]) -> Result<Module, Vec<Diagnostic>> {
    let source = program::Source { entry: None, path: String::new(), bytes: Ok(bytes.into()) };
    program::translate(&[source]).map(|(module, _)| module)
}

/// Reads the classes of a `.jar` or another ZIP archive, and gives warnings about what it leaves out. It
/// refuses an archive whose classes are all damaged, or expand to more than `expansion_limit` bytes.
pub fn read_jar(bytes: &[u8], expansion_limit: u64) -> Result<(Module, Vec<Diagnostic>), Vec<Diagnostic>> {
    let mut archive = archive::Archive::open(bytes, expansion_limit).map_err(|error| vec![error])?;
    let (module, mut warnings) = program::translate(&archive.classes().map_err(|error| vec![error])?)?;
    warnings.extend(archive.nested());
    Ok((module, warnings))
}
