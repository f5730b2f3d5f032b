//! The patterns, results and conditions of rules. They are a few levels deep, so these functions recurse.

use quad_ir::{Const, Operator, ResultType, Type, eval};

use super::Traits;
use crate::analysis::Range;

/// The letters that a rule may use as variables.
pub(super) const LETTERS: &str = "xyzABCpqfguv";

/// What each variable stands for in one match.
pub(in super::super) type Bindings<T> = [Option<T>; LETTERS.len()];

/// What is known of the values that a pattern has bound.
pub(in super::super) trait Variables {
    fn ty(&self, variable: Variable) -> Type;
    fn range(&self, variable: Variable) -> Range;
    /// The value, if it is constant.
    fn value(&self, variable: Variable) -> Option<Const>;
}

/// A position in [`LETTERS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in super::super) struct Variable(pub(super) u8);

impl Variable {
    #[inline]
    pub(in super::super) fn slot(self) -> usize {
        self.0.into()
    }

    #[inline]
    fn letter(self) -> u8 {
        LETTERS.as_bytes()[self.slot()]
    }

    #[inline]
    pub(in super::super) fn is_constant(self) -> bool {
        self.letter().is_ascii_uppercase()
    }

    #[inline]
    pub(in super::super) fn accepts(self, ty: Type) -> bool {
        match self.letter() {
            b'p' | b'q' => ty == Type::BOOL,
            b'f' | b'g' => ty.is_floating(),
            b'u' | b'v' => true,
            _ => ty.is_integer(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in super::super) enum Tree {
    Variable(Variable),
    Bool(bool),
    /// These four take the integer type of their surroundings.
    Integer(i64),
    Bits,
    Min,
    Max,
    Lo(Variable),
    Hi(Variable),
    Apply(Operator, Vec<Tree>),
}

impl Tree {
    /// Whether it can be worked out when the rule applies.
    pub(super) fn is_constant(&self) -> bool {
        match self {
            Tree::Variable(variable) => variable.is_constant(),
            Tree::Apply(_, operands) => operands.iter().all(Tree::is_constant),
            _ => true,
        }
    }

    /// Whether this is a literal in a pattern, and `value` matches it.
    #[inline]
    pub(in super::super) fn is_literal(&self, value: Const) -> bool {
        match *self {
            Tree::Bool(wanted) => value.as_bool() == Some(wanted),
            Tree::Integer(wanted) => value.as_integer() == Some(wanted),
            _ => false,
        }
    }

    /// What an operand must be like to match this part of a pattern.
    pub(super) fn traits(&self) -> Traits {
        match *self {
            Tree::Apply(operator, _) => Traits::computed_by(operator),
            Tree::Bool(value) => Traits::of_constant(Const::bool(value)),
            Tree::Integer(value) => Traits::of_constant(Const::long(value)),
            Tree::Variable(variable) => {
                let mut types =
                    [Type::INT, Type::BOOL, Type::DOUBLE].into_iter().filter(|&it| variable.accepts(it));
                let of_type = types.next().filter(|_| types.next().is_none()).map(Traits::of_type);
                let constant = if variable.is_constant() { Traits::CONSTANT } else { Traits::NONE };
                of_type.unwrap_or(Traits::NONE) | constant
            }
            _ => Traits::NONE,
        }
    }

    /// Lists the operators that are left to compute at run time, and the variables that they read.
    pub(super) fn list_work(&self, operators: &mut Vec<Operator>, leaves: &mut Vec<Variable>) {
        match self {
            _ if self.is_constant() => {}
            Tree::Variable(variable) => leaves.push(*variable),
            Tree::Apply(operator, operands) => {
                operators.push(*operator);
                operands.iter().for_each(|operand| operand.list_work(operators, leaves));
            }
            _ => {}
        }
    }

    /// The pattern in every order of its commutative operands that keeps a literal on the right.
    pub(super) fn orders(&self) -> Vec<Tree> {
        let Tree::Apply(operator, operands) = self else { return vec![self.clone()] };
        let mut lists = vec![Vec::new()];
        for choices in operands.iter().map(Tree::orders) {
            let extend = |list: &Vec<Tree>| {
                choices.iter().map(|it| [&list[..], std::slice::from_ref(it)].concat()).collect::<Vec<_>>()
            };
            lists = lists.iter().flat_map(extend).collect();
        }
        if operator.is_commutative() && !operands[1].is_constant() && operands[0] != operands[1] {
            lists.extend(lists.clone().into_iter().map(|list| list.into_iter().rev().collect()));
        }
        lists.into_iter().map(|list| Tree::Apply(*operator, list)).collect()
    }

    /// Its type, unless that is left to its surroundings.
    fn ty(&self, variables: &impl Variables) -> Option<Type> {
        match self {
            Tree::Variable(variable) | Tree::Lo(variable) | Tree::Hi(variable) => {
                Some(variables.ty(*variable))
            }
            Tree::Bool(_) => Some(Type::BOOL),
            Tree::Apply(operator, operands) => match operator.info().result {
                ResultType::Is(fixed) => Some(fixed),
                _ => Some(operator.result_type(
                    operands[operator.typed_operand()..].iter().find_map(|it| it.ty(variables))?,
                )),
            },
            _ => None,
        }
    }

    /// The type of an operand of this operation, whose own type is `ty`.
    pub(in super::super) fn operand_type(&self, index: usize, variables: &impl Variables, ty: Type) -> Type {
        let Tree::Apply(operator, operands) = self else { return ty };
        let mut siblings = (operator.typed_operand()..operands.len()).filter(|&other| other != index);
        let of = |index: usize| operands[index].ty(variables);
        of(index).or_else(|| siblings.find_map(of)).unwrap_or(ty)
    }

    /// Whether it has the type `ty`, and gives each operator a type that it accepts.
    pub(in super::super) fn is_well_typed(&self, variables: &impl Variables, ty: Type) -> bool {
        let operands_fit = match self {
            Tree::Apply(operator, operands) => {
                let type_of = |index| self.operand_type(index, variables, ty);
                operator.info().accepts.contains(type_of(operator.typed_operand()))
                    && operands
                        .iter()
                        .enumerate()
                        .all(|(index, it)| it.is_well_typed(variables, type_of(index)))
            }
            _ => true,
        };
        operands_fit && self.ty(variables).map_or(ty.is_integer(), |own| own == ty)
    }

    /// Its value as a `ty`, if it has only constants in it.
    pub(in super::super) fn constant(&self, variables: &impl Variables, ty: Type) -> Option<Const> {
        self.value(variables, ty, true)
    }

    /// Its value, if that can be worked out. `ty` is its type unless it has one of its own.
    pub(super) fn value(&self, variables: &impl Variables, ty: Type, only_constants: bool) -> Option<Const> {
        let integer = match self {
            Tree::Variable(variable) if only_constants && !variable.is_constant() => return None,
            Tree::Variable(variable) => return variables.value(*variable),
            Tree::Bool(value) => return Some(Const::bool(*value)),
            Tree::Integer(value) => *value,
            Tree::Bits => ty.bits()?.into(),
            Tree::Min => Range::full(ty).lo,
            Tree::Max => Range::full(ty).hi,
            Tree::Lo(variable) => variables.range(*variable).lo,
            Tree::Hi(variable) => variables.range(*variable).hi,
            Tree::Apply(operator, operands) => {
                let ty = self.operand_type(operator.typed_operand(), variables, ty);
                let mut values = [Const::bool(false); 3];
                for (operand, value) in operands.iter().zip(&mut values) {
                    *value = operand.value(variables, ty, only_constants)?;
                    // Most conditions fail in their first part.
                    if *operator == Operator::And && value.as_bool() == Some(false) {
                        return Some(*value);
                    }
                }
                return eval::fold(*operator, &values[..operands.len()]);
            }
        };
        Some(Const::integer(ty, integer))
    }
}
