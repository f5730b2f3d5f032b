//! `quad test -p`: whether a pipeline keeps each program's behaviour, and how many quads it saves.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use quad_checking::directives::Directives;
use quad_checking::gain::{Gain, geometric_mean, ratio, size};
use quad_checking::versions::{Agreement, Objection, Versions};
use quad_ir::interp::Limits;
use quad_library::printable::printable;
use quad_library::{Source, parse_pipeline};
use quad_passes::pipeline::{Pipeline, RunOptions};
use serde::Serialize;

use super::Args;
use super::pool::{self, Aborted};
use crate::commands::flags::PassArgs;
use crate::shell::{Error, Exec, Result, Session, Stream, style};

/// A program that runs longer is compared only this far, unless `--max-steps` says otherwise.
const STEPS: u64 = 200_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Verdict {
    /// It behaves as before.
    Same,
    /// It agrees as far as the original could be run.
    Unsure,
    /// It is right, but does less than the reference.
    Weak,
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

    pub(super) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(super) fn passes(self) -> bool {
        matches!(self, Verdict::Same | Verdict::Unsure)
    }
}

#[derive(Serialize)]
pub(super) struct Grade {
    pub(super) file: String,
    pub(super) verdict: Verdict,
    /// Executed quads.
    before: Option<u64>,
    after: Option<u64>,
    pub(super) message: Option<String>,
    #[serde(skip)]
    pub(super) gain: Option<Gain>,
}

impl Grade {
    fn new(file: &Path, result: Graded) -> Grade {
        let gain = result.as_ref().ok().map(|&(Agreement { executed, .. }, size)| Gain { executed, size });
        let (verdict, message) = match result.map(|(agreement, _)| agreement) {
            Ok(Agreement { executed: None, doubt }) => (Verdict::Unsure, doubt),
            Ok(Agreement { doubt, .. }) => (Verdict::Same, doubt.map(|why| format!("in some calls, {why}"))),
            Err((verdict, message)) => (verdict, Some(message)),
        };
        let (before, after) = gain.and_then(|gain| gain.executed).unzip();
        Grade { file: file.display().to_string(), verdict, before, after, message, gain }
    }

    fn ratio(&self) -> Option<f64> {
        self.gain?.executed.map(ratio)
    }
}

#[derive(Serialize)]
pub(super) struct Report<'a> {
    pub(super) pipeline: &'a str,
    pub(super) files: Vec<Grade>,
    pub(super) passed: usize,
    pub(super) failed: usize,
    /// The geometric mean of executed quads after over before.
    pub(super) ratio: Option<f64>,
}

impl<'a> Report<'a> {
    fn new(pipeline: &'a str, files: Vec<Grade>) -> Report<'a> {
        let ratio = geometric_mean(files.iter().filter_map(Grade::ratio));
        let passed = files.iter().filter(|grade| grade.verdict.passes()).count();
        Report { pipeline, passed, failed: files.len() - passed, files, ratio }
    }
}

pub(super) fn run(args: &Args, text: String, session: &mut Session<'_>) -> Result<()> {
    let texts = [text];
    let report = &reports(args, &texts, session)?[0];
    let out = &mut session.out;
    let printed =
        if args.json { writeln!(out, "{:#}", serde_json::json!(report)) } else { report.print(out) };
    super::conclude(printed, report.failed)
}

/// Grades each pipeline on every file, and holds it against the reference if there is one.
pub(super) fn reports<'a>(
    args: &Args,
    texts: &'a [String],
    session: &Session<'_>,
) -> Result<Vec<Report<'a>>> {
    let registry = session.registry.clone().module_pass(Exec::with_timeout(args.timeout));
    let pipelines =
        texts.iter().map(|text| parse_pipeline(text, &registry)).collect::<Result<Vec<_>, _>>()?;
    let reference = args.reference.as_ref().map(|text| parse_pipeline(text, &registry)).transpose()?;
    let files = args.files("programs", |_| true)?;
    let grade_all = |pipeline: Pipeline| -> Vec<Grade> {
        let (passes, limits) = (args.passes.clone(), args.limits.limits(STEPS));
        let results = pool::map(args, &files, session, move |file| grade(file, &pipeline, &passes, limits));
        let abandon = |it: Aborted| Err((Verdict::unfinished(it.has_timed_out), it.message));
        let graded =
            |(file, result): (&PathBuf, Result<_, _>)| Grade::new(file, result.unwrap_or_else(abandon));
        files.iter().zip(results).map(graded).collect()
    };

    let standards = reference.map(grade_all).unwrap_or_default();
    if let Some(grade) = standards.iter().find(|it| !it.verdict.passes() && it.verdict != Verdict::Invalid) {
        let error = Error::failed(format!("the reference itself fails on `{}`", grade.file));
        return Err(error.with_hint(grade.message.clone().unwrap_or_default()));
    }
    let report = |(text, pipeline): (&'a String, Pipeline)| {
        let mut grades = grade_all(pipeline);
        for (grade, standard) in grades.iter_mut().zip(&standards) {
            let shortfall = grade.gain.zip(standard.gain).and_then(|(own, other)| own.shortfall(other));
            if shortfall.is_some() {
                (grade.verdict, grade.message) = (Verdict::Weak, shortfall);
            }
        }
        Report::new(text, grades)
    };
    Ok(texts.iter().zip(pipelines).map(report).collect())
}

/// What the runs have shown, and how many quads the program has before and after.
type Graded = Result<(Agreement, (u64, u64)), (Verdict, String)>;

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
    match versions.run(&Directives::read(source.text().unwrap_or_default()).calls) {
        Ok(agreement) => Ok((agreement, (size(&original), size(&optimised)))),
        Err(Objection::BadCall(message)) => Err((Verdict::Invalid, message)),
        Err(Objection::Differs(message)) => Err((Verdict::Wrong, printable(&message).into_owned())),
    }
}

impl Report<'_> {
    fn print(&self, out: &mut Stream<'_>) -> io::Result<()> {
        let heading = format!("{:8} {:>12} {:>12} {:>6}  file", "verdict", "before", "after", "ratio");
        writeln!(out, "{}", out.paint(style::HEADING, heading))?;
        for grade in &self.files {
            let name = grade.verdict.name();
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
