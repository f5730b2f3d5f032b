//! Groups of flags that several commands take.

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueHint;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use quad_ir::Module;
use quad_ir::interp::Limits;
use quad_ir::text::ParseOptions;
use quad_library::{Format, Source, parse_pipeline};
use quad_passes::pipeline::{LEVELS, Pipeline};
use quad_passes::{Costs, Settings};

use crate::shell::{Error, Result, Session};

/// One program to read.
#[derive(Clone, Debug, clap::Args)]
pub struct InputArgs {
    /// A .quad, .bril, .json, .wasm, .wat, .class or .jar file, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: PathBuf,

    #[command(flatten)]
    pub(crate) reading: ReadArgs,

    /// What is live at a fragment's end [default: every register but temporaries]
    #[arg(long, value_name = "none|a,b", value_delimiter = ',', help_heading = "Input")]
    pub live_out: Option<Vec<String>>,
}

#[derive(Clone, Debug, clap::Args)]
pub(crate) struct ReadArgs {
    /// The input's format [default: by its extension, or else its magic number]
    #[arg(long, value_name = "FORMAT", value_parser = format_parser(|_| true), help_heading = "Input")]
    pub(crate) from: Option<Format>,

    /// Refuse a larger input [default: 512M]
    #[arg(long, value_name = "SIZE", value_parser = parse_input_size, help_heading = "Input")]
    max_input_size: Option<u64>,
}

impl ReadArgs {
    /// Reads the file at `path` from `folder`, or standard input for `-`.
    pub(crate) fn open(&self, path: &Path, folder: Option<&Path>) -> quad_library::Result<Source> {
        let max_size = self.max_input_size.unwrap_or(Source::MAX_SIZE);
        if path == "-" {
            return Source::load("<stdin>", Ok((std::io::stdin(), 0)), self.from, max_size);
        }
        let opened = File::open(folder.unwrap_or(Path::new("")).join(path));
        let opened = opened.and_then(|file| file.metadata().map(|it| (file, it.len())));
        Source::load(&path.to_string_lossy(), opened, self.from, max_size)
    }
}

/// Reads a format's name. One that is not `is_listed` is accepted, so that it can be refused with a reason.
pub(crate) fn format_parser(is_listed: fn(Format) -> bool) -> impl TypedValueParser<Value = Format> {
    let value = |format: Format| {
        let (name, aliases) = (format.names()[0], &format.names()[1..]);
        PossibleValue::new(name).aliases(aliases).help(format.summary()).hide(!is_listed(format))
    };
    PossibleValuesParser::new(Format::all().map(value)).try_map(|name| {
        Format::named(&name).expect("it is among the names").require().map_err(|it| it.message)
    })
}

impl InputArgs {
    /// Reads the file and its program, and shows any warnings. It [starts](Session::start_threads) `jobs` threads.
    pub fn load(&self, jobs: Option<NonZeroUsize>, session: &mut Session<'_>) -> Result<(Source, Module)> {
        let source = self.reading.open(&self.file, session.test_folder)?;
        session.start_threads(jobs, &source);
        let module = self.read(&source, session)?;
        Ok((source, module))
    }

    /// Reads the program in `source`, and shows the warnings.
    pub(crate) fn read(&self, source: &Source, session: &mut Session<'_>) -> Result<Module> {
        let options = self.parse_options();
        let (module, warnings) =
            session.with_stage(format!("reading {}", source.name()), || source.read_with(&options))?;
        session.warn(source, warnings);
        if self.live_out.is_some() && !module.decls.is_fragment {
            return Err(Error::usage(format!(
                "`--live-out` is for fragments, and `{}` has functions",
                source.name()
            )));
        }
        Ok(module)
    }

    pub(crate) fn parse_options(&self) -> ParseOptions {
        let names = |given: &Vec<String>| {
            let names = given.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty());
            if given == &["none"] { Vec::new() } else { names.collect() }
        };
        ParseOptions { live_out: self.live_out.as_ref().map(names) }
    }
}

