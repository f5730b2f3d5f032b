//! `quad test -p`: whether a pipeline keeps each program's behaviour, and how many quads it saves.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use quad_checking::directives::Directives;
use quad_checking::versions::{Agreement, Objection, Versions};
use quad_ir::interp::Limits;
use quad_library::printable::printable;
use quad_library::{Source, parse_pipeline};
use quad_passes::pipeline::{Pipeline, RunOptions};
use serde::Serialize;

use super::Args;
use super::pool::{self, Aborted};
use crate::commands::flags::PassArgs;
use crate::shell::{Exec, Result, Session, Stream, style};

/// A program that runs longer is compared only this far, unless `--max-steps` says otherwise.
const STEPS: u64 = 200_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    /// It behaves as before.
    Same,
    /// It agrees as far as the original could be run.
    Unsure,
    Wrong,
    /// The pipeline gave no valid program.
    Crashed,
    Timeout,
    /// The file or its directives cannot be read.
    Invalid,
}

impl Verdict {
    fn unfinished(has_timed_out: bool) -> Verdict {
        if has_timed_out { Verdict::Timeout } else { Verdict::Crashed }
    }

    fn passes(self) -> bool {
        matches!(self, Verdict::Same | Verdict::Unsure)
    }
}

#[derive(Serialize)]
struct Grade {
    file: String,
    verdict: Verdict,
    /// Executed quads.
    before: Option<u64>,
    after: Option<u64>,
    message: Option<String>,
}

impl Grade {
    fn new(file: &Path, result: Graded) -> Grade {
        let (verdict, executed, message) = match result {
            Ok(Agreement { executed: None, doubt }) => (Verdict::Unsure, None, doubt),
            Ok(Agreement { executed, doubt }) => {
                (Verdict::Same, executed, doubt.map(|why| format!("in some calls, {why}")))
            }
            Err((verdict, message)) => (verdict, None, Some(message)),
        };
        let (before, after) = executed.unzip();
        Grade { file: file.display().to_string(), verdict, before, after, message }
    }

    /// A run of no quads counts as one, so that every ratio has a logarithm.
    fn ratio(&self) -> Option<f64> {
        Some(self.after?.max(1) as f64 / self.before?.max(1) as f64)
    }
}

#[derive(Serialize)]
struct Report<'a> {
    pipeline: &'a str,
    files: Vec<Grade>,
    passed: usize,
    failed: usize,
    /// The geometric mean of executed quads after over before.
    ratio: Option<f64>,
}

pub(super) fn run(args: &Args, text: &str, session: &mut Session<'_>) -> Result<()> {
    let pipeline =
        parse_pipeline(text, &session.registry.clone().module_pass(Exec::with_timeout(args.timeout)))?;
    let files = args.files("programs", |_| true)?;
    let (passes, limits) = (args.passes.clone(), args.limits.limits(STEPS));
    let results = pool::map(args, &files, session, move |file| grade(file, &pipeline, &passes, limits));
    let abandon = |it: Aborted| Err((Verdict::unfinished(it.has_timed_out), it.message));
    let graded = |(file, result): (&PathBuf, Result<_, _>)| Grade::new(file, result.unwrap_or_else(abandon));
    let files: Vec<_> = files.iter().zip(results).map(graded).collect();

    let logarithms: Vec<f64> = files.iter().filter_map(Grade::ratio).map(f64::ln).collect();
    let ratio =
        (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp());
    let passed = files.iter().filter(|grade| grade.verdict.passes()).count();
    let report = Report { pipeline: text, passed, failed: files.len() - passed, files, ratio };
    let out = &mut session.out;
    let printed =
        if args.json { writeln!(out, "{:#}", serde_json::json!(report)) } else { report.print(out) };
    super::conclude(printed, report.failed)
}

type Graded = Result<Agreement, (Verdict, String)>;

fn grade(file: &Path, pipeline: &Pipeline, passes: &PassArgs, limits: Limits) -> Graded {
    let invalid = |error: quad_library::Error| (Verdict::Invalid, error.to_string());
    let source = Source::open(file).map_err(invalid)?;
    let original = source.read().map_err(invalid)?;
    let (mut optimised, settings) = (original.clone(), passes.settings(source.format().costs(&original)));
    let outcome =
        pipeline.run(&mut optimised, RunOptions { settings, verify_each: true, ..RunOptions::default() });
    outcome.map_err(|failure| (Verdict::unfinished(Exec::timed_out(&failure)), failure.to_string()))?;
    let (assumes_no_traps, closed_world) = (settings.traps_never_happen, settings.closed_world);
    let versions =
        Versions { original: &original, optimised: &optimised, limits, assumes_no_traps, closed_world };
    versions.run(&Directives::read(source.text().unwrap_or_default()).calls).map_err(|objection| {
        match objection {
            Objection::BadCall(message) => (Verdict::Invalid, message),
            Objection::Differs(message) => (Verdict::Wrong, printable(&message).into_owned()),
        }
    })
}

impl Report<'_> {
    fn print(&self, out: &mut Stream<'_>) -> io::Result<()> {
        let heading = format!("{:8} {:>12} {:>12} {:>6}  file", "verdict", "before", "after", "ratio");
        writeln!(out, "{}", out.paint(style::HEADING, heading))?;
        for grade in &self.files {
            let name = format!("{:?}", grade.verdict).to_lowercase();
            let verdict = out.paint(if grade.verdict.passes() { style::GOOD } else { style::BAD }, name);
            let [before, after] =
                [grade.before, grade.after].map(|count| count.map_or("-".into(), |it| it.to_string()));
            let ratio = grade.ratio().map_or("-".into(), |ratio| format!("{ratio:.3}"));
            writeln!(out, "{verdict:8} {before:>12} {after:>12} {ratio:>6}  {}", printable(&grade.file))?;
            for line in grade.message.iter().flat_map(|message| message.lines()) {
                writeln!(out, "{:8} {line}", "")?;
            }
        }
        write!(out, "{} passed, {} failed", self.passed, self.failed)?;
        self.ratio.iter().try_for_each(|ratio| {
            write!(out, "; executed quads, after over before: {ratio:.3} (geometric mean)")
        })?;
        writeln!(out)
    }
}
