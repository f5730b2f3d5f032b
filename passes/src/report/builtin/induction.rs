//! `induction`: each loop's induction variables, by family.

use quad_ir::{Const, Type};

use crate::analysis::Loops;
use crate::report::{Findings, Report, ReportError, Subject, Table};
use crate::textbook::{Polynomial, induction_variables};

pub(super) struct InductionTable;

impl Report for InductionTable {
    const NAME: &'static str = "induction";
    const SUMMARY: &'static str = "Each loop's basic and derived induction variables, by family";

    fn report(subject: &Subject<'_>) -> Result<Findings, ReportError> {
        let (func, loops) = (subject.func, subject.analysis::<Loops>());
        let mut table =
            Table::new("variables", &["loop", "variable", "number", "kind", "family", "factor", "offset"]);
        for (header, id) in func.blocks().filter_map(|block| Some((block, loops.headed_by(block)?))) {
            // A quad is read once for each loop around it.
            subject.limit.spend(loops.blocks(id).iter().map(|&block| func.quads(block).count()).sum())?;
            let mut found = induction_variables(func, loops.blocks(id));
            found.retain(|variable| !subject.is_hidden(variable.reg));
            found
                .sort_by_key(|variable| subject.statement_of(variable.quad).map(|statement| statement.index));
            for variable in found {
                let polynomial = |it| spell(subject, it, func.type_of(variable.reg)).into();
                let cells = [
                    subject.block(header).into(),
                    subject.reg(variable.reg).into(),
                    subject.statement_of(variable.quad).map(|statement| statement.number).into(),
                    if variable.reg == variable.base { "basic" } else { "derived" }.into(),
                    subject.reg(variable.base).into(),
                    polynomial(&variable.factor),
                    polynomial(&variable.offset),
                ];
                table.push(func.block_of(variable.quad), cells);
            }
        }
        Ok(Findings::of([table]))
    }
}

/// As in `4 * n + base - 1`, with the constant last.
fn spell(subject: &Subject<'_>, polynomial: &Polynomial, ty: Type) -> String {
    let (constant, products): (Vec<_>, Vec<_>) =
        polynomial.0.iter().partition(|(product, _)| product.is_empty());
    let mut text = String::new();
    for (product, &coefficient) in products.into_iter().chain(constant) {
        let coefficient = Const::integer(ty, coefficient).bits() as i64;
        let number = (coefficient.unsigned_abs() != 1 || product.is_empty())
            .then(|| coefficient.unsigned_abs().to_string());
        let factors: Vec<&str> =
            number.as_deref().into_iter().chain(product.iter().map(|&reg| subject.reg(reg))).collect();
        text += [[" + ", " - "], ["", "-"]][usize::from(text.is_empty())][usize::from(coefficient < 0)];
        text += &factors.join(" * ");
    }
    if text.is_empty() { "0".to_owned() } else { text }
}
