//! What passes know of the format that a program will be written in: what it can express, and at what price.

use quad_ir::{Function, Op, Operator, Quad, Type};

/// A target's cost model. Prices are in instructions. The default is that of quads themselves.
#[derive(Clone, Copy, Debug)]
pub struct Costs {
    /// The operators that are one instruction. A pass introduces no others.
    pub operators: OperatorSet,
    /// What a literal operand adds to a quad.
    pub literal: usize,
    /// What a register operand adds to a quad.
    pub register: usize,
    /// What it costs to keep a value for later, when it could have been used at once and forgotten.
    pub keeping: usize,
    /// What a comparison adds to a branch, over testing a `bool` that is at hand.
    pub branch_comparison: usize,
    /// What a multiplication costs, where an addition costs one.
    pub multiplication: usize,
    /// What it costs to convert a `bool` to an `int`.
    pub bool_to_int: usize,
    /// Whether blocks are written in their order here. If not, the writer chooses one, much like it.
    pub keeps_block_order: bool,
    /// Whether a caught exception can be kept like any other value. If not, passes keep it true that an `exnref` is
    /// defined by one `caught`, which dominates its uses, and is only thrown again; and that no handler dominates
    /// a quad that it guards.
    pub exceptions_are_values: bool,
    /// About how many bytes a quad is written in, if the format's size is not just its number of quads.
    pub bytes: Option<fn(Quad<'_>) -> usize>,
}

impl Default for Costs {
    fn default() -> Costs {
        Costs {
            operators: OperatorSet::ALL,
            literal: 0,
            register: 0,
            keeping: 0,
            branch_comparison: 0,
            multiplication: 2,
            bool_to_int: 1,
            keeps_block_order: true,
            exceptions_are_values: true,
            bytes: None,
        }
    }
}

impl Costs {
    /// Whether a pass can make a value live for longer at no cost.
    #[inline]
    pub fn is_keeping_free(&self) -> bool {
        self.keeping == 0
    }

    /// Whether reading the value of `quad` from a register is cheaper than computing it again. The value of a
    /// store is what it stores.
    #[inline]
    pub fn is_worth_keeping(&self, func: &Function, quad: Quad<'_>) -> bool {
        let operation = match quad.op {
            Op::Compute(Operator::ToInt) if func.type_of(quad.operands[0]) == Type::BOOL => self.bool_to_int,
            _ => 1,
        };
        let operands = quad.operands.len() - usize::from(quad.op.is_store());
        operation + operands * self.register > self.register
    }
}

/// A set of operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperatorSet(u128);

impl OperatorSet {
    /// Every operator.
    pub const ALL: OperatorSet = OperatorSet(u128::MAX);

    /// Just `operators`.
    pub fn of(operators: &[Operator]) -> OperatorSet {
        OperatorSet(operators.iter().fold(0, |set, &operator| set | 1 << operator as u32))
    }

    /// This set less `operators`.
    pub fn without(self, operators: &[Operator]) -> OperatorSet {
        OperatorSet(self.0 & !OperatorSet::of(operators).0)
    }

    /// Whether `operator` is in the set.
    #[inline]
    pub fn contains(self, operator: Operator) -> bool {
        self.0 >> operator as u32 & 1 == 1
    }
}
