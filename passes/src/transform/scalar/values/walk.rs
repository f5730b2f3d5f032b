//! The walk: numbers each quad's operands, simplifies it, and records what its registers then hold.

use std::rc::Rc;

use cranelift_entity::packed_option::PackedOption;
use quad_ir::{Block, Const, Effects, Function, Op, Operand, Operator, QuadId, Reg};

use smallvec::SmallVec;

use super::Values;
use super::census::Census;
use super::counters::Counters;
use super::edges::Edges;
use super::knowledge::Knowledge;
use super::numbers::{Number, Numbers, Operation};
use super::references::References;
use super::simplify::Form;
use crate::Context;
use crate::analysis::{
    Dominators, MemoryBudget, MemoryFacts, PhiPlacement, Range, Regions, Renaming, Scoped,
};

pub(super) struct Walk<'a, 'm> {
    pub(super) jobs: Values,
    pub(super) func: &'a mut Function,
    pub(super) cx: &'a mut Context<'m>,
    pub(super) numbers: Numbers,
    pub(super) knowledge: Knowledge,
    pub(super) references: References,
    pub(super) memory: MemoryFacts<Number>,
    pub(super) memory_budget: MemoryBudget,
    /// For each linear address, how many bytes from it an access has shown to exist.
    pub(super) reached: Scoped<Number, u32>,
    pub(super) regions: Rc<Regions>,
    pub(super) renaming: Renaming<Number>,
    /// For each number, the register to read it from, if that still holds it.
    holders: Scoped<Number, PackedOption<Reg>>,
    pub(super) census: Census,
    /// For remarks, a dominating quad that computed or loaded each number.
    origins: Scoped<Number, Option<QuadId>>,
    pub(super) block: Block,
}

pub(super) fn run(jobs: Values, func: &mut Function, cx: &mut Context<'_>) {
    let (dominators, placement) = (cx.analysis::<Dominators>(func), cx.analysis::<PhiPlacement>(func));
    let census = Census::new(func);
    let counters =
        if jobs.checks && census.has_elements { Counters::new(func, cx) } else { Counters::default() };
    let mut edges = Edges::new(func, cx, counters);
    let expected = func.quad_count() + placement.count() + placement.entry_regs().len();
    let mut walk = Walk {
        jobs,
        numbers: Numbers::new(func, cx, expected),
        knowledge: Knowledge::new(expected),
        references: References::new(),
        memory: MemoryFacts::default(),
        memory_budget: MemoryBudget::new(cx),
        reached: Scoped::new(0, 0),
        regions: cx.analysis(func),
        renaming: Renaming::new(func, cx, &placement),
        holders: Scoped::new(expected, None.into()),
        census,
        origins: Scoped::new(0, None),
        block: func.entry(),
        func,
        cx,
    };
    placement.entry_regs().iter().for_each(|&reg| _ = walk.assign_unknown(reg));

    for &block in dominators.preorder() {
        walk.block = block;
        walk.renaming.enter(block);
        walk.holders.enter(dominators.span(block));
        walk.reached.enter(dominators.span(block));
        walk.origins.enter(dominators.span(block));
        walk.knowledge.enter(dominators.span(block));
        walk.references.enter(dominators.span(block));
        if !edges.arrive(&mut walk) {
            continue;
        }
        let mut next = walk.func.first_quad(block);
        while let Some(id) = next {
            next = walk.func.next_quad(id);
            if next.is_some() {
                walk.visit(id);
            } else {
                let condition = walk.visit_terminator(id);
                edges.leave(&mut walk, condition);
            }
        }
    }
}

impl Walk<'_, '_> {
    /// The register that holds `number` here.
    #[inline]
    pub(super) fn holder(&self, number: Number) -> Option<Reg> {
        self.holders.get(number).expand().filter(|&reg| self.renaming.get(reg) == Some(number))
    }

    /// Whether a quad here can have `number` as an operand.
    #[inline]
    pub(super) fn is_at_hand(&self, number: Number) -> bool {
        self.numbers.constant(number).is_some() || self.holder(number).is_some()
    }

    /// Whether the register that holds `number` is assigned more than once.
    pub(super) fn is_reassigned(&self, number: Number) -> bool {
        self.holder(number).is_some_and(|reg| self.census.of(reg).assignments > 1)
    }

    /// The operand for a number that [is at hand](Walk::is_at_hand).
    #[inline]
    pub(super) fn operand(&mut self, number: Number) -> Operand {
        match self.numbers.constant(number) {
            Some(value) => self.func.literal(value),
            None => self.holder(number).expect("only numbers at hand become operands").into(),
        }
    }

