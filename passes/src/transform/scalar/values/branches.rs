//! Terminators: a branch's test is simplified as a comparison would be, and settled where it is known.

use quad_ir::{Block, Const, Op, Operand, Operator, QuadId, Type};

use super::numbers::{Number, Operation};
use super::simplify::Form;
use super::walk::Walk;
use crate::analysis::Range;
use crate::transform::control::{settle_on, switch_target};

impl Walk<'_, '_> {
    /// For a branch that stays, gives a `bool` and what that is when the branch goes to its first target.
    pub(super) fn visit_terminator(&mut self, id: QuadId) -> Option<(Number, bool)> {
        if matches!(self.func.op(id), Op::End | Op::Jump(_)) {
            return None;
        }
        let args = self.read_operands(id);
        match self.func.op(id) {
            Op::Branch { test, targets } => {
                let has_undef = args.iter().any(|&arg| !self.is_at_hand(arg));
                return (!has_undef)
                    .then(|| self.visit_branch(id, Operation::compute(test, &args), targets))?;
            }
            Op::Switch(table) => {
                let index = self.knowledge.value(&self.numbers, args[0])?.as_integer()?;
                let target = switch_target(self.func.targets(table), index);
                settle_on(self.func, self.cx, self.block, target);
            }
            _ => {}
        }
        None
    }

    fn visit_branch(
        &mut self,
        id: QuadId,
        written: Operation,
        targets: [Block; 2],
    ) -> Option<(Number, bool)> {
        /// How many conversions and negations of a condition are seen through.
        const DEPTH: usize = 8;
        let either = Range::full(Type::BOOL);
        // The branch goes to its first target when `tested` is `wanted`.
        let (mut tested, mut wanted) = (Form::Computed(written, either), true);
        let mut own_reads = 0;
        for _ in 0..DEPTH {
            if let Form::Computed(operation, _) = tested {
                (tested, wanted) = match self.as_test_of_bool(operation) {
                    Some((condition, holds)) => (Form::Known(condition), wanted == holds),
                    None => match self.simplify_test(id, operation) {
                        Form::Computed(simpler, _)
                            if let Some((condition, holds)) = self.as_test_of_bool(simpler) =>
                        {
                            (Form::Known(condition), wanted == holds)
                        }
                        simpler => (simpler, wanted),
                    },
                };
            }
            let Form::Known(condition) = tested else { break };
            if let Some(value) = self.knowledge.value(&self.numbers, condition) {
                settle_on(
                    self.func,
                    self.cx,
                    self.block,
                    targets[usize::from(value.as_bool() != Some(wanted))],
                );
                return None;
            }
            match self.worth_looking_into(condition) {
                Some(operation) => (tested, own_reads) = (Form::Computed(operation, either), 1),
                None => break,
            }
        }

        let condition = match tested {
            Form::Known(condition) => condition,
            Form::Computed(operation, _) if operation.operator()?.is_comparison() => {
                let condition = self
                    .numbers
                    .find(operation)
                    .unwrap_or_else(|| self.numbers.result(operation, Type::BOOL, self.block));
                let is_kept_anyway =
                    self.numbers.nodes[condition].readers > own_reads && self.holder(condition).is_some();
                if !(self.jobs.gvn && self.cx.costs().branch_comparison > 0 && is_kept_anyway) {
                    return self
                        .branch_on_test(id, operation, wanted, targets)
                        .map(|first| (condition, first));
                }
                condition
            }
            Form::Computed(..) => return None,
        };
        let test = if wanted { Operator::Ne } else { Operator::Eq };
        let operands = [self.operand(condition), Operand::bool(false)];
        self.rewrite_branch(id, test, operands, targets);
        Some((condition, wanted))
    }

    /// If `operation` only asks whether a `bool` is true or false: that `bool`, and which.
    fn as_test_of_bool(&self, operation: Operation) -> Option<(Number, bool)> {
        match (operation.operator()?, operation.args()) {
            (Operator::Not, &[condition]) => Some((condition, false)),
            (test @ (Operator::Eq | Operator::Ne), &[condition, literal]) => Some((
                condition,
                self.numbers.constant(literal).and_then(Const::as_bool)? == (test == Operator::Eq),
            )),
            _ => None,
        }
    }

    /// The negation or comparison that gave `condition`, if the branch may as well do it itself.
    fn worth_looking_into(&self, condition: Number) -> Option<Operation> {
        let (operator, args) = self.numbers.computation(condition).filter(|_| self.jobs.algebra)?;
        let is_free = match operator {
            Operator::Not => self.cx.costs().is_keeping_free(),
            _ if operator.is_comparison() => self.cx.costs().branch_comparison == 0,
            _ => return None,
        };
        let is_possible = args.iter().all(|&arg| self.is_at_hand(arg));
        (is_possible && (is_free || self.is_private_to_block(condition)))
            .then(|| Operation::compute(operator, args))
    }

    /// Makes the branch go to `targets[0]` when the comparison is `wanted`, and gives what the comparison
    /// is when the branch goes to the target that it then lists first.
    fn branch_on_test(
        &mut self,
        id: QuadId,
        test: Operation,
        wanted: bool,
        [yes, no]: [Block; 2],
    ) -> Option<bool> {
        let (operator, &[a, b]) = (test.operator()?, test.args()) else { return None };
        let operands = [self.operand(a), self.operand(b)];
        let (operator, targets, first) = match operator.negated(self.numbers.ty(a)) {
            _ if wanted => (operator, [yes, no], true),
            Some(negated) => (negated, [yes, no], false),
            None => (operator, [no, yes], true),
        };
        self.rewrite_branch(id, operator, operands, targets);
        Some(first)
    }

    fn rewrite_branch(&mut self, id: QuadId, test: Operator, operands: [Operand; 2], targets: [Block; 2]) {
        let (old, op) = (self.func.quad(id), Op::Branch { test, targets });
        if old.op != op || old.operands != operands {
            self.cx.explain(self.func, id, |show| {
                format!("`{}` can test its condition more directly; rewritten", show.quad(id))
            });
            self.func.replace(id, op, &[], &operands);
        }
    }
}
