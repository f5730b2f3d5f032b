//! `quad opt`: read, run a pipeline, write.

mod reports;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::ValueHint;
use quad_ir::{Module, text};
use quad_library::fates::Original;
use quad_library::tables::chosen_functions;
use quad_library::warnings::UnusedResults;
use quad_library::{Format, Job, Listing, Optimised, Source, WriteOptions, optimise};
use quad_passes::pipeline::{Change, Pipeline, Progress, RunOptions};
use quad_passes::{Costs, Settings};

use super::flags::{InputArgs, PassArgs, format_parser};
use crate::shell::destination::{self, Product};
use crate::shell::{Error, Result, Session};
use reports::{Explain, ReportArgs};

const EXAMPLES: &str = "\
Examples:
  quad opt prog.quad                                Print the program, optimised at -O2
  quad opt prog.quad -p cse --diff --explain        What one pass changes, and why
  quad opt prog.bril -p 'O2,exec(python3 mine.py)'  Add a pass in another language
  quad opt app.wasm -Os --strip -o app.wasm         Shrink a module in place";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Write here, replacing the file atomically; it may be the input
    #[arg(short, long, value_name = "PATH", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,

    /// The output's format [default: by -o's extension, or else the input's]
    #[arg(long, value_name = "FORMAT", value_parser = format_parser(Format::is_writable))]
    emit: Option<Format>,

    /// Leave out WebAssembly's names
    #[arg(long)]
    strip: bool,

    /// Write WebAssembly's exceptions with try_table, even if they came with try
    #[arg(long)]
    emit_exnref: bool,

    /// Threads [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    #[command(flatten)]
    pub(super) passes: PassArgs,

    /// Optimise only this function, and leave the rest as it is; may be repeated
    #[arg(long, value_name = "NAME", help_heading = "Passes")]
    func: Vec<String>,

    /// Verify the program after every pass; passes that are not built in always are
    #[arg(long, help_heading = "Passes")]
    verify_each: bool,

    /// Stop after N changes, and name the last
    #[arg(long, value_name = "N", help_heading = "Passes")]
    bisect: Option<usize>,

    #[command(flatten)]
    reports: ReportArgs,

    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub(crate) fn run(&self, session: &mut Session<'_>) -> Result<()> {
        let result = self.optimise(session)?;
        session.discard(result);
        Ok(())
    }

    /// Does the whole command, and gives its result: of a component, the last core module.
    pub(crate) fn optimise(&self, session: &mut Session<'_>) -> Result<Module> {
        let pipeline = self.passes.pipeline(session, "O2")?;
        let source = self.input.reading.open(&self.input.file, session.test_folder)?;
        session.start_threads(self.jobs, &source);
        let (format, mut last) = (self.format(&source, session)?, Module::default());
        let mut is_written = !self.writes_program();
        let mut unfound = self.func.clone();
        let bytes = source.rewrite_programs(format, |source, is_whole| {
            let bytes;
            (last, bytes) =
                self.optimise_program(source, is_whole, &pipeline, format, &mut unfound, session)?;
            is_written |= is_whole;
            Ok::<_, Error>(bytes)
        })?;
        if let Some(name) = unfound.first() {
            return Err(Error::failed(format!("there is no function `{name}`")));
        }
        if !is_written {
            session.write_output(self.output.as_deref(), &bytes)?;
        }
        Ok(last)
    }

    /// Optimises one program and reports on it. It is written here if it `is_whole`, the input's only one.
    fn optimise_program(
        &self,
        source: Source,
        is_whole: bool,
        pipeline: &Pipeline,
        format: Format,
        unfound: &mut Vec<String>,
        session: &mut Session<'_>,
    ) -> Result<(Module, Vec<u8>)> {
        let (listing, mut module) = (Listing::clone(&source), self.input.read(&source, session)?);
        let (input, product) = (&self.input.file, Product::Program(format));
        let replaces_input = destination::check(self.output.as_deref(), product, input, source.format())?;
        let unused_results = self.input.live_out.is_none().then(|| UnusedResults::find(&module)).flatten();
        let chosen = self.chosen(&module, is_whole, unfound)?;
        let is_chosen = |name: &str| self.func.is_empty() || chosen.contains(name);
        let size_before = self.reports.measure(&module, &is_chosen);
        let original = (self.reports.explain == Some(Explain::Lines))
            .then(|| Original::new(&mut module, &listing, &is_chosen));
        let mut texts = Vec::new();
        if self.reports.diff {
            text::pin(&mut module);
            texts.push(self.text_to_compare(&module));
        }

        let reopen = || self.input.reading.open(input, None).ok();
        let can_reopen = is_whole && session.test_folder.is_none() && input != "-" && input.is_file();
        let mut inspect =
            |module: &Module| texts.extend(self.reports.diff.then(|| self.text_to_compare(module)));
        let run = |observer: Option<&mut dyn FnMut(&Change<'_>)>, progress: Option<&Progress>| {
            let settings = Settings {
                explain: self.reports.explain.is_some(),
                ..self.passes.settings(Costs::default())
            };
            let (verify_each, time_passes, bisect) =
                (self.verify_each, self.reports.time_passes, self.bisect);
            let observer = observer.map(|it| it as _);
            let job = Job {
                run: RunOptions {
                    settings,
                    verify_each,
                    time_passes,
                    bisect,
                    observer,
                    only: (!self.func.is_empty()).then_some(&is_chosen),
                    progress,
                    ..RunOptions::default()
                },
                writes: self.writes_program(),
                strip: self.strip,
                emit_exnref: self.emit_exnref,
                parse: self.input.parse_options(),
                reopen: can_reopen.then_some(&reopen),
                inspect: Some(&mut inspect),
                ..Job::new(pipeline, format)
            };
            optimise(source, &mut module, job)
        };
        let result = match self.reports.print_changed {
            // If standard error is closed, the result is still wanted.
            true => run(Some(&mut |change| drop(reports::print_change(change, &mut session.err))), None),
            false => session.with_progress(|progress| run(None, Some(progress))),
        };

        if let [before, after] = &texts[..] {
            session.diff([listing.name(), &format!("{} (optimised)", listing.name())], [before, after])?;
        }
        let Optimised { mut bytes, warnings, outcome } = result?;
        session.warn(&listing, warnings);
        if self.writes_program() && is_whole {
            bytes = if replaces_input { listing.replaced_by(bytes, format) } else { bytes };
            session.write_output(self.output.as_deref(), &bytes)?;
        }
        session.warn(&listing, unused_results.and_then(|it| it.warning(&module)));
        let fates = original.map(|it| it.fates(&module, &is_chosen, pipeline, &outcome, &listing));
        let sizes = size_before.zip(self.reports.measure(&module, &is_chosen));
        self.reports.print(&outcome, fates.as_deref(), &listing, sizes, session)?;
        if let Some(limit) = self.bisect {
            reports::print_bisection(&outcome, limit, &mut session.err)?;
        }
        Ok((module, bytes))
    }

    /// The full names of the functions that `--func` chooses. Of a component's core modules, any one may have each.
    fn chosen(&self, module: &Module, is_whole: bool, unfound: &mut Vec<String>) -> Result<BTreeSet<String>> {
        let mut chosen = BTreeSet::new();
        for name in &self.func {
            match chosen_functions(module, std::slice::from_ref(name)) {
                Ok(ids) => chosen.extend(ids.iter().map(|&id| module.decls.functions[id].name.clone())),
                Err(error) if is_whole => return Err(error.into()),
                Err(_) => continue,
            }
            unfound.retain(|other| other != name);
        }
        Ok(chosen)
    }

    /// The program that this command reads.
    pub(crate) fn original(&self, session: &Session<'_>) -> Result<Module> {
        let source = self.input.reading.open(&self.input.file, session.test_folder)?;
        Ok(source.read_with(&self.input.parse_options())?.0)
    }

    /// A diff takes the program's place on standard output.
    fn writes_program(&self) -> bool {
        self.output.is_some() || !self.reports.diff
    }

    fn format(&self, source: &Source, session: &Session<'_>) -> Result<Format> {
        let like_input = Some(source.format()).filter(|format| format.is_writable());
        let by_extension = self.output.as_deref().and_then(Format::of_path);
        let format = self.emit.or(by_extension).or(like_input).unwrap_or(Format::Quad);
        if format == Format::Wasm && self.writes_program() && self.output.is_none() && session.out.is_terminal
        {
            let error = Error::usage("the result is binary, and standard output is a terminal");
            return Err(error.with_hint("write it to a file with `-o`, or see it with `--emit wat`"));
        }
        Ok(format)
    }

    /// A diff is in quads, whatever is read, unless the user names a text format.
    fn text_to_compare(&self, module: &Module) -> String {
        let options = WriteOptions { strip: self.strip, ..WriteOptions::default() };
        let format = self.emit.filter(|&format| format.is_text() && format != Format::Quad);
        let written = format.and_then(|format| String::from_utf8(format.write(module, options).ok()?).ok());
        written.unwrap_or_else(|| text::print_code(module))
    }
}
