//! Standing in for Binaryen's `wasm-opt`, which clang and wasm-pack run from `PATH`.

use std::ffi::OsString;

use crate::{Error, Result};

const ACCEPTED: &str = "this is quad under the name `wasm-opt`; it takes -O, -O0 to -O4, -Os, -Oz, -o, -g, -S, \
                        --strip, --enable-* and --traps-never-happen, and `quad opt` has the rest";

/// The `quad` command line that does what `wasm-opt` would with `arguments`.
pub(crate) fn translate(mut arguments: impl Iterator<Item = OsString>) -> Result<Vec<OsString>> {
    // Without a level, `wasm-opt` runs no passes.
    let (mut level, mut emit, mut keeps_names, mut strips) = ("-O0", "--emit=wasm", false, false);
    let mut rest = Vec::new();
    while let Some(argument) = arguments.next() {
        match &*argument.to_string_lossy() {
            "--version" => return Ok(vec!["quad".into(), argument]),
            "-O0" => level = "-O0",
            "-O1" => level = "-O1",
            "-O2" | "-O3" | "-O4" => level = "-O2",
            "-O" | "-Os" | "-Oz" => level = "-Os",
            "-g" | "--debuginfo" => keeps_names = true,
            "--strip" => strips = true,
            "-S" | "--emit-text" => emit = "--emit=wat",
            "-tnh" | "--traps-never-happen" => rest.push("--traps-never-happen".into()),
            "-o" | "--output" => rest.extend([argument].into_iter().chain(arguments.next())),
            // Every feature is always accepted, and the output uses only those that the input does.
            "-all" | "--all-features" => {}
            flag if flag.starts_with("--enable-") => {}
            "-" | "-h" | "--help" => rest.push(argument),
            flag if flag.starts_with('-') && !flag.starts_with("--output=") => {
                return Err(Error::usage(format!("`{flag}` is not supported")).with_hint(ACCEPTED));
            }
            _ => rest.push(argument),
        }
    }
    let strip = (strips || !keeps_names).then_some("--strip");
    Ok(["quad", "opt", level, emit].into_iter().chain(strip).map(OsString::from).chain(rest).collect())
}
