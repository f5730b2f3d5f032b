//! Random C programs, through clang to WebAssembly, must print the same checksum after `quad opt`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::measure::process;
use crate::{Bench, Result};

/// Some Csmith programs never end, or nearly never. One that takes longer than this is skipped.
const ORIGINAL_SECONDS: u32 = 3;

const RUN_IN_NODE: &str = "
const wasi = new (require('node:wasi').WASI)({ version: 'preview1' });
const code = new WebAssembly.Module(require('node:fs').readFileSync(process.argv[1]));
process.exitCode = wasi.start(new WebAssembly.Instance(code, { wasi_snapshot_preview1: wasi.wasiImport }));";

#[derive(clap::Args)]
pub struct Args {
    /// How many programs to compare, not counting those that are skipped
    #[arg(long, value_name = "N", default_value_t = 300)]
    programs: usize,
    /// Csmith's first seed. Even seeds are compiled at -O0, and odd ones at -O2
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The folder of csmith.h
    #[arg(long, value_name = "DIR", default_value = "/usr/include/csmith")]
    include: PathBuf,
    /// Where to keep the programs that fail
    #[arg(long, value_name = "DIR", default_value = "target/csmith")]
    failures: PathBuf,
}

impl Args {
    pub fn run(&self, bench: &Bench) -> Result<()> {
        let (mut compared, mut skipped, mut wrong) = (0, 0, 0);
        let (original, optimised) = (bench.file("original.wasm"), bench.file("optimised.wasm"));
        process!["node", "--version"].output(bench.options.timeout)?;
        for seed in self.seed.. {
            if compared == self.programs {
                break;
            }
            self.compile(bench, seed, &original)?;
            let expected = match checksum(&original, ORIGINAL_SECONDS) {
                Ok(expected) => expected,
                Err(error) if skipped > 10 + compared => {
                    return Err(format!("most programs do not run: {error}").into());
                }
                Err(_) => {
                    skipped += 1;
                    continue;
                }
            };
            compared += 1;
            for level in ["-O0", "-O1", "-O2", "-Os"] {
                let made = process![bench.quad, "opt", level, original, "-o", optimised]
                    .output(bench.options.timeout);
                let found = made
                    .and_then(|_| checksum(&optimised, bench.options.timeout))
                    .unwrap_or_else(|error| error.to_string());
                if found != expected {
                    wrong += 1;
                    fs::create_dir_all(&self.failures)?;
                    let kept = self.failures.join(format!("{seed}.wasm"));
                    fs::copy(&original, &kept)?;
                    println!("{} at {level}: expected {expected}, found {found}", kept.display());
                }
            }
        }
        println!(
            "{compared} programs at four levels, {wrong} wrong; {skipped} more were skipped, as the original did not finish"
        );
        if wrong == 0 { Ok(()) } else { Err("checksums differ".into()) }
    }

    fn compile(&self, bench: &Bench, seed: u64, module: &Path) -> Result<()> {
        let (source, object) = (bench.file("random.c"), bench.file("random.o"));
        let (clang, seconds) = (&bench.options.clang, bench.options.timeout);
        // Csmith leaves a file in its working folder.
        let csmith =
            process!["env", "-C", bench.scratch.path(), "csmith", "--no-argc", "--seed", seed.to_string()];
        fs::write(&source, csmith.output(seconds)?)?;
        let level = if seed.is_multiple_of(2) { "-O0" } else { "-O2" };
        process![clang, "--target=wasm32-wasi", "-w", level, "-I", self.include, "-c", source, "-o", object]
            .output(seconds)?;
        // Linking is a step of its own, because at -O2 clang would run any wasm-opt that it finds.
        process![
            clang,
            "--target=wasm32-wasi",
            object,
            "-Wl,--strip-debug,-z,stack-size=1048576",
            "-o",
            module
        ]
        .output(seconds)?;
        Ok(())
    }
}

fn checksum(module: &Path, seconds: u32) -> Result<String> {
    let runner =
        process!["node", "--no-warnings", "--experimental-wasi-unstable-preview1", "-e", RUN_IN_NODE, module];
    let printed = String::from_utf8(runner.output(seconds)?)?;
    if printed.starts_with("checksum") {
        Ok(printed.trim().to_owned())
    } else {
        Err("no checksum was printed".into())
    }
}
