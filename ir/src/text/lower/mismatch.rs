//! Words for type errors. Each names the conversion to write, if there is one.

use super::infer::{Inference, Shape, Value};
use super::solver::{Fact, Var};
use crate::text::format::expression_text;
use crate::text::literal::Literal;
use crate::text::problem::Problem;
use crate::text::syntax::Kind;
use crate::text::words::{Operation, operation_named};
use crate::{Operator, Type};

/// An expression with more nodes than this is not quoted.
const QUOTED_NODES: u32 = 12;

impl Inference<'_, '_, '_> {
    pub fn quote(&self, value: Value) -> String {
        let tree = self.cx.tree;
        match tree.nodes[value.node as usize].size {
            ..=QUOTED_NODES => expression_text(tree, value.node as usize),
            _ => "…".to_owned(),
        }
    }

    /// Where the text of a value starts.
    pub fn start(&self, value: Value) -> u32 {
        let (tree, node) = (self.cx.tree, value.node as usize);
        tree.nodes[tree.subtree(node).start].offset.min(tree.nodes[node].offset)
    }

    fn found(&mut self, var: Var) -> Type {
        match self.solver.fact(var) {
            fact @ Fact::Among(_) if fact.choice().is_ref() => Type::REF,
            fact => fact.choice(),
        }
    }

    /// Unification knows only the family of an object.
    fn type_name(&self, ty: Type) -> String {
        if ty == Type::ANYREF { "an object".to_owned() } else { self.cx.symbols.decls.type_name(ty) }
    }

    fn mismatch(&self, what: &str, wanted: &str, value: Value, found: Type) -> String {
        let found = self.cx.symbols.decls.type_name(self.subtypes.of(value.node as usize).unwrap_or(found));
        format!("mismatched types: {what} is {wanted}, but `{}` is {found}", self.quote(value))
    }

    /// Reports a problem, with the way to make `value` a `wanted`.
    fn report(&mut self, problem: Problem, value: Value, wanted: Type) {
        if self.cx.problems.is_full() {
            return;
        }
        let (found, text) = (self.found(value.var), self.quote(value));
        let converts = matches!(
            operation_named(&wanted.to_string()),
            Some(Operation::Operator(conversion)) if conversion.info().accepts.contains(found)
        );
        let is_register = matches!(self.cx.tree.nodes[value.node as usize].kind, Kind::Reg(_));
        let is_integer_literal =
            matches!(self.cx.tree.literal(value.node as usize), Some(Literal::Integer { .. }));
        let binds_below_comparisons = matches!(
            self.cx.tree.nodes[value.node as usize].kind,
            Kind::Operator { operator: Operator::And | Operator::Or | Operator::Xor, .. }
        );
        let hint = match (found, wanted) {
            (Type::LONG, Type::INT) if is_integer_literal => {
                format!("{text} does not fit in an int; use a long")
            }
            _ if value.shape == Shape::Integers && wanted.is_floating() => {
                format!("write `{wanted}({text})`, or give a literal a point to compute in {wanted}")
            }
            _ if converts && is_register && found.is_integer() && wanted.is_floating() => {
                format!("convert it with `{wanted}({text})`, or declare `{text}: {wanted}`")
            }
            _ if converts => format!("convert it with `{wanted}({text})`"),
            (Type::BOOL | Type::CHAR, Type::FLOAT | Type::DOUBLE) => {
                format!("convert it with `{wanted}(int({text}))`")
            }
            (_, Type::BOOL) if is_integer_literal => {
                format!("write `{}`", text != "0")
            }
            (_, Type::BOOL) if found.is_integer() && binds_below_comparisons => {
                format!("compare it: `({text}) != 0`")
            }
            (_, Type::BOOL) if found.is_integer() || found.is_floating() => {
                format!("compare it: `{text} != 0`")
            }
            (_, Type::BOOL) if found.is_nullable() => {
                format!("compare it: `{text} != null`")
            }
            _ if wanted.is_ref() && is_integer_literal => "the ref to nothing is `null`".to_owned(),
            _ if wanted.is_ref() && found.is_ref() => {
                "refs do not convert: give both the same type".to_owned()
            }
            _ => return self.cx.problems.add(problem),
        };
        self.cx.problems.add(problem.hint(hint));
    }

    #[cold]
    pub fn report_flow(&mut self, value: Value, destination: Var, what: &str) {
        let (found, wanted) = (self.found(value.var), self.found(destination));
        let message = self.mismatch(what, &self.type_name(wanted), value, found);
        self.report(Problem::at(self.start(value), message), value, wanted);
    }

    #[cold]
    pub fn report_requirement(&mut self, value: Value, wanted: Fact, what: &str) {
        let found = self.found(value.var);
        let message = self.mismatch(what, &wanted.to_string(), value, found);
        let is_test = wanted.meet(Type::BOOL.into()).is_some();
        self.report(
            Problem::at(self.start(value), message),
            value,
            if is_test { Type::BOOL } else { wanted.choice() },
        );
    }

    #[cold]
    pub fn report_operand(&mut self, node: usize, operator: Operator, value: Value) {
        let (found, accepts) = (self.found(value.var), Fact::from(operator.info().accepts));
        let message = format!("mismatched types: `{}` works on {accepts}, not {found}", operator.text());
        let problem = Problem::at(self.cx.tree.nodes[node].offset, message);
        match operator {
            Operator::Not if found.is_integer() => {
                let text = self.quote(value);
                self.cx
                    .problems
                    .add(problem.hint(format!("write `{text} == 0`, or `~{text}` to flip its bits")));
            }
            _ => self.report(problem, value, accepts.choice()),
        }
    }

    #[cold]
    pub fn report_mixture(&mut self, node: usize, left: Value, right: Value) {
        let (left_type, right_type) = (self.found(left.var), self.found(right.var));
        let node = self.cx.tree.nodes[node];
        let symbol = if let Kind::Operator { operator, .. } = node.kind { operator.text() } else { "" };
        let problem = Problem::at(
            node.offset,
            format!("mismatched types: `{symbol}` mixes {left_type} and {right_type}"),
        );
        let rank = |ty| {
            [Type::BOOL, Type::CHAR, Type::INT, Type::LONG, Type::FLOAT, Type::DOUBLE]
                .iter()
                .position(|&it| it == ty)
        };
        match rank(left_type).unwrap_or(usize::MAX) < rank(right_type).unwrap_or(usize::MAX) {
            true => self.report(problem, left, right_type),
            false => self.report(problem, right, left_type),
        }
    }
}
