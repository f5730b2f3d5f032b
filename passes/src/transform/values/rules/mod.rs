//! The rewrite rules of `table.txt`, read once and sorted by operator.

mod parse;
#[cfg(test)]
mod tests;
mod traits;
mod tree;

use std::sync::OnceLock;

use quad_ir::{Operator, Type};

pub(super) use traits::Traits;
pub(super) use tree::{Bindings, Tree, Variable, Variables};

const TABLE: &str = include_str!("table.txt");

/// One row of the table, for one order of its commutative operands.
pub(super) struct Rule {
    pub(super) text: &'static str,
    /// The pattern's operands; its operator is the one that the rule is filed under.
    pub(super) operands: Vec<Tree>,
    condition: Option<Tree>,
    pub(super) result: Tree,
    /// Whether the condition asks for bounds.
    pub(super) needs_ranges: bool,
    /// How many operations the result has to compute, which they are, and the variables that it reads.
    pub(super) new_operations: usize,
    pub(super) operators: Vec<Operator>,
    pub(super) leaves: Vec<Variable>,
    /// What the first two operands must be like.
    needs: [Traits; 2],
}

impl Rule {
    /// Whether the pattern may match operands with these traits.
    #[inline]
    pub(super) fn admits(&self, found: [Traits; 2]) -> bool {
        Traits::suffice(found, self.needs)
    }

    pub(super) fn holds(&self, variables: &impl Variables) -> bool {
        let is_true =
            |condition: &Tree| condition.constant(variables, Type::BOOL).and_then(|it| it.as_bool());
        self.condition.as_ref().is_none_or(|condition| is_true(condition) == Some(true))
    }
}

/// The rules whose pattern applies `operator`, in the table's order.
#[inline]
pub(super) fn for_operator(operator: Operator) -> &'static [Rule] {
    static RULES: OnceLock<Vec<Vec<Rule>>> = OnceLock::new();
    &RULES.get_or_init(read_table)[operator as usize]
}

fn read_table() -> Vec<Vec<Rule>> {
    let mut rules: Vec<Vec<Rule>> = Operator::ALL.iter().map(|_| Vec::new()).collect();
    for text in TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (pattern, result, condition) =
            parse::rule(text).unwrap_or_else(|| panic!("malformed rule: {text}"));
        let (mut operators, mut leaves) = (Vec::new(), Vec::new());
        result.list_work(&mut operators, &mut leaves);
        for order in pattern.orders() {
            let Tree::Apply(operator, operands) = order else { panic!("a pattern is an operation: {text}") };
            let mut needs = [0, 1].map(|index| operands.get(index).map_or(Traits::NONE, Tree::traits));
            if matches!(&operands[..], [first @ Tree::Variable(_), second, ..] if first == second) {
                needs[1] = needs[1] | Traits::REPEATED;
            }
            rules[operator as usize].push(Rule {
                text,
                operands,
                condition: condition.clone(),
                result: result.clone(),
                needs_ranges: text.contains("lo(") || text.contains("hi("),
                new_operations: operators.len(),
                operators: operators.clone(),
                leaves: leaves.clone(),
                needs,
            });
        }
    }
    rules
}
