//! The sections on the interpreter and on every other command.

use std::fs;
use std::path::{Path, PathBuf};

use quad_driver::directives::Directives;
use quad_passes::Registry;
use quad_tests::shapes::Shape;

use crate::measure::{Process, Usage, process};
use crate::table::{self, geometric_mean, number};
use crate::{Bench, Result, stem};

/// How many of the longest programs get a row.
const LISTED: usize = 5;

pub fn interpreter(bench: &Bench) -> Result<()> {
    let options = &bench.options;
    let (folder, referee) = options
        .bril
        .as_ref()
        .zip(options.referee.as_ref())
        .ok_or("this section needs `--bril` and `--referee`")?;
    let json = bench.file("program.json");
    let mut runs: Vec<(String, Usage, Usage)> = Vec::new();
    for program in bench.files(folder, "bril")?.into_iter().take(if options.quick { 3 } else { usize::MAX }) {
        let call =
            Directives::read(&fs::read_to_string(&program)?).calls.into_iter().next().unwrap_or_default();
        let (_, arguments) = call.split()?;
        process![bench.quad, "opt", "-O0", program, "-o", json].output(options.timeout)?;
        let ours = process![bench.quad, "run", program].with(&arguments);
        let theirs = Process { input: Some(json.clone()), ..process![referee].with(&arguments) };
        if ours.output(options.timeout)? != theirs.output(options.timeout)? {
            return Err(format!("the interpreters disagree on {}", program.display()).into());
        }
        runs.push((stem(&program), bench.measure(&ours)?, bench.measure(&theirs)?));
    }

    table::start(
        "`quad run` on Bril programs, the longest first",
        &format!("program | {}", table::versus_columns("referee")),
    );
    runs.sort_by(|a, b| b.1.seconds.total_cmp(&a.1.seconds));
    for (name, ours, theirs) in runs.iter().take(LISTED) {
        table::row(name, table::versus(*ours, *theirs));
    }
    let ratios = runs.iter().map(|(_, ours, theirs)| theirs.seconds / ours.seconds);
    let (ours, theirs) =
        runs.iter().fold((0.0, 0.0), |sums, run| (sums.0 + run.1.seconds, sums.1 + run.2.seconds));
    println!(
        "\nOver {} programs, `quad run` is {} times faster as a geometric mean, {} times in total, and {} times at worst.",
        runs.len(),
        number(geometric_mean(ratios.clone())),
        number(theirs / ours),
        number(ratios.fold(f64::INFINITY, f64::min))
    );
    Ok(())
}

pub fn every_command(bench: &Bench) -> Result<()> {
    let baseline = bench.measure(&process![bench.quad, "--version"])?;
    // Tables that grow as blocks times facts are refused at the largest size.
    let sizes = [12, bench.large() / 20, bench.large()];
    let title = format!(
        "Every command, on a 20-line file and on {} and {} quads; `quad --version` takes {}",
        sizes[1],
        sizes[2],
        baseline.time()
    );
    table::start(&title, "command | small | over `--version` | medium | large | its memory");
    let mut inputs = Vec::new();
    for quads in sizes {
        // `quad test` runs what this line says.
        let path = bench.file(&format!("input-{quads}.quad"));
        fs::write(
            &path,
            format!("# ARGS: 12345 1\n{}", fs::read_to_string(bench.quad_file(Shape::Diamonds, quads)?)?),
        )?;
        inputs.push(path);
    }
    let show = |line: &str, inputs: &[PathBuf]| -> Result<()> {
        let measure =
            |index: usize| bench.measure(&command(bench, line, &inputs[index.min(inputs.len() - 1)]));
        let (small, medium, large) = (measure(0)?, measure(1)?, measure(2)?);
        let extension = inputs[0].extension().unwrap_or_default().to_string_lossy();
        let name = format!("`{}`", line.replace("FILE", &format!("FILE.{extension}")));
        table::row(
            &name,
            [
                small.time(),
                small.over(baseline, |it| it.seconds),
                medium.time(),
                large.time(),
                large.memory(),
            ],
        );
        Ok(())
    };

    let plain = [
        "check FILE",
        "fmt --stdout FILE",
        "opt FILE -O0",
        "opt FILE -O2",
        "opt FILE --diff",
        "opt FILE --explain",
    ];
    let others = ["run FILE 12345 1", "test FILE -p O2", "view FILE -o PAGE"];
    plain.into_iter().chain(others).try_for_each(|line| show(line, &inputs))?;
    for analysis in Registry::builtin().analyses() {
        show(&format!("analyze {} FILE", analysis.name), &inputs)?;
    }
    for (format, extension) in [("bril", "bril"), ("bril-json", "json"), ("wasm", "wasm"), ("wat", "wat")] {
        show(&format!("opt FILE -O0 --emit {format}"), &inputs)?;
        let converted: Vec<PathBuf> = inputs.iter().map(|input| input.with_extension(extension)).collect();
        let mut pairs = inputs.iter().zip(&converted);
        match pairs.try_for_each(|(from, to)| {
            process![bench.quad, "opt", "-O0", from, "-o", to].output(bench.options.timeout).map(drop)
        }) {
            Ok(()) => show("check FILE", &converted)?,
            Err(error) => eprintln!("{error}"),
        }
    }
    bench.options.jar.iter().try_for_each(|jar| show("check FILE", std::slice::from_ref(jar)))
}

fn command(bench: &Bench, line: &str, input: &Path) -> Process {
    process![bench.quad].with(line.split(' ').map(|word| match word {
        "FILE" => input.to_owned(),
        "PAGE" => bench.file("page.html"),
        _ => word.into(),
    }))
}
