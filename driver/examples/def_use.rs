//! A first plug-in: the registers that a function defines and uses, found by a visitor.
//! Try `cargo run --example def_use -- analyze mentions examples/intro.quad`.

use quad_ir::{Quad, Reg, Visitor, walk};
use quad_passes::report::{Findings, Report, ReportError, Subject, Table};
use std::collections::BTreeSet;

#[derive(Default)]
struct Mentions {
    defs: BTreeSet<Reg>,
    uses: BTreeSet<Reg>,
}

impl Visitor for Mentions {
    fn visit_quad(&mut self, quad: Quad<'_>) {
        self.defs.extend(quad.defs);
        self.uses.extend(quad.uses());
    }
}

impl Report for Mentions {
    const NAME: &'static str = "mentions";
    const SUMMARY: &'static str = "The registers that are defined, and those that are used";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let (mut found, mut table) = (Mentions::default(), Table::new("sets", &["defined", "used"]));
        walk(subject.func, &mut found);
        table.push(None, [found.defs, found.uses].map(|regs| subject.reg_facts(regs).into()));
        Ok(Findings::of([table]))
    }
}

fn main() -> std::process::ExitCode {
    quad_driver::main(quad_passes::Registry::builtin().report::<Mentions>())
}