    pub(super) fn literal(&mut self, value: Const) -> Number {
        let operand = self.func.literal(value);
        self.numbers.literal(self.func, operand)
    }

    #[inline]
    pub(super) fn assign(&mut self, reg: Reg, number: Number) {
        self.renaming.set(reg, number);
        let readers = &mut self.numbers.nodes[number].readers;
        *readers = readers.saturating_add(self.census.of(reg).reads);
        if self.holder(number).is_none() || !self.fits(number, reg) {
            self.hold(reg, number);
        }
    }

    /// Whether the type of `reg` allows it to be given `number`.
    #[inline]
    pub(super) fn fits(&self, number: Number, reg: Reg) -> bool {
        self.cx.decls().is_subtype(self.numbers.ty(number), self.func.type_of(reg))
    }

    /// Makes `reg`, which has the value of `number`, the register to read that from. If their types differ, it holds
    /// a view instead. Gives what it holds.
    #[inline]
    fn hold(&mut self, reg: Reg, mut number: Number) -> Number {
        if self.func.type_of(reg) != self.numbers.ty(number) {
            if self.numbers.constant(number).is_some() && self.fits(number, reg) {
                return number;
            }
            number = self.view(number, self.func.type_of(reg));
            self.renaming.set(reg, number);
        }
        self.holders.set(number, reg.into());
        number
    }

    #[inline]
    pub(super) fn assign_unknown(&mut self, reg: Reg) -> Number {
        let number = self.numbers.unknown(self.func.type_of(reg));
        self.renaming.set(reg, number);
        self.holders.set(number, reg.into());
        self.numbers.nodes[number].readers = self.census.of(reg).reads;
        number
    }

    /// Numbers the operands of a quad, and makes each read the first register that still holds its number.
    #[inline]
    pub(super) fn read_operands(&mut self, id: QuadId) -> SmallVec<[Number; 4]> {
        let mut args = SmallVec::new();
        for index in 0..self.func.quad(id).operands.len() {
            let old = self.func.quad(id).operands[index];
            let Some(reg) = old.reg() else {
                args.push(self.numbers.literal(self.func, old));
                continue;
            };
            let mut number = self.renaming.get(reg).unwrap_or_else(|| self.assign_unknown(reg));
            let better = match (self.numbers.constant(number), self.holders.get(number).expand()) {
                (Some(value), _) => Some(self.func.literal(value)),
                (None, Some(holder)) if holder == reg => None,
                (None, Some(holder)) if self.renaming.get(holder) == Some(number) => Some(holder.into()),
                (None, _) => {
                    number = self.hold(reg, number);
                    None
                }
            };
            args.push(number);
            if let Some(new) = better {
                self.explain_replacement(id, old, new);
                self.func.set_operand(id, index, new);
            }
        }
        args
    }

    #[inline]
    pub(super) fn explain_replacement(&mut self, id: QuadId, old: Operand, new: Operand) {
        // The remark on a temporary's own quad has said it already.
        if !old.reg().is_some_and(|reg| self.func.is_subexpression(reg)) {
            self.cx.explain(self.func, id, |show| {
                format!("`{}` has the value of `{}` here; replaced", show.operand(old), show.operand(new))
            });
        }
    }

    pub(super) fn explain_folding(&mut self, id: QuadId, value: Const) {
        self.cx.explain(self.func, id, |show| {
            format!("`{}` is always {} here; folded", show.expression(id), show.constant(value))
        });
        self.cx.count("folded", 1);
    }

    fn visit(&mut self, id: QuadId) {
        let mut args = self.read_operands(id);
        if let Some(address) = args.first_mut() {
            *address = self.fold_offset(id, *address);
        }
        let quad = self.func.quad(id);
        let (op, target, effects) = (quad.op, quad.def(), self.cx.effects(self.func, quad));
        let has_undef =
            || quad.operands.iter().any(|&it| self.func.constant(it).is_some_and(Const::is_undef));
        let is_function_of_operands = effects.is_repeatable() && !effects.intersects(Effects::READS);
        match (op, target) {
            (Op::Copy, Some(target)) => {
                let readers = &mut self.numbers.nodes[args[0]].readers;
                *readers = readers.saturating_sub(1);
                self.copy(id, target, args[0]);
            }
            (Op::New(_) | Op::Test(_), _) => self.visit_object(id, &args),
            _ if op.on_failure().is_some() => self.visit_object(id, &args),
            (Op::Load | Op::LinearLoad(_) | Op::GetGlobal(_), Some(target)) if !is_function_of_operands => {
                self.visit_load(id, target, &args, effects);
            }
            (_, Some(target)) if is_function_of_operands && args.len() <= 3 && !has_undef() => {
                let operation = self.as_sum(Operation::new(op, &args));
                self.compute(id, target, operation);
            }
            _ => self.visit_effect(id, &args, effects),
        }
    }

