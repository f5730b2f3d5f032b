//! A fragment's `live in:` and `live out:` lines. Each is written only if the reader would guess wrong without it.

use cranelift_entity::EntitySet;

use super::literal::write_name;
use super::{INDENT, Printer, write_list};
use crate::text::lower::inputs;
use crate::text::syntax::Side;
use crate::text::words::NO_REGISTERS;
use crate::{Op, Reg, is_temporary_name};

/// The lists to write.
#[derive(Default)]
pub(super) struct Interface {
    inputs: Option<Vec<Reg>>,
    results: Option<Vec<Reg>>,
}

impl Interface {
    pub fn of(printer: Printer<'_>) -> Interface {
        let func = printer.func;
        let mut params = func.params().to_vec();
        params.sort_unstable();
        let inputs = (inputs(func) != params).then(|| func.params().to_vec());

        let mut is_named = EntitySet::with_capacity(func.reg_bound());
        let mut end = None;
        for quad in func.all_quads() {
            match quad.op {
                Op::End => end = Some(quad),
                _ => quad.uses().chain(quad.defs.iter().copied()).for_each(|reg| _ = is_named.insert(reg)),
            }
        }
        params.into_iter().for_each(|param| _ = is_named.insert(param));
        let results = end.and_then(|end| {
            // A register that is neither an input nor assigned has no value to keep.
            let mut live: Vec<Reg> = end.uses().filter(|&reg| is_named.contains(reg)).collect();
            live.sort_unstable();
            let is_guessed =
                |&reg: &Reg| is_named.contains(reg) && !is_temporary_name(printer.names.reg(reg));
            func.regs().filter(is_guessed).ne(live.iter().copied()).then_some(live)
        });
        Interface { inputs, results }
    }

    /// Makes sure that something is written: declarations with no statement are not read as a fragment.
    pub fn never_blank(self) -> Interface {
        let results = self.results.or(self.inputs.is_none().then(Vec::new));
        Interface { results, ..self }
    }

    pub fn listed_inputs(&self) -> &[Reg] {
        self.inputs.as_deref().unwrap_or_default()
    }

    pub fn write_inputs(&self, out: &mut String, printer: Printer<'_>) {
        self.inputs.iter().for_each(|regs| write_line(out, Side::In, regs, printer));
    }

    pub fn write_results(&self, out: &mut String, printer: Printer<'_>) {
        self.results.iter().for_each(|regs| write_line(out, Side::Out, regs, printer));
    }
}

fn write_line(out: &mut String, side: Side, regs: &[Reg], printer: Printer<'_>) {
    // By name, since the registers' own order changes when the text is read again.
    let mut names: Vec<&str> = regs.iter().map(|&reg| printer.names.reg(reg)).collect();
    names.sort_unstable();
    out.push_str(INDENT);
    write_live(out, side, &names);
    out.push('\n');
}

pub(in crate::text) fn write_live(out: &mut String, side: Side, names: &[&str]) {
    out.push_str(if side == Side::In { "live in: " } else { "live out: " });
    match names {
        [] => out.push_str(NO_REGISTERS),
        [NO_REGISTERS] => out.extend(["`", NO_REGISTERS, "`"]),
        _ => write_list(out, names, |out, name| write_name(out, name)),
    }
}
