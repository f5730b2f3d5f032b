//! Running a pipeline on a program, and writing the result.

use quad_ir::text::ParseOptions;
use quad_ir::{Diagnostic, Function, Module};
use quad_passes::pipeline::{Outcome, Pipeline, RunOptions};
use quad_passes::{Registry, Settings};

use crate::formats::Retry;
use crate::{Error, Format, Listing, Result, Source, WriteOptions};

/// What [`optimise_wasm`] does. The default is `quad opt`'s.
#[derive(Clone, Debug)]
pub struct WasmOptions {
    /// A level, such as `O2` or `Os`, or any other pipeline of built-in passes.
    pub pipeline: String,
    /// Leave out the names.
    pub strip: bool,
    /// Assume that the program never traps.
    pub traps_never_happen: bool,
    /// Write exceptions with `try_table`, even if they came in the legacy form.
    pub emit_exnref: bool,
    /// Assume that the host never looks inside an object or calls a function, unless an import or export names its type.
    pub closed_world: bool,
}

impl Default for WasmOptions {
    fn default() -> WasmOptions {
        WasmOptions {
            pipeline: "O2".to_owned(),
            strip: false,
            traps_never_happen: false,
            closed_world: false,
            emit_exnref: false,
        }
    }
}

/// What [`optimise`] does.
pub struct Job<'a> {
    /// The passes.
    pub pipeline: &'a Pipeline,
    /// How they run. The costs in its settings are replaced by those of `format`.
    pub run: RunOptions<'a>,
    /// The format that the result is meant for.
    pub format: Format,
    /// Whether to write the result.
    pub writes: bool,
    /// Leave out WebAssembly's names.
    pub strip: bool,
    /// Write WebAssembly's exceptions with `try_table`, even if they came in the legacy form.
    pub emit_exnref: bool,
    /// How the source was read.
    pub parse: ParseOptions,
    /// Gives the source again. With this, a large binary need not stay in memory for the rare run that needs it.
    pub reopen: Option<&'a dyn Fn() -> Option<Source>>,
    /// Is shown the result before it is written, while any names that were pinned still are.
    pub inspect: Option<&'a mut dyn FnMut(&Module)>,
}

impl<'a> Job<'a> {
    /// Runs `pipeline`, and writes the result in `format`.
    pub fn new(pipeline: &'a Pipeline, format: Format) -> Job<'a> {
        let (run, parse) = Default::default();
        Job {
            pipeline,
            run,
            format,
            writes: true,
            strip: false,
            emit_exnref: false,
            parse,
            reopen: None,
            inspect: None,
        }
    }
}

/// The result of a [`Job`].
#[derive(Clone, Debug)]
pub struct Optimised {
    /// The file that was written. It is empty if the job writes none.
    pub bytes: Vec<u8>,
    /// What the user should know, such as which functions were left as they came.
    pub warnings: Vec<Diagnostic>,
    /// What the passes did.
    pub outcome: Outcome,
}

/// Optimises a WebAssembly module or component as `quad opt` does. The outcome is that of the last core module.
pub fn optimise_wasm(bytes: &[u8], options: &WasmOptions) -> Result<Optimised> {
    let pipeline = parse_pipeline(&options.pipeline, &Registry::builtin())?;
    let (mut warnings, mut outcome) = (Vec::new(), Outcome::default());
    let open = || Source::new("<input>", bytes.to_vec(), Some(Format::Wasm));
    let reopen = || open().ok();
    let bytes = open()?.rewrite_programs(Format::Wasm, |source, is_whole| {
        let reopen = is_whole.then_some(&reopen as _);
        let mut job = Job {
            strip: options.strip,
            emit_exnref: options.emit_exnref,
            reopen,
            ..Job::new(&pipeline, Format::Wasm)
        };
        job.run.settings.traps_never_happen = options.traps_never_happen;
        job.run.settings.closed_world = options.closed_world;
        let (mut module, from_reading) = source.read_with(&job.parse)?;
        let result = optimise(source, &mut module, job)?;
        warnings.extend(from_reading.into_iter().chain(result.warnings));
        outcome = result.outcome;
        Ok::<_, Error>(result.bytes)
    })?;
    Ok(Optimised { bytes, warnings, outcome })
}

/// Optimises `module`, which was read from `source`, and writes it.
///
/// Where built-in passes would take WebAssembly past an engine's limits, or bloat it, the input's code is written.
pub fn optimise(source: Source, module: &mut Module, job: Job<'_>) -> Result<Optimised> {
    let Job { pipeline, run, format, writes, strip, emit_exnref, parse, reopen, inspect } = job;
    let listing = Listing::clone(&source);
    let changes_form = cfg_select! {
        feature = "wasm" => { emit_exnref && quad_wasm::emit_exnref(module) }
        _ => { emit_exnref }
    };
    // Another pass may change behaviour on purpose, so its work is never discarded. Nor can the input's code stand
    // beside exceptions of the other form.
    let guarded_write = (format.target()?.guard)(&source).filter(|_| pipeline.is_builtin() && !changes_form);
    // A text stays for messages anyway, and `-Os` compares its result with the input.
    let kept = Some(source).filter(|it| reopen.is_none() || it.text().is_some() || pipeline.only_shrinks());
    let input = || kept.clone().or_else(|| reopen?());

    let settings = Settings { costs: format.costs(module), ..run.settings };
    let (bisect, only, progress) = (run.bisect, run.only, run.progress);
    let outcome = pipeline.run(module, RunOptions { settings, ..run }).map_err(|failure| {
        // Built-in passes are not verified one by one, so when the result is broken they run again that way.
        let options = RunOptions { settings, only, verify_each: true, ..RunOptions::default() };
        let again = || pipeline.run(&mut input()?.read_with(&parse).ok()?.0, options).err();
        failure.pass.is_none().then(again).flatten().unwrap_or(failure)
    })?;
    inspect.into_iter().for_each(|inspect| inspect(module));
    module.functions_mut().for_each(|(_, func)| func.unpin());

    progress.inspect(|progress| progress.begin(format!("writing {format}"), 0));
    let options = WriteOptions {
        strip,
        goal: pipeline.goal().unwrap_or(settings.goal),
        closed_world: settings.closed_world,
    };
    let again = || RunOptions { settings, bisect, only, ..RunOptions::default() };
    let optimise = &|module: &mut Module| pipeline.run(module, again()).is_ok();
    let mut warnings = Vec::new();
    let retry =
        Retry { input: &input, optimise, only_shrinks: pipeline.only_shrinks(), warnings: &mut warnings };
    let written = match guarded_write {
        _ if !writes => Ok(Vec::new()),
        Some(write) => write(module, options, retry),
        None => format.write(module, options),
    };
    Ok(Optimised { bytes: written.map_err(|errors| listing.error(errors))?, warnings, outcome })
}

/// As [`Pipeline::parse`], with an error that quotes `text`.
pub fn parse_pipeline(text: &str, registry: &Registry) -> Result<Pipeline> {
    Pipeline::parse(text, registry).map_err(|error| {
        let mut error = Error::in_file("<pipeline>", Some(text), vec![error]);
        error.blames_pipeline = true;
        error
    })
}

/// How many quads the text of `func` shows, which leaves out fall-throughs.
pub fn quad_count(func: &Function) -> usize {
    func.all_quads().filter(|quad| !func.is_implicit(quad.id)).count()
}
