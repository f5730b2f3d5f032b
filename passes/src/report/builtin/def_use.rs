//! `def-use`: for each register, the statements that define it and those that use it.

use quad_ir::Op;

use super::{statement_numbers, statement_row};
use crate::report::{Findings, Report, ReportError, Subject, Table};
use crate::textbook::DefUse;

pub(super) struct DefUseTable;

impl Report for DefUseTable {
    const NAME: &'static str = "def-use";
    const SUMMARY: &'static str = "For each register, the statements that define it and those that use it";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let (func, mentions) = (subject.func, subject.analysis::<DefUse>());
        let mut registers = Table::new("registers", &["register", "type", "defs", "uses"]);
        for reg in subject.regs() {
            let defs = statement_numbers(subject, mentions.defs(reg).iter().copied());
            let written_uses = mentions.uses(reg).iter().copied().filter(|&id| func.op(id) != Op::End);
            let uses = statement_numbers(subject, written_uses);
            registers.push(None, [subject.reg(reg).into(), func.type_of(reg).to_string().into(), defs, uses]);
        }

        let mut statements = Table::new("statements", &["block", "number", "statement", "defines", "reads"]);
        for statement in subject.statements() {
            let quads = statement.quads(func);
            let defined = quads.clone().flat_map(|quad| quad.defs.iter().copied());
            let defined = subject.reg_facts(defined.filter(|&reg| !subject.is_hidden(reg)));
            let read =
                subject.reg_facts(quads.flat_map(|quad| quad.uses()).filter(|&reg| !subject.is_hidden(reg)));
            statements
                .push(statement.block, statement_row(subject, statement, [defined.into(), read.into()]));
        }
        Ok(Findings::of([registers, statements]))
    }
}
