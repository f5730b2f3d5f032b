//! Value numbers: one for each literal, each distinct operation on numbers, and each value of unknown origin.

use cranelift_entity::entity_impl;
use quad_ir::{Block, Const, Function, Op, Operand, Operator, PrimaryMap, Type};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::analysis::OperationIndex;
use crate::{Budget, Context};

/// A value, whichever registers hold it. Its type is that of the register that it is read from, and any other that
/// holds it has that type or a wider one. So a cast gives a number of its own: a [view](Origin::View).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Number(u32);
entity_impl!(Number, "number");

/// An operation on at most three numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Operation {
    pub(super) op: Op,
    slots: [Number; 3],
    arity: u8,
}

impl std::hash::Hash for Operation {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        let [a, b, c] = self.slots.map(|number| u64::from(number.0));
        match self.op {
            Op::Compute(operator) => state.write_u64(c << 8 | operator as u64),
            op => (op, c).hash(state),
        }
        state.write_u64(a << 32 | b);
    }
}

impl Operation {
    #[inline]
    pub(super) fn new(op: Op, args: &[Number]) -> Operation {
        let slots = std::array::from_fn(|index| args.get(index).copied().unwrap_or(Number(0)));
        Operation { op, slots, arity: args.len() as u8 }
    }

    #[inline]
    pub(super) fn compute(operator: Operator, args: &[Number]) -> Operation {
        Operation::new(Op::Compute(operator), args)
    }

    #[inline]
    pub(super) fn args(&self) -> &[Number] {
        &self.slots[..self.arity.into()]
    }

    #[inline]
    pub(super) fn operator(&self) -> Option<Operator> {
        if let Op::Compute(operator) = self.op { Some(operator) } else { None }
    }

    /// The operand that was numbered last.
    #[inline]
    fn newest(&self) -> usize {
        let [a, b, c] = self.slots;
        a.max(b).max(c).0 as usize
    }

    /// The same operation with the lesser number first, where the order can be chosen.
    #[inline]
    fn canonical(self) -> Operation {
        let is_descending = self.arity == 2 && self.slots[0] > self.slots[1];
        is_descending.then(|| self.swapped()).flatten().unwrap_or(self)
    }

    /// The same operation with its two operands exchanged, if there is one.
    #[inline]
    pub(super) fn swapped(&self) -> Option<Operation> {
        Some(Operation::compute(self.operator()?.swapped()?, &[self.slots[1], self.slots[0]]))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Origin {
    Unknown,
    Literal(Const),
    /// With the block where it was last computed.
    Computed(Operation, Block),
    /// The same reference as this number, which is no view, with another type.
    View(Number),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub(super) origin: Origin,
    pub(super) ty: Type,
    /// About how many operands read it. This guides rewriting, and no result depends on it being exact.
    pub(super) readers: u32,
}

impl Node {
    #[inline]
    fn new(origin: Origin, ty: Type) -> Node {
        Node { origin, ty, readers: 0 }
    }

    #[inline]
    fn key(&self) -> Option<Operation> {
        if let Origin::Computed(operation, _) = self.origin { Some(operation.canonical()) } else { None }
    }
}

pub(super) struct Numbers {
    pub(super) nodes: PrimaryMap<Number, Node>,
    /// The literals that were seen lately, and those before them. One that is forgotten gets a new number,
    /// which only hides that two operations are the same.
    literals: FxHashMap<Operand, Number>,
    older_literals: FxHashMap<Operand, Number>,
    /// For both tables together. Each then still fits in the cache.
    budget: Budget,
    operations: OperationIndex<Number>,
}

impl Numbers {
    pub(super) fn new(func: &Function, cx: &Context<'_>, expected: usize) -> Numbers {
        Numbers {
            nodes: PrimaryMap::with_capacity(expected + expected / 4),
            literals: FxHashMap::with_capacity_and_hasher((func.quad_count() / 8).min(256), FxBuildHasher),
            older_literals: FxHashMap::default(),
            budget: cx
                .budget(56_000, "an operation on a literal is reused only if that literal was seen lately"),
            operations: OperationIndex::new(expected),
        }
    }

    #[inline]
    pub(super) fn unknown(&mut self, ty: Type) -> Number {
        self.nodes.push(Node::new(Origin::Unknown, ty))
    }

    /// A new number for the same reference as `number`, with the type `ty`.
    pub(super) fn view(&mut self, number: Number, ty: Type) -> Number {
        self.nodes.push(Node::new(Origin::View(self.identity(number)), ty))
    }

    /// The number that all views of one reference share.
    #[inline]
    pub(super) fn identity(&self, number: Number) -> Number {
        if let Origin::View(identity) = self.nodes[number].origin { identity } else { number }
    }

    /// The number of a literal operand. Each `undef` is a value of its own, of which nothing is known.
    #[inline]
    pub(super) fn literal(&mut self, func: &Function, operand: Operand) -> Number {
        self.literals.get(&operand).copied().unwrap_or_else(|| self.unfamiliar_literal(func, operand))
    }

    fn unfamiliar_literal(&mut self, func: &Function, operand: Operand) -> Number {
        let Some(value) = func.constant(operand).filter(|value| !value.is_undef()) else {
            return self.unknown(func.type_of(operand));
        };
        let known = self.older_literals.get(&operand).copied();
        let number = known.unwrap_or_else(|| self.nodes.push(Node::new(Origin::Literal(value), value.ty())));
        if self.literals.len() >= self.budget.left() / 2 {
            _ = self.budget.allows(self.literals.len() + self.older_literals.len() + 1);
            std::mem::swap(&mut self.literals, &mut self.older_literals);
            self.literals.clear();
        }
        self.literals.insert(operand, number);
        number
    }

    /// The number of the result of `operation`, which `block` computes.
    #[inline]
    pub(super) fn result(&mut self, operation: Operation, ty: Type, block: Block) -> Number {
        let origin = Origin::Computed(operation, block);
        if let Some(number) = self.find(operation) {
            self.nodes[number].origin = origin;
            return number;
        }
        let number = self.nodes.push(Node::new(origin, ty));
        self.operations.insert(operation.newest(), operation.canonical(), number);
        number
    }

    /// The number of the result of `operation`, if it has one.
    #[inline]
    pub(super) fn find(&self, operation: Operation) -> Option<Number> {
        let key = operation.canonical();
        self.operations.find(key.newest(), key, |number| self.nodes[number].key() == Some(key))
    }

    #[inline]
    pub(super) fn ty(&self, number: Number) -> Type {
        self.nodes[number].ty
    }

    #[inline]
    pub(super) fn constant(&self, number: Number) -> Option<Const> {
        if let Origin::Literal(value) = self.nodes[number].origin { Some(value) } else { None }
    }

    /// The operator and operands that gave `number`, if an operator did.
    #[inline]
    pub(super) fn computation(&self, number: Number) -> Option<(Operator, &[Number])> {
        match &self.nodes[number].origin {
            Origin::Computed(operation, _) => Some((operation.operator()?, operation.args())),
            _ => None,
        }
    }
}
