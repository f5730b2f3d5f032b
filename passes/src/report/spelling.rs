//! Puts nested expressions back together, from the quads that they were lowered to.

use quad_ir::{Op, Quad, QuadId, Reg, Spelling};
use rustc_hash::FxHashMap;

use super::{Statement, Subject};

/// A longer subexpression is shown as its temporary. Otherwise the subexpressions of a long sum would
/// together be quadratic in its length.
const LONGEST_NESTED: usize = 200;

const PREFIX: u8 = 9;
const ATOM: u8 = 10;

impl Subject<'_> {
    /// A statement as it was written, such as `x = (a + b) * c`.
    pub fn statement(&self, statement: &Statement) -> String {
        let mut text = String::new();
        self.with_trees(statement, |quad, operands| {
            if quad.id == statement.last {
                text = self.printer().with_operands(operands).quad(quad.id);
            }
        });
        text
    }

    /// Shows `visit` each quad of a statement with its whole right-hand side, such as `(a + b) * c`.
    pub fn expressions(&self, statement: &Statement, mut visit: impl FnMut(QuadId, String)) {
        self.with_trees(statement, |quad, operands| {
            visit(quad.id, self.printer().with_operands(operands).expression(quad.id));
        });
    }

    /// Shows `visit` each quad with the text of those operands that are hidden temporaries.
    fn with_trees(&self, statement: &Statement, mut visit: impl FnMut(Quad<'_>, &[Option<String>])) {
        let mut trees: FxHashMap<Reg, (String, u8)> = FxHashMap::default();
        let mut operands = Vec::new();
        for quad in statement.quads(self.func) {
            operands.clear();
            operands.extend(quad.operands.iter().enumerate().map(|(index, operand)| {
                let (text, binds) = trees.get(&operand.reg()?)?;
                Some(if *binds < needed(quad, index) { format!("({text})") } else { text.clone() })
            }));
            visit(quad, &operands);
            if let Some(reg) = quad.def().filter(|_| quad.id != statement.last) {
                let text = self.printer().with_operands(&operands).expression(quad.id);
                if text.len() <= LONGEST_NESTED {
                    trees.insert(reg, (text, binding(quad)));
                }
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
