//! Loads, stores and other effects: the walk remembers which number each location holds.

use quad_ir::{Effects, Op, Operator, QuadId, Reg, Type};
use smallvec::SmallVec;

use super::numbers::Number;
use super::walk::Walk;
use crate::analysis::{Footprint, Location, Range, Term};

impl Walk<'_, '_> {
    pub(super) fn term(&self, number: Number) -> Term {
        let integer = |number| self.numbers.constant(number)?.as_integer();
        let sum = match self.numbers.computation(number) {
            Some((Operator::Add | Operator::Offset, &[base, step])) if integer(base).is_none() => {
                integer(step).filter(|step| step.unsigned_abs() < Term::LIMIT).map(|step| (base, step))
            }
            _ => None,
        };
        match (integer(number), sum.unwrap_or((number, 0))) {
            (Some(plus), _) => Term { name: None, plus },
            (None, (base, plus)) => Term { name: Some(self.numbers.identity(base).as_u32()), plus },
        }
    }

    #[inline]
    pub(super) fn location(&self, id: QuadId, args: &[Number]) -> Option<Location> {
        let term = |index: usize| self.term(args[index]);
        Location::of(self.func, self.cx.decls(), &self.regions, self.func.quad(id), term)
            .filter(|_| self.jobs.gvn)
    }

    /// Moves a literal that is added to a linear address into the access's offset, if the sum cannot wrap:
    /// the address is not negative, or an access has already reached that far from it. Gives the new address.
    #[inline]
    pub(super) fn fold_offset(&mut self, id: QuadId, mut address: Number) -> Number {
        let op = self.func.op(id);
        let (Op::LinearLoad(mut access) | Op::LinearStore(mut access)) = op else { return address };
        if let Some((Operator::Add, &[base, step])) = self.numbers.computation(address)
            && let Some(step) =
                self.numbers.constant(step).and_then(|step| u32::try_from(step.as_integer()?).ok())
            && let Some(offset) = access.offset.checked_add(step)
            && (self.knowledge.range(&self.numbers, base).lo >= 0 || self.reached.get(base) > step)
            && self.jobs.ranges
            && self.is_at_hand(base)
            && (self.numbers.nodes[address].readers <= 1
                || self.numbers.nodes[base].readers > 1 && !self.is_reassigned(base))
        {
            self.cx.explain(self.func, id, |show| {
                format!("adding {step} to the address of `{}` cannot wrap; made an offset", show.quad(id))
            });
            self.cx.count("offsets folded", 1);
            (address, access.offset) = (base, offset);
            let is_load = matches!(op, Op::LinearLoad(_));
            self.func.set_op(id, if is_load { Op::LinearLoad(access) } else { Op::LinearStore(access) });
            let operand = self.operand(base);
            self.func.set_operand(id, 0, operand);
        }
        let end = access.offset.saturating_add(access.width.bytes());
        if end > self.reached.get(address) {
            self.reached.set(address, end);
        }
        address
    }

    pub(super) fn visit_load(&mut self, id: QuadId, target: Reg, args: &[Number], effects: Effects) {
        let Some(location) = self.location(id, args) else { return self.visit_effect(id, args, effects) };
        let ty = self.func.type_of(target);
        let range = self.loaded_range(self.func.op(id), ty);
        // A narrow location holds only the low bits of its number, which may not be all that there are.
        let is_whole = |&held: &Number| {
            self.fits(held, target) && self.knowledge.range(&self.numbers, held).is_within(range)
        };
        match self.memory.get(&location).filter(is_whole) {
            Some(held) => self.reuse(id, target, held),
            None => {
                let number = self.assign_unknown(target);
                self.knowledge.narrow(&self.numbers, number, range);
                self.memory.insert(&location, number, &self.memory_budget);
                self.note_origin(number, id);
            }
        }
    }

    /// What a load may give as a `ty`.
    #[inline]
    pub(super) fn loaded_range(&self, op: Op, ty: Type) -> Range {
        match op {
            Op::LinearLoad(access) => Range::loaded(access.width, access.signed, ty),
            Op::GetField(member) | Op::GetElement(member)
                if let Some(width) = self.cx.decls().field(member).packing =>
            {
                Range::loaded(width, member.signed, ty)
            }
            _ => Range::full(ty),
        }
    }

    /// Handles any quad whose results are unknown.
    pub(super) fn visit_effect(&mut self, id: QuadId, args: &[Number], effects: Effects) {
        if effects.intersects(Effects::WRITES) {
            let args = &self.narrow_stored_value(id, args);
            let stored = self.location(id, args).zip(args.last().copied());
            if stored.is_some_and(|(location, value)| self.memory.get(&location) == Some(value)) {
                self.cx.explain(self.func, id, |show| {
                    format!("`{}` stores what is there already; removed", show.quad(id))
                });
                self.cx.count("stores removed", 1);
                self.func.unguard(id);
                return self.func.remove(id);
            }
            let at = stored.map(|(location, _)| location);
            self.memory.forget(&Footprint::written(
                self.func,
                &self.regions,
                self.func.quad(id),
                effects,
                at,
            ));
            if let Some((location, value)) = stored {
                self.memory.insert(&location, value, &self.memory_budget);
            }
        }
        for index in 0..self.func.quad(id).defs.len() {
            self.assign_unknown(self.func.quad(id).defs[index]);
        }
    }

    /// A narrow store needs no mask or conversion that leaves its bits as they are.
    fn narrow_stored_value(&mut self, id: QuadId, args: &[Number]) -> SmallVec<[Number; 4]> {
        let mut args = SmallVec::from_slice(args);
        let (width, is_linear) = match self.func.op(id) {
            Op::LinearStore(access) => (Some(access.width), true),
            op => (op.member().and_then(|member| self.cx.decls().field(member).packing), false),
        };
        let Some(bits) = width.filter(|_| self.jobs.algebra).map(|it| it.bytes() * 8) else { return args };
        let last = args.len() - 1;
        let keeps =
            |mask| self.numbers.constant(mask).is_some_and(|mask| mask.bits().trailing_ones() >= bits);
        let inner = match self.numbers.computation(args[last]) {
            Some((Operator::And, &[inner, mask])) if keeps(mask) => inner,
            Some((Operator::Extend8, &[inner])) if bits <= 8 => inner,
            Some((Operator::Extend16, &[inner])) if bits <= 16 => inner,
            Some((Operator::Extend32 | Operator::ToInt | Operator::ToLong | Operator::ToUlong, &[inner]))
                if is_linear && bits <= 32 && self.numbers.ty(inner).is_integer() =>
            {
                inner
            }
            Some((Operator::Bitcast, &[inner])) if self.numbers.ty(inner).bits() == Some(bits) => inner,
            _ => return args,
        };
        if self.numbers.nodes[args[last]].readers <= 1 && self.is_at_hand(inner) {
            self.cx.explain(self.func, id, |_| {
                "the stored bits are the same without the last operation; skipped it".into()
            });
            let operand = self.operand(inner);
            self.func.set_operand(id, last, operand);
            args[last] = inner;
        }
        args
    }
}
