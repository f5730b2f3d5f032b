//! The sections on a corpus of WebAssembly modules.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use wasmparser::{Parser, Payload, Validator, WasmFeatures};

use crate::measure::{Process, process};
use crate::table::{self, geometric_mean, number};
use crate::{Bench, Result, stem};

/// What clang and rustc use by default. `--all-features` would let wasm-opt write newer instructions.
const FEATURES: [&str; 7] = [
    "--enable-bulk-memory",
    "--enable-sign-ext",
    "--enable-nontrapping-float-to-int",
    "--enable-mutable-globals",
    "--enable-multivalue",
    "--enable-reference-types",
    "--enable-simd",
];
/// wasm-opt's `-O3` takes many minutes on a larger module.
const O3_BELOW_BYTES: u64 = 5_000_000;
const QUALITY_SECONDS: u32 = 600;

impl Bench {
    /// The modules of the corpus; in a quick run, only the smallest.
    pub fn modules(&self) -> Result<Vec<PathBuf>> {
        let corpus = self.options.corpus.as_ref().ok_or("this section needs `--corpus`")?;
        let mut folders: Vec<PathBuf> = ["programs", "shipped"].map(|name| corpus.join(name)).into();
        folders.retain(|folder| folder.is_dir());
        if folders.is_empty() {
            folders.push(corpus.clone());
        }
        let mut modules =
            folders.iter().map(|folder| self.files(folder, "wasm")).collect::<Result<Vec<_>>>()?.concat();
        if self.options.quick {
            modules.sort_by_key(|path| path.metadata().map_or(0, |it| it.len()));
            modules.truncate(1);
        }
        if modules.is_empty() {
            Err(format!("no module matches in {}", corpus.display()).into())
        } else {
            Ok(modules)
        }
    }

    fn ours(&self, module: &Path, level: &str, threads: &str, output: &Path) -> Process {
        process![self.quad, "opt", module, level, "-j", threads, "-o", output]
    }

    fn theirs(&self, module: &Path, level: &str, output: &Path) -> Process {
        let process = process![self.options.wasm_opt, module, level, "-o", output].with(FEATURES);
        Process { environment: vec![("BINARYEN_CORES", "2")], ..process }
    }
}

pub fn speed(bench: &Bench) -> Result<()> {
    let (modules, output) = (bench.modules()?, bench.file("out.wasm"));
    for level in ["-O1", "-O2", "-Os"] {
        let columns = format!("module | {} | one thread over two", table::versus_columns("wasm-opt"));
        table::start(&format!("WebAssembly at `{level}`, two threads each"), &columns);
        let mut ratios = Vec::new();
        for module in &modules {
            let ours = bench.measure(&bench.ours(module, level, "2", &output))?;
            let alone = bench.measure(&bench.ours(module, level, "1", &output))?;
            let theirs = bench.measure(&bench.theirs(module, level, &output))?;
            table::row(
                &stem(module),
                table::versus(ours, theirs).into_iter().chain([alone.over(ours, |it| it.seconds)]),
            );
            ratios.push([
                theirs.seconds / ours.seconds,
                ours.megabytes / theirs.megabytes,
                alone.seconds / ours.seconds,
            ]);
        }
        let mean = |column: usize| number(geometric_mean(ratios.iter().map(|row| row[column])));
        let blank = String::new;
        table::row("geometric mean", [blank(), blank(), mean(0), blank(), blank(), mean(1), mean(2)]);
    }
    Ok(())
}

/// The figures of one optimised module.
pub struct Output {
    pub code: f64,
    file: f64,
    gzipped: f64,
    pub run: Option<Run>,
}

pub struct Run {
    pub fuel: f64,
    output: serde_json::Value,
}

