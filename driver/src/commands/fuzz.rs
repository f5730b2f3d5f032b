//! `quad fuzz`: compares random programs before and after a pipeline.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::ValueHint;
use indexmap::IndexMap;
use quad_checking::fuzz::{Campaign, Case, Feature, Features, case_seed};
use quad_checking::reduce::{Success, Witness};
use quad_ir::text;
use quad_library::Format;

use super::flags::{PassArgs, format_parser, parse_seconds};
use super::witness::{check_witness_path, explain, shrink, write_witness};
use crate::shell::{Error, Result, Session, Stream, style};

const EXAMPLES: &str = "\
Examples:
  quad fuzz -p 'exec(python3 mine.py),dse' --cases 500        Test a pass
  quad fuzz -p 'exec<bril-json>(./lvn.py)' --features bril    Test a Bril tool
  quad fuzz -p licm --features loops,calls,traps              Only what the pass handles so far
  quad fuzz --seed 7 --cases 1 --print                        See a program";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The first case; the same seed always gives the same cases
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// How many programs to try
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u64).range(1..))]
    cases: u64,

    /// What programs may contain: all, bril, or a list of the names in --help; no-NAME takes one away
    #[arg(long, value_name = "LIST", num_args = 1.., long_help = feature_help())]
    features: Vec<String>,

    /// Give the passes this format's cost model [default: quad, bril and wasm by turns]
    #[arg(long, value_name = "FORMAT", value_parser = format_parser(|_| true))]
    costs: Option<Format>,

    /// Go on after a failure, and show the first for each pass
    #[arg(long)]
    keep_going: bool,

    /// Also write the first shrunk program here
    #[arg(short, long, value_name = "PATH", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,

    /// Print the programs, and test nothing
    #[arg(long, conflicts_with_all = ["keep_going", "output"])]
    print: bool,

    /// How many threads to use [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// Give up on one case, or on shrinking it, after this long
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_seconds)]
    timeout: Duration,

    #[command(flatten)]
    passes: PassArgs,
}

fn feature_help() -> String {
    let lines = Feature::ALL.iter().map(|(_, name, summary)| format!("\n  {name:<12} {summary}"));
    "What programs may contain: all (the default), bril, or a list of these; no-NAME takes one away\n"
        .to_owned()
        + &lines.collect::<String>()
}

/// The totals of a campaign.
#[derive(Default)]
struct Tally {
    cases: u64,
    runs: usize,
    complete_runs: usize,
    /// For each pass, how many programs it changed.
    changed: IndexMap<String, u64>,
    /// For each pass at fault, in how many cases.
    failures: IndexMap<String, u64>,
}

impl Args {
    pub(crate) fn run(&self, session: &mut Session<'_>) -> Result<()> {
        check_witness_path(self.output.as_deref())?;
        let features =
            if self.features.is_empty() { Ok(Features::ALL) } else { self.features.join(",").parse() };
        let campaign = Campaign {
            pipeline: self.passes.pipeline(session, "O2")?,
            features: features.map_err(Error::usage)?,
            target: self.costs,
            traps_never_happen: self.passes.traps_never_happen,
            closed_world: self.passes.closed_world,
        };
        if self.print {
            for seed in (0..self.cases).map(|index| case_seed(self.seed, index)) {
                writeln!(session.out, "# seed {seed}\n{}", text::print(&campaign.program(seed)))?;
            }
            return Ok(());
        }

        let (started, mut tally) = (Instant::now(), Tally::default());
        let threads = session.start_shared_threads(self.jobs);
        let mut cases = Some(campaign.start(self.seed, self.cases, threads, self.timeout));
        while let Some(failed) = cases.as_mut().and_then(|it| self.next_failure(session, it, &mut tally)) {
            // Dropping the cases frees their threads for shrinking.
            cases = cases.filter(|_| self.keep_going);
            self.report(session, &campaign, failed, &mut tally)?;
        }
        tally.show(&mut session.out)?;
        let seconds = started.elapsed().as_secs_f64();
        session.out.flush()?;
        writeln!(session.err, "{seconds:.1} s, {:.0} cases a second", tally.cases as f64 / seconds)?;
        if tally.failures.is_empty() { Ok(()) } else { Err(Error::quiet(1)) }
    }

    fn next_failure(
        &self,
        session: &Session<'_>,
        cases: &mut impl Iterator<Item = Case>,
        tally: &mut Tally,
    ) -> Option<Case> {
        session.with_progress(|progress| {
            progress.begin("fuzzing".to_owned(), self.cases as usize);
            progress.advance(tally.cases as usize);
            cases.find(|case| {
                progress.advance(1);
                tally.cases += 1;
                let Some(Ok(success)) = &case.result else { return true };
                tally.add(case.runs, success);
                false
            })
        })
    }

