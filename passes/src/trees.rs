//! Puts nested expressions back together, from the quads that they were lowered to.

use quad_ir::text::Printer;
use quad_ir::{Function, Op, Quad, Reg, Spelling};
use rustc_hash::FxHashMap;

/// A longer subexpression is shown as its temporary. Otherwise the subexpressions of a long sum would
/// together be quadratic in its length.
const LONGEST_NESTED: usize = 200;

const PREFIX: u8 = 9;
const ATOM: u8 = 10;

/// The expression that each of some temporaries stands for, and how tightly it binds.
#[derive(Default)]
pub struct Trees(FxHashMap<Reg, (String, u8)>);

impl Trees {
    /// The temporaries that lowering made, where every quad that assigns one still agrees on what it is.
    pub(crate) fn of_function(func: &Function, printer: Printer<'_>) -> Trees {
        let (mut trees, mut disputed) = (Trees::default(), quad_ir::EntitySet::new());
        for quad in func.all_quads() {
            let Some(reg) = quad.def().filter(|&reg| func.is_subexpression(reg)) else { continue };
            let earlier = trees.0.remove(&reg);
            trees.add(printer, quad);
            if matches!(quad.op, Op::Call(_) | Op::Alloc | Op::New(_) | Op::NewArray(..))
                || earlier.is_some_and(|it| trees.0.get(&reg) != Some(&it))
            {
                disputed.insert(reg);
            }
        }
        trees.0.retain(|&reg, _| !disputed.contains(reg));
        trees
    }

    /// Lets the register that `quad` defines stand for its expression.
    pub fn add(&mut self, printer: Printer<'_>, quad: Quad<'_>) {
        let text = printer.with_operands(&self.operands(quad)).expression(quad.id);
        if let Some(reg) = quad.def().filter(|_| text.len() <= LONGEST_NESTED) {
            self.0.insert(reg, (text, binding(quad)));
        }
    }

    /// Lets `reg` be written as `name`.
    pub fn rename(&mut self, reg: Reg, name: &str) {
        self.0.insert(reg, (name.to_owned(), ATOM));
    }

    /// Whether `reg` stands for anything.
    pub fn contains(&self, reg: Reg) -> bool {
        self.0.contains_key(&reg)
    }

    /// What to print for each operand of `quad` that stands for a tree, for [`Printer::with_operands`].
    pub fn operands(&self, quad: Quad<'_>) -> Vec<Option<String>> {
        let spell = |(index, operand): (usize, &quad_ir::Operand)| {
            let (text, binds) = self.0.get(&operand.reg()?)?;
            Some(if *binds < needed(quad, index) { format!("({text})") } else { text.clone() })
        };
        quad.operands.iter().enumerate().map(spell).collect()
    }
}

/// How tightly a quad's operation binds, by C's precedence.
fn binding(quad: Quad<'_>) -> u8 {
    let operator = match quad.op {
        Op::Compute(operator) | Op::Branch { test: operator, .. } => operator,
        Op::Test(_) | Op::Cast(..) => return 0,
        _ => return ATOM,
    };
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
        (op, _) if op.member().is_some() && index == 0 => ATOM,
        (Op::Test(_) | Op::Cast(..), _) => ATOM,
        (_, ATOM) => 0,
        (_, PREFIX) => ATOM,
        // Infix operators group to the left.
        (_, binds) => binds + index as u8,
    }
}
