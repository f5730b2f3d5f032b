//! The rewrite rules of `table.txt`, read once and sorted by operator.

mod parse;
#[cfg(test)]
mod tests;
mod traits;
mod tree;

use std::sync::{LazyLock, OnceLock};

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
    // A small program needs few of the operators, and preparing all would take longer than optimising it.
    static RULES: [OnceLock<Vec<Rule>>; Operator::ALL.len()] = [const { OnceLock::new() }; _];
    RULES[operator as usize].get_or_init(|| prepare(operator))
}

/// A pattern, a result and a condition.
type Row = (Tree, Tree, Option<Tree>);

static ROWS: LazyLock<Vec<(&str, Row)>> = LazyLock::new(|| {
    let rows = TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let parse = |text| parse::rule(text).filter(|(pattern, ..)| matches!(pattern, Tree::Apply(..)));
    rows.map(|text| (text, parse(text).unwrap_or_else(|| panic!("malformed rule: {text}")))).collect()
});

fn prepare(operator: Operator) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (text, (pattern, result, condition)) in ROWS.iter() {
        if !matches!(pattern, Tree::Apply(own, _) if *own == operator) {
            continue;
        }
        let (mut operators, mut leaves) = (Vec::new(), Vec::new());
        result.list_work(&mut operators, &mut leaves);
        for order in pattern.orders() {
            let Tree::Apply(_, operands) = order else { unreachable!("only the operands are reordered") };
            let mut needs = [0, 1].map(|index| operands.get(index).map_or(Traits::NONE, Tree::traits));
            if matches!(&operands[..], [first @ Tree::Variable(_), second, ..] if first == second) {
                needs[1] = needs[1] | Traits::REPEATED;
            }
            rules.push(Rule {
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
