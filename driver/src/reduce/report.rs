//! What the user is told about a failure.

use std::io::{self, Write};

use quad_ir::interp::Value;
use quad_ir::{Module, Names, text};

use super::{Culprit, Symptom, Trial, Witness};
use crate::behaviour::Invocation;
use crate::shell::printable;
use crate::{Format, Stream, style};

impl Witness {
    /// The program as `.quad` text, under an `# ARGS:` line for the call that fails if one can say it.
    pub fn text(&self) -> String {
        let line = self.symptom.invocation().and_then(|invocation| arguments(&self.module, invocation));
        line.map(|line| format!("# ARGS: {line}\n")).unwrap_or_default() + &text::print(&self.module)
    }
}

/// The words that make `quad run` do `invocation`. There are none for arrays that overlap, or for a name that a
/// comment cannot hold.
fn arguments(module: &Module, invocation: &Invocation) -> Option<String> {
    let func = module.body(module.decls.function_named(&invocation.function)?)?;
    let names = Names::new(func, module.decls.is_fragment);
    let printer = text::Printer::new(&module.decls, func, &names);
    let mut words = Vec::new();
    if invocation.function != "main" && !module.decls.is_fragment {
        words.extend(["--func".to_owned(), invocation.function.clone()]);
    }
    let mut arrays = 0;
    for (&param, value) in func.params().iter().zip(&invocation.arguments) {
        let value = match *value {
            Value::Const(value) => printer.constant(value),
            Value::Ref { object, offset } if object == arrays => {
                arrays += 1;
                let cells = invocation.arrays.get(object as usize)?.get(usize::try_from(offset).ok()?..)?;
                format!(
                    "[{}]",
                    cells.iter().map(|&cell| printer.constant(cell)).collect::<Vec<_>>().join(",")
                )
            }
            _ => return None,
        };
        words.push(if module.decls.is_fragment { format!("{}={value}", names.reg(param)) } else { value });
    }
    shlex::try_join(words.iter().map(String::as_str)).ok().filter(|line| printable(line) == **line)
}

/// Names the pass at fault, and says what it did.
pub(crate) fn explain(
    out: &mut Stream<'_>,
    trial: Trial<'_>,
    witness: &Witness,
    culprit: Option<&Culprit>,
) -> io::Result<()> {
    let heading = match (&witness.symptom, culprit) {
        (Symptom::Crash(failure), _) => failure.to_string(),
        (_, Some(Culprit { pass, function, .. })) => {
            let place = function
                .as_ref()
                .map(|name| format!(" in function `{}`", printable(name)))
                .unwrap_or_default();
            format!("pass `{pass}` changes behaviour{place}")
        }
        (_, None) => "the pipeline changes behaviour, but not on every run".to_owned(),
    };
    writeln!(out, "{}", out.paint(style::BAD, heading))?;
    if let Symptom::Miscompilation { invocation, difference, .. } = &witness.symptom {
        let show = |value: &Value| match value {
            Value::Ref { object, offset } => format!("array {} + {offset}", object + 1),
            value => value.to_string(),
        };
        let arguments: Vec<_> = invocation.arguments.iter().map(show).collect();
        let call = format!("{}({})", invocation.function, arguments.join(", "));
        writeln!(out, "  call: {}\n  {}", printable(&call), printable(&difference.message))?;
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
