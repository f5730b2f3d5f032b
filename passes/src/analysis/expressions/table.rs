//! The expression table: what a function computes, as written, and what makes each expression stale.
//!
//! Two quads compute the same [`Expression`] if they apply the same operation to the same registers and
//! literals, in either order where that does not matter. A load is an expression too, and a store computes
//! the load that would read it back. So are fields, elements, lengths, tests and casts, whatever they do on failure:
//! one that has succeeded would succeed again. Calls, intrinsics and allocations are never expressions. A quad
//! that a `catch` guards can reuse its expression but does not make it available, since its handlers get no value.

use cranelift_entity::entity_impl;
use cranelift_entity::packed_option::PackedOption;
use quad_ir::{
    Access, Declarations, Effects, EntityRef, Function, Member, OnFailure, Op, Operand, Quad, QuadId, Reg,
    Type,
};

use crate::analysis::{Footprint, Location, OperationIndex, Regions, Term};
use crate::{Analysis, Context};

/// A row of the expression table.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExprId(u32);
entity_impl!(ExprId, "expr");

/// The right-hand side of an assignment, in one canonical form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expression {
    /// The operation.
    pub op: Op,
    /// The type of the result.
    pub ty: Type,
    operands: [Operand; 3],
    arity: u8,
}

impl std::hash::Hash for Expression {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.op, self.operands).hash(state);
    }
}

impl Expression {
    /// The expression that `quad` computes or, if it is a store, makes known.
    #[inline]
    pub fn of(func: &Function, decls: &Declarations, quad: Quad<'_>) -> Option<Expression> {
        let result = || func.type_of(quad.defs[0]);
        let on_failure = OnFailure::Trap;
        let plain = |member| Member { owner: decls.declarer(member), on_failure, ..member };
        let whole = |member| Some(decls.field(member)).filter(|it| it.packing.is_none()).map(|it| it.ty);
        let (op, operands, ty) = match (quad.op, quad.operands) {
            (Op::Compute(_) | Op::Load | Op::GetGlobal(_) | Op::Test(_), operands) => {
                (quad.op, operands, result())
            }
            (Op::LinearLoad(access), address) => {
                (Op::LinearLoad(Access { align: 0, ..access }), address, result())
            }
            (Op::GetField(member), place) => (Op::GetField(plain(member)), place, result()),
            (Op::GetElement(member), place) => (Op::GetElement(plain(member)), place, result()),
            (Op::Length(_), array) => (Op::Length(on_failure), array, result()),
            (Op::Cast(ty, _), object) => (Op::Cast(ty, on_failure), object, result()),
            (Op::Store, [address @ .., value]) => {
                (Op::Load, address, func.type_of(address[0]).pointee().unwrap_or(func.type_of(*value)))
            }
            (Op::SetGlobal(global), _) => (Op::GetGlobal(global), &[][..], decls.globals[global].ty),
            (Op::SetField(member), [place @ .., _]) => (Op::GetField(plain(member)), place, whole(member)?),
            (Op::SetElement(member), [place @ .., _]) => {
                (Op::GetElement(plain(member)), place, whole(member)?)
            }
            // What a narrow store leaves is not its operand.
            (Op::LinearStore(access), [address @ .., value])
                if func.type_of(*value).bits() == Some(access.width.bytes() * 8) =>
            {
                (Op::LinearLoad(Access { align: 0, ..access }), address, func.type_of(*value))
            }
            _ => return None,
        };
        let unused = Operand::int(0);
        let (op, canonical) = match (op, operands) {
            (Op::Compute(operator), &[a, b]) => match operator.swapped() {
                Some(swapped) if b < a => (Op::Compute(swapped), [b, a, unused]),
                _ => (op, [a, b, unused]),
            },
            _ => (op, std::array::from_fn(|index| operands.get(index).copied().unwrap_or(unused))),
        };
        Some(Expression { op, ty, operands: canonical, arity: operands.len() as u8 })
    }

    /// What it reads.
    #[inline]
    pub fn operands(&self) -> &[Operand] {
        &self.operands[..self.arity.into()]
    }

    /// The registers that it reads.
    #[inline]
    pub fn regs(&self) -> impl Iterator<Item = Reg> + '_ {
        self.operands().iter().filter_map(|operand| operand.reg())
    }
}

/// Whether a quad that has succeeded would, with the same operands and state, only give the same results again.
#[inline]
pub(crate) fn is_repeatable(op: Op, effects: Effects) -> bool {
    effects.is_repeatable() || op.on_failure().is_some() && (effects - Effects::MAY_THROW).is_repeatable()
}

