//! Reads and writes WebAssembly.
//!
//! [`read`] validates a module and translates its functions into quads. [`write()`] turns any module over
//! machine types back into structured stack code. What the IR cannot express passes through unchanged.
//!
//! ```
//! let source = r#"(module (func (export "twice") (param i32) (result i32)
//!     (i32.add (local.get 0) (local.get 0))))"#;
//! let (module, _warnings) = quad_wasm::read_text(source).unwrap();
//! assert_eq!(module.quad_count(), 2);
//! let binary = quad_wasm::write(&module, &quad_wasm::WriteOptions::default()).unwrap();
//! assert!(binary.starts_with(b"\0asm"));
//! ```

pub mod command;
mod component;
mod costs;
mod exceptions;
mod fallback;
mod intrinsics;
mod name_section;
mod notes;
mod opcodes;
mod read;
mod text;
mod types;
mod write;

use quad_ir::{Diagnostic, Module};

pub use component::Component;
pub use costs::costs;
pub use exceptions::emit_exnref;
pub use fallback::{Fallback, no_larger};
pub use read::read;
pub use write::{WriteOptions, write};

/// Reads a module in the text format, as [`read`] reads a binary.
pub fn read_text(source: &str) -> Result<(Module, Vec<Diagnostic>), Vec<Diagnostic>> {
    read(&text::assemble(source).map_err(|error| vec![error])?)
}

/// Writes a module in the text format, as [`write()`] writes a binary.
pub fn write_text(module: &Module, options: &WriteOptions) -> Result<String, Vec<Diagnostic>> {
    print(&write(module, options)?)
}

fn print(binary: &[u8]) -> Result<String, Vec<Diagnostic>> {
    wasmprinter::print_bytes(binary).map_err(|error| vec![Diagnostic::error(error.to_string())])
}
