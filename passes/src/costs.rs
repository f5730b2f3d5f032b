//! What passes know of the format that a program will be written in.

use quad_ir::Operator;

/// A target's cost model. The default is that of quads themselves, where every quad costs one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Costs {
    /// The operators that are one instruction. A pass introduces no others.
    pub operators: OperatorSet,
    /// Whether a literal operand takes an instruction of its own.
    pub literals_cost: bool,
    /// Whether a compare-and-branch is two instructions, so that branching on a stored `bool` is cheaper.
    pub branches_compare_apart: bool,
    /// Whether operands are pushed on a stack. Reading a register then takes an instruction, as does
    /// keeping a value in one, while a value that is used once, right away, is free.
    pub is_stack_machine: bool,
}

impl Default for Costs {
    fn default() -> Costs {
        Costs {
            operators: OperatorSet::ALL,
            literals_cost: false,
            branches_compare_apart: false,
            is_stack_machine: false,
        }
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