/// Every expression of a function, in order of first appearance.
#[derive(Clone, Debug)]
pub struct Expressions {
    rows: Vec<Row>,
    quads: Vec<QuadRow>,
    /// The locations of loads, and the footprints of writes, which rows point into.
    locations: Vec<Location>,
    footprints: Vec<Footprint>,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    expression: Expression,
    first: QuadId,
    occurrences: u32,
    location: u32,
}

#[derive(Clone, Copy, Debug)]
struct QuadRow {
    expression: PackedOption<ExprId>,
    /// The expression of a guarded quad.
    attempt: PackedOption<ExprId>,
    footprint: u32,
}

const NONE: u32 = u32::MAX;

impl Analysis for Expressions {
    fn compute(func: &Function, cx: &mut Context<'_>) -> Expressions {
        let regions = cx.analysis::<Regions>(func);
        let mut index = OperationIndex::new(func.reg_bound());
        let mut rows: Vec<Row> = Vec::with_capacity(func.quad_count());
        let (mut locations, mut footprints) = (Vec::new(), Vec::new());
        let mut quads = vec![
            QuadRow { expression: None.into(), attempt: None.into(), footprint: NONE };
            func.quad_bound()
        ];
        for quad in func.all_quads() {
            let effects = cx.effects(func, quad);
            let touches_state = effects.intersects(Effects::READS | Effects::WRITES);
            let term = |index| Term::of_register(func, quad, index);
            let location =
                touches_state.then(|| Location::of(func, cx.decls(), &regions, quad, term)).flatten();
            if effects.intersects(Effects::WRITES) {
                quads[quad.id.index()].footprint = footprints.len() as u32;
                footprints.push(Footprint::written(func, &regions, quad, effects, location));
            }
            if (location.is_some() || !touches_state && is_repeatable(quad.op, effects))
                && let Some(expression) = Expression::of(func, cx.decls(), quad)
            {
                let anchor = expression.regs().max().map_or(0, Reg::index);
                let is_it = |id: ExprId| rows[id.index()].expression == expression;
                let id = index.find(anchor, expression, is_it).unwrap_or_else(|| {
                    let (id, at) =
                        (ExprId::new(rows.len()), location.map_or(NONE, |_| locations.len() as u32));
                    locations.extend(location);
                    rows.push(Row { expression, first: quad.id, occurrences: 0, location: at });
                    index.insert(anchor, expression, id);
                    id
                });
                rows[id.index()].occurrences += 1;
                let row = &mut quads[quad.id.index()];
                *(if func.is_guarded(quad.id) { &mut row.attempt } else { &mut row.expression }) = id.into();
            }
        }
        Expressions { rows, quads, locations, footprints }
    }
}

impl Expressions {
    /// Every row.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = ExprId> + use<> {
        (0..self.rows.len()).map(ExprId::new)
    }

    /// How many rows there are.
    pub fn count(&self) -> usize {
        self.rows.len()
    }

    /// The expression in a row.
    #[inline]
    pub fn get(&self, id: ExprId) -> &Expression {
        &self.rows[id.index()].expression
    }

    /// The first quad that computes an expression, which may be a store.
    pub fn first(&self, id: ExprId) -> QuadId {
        self.rows[id.index()].first
    }

    /// Whether more than one quad computes an expression.
    #[inline]
    pub fn is_repeated(&self, id: ExprId) -> bool {
        self.rows[id.index()].occurrences > 1
    }

    /// What an expression reads, if it is a load. Its terms are named by registers.
    #[inline]
    pub fn location(&self, id: ExprId) -> Option<&Location> {
        self.locations.get(self.rows[id.index()].location as usize)
    }

    /// The expression that a quad computes or, if it is a store, makes known.
    #[inline]
    pub fn computed_by(&self, quad: QuadId) -> Option<ExprId> {
        self.quads.get(quad.index())?.expression.expand()
    }

    /// The same, or else the expression that a guarded quad computes if it succeeds.
    #[inline]
    pub fn attempted_by(&self, quad: QuadId) -> Option<ExprId> {
        let row = self.quads.get(quad.index())?;
        row.expression.expand().or(row.attempt.expand())
    }

    /// The state that a quad may write, if any.
    #[inline]
    pub fn written_by(&self, quad: QuadId) -> Option<&Footprint> {
        self.footprints.get(self.quads.get(quad.index())?.footprint as usize)
    }

    /// Whether `quad` assigns an operand of an expression or may write what it loads.
    pub fn is_killed_by(&self, id: ExprId, quad: Quad<'_>) -> bool {
        let overwrites = |(written, location): (&Footprint, _)| written.may_touch(location);
        self.get(id).regs().any(|reg| quad.defs.contains(&reg))
            || self.written_by(quad.id).zip(self.location(id)).is_some_and(overwrites)
    }
}
