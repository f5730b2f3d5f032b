//! Standing in for Binaryen's `wasm-opt`, which clang and wasm-pack run from `PATH`.

use std::ffi::OsString;

use crate::shell::{Error, Result};

/// The name under which the command takes these flags.
pub(crate) const NAME: &str = "wasm-opt";

pub(crate) const HELP: &str = "\
This is quad under the name `wasm-opt`. `quad opt` has more flags.

Usage: wasm-opt [OPTIONS] <FILE>

Options:
  -o, --output <PATH>          Write here; it may be the input
  -O0                          No passes (the default)
  -O1, -Og                     Quick clean-up
  -O2, -O3, -O4                Fastest code
  -O, -Os, -Oz                 Smallest code
  -g, --debuginfo              Keep names, which are otherwise stripped
  --strip, --strip-debug       Strip names, even with -g
  -S, --emit-text              Write the text format
  -tnh, --traps-never-happen   Assume that the program never traps
  --emit-exnref                Write exceptions with try_table
  -cw, --closed-world          Assume that the host uses only the types in imports and exports
  --enable-*, --all-features   Accepted; no feature needs enabling
  --strip-dwarf                Accepted; DWARF is always dropped
";

/// The arguments that make `quad` do what `wasm-opt` would with `arguments`.
pub(crate) fn translate(mut arguments: impl Iterator<Item = OsString>) -> Result<Vec<OsString>> {
    // Without a level, `wasm-opt` runs no passes.
    let (mut level, mut emit, mut keeps_names, mut strips) = ("-O0", "--emit=wasm", false, false);
    let mut rest = Vec::new();
    while let Some(argument) = arguments.next() {
        match &*argument.to_string_lossy() {
            "--version" => return Ok(vec![argument]),
            "-O0" => level = "-O0",
            "-O1" | "-Og" => level = "-O1",
            "-O2" | "-O3" | "-O4" => level = "-O2",
            "-O" | "-Os" | "-Oz" => level = "-Os",
            "-g" | "--debuginfo" => keeps_names = true,
            "--strip" | "--strip-debug" => strips = true,
            "--strip-dwarf" => {}
            "-S" | "--emit-text" => emit = "--emit=wat",
            "-tnh" | "--traps-never-happen" => rest.push("--traps-never-happen".into()),
            "--emit-exnref" => rest.push(argument),
            "-cw" | "--closed-world" => rest.push("--closed-world".into()),
            "-o" | "--output" => rest.extend([argument].into_iter().chain(arguments.next())),
            // Every feature is always accepted, and the output uses only those that the input does.
            "-all" | "--all-features" => {}
            flag if flag.starts_with("--enable-") => {}
            "-" => rest.push(argument),
            flag if flag.starts_with('-') && !flag.starts_with("--output=") => {
                let hint = "this is quad under the name `wasm-opt`; `--help` lists the flags that it takes";
                return Err(Error::usage(format!("`{flag}` is not supported")).with_hint(hint));
            }
            _ => rest.push(argument),
        }
    }
    let strip = (strips || !keeps_names).then_some("--strip");
    Ok(["opt", level, emit].into_iter().chain(strip).map(OsString::from).chain(rest).collect())
}
