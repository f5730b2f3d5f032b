//! `quad opt`: read, run a pipeline, write.

mod reports;
mod unused_results;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ValueEnum, ValueHint};
use quad_ir::{Module, text};
use quad_passes::Settings;
use quad_passes::pipeline::{Change, Failure, Outcome, Pipeline, RunOptions};

use crate::destination::{self, Product};
use crate::{Error, Format, InputArgs, PassArgs, Result, Session, Source, WriteOptions, comments};
use reports::ReportArgs;
use unused_results::UnusedResults;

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
    #[arg(long, value_name = "FORMAT", value_parser = writable_format())]
    emit: Option<Format>,

    /// Leave out WebAssembly's names
    #[arg(long)]
    strip: bool,

    /// Threads [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    #[command(flatten)]
    passes: PassArgs,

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

fn writable_format() -> impl TypedValueParser<Value = Format> {
    // The others are accepted here, so that they can be refused with a reason.
    let value = |format: &Format| Some(format.to_possible_value()?.hide(!format.is_writable()));
    PossibleValuesParser::new(Format::value_variants().iter().filter_map(value))
        .try_map(|name| Format::from_str(&name, false))
}

impl Args {
    pub(crate) fn run(&self, session: &mut Session<'_>) -> Result<()> {
        let result = self.optimise(session)?;
        session.discard(result);
        Ok(())
    }

    /// Does the whole command, and gives its input and its result.
    pub(crate) fn optimise(&self, session: &mut Session<'_>) -> Result<(Source, Module)> {
        let pipeline = self.passes.pipeline(session, "O2")?;
        let (mut source, mut module) = self.input.load(self.jobs, session)?;
        let format = self.format(&source, session)?;
        // Another pass may change behaviour on purpose, so its work is never discarded.
        let is_builtin = |name| session.registry.pass(name).is_some_and(|pass| pass.is_builtin);
        let fallback = format.fallback(&source).filter(|_| pipeline.pass_names().all(is_builtin));
        // `-Os` may fall back on the input's bytes. Any other use of them is rare, and can read the file again.
        if !pipeline.only_shrinks() && session.test_folder.is_none() && self.input.file.is_file() {
            source.drop_binary();
        }
        let input = (self.input.file.as_path(), source.format());
        let replaces_input = destination::check(self.output.as_deref(), Product::Program(format), input)?;
        let unused_results = self.input.live_out.is_none().then(|| UnusedResults::find(&module)).flatten();
        let size_before = self.reports.measure(&module);
        let text_before = self.reports.diff.then(|| {
            text::pin(&mut module);
            self.text_to_compare(&module)
        });

        let settings =
            Settings { explain: self.reports.explain, ..self.passes.settings(format.costs(&module)) };
        let outcome = self.run_pipeline(&pipeline, &mut module, settings, session);
        let outcome =
            outcome.map_err(|failure| self.attribute(failure, &pipeline, &source, settings, session))?;

        if let Some(before) = text_before {
            let titles = [source.name(), &format!("{} (optimised)", source.name())];
            session.diff(titles, [&before, &self.text_to_compare(&module)])?;
        }
        module.functions_mut().for_each(|(_, func)| func.unpin());
        if self.writes_program() {
            let mut warnings = Vec::new();
            let written = session.with_stage(format!("writing {format}"), || {
                let options = WriteOptions {
                    strip: self.strip,
                    small: pipeline.goal() == Some(quad_passes::Goal::Size),
                };
                let input = || Some(self.reopen(&source, session)?.bytes().to_vec());
                let again = || RunOptions { settings, bisect: self.bisect, ..RunOptions::default() };
                let optimise = |module: &mut Module| pipeline.run(module, again()).is_ok();
                let written = match fallback {
                    Some(fallback) => fallback.write(&module, &options, input, optimise, &mut warnings)?,
                    None => format.write(&module, options)?,
                };
                if pipeline.only_shrinks() {
                    format.no_larger(&source, written, options)
                } else {
                    Ok(written)
                }
            });
            session.warn(&source, warnings);
            let mut written = written.map_err(|errors| source.error(errors))?;
            if let Some(old) = source.text().filter(|_| replaces_input) {
                let text = comments::header(old, format) + &String::from_utf8_lossy(&written);
                written = source.encode_alike(&text);
            }
            session.write_output(self.output.as_deref(), &written)?;
        }
        session.warn(&source, unused_results.and_then(|it| it.warning(&module)).into_iter().collect());
        self.reports.print(&outcome, &source, size_before.zip(self.reports.measure(&module)), session)?;
        if let Some(limit) = self.bisect {
            reports::print_bisection(&outcome, limit, &mut session.err)?;
        }
        Ok((source, module))
    }

    /// The program in `source`, as this command reads it.
    pub(crate) fn original(&self, source: &Source) -> Result<Module> {
        Ok(source.read_with(&self.input.parse_options())?.0)
    }

    /// Whether a program that traps may do anything afterwards.
    pub(crate) fn assumes_no_traps(&self) -> bool {
        self.passes.traps_never_happen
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
        let written =
            self.emit.filter(|&format| format.is_text() && format != Format::Quad).and_then(|format| {
                String::from_utf8(
                    format.write(module, WriteOptions { strip: self.strip, small: false }).ok()?,
                )
                .ok()
            });
        written.unwrap_or_else(|| text::print_code(module))
    }

    fn run_pipeline(
        &self,
        pipeline: &Pipeline,
        module: &mut Module,
        settings: Settings,
        session: &mut Session<'_>,
    ) -> std::result::Result<Outcome, Failure> {
        let (verify_each, time_passes, bisect) = (self.verify_each, self.reports.time_passes, self.bisect);
        if self.reports.print_changed {
            // If standard error is closed, the result is still wanted.
            let mut print = |change: &Change<'_>| drop(reports::print_change(change, &mut session.err));
            let observer = Some(&mut print as _);
            return pipeline.run(
                module,
                RunOptions { settings, verify_each, time_passes, bisect, observer, ..RunOptions::default() },
            );
        }
        session.with_progress(|progress| {
            let progress = Some(progress);
            pipeline.run(
                module,
                RunOptions { settings, verify_each, time_passes, bisect, progress, ..RunOptions::default() },
            )
        })
    }

    /// The input with its contents, which may have been dropped.
    fn reopen(&self, source: &Source, session: &Session<'_>) -> Option<Source> {
        if source.is_dropped() {
            self.input.reading.open(&self.input.file, session).ok()
        } else {
            Some(source.clone())
        }
    }

    /// Built-in passes are not verified one by one, so when the result is broken they run again that way.
    fn attribute(
        &self,
        failure: Failure,
        pipeline: &Pipeline,
        source: &Source,
        settings: Settings,
        session: &Session<'_>,
    ) -> Failure {
        let again = || {
            let source = self.reopen(source, session)?;
            let options = RunOptions { settings, verify_each: true, ..RunOptions::default() };
            pipeline.run(&mut self.original(&source).ok()?, options).err()
        };
        failure.pass.is_none().then(again).flatten().unwrap_or(failure)
    }
}
