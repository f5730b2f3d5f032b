//! Points-to analysis: the objects that each reference may point into. It follows the flow of control, and does not
//! tell the cells or fields of one object apart.
//!
//! All objects that one quad allocates count as one, so a store adds to what an object may hold and removes
//! nothing. One more object, *outside*, stands for all that this call of the function did not allocate. What is
//! passed to a call or stored in a global *escapes*: outside holds it, and any later call may store anything that
//! outside holds into it.

use quad_ir::{Family, Function, Op, Operand, Operator, Quad, QuadId, Reg, SecondaryMap, Type};

use crate::dataflow::{BitSet, Dataflow, Direction};

/// The analysis. A fact is a set of objects for each object, and then for each of [`PointsTo::pointers`].
#[derive(Clone, Debug)]
pub struct PointsTo {
    /// The quad that allocates each object, in order of identifiers. The first object is outside, and has none.
    pub objects: Vec<Option<QuadId>>,
    /// The registers that hold references.
    pub pointers: Vec<Reg>,
    rows: SecondaryMap<Reg, Option<usize>>,
}

const OUTSIDE: usize = 0;

fn is_pointer(ty: Type) -> bool {
    ty.is_ref() || ty.as_managed().is_some_and(|it| it.family == Family::Object)
}

impl PointsTo {
    /// The problem for `func`.
    pub fn new(func: &Function) -> PointsTo {
        let sites =
            func.all_quads().filter(|quad| matches!(quad.op, Op::Alloc | Op::New(_) | Op::NewArray(..)));
        let mut objects: Vec<_> = sites.map(|quad| Some(quad.id)).chain([None]).collect();
        objects.sort_unstable();
        let pointers: Vec<Reg> = func.regs().filter(|&reg| is_pointer(func.type_of(reg))).collect();
        let mut rows = SecondaryMap::new();
        pointers.iter().enumerate().for_each(|(index, &reg)| rows[reg] = Some(objects.len() + index));
        PointsTo { objects, pointers, rows }
    }

    /// The objects that any of `operands` may point into, by `fact`.
    pub fn targets(&self, fact: &[BitSet], operands: &[Operand]) -> BitSet {
        self.union(fact, operands.iter().filter_map(|operand| self.rows[operand.reg()?]))
    }

    fn union(&self, fact: &[BitSet], rows: impl Iterator<Item = usize>) -> BitSet {
        let mut union = BitSet::empty(self.objects.len());
        rows.for_each(|row| _ = union.union_with(&fact[row]));
        union
    }

    /// Outside gets `given`. It can follow every reference that it has, and store any of them anywhere.
    fn escape(&self, fact: &mut [BitSet], given: &BitSet) {
        let mut escaped = fact[OUTSIDE].clone();
        escaped.union_with(given);
        while escaped.union_with(&self.union(fact, escaped.iter())) {}
        escaped.iter().for_each(|object| _ = fact[object].union_with(&escaped));
    }
}

impl Dataflow for PointsTo {
    type Fact = Vec<BitSet>;
    const DIRECTION: Direction = Direction::Forward;
    const HAS_FINITE_HEIGHT: bool = true;

    fn bottom(&self, _: &Function) -> Vec<BitSet> {
        vec![BitSet::empty(self.objects.len()); self.objects.len() + self.pointers.len()]
    }

    fn boundary(&self, func: &Function) -> Vec<BitSet> {
        let mut fact = self.bottom(func);
        let given = func.params().iter().filter_map(|&param| self.rows[param]);
        given.chain([OUTSIDE]).for_each(|row| fact[row].insert(OUTSIDE));
        fact
    }

    fn join(&self, fact: &mut Vec<BitSet>, other: &Vec<BitSet>) -> bool {
        fact.iter_mut().zip(other).fold(false, |has_changed, (set, more)| set.union_with(more) | has_changed)
    }

    fn transfer(&self, _: &Function, quad: Quad<'_>, fact: &mut Vec<BitSet>) {
        let result = match quad.op {
            Op::Copy | Op::Cast(..) | Op::Compute(Operator::Offset | Operator::Select) => {
                self.targets(fact, quad.operands)
            }
            Op::Alloc | Op::New(_) | Op::NewArray(..) => {
                let (object, held) = (
                    self.objects.partition_point(|&it| it < Some(quad.id)),
                    self.targets(fact, quad.operands),
                );
                fact[object].union_with(&held);
                let mut only = BitSet::empty(self.objects.len());
                only.insert(object);
                only
            }
            Op::Load | Op::GetField(_) | Op::GetElement(_) => {
                self.union(fact, self.targets(fact, &quad.operands[..1]).iter())
            }
            Op::Store | Op::SetField(_) | Op::SetElement(_) => {
                let stored = self.targets(fact, &quad.operands[1..]);
                let objects = self.targets(fact, &quad.operands[..1]);
                return objects.iter().for_each(|object| _ = fact[object].union_with(&stored));
            }
            Op::Call(_)
            | Op::Intrinsic(_)
            | Op::GetGlobal(_)
            | Op::SetGlobal(_)
            | Op::DataRef(_)
            | Op::Throw(..)
            | Op::Caught(_) => {
                let given = self.targets(fact, quad.operands);
                self.escape(fact, &given);
                fact[OUTSIDE].clone()
            }
            _ => return,
        };
        quad.defs.iter().filter_map(|reg| self.rows[*reg]).for_each(|row| fact[row].clone_from(&result));
    }
}
