//! Quads on objects: drops the checks that cannot fail, reuses values, and learns from each quad that succeeds.
//!
//! ```text
//! x = p.f            =>    x = p.f
//! if p == null goto L
//! q = p as Point           q = p as Point, unchecked
//! ```
//!
//! An access that has not failed shows that its reference is not null and that its index is in bounds, and a cast
//! shows a type. Neither can change afterwards. What a guarded quad shows holds only along the normal edge of its
//! `catch`, so it is recorded when the walk comes there.

use quad_ir::{Block, Const, Effects, Member, OnFailure, Op, Operator, QuadId, Reg, Type, TypeId};

use super::numbers::{Number, Operation};
use super::references::Fresh;
use super::walk::Walk;
use crate::analysis::{Footprint, Location, Range, Term};

/// How many fields or elements of a new object are remembered. More would crowd out what is known of others.
const PARTS: usize = 16;

const NATURAL: Range = Range { lo: 0, hi: i32::MAX as i64 };

impl Walk<'_, '_> {
    pub(super) fn visit_object(&mut self, id: QuadId, args: &[Number]) {
        let (op, target) = (self.func.op(id), self.func.quad(id).def());
        if let (Op::Cast(ty, _), Some(target)) = (op, target)
            && self.reuse_cast(id, target, args[0], ty)
        {
            return;
        }
        let checks = self.func.effects(self.func.quad(id), self.cx.decls());
        if self.jobs.checks && checks.intersects(Effects::MAY_LEAVE) && self.cannot_fail(op, args) {
            self.cx.explain(self.func, id, |show| format!("`{}` cannot fail here; unchecked", show.quad(id)));
            self.cx.count("checks removed", 1);
            self.func.set_on_failure(id, OnFailure::Fault);
        }
        let effects = self.cx.effects(self.func, self.func.quad(id));
        if effects.contains(Effects::MAY_THROW) && self.func.is_guarded(id) {
            let at = self.location(id, args);
            self.memory.forget(&Footprint::written(
                self.func,
                &self.regions,
                self.func.quad(id),
                effects,
                at,
            ));
            target.map(|target| self.assign_unknown(target));
            self.references.guarded.insert(id, args.into());
            return;
        }
        self.func.unguard(id);
        // What a read shows by succeeding is no reason to remove it, so its number comes first.
        let is_read = matches!(op, Op::GetField(_) | Op::GetElement(_) | Op::Length(_));
        let part =
            (is_read && !effects.contains(Effects::READS_OBJECTS)).then(|| self.immutable_part(op, args));
        self.learn_from_success(op, args);
        match (op, target) {
            (Op::Test(ty), Some(target)) => self.visit_test(id, target, args[0], ty),
            (Op::Cast(..), Some(target)) => self.assign(target, args[0]),
            (Op::New(_) | Op::NewArray(..), Some(target)) => self.allocate(op, target, args),
            (_, Some(target)) if let Some(part) = part => self.reuse(id, target, part),
            (_, Some(target)) => self.visit_load(id, target, args, effects),
            (_, None) => self.visit_effect(id, args, effects),
        }
    }

    /// Records what the quad that `source` guards has done, if this block is reached only when it succeeds.
    #[inline]
    pub(super) fn resume_guarded(&mut self, source: Option<Block>) {
        if !self.references.guarded.is_empty()
            && let Some(source) = source.filter(|&it| self.func.successors(it)[0] == self.block)
            && !self.func.handlers(source).contains(&self.block)
            && let Some(id) = self.func.previous_quad(self.func.terminator(source).id)
            && let Some(args) = self.references.guarded.remove(&id)
        {
            let op = self.func.op(id);
            self.learn_from_success(op, &args);
            match (self.location(id, &args), self.func.quad(id).def()) {
                (Some(location), target) => {
                    let held = target.map_or(args.last().copied(), |target| self.renaming.get(target));
                    held.inspect(|&held| self.memory.insert(&location, held, &self.memory_budget));
                }
                (None, Some(target)) => match op {
                    Op::Cast(..) => self.assign(target, args[0]),
                    Op::NewArray(..) => self.allocate(op, target, &args),
                    _ if op.member().is_some_and(|it| self.cx.decls().field(it).is_mutable) => {}
                    _ => {
                        let number = self.immutable_part(op, &args);
                        self.assign(target, number);
                    }
                },
                (None, None) => {}
            }
        }
    }

    /// Makes a cast a copy of an earlier one, and says so, or else has it start from the narrowest there is.
    fn reuse_cast(&mut self, id: QuadId, target: Reg, given: Number, wanted: Type) -> bool {
        if !self.jobs.checks && !self.jobs.gvn {
            return false;
        }
        let (decls, narrowest) = (self.cx.decls(), self.narrowest(given));
        let mut candidates = [Some(given), narrowest].into_iter().flatten().filter(|&it| self.is_at_hand(it));
        let is_within = |number, ty| decls.is_subtype(self.numbers.ty(number), ty);
        if self.is_of_type(given, wanted) == Some(true)
            && let Some(same) = candidates.find(|&it| self.fits(it, target))
        {
            self.replace_reusing(id, target, same);
            return true;
        }
        // A null check is all that is left of it.
        if let Some(view) = narrowest.filter(|&it| is_within(it, wanted.with_null(true)))
            && is_within(view, self.numbers.ty(given))
            && !is_within(given, wanted.with_null(true))
        {
            let (old, new) = (self.func.quad(id).operands[0], self.operand(view));
            self.explain_replacement(id, old, new);
            self.func.set_operand(id, 0, new);
        }
        false
    }

