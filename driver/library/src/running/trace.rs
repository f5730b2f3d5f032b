//! A line for each quad that runs, with the values that it reads and assigns.
//!
//! The interpreter shows a quad before it runs, so what it assigned is read at the next step of its frame.

use std::io::{self, Write};

use quad_ir::interp::Step;
use quad_ir::text::Printer;
use quad_ir::{FuncId, Function, Module, Names, Op, QuadId, Reg};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Shared;
use crate::Listing;
use crate::printable::printable;

/// Deeper calls are indented no further.
const DEEPEST: usize = 20;

pub(super) struct Trace<'a> {
    module: &'a Module,
    source: &'a Listing,
    out: Shared<'a>,
    names: FxHashMap<FuncId, Names>,
    /// The quads that are yet to assign their registers, at most one for each frame.
    open: Vec<Open>,
}

struct Open {
    func: FuncId,
    quad: QuadId,
    depth: usize,
    /// What is to be said before the values that it assigns.
    text: String,
    /// Whether `text` has been written, because it is a call and its callee's quads follow it.
    is_written: bool,
}

impl<'a> Trace<'a> {
    pub(super) fn new(module: &'a Module, source: &'a Listing, out: Shared<'a>) -> Trace<'a> {
        Trace { module, source, out, names: FxHashMap::default(), open: Vec::new() }
    }

    pub(super) fn step(&mut self, step: &Step<'_>) -> io::Result<()> {
        let decls = &self.module.decls;
        let func = self.module.body(step.func).expect("a function that runs has a body");
        let names = &*self.names.entry(step.func).or_insert_with(|| Names::new(func, decls.is_fragment));
        let printer = Printer::new(decls, func, names);
        let values = |regs: &mut dyn Iterator<Item = Reg>| {
            let mut seen = FxHashSet::default();
            let show = |reg: Reg| match step.reg(reg) {
                Some(value) => format!("{} = {value}", printer.operand(reg)),
                None => format!("{} unset", printer.operand(reg)),
            };
            regs.filter(|&reg| seen.insert(reg)).map(show).collect::<Vec<_>>().join(", ")
        };

        while let Some(mut open) = self.open.pop_if(|open| open.depth >= step.depth) {
            if open.goes_on_to(step, func) {
                let assigned = values(&mut func.quad(open.quad).defs.iter().copied());
                (open.text, open.is_written) = (format!("{}  => {assigned}", open.text), false);
            }
            open.write(&mut self.out)?;
        }
        self.open.last_mut().map_or(Ok(()), |call| call.write(&mut self.out))?;
        if func.is_implicit(step.quad) {
            return Ok(());
        }

        let quad = func.quad(step.quad);
        let place = self.source.place(Some(&decls.functions[step.func].name), func.position(quad.id));
        let mut text = format!("{place}: {}{}", "  ".repeat(step.depth.min(DEEPEST)), printer.quad(quad.id));
        if quad.uses().next().is_some() {
            text += &format!("  [{}]", values(&mut quad.uses()));
        }
        let mut open = Open { func: step.func, quad: quad.id, depth: step.depth, text, is_written: false };
        if quad.defs.is_empty() {
            return open.write(&mut self.out);
        }
        self.open.push(open);
        Ok(())
    }

    /// Writes the quad that the run stopped in.
    pub(super) fn finish(mut self) -> io::Result<()> {
        self.open.last_mut().map_or(Ok(()), |open| open.write(&mut self.out))
    }
}

impl Open {
    /// Whether `step`, which is in `func`, follows this quad in its block. If not, the quad threw.
    fn goes_on_to(&self, step: &Step<'_>, func: &Function) -> bool {
        (self.func, self.depth) == (step.func, step.depth)
            && func.block_of(self.quad) == func.block_of(step.quad)
            && !matches!(func.op(step.quad), Op::Caught(_))
    }

    fn write(&mut self, out: &mut Shared<'_>) -> io::Result<()> {
        if std::mem::replace(&mut self.is_written, true) {
            return Ok(());
        }
        writeln!(out, "{}", printable(&self.text))
    }
}
