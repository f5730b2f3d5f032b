//! Spells statements and expressions as they were written.

use quad_ir::text::Printer;
use quad_ir::{Op, Quad, Reg, SecondaryMap};

use super::{Statement, Subject};
use crate::analysis::{ExprId, Expressions};
use crate::trees::Trees;

pub(super) fn statement(subject: &Subject<'_>, statement: &Statement) -> String {
    let mut text = String::new();
    with_trees(subject, statement, |quad, printer| {
        if quad.id == statement.last {
            text = printer.quad(quad.id);
        }
    });
    text
}

pub(super) fn expressions(subject: &Subject<'_>) -> SecondaryMap<ExprId, Option<String>> {
    let table = subject.analysis::<Expressions>();
    let mut texts = SecondaryMap::<ExprId, Option<String>>::new();
    let mut is_tree = SecondaryMap::<Reg, bool>::new();
    for statement in subject.statements() {
        with_trees(subject, statement, |quad, printer| {
            let Some(result) = quad.def() else { return };
            let is_shared = quad.uses().all(|reg| is_tree[reg] || !subject.is_hidden(reg));
            let computed = table.computed_by(quad.id).filter(|_| is_shared);
            let is_constant = matches!(quad.op, Op::DataRef(_) | Op::FuncRef(_) | Op::GetGlobal(_));
            is_tree[result] = computed.is_some() || is_constant;
            if let Some(id) = computed {
                texts[id].get_or_insert_with(|| printer.expression(quad.id));
            }
        });
    }
    texts
}

/// Shows `visit` each quad of a statement, with a printer that writes its hidden operands as their trees.
fn with_trees(subject: &Subject<'_>, statement: &Statement, mut visit: impl FnMut(Quad<'_>, Printer<'_>)) {
    let mut trees = Trees::default();
    for quad in statement.quads(subject.func) {
        visit(quad, subject.printer().with_operands(&trees.operands(quad)));
        if quad.id != statement.last {
            trees.add(subject.printer(), quad);
        }
    }
}
