//! `quad reduce`: shrinks a program on which a pipeline crashes or changes behaviour.

mod edits;
mod report;
mod shrink;
mod trial;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::ValueHint;
use quad_ir::Module;

pub(crate) use report::explain;
pub use shrink::{Witness, shrink};
pub use trial::{Culprit, Success, Symptom, Trial};

use crate::behaviour::Invocation;
use crate::destination::{self, Product};
use crate::directives::{Call, Directives};
use crate::flags::parse_seconds;
use crate::fuzz::{INPUT_SETS, TARGETS, invocations};
use crate::{Error, Format, InputArgs, LimitArgs, PassArgs, Result, Session, Source, WriteOptions};

const DEFAULT_STEPS: u64 = 100_000_000;

const EXAMPLES: &str = "\
The program is called as its `# ARGS:` lines say, and then with made-up inputs.

Examples:
  quad reduce big.quad -p 'exec(./wrong.py)' -o small.quad    Shrink a file that a pass gets wrong
  quad reduce app.wasm -Os --timeout 600                      Shrink a module, for up to ten minutes";

/// The arguments of `quad reduce`.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,

    /// Write the smallest program here, in the format of its extension; not over the input [default: .quad on standard output]
    #[arg(short, long, value_name = "PATH", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,

    /// Settle for the smallest program found in this time
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = parse_seconds)]
    timeout: Duration,

    #[command(flatten)]
    passes: PassArgs,

    #[command(flatten)]
    limits: LimitArgs,
}

impl Args {
    /// Runs the command.
    pub fn run(&self, session: &mut Session<'_>) -> Result<()> {
        if let Some(path) =
            self.output.as_deref().filter(|path| destination::is_same_file(path, &self.input.file))
        {
            let message = format!("`{}` is the input, and most of it would be lost", path.display());
            return Err(Error::usage(message).with_hint("give `-o` another name"));
        }
        check_witness_path(self.output.as_deref())?;
        let pipeline = self.passes.pipeline(session, "O2")?;
        let (source, module) = self.input.load(None, session)?;
        let mut calls = self.stated_calls(&source, &module)?;
        calls.extend((0..INPUT_SETS).flat_map(|set| invocations(&module, set)));

        // A .quad file may be bound for any format.
        let own = [source.format()];
        let targets = if source.format() == Format::Quad { &TARGETS[..] } else { &own };
        let traps_never_happen = self.passes.traps_never_happen;
        let mut trials =
            targets.iter().map(|&target| Trial { pipeline: &pipeline, target, traps_never_happen });
        let Some((trial, symptom)) =
            trials.find_map(|trial| Some((trial, *trial.run(&module, &calls).err()?)))
        else {
            let message = format!(
                "`{}` neither crashes on `{}` nor changes its behaviour",
                pipeline.text(),
                source.name()
            );
            return Err(
                Error::failed(message).with_hint("name the passes with `-p`, and the inputs with `# ARGS:`")
            );
        };

        let witness = Witness { module, symptom };
        let (size, deadline) = (witness.size(), Instant::now() + self.timeout);
        let witness = session.with_progress(|progress| {
            progress.begin(format!("shrinking {size} quads"), 0);
            shrink(trial, witness, deadline)
        });
        explain(
            &mut session.err,
            trial,
            &witness,
            trial.culprit(&witness.module, &witness.symptom).as_ref(),
        )?;
        let note = if Instant::now() > deadline { "; a longer `--timeout` may find fewer" } else { "" };
        writeln!(session.err, "\nshrunk from {size} quads to {}{note}", witness.size())?;
        write_witness(session, &witness, self.output.as_deref())
    }

    fn stated_calls(&self, source: &Source, module: &Module) -> Result<Vec<Invocation>> {
        let calls = Directives::read(source.text().unwrap_or_default()).calls;
        let limits = self.limits.limits(DEFAULT_STEPS);
        let invocation =
            |call: &Call| call.invocation(module, limits).map_err(|error| source.error(vec![error]));
        calls.iter().map(|call| Ok(invocation(call)?.1)).collect()
    }
}

fn witness_format(path: Option<&Path>) -> Format {
    path.and_then(Format::of_path).unwrap_or(Format::Quad)
}

/// Fails if [`write_witness`] should not write to `path`.
pub(crate) fn check_witness_path(path: Option<&Path>) -> Result<()> {
    destination::check_name(path, Product::Program(witness_format(path)))
}

/// Writes the program to `path` in the format of its extension, or to standard output.
pub(crate) fn write_witness(session: &mut Session<'_>, witness: &Witness, path: Option<&Path>) -> Result<()> {
    let bytes = match witness_format(path) {
        Format::Quad => witness.text().into_bytes(),
        format => (format.write(&witness.module, WriteOptions::default())).map_err(|errors| {
            Error::in_file("<shrunk program>", None, errors).with_hint("a .quad file can hold any program")
        })?,
    };
    session.write_output(path, &bytes)
}