    /// Shrinks and shows a failure, unless its pass has failed before.
    fn report(
        &self,
        session: &mut Session<'_>,
        campaign: &Campaign,
        case: Case,
        tally: &mut Tally,
    ) -> Result<()> {
        let (module, trial) = (campaign.program(case.seed), campaign.trial(case.seed));
        let Some(Err(symptom)) = case.result else {
            tally.failures.insert("the pipeline".to_owned(), 1);
            let heading = format!(
                "the pipeline is still running after {} s on this program",
                self.timeout.as_secs_f64()
            );
            writeln!(session.out, "{}\n\n{}", session.out.paint(style::BAD, heading), text::print(&module))?;
            return Ok(writeln!(session.out, "reproduce: {}\n", self.command(campaign, case.seed))?);
        };
        let pass =
            trial.culprit(&module, &symptom).map_or("the pipeline".to_owned(), |it| format!("`{}`", it.pass));
        let is_first = tally.failures.is_empty();
        let count = tally.failures.entry(pass).or_default();
        *count += 1;
        if *count > 1 {
            return Ok(());
        }

        let witness = Witness { module, symptom: *symptom };
        let size = witness.size();
        let witness = shrink(session, trial, witness, Instant::now() + self.timeout);
        write!(session.out, "case {}: ", tally.cases)?;
        explain(&mut session.out, trial, &witness)?;
        writeln!(
            session.out,
            "\nThe program, shrunk from {size} quads to {}:\n\n{}",
            witness.size(),
            witness.text()
        )?;
        writeln!(session.out, "reproduce: {}\n", self.command(campaign, case.seed))?;
        session.out.flush()?;
        match self.output.as_deref().filter(|_| is_first) {
            Some(path) => write_witness(session, &witness, Some(path)),
            None => Ok(()),
        }
    }

    /// The command that runs just the case `seed`.
    fn command(&self, campaign: &Campaign, seed: u64) -> String {
        let program = std::env::args().next().unwrap_or("quad".to_owned());
        let mut words =
            vec![program, "fuzz".to_owned(), "-p".to_owned(), campaign.pipeline.text().to_owned()];
        if !self.features.is_empty() {
            words.extend(["--features".to_owned(), self.features.join(",")]);
        }
        words.extend(self.costs.iter().flat_map(|format| ["--costs".to_owned(), format.to_string()]));
        words.extend(campaign.traps_never_happen.then(|| "--traps-never-happen".to_owned()));
        words.extend(campaign.closed_world.then(|| "--closed-world".to_owned()));
        let quoted = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "));
        format!("{quoted} --seed {seed} --cases 1")
    }
}

impl Tally {
    fn add(&mut self, runs: usize, success: &Success) {
        self.runs += runs;
        self.complete_runs += success.complete_runs;
        for (index, pass) in success.outcome.passes.iter().enumerate() {
            if index == self.changed.len() {
                self.changed.insert(pass.pass.clone(), 0);
            }
            self.changed[index] += u64::from(pass.changes > 0);
        }
    }

    fn show(&self, out: &mut Stream<'_>) -> io::Result<()> {
        let width = self.changed.keys().map(String::len).max().unwrap_or(0).max("pass".len());
        if !self.changed.is_empty() {
            writeln!(out, "{}", out.paint(style::HEADING, format!("{:<width$}  programs changed", "pass")))?;
        }
        for (pass, &count) in &self.changed {
            let share = 100.0 * count as f64 / self.cases as f64;
            let note = if count == 0 { "  never fired, so it is untested" } else { "" };
            writeln!(out, "{pass:<width$}  {count:>9} {share:>5.1}%{}", out.paint(style::NOTE, note))?;
        }
        let cases = format!("{} case{}", self.cases, if self.cases == 1 { "" } else { "s" });
        if self.failures.is_empty() {
            let verdict = out.paint(style::GOOD, format!("{cases}, no difference"));
            return writeln!(
                out,
                "{verdict}; {} of {} runs were compared to their end",
                self.complete_runs, self.runs
            );
        }
        let passes: Vec<_> = self.failures.iter().map(|(pass, count)| format!("{count} by {pass}")).collect();
        writeln!(out, "{}", out.paint(style::BAD, format!("{cases}, failed: {}", passes.join(", "))))
    }
}