/// Which passes to run.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct PassArgs {
    /// -O0 no passes, -O1 quick clean-up, -O2 fastest code, -Os smallest code
    #[arg(short = 'O', value_name = "LEVEL", value_parser = parse_level, help_heading = "Passes")]
    #[arg(overrides_with = "level", conflicts_with = "passes")]
    pub level: Option<&'static str>,

    /// Exactly these passes, as in 'fix(cse,copy-prop,dse),licm'; `quad passes` lists them
    #[arg(short, long, value_name = "PIPELINE", help_heading = "Passes")]
    pub passes: Vec<String>,

    /// Assume that the program never traps, so that a quad is not kept for its trap alone
    #[arg(long, help_heading = "Passes")]
    pub traps_never_happen: bool,

    /// Assume that outside code uses only the objects and functions whose types are in an import or export
    #[arg(long, help_heading = "Passes")]
    pub closed_world: bool,
}

impl PassArgs {
    /// The text of the pipeline that was asked for, if any was.
    pub fn text(&self) -> Option<String> {
        self.level.map(str::to_owned).or_else(|| (!self.passes.is_empty()).then(|| self.passes.join(",")))
    }

    /// The pipeline that was asked for, or else `default`.
    pub fn pipeline(&self, session: &Session<'_>, default: &str) -> Result<Pipeline> {
        Ok(parse_pipeline(self.text().as_deref().unwrap_or(default), session.registry)?)
    }

    /// What to tell the passes.
    pub fn settings(&self, costs: Costs) -> Settings {
        let PassArgs { traps_never_happen, closed_world, .. } = *self;
        Settings { costs, traps_never_happen, closed_world, ..Settings::default() }
    }
}

fn parse_level(suffix: &str) -> Result<&'static str, String> {
    let names = LEVELS.iter().map(|level| level.name);
    let found = names.clone().find(|name| name.strip_prefix('O') == Some(suffix));
    found.ok_or_else(|| format!("the levels are -{}", names.collect::<Vec<_>>().join(", -")))
}

/// How much the interpreter may use.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct LimitArgs {
    /// Stop a program after this many quads
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_steps: Option<u64>,

    /// Stop a program whose calls nest deeper
    #[arg(long, value_name = "N", default_value_t = Limits::default().depth, help_heading = "Limits")]
    pub max_depth: usize,

    /// Stop a program that needs more memory [default: 2G]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = "Limits")]
    pub max_memory: Option<u64>,
}

impl LimitArgs {
    /// The limits, with `default_steps` unless the user gave another number.
    pub fn limits(&self, default_steps: u64) -> Limits {
        let memory = self.max_memory.map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
        let memory = memory.unwrap_or(Limits::default().memory);
        Limits { steps: self.max_steps.unwrap_or(default_steps), depth: self.max_depth, memory }
    }
}

fn parse_size(text: &str) -> Result<u64, String> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.to_ascii_uppercase();
    let power = ["", "K", "M", "G", "T"].iter().position(|&known| known == unit.trim_end_matches(['I', 'B']));
    let bytes =
        digits.parse::<u64>().ok().zip(power).and_then(|(count, power)| count.checked_mul(1 << (10 * power)));
    bytes.ok_or_else(|| "expected a number of bytes, such as 4096, 64K, 512M or 2G".to_owned())
}

/// Readers keep offsets into their input in 32 bits.
fn parse_input_size(text: &str) -> Result<u64, String> {
    Ok(parse_size(text)?.min(u32::MAX.into()))
}

/// A time limit. A longer one is cut to a century, so that adding it to the clock cannot overflow.
pub(crate) fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse::<f64>().ok().filter(|&seconds| seconds > 0.0);
    seconds
        .map(|seconds| Duration::from_secs_f64(seconds.min(3.2e9)))
        .ok_or("expected a number of seconds above 0")
}
