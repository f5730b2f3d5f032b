//! Comparing the output of `# RUN:` lines with the snapshot beside each file.

mod transcript;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use quad_checking::directives::Directives;
use quad_library::Source;
use quad_library::printable::printable;
use serde_json::json;

pub use transcript::{Transcript, transcript};

use super::{Args, pool};
use crate::shell::{Error, Exec, Result, Session, Stream, style, write_file};

/// A program that runs longer is compared only this far, unless `--max-steps` says otherwise.
const STEPS: u64 = 10_000_000;

/// Whether `path` has a `# RUN:` line. A file that cannot be read counts, so that it is reported.
pub(super) fn is_test(path: &Path) -> bool {
    let has_run_line =
        |source: Source| source.text().is_some_and(|text| !Directives::read(text).runs.is_empty());
    Source::open(path).map_or(true, has_run_line)
}

enum Verdict {
    Passed,
    Blessed,
    Missing { found: String },
    Differs { expected: String, found: String },
    Failed(String),
}

impl Verdict {
    fn name(&self) -> &'static str {
        match self {
            Verdict::Passed => "passed",
            Verdict::Blessed => "blessed",
            _ => "failed",
        }
    }

    fn message(&self) -> Option<&str> {
        match self {
            Verdict::Passed | Verdict::Blessed => None,
            Verdict::Missing { .. } => Some("it has no snapshot; `--bless` records one"),
            Verdict::Differs { .. } => Some("the output differs from the snapshot; `--bless` accepts it"),
            Verdict::Failed(message) => Some(message),
        }
    }
}

pub(super) fn run(args: &Args, session: &mut Session<'_>) -> Result<()> {
    let files = args.files("file with a `# RUN:` line", is_test)?;
    let refusal = "a `# RUN:` line may run a command only under `quad test --allow-exec`";
    let exec = if args.allow_exec { Exec::with_timeout(args.timeout) } else { Exec::refused(refusal) };
    let (registry, limits) = (session.registry.clone().module_pass(exec), args.limits.limits(STEPS));
    let results = pool::map(args, &files, session, move |file| transcript::within(file, &registry, limits));
    let verdict = |(file, result): (&PathBuf, Result<Result<Transcript>, pool::Aborted>)| {
        let transcript = result.map_err(|aborted| aborted.message)?;
        transcript.and_then(|it| judge(file, it, args.bless)).map_err(|error| error.to_string())
    };
    let verdicts = files.iter().zip(results).map(verdict);
    let verdicts: Vec<_> = verdicts.map(|it| it.unwrap_or_else(Verdict::Failed)).collect();

    let [passed, blessed, failed] =
        ["passed", "blessed", "failed"].map(|name| verdicts.iter().filter(|it| it.name() == name).count());
    let out = &mut session.out;
    let printed = if args.json {
        let row = |(file, verdict): (&PathBuf, &Verdict)| json!({"file": file.to_string_lossy(), "verdict": verdict.name(), "message": verdict.message()});
        let rows: Vec<_> = files.iter().zip(&verdicts).map(row).collect();
        writeln!(out, "{:#}", json!({"files": rows, "passed": passed, "blessed": blessed, "failed": failed}))
    } else {
        let blessed = if args.bless { format!(", {blessed} blessed") } else { String::new() };
        let summary = format!("{passed} passed{blessed}, {failed} failed");
        (files.iter().zip(&verdicts).try_for_each(|(file, verdict)| print(file, verdict, out))).and_then(
            |()| writeln!(out, "{}", out.paint(if failed == 0 { style::GOOD } else { style::BAD }, summary)),
        )
    };
    super::conclude(printed, failed)
}

fn judge(file: &Path, Transcript { text: found, snapshot }: Transcript, bless: bool) -> Result<Verdict> {
    let expected = match std::fs::read(&snapshot) {
        Ok(bytes) => Some(body(&encoding_rs::UTF_8.decode(&bytes).0)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        Err(cause) => return Err(Error::failed(format!("cannot read `{}`: {cause}", snapshot.display()))),
    };
    Ok(match expected {
        Some(expected) if expected == found => Verdict::Passed,
        _ if bless => {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            write_file(&snapshot, format!("---\nsource: {}\n---\n{found}", json!(name)).as_bytes())?;
            Verdict::Blessed
        }
        Some(expected) => Verdict::Differs { expected, found },
        None => Verdict::Missing { found },
    })
}

/// A snapshot without its header, which is `insta`'s.
fn body(snapshot: &str) -> String {
    let text = transcript::normalise(snapshot);
    text.strip_prefix("---\n")
        .and_then(|rest| rest.split_once("\n---\n"))
        .map_or(&*text, |(_, body)| body)
        .to_owned()
}

fn print(file: &Path, verdict: &Verdict, out: &mut Stream<'_>) -> io::Result<()> {
    let file = printable(&file.to_string_lossy()).into_owned();
    match (verdict, verdict.message()) {
        (Verdict::Blessed, _) => writeln!(out, "{} {file}", out.paint(style::NOTE, "blessed"))?,
        (_, Some(message)) => writeln!(out, "{} {file}: {message}", out.paint(style::BAD, "FAILED"))?,
        (_, None) => {}
    }
    match verdict {
        Verdict::Missing { found } => out.diff(["snapshot", "output"], ["", found]),
        Verdict::Differs { expected, found } => out.diff(["snapshot", "output"], [expected, found]),
        _ => Ok(()),
    }
}
