//! Simplifies one operation: by folding, by what is known of its operands, and by the rule table.

use quad_ir::{Const, Hazard, Operator, Place, QuadId, Type, eval};
use smallvec::SmallVec;

use super::numbers::{Number, Operation, Origin};
use super::rules::{self, Bindings, Rule, Traits, Tree, Variable, Variables};
use super::walk::Walk;
use crate::analysis::Range;

/// How many rules may apply to one quad, one after another.
const REWRITE_DEPTH: usize = 6;

/// The simplest form that was found. All numbers in it are at hand.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// There is nothing to compute.
    Known(Number),
    /// This must be computed, and gives a result within the range.
    Computed(Operation, Range),
}

/// How a pattern was matched.
#[derive(Default)]
struct Match {
    bindings: Bindings<Number>,
    /// Whether an operation inside the pattern is needed elsewhere too, or was computed in another block.
    is_shared: bool,
    is_distant: bool,
}

impl Walk<'_, '_> {
    pub(super) fn simplify(&mut self, id: QuadId, operation: Operation) -> Form {
        self.simplify_as(id, operation, false)
    }

    /// Simplifies a branch's test. It stays a test, and one that the target has only negated will do.
    pub(super) fn simplify_test(&mut self, id: QuadId, operation: Operation) -> Form {
        self.simplify_as(id, operation, true)
    }

    fn simplify_as(&mut self, id: QuadId, mut operation: Operation, is_test: bool) -> Form {
        for step in 0.. {
            // Rules expect a literal on the right.
            if let &[a, b] = operation.args()
                && self.jobs.algebra
                && self.numbers.constant(a).is_some()
                && self.numbers.constant(b).is_none()
            {
                operation = operation.swapped().unwrap_or(operation);
            }
            let (operator, args) =
                (operation.operator().expect("only operators are simplified"), operation.args());
            let ty = operator.result_type(self.numbers.ty(args[operator.typed_operand()]));
            let range = if let Some(holds) = self.compare_references(operator, args) {
                Range::only(holds.into())
            } else if self.jobs.ranges {
                self.knowledge.result(&self.numbers, operator, args)
            } else {
                Range::full(ty)
            };
            let (folded, traits) = self.examine(operator, args);
            let pinned = range.single().filter(|_| operator.info().hazard == Hazard::Total);
            if let Some(value) = folded.or(pinned.map(|it| Const::integer(ty, it))) {
                if !is_test {
                    self.explain_folding(id, value);
                }
                return Form::Known(self.literal(value));
            }
            match (step < REWRITE_DEPTH)
                .then(|| self.apply_a_rule(id, operation, traits, ty, is_test))
                .flatten()
            {
                Some(Form::Computed(next, _)) => operation = self.as_sum(next),
                Some(known) => return known,
                None => return Form::Computed(operation, range),
            }
        }
        unreachable!("no rule applies after the last step")
    }

    /// The result, if all operands are known, and the traits of the first two.
    #[inline]
    fn examine(&self, operator: Operator, args: &[Number]) -> (Option<Const>, [Traits; 2]) {
        let (mut values, mut known, mut traits) = ([Const::int(0); 3], 0, [Traits::NONE; 3]);
        for (index, &arg) in args.iter().enumerate() {
            let origin = self.numbers.computation(arg).map_or(Traits::NONE, |it| Traits::computed_by(it.0));
            traits[index] = origin | Traits::of_type(self.numbers.ty(arg));
            if let Some(value) = self.knowledge.value(&self.numbers, arg) {
                (values[index], known) = (value, known + 1);
                traits[index] = traits[index] | Traits::of_constant(value);
            }
        }
        let repeated = if args.get(1) == Some(&args[0]) { Traits::REPEATED } else { Traits::NONE };
        let folded = (known == args.len()).then(|| eval::fold(operator, &values[..known])).flatten();
        (folded, [traits[0], traits[1] | repeated])
    }

    /// Whether `number` was computed in this block, for one reader.
    pub(super) fn is_private_to_block(&self, number: Number) -> bool {
        let node = &self.numbers.nodes[number];
        node.readers <= 1 && matches!(node.origin, Origin::Computed(_, block) if block == self.block)
    }

    fn apply_a_rule(
        &mut self,
        id: QuadId,
        operation: Operation,
        traits: [Traits; 2],
        ty: Type,
        is_test: bool,
    ) -> Option<Form> {
        let args = operation.args();
        for rule in rules::for_operator(operation.operator()?).iter().filter(|rule| rule.admits(traits)) {
            let mut found = Match::default();
            if (if rule.needs_ranges { self.jobs.ranges } else { self.jobs.algebra })
                && rule
                    .operands
                    .iter()
                    .zip(args)
                    .all(|(pattern, &arg)| self.matches(pattern, arg, &mut found))
                && rule.holds(&Matched(self, &found.bindings))
                && self.is_worthwhile(rule, &found, ty, is_test)
            {
                self.cx.explain(self.func, id, |show| {
                    format!("`{}` is simplified by the rule `{}`", show.quad(id), rule.text)
                });
                self.cx.count("rules applied", 1);
                return Some(self.build(id, &rule.result, &found.bindings, ty));
            }
        }
        None
    }

