//! `quad reduce`: shrinks a program on which a pipeline crashes or changes behaviour.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::ValueHint;
use quad_checking::directives::Directives;
use quad_checking::fuzz::{INPUT_SETS, invocations, targets};
use quad_checking::reduce::{Trial, Witness};
use quad_library::Format;

use super::flags::{InputArgs, LimitArgs, PassArgs, parse_seconds};
use super::witness::{check_witness_path, explain, shrink, write_witness};
use crate::shell::{Error, Result, Session, destination};

const DEFAULT_STEPS: u64 = 100_000_000;

const EXAMPLES: &str = "\
The program is called as its `# ARGS:` lines say, and then with made-up inputs.

Examples:
  quad reduce big.quad -p 'exec(./wrong.py)' -o small.quad    Shrink a file that a pass gets wrong
  quad reduce app.wasm -Os --timeout 600                      Shrink a module, for up to ten minutes";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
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
    pub(crate) fn run(&self, session: &mut Session<'_>) -> Result<()> {
        if let Some(path) =
            self.output.as_deref().filter(|path| destination::is_same_file(path, &self.input.file))
        {
            let message = format!("`{}` is the input, and most of it would be lost", path.display());
            return Err(Error::usage(message).with_hint("give `-o` another name"));
        }
        check_witness_path(self.output.as_deref())?;
        let pipeline = self.passes.pipeline(session, "O2")?;
        let (source, module) = self.input.load(None, session)?;
        let (mut calls, limits) = (Vec::new(), self.limits.limits(DEFAULT_STEPS));
        for call in Directives::read(source.text().unwrap_or_default()).calls {
            calls.push(call.invocation(&module, limits).map_err(|error| source.error(vec![error]))?.1);
        }
        calls.extend((0..INPUT_SETS).flat_map(|set| invocations(&module, set)));

        // A .quad file may be bound for any format.
        let targets = if source.format() == Format::Quad { targets() } else { vec![source.format()] };
        let PassArgs { traps_never_happen, closed_world, .. } = self.passes;
        let mut trials = targets.iter().map(|&target| Trial {
            pipeline: &pipeline,
            target,
            traps_never_happen,
            closed_world,
        });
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
        let witness = shrink(session, trial, witness, deadline);
        explain(&mut session.err, trial, &witness)?;
        let note = if Instant::now() > deadline { "; a longer `--timeout` may find fewer" } else { "" };
        writeln!(session.err, "\nshrunk from {size} quads to {}{note}", witness.size())?;
        write_witness(session, &witness, self.output.as_deref())
    }
}
