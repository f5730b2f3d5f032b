//! `reaching-defs`, `liveness` and `constants`: the dataflow analyses about registers.

use quad_ir::{EntityRef, Reg};

use crate::dataflow::BitSet;
use crate::report::{DataflowReport, Facts, Findings, Report, ReportError, Subject, Table, gen_kill};
use crate::textbook::{Constants, Constness, Definition, Liveness, PlainConstants, ReachingDefs};

impl DataflowReport for ReachingDefs {
    const NAME: &'static str = "reaching-defs";
    const SUMMARY: &'static str = "The definitions that may reach each point without being overwritten";

    fn new(subject: &Subject<'_>) -> Self {
        ReachingDefs::tracking(subject.func, |reg| !subject.is_hidden(reg))
    }

    fn show(&self, fact: &BitSet, subject: &Subject<'_>) -> Facts {
        let definitions = fact.iter().map(|index| self.definitions()[index]);
        subject.definition_facts(definitions.filter(|each| each.quad.is_some() || subject.request.entry))
    }

    fn gen_kill(&self, _: &Subject<'_>, across: impl Fn(&mut BitSet)) -> Option<[BitSet; 2]> {
        Some(gen_kill(self.definitions().len(), across))
    }

    fn legend(&self, subject: &Subject<'_>) -> Option<Table> {
        let columns = match subject.is_numbered() {
            true => &["definition", "block", "number", "statement"],
            false => &["definition", "block", "line", "statement"],
        };
        let mut table = Table::new("definitions", columns);
        for statement in subject.statements() {
            let quad = subject.func.quad(statement.last);
            let names = subject.definition_facts(quad.defs.iter().map(|&reg| Definition::by(quad.id, reg)));
            if !names.is_empty() {
                let (block, text) = (subject.block(statement.block), subject.statement(statement));
                let place = subject.source_number(quad.id).or(subject.line(quad.id));
                table.push(statement.block, [names.into(), block.into(), place.into(), text.into()]);
            }
        }
        Some(Table { is_for_readers: true, ..table })
    }

    fn fact_bytes(&self, _: &Subject<'_>) -> usize {
        self.definitions().len() / 8
    }
}

impl DataflowReport for Liveness {
    const NAME: &'static str = "liveness";
    const SUMMARY: &'static str = "The registers that may be read later, before they are assigned";

    fn new(_: &Subject<'_>) -> Self {
        Liveness
    }

    fn show(&self, live: &BitSet, subject: &Subject<'_>) -> Facts {
        subject.reg_facts(live.iter().map(Reg::new))
    }

    fn gen_kill(&self, subject: &Subject<'_>, across: impl Fn(&mut BitSet)) -> Option<[BitSet; 2]> {
        let [used, mut assigned] = gen_kill(subject.func.reg_bound(), across);
        let hidden: Vec<usize> =
            assigned.iter().filter(|&index| subject.is_hidden(Reg::new(index))).collect();
        hidden.into_iter().for_each(|index| assigned.remove(index));
        Some([used, assigned])
    }

    fn fact_bytes(&self, subject: &Subject<'_>) -> usize {
        subject.func.reg_bound() / 8
    }
}

impl DataflowReport for Constants {
    const NAME: &'static str = "constants";
    const SUMMARY: &'static str =
        "The registers that hold a known constant, given the branches that can be taken";

    fn new(_: &Subject<'_>) -> Self {
        Constants
    }

    fn show(&self, fact: &Self::Fact, subject: &Subject<'_>) -> Facts {
        let Some(values) = fact else { return ["unreachable"].into_iter().collect() };
        let known = subject.regs().filter_map(|reg| match values[reg.index()] {
            Constness::Known(value) => {
                Some(format!("{} = {}", subject.reg(reg), subject.printer().constant(value)))
            }
            _ => None,
        });
        known.collect()
    }
}

impl DataflowReport for PlainConstants {
    const NAME: &'static str = Constants::NAME;
    const SUMMARY: &'static str = Constants::SUMMARY;

    fn new(_: &Subject<'_>) -> Self {
        PlainConstants
    }

    fn show(&self, values: &Vec<Constness>, subject: &Subject<'_>) -> Facts {
        let value = |reg: Reg| match values[reg.index()] {
            Constness::Unset => "UNDEF".to_owned(),
            Constness::Known(value) => subject.printer().constant(value),
            Constness::Varies => "NAC".to_owned(),
        };
        subject.regs().map(|reg| format!("{} = {}", subject.reg(reg), value(reg))).collect()
    }
}

/// Either lattice, as the request chooses.
pub(super) struct ConstantTables;

impl Report for ConstantTables {
    const NAME: &'static str = Constants::NAME;
    const SUMMARY: &'static str = Constants::SUMMARY;
    const HAS_FLOW: bool = true;

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let flow = if subject.request.textbook {
            subject.flow(PlainConstants)?.0
        } else {
            subject.flow(Constants)?.0
        };
        Ok(Findings { flow: Some(flow), ..Findings::default() })
    }
}
