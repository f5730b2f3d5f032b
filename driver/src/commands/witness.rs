//! What `fuzz` and `reduce` do with a program that shows a failure.

use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use quad_checking::reduce::{Culprit, Symptom, Trial, Witness};
use quad_ir::interp::Value;
use quad_ir::text;
use quad_library::printable::printable;
use quad_library::{Error, Format, WriteOptions};

use crate::shell::destination::{self, Product};
use crate::shell::{Result, Session, Stream, style};

/// Shrinks `witness` until `deadline`, with progress.
pub(super) fn shrink(
    session: &Session<'_>,
    trial: Trial<'_>,
    witness: Witness,
    deadline: Instant,
) -> Witness {
    let stage = format!("shrinking {} quads", witness.size());
    session.with_stage(stage, || quad_checking::reduce::shrink(trial, witness, deadline))
}

/// Names the pass at fault, and says what it did.
pub(super) fn explain(out: &mut Stream<'_>, trial: Trial<'_>, witness: &Witness) -> io::Result<()> {
    let culprit = &trial.culprit(&witness.module, &witness.symptom);
    let heading = match (&witness.symptom, culprit) {
        (Symptom::Crash(failure), _) => failure.to_string(),
        (_, Some(Culprit { pass, function, .. })) => {
            let place = function.as_ref().map(|name| format!(" in function `{}`", printable(name)));
            format!("pass `{pass}` changes behaviour{}", place.unwrap_or_default())
        }
        (_, None) => "the pipeline changes behaviour, but not on every run".to_owned(),
    };
    writeln!(out, "{}", out.paint(style::BAD, heading))?;
    if let Symptom::Miscompilation { invocation, difference, .. } = &witness.symptom {
        let show = |value: &Value| match value {
            Value::Ref { object, offset } => format!("array {} + {offset}", object + 1),
            Value::Object { object, .. } => format!("object {}", object + 1),
            value => value.to_string(),
        };
        let arguments: Vec<_> = invocation.arguments.iter().map(show).collect();
        let call = format!("{}({})", invocation.function, arguments.join(", "));
        writeln!(out, "  call: {}\n  {}", printable(&call), printable(&difference.message))?;
        for (number, (ty, members)) in (1..).zip(&invocation.objects) {
            let members: Vec<_> = members.iter().map(show).collect();
            writeln!(out, "  object {number}: {}", printable(&format!("{ty}({})", members.join(", "))))?;
        }
    }
    if trial.target != Format::Quad {
        writeln!(out, "  cost model: {}", trial.target)?;
    }
    if let Some(Culprit { pass, change: Some((number, modules)), .. }) = culprit {
        let [before, after] = modules.each_ref().map(text::print_code);
        writeln!(out)?;
        out.diff([&format!("before change {number}"), &format!("after `{pass}`")], [&before, &after])?;
    }
    Ok(())
}

fn witness_format(path: Option<&Path>) -> Format {
    path.and_then(Format::of_path).unwrap_or(Format::Quad)
}

/// Fails if [`write_witness`] should not write to `path`.
pub(super) fn check_witness_path(path: Option<&Path>) -> Result<()> {
    destination::check_name(path, Product::Program(witness_format(path)))
}

/// Writes the program to `path` in the format of its extension, or to standard output.
pub(super) fn write_witness(session: &mut Session<'_>, witness: &Witness, path: Option<&Path>) -> Result<()> {
    let bytes = match witness_format(path) {
        Format::Quad => witness.text().into_bytes(),
        format => (format.write(&witness.module, WriteOptions::default())).map_err(|errors| {
            Error::in_file("<shrunk program>", None, errors).with_hint("a .quad file can hold any program")
        })?,
    };
    session.write_output(path, &bytes)
}
