//! `quad test` with several `-p`: a table with a row for each pipeline.

use std::io::{self, Write};

use quad_checking::gain::{geometric_mean, ratio};
use quad_library::printable::printable;
use serde_json::json;

use super::Args;
use super::grade::{self, Report};
use crate::shell::{Result, Session, Stream, style};

pub(super) fn run(args: &Args, texts: &[String], session: &mut Session<'_>) -> Result<()> {
    let reports = grade::reports(args, texts, session)?;
    let printed = if args.json {
        let row = |report: &Report<'_>| {
            let mut row = json!(report);
            row["left"] = json!(quads_left(report));
            row
        };
        let pipelines: Vec<_> = reports.iter().map(row).collect();
        writeln!(session.out, "{:#}", json!({"reference": args.reference, "pipelines": pipelines}))
    } else {
        print(&reports, &mut session.out)
    };
    super::conclude(printed, reports.iter().map(|report| report.failed).sum())
}

/// The geometric mean of the programs' sizes, after over before.
fn quads_left(report: &Report<'_>) -> Option<f64> {
    geometric_mean(report.files.iter().filter_map(|grade| Some(ratio(grade.gain?.size))))
}

fn print(reports: &[Report<'_>], out: &mut Stream<'_>) -> io::Result<()> {
    writeln!(out, "{}", out.paint(style::HEADING, "result passed failed executed   left  pipeline"))?;
    for report in reports {
        let Report { passed, failed, pipeline, .. } = report;
        let result =
            if *failed == 0 { out.paint(style::GOOD, "pass") } else { out.paint(style::BAD, "fail") };
        let [executed, left] =
            [report.ratio, quads_left(report)].map(|it| it.map_or("-".into(), |it| format!("{it:.3}")));
        writeln!(out, "{result:6} {passed:6} {failed:6} {executed:>8} {left:>6}  {}", printable(pipeline))?;
    }
    for report in reports.iter().filter(|report| report.failed > 0) {
        writeln!(out, "\n{}", out.paint(style::HEADING, printable(report.pipeline)))?;
        for grade in report.files.iter().filter(|grade| !grade.verdict.passes()) {
            writeln!(out, "{:8} {}", out.paint(style::BAD, grade.verdict.name()), printable(&grade.file))?;
            for line in grade.message.iter().flat_map(|message| message.lines()) {
                writeln!(out, "{:8} {line}", "")?;
            }
        }
    }
    Ok(())
}