    fn matches(&self, pattern: &Tree, number: Number, found: &mut Match) -> bool {
        let value = || self.knowledge.value(&self.numbers, number);
        match pattern {
            Tree::Variable(variable) => {
                variable.accepts(self.numbers.ty(number))
                    && (!variable.is_constant() || value().is_some())
                    && *found.bindings[variable.slot()].get_or_insert(number) == number
            }
            Tree::Apply(operator, operands) => {
                self.numbers.computation(number).is_some_and(|(actual, args)| {
                    found.is_shared |= self.numbers.nodes[number].readers > 1;
                    found.is_distant |= !self.is_private_to_block(number);
                    actual == *operator
                        && operands.iter().zip(args).all(|(it, &arg)| self.matches(it, arg, found))
                })
            }
            literal => value().is_some_and(|value| literal.is_literal(value)),
        }
    }

    /// Whether the rule's result can be written here, and costs no more than what it replaces.
    fn is_worthwhile(&self, rule: &Rule, found: &Match, ty: Type, is_test: bool) -> bool {
        let (costs, matched) = (self.cx.costs(), Matched(self, &found.bindings));
        let has = |operator: Operator| {
            let by_negating = |negated| is_test && costs.operators.contains(negated);
            costs.operators.contains(operator)
                || is_test && operator == Operator::Not
                || operator.negated(Type::INT).is_some_and(by_negating)
        };
        let stays_a_test = match &rule.result {
            Tree::Apply(operator, _) if is_test && rule.new_operations > 0 => {
                operator.is_comparison() || *operator == Operator::Not
            }
            _ => true,
        };
        let leaves = || rule.leaves.iter().filter_map(|variable| found.bindings[variable.slot()]);
        // Reaching past a value that stays would keep its operand alive beside it. That is not free on every
        // target, and anywhere costs a copy if the operand is about to be assigned again.
        let pays = match rule.new_operations {
            0 => true,
            1 => {
                !found.is_shared || costs.is_keeping_free() && !leaves().any(|leaf| self.is_reassigned(leaf))
            }
            _ => !found.is_distant,
        };
        pays && stays_a_test
            && rule.operators.iter().all(|&operator| has(operator))
            && leaves().all(|leaf| self.is_at_hand(leaf))
            && rule.result.is_well_typed(&matched, ty)
    }

    /// Makes `tree`, of type `ty`. Operations inside it become new quads before `id`.
    fn build(&mut self, id: QuadId, tree: &Tree, bindings: &Bindings<Number>, ty: Type) -> Form {
        if let Some(value) = tree.constant(&Matched(self, bindings), ty) {
            return Form::Known(self.literal(value));
        }
        let (operator, operands) = match tree {
            Tree::Apply(operator, operands) => (*operator, operands),
            Tree::Variable(variable) => {
                return Form::Known(bindings[variable.slot()].expect("the pattern bound it"));
            }
            _ => unreachable!("every other tree is constant"),
        };
        let mut args = SmallVec::<[Number; 3]>::new();
        for (index, operand) in operands.iter().enumerate() {
            let ty = tree.operand_type(index, &Matched(self, bindings), ty);
            args.push(match self.build(id, operand, bindings, ty) {
                Form::Known(number) => number,
                Form::Computed(inner, _) => self.insert_before(id, inner, ty),
            });
        }
        Form::Computed(Operation::compute(operator, &args), Range::full(ty))
    }

    fn insert_before(&mut self, id: QuadId, operation: Operation, ty: Type) -> Number {
        let number = self.numbers.result(operation, ty, self.block);
        if !self.is_at_hand(number) {
            let (op, operands) = self.spell(operation);
            let temporary = self.func.add_reg(ty);
            self.func.insert(Place::Before(id), op, &[temporary], &operands);
            self.assign(temporary, number);
        }
        number
    }
}

/// A rule's variables, as one match bound them.
struct Matched<'w, 'a, 'm>(&'w Walk<'a, 'm>, &'w Bindings<Number>);

impl Matched<'_, '_, '_> {
    #[inline]
    fn number(&self, variable: Variable) -> Number {
        self.1[variable.slot()].expect("the pattern bound it")
    }
}

impl Variables for Matched<'_, '_, '_> {
    #[inline]
    fn ty(&self, variable: Variable) -> Type {
        self.0.numbers.ty(self.number(variable))
    }

    #[inline]
    fn range(&self, variable: Variable) -> Range {
        self.0.knowledge.range(&self.0.numbers, self.number(variable))
    }

    #[inline]
    fn value(&self, variable: Variable) -> Option<Const> {
        self.0.knowledge.value(&self.0.numbers, self.number(variable))
    }
}
