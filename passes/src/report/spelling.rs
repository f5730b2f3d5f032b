//! Puts nested expressions back together, from the quads that they were lowered to.

use quad_ir::text::Printer;
use quad_ir::{Op, Quad, Reg, SecondaryMap, Spelling};
use rustc_hash::FxHashMap;

use super::{Statement, Subject};
use crate::analysis::{ExprId, Expressions};

/// A longer subexpression is shown as its temporary. Otherwise the subexpressions of a long sum would
/// together be quadratic in its length.
const LONGEST_NESTED: usize = 200;

const PREFIX: u8 = 9;
const ATOM: u8 = 10;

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
    let mut trees: FxHashMap<Reg, (String, u8)> = FxHashMap::default();
    let mut operands = Vec::new();
    for quad in statement.quads(subject.func) {
        operands.clear();
        operands.extend(quad.operands.iter().enumerate().map(|(index, operand)| {
            let (text, binds) = trees.get(&operand.reg()?)?;
            Some(if *binds < needed(quad, index) { format!("({text})") } else { text.clone() })
        }));
        let printer = subject.printer().with_operands(&operands);
        visit(quad, printer);
        if let Some(reg) = quad.def().filter(|_| quad.id != statement.last) {
            let text = printer.expression(quad.id);
            if text.len() <= LONGEST_NESTED {
                trees.insert(reg, (text, binding(quad)));
            }
        }
    }
}

/// How tightly a quad's operation binds, by C's precedence.
fn binding(quad: Quad<'_>) -> u8 {
    let (Op::Compute(operator) | Op::Branch { test: operator, .. }) = quad.op else { return ATOM };
    match operator.info().spelling {
        Spelling::Infix("|") => 1,
        Spelling::Infix("^") => 2,
        Spelling::Infix("&") => 3,
        Spelling::Infix("==" | "!=") => 4,
        Spelling::Infix("<" | "<=" | ">" | ">=") => 5,
        Spelling::Infix("<<" | ">>" | ">>>") => 6,
        Spelling::Infix("+" | "-") => 7,
        Spelling::Infix(_) => 8,
        Spelling::Prefix(_) => PREFIX,
        Spelling::Named(_) => ATOM,
    }
}

/// How tightly an operand must bind to stand without parentheses.
fn needed(quad: Quad<'_>, index: usize) -> u8 {
    match (quad.op, binding(quad)) {
        (Op::Load | Op::Store, _) if index == 0 => ATOM,
        (_, ATOM) => 0,
        (_, PREFIX) => ATOM,
        // Infix operators group to the left.
        (_, binds) => binds + index as u8,
    }
}
