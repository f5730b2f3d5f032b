//! A first plug-in: which statements define and use each register, found by a visitor.
//!
//!     cargo run --example def_use -- analyze mentions examples/intro.quad

use std::collections::BTreeMap;

use quad_ir::{Quad, QuadId, Reg, Visitor, walk};
use quad_passes::Registry;
use quad_passes::report::{Cell, Findings, Report, ReportError, Subject, Table};

#[derive(Default)]
struct Mentions {
    defs: BTreeMap<Reg, Vec<QuadId>>,
    uses: BTreeMap<Reg, Vec<QuadId>>,
}

impl Visitor for Mentions {
    fn visit_quad(&mut self, quad: Quad<'_>) {
        quad.defs.iter().for_each(|&reg| self.defs.entry(reg).or_default().push(quad.id));
        quad.uses().for_each(|reg| self.uses.entry(reg).or_default().push(quad.id));
    }
}

impl Report for Mentions {
    const NAME: &'static str = "mentions";
    const SUMMARY: &'static str = "The lines that define and use each register";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let mut found = Mentions::default();
        walk(subject.func, &mut found);
        let lines = |ids: Option<&Vec<QuadId>>| {
            Cell::list(ids.into_iter().flatten().filter_map(|&id| subject.line(id)))
        };
        let mut table = Table::new("registers", &["register", "defined", "used"]);
        for reg in subject.regs() {
            table.push(
                None,
                [subject.reg(reg).into(), lines(found.defs.get(&reg)), lines(found.uses.get(&reg))],
            );
        }
        Ok(Findings::of([table]))
    }
}

fn main() -> std::process::ExitCode {
    quad_driver::main(Registry::builtin().report::<Mentions>())
}
