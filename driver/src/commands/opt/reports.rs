//! What `quad opt` says about its work. All but `--diff` goes to standard error, beside the program.

use std::io::{self, Write};

use quad_ir::Module;
use quad_library::fates::Fate;
use quad_library::printable::printable;
use quad_library::{Listing, quad_count};
use quad_passes::pipeline::{Change, Outcome, PassStats};
use serde_json::json;

use crate::shell::{Session, Stream, style};

#[derive(clap::Args)]
pub(super) struct ReportArgs {
    /// Print a diff of the input and the result, in place of the program
    #[arg(long, help_heading = "Reports")]
    pub(super) diff: bool,

    /// Print a diff after each pass that changes something
    #[arg(long, help_heading = "Reports")]
    pub(super) print_changed: bool,

    /// Print what became of each source line, and why
    #[arg(long, value_name = "WHAT", num_args = 0..=1, require_equals = true, default_missing_value = "lines")]
    #[arg(help_heading = "Reports")]
    pub(super) explain: Option<Explain>,

    /// Print the program's size, and each pass's runs, changes and own counters
    #[arg(long, value_name = "FORM", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    #[arg(help_heading = "Reports")]
    stats: Option<Form>,

    /// With --stats, the same as --stats=json
    #[arg(long, requires = "stats", help_heading = "Reports")]
    json: bool,

    /// Print the time that each pass took
    #[arg(long, help_heading = "Reports")]
    pub(super) time_passes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Form {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Explain {
    /// Each line's fate, in the source's order
    Lines,
    /// Every reason of every pass, in the order that they ran
    All,
}

#[derive(Clone, Copy, serde::Serialize)]
pub(super) struct Size {
    functions: usize,
    /// Not counting fall-throughs.
    quads: usize,
}

impl ReportArgs {
    /// The size of the chosen functions, if it will be reported.
    pub(super) fn measure(&self, module: &Module, is_chosen: &dyn Fn(&str) -> bool) -> Option<Size> {
        let chosen = || module.functions().filter(|&(id, _)| is_chosen(&module.decls.functions[id].name));
        self.stats.map(|_| Size {
            functions: chosen().count(),
            quads: chosen().map(|(_, func)| quad_count(func)).sum(),
        })
    }

    pub(super) fn print(
        &self,
        outcome: &Outcome,
        fates: Option<&[Fate]>,
        source: &Listing,
        sizes: Option<(Size, Size)>,
        session: &mut Session<'_>,
    ) -> io::Result<()> {
        // On a terminal, reports come after the program.
        session.out.flush()?;
        let err = &mut session.err;
        match fates {
            Some(fates) => print_fates(fates, err)?,
            None => print_remarks(outcome, source, err)?,
        }
        match sizes {
            Some(sizes) if self.json || self.stats == Some(Form::Json) => {
                return self.print_json(outcome, sizes, err);
            }
            Some(sizes) => print_stats(outcome, sizes, err)?,
            None => {}
        }
        if self.time_passes { print_times(outcome, err) } else { Ok(()) }
    }

    fn print_json(
        &self,
        outcome: &Outcome,
        (before, after): (Size, Size),
        err: &mut Stream<'_>,
    ) -> io::Result<()> {
        let row = |PassStats { pass, runs, changes, growth, time, counters }: &PassStats| {
            let mut row = json!({"pass": pass, "runs": runs, "changes": changes, "quads": growth, "counters": counters});
            if self.time_passes {
                row["seconds"] = time.as_secs_f64().into();
            }
            row
        };
        let passes: Vec<_> = outcome.passes.iter().map(row).collect();
        writeln!(err, "{}", json!({"before": before, "after": after, "passes": passes}))
    }
}

fn print_fates(fates: &[Fate], err: &mut Stream<'_>) -> io::Result<()> {
    for Fate { place, verdict, reasons } in fates {
        writeln!(err, "{}: {}", err.paint(style::NOTE, place), printable(verdict))?;
        for (pass, reason) in reasons {
            writeln!(err, "    {}: {}", err.paint(style::HEADING, pass), printable(reason))?;
        }
    }
    Ok(())
}

fn print_remarks(outcome: &Outcome, source: &Listing, err: &mut Stream<'_>) -> io::Result<()> {
    for (pass, remark) in &outcome.remarks {
        let place = source.place(remark.function.as_deref(), remark.position);
        writeln!(
            err,
            "{}: {}: {}",
            err.paint(style::NOTE, place),
            err.paint(style::HEADING, pass),
            printable(&remark.message)
        )?;
    }
    Ok(())
}

fn name_width(outcome: &Outcome) -> usize {
    outcome.passes.iter().map(|stats| stats.pass.chars().count()).fold("total".len(), usize::max)
}

fn print_stats(outcome: &Outcome, (before, after): (Size, Size), err: &mut Stream<'_>) -> io::Result<()> {
    writeln!(err, "quads: {} -> {}", before.quads, after.quads)?;
    writeln!(err, "functions: {} -> {}", before.functions, after.functions)?;
    let width = name_width(outcome);
    let heading = format!("{:width$} {:>8} {:>8} {:>8}  counters", "pass", "runs", "changes", "quads");
    writeln!(err, "{}", err.paint(style::HEADING, heading))?;
    for PassStats { pass, runs, changes, growth, counters, .. } in &outcome.passes {
        let counters: Vec<_> = counters.iter().map(|(name, count)| format!("{name}: {count}")).collect();
        let row = format!("{pass:width$} {runs:8} {changes:8} {growth:+8}  {}", counters.join(", "));
        writeln!(err, "{}", row.trim_end())?;
    }
    Ok(())
}

fn print_times(outcome: &Outcome, err: &mut Stream<'_>) -> io::Result<()> {
    let mut rows: Vec<_> = outcome.passes.iter().map(|stats| (stats.pass.as_str(), stats.time)).collect();
    rows.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
    let total = rows.iter().map(|&(_, time)| time).sum();
    rows.push(("total", total));
    let width = name_width(outcome);
    writeln!(
        err,
        "{}",
        err.paint(style::HEADING, format!("{:width$} {:>13} {:>6}", "pass", "time", "share"))
    )?;
    for (pass, time) in rows {
        let share = if total.is_zero() { 0.0 } else { 100.0 * time.div_duration_f64(total) };
        writeln!(err, "{pass:width$} {:10.3} ms {share:5.1}%", time.as_secs_f64() * 1e3)?;
    }
    Ok(())
}

pub(super) fn print_change(change: &Change<'_>, err: &mut Stream<'_>) -> io::Result<()> {
    let place = change.edit.function_name().map(|name| format!(" in `{name}`")).unwrap_or_default();
    let [before, after] = change.edit.texts();
    let title = |moment| format!("{moment} {}{place} (change {})", change.pass, change.number);
    err.diff([&title("before"), &title("after")], [&before, &after])
}

pub(super) fn print_bisection(outcome: &Outcome, limit: usize, err: &mut Stream<'_>) -> io::Result<()> {
    let changes = outcome.changes();
    match &outcome.last_change {
        _ if changes < limit => writeln!(err, "bisect: the pipeline makes only {changes} changes"),
        Some((pass, Some(function))) => {
            writeln!(err, "bisect: change {changes} is by `{pass}` in `{}`", printable(function))
        }
        Some((pass, None)) => writeln!(err, "bisect: change {changes} is by `{pass}`"),
        None => writeln!(err, "bisect: stopped before the first change"),
    }
}
