//! Shrinks a program on which a pipeline crashes or changes behaviour, and finds the pass at fault.

mod edits;
mod shrink;
mod trial;

use quad_ir::interp::Value;
use quad_ir::{Module, Names, text};
use quad_library::printable::printable;
use quad_library::quad_count;

pub use shrink::shrink;
pub use trial::{Culprit, Success, Symptom, Trial};

use crate::behaviour::Invocation;

/// A program on which a pipeline goes wrong.
#[derive(Clone, Debug)]
pub struct Witness {
    /// The program.
    pub module: Module,
    /// What goes wrong.
    pub symptom: Symptom,
}

impl Witness {
    /// How many quads its text shows.
    pub fn size(&self) -> usize {
        self.module.functions().map(|(_, func)| quad_count(func)).sum()
    }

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