    fn cannot_fail(&mut self, op: Op, args: &[Number]) -> bool {
        match op {
            Op::Cast(ty, _) => self.is_of_type(args[0], ty) == Some(true),
            Op::NewArray(..) => self.knowledge.range(&self.numbers, args[1]).lo >= 0,
            _ if self.known_type(args[0]).is_nullable() => false,
            Op::GetElement(_) | Op::SetElement(_) => {
                let (index, length) = (args[1], self.length(args[0]));
                let [indices, lengths] = [index, length].map(|it| self.knowledge.range(&self.numbers, it));
                let is =
                    |test| self.knowledge.ordering_says(&self.numbers, test, index, length) == Some(true);
                is(Operator::Ult) || indices.lo >= 0 && (indices.hi < lengths.lo || is(Operator::Lt))
            }
            _ => true,
        }
    }

    fn learn_from_success(&mut self, op: Op, args: &[Number]) {
        match op {
            Op::New(_) | Op::Test(_) => {}
            Op::NewArray(..) => self.knowledge.narrow(&self.numbers, args[1], NATURAL),
            Op::Cast(ty, _) => {
                self.learn_type(args[0], self.known_type(args[0]));
                self.learn_type(args[0], ty);
            }
            Op::GetElement(_) | Op::SetElement(_) => {
                self.learn_not_null(args[0]);
                let pair = [args[1], self.length(args[0])];
                for test in [Operator::Ult, Operator::Lt] {
                    self.knowledge.assume_test(&self.numbers, test, pair, true);
                }
            }
            _ => self.learn_not_null(args[0]),
        }
    }

    fn visit_test(&mut self, id: QuadId, target: Reg, tested: Number, ty: Type) {
        match self.is_of_type(tested, ty).filter(|_| self.jobs.checks).map(Const::bool) {
            Some(outcome) => {
                self.explain_folding(id, outcome);
                let number = self.literal(outcome);
                self.replace_with(id, target, number);
            }
            None => self.compute(id, target, Operation::new(Op::Test(ty), &[self.numbers.identity(tested)])),
        }
    }

    /// The number of the length of an array, which need not be at hand.
    fn length(&mut self, array: Number) -> Number {
        let array = self.numbers.identity(array);
        let given = self.references.fresh.get(&array).and_then(|fresh| fresh.length);
        let operation = Operation::new(Op::Length(OnFailure::Fault), &[array]);
        let length = given.unwrap_or_else(|| self.numbers.result(operation, Type::INT, self.block));
        self.knowledge.narrow(&self.numbers, length, NATURAL);
        length
    }

    /// The number of what a quad reads that never changes: a length, or an immutable field or element.
    fn immutable_part(&mut self, op: Op, args: &[Number]) -> Number {
        let Some(member) = op.member() else { return self.length(args[0]) };
        let (decls, object) = (self.cx.decls(), self.numbers.identity(args[0]));
        let ty = decls.read_type(member, self.numbers.ty(args[0]));
        let range = self.loaded_range(op, ty);
        let position = match args.get(1) {
            Some(&index) => self.knowledge.range(&self.numbers, index).single(),
            None => Some(member.index.into()),
        };
        let fresh = self.references.fresh.get(&object).zip(position);
        let given = fresh.and_then(|(fresh, at)| fresh.parts.get(usize::try_from(at).ok()?).copied());
        // An access to the wrong type of object faults, and may find a part of any type.
        let is_whole = |&part: &Number| {
            decls.common_supertype(self.numbers.ty(part), ty).is_some()
                && self.knowledge.range(&self.numbers, part).is_within(range)
        };
        if let Some(part) = given.filter(is_whole) {
            return part;
        }
        let read =
            Op::GetField(Member { owner: decls.declarer(member), on_failure: OnFailure::Fault, ..member });
        let operands = [object, args[args.len() - 1]];
        let number = self.numbers.result(Operation::new(read, &operands[..args.len()]), ty, self.block);
        self.knowledge.narrow(&self.numbers, number, range);
        number
    }

    fn allocate(&mut self, op: Op, target: Reg, args: &[Number]) {
        let (decls, object) = (self.cx.decls(), self.assign_unknown(target));
        let (ty, parts, length) = match op {
            Op::NewArray(ty, _) => (ty, &[][..], Some(args[1])),
            Op::New(ty) => {
                let is_array = matches!(decls.types[ty].shape, quad_ir::Shape::Array(_));
                let length = is_array.then(|| self.literal(Const::int(args.len() as i32)));
                (ty, &args[..args.len().min(PARTS)], length)
            }
            _ => unreachable!("no other quad allocates an object"),
        };
        self.learn_type(object, decls.reference_to(ty, false));
        self.references.fresh.insert(object, Fresh { ty, parts: parts.into(), length });
        if self.jobs.gvn {
            self.remember_parts(object, ty, parts, length.is_some());
        }
    }

    /// Records what the mutable fields or elements of a new object hold.
    fn remember_parts(&mut self, object: Number, owner: TypeId, parts: &[Number], is_array: bool) {
        for (position, &part) in (0u16..).zip(parts) {
            let index = if is_array { 0 } else { position };
            let member = Member { owner, index, signed: false, on_failure: OnFailure::Fault };
            let element = is_array.then_some(Term { name: None, plus: position.into() });
            if let Some(location) = Location::of_member(self.cx.decls(), member, object.as_u32(), element) {
                self.memory.insert(&location, part, &self.memory_budget);
            }
        }
    }
}
