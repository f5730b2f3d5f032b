//! What each pass is worth: the levels are run without it, and the results compared with the whole levels'.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use quad_driver::directives::Directives;
use quad_passes::Registry;
use quad_passes::pipeline::LEVELS;

use crate::measure::{Process, process};
use crate::table::{self, geometric_mean};
use crate::wasm::examine;
use crate::{Bench, Result};

/// Only modules below this size are run, because there are many runs.
const RUN_BELOW_BYTES: u64 = 600_000;
/// Larger modules than this are left out altogether.
const MOST_BYTES: u64 = 5_000_000;

type Figure = fn(&Bench, &Path, &Path) -> Result<f64>;

/// One column: a figure of each of some inputs, after one level.
struct Column {
    level: &'static str,
    inputs: Vec<PathBuf>,
    extension: &'static str,
    figure: Figure,
    /// Leaving a pass out often changes nothing, and running a program is slow.
    known: HashMap<Vec<u8>, f64>,
}

impl Column {
    fn mean(&mut self, bench: &Bench, pipeline: &str) -> Result<f64> {
        let output = bench.file(&format!("out.{}", self.extension));
        let mut figures = Vec::new();
        for input in &self.inputs {
            process![bench.quad, "opt", input, "-p", pipeline, "-o", output].output(bench.options.timeout)?;
            let bytes = fs::read(&output)?;
            let figure =
                self.known.get(&bytes).map_or_else(|| (self.figure)(bench, input, &output), |&it| Ok(it))?;
            self.known.insert(bytes, figure);
            figures.push(figure);
        }
        Ok(geometric_mean(figures))
    }
}

fn executed(bench: &Bench, source: &Path, program: &Path) -> Result<f64> {
    let referee = bench.options.referee.as_ref().ok_or("this section needs `--referee`")?;
    let call = Directives::read(&fs::read_to_string(source)?).calls.into_iter().next().unwrap_or_default();
    let run = Process { input: Some(program.to_owned()), ..process![referee].with(&call.split()?.1) };
    let report = String::from_utf8(run.outputs(bench.options.timeout)?.stderr)?;
    Ok(report.split_whitespace().last().ok_or("the referee gave no count")?.parse::<f64>()?.max(1.0))
}

fn fuel(bench: &Bench, _: &Path, module: &Path) -> Result<f64> {
    Ok(examine(bench, module, true)?.run.ok_or("this section needs `--measure`")?.fuel)
}

fn code(bench: &Bench, _: &Path, module: &Path) -> Result<f64> {
    Ok(examine(bench, module, false)?.code)
}

/// `pipeline` with every run of `pass`, options and all, replaced; `None` if it has none.
fn replacing(pipeline: &str, pass: &str, replacement: &str) -> Option<String> {
    let (mut rest, mut result) = (pipeline, String::new());
    while !rest.is_empty() {
        let name = rest.find(|it| ",()<".contains(it)).unwrap_or(rest.len());
        let end = if rest[name..].starts_with('<') { rest.find('>')? + 1 } else { name.max(1) };
        result += if &rest[..name] == pass { replacement } else { &rest[..end] };
        rest = &rest[end..];
    }
    (result != pipeline).then_some(result)
}

pub fn leave_each_out(bench: &Bench) -> Result<()> {
    let bril = bench.files(bench.options.bril.as_ref().ok_or("this section needs `--bril`")?, "bril")?;
    let below = |bytes| move |path: &PathBuf| path.metadata().is_ok_and(|it| it.len() < bytes);
    let modules: Vec<PathBuf> = bench.modules()?.into_iter().filter(below(MOST_BYTES)).collect();
    let is_program = |path: &PathBuf| path.parent().is_some_and(|folder| folder.ends_with("programs"));
    let programs =
        modules.iter().filter(|path| is_program(path) && below(RUN_BELOW_BYTES)(path)).cloned().collect();
    let column = |level, inputs, extension, figure: Figure| {
        let level = LEVELS.iter().find(|it| it.name == level).map_or("", |it| it.pipeline);
        Column { level, inputs, extension, figure, known: HashMap::new() }
    };
    let mut columns = [
        column("O2", bril, "json", executed),
        column("O2", programs, "wasm", fuel),
        column("Os", modules, "wasm", code),
    ];
    // The writer favours size only for the very steps of `Os`. The other pipelines differ from those, so this must too.
    let disguised = |level: &str| level.replacen("dead-decls", "fix<max=1>(dead-decls)", 1);
    let wholes =
        columns.iter_mut().map(|it| it.mean(bench, &disguised(it.level))).collect::<Result<Vec<f64>>>()?;

    table::start(
        "Growth when one pass is left out",
        "left out | Bril instructions at `-O2` | WebAssembly fuel at `-O2` | WebAssembly code at `-Os`",
    );
    let registry = Registry::builtin();
    for name in registry.passes().map(|entry| entry.name.as_str()) {
        // The levels run these three as the jobs of `values`.
        let (pass, replacement) = match name {
            "algebra" | "gvn" | "ranges" => ("values", format!("values<{name}=false>")),
            _ => (name, "O0".to_owned()),
        };
        let mut cells = Vec::new();
        for (column, whole) in columns.iter_mut().zip(&wholes) {
            cells.push(match replacing(column.level, pass, &replacement) {
                Some(pipeline) => format!("{:+.2}%", (column.mean(bench, &pipeline)? / whole - 1.0) * 100.0),
                None => "not run".to_owned(),
            });
        }
        table::row(&format!("`{name}`"), cells);
    }
    Ok(())
}