pub fn examine(bench: &Bench, module: &Path, is_runnable: bool) -> Result<Output> {
    let bytes = fs::read(module)?;
    Validator::new_with_features(WasmFeatures::all()).validate_all(&bytes)?;
    let mut code = 0.0;
    for payload in Parser::new(0).parse_all(&bytes) {
        if let Payload::CodeSectionStart { unchecked_range: range, .. } = payload? {
            code = (range.end - range.start) as f64;
        }
    }
    let gzipped = process!["gzip", "-9", "-n", "-c", module].output(QUALITY_SECONDS)?.len() as f64;
    let run = |script: &PathBuf| -> Result<Run> {
        let figures: serde_json::Value =
            serde_json::from_slice(&process![script, "--run", module].output(QUALITY_SECONDS)?)?;
        Ok(Run {
            fuel: figures["fuel"].as_f64().ok_or("the script gave no fuel")?,
            output: figures["output"].clone(),
        })
    };
    let run = bench.options.measure.as_ref().filter(|_| is_runnable).map(run).transpose()?;
    Ok(Output { code, file: bytes.len() as f64, gzipped, run })
}

pub fn quality(bench: &Bench) -> Result<()> {
    let columns =
        "module | -Os code bytes | -Os code | -Os stripped file | gzipped | -O2 code | -O2 fuel | behaviour";
    table::start("WebAssembly: our `-Os` over wasm-opt's, and our `-O2` over its `-O3`", columns);
    let output = bench.file("out.wasm");
    let ratio = |value: Option<f64>| value.map_or(String::new(), |value| format!("{value:.3}"));
    let mut groups: BTreeMap<String, Vec<[Option<f64>; 5]>> = BTreeMap::new();
    let mut wrong = Vec::new();
    for module in bench.modules()? {
        let (name, folder) = (stem(&module), module.parent().map(stem).unwrap_or_default());
        let is_program = folder == "programs";
        let make = |process: Process, is_run: bool| {
            process.output(QUALITY_SECONDS).and_then(|_| examine(bench, &output, is_run))
        };
        let small = make(bench.ours(&module, "-Os", "2", &output).with(["--strip"]), is_program)?;
        let fast = make(bench.ours(&module, "-O2", "2", &output), is_program)?;
        let their_small =
            make(bench.theirs(&module, "-Os", &output).with(["--strip-debug", "--strip-producers"]), false)?;
        let is_affordable = module.metadata()?.len() < O3_BELOW_BYTES;
        let their_fast =
            is_affordable.then(|| make(bench.theirs(&module, "-O3", &output), is_program)).transpose()?;

        let fuel = fast
            .run
            .as_ref()
            .zip(their_fast.as_ref().and_then(|it| it.run.as_ref()))
            .map(|(ours, theirs)| ours.fuel / theirs.fuel);
        let ratios = [
            Some(small.code / their_small.code),
            Some(small.file / their_small.file),
            Some(small.gzipped / their_small.gzipped),
            their_fast.map(|theirs| fast.code / theirs.code),
            fuel,
        ];
        let behaviour = match examine(bench, &module, is_program)?.run {
            Some(original)
                if [small.run, fast.run].iter().flatten().all(|run| run.output == original.output) =>
            {
                "same"
            }
            Some(_) => {
                wrong.push(name.clone());
                "WRONG"
            }
            None => "not run",
        };
        table::row(
            &name,
            [small.code.to_string()].into_iter().chain(ratios.map(ratio)).chain([behaviour.to_owned()]),
        );
        let suffix = name.rfind("-O").map_or("", |at| &name[at..]);
        groups.entry(format!("{folder}/\\*{suffix}")).or_default().push(ratios);
    }
    for (group, rows) in groups {
        let means = (0..5)
            .map(|column| rows.iter().map(|row| row[column]).collect::<Option<Vec<_>>>().map(geometric_mean));
        let cells = [None].into_iter().chain(means).chain([None]);
        table::row(&format!("geometric mean of {group}"), cells.map(ratio));
    }
    if wrong.is_empty() { Ok(()) } else { Err(format!("the output changed for {}", wrong.join(", ")).into()) }
}
