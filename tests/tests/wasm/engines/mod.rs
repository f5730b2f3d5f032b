//! What `wasmi` cannot run, on Wasmtime and V8: GC, typed references and exceptions. `.ci/engines` runs these tests.

mod campaign;
mod driver;
mod graphs;
mod scripts;
mod session;
mod smith;
mod tries;