    /// Handles a quad that is, or has become, a copy of `number`.
    #[inline]
    fn copy(&mut self, id: QuadId, target: Reg, number: Number) {
        if self.renaming.get(target) == Some(number) {
            self.cx.explain(self.func, id, |show| {
                format!("`{}` holds that value already; removed", show.operand(target))
            });
            self.func.remove(id);
        } else {
            self.assign(target, number);
        }
    }

    /// Makes a quad a copy of a number that is at hand.
    pub(super) fn replace_with(&mut self, id: QuadId, target: Reg, number: Number) {
        let source = self.operand(number);
        self.func.unguard(id);
        self.func.replace_with_copy(id, source);
        self.copy(id, target, number);
    }

    /// Remembers, for remarks, the quad that computed or loaded `number`.
    #[inline]
    pub(super) fn note_origin(&mut self, number: Number, id: QuadId) {
        if self.cx.is_explaining() && self.numbers.constant(number).is_none() {
            self.origins.set(number, Some(id));
        }
    }

    /// Makes a quad a copy of `number`, if that is held and reading it is no dearer than the quad.
    #[inline]
    pub(super) fn reuse(&mut self, id: QuadId, target: Reg, number: Number) {
        if !self.jobs.gvn || !self.is_at_hand(number) || !self.fits(number, target) {
            self.note_origin(number, id);
            return self.assign(target, number);
        }
        if self.numbers.constant(number).is_none()
            && !self.cx.costs().is_worth_keeping(self.func, self.func.quad(id))
        {
            self.assign(target, number);
            self.hold(target, number);
            return;
        }
        self.replace_reusing(id, target, number);
    }

    /// Makes a quad a copy of a number that is at hand and fits, and says so.
    pub(super) fn replace_reusing(&mut self, id: QuadId, target: Reg, number: Number) {
        let source = self.operand(number);
        self.cx.explain(self.func, id, |show| match self.origins.get(number) {
            Some(origin) => {
                format!("`{}` has the value computed on {}; reused", show.expression(id), show.line(origin))
            }
            None => {
                format!("`{}` has the value of `{}` here; reused", show.expression(id), show.operand(source))
            }
        });
        self.cx.count("reused", 1);
        self.replace_with(id, target, number);
    }

    /// `x - 1` as `x + -1`, so that one form has to be numbered and matched.
    #[inline]
    pub(super) fn as_sum(&mut self, operation: Operation) -> Operation {
        if let (Op::Compute(Operator::Sub), &[a, b]) = (operation.op, operation.args())
            && let Some(step) = self.numbers.constant(b).and_then(Const::as_integer)
        {
            let negated = self.literal(Const::integer(self.numbers.ty(b), step.wrapping_neg()));
            return Operation::compute(Operator::Add, &[a, negated]);
        }
        operation
    }

    /// The quad for an operation whose numbers are at hand, with `x + -1` as people write it.
    pub(super) fn spell(&mut self, operation: Operation) -> (Op, SmallVec<[Operand; 3]>) {
        let mut operands: SmallVec<[Operand; 3]> =
            operation.args().iter().map(|&arg| self.operand(arg)).collect();
        if operation.op == Op::Compute(Operator::Add)
            && let Some(step @ ..0) = self.func.integer(operands[1])
        {
            operands[1] =
                self.func.literal(Const::integer(self.func.type_of(operands[1]), step.wrapping_neg()));
            return (Op::Compute(Operator::Sub), operands);
        }
        (operation.op, operands)
    }

    pub(super) fn compute(&mut self, id: QuadId, target: Reg, written: Operation) {
        let (operation, range) = match written.operator().map(|_| self.simplify(id, written)) {
            Some(Form::Known(number)) => return self.replace_with(id, target, number),
            Some(Form::Computed(operation, range)) => (operation, range),
            None => (written, Range::full(self.func.type_of(target))),
        };
        if operation != written {
            let (op, operands) = self.spell(operation);
            self.func.replace(id, op, &[target], &operands);
        }
        let number = self.numbers.result(operation, self.func.type_of(target), self.block);
        if self.jobs.ranges {
            self.knowledge.narrow(&self.numbers, number, range);
        }
        self.reuse(id, target, number);
    }
}
